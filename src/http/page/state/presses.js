// The gateway's buttons: whether one is pending or spent, and pressing it.

import { holdButtons } from "./refresh.js";
import { send, unsent } from "./outbox.js";
import { state } from "./state.js";

/** @import { Button } from "../lib/types.js" */

/** A button's command goes to the conversation `id`. `about` is what it acts on, and `seq` the entry that has it.
 * @typedef {{id: string, chat: string, about: string, seq?: number, multiple?: boolean}} Origin */

/** @type {(button: Button, origin: Origin) => string} */
const nameOf = (button, { id, seq }) => `${button.offer ?? `${id} ${seq}`} ${button.command}`;

/** @param {string} offer */
export function isOffered(offer) {
  const atHome = [...(state.home?.requests ?? []), ...(state.home?.running.flatMap(({ stop }) => stop ?? []) ?? [])];
  return Boolean(state.chat?.view?.offers.includes(offer)) || atHome.some((one) => one.offer === offer);
}

/** The messages and presses that are on their way, in any tab. */
export const underWay = () => [...state.settling, ...unsent()];

/** @type {(button: Button, seq?: number) => boolean} */
function wasSentSince({ command }, seq = Infinity) {
  const [entries, view] = [state.chat?.entries ?? [], state.chat?.view];
  const sent = entries.filter((entry) => entry.seq > seq && ["command", "user"].includes(entry.role));
  return [...sent, ...(view?.queue ?? []), ...(view?.unread ?? [])].some(({ text }) => text === command);
}

/**
 * `waiting` is for a button that can be pressed again in a moment.
 * @param {Button} button
 * @param {Origin} origin
 * @returns {"ready" | "pending" | "waiting" | "spent"}
 */
export function statusOfButton(button, origin) {
  if (underWay().some((item) => item.button === nameOf(button, origin))) return "pending";
  if ((button.offer && !isOffered(button.offer)) || (button.once && wasSentSince(button, origin.seq))) return "spent";
  if (origin.multiple && state.justPressed?.offer === button.offer) return "ready";
  const isTaken = !origin.multiple && button.offer && underWay().some(({ body }) => body.offer === button.offer);
  return isTaken || state.justPressed ? "waiting" : "ready";
}

/**
 * @param {Button} button
 * @param {Origin} origin
 * @param {boolean} [fromADialog] so it is no second tap, and the gateway says if it comes too late
 */
export function press(button, origin, fromADialog) {
  const status = statusOfButton(button, origin);
  if (fromADialog ? status === "pending" : status !== "ready") return;
  const [body, label] = [
    { text: button.command, pressed: true, offer: button.offer, not_an_answer: true },
    `${button.label}: ${origin.about}`,
  ];
  holdButtons(button.offer);
  send({ id: origin.id, chat: origin.chat, label, body, button: nameOf(button, origin) });
}

/**
 * A button that the page itself has made.
 * @param {string} label
 * @param {string} command
 * @param {?string} offer
 * @returns {Button}
 */
export const ownButton = (label, command, offer = null) => ({ label, command, offer, once: false, primary: false });
