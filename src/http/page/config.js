// The config's editor: checked as it is typed, with a preview of the drift before it is saved.

import { ApiError, api } from "./api.js";
import { button, fill, h, messageOf } from "./dom.js";
import { highlight } from "./highlight.js";
import { t } from "./i18n.js";

/** @typedef {{text: string, version: string}} File */

const TYPING_MS = 250;

/** The edit outlives a look at another view. @type {{file: File, text: string} | undefined} */
let unsaved;

/** @param {import("./main.js").Frame} frame */
export function config({ main, title, signal }) {
  let [file, timer] = [unsaved?.file ?? { text: "", version: "" }, 0];
  // The colours lie under a text area whose own text is transparent.
  const colours = h("pre", { "aria-hidden": "true" });
  const input = h("textarea", {
    "aria-label": "config.toml",
    "aria-describedby": "verdict",
    spellcheck: "false",
    autocapitalize: "off",
    oninput: typed,
  });
  const verdict = h("p", { id: "verdict", role: "status" });
  const review = button(t.review, () => attempt(preview), "primary");
  const dialog = h("dialog", { "aria-label": t.review });
  const editor = h("div", { class: "editor" }, colours, input);
  title(t.config);
  fill(
    main,
    h("div", { class: "scroller" }, h("div", { class: "cards" }, h("p", { class: "none wide" }, t.configHint), editor)),
    h("div", { class: "savebar" }, verdict, review),
    dialog,
  );

  /**
   * @param {"good" | "problem" | "none"} tone
   * @param {...import("./dom.js").Child} words
   */
  function say(tone, ...words) {
    fill(verdict, ...words).className = tone;
    review.disabled = tone !== "good" || input.value === file.text;
  }

  /** @param {number} [wrong] the line to mark */
  function paint(wrong) {
    fill(
      colours,
      ...input.value.split("\n").map((text, index) => {
        const line = h("div", { class: index + 1 === wrong ? "removed" : /^\s*\[/.test(text) && "call" }, text || " ");
        highlight(line, "toml");
        return line;
      }),
    );
  }

  /** @param {() => Promise<unknown>} work */
  async function attempt(work) {
    await work().catch((error) => {
      dialog.close();
      if (error instanceof ApiError && error.status === 409)
        say(
          "problem",
          `${t.conflict} `,
          button(t.loadAgain, () => attempt(load)),
        );
      else say("problem", messageOf(error));
    });
  }

  /** @param {File} loaded */
  function show(loaded) {
    [file, input.value, unsaved] = [loaded, loaded.text, undefined];
    paint();
  }

  async function load() {
    show(await api("config"));
    await check();
  }

  function typed() {
    unsaved = input.value === file.text ? undefined : { file, text: input.value };
    review.disabled = true;
    paint();
    clearTimeout(timer);
    timer = setTimeout(() => attempt(check), TYPING_MS);
  }

  async function check() {
    const text = input.value;
    const { mistake } = await api("config/check", { body: { text, version: file.version } });
    if (text !== input.value) return;
    paint(mistake?.line);
    if (mistake) say("problem", `${t.line} ${mistake.line}: ${mistake.problem}`);
    else if (text === file.text) say("none", t.unchanged);
    else say("good", t.valid);
  }

  async function preview() {
    const body = { text: input.value, version: file.version };
    /** @type {{needs_restart?: boolean, drifts?: {conversation: string, title: string, changes: string}[]}} */
    const { needs_restart, drifts } = await api("config/check", { body: { ...body, drift: true } });
    if (!drifts) return check();
    const save = async () => {
      show(await api("config", { method: "PUT", body }));
      dialog.close();
      say("good", t.saved);
    };
    const items = drifts
      .slice(0, 200)
      .map(({ conversation, title, changes }) =>
        h("li", {}, h("strong", {}, title), h("small", {}, `${conversation} · ${changes}`)),
      );
    fill(
      dialog,
      h("p", {}, drifts.length ? t.willDrift.replace("#", String(drifts.length)) : t.noDrift),
      h("ul", {}, ...items),
      needs_restart && h("p", { class: "problem" }, t.needsRestart),
      h(
        "div",
        { class: "actions" },
        button(t.cancel, () => dialog.close()),
        button(t.save, () => attempt(save), "primary"),
      ),
    ).showModal();
  }

  addEventListener("beforeunload", (event) => unsaved && event.preventDefault(), { signal });
  input.value = unsaved?.text ?? "";
  attempt(unsaved ? check : load);
}
