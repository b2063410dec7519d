// Usage by day, as bars.

import { h } from "./dom.js";
import { compact, language, t } from "./i18n.js";

/** @import { Totals } from "./api.js" */

const DAYS = 30;

/** @param {Totals} totals */
const tokens = (totals) => totals.input_tokens + totals.output_tokens;

/** @param {{total: Totals, by_day: Record<string, Totals>}} usage */
export function chart({ total, by_day }) {
  // The gateway's day may be ahead of the browser's.
  const last = Date.parse([new Date().toLocaleDateString("sv"), ...Object.keys(by_day)].sort().at(-1) ?? "");
  const [unit, measure] = tokens(total) ? [t.tokens, tokens] : [t.turns, (/** @type {Totals} */ { turns }) => turns];
  const days = Array.from({ length: DAYS }, (_, index) => {
    const date = new Date(last - (DAYS - 1 - index) * 86_400_000);
    const totals = by_day[date.toISOString().slice(0, 10)];
    return {
      name: date.toLocaleDateString(language, { month: "short", day: "numeric", timeZone: "UTC" }),
      value: totals ? measure(totals) : 0,
    };
  });
  const peak = Math.max(1, ...days.map(({ value }) => value));
  const bars = days.map(({ name, value }) => {
    const label = `${name}: ${value.toLocaleString(language)} ${unit}`;
    const bar = h("li", { title: label, "aria-label": label, "aria-hidden": !value && "true" });
    bar.style.height = `${(100 * value) / peak}%`;
    return bar;
  });
  const figure = (/** @type {string} */ value, name = "") => h("span", {}, h("strong", {}, value), ` ${name}`);
  const cost = total.cost_usd !== null && figure(`$${total.cost_usd.toFixed(2)}`);
  return [
    h(
      "p",
      { class: "figures" },
      figure(compact(total.turns), total.turns === 1 ? t.turn : t.turns),
      figure(compact(tokens(total)), t.tokens),
      cost,
    ),
    h("p", { class: "axis" }, `${compact(peak)} ${unit}`),
    h("ol", { class: "chart" }, ...bars),
    h("p", { class: "axis" }, h("span", {}, days[0].name), h("span", {}, days[DAYS - 1].name)),
  ];
}
