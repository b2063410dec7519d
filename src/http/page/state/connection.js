// The tab's socket. While it is down the page asks every few seconds, so it also works behind a proxy that has none.

import { language } from "../lib/i18n.js";
import { forgetMark } from "./chat.js";
import { refreshList } from "./list.js";
import { refreshReadings } from "./readings.js";
import { refreshChatAndHome, refreshSoon } from "./refresh.js";
import { readReviewAgain, refreshReview } from "./review.js";
import { redraw, state } from "./state.js";

/** @import { Progress } from "../lib/types.js" */

/** The gateway says something every ten seconds. */
const LONGEST_SILENCE_MS = 25_000;
const RETRY_MS = { first: 700, longest: 4000 };

/** @type {WebSocket | undefined} */
let socket;
let [timer, failures] = [0, 0];
/** When the last message was sent, by the socket's own clock. */
let heard = 0;
/** @type {?Progress} */
let latest = null;

export function refreshAll() {
  forgetMark();
  refreshChatAndHome();
  refreshList("all");
  refreshReadings();
  refreshReview();
}

/** The gateway pushes a notification unless a tab says that it is in front of someone. */
export function reportTab() {
  const tab = { shows: state.chat?.id ?? null, looking: !document.hidden && document.hasFocus(), heard };
  if (socket?.readyState === WebSocket.OPEN) socket.send(JSON.stringify(tab));
}

export function disconnect() {
  clearTimeout(timer);
  if (socket) Object.assign(socket, { onopen: null, onmessage: null, onclose: null }).close();
  socket = undefined;
  heard = 0;
}

/** @param {number} milliseconds */
function reconnectIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    showProgress(null);
    connect();
    refreshAll();
  }, milliseconds);
}

export function connect() {
  disconnect();
  if (!state.loggedIn) return;
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/page/socket?language=${language}`);
  reconnectIn(LONGEST_SILENCE_MS);
  socket.onopen = () => ((failures = 0), reportTab(), refreshAll(), readReviewAgain());
  socket.onclose = () => (refreshChatAndHome(), reconnectIn(Math.min(RETRY_MS.first * ++failures, RETRY_MS.longest)));
  socket.onmessage = ({ data }) => {
    reconnectIn(LONGEST_SILENCE_MS);
    hear(JSON.parse(data));
  };
}

/** @param {{sent: number, changed?: string[] | "all", progress?: ?Progress}} news */
function hear({ sent, changed, progress }) {
  heard = sent;
  if (changed) {
    const isOpen = changed === "all" || changed.includes(state.chat?.view?.chat ?? state.chat?.id ?? "");
    if (isOpen) refreshChatAndHome().then(refreshReview);
    else refreshSoon();
    refreshList(changed);
    refreshReadings();
  }
  if (!state.reachable) refreshAll();
  showProgress(progress ?? null);
  reportTab();
}

/** @param {?Progress} progress */
async function showProgress(progress) {
  latest = progress;
  // Streamed text stays until the entry that has it is here.
  if (state.chat?.progress?.html && !progress?.html) await refreshChatAndHome();
  if (state.chat) state.chat.progress = latest?.conversation === state.chat.id ? latest : null;
  redraw();
}
