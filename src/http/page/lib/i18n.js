// The reader's language, and times and numbers in it.

import { en } from "../words/en.js";
import { zh } from "../words/zh.js";

/** @type {"en" | "zh"} */
export const language = (localStorage.language ?? navigator.language).startsWith("zh") ? "zh" : "en";
export const t = language === "zh" ? zh : en;

/** The time of day, or for an earlier day its date. @param {string | number} time */
export function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(language, today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** @param {string} time */
export const dateAndTime = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

/** @param {number} count */
export const number = (count) => count.toLocaleString(language);
