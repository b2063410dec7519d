// All that the page knows. The other modules here change it and call `redraw`, and the views only read it.

import { readRoute } from "../lib/links.js";

/** @import { View } from "../lib/dom.js" */
/** @import { ChatView, Entry, Gateway, Home, Progress, Row, Session } from "../lib/types.js" */
/** @import { Editor } from "./config.js" */
/** @import { Draft } from "./drafts.js" */
/** @import { Item } from "./outbox.js" */
/** @import { Review } from "./review.js" */

/** The chat that is open. `outputs` are those of the tool calls that have been opened, by their entries.
 * @typedef {{id: string, view: ?ChatView, error: string, entries: Entry[], hasEarlier: boolean,
 *    sessions: Map<number | undefined, Session>, progress: ?Progress, following: boolean, unfolded: Set<number>,
 *    outputs: Map<number, {text?: ?string, cut?: boolean, error?: string}>}} Chat */

export const state = {
  /** `null` until it is known. @type {?boolean} */
  loggedIn: null,
  /** @type {?Gateway} */
  gateway: null,
  reachable: true,
  route: readRoute(location.hash),
  menuOpen: false,
  /** @type {?(() => View)} */
  dialog: null,
  /** The outcome of the last thing that was done outside a chat. @type {?{text: string, failed: boolean}} */
  outcome: null,
  /** What a screen reader is told. */
  announcement: "",
  /** What is typed in the small forms, by the field's name. @type {Record<string, string>} */
  fields: {},
  /** The actions that are under way, by their names. @type {Set<string>} */
  busy: new Set(),

  /** @type {?Home} */
  home: null,
  list: {
    /** @type {Row[]} */
    rows: [],
    /** @type {?Record<string, string>} */
    next: null,
    loaded: false,
    query: "",
    allChannels: localStorage.allChannels === "true",
  },
  /** @type {?Chat} */
  chat: null,
  /** @type {?Review} */
  review: null,
  /** @type {?Editor} */
  editor: null,
  /** What the other screens have read, by its path. @type {Map<string, {data?: any, error?: string}>} */
  readings: new Map(),
  /** @type {"unsupported" | "insecure" | "blocked" | "off" | "on"} */
  push: "off",

  /** By the chat's id. @type {Map<string, Draft>} */
  drafts: new Map(),
  /** The command that is picked in the composer's list; -1 once that list has been closed. */
  completion: 0,
  /** Oldest first. @type {Item[]} */
  outbox: [],
  /** Those that the gateway has taken, until the screen shows what came of them. @type {Item[]} */
  settling: [],
  /** Just after a press, when another button may have moved under the finger. @type {?{offer?: ?string}} */
  justPressed: null,
};

/** @type {{draw: () => void}} */
export const screen = { draw: () => {} };
let isDue = false;

/** Draws once, however often it is called in one go. */
export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    screen.draw();
  });
}

/** @param {Partial<typeof state>} changes */
export function set(changes) {
  Object.assign(state, changes);
  redraw();
}
