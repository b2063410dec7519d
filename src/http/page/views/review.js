// A workspace's changes: its files, their hunks, comments on lines, and Undo and Commit.

import { h } from "../lib/dom.js";
import { highlight } from "../lib/highlight.js";
import { readHunks } from "../lib/hunks.js";
import { t } from "../lib/i18n.js";
import { chatLink, reviewLink } from "../lib/links.js";
import { ownButton, press } from "../state/presses.js";
import { LINES_AT_ONCE, changeComment, readReviewAgain, sendComment, showLines } from "../state/review.js";
import { state } from "../state/state.js";
import { gist } from "./buttons.js";
import { fold } from "./entries.js";
import { button, confirm, dialog, faint, field, form, openDialog, page, workButton } from "./parts.js";

/** @import { View } from "../lib/dom.js" */
/** @import { Hunk, Line } from "../lib/hunks.js" */
/** @import { ChatView } from "../lib/types.js" */
/** @import { File, Review } from "../state/review.js" */

/** Files are open from the start until they come to this many changed lines. */
const OPEN_AT_FIRST = 400;
const SIGNS = { added: "+", removed: "−", kept: " " };

/** @type {(a: Line | undefined, b: Line) => boolean} */
const isSame = (a, b) => a?.number === b.number && a.kind === b.kind;

/** @type {(added: number, removed: number) => View} */
const counts = (added, removed) =>
  h(
    "span",
    { class: "counts" },
    h("span", { class: "good" }, `+${added}`),
    " ",
    h("span", { class: "bad" }, `−${removed}`),
  );

/** The list of lines is the keyboard's way to one, and mends a tap that has missed. @type {(review: Review, hunk?: Hunk) => View} */
function commentForm(review, hunk) {
  const lines = hunk?.lines ?? [];
  const options = lines.map((line, index) =>
    h("option", { value: String(index) }, `${SIGNS[line.kind]}${line.number}  ${gist(line.text)}`),
  );
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    changeComment(review, { line: lines[Number(target.value)] });
  const oninput = (/** @type {{target: HTMLTextAreaElement}} */ { target }) =>
    changeComment(review, { text: target.value });
  const drawn = (/** @type {HTMLElement} */ input, /** @type {boolean} */ isNew) => isNew && input.focus();
  const { path, line, text } = review.comment ?? {};
  return form(
    () => sendComment(review),
    { key: "comment", class: "comment-form" },
    hunk
      ? h(
          "select",
          { "aria-label": t.line, value: String(lines.findIndex((own) => isSame(line, own))), onchange },
          options,
        )
      : faint(`${path}:${line?.number}`),
    h("textarea", {
      rows: "2",
      value: text,
      "aria-label": t.comment,
      placeholder: t.commentPlaceholder,
      oninput,
      drawn,
    }),
    h(
      "div",
      { class: "actions" },
      button(t.cancel, () => changeComment(review, undefined)),
      h("button", { class: "primary" }, t.sendToAgent),
    ),
  );
}

/** @type {(review: Review, path: string, hunk: Hunk) => View} */
function hunkView(review, path, hunk) {
  const language = /\.(\w+)$/.exec(path)?.[1].toLowerCase() ?? "";
  const commentOn = (/** @type {Line} */ line) => changeComment(review, { path, line });
  const lines = hunk.lines.flatMap((line) => {
    const isChosen = review.comment?.path === path && isSame(review.comment.line, line);
    const key = `${line.kind} ${line.number}`;
    const code = h("code", { content: [line.text, (element) => highlight(element, line.text, language)] });
    const onclick = () => void (getSelection()?.toString() || commentOn(line));
    const sent = review.sent.filter((own) => own.path === path && isSame(own.line, line));
    return [
      h(
        "div",
        { key, class: `line ${line.kind} ${isChosen ? "chosen" : ""}`, onclick },
        h("span", {}, line.number),
        h("span", {}, SIGNS[line.kind]),
        code,
      ),
      ...sent.map(({ text }, index) =>
        h("p", { key: `${key} ${index}`, class: "sent plain" }, text, h("small", {}, t.commentIsInChat)),
      ),
      ...(isChosen ? [commentForm(review, hunk)] : []),
    ];
  });
  const first = hunk.lines.find(({ kind }) => kind !== "kept") ?? hunk.lines[0];
  const comment =
    first &&
    button(t.comment, () => commentOn(first), {
      class: "quiet",
      "aria-label": `${t.comment}: ${path}:${first.number}`,
    });
  return h(
    "div",
    { key: hunk.header, class: "hunk" },
    h("div", { class: "heading" }, h("code", {}, hunk.header), comment),
    lines,
  );
}

