// The config's editor: checked as it is typed, with a preview of the drift before it is saved.

import { h } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";
import { t } from "../lib/i18n.js";
import { check, forgetGivenUp, hasUnsavedConfig, loadFile, saveConfig, typeConfig } from "../state/config.js";
import { act } from "../state/readings.js";
import { state } from "../state/state.js";
import { button, card, closeDialog, dialog, faint, openDialog, page, pending, workButton } from "./parts.js";

/** @import { Editor, Verdict } from "../state/config.js" */

const DRIFTS_LISTED = 200;

async function preview() {
  const effects = await check(true);
  if (!effects) return;
  const { drifts, needs_restart } = effects;
  const items = drifts
    .slice(0, DRIFTS_LISTED)
    .map(({ conversation, title, changes }) =>
      h("li", {}, h("strong", {}, title), h("small", {}, `${conversation} · ${changes}`)),
    );
  const content = [
    h("p", {}, drifts.length ? t.willDrift(drifts.length) : t.noDrift),
    items.length > 0 && h("ul", { tabindex: "0" }, items),
    needs_restart && h("p", { class: "problem" }, t.needsRestart),
  ];
  openDialog(() =>
    dialog(
      t.saveQuestion,
      content,
      workButton(t.save, "save", () => saveConfig().then(closeDialog), { class: "primary" }),
    ),
  );
}

/** The colours lie under a text area whose own text is transparent. @param {Editor} editor */
function textArea({ text, verdict }) {
  const wrong = verdict.kind === "problem" && verdict.line;
  const lines = text.split("\n").map((line, index) => {
    const style = index + 1 === wrong ? "removed" : /^\s*\[/.test(line) && "call";
    return h("div", { class: style, content: [line, (element) => highlight(element, line || " ", "toml")] });
  });
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) => typeConfig(target.value);
  const input = h("textarea", {
    value: text,
    "aria-label": "config.toml",
    "aria-describedby": "verdict",
    spellcheck: "false",
    autocapitalize: "off",
    autocorrect: "off",
    oninput,
  });
  return h("div", { class: "editor" }, h("pre", { "aria-hidden": "true" }, lines), input);
}

/** @param {Verdict} verdict */
function verdictLine(verdict) {
  const tone = {
    problem: "problem",
    conflict: "problem",
    valid: "good",
    saved: "good",
    checking: "faint",
    unchanged: "faint",
  }[verdict.kind];
  return h(
    "p",
    { id: "verdict", role: "status", class: tone },
    verdict.kind === "problem" ? verdict.text : t.verdicts[verdict.kind],
  );
}

export function configScreen() {
  const { editor } = state;
  if (!editor) return [page(faint(t.loading))];
  const { file, verdict, givenUp } = editor;
  const earlier =
    givenUp &&
    card(
      t.earlierEdit,
      h("pre", { class: "output", tabindex: "0" }, givenUp),
      h("div", { class: "actions" }, button(t.dismiss, forgetGivenUp)),
    );
  const canSave = hasUnsavedConfig() && verdict.kind !== "conflict";
  const reload =
    (!file || hasUnsavedConfig() || verdict.kind === "conflict") && workButton(t.loadAgain, "load", loadFile);
  const review = button(t.reviewAndSave, () => canSave && act("review", preview), {
    class: "primary",
    "aria-disabled": !canSave && "true",
    ...pending(state.busy.has("review")),
  });
  return [
    page(faint(t.configHint), file && textArea(editor), earlier),
    h("div", { class: "bar" }, verdictLine(verdict), h("div", { class: "actions" }, reload, review)),
  ];
}
