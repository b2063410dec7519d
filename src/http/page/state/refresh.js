// Reads the open chat and the home screen again, and ends the wait of what has been sent.

import { api } from "../lib/api.js";
import { oneAtATime } from "../lib/timing.js";
import { readChat } from "./chat.js";
import { set, state } from "./state.js";

/** A second tap comes within this time. */
const SECOND_TAP_MS = 500;

let holding = 0;

/** For a moment no other button can be pressed, since one may move under the finger. @param {?string} [offer] */
export function holdButtons(offer) {
  clearTimeout(holding);
  holding = setTimeout(() => set({ justPressed: null }), SECOND_TAP_MS);
  set({ justPressed: { offer } });
}

/** A failure needs no word here: the banner shows that the gateway cannot be reached. */
const ignore = () => {};

/** Both are taken in at once, so that a button never shows as open in between. */
const readBoth = oneAtATime(async () => {
  const settled = state.settling;
  const [takeChat, home] = await Promise.all([readChat(), api("page/home")]);
  takeChat();
  const spent = settled.findLast(({ body }) => body.offer);
  if (spent) holdButtons(spent.body.offer);
  set({ home, settling: state.settling.filter((item) => !settled.includes(item)) });
});

export const refreshChatAndHome = () => readBoth().catch(ignore);

/** For changes in other chats, of which a busy gateway has many. */
export const refreshSoon = oneAtATime(refreshChatAndHome, 4);
