// What has been typed and attached in each chat, and is not sent yet. It outlives the tab.

import { messageOf, randomId } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { redraw, set, state } from "./state.js";
import { forgetFiles, keep, keepFile, records } from "./storage.js";

/** `id` is set once the file is uploaded. @typedef {{key: string, name: string, id?: string}} Attached */
/** `answers` is the offer of the question that the text is meant for, or "" for none.
 * @typedef {{text: string, files: Attached[], plan: boolean, answers?: string}} Draft */

/** The draft on the home screen, which starts a chat. */
export const NEW_CHAT = "new";

/** @type {(id: string) => Draft} */
export const draftOf = (id) => state.drafts.get(id) ?? { text: "", files: [], plan: false };

export const loadDrafts = () => set({ drafts: new Map(records("draft")) });

/**
 * @param {string} id
 * @param {Partial<Draft>} changes
 */
export function changeDraft(id, changes) {
  const draft = { ...draftOf(id), ...changes };
  const isEmpty = !draft.text && !draft.files.length && !draft.plan && draft.answers === undefined;
  if (isEmpty) state.drafts.delete(id);
  else state.drafts.set(id, draft);
  redraw();
  try {
    keep("draft", id, !isEmpty && draft);
  } catch {
    set({ outcome: { text: t.noRoom, failed: true } });
  }
}

/**
 * Puts a message back, after what has been written since.
 * @param {string} id
 * @param {string} text
 * @param {Attached[]} files
 */
export function addToDraft(id, text, files) {
  const draft = draftOf(id);
  changeDraft(id, { text: [draft.text, text].filter(Boolean).join("\n"), files: [...draft.files, ...files] });
}

/**
 * @param {string} id
 * @param {File[]} picked
 */
export async function attach(id, picked) {
  const [limit, problems, job] = [
    state.gateway?.largest_file ?? Infinity,
    /** @type {string[]} */ ([]),
    `attach ${randomId()}`,
  ];
  state.busy.add(job);
  set({ outcome: null });
  for (const file of picked) {
    try {
      if (file.size > limit) throw new Error(t.tooLarge(limit >> 20));
      const key = randomId();
      await keepFile(key, file);
      addToDraft(id, "", [{ key, name: file.name }]);
    } catch (error) {
      problems.push(t.notAttached(file.name, messageOf(error)));
    }
  }
  state.busy.delete(job);
  set({ outcome: problems.length ? { text: problems.join(" "), failed: true } : null });
}

export const isAttaching = () => [...state.busy].some((job) => job.startsWith("attach "));

/**
 * @param {string} id
 * @param {Attached} file
 */
export function detach(id, file) {
  changeDraft(id, { files: draftOf(id).files.filter(({ key }) => key !== file.key) });
  forgetFiles([file]);
}
