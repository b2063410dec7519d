// What is around every screen: the menu, the title, warnings and dialogs. Or the login form.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { ADMIN_SCREENS, chatLink } from "../lib/links.js";
import { NEW_CHAT, attach } from "../state/drafts.js";
import { logIn } from "../state/login.js";
import { unsent } from "../state/outbox.js";
import { act } from "../state/readings.js";
import { set, state } from "../state/state.js";
import { auditScreen } from "./audit.js";
import { chatScreen, chatTools } from "./chat.js";
import { configScreen } from "./config.js";
import { devicesScreen } from "./devices.js";
import { sessionName } from "./entries.js";
import { homeScreen } from "./home.js";
import { overviewScreen } from "./overview.js";
import { chatName, closeDialog, faint, field, form, icon, iconButton, pending } from "./parts.js";
import { peopleScreen } from "./people.js";
import { reviewScreen } from "./review.js";
import { sidebar } from "./sidebar.js";
import { usageScreen } from "./usage.js";

/** @import { Child } from "../lib/dom.js" */

/** @type {Record<import("../lib/links.js").Screen, () => Child>} */
const SCREENS = {
  home: homeScreen,
  chat: () => state.chat && chatScreen(state.chat),
  review: () => state.review && reviewScreen(state.review),
  devices: devicesScreen,
  overview: overviewScreen,
  people: peopleScreen,
  usage: usageScreen,
  audit: auditScreen,
  config: configScreen,
};

export function title() {
  const { screen, id } = state.route;
  const name = state.chat?.view ? state.chat.view.name : (state.list.rows.find((row) => row.id === id)?.name ?? "…");
  return screen === "chat" ? chatName(id, name) : screen === "review" ? t.changes : t[screen];
}

function loginForm() {
  const drawn = (/** @type {HTMLElement} */ input, /** @type {boolean} */ isNew) => isNew && input.focus();
  const content = [
    h("h1", { class: "brand" }, h("img", { src: "/page/icon.svg", alt: "" }), "threadline"),
    faint(t.loginHint),
    h(
      "label",
      {},
      t.tokenLabel,
      h("input", field("token", { id: "token", type: "password", required: true, autocomplete: "off", drawn })),
    ),
    h("p", { class: "problem", role: "alert" }, state.outcome?.text),
    h("button", { class: "primary", ...pending(state.busy.has("log in")) }, t.logIn),
  ];
  return h(
    "main",
    { key: "login" },
    form(() => act("log in", () => logIn(state.fields.token ?? "")), { class: "card login" }, content),
  );
}

function header() {
  const { route, chat, home } = state;
  const elsewhere = home?.requests.some(({ place }) => place.chat !== route.id) && route.screen !== "home";
  const menu = iconButton("menu", elsewhere ? `${t.menu}: ${t.needsYou}` : t.menu, () => set({ menuOpen: true }), {
    class: `icon menu ${elsewhere ? "wanted" : ""}`,
    "aria-controls": "menu",
    "aria-expanded": String(state.menuOpen),
  });
  const back = h(
    "a",
    { class: "icon button", href: chatLink(chat?.view?.chat ?? route.id), "aria-label": t.backToChat },
    icon("back"),
  );
  const subtitle =
    route.screen === "review" ? chat?.view?.controls.project : chat?.view?.session && sessionName(chat.view.session);
  const heading = h(
    "div",
    { class: "title" },
    h("h1", { id: "title", tabindex: "-1" }, title()),
    subtitle && h("small", {}, subtitle),
  );
  return h(
    "header",
    {},
    route.screen === "review" ? back : menu,
    heading,
    route.screen === "chat" && chat && chatTools(chat),
  );
}

function warnings() {
  const { reachable, home, outbox, route, outcome } = state;
  const count = unsent().length;
  const stuck =
    route.screen === "home"
      ? []
      : outbox.filter(({ chat, refusal }) => refusal && (chat !== route.id || route.screen !== "chat"));
  const dismiss = iconButton("remove", t.dismiss, () => set({ outcome: null }));
  return h(
    "div",
    { role: "status" },
    !reachable && h("p", { class: "banner" }, count ? t.offlineWithUnsent(count) : t.offline),
    reachable && home?.store_trouble && h("p", { class: "banner" }, home.store_trouble),
    stuck.length > 0 && h("a", { class: "banner", href: "#" }, t.unsentElsewhere(stuck.length)),
    outcome &&
      h("p", { class: `banner outcome ${outcome.failed ? "problem" : "good"}` }, h("span", {}, outcome.text), dismiss),
  );
}

function adminTabs() {
  const tabs = ADMIN_SCREENS.map((screen) =>
    h("a", { href: `#${screen}`, "aria-current": screen === state.route.screen && "page" }, t[screen]),
  );
  return (
    ADMIN_SCREENS.some((screen) => screen === state.route.screen) &&
    h("nav", { class: "tabs", "aria-label": t.admin }, tabs)
  );
}

/** It stays in the document, so that the browser puts the focus back when it closes. */
function dialogFrame() {
  const drawn = (/** @type {HTMLDialogElement} */ dialog) =>
    Boolean(state.dialog) === dialog.open || (state.dialog ? dialog.showModal() : dialog.close());
  const onclose = (/** @type {{target: HTMLDialogElement}} */ { target }) => void (target.open || closeDialog());
  return h("dialog", { "aria-labelledby": "dialog-title", drawn, onclose }, state.dialog?.());
}

/** A file that is dropped beside the composer would replace the page. @param {DragEvent} event */
function ondrop(event) {
  const [files, { screen, id }] = [[...(event.dataTransfer?.files ?? [])], state.route];
  if (!files.length) return;
  event.preventDefault();
  if (screen === "chat" || screen === "home") attach(id || NEW_CHAT, files);
}

/** @returns {Child[]} */
export function frame() {
  if (!state.loggedIn) return [state.loggedIn === false && loginForm()];
  const { menuOpen, route, announcement } = state;
  const isCovered = menuOpen && matchMedia("(width < 760px)").matches;
  // The focus goes into the menu when that covers the screen, and back when it has closed.
  const drawn = (/** @type {HTMLElement} */ main) => {
    const [menu, focused] = [document.getElementById("menu"), document.activeElement];
    if (isCovered && !menu?.contains(focused) && !state.dialog) menu?.querySelector("button")?.focus();
    if (menu?.contains(focused) && !menu.offsetWidth) main.querySelector("button")?.focus();
  };
  const props = { inert: isCovered, drawn, ondrop, ondragover: (/** @type {Event} */ event) => event.preventDefault() };
  return [
    sidebar(),
    isCovered && h("div", { class: "veil", onclick: () => set({ menuOpen: false }) }),
    h(
      "main",
      props,
      header(),
      adminTabs(),
      warnings(),
      h("div", { key: route.screen, class: "screen" }, SCREENS[route.screen]()),
      h("p", { class: "unseen", role: "status" }, announcement),
    ),
    dialogFrame(),
  ];
}
