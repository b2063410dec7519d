// The list of chats, and the ways to the other screens.

import { h } from "../lib/dom.js";
import { language, t, when } from "../lib/i18n.js";
import { ADMIN_SCREENS, chatLink, newChatId } from "../lib/links.js";
import { NEW_CHAT } from "../state/drafts.js";
import { filterList, readMore } from "../state/list.js";
import { logOut } from "../state/login.js";
import { act } from "../state/readings.js";
import { set, state } from "../state/state.js";
import { gist } from "./buttons.js";
import { button, chatName, confirm, faint, iconButton, status, workButton } from "./parts.js";

/** @import { Row } from "../lib/types.js" */

/** @param {string} id */
function mark(id) {
  if (state.outbox.some(({ chat, refusal }) => chat === id && (refusal || !state.reachable)))
    return status("bad", t.notSent);
  if (state.home?.requests.some(({ place }) => place.chat === id)) return status("warn", t.needsYou);
  if (state.home?.running.some(({ place }) => place.chat === id)) return status("good", t.running);
  return state.drafts.get(id)?.text || state.drafts.get(id)?.files.length ? status("plain", t.draft) : null;
}

/** @param {Row} row */
export function chatRow({ id, name, updated_at, last_line, unread }) {
  const isOpen = state.route.id === id;
  const isUnread = unread && !(isOpen && state.chat?.following);
  return h(
    "a",
    { key: id, class: `chat-row ${isUnread ? "unread" : ""}`, href: chatLink(id), "aria-current": isOpen && "page" },
    h("span", { class: "name" }, chatName(id, name)),
    h("small", {}, updated_at && when(updated_at)),
    h("small", { class: "line" }, last_line),
    h(
      "span",
      { class: "marks" },
      mark(id),
      isUnread && h("span", { class: "dot", role: "img", "aria-label": t.unread }),
    ),
  );
}

/** Those that exist only in this browser so far. @returns {Row[]} */
function unsentChats() {
  const texts = new Map([...state.drafts].map(([id, { text, files }]) => [id, text || files[0]?.name]));
  state.outbox.forEach(({ chat, label, files }) => texts.set(chat, label || files[0]?.name));
  const isNew = (/** @type {string} */ id) =>
    id !== NEW_CHAT && !state.list.query && !state.list.rows.some((row) => row.id === id);
  return [...texts]
    .filter(([id, text]) => text && isNew(id))
    .map(([id, text]) => ({ id, name: null, updated_at: "", last_line: gist(text), unread: false }));
}

function switchLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

function switchTheme() {
  const isDark =
    (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  document.documentElement.style.colorScheme = localStorage.theme = isDark ? "light" : "dark";
}

export function askToLogOut() {
  const leave = () => act("log out", logOut);
  if (state.outbox.length || state.drafts.size) confirm(t.logOutQuestion, t.logOutHint, t.logOutAnyway, leave);
  else leave();
}

export function sidebar() {
  const [{ rows, next, loaded, query, allChannels }, { screen }] = [state.list, state.route];
  const [chats, waiting] = [[...unsentChats(), ...rows], state.home?.counts.requests];
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => filterList({ query: target.value });
  const link = (/** @type {string} */ href, /** @type {string} */ label, /** @type {boolean} */ isOpen, count = 0) =>
    h(
      "a",
      { href, "aria-current": isOpen && "page" },
      label,
      count > 0 && h("span", { class: "count", title: t.needsYou }, count),
    );
  // A link to where the page already is changes no address.
  const onclick = (/** @type {{target: Element}} */ { target }) =>
    void (target.closest("a") && set({ menuOpen: false }));
  return h(
    "nav",
    { id: "menu", class: state.menuOpen && "open", "aria-label": t.menu, onclick },
    h(
      "p",
      { class: "brand" },
      h("img", { src: "/page/icon.svg", alt: "" }),
      "threadline",
      iconButton("remove", t.close, () => set({ menuOpen: false })),
    ),
    button(t.newChat, () => (location.hash = chatLink(newChatId())), { class: "primary" }),
    link("#", t.home, screen === "home", waiting),
    h("input", { type: "search", value: query, placeholder: t.search, "aria-label": t.search, oninput }),
    h(
      "div",
      { class: "heading" },
      h("h2", {}, t.chats),
      button(t.allChannels, () => filterList({ allChannels: !allChannels }), {
        class: "quiet",
        "aria-pressed": String(allChannels),
      }),
    ),
    h(
      "div",
      { class: "chats", "aria-busy": !loaded && "true" },
      chats.map(chatRow),
      !chats.length && faint(loaded ? (query ? t.nothingFound : t.noChats) : t.loading),
      next && workButton(t.showMore, "more chats", readMore, { class: "quiet" }),
    ),
    h(
      "div",
      { class: "pair" },
      link("#devices", t.devices, screen === "devices"),
      link(
        "#overview",
        t.admin,
        ADMIN_SCREENS.some((own) => own === screen),
      ),
    ),
    h(
      "div",
      { class: "last" },
      button(t.otherLanguage, switchLanguage, { class: "quiet", lang: language === "zh" ? "en" : "zh-CN" }),
      iconButton("theme", t.theme, switchTheme),
      button(t.logOut, askToLogOut, { class: "quiet" }),
    ),
  );
}
