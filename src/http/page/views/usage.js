// Usage by day, person, conversation, project and model. All of it comes of one reply, so the totals agree.

import { h } from "../lib/dom.js";
import { language, number, t } from "../lib/i18n.js";
import { chatLink } from "../lib/links.js";
import { reading } from "../state/readings.js";
import { set, state } from "../state/state.js";
import { button, card, faint, page, whenRead } from "./parts.js";

/** @import { Child, View } from "../lib/dom.js" */
/** @import { Totals } from "../lib/types.js" */
/** @typedef {Totals & {key: string, name: string}} Group */
/** @typedef {{first_day: string, last_day: string, total: Totals, by: Record<string, Group[] | undefined>}} Report */

const PERIODS = ["7", "30", "90"];
const GROUPINGS = /** @type {const} */ (["day", "person", "conversation", "project", "model"]);
/** The rest of a table is summed in one row. */
const MOST_ROWS = 100;
const DAY_MS = 86_400_000;

/** @param {Totals} totals */
const tokens = (totals) => totals.input_tokens + totals.output_tokens;

/** @param {?number} dollars */
const cost = (dollars) => (dollars === null ? "–" : `$${dollars.toFixed(dollars < 1 ? 4 : 2)}`);

/** The gateway's own calendar day. @param {number | string} day */
const dayName = (day) =>
  new Date(day).toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" });

/** @type {(name: string, options: [string, string][], chosen: string, label: string) => View} */
export function switcher(name, options, chosen, label) {
  const option = (/** @type {[string, string]} */ [value, text]) =>
    button(text, () => set({ fields: { ...state.fields, [name]: value } }), {
      "aria-pressed": String(value === chosen),
    });
  return h("div", { class: "actions", role: "group", "aria-label": label }, options.map(option));
}

export const period = () => state.fields.days ?? "30";

export const periodSwitcher = () =>
  switcher(
    "days",
    PERIODS.map((days) => [days, t.days(days)]),
    period(),
    t.period,
  );

/** @param {Report} report */
function chart({ first_day, last_day, total, by }) {
  const [unit, measure] = tokens(total) ? [t.tokens, tokens] : [t.turns, (/** @type {Totals} */ { turns }) => turns];
  const [first, used] = [
    Date.parse(first_day),
    new Map(by.day?.map((group) => [Date.parse(group.key), measure(group)])),
  ];
  const days = Array.from(
    { length: (Date.parse(last_day) - first) / DAY_MS + 1 },
    (_, index) => first + index * DAY_MS,
  );
  const peak = Math.max(1, ...used.values());
  const bar = (/** @type {number} */ day) => {
    const value = used.get(day) ?? 0;
    return h("span", {
      title: `${dayName(day)}: ${number(value)}`,
      class: !value && "empty",
      style: { height: `${(100 * value) / peak}%` },
    });
  };
  const axis = h("p", { class: "axis" }, h("span", {}, dayName(first_day)), h("span", {}, dayName(last_day)));
  // The table by day has the same figures, for a screen reader.
  return h(
    "div",
    { "aria-hidden": "true" },
    h("p", { class: "axis" }, `${unit} · ${number(peak)}`),
    h("div", { class: "chart" }, days.map(bar)),
    axis,
  );
}

/** @type {(grouping: string, group: Group) => Child} */
function label(grouping, { key, name }) {
  if (grouping === "day") return dayName(key);
  if (grouping === "conversation")
    return h("a", { href: chatLink(key) }, state.list.rows.find(({ id }) => id === key)?.name ?? key);
  return name ? `${name} (${key})` : grouping === "person" && key === "web" ? t.thisPage : key || t.notRecorded;
}

/** @type {(report: Report, grouping: typeof GROUPINGS[number]) => View} */
function table({ by, total }, grouping) {
  const groups =
    grouping === "day" ? (by.day ?? []).toReversed() : (by[grouping] ?? []).toSorted((a, b) => tokens(b) - tokens(a));
  const rest = groups.splice(MOST_ROWS);
  const sum = (/** @type {keyof Totals} */ name) => rest.reduce((all, group) => all + (group[name] ?? 0), 0);
  const others = {
    turns: sum("turns"),
    input_tokens: sum("input_tokens"),
    output_tokens: sum("output_tokens"),
    cost_usd: sum("cost_usd") || null,
  };
  /** @type {(name: Child, totals: Totals) => View} */
  const line = (name, totals) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      [number(totals.turns), number(tokens(totals)), cost(totals.cost_usd)].map((cell) => h("td", {}, cell)),
    );
  const head = [t.groupings[grouping], t.turns, t.tokens, t.cost].map((name) => h("th", { scope: "col" }, name));
  const body = [
    ...groups.map((group) => line(label(grouping, group), group)),
    rest.length > 0 && line(t.andMore(rest.length), others),
  ];
  return h(
    "table",
    { class: "figures" },
    h("thead", {}, h("tr", {}, head)),
    h("tbody", {}, body),
    h("tfoot", {}, line(t.total, total)),
  );
}

export function usageScreen() {
  const grouping = GROUPINGS.find((own) => own === state.fields.by) ?? "day";
  const report = reading(`v1/usage-report?days=${period()}`);
  const figure = (/** @type {string} */ value, /** @type {string} */ name) =>
    h("span", {}, h("strong", {}, value), name);
  const totals = (/** @type {Report} */ data) => [
    h(
      "p",
      { class: "totals" },
      figure(number(data.total.turns), t.turns),
      figure(number(tokens(data.total)), t.tokens),
      data.total.cost_usd !== null && figure(cost(data.total.cost_usd), t.cost),
    ),
    chart(data),
  ];
  const groupings = switcher(
    "by",
    GROUPINGS.map((own) => [own, t.groupings[own]]),
    grouping,
    t.breakdown,
  );
  return page(
    h(
      "div",
      { class: "spread" },
      periodSwitcher(),
      h(
        "a",
        { class: "button", href: `/api/v1/usage-report.csv?days=${period()}`, download: "usage.csv" },
        t.exportCsv,
      ),
    ),
    card(t.usage, whenRead(report, totals)),
    card(t.breakdown, groupings, report.data && table(report.data, grouping), faint(t.costHint)),
  );
}
