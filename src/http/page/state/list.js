// The list of chats.

import { api, statusOf } from "../lib/api.js";
import { oneAtATime } from "../lib/timing.js";
import { redraw, state } from "./state.js";

/** @import { Row } from "../lib/types.js" */

/** With more changed chats than this, the first page is read again instead. */
const MOST_ROWS_READ = 10;
const TYPING_MS = 250;

const { list } = state;
/** @type {Set<string>} */
const stale = new Set();
let [isAllStale, typing] = [true, 0];

/** @param {Row[]} rows */
function merge(rows) {
  const byId = new Map([...list.rows, ...rows].map((row) => [row.id, row]));
  list.rows = [...byId.values()].sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
}

/** @param {?Record<string, string>} from `null` for the first page */
async function readPage(from) {
  const filter = () =>
    new URLSearchParams({ q: list.query, all_channels: String(list.allChannels), ...from }).toString();
  const asked = filter();
  const { rows, next } = await api(`page/chats?${asked}`, { seconds: 120 });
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
  const [ids, all] = [[...stale], isAllStale || stale.size > MOST_ROWS_READ];
  isAllStale = false;
  stale.clear();
  await (all ? readPage(null) : Promise.all(ids.map(readRow))).catch(() => (isAllStale = true));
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

export const readMore = () => readPage(list.next);

/** @param {{query?: string, allChannels?: boolean}} filter */
export function filterList(filter) {
  Object.assign(list, filter, { loaded: false, next: null });
  localStorage.allChannels = list.allChannels;
  clearTimeout(typing);
  typing = setTimeout(() => refreshList("all"), "query" in filter ? TYPING_MS : 0);
  redraw();
}
