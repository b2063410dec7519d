// Who has access, who asks for it, and why someone got no answer.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t, when } from "../lib/i18n.js";
import { act, reading } from "../state/readings.js";
import { state } from "../state/state.js";
import {
  button,
  card,
  confirm,
  dialog,
  faint,
  field,
  form,
  openDialog,
  page,
  pending,
  row,
  rows,
  whenRead,
  workButton,
} from "./parts.js";

/** @typedef {{person: string, name: string, rank: "member" | "approver" | "admin", used_at: ?string, has_budget: boolean}} Person */
/** @typedef {{code: string, channel: string, id: string, name: string, at: string}} Applicant */

/** @param {string} who */
function showWhy(who) {
  const fates = () =>
    whenRead(reading(`v1/why?person=${encodeURIComponent(who)}`, { once: true }), ({ text }) =>
      h("p", { class: "plain" }, text),
    );
  openDialog(() => dialog(t.whyTitle, [fates()]));
}

/** @param {Applicant} applicant */
function applicant({ code, channel, id, name, at }) {
  const decide = (/** @type {string} */ label, /** @type {string} */ action) =>
    workButton(label, `pairing ${code}`, () => api("v1/pairing", { body: { action, whom: code } }), {
      "aria-label": `${label}: ${name} (${id})`,
    });
  return row(
    code,
    name || id,
    [`${channel}:${id} · ${code} · ${when(at)}`],
    decide(t.letIn, "approve"),
    decide(t.refuse, "deny"),
  );
}

/** @param {Person} person */
function person({ person, name, rank, used_at, has_budget }) {
  const [path, who] = [`v1/people/${encodeURIComponent(person)}`, name ? `${name} (${person})` : person];
  const named = (/** @type {string} */ label) => ({ "aria-label": `${label}: ${who}` });
  const remove = () =>
    confirm(t.removeQuestion(who), t.removeHint, t.removePerson, () =>
      act(path, () => api(path, { method: "DELETE" })),
    );
  const topUp = () =>
    confirm(t.topUpQuestion(who), t.topUpHint, t.topUpNow, () =>
      act(`${path}/top-ups`, () => api(`${path}/top-ups`, { method: "POST" })),
    );
  return row(
    person,
    name || person,
    [[name && person, t.ranks[rank], used_at ? t.lastUsed(when(used_at)) : t.neverUsed].filter(Boolean).join(" · ")],
    button(t.why, () => showWhy(person), named(t.why)),
    has_budget && button(t.topUp, topUp, { ...named(t.topUp), ...pending(state.busy.has(`${path}/top-ups`)) }),
    button(t.remove, remove, { ...named(t.remove), ...pending(state.busy.has(path)) }),
  );
}

export function peopleScreen() {
  const waiting = reading("v1/pairing").data?.waiting ?? [];
  const ask = () => state.fields.why?.trim() && showWhy(state.fields.why.trim());
  return page(
    waiting.length > 0 && card(t.askToGetIn, rows(waiting.map(applicant), "")),
    card(
      t.people,
      whenRead(reading("v1/people"), ({ people }) => rows(people.map(person), t.noPeople)),
    ),
    card(
      t.whyTitle,
      faint(t.whyHint),
      form(
        ask,
        { class: "inline" },
        h("input", field("why", { "aria-label": t.whom, placeholder: t.whom })),
        h("button", {}, t.lookUp),
      ),
    ),
  );
}
