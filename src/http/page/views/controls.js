// The chat's project, model, effort, permissions and plan mode, and how full its context is. Each sends a command.

import { route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, t } from "../lib/i18n.js";
import { changeDraft, draftOf } from "../state/drafts.js";
import { ownButton, press, underWay } from "../state/presses.js";
import { reading } from "../state/readings.js";
import { state } from "../state/state.js";
import { button, closeDialog, dialog, faint, field, form, openDialog, pending, whenRead } from "./parts.js";

/** @import { View } from "../lib/dom.js" */
/** @import { ChatView } from "../lib/types.js" */

const DEFAULT = "default";
/** In percent. The chat is warned at the same mark. */
const NEARLY_FULL = 80;

/** @type {(view: ChatView, command: string) => boolean} */
const isChanging = ({ id }, command) =>
  underWay().some(({ chat, body }) => chat === id && body.text.startsWith(`/${command} `));

/** @type {(view: ChatView, command: string, label: string, value: string) => void} */
function choose({ id }, command, label, value) {
  closeDialog();
  press(ownButton(label, `/${command} ${value}`), { id, chat: id, about: value }, true);
}

/** @type {(view: ChatView, command: string, label: string, values: string[], current: ?string, about?: Record<string, string>) => View} */
function options(view, command, label, values, current, about = {}) {
  const option = (/** @type {string} */ value) => {
    const pick = () =>
      value === current && !isChanging(view, command) ? closeDialog() : choose(view, command, label, value);
    return button([value, about[value] && h("small", {}, about[value])], pick, {
      key: value,
      "aria-pressed": String(value === current),
    });
  };
  return h("div", { class: "options", role: "group", "aria-label": label }, [...new Set(values)].map(option));
}

/** @type {(view: ChatView, path: string) => {data?: any, error?: string}} */
const choices = ({ id }, path) => reading(`${route(id)}/settings/${path}`, { once: true });

/** @param {ChatView} view */
function projectDialog(view) {
  const list = whenRead(choices(view, "choices"), ({ projects }) => [
    options(view, "project", t.project, projects, view.controls.project),
    projects.length < 2 && faint(t.moreProjects),
  ]);
  return dialog(t.project, [list]);
}

/** @param {ChatView} view */
function modelDialog(view) {
  const { provider, model } = view.controls;
  const models = whenRead(choices(view, "models"), ({ models, error }) => [
    error && faint(error),
    options(view, "model", t.model, [...models, DEFAULT], model || DEFAULT),
  ]);
  const typed = () => state.fields.model?.trim() && choose(view, "model", t.model, state.fields.model.trim());
  const other = form(
    typed,
    { class: "inline" },
    h("input", field("model", { "aria-label": t.otherModel, placeholder: t.otherModel, autocapitalize: "off" })),
    h("button", {}, t.use),
  );
  const providers = choices(view, "choices").data?.providers ?? [];
  const others = providers.length > 1 && [
    h("h3", {}, t.provider),
    faint(t.providerHint),
    options(view, "provider", t.provider, providers, provider),
  ];
  return dialog(t.model, [models, other, others]);
}

/** @param {ChatView} view */
function effortDialog(view) {
  const show = (/** @type {{efforts: string[], error?: string}} */ { efforts, error }) =>
    efforts.length
      ? options(view, "effort", t.effort, [...efforts, DEFAULT], view.controls.effort ?? DEFAULT)
      : faint(error ?? t.noEfforts);
  return dialog(t.effort, [whenRead(choices(view, "models"), show)]);
}

/** @param {ChatView} view */
function permissionsDialog(view) {
  const show = (/** @type {{permissions: string[]}} */ { permissions }) =>
    options(view, "permissions", t.permissions, permissions, view.controls.permissions, t.levels);
  return dialog(t.permissions, [whenRead(choices(view, "choices"), show)]);
}

/** @param {ChatView} view */
function contextDialog(view) {
  const { context, can_compact } = view.controls;
  const compact = can_compact && button(t.compact, () => choose(view, "compact", t.compact, ""), { class: "primary" });
  return dialog(
    t.contextTitle,
    [
      context && h("p", {}, t.contextUsed(number(context.used), number(context.size))),
      can_compact && faint(t.compactHint),
    ],
    ...(compact ? [compact] : []),
  );
}

/** @param {ChatView} view */
export function controls(view) {
  const [{ id }, { project, provider, model, answering_model, effort, permissions, context }] = [view, view.controls];
  /** @type {(command: string, label: string, value: string, show: (view: ChatView) => View, face?: View | string) => View} */
  const control = (command, label, value, show, face = value) => {
    const props = {
      key: command,
      "aria-label": `${label}: ${value}`,
      title: `${label}: ${value}`,
      "aria-haspopup": "dialog",
      ...pending(isChanging(view, command)),
    };
    return button(face, () => openDialog(() => show(state.chat?.view ?? view)), props);
  };
  const percent = context ? Math.min(100, Math.floor((100 * context.used) / context.size)) : 0;
  const meter = h(
    "span",
    {},
    h("meter", { value: percent, max: "100", high: String(NEARLY_FULL), "aria-hidden": "true" }),
    ` ${percent}%`,
  );
  const { plan } = draftOf(id);
  return h(
    "div",
    { class: "controls" },
    project && control("project", t.project, project, projectDialog),
    control("model", t.model, model || answering_model || provider, modelDialog),
    control("effort", t.effort, effort ?? DEFAULT, effortDialog, effort ?? t.effort),
    project && control("permissions", t.permissions, permissions, permissionsDialog),
    button(t.plan, () => changeDraft(id, { plan: !plan }), { "aria-pressed": String(plan), title: t.planHint }),
    context && control("compact", t.contextTitle, `${percent}%`, contextDialog, meter),
  );
}
