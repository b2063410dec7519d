// What needs a reply in any chat or task, what is running, and a box that starts a chat.

import { h } from "../lib/dom.js";
import { t, when } from "../lib/i18n.js";
import { chatLink } from "../lib/links.js";
import { NEW_CHAT } from "../state/drafts.js";
import { underWay } from "../state/presses.js";
import { set, state } from "../state/state.js";
import { sendAnswer } from "../state/writing.js";
import { buttonsOf, gatewayButton, outgoing } from "./buttons.js";
import { welcome } from "./chat.js";
import { composer } from "./composer.js";
import { body } from "./entries.js";
import { card, chatName, faint, field, form, page, pending, row, rows } from "./parts.js";
import { chatRow } from "./sidebar.js";

/** @import { Home, Place, Work } from "../lib/types.js" */

const RECENT = 5;

/** @param {Place} place */
const placeLink = ({ chat, name }) => h("a", { href: chatLink(chat) }, chatName(chat, name));

/** @param {Place} place */
const about = ({ task, person, project }) => [task && t.task(task), person, project].filter(Boolean).join(" · ");

/** @param {Home["requests"][number]} request */
function answerForm(request) {
  const { offer, place } = request;
  const isSent = underWay().some(({ body }) => body.offer === offer && !body.pressed);
  const send = () => {
    const text = state.fields[offer]?.trim();
    if (text && !isSent && sendAnswer(place.chat, request, text)) set({ fields: { ...state.fields, [offer]: "" } });
  };
  return form(
    send,
    { class: "inline" },
    h("input", field(offer, { "aria-label": t.answerPlaceholder, placeholder: t.answerPlaceholder })),
    h("button", pending(isSent), t.answer),
  );
}

/** @param {Home["requests"][number]} request */
function requestCard(request) {
  const { offer, place, entry, is_whole, answer_with } = request;
  const replies =
    entry && is_whole
      ? [buttonsOf(entry, { id: place.conversation, chat: place.chat }, request), answer_with && answerForm(request)]
      : h("a", { class: "button", href: chatLink(place.chat) }, t.readInChat);
  return h(
    "article",
    { key: offer, class: "request open" },
    h("header", {}, placeLink(place), h("small", {}, about(place))),
    entry && body(entry),
    replies,
  );
}

/** @param {Work} work */
function work({ place, what, since, asks, stop }) {
  const origin = {
    id: place.conversation,
    chat: place.chat,
    about: [chatName(place.chat, place.name), place.task && t.task(place.task)].filter(Boolean).join(" · "),
  };
  const details = [
    what !== place.name && what,
    [about(place), asks ? t.waitsForYou : t.since(when(since))].filter(Boolean).join(" · "),
  ];
  return row(place.conversation, placeLink(place), details, stop ? gatewayButton(stop, origin) : faint(t.stopping));
}

/** @param {Home} home */
function troubles({ channels_down, applicants }) {
  return [
    ...channels_down.map((name) => h("a", { key: name, class: "alert", href: "#overview" }, t.channelDown(name))),
    applicants > 0 && h("a", { class: "alert", href: "#people" }, t.applicants(applicants)),
  ];
}

export function homeScreen() {
  const { home, list, outbox } = state;
  const stuck = outbox.filter(({ refusal }) => refusal || !state.reachable);
  const unsent = stuck.map((item) =>
    h(
      "div",
      { key: item.key, class: "stuck" },
      h("a", { href: chatLink(item.chat) }, chatName(item.chat, list.rows.find(({ id }) => id === item.chat)?.name)),
      outgoing(item),
    ),
  );
  const isFresh = list.loaded && !list.query && !list.rows.length && !home?.requests.length && !home?.running.length;
  const more = (/** @type {number} */ count) => count > 0 && faint(t.andMore(count));
  const lists = home && [
    card(
      t.needsYou,
      home.requests.length ? home.requests.map(requestCard) : faint(t.nothingWaits),
      more(home.counts.requests - home.requests.length),
    ),
    card(t.running, rows(home.running.map(work), t.nothingRuns), more(home.counts.running - home.running.length)),
    list.rows.length > 0 &&
      !list.query &&
      h("section", { class: "card recent" }, h("h2", {}, t.recent), list.rows.slice(0, RECENT).map(chatRow)),
  ];
  return [
    page(home && troubles(home), unsent.length > 0 && card(t.notSent, unsent), isFresh ? welcome() : lists),
    composer(NEW_CHAT),
  ];
}
