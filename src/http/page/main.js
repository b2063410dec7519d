// Logging in, and choosing the view that the address names.

import { ApiError, api } from "./api.js";
import { chat } from "./chat.js";
import { config } from "./config.js";
import { fill, h, iconButton, messageOf } from "./dom.js";
import { language, t } from "./i18n.js";
import { flush } from "./outbox.js";
import { overview } from "./overview.js";
import { newChat, sidebar } from "./sidebar.js";

/** What a view draws into. `signal` tells it that it has been left.
 * @typedef {{main: HTMLElement, tools: HTMLElement, title: (text: string) => void, signal: AbortSignal}} Frame */

/** @param {string} problem */
function logIn(problem) {
  const input = h("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  const alert = h("p", { class: "problem", role: "alert" }, problem);
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const refused = (/** @type {unknown} */ error) =>
      error instanceof ApiError && error.status === 401 ? t.wrongToken : messageOf(error);
    api("/login", { body: { code: input.value } }).then(
      () => location.reload(),
      (error) => (alert.textContent = refused(error)),
    );
  };
  const brand = h("h1", { class: "brand" }, h("img", { src: "/page/icon.svg", alt: "" }), "threadline");
  const fields = [h("label", { for: "token" }, t.tokenLabel), input, alert, h("button", { class: "primary" }, t.logIn)];
  fill(
    document.body,
    h("form", { class: "card login", onsubmit }, brand, h("p", { class: "none" }, t.loginHint), ...fields),
  );
  input.focus();
}

/** @param {import("./api.js").Gateway} gateway */
function start(gateway) {
  const [main, heading, tools] = [h("div", { class: "view" }), h("h1"), h("div", { class: "tools" })];
  const showMenu = (/** @type {boolean} */ open) =>
    (menu.ariaExpanded = String(document.body.classList.toggle("menu", open)));
  const menu = iconButton("menu", t.menu, () => (showMenu(true), nav.querySelector("button")?.focus()));
  const nav = sidebar();
  fill(
    document.body,
    nav,
    h("div", { class: "veil", onclick: () => showMenu(false) }),
    h("main", {}, h("header", {}, menu, heading, tools), main),
  );
  let visit = new AbortController();

  function show() {
    if (!/^#(overview|config|chat\/.+)$/.test(location.hash)) history.replaceState(null, "", newChat());
    visit.abort();
    visit = new AbortController();
    const title = (/** @type {string} */ text) => (document.title = `${(heading.textContent = text)} · threadline`);
    const frame = { main, tools: fill(tools), title, signal: visit.signal };
    showMenu(false);
    if (location.hash === "#overview") overview(frame);
    else if (location.hash === "#config") config(frame);
    else chat(frame, gateway, decodeURIComponent(location.hash.slice("#chat/".length)));
  }

  addEventListener("hashchange", show);
  addEventListener("keydown", ({ key }) => key === "Escape" && showMenu(false));
  addEventListener("loggedout", () => (visit.abort(), logIn("")), { once: true });
  show();
  flush();
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
document.documentElement.style.colorScheme = localStorage.theme ?? "";
api("gateway").then(start, (error) =>
  logIn(error.status !== 401 ? messageOf(error) : location.hash === "#expired" ? t.expired : ""),
);
