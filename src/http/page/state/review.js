// The changes under review, and comments on their lines.

import { api, messageOf, route } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { oneAtATime } from "../lib/timing.js";
import { send } from "./outbox.js";
import { redraw, state } from "./state.js";
import { keep, records } from "./storage.js";

/** @import { Line } from "../lib/hunks.js" */

/** `hunks` is `null` for a large file, until that is opened.
 * @typedef {{path: string, kind: "added" | "deleted" | "renamed" | "changed", added: number, removed: number, head: string, hunks: ?string}} File */
/** @typedef {{path: string, line: Line, text: string}} Comment */
/** `shown` is how many lines of each opened or closed file are shown. `at` is the chat's entry at which it was read.
 * @typedef {{id: string, what: string, changes?: {files: File[], notice?: string, turn?: ?number, cut?: boolean}, error?: string,
 *    at?: number, shown: Map<string, number>, comment?: Comment, sent: Comment[]}} Review */

export const LINES_AT_ONCE = 400;
const QUOTED_CHARS = 300;

/** A comment that was begun is kept like a draft. */
export function openReview() {
  const { screen, id, what } = state.route;
  const comment = new Map(records("comment")).get(id);
  state.review = screen === "review" ? { id, what, shown: new Map(), sent: [], comment } : null;
}

/** Files can also change outside the chat. */
export function readReviewAgain() {
  if (state.review) state.review.at = -1;
  return refreshReview();
}

/** @param {Review} review */
const path = ({ id, what }) => `${route(id)}/changes?what=${encodeURIComponent(what)}`;

/** Files change without a word while a turn runs, so they are read again only when the chat has moved on. */
export const refreshReview = oneAtATime(async () => {
  const [review, at] = [state.review, state.chat?.view?.last_entry];
  if (!review || (review.changes && review.at === at)) return;
  try {
    Object.assign(review, { changes: await api(path(review), { seconds: 120 }), at, error: undefined });
    await Promise.all(
      review.changes?.files.filter((file) => review.shown.get(file.path)).map((file) => readHunksOf(review, file)) ??
        [],
    );
  } catch (error) {
    review.error = messageOf(error);
  }
  redraw();
}, 4);

/**
 * @param {Review} review
 * @param {File} file
 */
async function readHunksOf(review, file) {
  file.hunks ??=
    (await api(`${path(review)}&file=${encodeURIComponent(file.path)}`, { seconds: 120 })).files[0]?.hunks ?? "";
}

/**
 * @param {Review} review
 * @param {File} file
 * @param {number} lines 0 closes it
 */
export async function showLines(review, file, lines) {
  review.shown.set(file.path, lines);
  redraw();
  if (lines) await readHunksOf(review, file).catch((error) => (review.error = messageOf(error)));
  redraw();
}

/**
 * What has been typed moves along to another line.
 * @param {Review} review
 * @param {Partial<Comment> | undefined} changes left out to give the comment up
 */
export function changeComment(review, changes) {
  review.comment = changes && /** @type {Comment} */ ({ text: "", ...review.comment, ...changes });
  keep("comment", review.id, review.comment?.text && review.comment);
  redraw();
}

/** @param {Review} review */
export function sendComment(review) {
  const { comment, id } = review;
  if (!comment?.text.trim()) return;
  const { path, line } = comment;
  const text = `${t.aboutLine(path, line.number, line.kind === "removed")}\n> ${line.text.trim().slice(0, QUOTED_CHARS)}\n\n${comment.text}`;
  if (!send({ id, chat: state.chat?.view?.chat ?? id, label: text, body: { text, not_an_answer: true } })) return;
  review.sent.push(comment);
  changeComment(review, undefined);
}
