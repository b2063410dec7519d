// The box in which a message is written: files, completion for commands, and Stop.

import { api, route } from "./api.js";
import { fill, h, iconButton, messageOf } from "./dom.js";
import { language, t } from "./i18n.js";
import { send } from "./outbox.js";

/** @import { Gateway } from "./api.js" */

/**
 * @param {string} id
 * @param {Gateway} gateway
 */
export function composer(id, gateway) {
  /** `id` is set once it is uploaded. @type {{name: string, id?: string}[]} */
  let files = [];
  /** @type {[string, string][]} */
  let matches = [];
  let chosen = 0;

  const input = h("textarea", {
    rows: "1",
    "aria-label": t.message,
    "aria-controls": "commands",
    "aria-autocomplete": "list",
    oninput: changed,
    onkeydown: key,
  });
  const list = h("ul", { id: "commands", role: "listbox", "aria-label": t.message });
  const chips = h("div", { class: "chips" });
  const problem = h("p", { class: "problem", role: "alert" });
  /** @type {HTMLInputElement} */
  const picker = h("input", {
    type: "file",
    multiple: true,
    hidden: true,
    onchange: () => attach(picker.files).then(() => (picker.value = "")),
  });
  const stop = iconButton("stop", t.stop, () => send(id, { text: "/stop" }));
  const go = iconButton("send", t.send, submit);
  const box = h(
    "div",
    { class: "box" },
    iconButton("attach", t.attach, () => picker.click()),
    input,
    stop,
    go,
  );
  input.addEventListener("paste", (event) => {
    // A copy from a document brings a picture of its text along.
    if (!event.clipboardData?.getData("text/plain")) attach(event.clipboardData?.files);
  });

  function changed() {
    sessionStorage.setItem(`draft:${id}`, input.value);
    input.style.height = "auto";
    input.style.height = input.value && `${input.scrollHeight}px`;
    const typed = /^[/／](\w*)$/.exec(input.value)?.[1].toLowerCase();
    offer(typed === undefined ? [] : gateway.commands[language].filter(([name]) => name.startsWith(typed)), 0);
    go.disabled = !(input.value.trim() || files.length) || files.some((file) => !file.id);
    fill(
      chips,
      ...files.map((file) => {
        const remove = iconButton("remove", `${t.remove} ${file.name}`, () => forget(file));
        return h("span", { class: "chip" }, file.id ? file.name : `${file.name} ${t.uploading}`, remove);
      }),
    );
  }

  /**
   * @param {[string, string][]} commands
   * @param {number} place
   */
  function offer(commands, place) {
    [matches, chosen] = [commands, place];
    fill(
      list,
      ...matches.map(([name, about], index) => {
        const attributes = {
          id: `command-${name}`,
          role: "option",
          "aria-selected": String(index === chosen),
          onclick: () => write(`/${name} `),
        };
        return h("li", attributes, h("code", {}, `/${name}`), about);
      }),
    );
    input.setAttribute("aria-activedescendant", list.children[chosen]?.id ?? "");
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {KeyboardEvent} event */
  function key(event) {
    // Safari ends the composition before this event, and marks it by its code alone.
    if (event.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const match = matches[chosen] && `/${matches[chosen][0]}`;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (match && step !== undefined) offer(matches, (chosen + step) % matches.length);
    else if (match && event.key === "Escape") offer([], 0);
    else if (match && (event.key === "Tab" || (event.key === "Enter" && match !== input.value.toLowerCase())))
      write(`${match} `);
    else if (event.key === "Enter") submit();
    else return;
    event.preventDefault();
  }

  function submit() {
    if (go.disabled) return;
    problem.textContent =
      [...input.value].length > gateway.longest_message ? `${t.tooLong} ${gateway.longest_message}` : "";
    if (problem.textContent) return;
    send(id, { text: input.value, attachments: files.flatMap((file) => file.id ?? []) });
    files = [];
    write("");
  }

  /** @param {string} text */
  function write(text) {
    input.value = text;
    changed();
    input.focus();
  }

  /** @param {{name: string}} file */
  function forget(file) {
    files = files.filter((other) => other !== file);
    changed();
  }

  /** @param {FileList | null | undefined} picked */
  async function attach(picked) {
    problem.textContent = "";
    await Promise.all(
      Array.from(picked ?? [], async (body) => {
        /** @type {{name: string, id?: string}} */
        const file = { name: body.name };
        try {
          if (body.size > gateway.largest_file)
            throw new Error(`${body.name} ${t.tooLarge} ${gateway.largest_file >> 20} MB.`);
          files.push(file);
          changed();
          file.id = (await api(`${route(id)}/attachments?name=${encodeURIComponent(body.name)}`, { body })).id;
          changed();
        } catch (error) {
          problem.textContent = messageOf(error);
          forget(file);
        }
      }),
    );
  }

  /** @param {boolean} busy */
  function showBusy(busy) {
    stop.hidden = !busy;
    input.placeholder = busy ? t.busyPlaceholder : t.placeholder;
  }

  showBusy(false);
  const element = h("div", { class: "composer" }, list, problem, chips, box, picker);
  requestAnimationFrame(() => write(input.value));
  input.value = sessionStorage.getItem(`draft:${id}`) ?? "";
  return { element, attach, showBusy, append: (/** @type {string} */ text) => write(input.value + text) };
}
