// The list of chats.

import { api, statusOf } from "../lib/api.js";
import { oneAtATime } from "../lib/timing.js";
import { redraw, state } from "./state.js";

/** @import { Row } from "../lib/types.js" */

/** With more changed chats than this, the whole list is read again instead. */
const MOST_ROWS_READ = 10;
const TYPING_MS = 250;

const { list } = state;
/** @type {Set<string>} */
const stale = new Set();
/** `shown` is how many rows have been asked for with "Show more". */
let [isAllStale, wantsMore, shown, typing] = [true, false, 0, 0];

/** @param {Row[]} rows */
function merge(rows) {
  const byId = new Map([...list.rows, ...rows].map((row) => [row.id, row]));
  list.rows = [...byId.values()].sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
}

/**
 * Reads a page, or `count` rows if that is more, so that a list which is read again keeps its length.
 * @param {?Record<string, string>} from `null` for the start of the list
 * @param {number} count
 */
async function readRows(from, count) {
  const filter = () => `q=${encodeURIComponent(list.query)}&all_channels=${list.allChannels}`;
  const asked = filter();
  const { rows, next } = await api(`page/chats?${asked}&limit=${count}&${new URLSearchParams(from ?? {})}`, {
    seconds: 120,
  });
  if (asked !== filter()) return;
  Object.assign(list, { rows: from ? list.rows : [], next, loaded: true });
  merge(rows);
  redraw();
}

/** @param {string} id */
async function readRow(id) {
  try {
    merge([await api(`page/chats/${encodeURIComponent(id)}/row`)]);
  } catch (error) {
    if (statusOf(error) !== 404) throw error;
    list.rows = list.rows.filter((row) => row.id !== id);
  }
  redraw();
}

const readStale = oneAtATime(async () => {
  const [ids, all, more] = [[...stale], isAllStale || stale.size > MOST_ROWS_READ, wantsMore];
  [isAllStale, wantsMore] = [false, false];
  stale.clear();
  try {
    await (all ? readRows(null, shown) : Promise.all(ids.map(readRow)));
    if (more && list.next) await readRows(list.next, 0).then(() => (shown = list.rows.length));
  } catch {
    // The banner says that the gateway cannot be reached, and the next change has all of it read again.
    isAllStale = true;
  }
}, 2);

/** @param {string[] | "all"} changed */
export function refreshList(changed) {
  // A search reads every transcript, so a change elsewhere does not repeat it.
  const belongs = (/** @type {string} */ id) =>
    list.query ? list.rows.some((row) => row.id === id) : list.allChannels || id.startsWith("web:");
  if (changed === "all") isAllStale ||= !list.query || !list.loaded;
  else changed.filter(belongs).forEach((id) => stale.add(id));
  return readStale();
}

export function readMore() {
  wantsMore = true;
  return readStale();
}

/** @param {{query?: string, allChannels?: boolean}} filter */
export function filterList(filter) {
  Object.assign(list, filter, { loaded: false, next: null });
  shown = 0;
  localStorage.allChannels = list.allChannels;
  clearTimeout(typing);
  typing = setTimeout(() => refreshList("all"), "query" in filter ? TYPING_MS : 0);
  redraw();
}