/** @type {(review: Review, file: File, limit: number) => View} */
function fileView(review, file, limit) {
  const { hunks, hasMore } = readHunks(file.hunks ?? "", limit);
  const name = [
    h("code", {}, file.path),
    file.kind !== "changed" && h("small", {}, t.fileKinds[file.kind]),
    counts(file.added, file.removed),
  ];
  const content = [
    file.hunks === null && faint(t.loading),
    (file.hunks === "" || file.kind === "renamed") &&
      h("pre", { class: "output" }, file.head.replace(/^(index|---|\+\+\+) .*\n?/gm, "")),
    hunks.map((hunk) => hunkView(review, file.path, hunk)),
    hasMore && button(t.showMore, () => showLines(review, file, limit + LINES_AT_ONCE), { class: "quiet" }),
  ];
  return h(
    "section",
    { key: file.path, class: "diff" },
    h(
      "h2",
      {},
      fold(name, limit > 0, () => showLines(review, file, limit ? 0 : LINES_AT_ONCE)),
    ),
    limit > 0 && content,
  );
}

/** The chat shows what comes of these, and has the last word on a commit. @type {(review: Review, view: ChatView) => View} */
function actions({ changes }, { id, chat, undo }) {
  /** @type {(own: import("../lib/types.js").Button, about: string) => void} */
  const inTheChat = (own, about) => {
    press(own, { id, chat, about }, true);
    location.hash = chatLink(chat);
  };
  const message = () => state.fields.commit?.trim() ?? "";
  const commit = () => inTheChat(ownButton(t.commit, `/commit ${message()}`), message());
  const commitDialog = () =>
    dialog(
      t.commit,
      [
        form(commit, { id: "commit" }, h("label", {}, t.commitMessage, h("input", field("commit")))),
        faint(t.commitHint),
      ],
      h("button", { class: "primary", form: "commit" }, t.next),
    );
  const canUndo = undo && (changes?.turn ?? undo.turn) === undo.turn;
  const askToUndo = () =>
    undo &&
    confirm(t.undoQuestion, t.undoHint(gist(undo.asked)), t.undoTurn, () => inTheChat(undo.button, gist(undo.asked)));
  return h(
    "div",
    { class: "bar end" },
    workButton(t.refresh, "read changes", readReviewAgain, { class: "quiet" }),
    canUndo && button(t.undo, askToUndo),
    Boolean(changes?.files.length) && button(t.commitDots, () => openDialog(commitDialog), { class: "primary" }),
  );
}

/** @param {Review} review */
export function reviewScreen(review) {
  const [{ id, what, changes, error, comment }, view] = [review, state.chat?.view];
  const files = changes?.files ?? [];
  const tab = (/** @type {string} */ own, /** @type {string} */ label) =>
    h("a", { href: reviewLink(id, own), "aria-current": own === what && "page" }, label);
  const named = !["", "turn"].includes(what) && tab(what, changes?.turn ? t.turn(changes.turn) : what);
  let room = OPEN_AT_FIRST;
  const limits = files.map(
    (file) =>
      review.shown.get(file.path) ??
      (file.hunks !== null && (room -= file.added + file.removed) >= 0 ? 2 * LINES_AT_ONCE : 0),
  );
  const hasItsLine = (/** @type {File} */ file, /** @type {number} */ index) =>
    file.path === comment?.path &&
    readHunks(file.hunks ?? "", limits[index]).hunks.some(({ lines }) =>
      lines.some((line) => isSame(comment.line, line)),
    );
  const sum = (/** @type {"added" | "removed"} */ side) => files.reduce((all, file) => all + file[side], 0);
  return [
    h("nav", { class: "tabs", "aria-label": t.changes }, tab("", t.notCommitted), tab("turn", t.lastTurn), named),
    page(
      error && h("p", { class: "problem", role: "alert" }, changes ? t.outOfDate(error) : error),
      !changes && !error && faint(t.loading),
      changes?.notice && faint(changes.notice),
      files.length > 0 &&
        h(
          "p",
          { class: "summary" },
          h("strong", {}, t.filesChanged(files.length)),
          counts(sum("added"), sum("removed")),
          h("small", {}, t.tapALine),
        ),
      changes?.cut && h("p", { class: "problem" }, t.diffCut),
      comment && changes && !files.some(hasItsLine) && commentForm(review),
      files.map((file, index) => fileView(review, file, limits[index])),
    ),
    view && actions(review, view),
  ];
}
