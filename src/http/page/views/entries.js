// The transcript.

import { route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t, when } from "../lib/i18n.js";
import { copyButton, markdown } from "../lib/markdown.js";
import { toggleFold, toggleOutput } from "../state/chat.js";
import { isOffered } from "../state/presses.js";
import { buttonsOf } from "./buttons.js";
import { button, faint, icon } from "./parts.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Attachment, Entry, Session } from "../lib/types.js" */
/** @import { Chat } from "../state/state.js" */

/** Longer commentary is content, and is not folded away with the tool calls. */
const LONGEST_NARRATION = 400;

/** @param {Session} session */
export const sessionName = ({ id, provider, model }) => `${t.session(id)} · ${provider}${model ? ` · ${model}` : ""}`;

/** @param {Session} session */
function divider(session) {
  const cause = t.causes[session.cause] + (session.changes ? ` (${session.changes})` : "");
  return h("div", { class: "divider" }, h("span", {}, h("strong", {}, sessionName(session)), ` — ${cause}`));
}

/** @param {Entry} entry */
export const body = ({ html, text }) => (html ? markdown(html) : h("p", { class: "plain" }, text));

/** @type {(id: string, file: Attachment) => View} */
function attachment(id, file) {
  const href = `/api/${route(id)}/attachments/${encodeURIComponent(file.id)}`;
  const download = h("a", { href, download: file.name, class: "chip" }, file.name);
  const picture =
    file.image && h("a", { href, target: "_blank" }, h("img", { src: href, alt: file.name, loading: "lazy" }));
  return h("div", { class: "file" }, picture, download);
}

/** @param {Entry} entry */
const isStep = ({ role, text }) => role === "tool" || (role === "commentary" && text.length <= LONGEST_NARRATION);

/** @type {(label: Child, isOpen: boolean, toggle: () => void) => View} */
export const fold = (label, isOpen, toggle) =>
  button([icon("fold"), h("span", {}, label)], toggle, { class: "fold", "aria-expanded": String(isOpen) });

/** @type {(chat: Chat, entry: Entry) => View} */
function toolCall(chat, { seq, text }) {
  const output = chat.outputs.get(seq);
  const none =
    output?.error ?? (output?.text === undefined ? t.loading : output.text === null ? t.noOutputKept : t.noOutput);
  const shown = output?.text ? h("pre", { class: "output", tabindex: "0" }, output.text) : faint(none);
  const call = fold(h("code", {}, text), Boolean(output), () => toggleOutput(chat, seq));
  return h("li", { key: seq }, call, output && shown, output?.cut && faint(t.outputCut));
}

/** Tool calls in a row. Several are folded away. @type {(chat: Chat, entries: Entry[]) => View} */
function steps(chat, entries) {
  const [{ seq }, calls] = [entries[0], entries.filter(({ role }) => role === "tool").length];
  const isOpen = calls < 2 || chat.unfolded.has(seq) || entries.some((entry) => chat.outputs.has(entry.seq));
  const toggle = () => {
    if (isOpen) chat.unfolded.add(seq);
    entries.forEach((entry) => chat.outputs.delete(entry.seq));
    toggleFold(chat, seq);
  };
  const item = (/** @type {Entry} */ entry) =>
    entry.role === "tool" ? toolCall(chat, entry) : h("li", { key: entry.seq }, body(entry));
  return h(
    "div",
    { class: "steps" },
    calls > 1 && fold(t.toolCalls(calls), isOpen, toggle),
    isOpen && h("ol", {}, entries.map(item)),
  );
}

/** A request's card, open or with how it ended. @type {(chat: Chat, entry: Entry, outcome?: Entry) => View} */
function requestCard(chat, entry, outcome) {
  const request = chat.view?.requests.find(({ cards }) => cards.includes(entry.card ?? ""));
  // An admin's copy of another chat's request is known by its buttons.
  const isOpen = !outcome && (request || entry.buttons.some(({ offer }) => offer && isOffered(offer)));
  const end = isOpen
    ? buttonsOf(entry, { id: chat.id, chat: chat.id }, request)
    : h("p", { class: "outcome" }, outcome?.text ?? t.requestClosed);
  return h("div", { class: `request ${isOpen ? "open" : (outcome?.outcome ?? "")}` }, body(entry), end);
}

/** @type {(chat: Chat, entry: Entry) => View | null} */
function single(chat, entry) {
  const files = (entry.attachments ?? []).map((file) => attachment(chat.id, file));
  const [buttons, time] = [
    buttonsOf(entry, { id: chat.id, chat: chat.id }),
    h("time", { datetime: entry.at }, when(entry.at)),
  ];
  const sender = entry.sender && entry.sender.id !== "web" && h("span", {}, entry.sender.name || entry.sender.id);
  switch (entry.role) {
    case "user": {
      const fate = entry.fate && entry.fate !== "started" && h("span", { class: "fate" }, t.hadFate[entry.fate]);
      const bubble = h(
        "div",
        { class: "bubble" },
        entry.quote && h("blockquote", {}, entry.quote),
        files,
        entry.text && body(entry),
      );
      return h(
        "article",
        { class: "person", "aria-label": entry.sender?.id === "web" ? t.you : entry.sender?.name },
        bubble,
        h("footer", {}, sender, time, fate),
      );
    }
    case "command":
      // A button's own command says nothing that its outcome does not.
      return entry.pressed ? null : h("div", { class: "command" }, sender, h("code", {}, entry.text));
    case "mail":
    case "context": {
      const isOpen = chat.unfolded.has(entry.seq);
      return h(
        "div",
        { class: "steps" },
        fold(t[entry.role], isOpen, () => toggleFold(chat, entry.seq)),
        isOpen && body(entry),
      );
    }
    case "notice":
      return h(
        "div",
        { class: `notice ${entry.ending ?? ""} ${entry.html ? "rich" : ""}` },
        files.length ? files : body(entry),
        buttons,
      );
    default: {
      const footer = h(
        "footer",
        {},
        time,
        entry.role === "unfinished" && h("span", { class: "fate warn" }, t.unfinished),
        copyButton(entry.text),
      );
      return h("article", { class: "answer", "aria-label": t.agent }, body(entry), buttons, footer);
    }
  }
}

/** @param {Chat} chat */
export function transcript(chat) {
  const outcomes = new Map(chat.entries.flatMap((entry) => (entry.closes ? [[entry.closes, entry]] : [])));
  const cards = new Set(chat.entries.map(({ card }) => card));
  /** @type {Entry[][]} */
  const groups = [];
  for (const entry of chat.entries) {
    const last = groups.at(-1);
    if (last && isStep(entry) && isStep(last[0]) && last[0].session === entry.session) last.push(entry);
    else groups.push([entry]);
  }
  const show = (/** @type {Entry[]} */ group) => {
    const [entry] = group;
    if (entry.closes && cards.has(entry.closes)) return null;
    return isStep(entry)
      ? steps(chat, group)
      : entry.card
        ? requestCard(chat, entry, outcomes.get(entry.card))
        : single(chat, entry);
  };
  const views = groups.map((group, index) => {
    const [{ seq, session }, view] = [group[0], show(group)];
    const begun = session !== groups[index - 1]?.[0].session && chat.sessions.get(session);
    return begun || view ? h("div", { key: seq, class: "entry" }, begun && divider(begun), view) : null;
  });
  const bound = chat.view?.session;
  return [...views, bound && groups.length > 0 && bound.id !== chat.entries.at(-1)?.session && divider(bound)];
}
