// Starts the page, and ties the browser's events to the state.

import { listener } from "./lib/api.js";
import { draw } from "./lib/dom.js";
import { language, t } from "./lib/i18n.js";
import { readRoute } from "./lib/links.js";
import { markRead, openChat } from "./state/chat.js";
import { hasUnsavedConfig, openEditor, restoreEditor } from "./state/config.js";
import { connect, refreshAll, reportTab } from "./state/connection.js";
import { loadDrafts } from "./state/drafts.js";
import { logIn, loggedOut, start } from "./state/login.js";
import { flush, loadOutbox, unsent } from "./state/outbox.js";
import { registerWorker, warnOfUnsent } from "./state/push.js";
import { act, refreshReadings, trackReadings } from "./state/readings.js";
import { refreshChatAndHome } from "./state/refresh.js";
import { openReview, readReviewAgain, refreshReview } from "./state/review.js";
import { redraw, screen, set, state } from "./state/state.js";
import { frame, title } from "./views/frame.js";

/** Channels and agents change with no news of any chat. */
const READ_AGAIN_MS = 3000;
const root = /** @type {HTMLElement} */ (document.querySelector("#page"));

screen.draw = () => {
  const focused = document.activeElement;
  trackReadings(() => draw(root, frame()));
  const waiting = state.loggedIn ? (state.home?.counts.requests ?? 0) : 0;
  document.title = `${waiting ? `(${waiting}) ` : ""}${state.loggedIn ? `${title()} · ` : ""}threadline`;
  navigator.setAppBadge?.(waiting).catch(() => {});
  // A keyboard must not lose its place when a button goes. On a phone, the composer would bring its keyboard up.
  if (focused && !focused.isConnected && document.activeElement === document.body) {
    const next = matchMedia("(pointer: coarse)").matches ? null : root.querySelector(".composer textarea");
    /** @type {?HTMLElement} */ (next ?? root.querySelector("h1"))?.focus();
  }
  markRead();
};

listener.heard = (status) => {
  if (status === 401) loggedOut();
  if (state.reachable === status > 0) return;
  set({ reachable: status > 0 });
  warnOfUnsent();
};

function followAddress() {
  set({ route: readRoute(location.hash), menuOpen: false, dialog: null, outcome: null, announcement: "", fields: {} });
  openChat(state.route.id);
  openReview();
  if (!state.loggedIn) return;
  reportTab();
  refreshChatAndHome().then(refreshReview);
  if (state.route.screen === "config") openEditor();
}

/** @param {StorageEvent} event */
function followOtherTab({ key, newValue }) {
  if (key === "gateway" && newValue && state.loggedIn === false) start().then(() => set({ outcome: null }));
  if (key?.startsWith("draft:")) loadDrafts();
  if (key?.startsWith("outbox:")) (loadOutbox(), flush());
}

/** @param {BeforeUnloadEvent} event */
function warnBeforeLeaving(event) {
  if (unsent().length || hasUnsavedConfig()) event.preventDefault();
}

addEventListener("hashchange", followAddress);
addEventListener("beforeunload", warnBeforeLeaving);
addEventListener("storage", followOtherTab);
addEventListener("keydown", ({ key }) => key === "Escape" && state.menuOpen && set({ menuOpen: false }));
addEventListener("online", connect);
addEventListener("offline", refreshAll);
addEventListener("focus", () => (reportTab(), readReviewAgain()));
addEventListener("resize", redraw);
document.addEventListener("visibilitychange", () => {
  warnOfUnsent();
  // A phone's socket can die in the background with no word.
  if (!document.hidden) connect();
});
setInterval(() => document.hidden || !state.loggedIn || refreshReadings(), READ_AGAIN_MS);

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
document.documentElement.style.colorScheme = localStorage.theme ?? "";
const [code, isExpired] = [/^#code=(\w+)$/.exec(location.hash)?.[1], location.hash === "#expired"];
if (code || isExpired) history.replaceState(null, "", "/");
registerWorker();
loadDrafts();
restoreEditor();
followAddress();
if (code) await act("log in", () => logIn(code));
if (!state.loggedIn) await start();
if (isExpired && !state.loggedIn) set({ outcome: { text: t.expired, failed: true } });
