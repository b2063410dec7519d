// Small pieces that several screens are made of.

import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { act } from "../state/readings.js";
import { set, state } from "../state/state.js";

/** @import { Child, Props, View } from "../lib/dom.js" */

const ICONS = {
  menu: "M4 7h16M4 12h16M4 17h16",
  back: "M15 5l-7 7 7 7",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8z",
  attach: "M12 5v14M5 12h14",
  remove: "M7 7l10 10M17 7L7 17",
  fold: "M9 6l6 6-6 6",
  theme: "M12 4a8 8 0 100 16 8 8 0 000-16zM12 4v16M12 9l5-3M12 14l8-4M12 19l7-4",
};

/** @param {keyof ICONS} name */
export const icon = (name) => h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

/** @type {(label: Child, onclick: () => unknown, props?: Props) => View} */
export const button = (label, onclick, props = {}) => h("button", { type: "button", onclick, ...props }, label);

/** @type {(name: keyof ICONS, label: string, onclick: () => unknown, props?: Props) => View} */
export const iconButton = (name, label, onclick, props = {}) =>
  button(icon(name), onclick, { class: `icon ${name}`, "aria-label": label, title: label, ...props });

/**
 * It is pending while `work` runs. Unlike a disabled button, it keeps the focus meanwhile.
 * @type {(label: string, name: string, work: () => Promise<unknown>, props?: Props) => View}
 */
export const workButton = (label, name, work, props = {}) =>
  button(label, () => act(name, work), { ...pending(state.busy.has(name)), ...props });

/** @param {boolean} is */
export const pending = (is) => (is ? { "aria-busy": "true", "aria-disabled": "true" } : {});

/** @type {(title: Child, ...content: Child[]) => View} */
export const card = (title, ...content) => h("section", { class: "card" }, h("h2", {}, title), ...content);

/** @type {(...content: Child[]) => View} */
export const page = (...content) =>
  h(
    "div",
    { class: "scroller", tabindex: "0", role: "region", "aria-labelledby": "title" },
    h("div", { class: "cards" }, ...content),
  );

/** @type {(text: Child) => View} */
export const faint = (text) => h("p", { class: "faint" }, text);

/** @type {(key: string | number, name: Child, details: Child[], ...end: Child[]) => View} */
export function row(key, name, details, ...end) {
  const lines = details.map((detail) => (detail ? h("small", {}, detail) : null));
  return h(
    "li",
    { key, class: "row" },
    h("div", {}, h("strong", {}, name), lines),
    h("div", { class: "actions" }, ...end),
  );
}

/** @type {(items: View[], none: string) => View} */
export const rows = (items, none) => (items.length ? h("ul", { class: "rows" }, items) : faint(none));

/** @type {(tone: "good" | "warn" | "bad" | "plain", text: string) => View} */
export const status = (tone, text) => h("span", { class: `status ${tone}` }, text);

/**
 * A reading that has failed says so, and is not passed off as current.
 * @param {{data?: any, error?: string}} reading
 * @param {(data: any) => View | (View | false | null)[]} show
 * @returns {Child}
 */
export function whenRead({ data, error }, show) {
  const problem = error ? h("p", { class: "problem", role: "alert" }, data ? t.outOfDate(error) : error) : null;
  return [problem, data ? show(data) : !error && faint(t.loading)];
}

/** @type {(name: string, props?: Props) => Props} */
export const field = (name, props = {}) => ({
  value: state.fields[name] ?? "",
  oninput: (/** @type {{target: HTMLInputElement}} */ { target }) =>
    set({ fields: { ...state.fields, [name]: target.value } }),
  ...props,
});

/** @type {(submit: () => unknown, props: Props, ...content: Child[]) => View} */
export const form = (submit, props, ...content) =>
  h("form", { onsubmit: (/** @type {Event} */ event) => (event.preventDefault(), submit()), ...props }, ...content);

/** @param {() => View} dialog */
export const openDialog = (dialog) => set({ dialog, outcome: null });

export const closeDialog = () => set({ dialog: null });

/** @type {(title: string, content: Child[], ...actions: Child[]) => View} */
export function dialog(title, content, ...actions) {
  // A field that took the focus would bring a phone's keyboard up over the choices.
  const heading = h("h2", { id: "dialog-title", tabindex: "-1", autofocus: true }, title);
  const close = button(actions.length ? t.cancel : t.close, closeDialog);
  return h("div", { key: title }, heading, ...content, h("div", { class: "actions" }, close, ...actions));
}

/**
 * Asks before something that cannot be taken back.
 * @type {(title: string, text: Child, label: string, go: () => unknown) => void}
 */
export function confirm(title, text, label, go) {
  const agree = button(label, () => state.dialog && (closeDialog(), go()), { class: "danger" });
  openDialog(() => dialog(title, [h("div", {}, text)], agree));
}

/** @type {(id: string, name?: ?string) => string} */
export const chatName = (id, name) =>
  id.startsWith("web:") ? name || t.untitled : [id, name].filter(Boolean).join(" · ");
