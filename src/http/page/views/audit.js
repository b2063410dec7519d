// The audit log, newest first.

import { h } from "../lib/dom.js";
import { dateAndTime, t } from "../lib/i18n.js";
import { chatLink } from "../lib/links.js";
import { markdown } from "../lib/markdown.js";
import { reading } from "../state/readings.js";
import { set, state } from "../state/state.js";
import { button, card, field, page, row, rows, whenRead } from "./parts.js";
import { period, periodSwitcher } from "./usage.js";

/** @typedef {{at: string, by: string, action: string, detail: string, html?: string, conversation: ?string}} Line */

const PAGE = 100;

/** @type {(line: Line, index: number) => import("../lib/dom.js").View} */
function line({ at, by, action, detail, html, conversation }, index) {
  const where = conversation && h("a", { href: chatLink(conversation) }, conversation);
  return row(
    index,
    `${by} · ${action}`,
    [html ? markdown(html) : detail && h("span", { class: "plain" }, detail), dateAndTime(at)],
    where,
  );
}

/** @param {{audit: Line[]}} log */
function lines({ audit }) {
  const [words, shown] = [state.fields.filter?.trim().toLowerCase() ?? "", Number(state.fields.shown ?? PAGE)];
  const found = audit
    .filter((one) => [one.by, one.action, one.detail, one.conversation].join(" ").toLowerCase().includes(words))
    .reverse();
  const more = () => set({ fields: { ...state.fields, shown: String(shown + PAGE) } });
  return [
    rows(found.slice(0, shown).map(line), t.nothingFound),
    found.length > shown && button(t.showMore, more, { class: "quiet" }),
  ];
}

export function auditScreen() {
  const filter = h("input", field("filter", { type: "search", "aria-label": t.filter, placeholder: t.filter }));
  return page(periodSwitcher(), card(t.audit, filter, whenRead(reading(`v1/audit?html=true&days=${period()}`), lines)));
}
