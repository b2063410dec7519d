// The gateway's buttons, and what has not reached the gateway yet.

import { h } from "../lib/dom.js";
import { t, when } from "../lib/i18n.js";
import { reviewLink } from "../lib/links.js";
import { withoutMarks } from "../lib/markdown.js";
import { drop, edit, sendAgain, writtenAt } from "../state/outbox.js";
import { press, statusOfButton } from "../state/presses.js";
import { state } from "../state/state.js";
import { button, pending } from "./parts.js";

/** @import { Child, Props } from "../lib/dom.js" */
/** @import { Button, Entry, Request } from "../lib/types.js" */
/** @import { Item } from "../state/outbox.js" */
/** @import { Origin } from "../state/presses.js" */

const ABOUT_CHARS = 80;

/** A text's first words, without Markdown's marks. @param {string} text */
export function gist(text) {
  const words = withoutMarks(text.slice(0, 4 * ABOUT_CHARS));
  return [...words].length > ABOUT_CHARS ? `${[...words].slice(0, ABOUT_CHARS).join("")}…` : words;
}

/**
 * @param {Button} own
 * @param {Origin} origin
 * @param {Props & {content?: undefined}} props
 * @param {Child} [face] in place of its label
 */
export function gatewayButton(own, origin, props = {}, face = own.label) {
  const status = statusOfButton(own, origin);
  return button(face, () => press(own, origin), {
    key: `${own.offer} ${own.command}`,
    class: own.primary && "primary",
    "aria-label": `${own.label}: ${origin.about}`,
    "aria-disabled": status !== "ready" && "true",
    "data-status": status,
    ...pending(status === "pending"),
    ...props,
  });
}

/**
 * @param {Entry} entry
 * @param {{id: string, chat: string}} place
 * @param {Request} [request] the one whose card the entry is
 */
export function buttonsOf({ buttons, seq, text }, place, request) {
  const origin = { ...place, seq, about: gist(text), multiple: request?.multiple };
  const one = (/** @type {Button} */ own) => {
    if (own.review)
      return h("a", { class: "button", href: reviewLink(own.review.conversation, own.review.what) }, own.label);
    const isTick = request?.multiple && own.option;
    return gatewayButton(
      own,
      origin,
      isTick ? { "aria-pressed": String(request.picked.includes(own.option ?? 0)) } : {},
    );
  };
  return buttons.length > 0 && h("div", { class: "actions" }, buttons.map(one));
}

/** @param {Item} item */
function refusal(item) {
  const canBeQueued = ["active_turn_not_steerable", "not_idle", "runtime_cannot_steer"].includes(item.reason ?? "");
  const [isLate, isPress] = [item.reason === "too_late", Boolean(item.button)];
  return [
    h("span", { class: "why", role: "alert" }, isLate ? t.tooLate : item.refusal),
    h("span", { class: "fate bad" }, `${t.notSent} · ${when(writtenAt(item))}`),
    canBeQueued && button(t.queueIt, () => sendAgain(item, { mode: "queue" }), { class: "quiet" }),
    !isLate && !canBeQueued && button(t.sendNow, () => sendAgain(item), { class: "quiet" }),
    !isPress && button(t.edit, () => edit(item), { class: "quiet" }),
    button(isPress ? t.dismiss : t.drop, () => drop(item), { class: "quiet" }),
  ];
}

/** A message or a press that is on its way, or was refused. @param {Item} item */
export function outgoing(item) {
  const files = item.files.map(({ name }) => h("span", { class: "chip" }, name));
  const waits = !state.reachable && state.outbox.includes(item);
  // An attempt may have arrived with only its reply lost, so this cannot promise more.
  const giveUp = waits && button(t.stopTrying, () => (item.button ? drop(item) : edit(item)), { class: "quiet" });
  const footer = item.refusal
    ? refusal(item)
    : [h("span", { class: "fate" }, waits ? t.waitsForNetwork : t.sending), giveUp];
  const content = h("div", { class: "bubble" }, files, item.label && h("p", { class: "plain" }, item.label));
  return h("article", { key: item.key, class: "person unsent", "aria-label": t.you }, content, h("footer", {}, footer));
}
