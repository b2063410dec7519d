// Keeps the end of a chat in view, until its reader scrolls away from there.

import { redraw } from "../state/state.js";

/** @import { Chat } from "../state/state.js" */

const NEAR_THE_END = 40;

/** How the scroller stood when it was last looked at. */
let last = { top: 0, height: 0, first: 0 };

/**
 * Only a move upwards ends the following. Content that grows takes the end away too, and must not.
 * @param {Chat} chat
 * @param {HTMLElement} scroller
 */
function noteScrolling(chat, { scrollTop, scrollHeight, clientHeight }) {
  const following =
    scrollHeight - scrollTop - clientHeight < NEAR_THE_END || (chat.following && scrollTop >= last.top - 1);
  if (following !== chat.following) redraw();
  [chat.following, last.top] = [following, scrollTop];
}

/**
 * @param {Chat} chat
 * @param {HTMLElement} scroller
 */
function keepPlace(chat, scroller) {
  const first = chat.entries[0]?.seq ?? 0;
  if (first < last.first) scroller.scrollTop = last.top + scroller.scrollHeight - last.height;
  else if (first === last.first) noteScrolling(chat, scroller);
  if (chat.following) scroller.scrollTop = scroller.scrollHeight;
  last = { top: scroller.scrollTop, height: scroller.scrollHeight, first };
}

/** A picture that has loaded, or a keyboard that has come up, moves the end with no drawing. */
const sizes = new ResizeObserver(redraw);

/** The properties of the element that scrolls. @param {Chat} chat */
export const following = (chat) => ({
  onscroll: (/** @type {{target: HTMLElement}} */ { target }) => noteScrolling(chat, target),
  drawn: (/** @type {HTMLElement} */ scroller, /** @type {boolean} */ isNew) => {
    if (isNew) {
      sizes.disconnect();
      [scroller, ...scroller.children].forEach((element) => sizes.observe(element));
      [last, chat.following] = [{ top: 0, height: 0, first: 0 }, true];
    }
    keepPlace(chat, scroller);
  },
});
