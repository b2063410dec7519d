// The list of web chats, and the ways to the admin's views.

import { api, link, randomId } from "./api.js";
import { button, h, redraw } from "./dom.js";
import { language, t, when } from "./i18n.js";

/** @import { Conversation } from "./api.js" */

export const newChat = () => link(`web:${randomId(5)}`);

export function sidebar() {
  const chats = h("div", { class: "chats" });
  const switchLanguage = () => ((localStorage.language = language === "zh" ? "en" : "zh"), location.reload());
  const switchTheme = () => {
    const dark =
      (localStorage.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
    document.documentElement.style.colorScheme = localStorage.theme = dark ? "light" : "dark";
  };
  const element = h(
    "nav",
    { "aria-label": t.menu },
    h("p", { class: "brand" }, h("img", { src: "/page/icon.svg", alt: "" }), "threadline"),
    button(t.newChat, () => (location.hash = newChat()), "primary"),
    h("h2", {}, t.chats),
    chats,
    h("a", { href: "#overview" }, t.overview),
    h("a", { href: "#config" }, t.config),
    h(
      "footer",
      {},
      button(t.otherLanguage, switchLanguage, "quiet"),
      h("button", { type: "button", class: "quiet", "aria-label": t.theme, title: t.theme, onclick: switchTheme }, "◐"),
      button(t.logOut, () => api("/login", { method: "DELETE" }).then(() => location.reload()), "quiet"),
    ),
  );

  async function refresh() {
    /** @type {Conversation[] | undefined} */
    const found = (await api("conversations?channel=web&recent=true&limit=50").catch(() => null))?.conversations;
    const rows = found?.map(({ id, title, updated_at }) => [id, title || t.untitled, when(updated_at)]);
    if (rows)
      redraw(chats, rows, () =>
        rows.map(([id, title, time]) => h("a", { href: link(id) }, h("span", {}, title), h("small", {}, time))),
      );
    for (const anchor of element.querySelectorAll("a"))
      anchor.ariaCurrent = anchor.hash === location.hash ? "page" : null;
  }

  ["conversation", "hashchange", "focus"].forEach((name) => addEventListener(name, refresh));
  refresh();
  return element;
}
