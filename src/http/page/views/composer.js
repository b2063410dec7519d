// The box in which a message is written: files, completion for commands, the question that it answers, and Stop.

import { h } from "../lib/dom.js";
import { language, t } from "../lib/i18n.js";
import { attach, changeDraft, detach, draftOf } from "../state/drafts.js";
import { set, state } from "../state/state.js";
import { answeredQuestion, canSend, openQuestions, sendDraft, type } from "../state/writing.js";
import { gatewayButton } from "./buttons.js";
import { controls } from "./controls.js";
import { button, icon, iconButton } from "./parts.js";

/** A phone's keyboard has no Shift+Enter. */
const onAPhone = () => matchMedia("(pointer: coarse), (width < 500px)").matches;

const textarea = () => /** @type {?HTMLTextAreaElement} */ (document.querySelector(".composer textarea"));

/** The commands that the draft is the start of. @param {string} id */
function completions(id) {
  const typed = /^[/／](\w*)$/.exec(draftOf(id).text)?.[1].toLowerCase();
  const all = typed === undefined || state.completion < 0 ? [] : (state.gateway?.commands[language] ?? []);
  // An exact match comes first, so that Enter sends it.
  return all
    .filter(([name]) => name.startsWith(typed ?? ""))
    .sort(([a], [b]) => Number(b === typed) - Number(a === typed));
}

/** @type {(id: string, name: string) => void} */
function complete(id, name) {
  type(id, `/${name} `);
  textarea()?.focus();
}

/** @type {(id: string, event: KeyboardEvent) => void} */
function onKey(id, event) {
  // Safari ends the composition before this event, and marks it by its code alone.
  if (event.isComposing || event.keyCode === 229 || event.shiftKey) return;
  const [matches, { key }] = [completions(id), event];
  const [name] = matches[state.completion] ?? [];
  const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[key];
  if (name && step !== undefined) set({ completion: (state.completion + step) % matches.length });
  else if (name && key === "Escape") set({ completion: -1 });
  else if (name && (key === "Tab" || (key === "Enter" && name !== draftOf(id).text.slice(1).toLowerCase())))
    complete(id, name);
  else if (key === "Enter" && (!onAPhone() || event.ctrlKey || event.metaKey)) sendDraft(id);
  else return;
  event.preventDefault();
}

/** @param {string} id */
function commandList(id) {
  const items = completions(id).map(([name, about], index) => {
    const isChosen = index === state.completion;
    const drawn = (/** @type {Element} */ item) => isChosen && item.scrollIntoView({ block: "nearest" });
    const props = { key: name, id: `command-${index}`, role: "option", "aria-selected": String(isChosen), drawn };
    return h("li", { ...props, onclick: () => complete(id, name) }, h("code", {}, `/${name}`), about);
  });
  return (
    items.length > 0 && h("ul", { id: "commands", role: "listbox", tabindex: "0", "aria-label": t.commands }, items)
  );
}

/** Says whether the draft will answer an open question, and lets that be changed. @param {string} id */
function questionLine(id) {
  const [answered, [first]] = [answeredQuestion(id), openQuestions(id)];
  const { text, files, plan } = draftOf(id);
  if (!first || files.length || plan || /^\s*[/／]/.test(text)) return null;
  const words = h("span", {}, answered ? t.answersQuestion(answered.task) : t.answersNoQuestion);
  const change = () => changeDraft(id, { answers: answered ? "" : first.offer });
  return h(
    "p",
    { class: "question" },
    words,
    button(answered ? t.sendAsMessage : t.sendAsAnswer, change, { class: "quiet" }),
  );
}

/** @type {(input: HTMLTextAreaElement, isNew: boolean) => void} */
function fit(input, isNew) {
  // The box keeps its height meanwhile, or the chat above it would lose its place.
  const box = /** @type {HTMLElement} */ (input.parentElement);
  box.style.height = `${box.offsetHeight}px`;
  input.style.height = "";
  input.style.height = input.value && `${input.scrollHeight}px`;
  box.style.height = "";
  if (isNew && !onAPhone() && !state.dialog) input.focus();
}

/** @param {string} id the draft's */
export function composer(id) {
  const [{ text, files, plan }, view, list] = [draftOf(id), state.chat?.view, commandList(id)];
  const placeholders = [
    answeredQuestion(id) && t.answerPlaceholder,
    plan && t.planPlaceholder,
    view?.turn && t.busyPlaceholder,
  ];
  const input = h("textarea", {
    rows: "1",
    value: text,
    placeholder: placeholders.find(Boolean) || (state.chat ? t.placeholder : t.newChatPlaceholder),
    enterkeyhint: onAPhone() ? "enter" : "send",
    "aria-label": t.message,
    "aria-autocomplete": "list",
    "aria-controls": list && "commands",
    "aria-activedescendant": list && `command-${state.completion}`,
    oninput: (/** @type {{target: HTMLTextAreaElement}} */ { target }) => type(id, target.value),
    onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(id, event),
    // A copy from a document brings a picture of its text along.
    onpaste: (/** @type {ClipboardEvent} */ { clipboardData: data }) =>
      void (data && !data.getData("text/plain") && attach(id, [...data.files])),
    drawn: fit,
  });
  const onchange = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    attach(id, [...(target.files ?? [])]);
    target.value = "";
  };
  const pick = () => /** @type {?HTMLElement} */ (document.querySelector(".composer [type=file]"))?.click();
  const about = view?.turn ? t.turn(view.turn.id) : t.backgroundWork;
  const stop =
    view?.stop &&
    gatewayButton(view.stop, { id, chat: id, about }, { class: "icon stop", title: t.stop }, icon("stop"));
  const send = iconButton("send", t.send, () => (sendDraft(id), textarea()?.focus()), {
    "aria-disabled": !canSend(id) && "true",
  });
  const chips = files.map((file) =>
    h(
      "span",
      { key: file.key, class: "chip" },
      h("span", {}, file.name),
      iconButton("remove", t.removeFile(file.name), () => detach(id, file)),
    ),
  );
  return h(
    "div",
    { key: `composer ${id}`, class: "composer" },
    list,
    questionLine(id),
    chips.length > 0 && h("div", { class: "chips" }, chips),
    h("div", { class: "box" }, iconButton("attach", t.attach, pick), input, stop, send),
    view && controls(view),
    h("input", { type: "file", multiple: true, hidden: true, onchange }),
  );
}
