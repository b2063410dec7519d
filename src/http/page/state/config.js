// The config's editor. An edit outlives a look at another screen, and a reload.

import { api, messageOf, statusOf } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { redraw, state } from "./state.js";

/** @typedef {{text: string, version: string}} File */
/** @typedef {{kind: "checking" | "unchanged" | "valid" | "saved" | "conflict"} | {kind: "problem", text: string, line?: number}} Verdict */
/** `givenUp` is an edit that was made to an older file, kept to copy from.
 * @typedef {{file: ?File, text: string, verdict: Verdict, givenUp?: string}} Editor */
/** @typedef {{needs_restart: boolean, drifts: {conversation: string, title: string, changes: string}[]}} Effects */

const TYPING_MS = 250;
let typing = 0;

export const hasUnsavedConfig = () => Boolean(state.editor?.file && state.editor.text !== state.editor.file.text);

/** Only for as long as the tab lives, since a new secret may have been typed into it. */
export function restoreEditor() {
  state.editor = JSON.parse(sessionStorage.editor ?? "null");
}

/** @param {Partial<Editor>} changes */
function change(changes) {
  state.editor = { file: null, text: "", verdict: { kind: "checking" }, ...state.editor, ...changes };
  if (hasUnsavedConfig() || state.editor.givenUp) sessionStorage.editor = JSON.stringify(state.editor);
  else sessionStorage.removeItem("editor");
  redraw();
}

/** @param {unknown} error */
function fail(error) {
  change({ verdict: statusOf(error) === 409 ? { kind: "conflict" } : { kind: "problem", text: messageOf(error) } });
}

const edit = () => ({ text: state.editor?.text, version: state.editor?.file?.version });

/** Returns what saving would do, if that is asked for and the text is valid. @returns {Promise<Effects | undefined>} */
export async function check(drift = false) {
  clearTimeout(typing);
  const body = { ...edit(), drift };
  const reply = await api("v1/config/check", { body }).catch(fail);
  if (!reply || body.text !== state.editor?.text) return undefined;
  const { line, problem } = reply.mistake ?? {};
  change({
    verdict: problem
      ? { kind: "problem", text: t.atLine(line, problem), line }
      : { kind: hasUnsavedConfig() ? "valid" : "unchanged" },
  });
  return problem ? undefined : reply;
}

export async function loadFile() {
  const [typed, file] = [state.editor?.text, await api("v1/config").catch(fail)];
  if (!file || typed !== state.editor?.text) return;
  change({ file, text: file.text, givenUp: hasUnsavedConfig() ? typed : state.editor?.givenUp });
  await check();
}

export const openEditor = () => (hasUnsavedConfig() ? check() : loadFile());

export const forgetGivenUp = () => change({ givenUp: undefined });

/** @param {string} text */
export function typeConfig(text) {
  change({ text, verdict: { kind: "checking" } });
  clearTimeout(typing);
  typing = setTimeout(check, TYPING_MS);
}

export async function saveConfig() {
  const file = await api("v1/config", { method: "PUT", body: edit() }).catch(fail);
  if (file) change({ file, text: file.text, verdict: { kind: "saved" }, givenUp: undefined });
}
