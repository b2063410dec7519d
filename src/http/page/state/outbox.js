// Messages and presses that the gateway has not acknowledged. They outlive the tab, and are resent under the same key.

import { ApiError, api, messageOf, randomId, route, statusOf } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { pause } from "../lib/timing.js";
import { addToDraft } from "./drafts.js";
import { refreshChatAndHome } from "./refresh.js";
import { set, state } from "./state.js";
import { forgetFiles, keep, readFile, records } from "./storage.js";

/** @import { Attached } from "./drafts.js" */

/** @typedef {{text: string, attachments?: string[], mode?: string, pressed?: boolean, offer?: ?string, not_an_answer?: boolean}} Body */
/**
 * It goes to the conversation `id`, and is shown in `chat` as `label`. `button` tells which button was pressed.
 * With a `refusal`, it waits for the person.
 * @typedef {{key: string, id: string, chat: string, label: string, body: Body, files: Attached[], button?: string,
 *    refusal?: string, reason?: string, input?: number}} Item
 */

/** What has waited for longer, with no page awake, is not sent unasked. */
const FRESH_MS = 15 * 60_000;
const RETRY_MS = 1000;

/** @type {Set<string>} */
const flushing = new Set();

/** A key begins with the time, so the keys' order is the order of writing. @param {Item} item */
export const writtenAt = (item) => parseInt(item.key);

export const unsent = () => state.outbox.filter((item) => !item.refusal);

/** An earlier release kept only `key`, `id` and `body`. @returns {Item[]} */
function stored() {
  const items = records("outbox").map(([, item]) => ({ chat: item.id, label: item.body.text, files: [], ...item }));
  return items.sort((a, b) => a.key.localeCompare(b.key));
}

/** Takes in what this tab or another has stored. */
export function loadOutbox() {
  const outbox = stored();
  const taken = unsent().filter(({ key }) => !outbox.some((item) => item.key === key));
  set({ outbox, settling: [...state.settling, ...taken] });
  if (taken.length) refreshChatAndHome();
}

/** @param {Item} item */
function save(item) {
  keep("outbox", item.key, item);
  loadOutbox();
}

/** @param {Item} item */
export function remove({ key }) {
  keep("outbox", key);
  set({ outbox: state.outbox.filter((item) => item.key !== key) });
}

/**
 * Returns whether the browser has kept it.
 * @param {Omit<Item, "key" | "files"> & {files?: Attached[]}} item
 */
export function send(item) {
  const time = Math.max(Date.now(), ...state.outbox.map((earlier) => writtenAt(earlier) + 1));
  try {
    save({ files: [], ...item, key: `${time}-${randomId()}` });
  } catch {
    set({ outcome: { text: t.noRoom, failed: true } });
    return false;
  }
  if (state.chat?.id === item.chat) state.chat.following = true;
  flush();
  return true;
}

/**
 * The key stays only where the gateway may have taken the item already.
 * @param {Item} item
 * @param {Partial<Body>} changes
 */
export function sendAgain(item, changes = {}) {
  const again = { ...item, body: { ...item.body, ...changes }, refusal: undefined, reason: undefined };
  holdWhatWaitedUnseen();
  if (item.reason === "old") save(again);
  else if (send(again)) remove(item);
  flush();
}

/** @param {Item} item */
export function edit(item) {
  addToDraft(item.chat, item.label, item.files);
  remove(item);
}

/** @param {Item} item */
export function drop(item) {
  remove(item);
  forgetFiles(item.files);
}

/** Each attempt notes its time. A long gap means that every tab was closed or asleep, and the person has not seen the wait. */
function holdWhatWaitedUnseen() {
  const triedAt = Number(localStorage.triedAt ?? 0);
  const old = stored().filter((item) => !item.refusal && Date.now() - Math.max(triedAt, writtenAt(item)) > FRESH_MS);
  old.forEach((item) => save({ ...item, refusal: t.waitedLong, reason: "old" }));
  localStorage.triedAt = Date.now();
}

/**
 * A chat's messages and changes of its settings keep their order. A button that names what it acts on has a line of its
 * own, so that Stop never waits for an upload.
 * @param {Item} item
 */
const lineOf = (item) => `${Boolean(item.button && item.body.offer)} ${item.chat}`;

export function flush() {
  for (const line of new Set(unsent().map(lineOf))) if (!flushing.has(line)) flushLine(line);
}

/** @param {string} line */
async function flushLine(line) {
  const first = () => stored().find((item) => !item.refusal && lineOf(item) === line);
  const attempt = async () => {
    holdWhatWaitedUnseen();
    const item = first();
    return !item || (await deliver(item));
  };
  flushing.add(line);
  try {
    // One tab at a time, where the browser has locks. Elsewhere the key alone keeps a message from running twice.
    while (first() && state.loggedIn)
      if (!(await (navigator.locks?.request(line, attempt) ?? attempt()))) await pause(RETRY_MS);
  } finally {
    flushing.delete(line);
    loadOutbox();
  }
}

/** Returns `false` if it has to be tried again. @param {Item} item */
async function deliver(item) {
  const current = () => stored().find(({ key }) => key === item.key);
  try {
    const file = item.files.find(({ id }) => !id);
    if (file) {
      const [id, now] = [await upload(item.id, file), current()];
      if (now) save({ ...now, files: now.files.map((own) => (own.key === file.key ? { id, ...own } : own)) });
      return true;
    }
    const attachments = item.files.length ? item.files.map(({ id }) => id) : item.body.attachments;
    const receipt = await api(`${route(item.id)}/messages`, {
      body: { ...item.body, attachments, by_hand: true },
      key: item.key,
    });
    if (!current()) return true;
    if (receipt.verdict === "not_submitted") save({ ...item, refusal: receipt.reply, reason: receipt.reason });
    else settle(item, receipt);
  } catch (error) {
    const status = statusOf(error) ?? 400;
    if (status < 400 || status >= 500 || [401, 408, 429].includes(status)) return false;
    if (current()) save({ ...item, refusal: messageOf(error) });
  }
  return true;
}

/**
 * @param {string} id
 * @param {Attached} file
 * @returns {Promise<string>}
 */
async function upload(id, { key, name }) {
  const bytes = await readFile(key);
  if (!bytes) throw new ApiError(400, t.fileLost(name));
  return (
    await api(`${route(id)}/attachments?name=${encodeURIComponent(name)}`, { body: new Blob([bytes]), seconds: 600 })
  ).id;
}

/**
 * @param {Item} item
 * @param {{input?: number, files_unused?: boolean}} receipt
 */
function settle(item, { input, files_unused }) {
  if (files_unused) addToDraft(item.chat, "", item.files);
  else forgetFiles(item.files);
  state.outbox = state.outbox.map((own) => (own.key === item.key ? { ...own, input } : own));
  keep("outbox", item.key);
  loadOutbox();
}
