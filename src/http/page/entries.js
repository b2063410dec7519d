// The transcript's entries as elements.

import { route } from "./api.js";
import { button, h } from "./dom.js";
import { highlight } from "./highlight.js";
import { t, when } from "./i18n.js";

/** @import { Attachment, Entry, Session } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {() => string} text */
function copyButton(text) {
  const copy = button(
    t.copy,
    async () => {
      await navigator.clipboard.writeText(text());
      copy.textContent = t.copied;
      setTimeout(() => (copy.textContent = t.copy), 1500);
    },
    "quiet copy",
  );
  // There is no clipboard on plain HTTP.
  return navigator.clipboard && copy;
}

/** The one place that takes HTML: the gateway's own, in which all that an agent wrote is escaped. @param {string} html */
export function markdown(html) {
  const prose = h("div", { class: "prose" });
  prose.innerHTML = html;
  for (const link of prose.querySelectorAll("a")) {
    if (/^(https?:\/\/|mailto:)/i.test(link.getAttribute("href") ?? ""))
      Object.assign(link, { target: "_blank", rel: "noreferrer" });
    else link.replaceWith(...link.childNodes);
  }
  for (const code of prose.querySelectorAll("pre > code")) {
    const language = code.className.replace("language-", "").toLowerCase();
    const block = h(
      "figure",
      { class: "code" },
      h(
        "figcaption",
        {},
        h("span", {}, language),
        copyButton(() => code.textContent ?? ""),
      ),
    );
    highlight(code, language);
    code.parentElement?.replaceWith(block);
    block.append(h("pre", { tabindex: "0" }, code));
  }
  for (const table of prose.querySelectorAll("table")) table.tabIndex = 0;
  return prose;
}

/**
 * @param {string} id
 * @param {Attachment} file
 */
function attachment(id, file) {
  const href = `/api/v1/${route(id)}/attachments/${encodeURIComponent(file.id)}`;
  if (file.image) return h("a", { href, target: "_blank" }, h("img", { src: href, alt: file.name, loading: "lazy" }));
  return h("a", { href, download: file.name, class: "chip" }, file.name);
}

/**
 * A person's message, with a line under it.
 * @param {Child[]} content
 * @param {...Child} meta
 */
export function bubble(content, ...meta) {
  return h(
    "article",
    { class: "person", "aria-label": t.you },
    h("div", { class: "bubble" }, ...content),
    h("footer", {}, ...meta),
  );
}

/** @param {"started" | "steered" | "queued" | "held" | "notSent" | "sending"} name */
export const fate = (name) => h("span", { class: `fate ${name}` }, t[name]);

/** @param {Session} session */
export const sessionName = ({ id, provider, model }) => `${t.session} ${id} · ${provider}${model ? ` · ${model}` : ""}`;

/** @param {Session} session */
export function divider(session) {
  const cause = t[session.cause] + (session.changes ? ` (${session.changes})` : "");
  return h("div", { class: "divider" }, h("span", {}, h("strong", {}, sessionName(session)), ` — ${cause}`));
}

/** @param {Entry} entry */
export const isStep = ({ role, text }) => role === "tool" || (role === "commentary" && text.length <= 400);

/** Tool calls in a row, folded away. @param {Entry[]} entries */
export function steps(entries) {
  const items = entries.map(({ role, text }) => h("li", {}, role === "tool" ? h("code", {}, text) : text));
  const summary = h("summary", {}, `${t.steps} · ${entries.filter(({ role }) => role === "tool").length}`);
  return h("details", { class: "steps" }, summary, h("ol", {}, ...items));
}

/**
 * @param {string} id
 * @param {Entry} entry
 * @param {(command: string) => void} press
 * @returns {HTMLElement | null}
 */
export function element(id, entry, press) {
  const files = (entry.attachments ?? []).map((file) => attachment(id, file));
  const body = entry.html ? markdown(entry.html) : h("p", { class: "plain" }, entry.text);
  const buttons = entry.buttons?.map(({ label, command }) =>
    h("button", { type: "button", "data-command": command, onclick: () => press(command) }, label),
  );
  const row = buttons && h("div", { class: "actions" }, ...buttons);
  const time = h("time", { datetime: entry.at }, when(entry.at));
  const name = entry.sender?.id !== "api" && h("span", {}, entry.sender?.name);
  switch (entry.role) {
    case "user":
      return bubble(
        [entry.quote && h("blockquote", {}, entry.quote), ...files, entry.text && body],
        name,
        time,
        entry.fate && fate(entry.fate),
      );
    case "command":
      // A button's own command says nothing that its outcome does not.
      return / #\d/.test(entry.text) ? null : h("div", { class: "command" }, name, h("code", {}, entry.text));
    case "mail":
    case "context":
      return h("details", { class: "steps" }, h("summary", {}, t[entry.role]), body);
    case "notice":
      return h(
        "div",
        { class: `notice ${entry.html && row ? "request" : (entry.ending ?? "")}` },
        ...(files.length ? files : [body]),
        row,
      );
    default:
      return h(
        "article",
        { class: "answer", "aria-label": t.agent },
        body,
        row,
        h(
          "footer",
          {},
          time,
          copyButton(() => entry.text),
        ),
      );
  }
}
