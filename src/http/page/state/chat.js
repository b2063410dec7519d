// The open chat: its entries, its state and its running turn, as the gateway gives them.

import { api, messageOf, route, statusOf } from "../lib/api.js";
import { withoutMarks } from "../lib/markdown.js";
import { redraw, state } from "./state.js";

/** @import { ChatView, Entry, Session } from "../lib/types.js" */
/** @import { Chat } from "./state.js" */
/** @typedef {ChatView & {entries: Entry[], has_earlier: boolean, sessions: Session[]}} Reply */

/** A tab that follows a chat all day lets go of the older entries. */
const MOST_KEPT = 400;
const ANNOUNCED_CHARS = 400;

/** @param {string} id */
const path = (id) => `page/chats/${encodeURIComponent(id)}`;

/** @param {string} id "" for none */
export function openChat(id) {
  if ((state.chat?.id ?? "") === id) return;
  const empty = { view: null, error: "", entries: [], hasEarlier: false, progress: null, following: true };
  state.chat = id ? { id, ...empty, sessions: new Map(), unfolded: new Set(), outputs: new Map() } : null;
}

/** Reads what is new, and returns a function that takes it into the state. */
export async function readChat() {
  const chat = state.chat;
  if (!chat) return () => {};
  const after = chat.view?.last_entry ?? 0;
  try {
    /** @type {Reply} */
    const reply = await api(`${path(chat.id)}?after=${after}`);
    // The chat has been erased, or a backup has been restored.
    const isRewound = reply.last_entry < after;
    /** @type {Reply} */
    const whole = isRewound ? await api(path(chat.id)) : reply;
    return () => take(chat, whole, isRewound || !after || whole.has_earlier);
  } catch (error) {
    if (![400, 404].includes(statusOf(error) ?? 0)) throw error;
    return () => void (chat.error = messageOf(error));
  }
}

/**
 * @param {Chat} chat
 * @param {Reply} reply
 * @param {boolean} replaces whether the reply does not join on to the entries at hand
 */
function take(chat, { entries, has_earlier, sessions, ...view }, replaces) {
  const said = entries.findLast(({ role }) => role === "assistant" || role === "notice");
  if (chat.view && said) state.announcement = withoutMarks(said.text.slice(0, ANNOUNCED_CHARS));
  if (replaces) [chat.entries, chat.hasEarlier] = [entries, has_earlier];
  else chat.entries = [...chat.entries, ...entries];
  if (chat.following && chat.entries.length > MOST_KEPT)
    [chat.entries, chat.hasEarlier] = [chat.entries.slice(-MOST_KEPT / 2), true];
  sessions.forEach((session) => chat.sessions.set(session.id, session));
  if (chat.view?.turn) chat.outputs.forEach(({ text }, seq) => text === null && readOutput(chat, seq));
  chat.view = view;
}

/** @param {Chat} chat */
export async function readEarlier(chat) {
  const before = chat.entries[0]?.seq;
  /** @type {Reply} */
  const { entries, has_earlier, sessions } = await api(`${path(chat.id)}?before=${before}`);
  if (before !== chat.entries[0]?.seq) return;
  Object.assign(chat, { entries: [...entries, ...chat.entries], hasEarlier: has_earlier, following: false });
  sessions.forEach((session) => chat.sessions.set(session.id, session));
  redraw();
}

/**
 * @param {Chat} chat
 * @param {number} seq
 */
async function readOutput(chat, seq) {
  const output = await api(`${route(chat.id)}/transcript/${seq}/output`).catch((error) => ({
    error: messageOf(error),
  }));
  if (chat.outputs.has(seq)) chat.outputs.set(seq, output);
  redraw();
}

/**
 * @param {Chat} chat
 * @param {number} seq
 */
export function toggleOutput(chat, seq) {
  if (!chat.outputs.delete(seq)) {
    chat.outputs.set(seq, {});
    readOutput(chat, seq);
  }
  redraw();
}

/**
 * @param {Chat} chat
 * @param {number} seq
 */
export function toggleFold(chat, seq) {
  if (!chat.unfolded.delete(seq)) chat.unfolded.add(seq);
  redraw();
}

let marked = "";

/** The last mark may not have arrived. */
export const forgetMark = () => (marked = "");

/** Once the end of the chat is in front of someone. */
export function markRead() {
  const { view, following } = state.chat ?? {};
  const mark = `${view?.last_entry} ${view?.id}`;
  if (!view?.exists || !following || document.hidden || state.route.screen !== "chat" || mark === marked) return;
  marked = mark;
  api(`${path(view.id)}/read`, { method: "PUT", body: { entry: view.last_entry } }).catch(console.error);
}
