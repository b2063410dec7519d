// Messages that the gateway has not yet acknowledged. They survive a reload, and are resent under the same key.

import { ApiError, api, randomId, route } from "./api.js";
import { messageOf } from "./dom.js";

/** @typedef {{text: string, attachments?: string[], mode?: string, pressed?: boolean}} Body */
/** @typedef {{key: string, id: string, body: Body, refusal?: string, reason?: string}} Item */

const PREFIX = "outbox:";
let flushing = false;

/** Each has a record of its own, so that tabs do not overwrite each other's. @returns {Item[]} */
export function items() {
  return Object.keys(localStorage)
    .filter((name) => name.startsWith(PREFIX))
    .sort()
    .map((name) => JSON.parse(localStorage[name]));
}

/**
 * @param {string} key
 * @param {Item} [item] left out to remove it
 */
export function store(key, item) {
  if (item) localStorage.setItem(PREFIX + key, JSON.stringify(item));
  else localStorage.removeItem(PREFIX + key);
  dispatchEvent(new Event("outbox"));
}

/**
 * @param {string} id
 * @param {Body} body
 */
export function send(id, body) {
  const key = `${Date.now()}-${randomId()}`;
  store(key, { key, id, body });
  flush();
}

export async function flush() {
  if (flushing) return;
  flushing = true;
  for (let item; (item = items().find(({ refusal }) => !refusal));) {
    try {
      const body = { ...item.body, by_hand: true };
      const { verdict, reply, reason } = await api(`${route(item.id)}/messages`, { body, key: item.key });
      store(item.key, verdict === "not_submitted" ? { ...item, refusal: reply, reason } : undefined);
    } catch (error) {
      const isFinal = error instanceof ApiError && error.status >= 400 && error.status < 500 && error.status !== 401;
      if (isFinal) store(item.key, { ...item, refusal: messageOf(error) });
      else await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
  flushing = false;
}
