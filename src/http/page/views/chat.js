// One conversation: its transcript, the running turn, and what waits.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { reviewLink } from "../lib/links.js";
import { markdown } from "../lib/markdown.js";
import { readEarlier } from "../state/chat.js";
import { ownButton, press, statusOfButton } from "../state/presses.js";
import { redraw, state } from "../state/state.js";
import { gatewayButton, gist, outgoing } from "./buttons.js";
import { composer } from "./composer.js";
import { transcript } from "./entries.js";
import { following } from "./following.js";
import { button, chatName, confirm, faint, pending, workButton } from "./parts.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { ChatView, Queued } from "../lib/types.js" */
/** @import { Chat } from "../state/state.js" */

/** @type {(key: number, text: string, ...footer: Child[]) => View} */
function waiting(key, text, ...footer) {
  const bubble = h("div", { class: "bubble" }, h("p", { class: "plain" }, text));
  return h("article", { key, class: "person unsent", "aria-label": t.you }, bubble, h("footer", {}, ...footer));
}

/** @type {(view: ChatView, item: Queued) => View} */
function queued({ id, turn, can_steer }, { input, text, held, steer, drop }) {
  const origin = { id, chat: id, about: gist(text) };
  const now =
    (!turn || can_steer) && gatewayButton({ ...steer, label: turn ? t.steerNow : t.run }, origin, { class: "quiet" });
  return waiting(
    input,
    text,
    h("span", { class: "fate warn" }, held ? t.held : t.queued),
    now,
    gatewayButton({ ...drop, label: t.drop }, origin, { class: "quiet" }),
  );
}

/** @param {Chat} chat */
function runningTurn({ view, progress, entries }) {
  if (!view?.turn)
    return view?.stop && h("p", { class: "activity" }, view.side_work.map(({ name }) => name).join(", ") || t.working);
  const current = progress?.turn === view.turn.id && state.reachable ? progress : null;
  const isRecorded = entries.some(
    ({ seq, role }) => seq > (progress?.last_entry ?? 0) && ["assistant", "commentary", "unfinished"].includes(role),
  );
  const text = progress?.turn === view.turn.id && !isRecorded && progress.html && markdown(progress.html);
  const activity = view.turn.stage === "finishing" ? t.stopping : (current?.activity ?? t.working);
  return h(
    "div",
    { class: "live" },
    text,
    h("p", { class: "activity" }, state.reachable ? activity : t.lastSeenWorking),
  );
}

/** @param {Chat} chat */
function onTheirWay({ id, view, entries }) {
  const known = [...entries, ...(view?.queue ?? []), ...(view?.unread ?? [])].map(({ input }) => input);
  const arriving = state.settling.filter(({ input, button }) => !button && !(input && known.includes(input)));
  // A press shows on its own button, unless it is held up.
  const waits = state.outbox.filter(({ button, refusal }) => !button || refusal || !state.reachable);
  return [...arriving, ...waits].filter(({ chat }) => chat === id).map(outgoing);
}

export function welcome() {
  const { provider, provider_kind } = state.gateway ?? {};
  const answers = state.chat?.view?.controls.provider ?? provider ?? "";
  const hint = provider_kind === "echo" && answers === provider ? t.echoHint : t.answeredBy(answers);
  return h(
    "div",
    { class: "welcome" },
    h("img", { src: "/page/icon.svg", alt: "" }),
    h("h2", {}, t.welcome),
    h("p", {}, t.welcomeHint),
    h("p", {}, hint),
  );
}

/** It says what a new session would end and drop, as that stands when it is asked for. @param {ChatView} view */
function newSessionButton({ id, name, new_session, queue, unread, stop }) {
  const [own, origin] = [ownButton(t.newSession, "/new", new_session), { id, chat: id, about: chatName(id, name) }];
  const dropped = [...unread.filter(({ fate }) => fate === "steered"), ...queue].map(({ text }) =>
    h("li", {}, gist(text)),
  );
  const text = [
    h("p", {}, t.newSessionHint),
    stop && h("p", { class: "problem" }, t.endsTurn),
    dropped.length > 0 && [h("p", { class: "problem" }, t.dropsQueue), h("ul", {}, dropped)],
  ];
  const ask = () => confirm(t.newSessionQuestion, text, t.startNewSession, () => press(own, origin, true));
  return button(t.newSession, ask, pending(statusOfButton(own, origin) === "pending"));
}

/** @param {Chat} chat */
export function chatTools({ id, view }) {
  return [
    view?.controls.project && h("a", { class: "button", href: reviewLink(id) }, t.changes),
    view?.session && newSessionButton(view),
  ];
}

/** @param {Chat} chat */
export function chatScreen(chat) {
  const { id, view, error } = chat;
  if (error) return [h("p", { class: "problem centre", role: "alert" }, error)];
  const unread = view?.unread.map(({ input, text, fate }) =>
    waiting(input, text, h("span", { class: "fate" }, fate === "steered" ? t.steering : t.starting)),
  );
  const [ahead, unsent] = [
    [...(unread ?? []), ...(view?.queue.map((item) => queued(view, item)) ?? [])],
    onTheirWay(chat),
  ];
  const column = h(
    "div",
    { class: "column" },
    chat.hasEarlier && workButton(t.earlier, "earlier", () => readEarlier(chat), { class: "quiet" }),
    !view && faint(state.reachable ? t.loading : t.noHistoryOffline),
    view && !chat.entries.length && !ahead.length && !unsent.length && welcome(),
    h("div", { class: "log" }, transcript(chat)),
    runningTurn(chat),
    ahead,
    unsent,
  );
  const toTheEnd = () => ((chat.following = true), redraw());
  const isAsked = Boolean(view?.requests.length);
  return [
    h(
      "div",
      { key: id, class: "scroller", tabindex: "0", role: "region", "aria-label": t.transcript, ...following(chat) },
      column,
    ),
    h(
      "div",
      { class: "jump" },
      !chat.following && button(isAsked ? t.jumpToRequest : t.jumpToLatest, toTheEnd, { class: isAsked && "primary" }),
    ),
    composer(id),
  ];
}
