// Shows pushed notifications, and keeps a copy of the page so that it opens with no network.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
const CACHE = "page";
/** After this long the copy is used, since a phone's network can hang without failing. */
const PATIENCE_MS = 4000;

/** The index names every file of the page. */
async function copyPage() {
  const index = await (await fetch("/")).text();
  await (await caches.open(CACHE)).addAll([...new Set(["/", ...(index.match(/\/page\/[^"]+/g) ?? [])])]);
}

/** The gateway's own files come first, so that the page is always of its release. @param {Request} request */
async function fromGatewayOrCopy(request) {
  const [cache, path] = [await caches.open(CACHE), new URL(request.url).pathname];
  const copy = await cache.match(path);
  const fresh = await fetch(path, { signal: copy && AbortSignal.timeout(PATIENCE_MS) }).catch(() => Response.error());
  if (fresh.ok) await cache.put(path, fresh.clone()).catch(console.error);
  return copy && (fresh.status === 0 || fresh.status >= 500) ? copy : fresh;
}

worker.addEventListener("install", (event) => event.waitUntil(copyPage().then(() => worker.skipWaiting())));
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));

worker.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (event.request.method === "GET" && (pathname === "/" || pathname.startsWith("/page/")))
    event.respondWith(fromGatewayOrCopy(event.request));
});

worker.addEventListener("push", (event) => {
  const { title, body, chat, urgent } = event.data?.json() ?? {};
  const [tag, data] = [`${urgent} ${chat}`, chat ? `#chat/${encodeURIComponent(chat)}` : "#"];
  const options = { body, tag, data, renotify: true, icon: "/page/icon-192.png" };
  event.waitUntil(worker.registration.showNotification(title, options));
});

worker.addEventListener("notificationclick", (event) => {
  const open = event.notification.data ?? "#";
  const show = async () => {
    const [tab] = await worker.clients.matchAll({ type: "window" });
    tab?.postMessage({ open });
    await (tab ? tab.focus() : worker.clients.openWindow(`/${open}`));
  };
  event.notification.close();
  event.waitUntil(show());
});
