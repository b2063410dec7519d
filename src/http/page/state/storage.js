// What outlives a tab: small records in localStorage, which all tabs share, and attached files in IndexedDB.

/**
 * Each record has a key of its own, so that tabs do not overwrite each other's.
 * @param {string} kind
 * @returns {[string, any][]}
 */
export function records(kind) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(`${kind}:`));
  return keys
    .map(
      (key) =>
        /** @type {[string, any]} */ ([key.slice(kind.length + 1), JSON.parse(localStorage.getItem(key) ?? "null")]),
    )
    .filter(([, record]) => record);
}

/**
 * It throws if the browser has no room.
 * @param {string} kind
 * @param {string} name
 * @param {unknown} [record] left out to remove it
 */
export function keep(kind, name, record) {
  if (record) localStorage.setItem(`${kind}:${name}`, JSON.stringify(record));
  else localStorage.removeItem(`${kind}:${name}`);
}

/**
 * @param {IDBTransactionMode} mode
 * @param {(files: IDBObjectStore) => IDBRequest} use
 * @returns {Promise<any>}
 */
function withFiles(mode, use) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("threadline");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", mode);
      const request = use(transaction.objectStore("files"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

/**
 * As bytes, since Safari stores no Blob in a private window.
 * @param {string} key
 * @param {File} file
 */
export async function keepFile(key, file) {
  const bytes = await file.arrayBuffer();
  await withFiles("readwrite", (files) => files.put(bytes, key));
}

/** @type {(key: string) => Promise<ArrayBuffer | undefined>} */
export const readFile = (key) => withFiles("readonly", (files) => files.get(key));

/** @param {{key: string}[]} attached */
export function forgetFiles(attached) {
  for (const { key } of attached) withFiles("readwrite", (files) => files.delete(key)).catch(console.error);
}
