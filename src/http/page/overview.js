// The admin's view of every channel, agent and conversation.

import { api, link, route } from "./api.js";
import { chart } from "./chart.js";
import { button, fill, h, messageOf, redraw } from "./dom.js";
import { sessionName } from "./entries.js";
import { t, when } from "./i18n.js";
import { send } from "./outbox.js";

/** @import { Conversation } from "./api.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {{name: string, state: "connected" | "down" | "connecting", account?: string, last_error: ?{at: string, text: string}}} Channel */
/** @typedef {{kind: string, folder: string, busy: boolean, conversations: string[]}} Agent */
/** @typedef {{conversation: string, number: number, at: string, reason: string, text: string}} Undelivered */

const REFRESH_MS = 2000;

/**
 * @param {Child} name
 * @param {Child[]} details
 * @param {...Child} end
 */
function row(name, details, ...end) {
  const lines = details.map((detail) => detail && h("small", {}, detail));
  return h(
    "div",
    { class: "row" },
    h("div", {}, h("strong", {}, name), ...lines),
    h("div", { class: "actions" }, ...end),
  );
}

/** @param {"connected" | "down" | "connecting" | "working" | "idle" | "waiting"} name */
const status = (name) => h("span", { class: `status ${name}` }, t[name]);

/**
 * @param {Child[]} rows
 * @param {string} none
 */
const or = (rows, none) => (rows.length ? rows : [h("p", { class: "none" }, none)]);

/** @param {Channel} channel */
const channel = ({ name, state, account, last_error }) =>
  row(name, [account, last_error && `${t.lastError}, ${when(last_error.at)}: ${last_error.text}`], status(state));

/** @param {Agent} agent */
const agent = ({ kind, folder, busy, conversations }) =>
  row(kind, [folder, conversations.join(", ")], status(busy ? "working" : "idle"));

/** @param {Conversation} conversation */
function conversation({ id, title, session, turn, updated_at }) {
  const about = [title && id, session && sessionName(session), when(updated_at)].filter(Boolean).join(" · ");
  return row(
    h("a", { href: link(id) }, title || id),
    [about],
    turn && status(turn.requests.length ? "waiting" : "working"),
    turn && button(t.stop, () => send(id, { text: "/stop" })),
    button(t.newSession, () => send(id, { text: "/new" })),
  );
}

/** @param {import("./main.js").Frame} frame */
export function overview({ main, title, signal }) {
  const [channels, agents, usage, undelivered, conversations] = Array.from({ length: 5 }, () => h("div"));
  const banner = h("p", { class: "banner", role: "status" });
  const search = h("input", {
    type: "search",
    placeholder: t.search,
    "aria-label": t.search,
    oninput: () => guarded(list),
  });
  const card = (/** @type {string} */ name, /** @type {string} */ width, /** @type {Child[]} */ ...content) =>
    h("section", { class: `card ${width}` }, h("h2", {}, name), ...content);
  const setAside = card(t.undelivered, "wide", undelivered);
  const cards = [
    card(t.channels, "", channels),
    card(t.agents, "", agents),
    setAside,
    card(t.usage, "wide", usage),
    card(t.conversations, "wide", search, conversations),
  ];
  setAside.hidden = true;
  title(t.overview);
  fill(main, banner, h("div", { class: "scroller" }, h("div", { class: "cards" }, ...cards)));

  async function list() {
    const words = search.value;
    const found = (await api(`conversations?recent=true&limit=50&q=${encodeURIComponent(words)}`)).conversations;
    if (words === search.value) redraw(conversations, found, () => or(found.map(conversation), t.nothingFound));
  }

  /** @param {Undelivered} item */
  function refused({ conversation: id, number, at, reason, text }) {
    const retry = () =>
      guarded(() => api(`${route(id)}/undelivered/${number}/retry`, { method: "POST" }).then(refresh));
    return row(h("a", { href: link(id) }, id), [text, `${when(at)} · ${reason}`], button(t.retry, retry));
  }

  async function refresh() {
    const [open, running, stuck] = await Promise.all(["channels", "agents", "undelivered"].map((path) => api(path)));
    redraw(channels, open, () => or(open.channels.map(channel), t.noChannels));
    redraw(
      agents,
      running.agents.map((/** @type {Agent} */ one) => ({ ...one, idle_seconds: 0 })),
      () => or(running.agents.map(agent), t.noAgents),
    );
    redraw(undelivered, stuck, () => stuck.undelivered.map(refused));
    setAside.hidden = !stuck.undelivered.length;
    // A search reads every transcript, so it is not repeated unasked.
    if (!search.value) await list();
  }

  /** @param {() => Promise<unknown>} work */
  const guarded = (work) =>
    work().then(
      () => (banner.textContent = ""),
      (error) => (banner.textContent = messageOf(error)),
    );

  async function keepFresh() {
    if (signal.aborted) return;
    const began = performance.now();
    if (!document.hidden) await guarded(refresh);
    // A large store takes a while to list, and should not be kept busy with that.
    setTimeout(keepFresh, Math.min(REFRESH_MS + 10 * (performance.now() - began), 30_000));
  }

  addEventListener("outbox", () => guarded(list), { signal });
  guarded(async () => fill(usage, ...chart(await api("usage?days=30"))));
  keepFresh();
}
