// The one place that takes HTML: the gateway's own, in which all that an agent wrote is escaped.

import { draw, h } from "./dom.js";
import { highlight } from "./highlight.js";
import { t } from "./i18n.js";

/** On one line, for a label or a screen reader. @param {string} text */
export const withoutMarks = (text) =>
  text
    .replace(/\\([^\s\p{L}\p{N}])|```\w*|[*`]/gu, "$1")
    .replace(/\s+/g, " ")
    .trim();

/** There is no clipboard on plain HTTP. @param {string} text */
export function copyButton(text) {
  const onclick = async (/** @type {{currentTarget: HTMLElement}} */ { currentTarget: button }) => {
    button.textContent = await navigator.clipboard.writeText(text).then(
      () => t.copied,
      () => t.notCopied,
    );
    setTimeout(() => (button.textContent = t.copy), 1500);
  };
  const content = /** @type {[string, (element: HTMLElement) => void]} */ ([
    "",
    (element) => (element.textContent = t.copy),
  ]);
  return navigator.clipboard ? h("button", { type: "button", class: "quiet", onclick, content }) : null;
}

/** @param {string} html */
export const markdown = (html) => h("div", { class: "prose", content: [html, (prose) => fill(prose, html)] });

/**
 * @param {HTMLElement} prose
 * @param {string} html
 */
function fill(prose, html) {
  prose.innerHTML = html;
  for (const link of prose.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  for (const table of prose.querySelectorAll("table")) table.tabIndex = 0;
  for (const box of prose.querySelectorAll("input")) box.replaceWith(box.checked ? "☑" : "☐");
  for (const code of prose.querySelectorAll("pre > code")) {
    const [language, text] = [code.className.replace("language-", "").toLowerCase(), code.textContent ?? ""];
    const block = Object.assign(document.createElement("figure"), { className: "code" });
    draw(block, [
      h("figcaption", {}, h("span", {}, language), copyButton(text)),
      h("pre", { tabindex: "0" }, h("code", { content: [text, (element) => highlight(element, text, language)] })),
    ]);
    code.parentElement?.replaceWith(block);
  }
}
