// What a draft is sent as: a command, an answer to an open question, a request for a plan, or a message.

import { t } from "../lib/i18n.js";
import { chatLink, newChatId, reviewLink } from "../lib/links.js";
import { NEW_CHAT, changeDraft, draftOf, isAttaching } from "./drafts.js";
import { send } from "./outbox.js";
import { underWay } from "./presses.js";
import { set, state } from "./state.js";

/** @import { Request } from "../lib/types.js" */

/** @param {string} text */
const isCommand = (text) => /^\s*[/／][\w:-]+(\s|$)/.test(text);

/** The chat's own and its tasks', without those whose answer is on its way. @param {string} id */
export function openQuestions(id) {
  const requests = state.chat?.id === id ? (state.chat.view?.requests ?? []) : [];
  return requests.filter(
    ({ answer_with, offer, multiple }) =>
      answer_with && !underWay().some(({ body }) => body.offer === offer && !(multiple && body.pressed)),
  );
}

/**
 * The question that the draft answers. Text that was begun before a question showed is no answer to it.
 * @param {string} id
 */
export function answeredQuestion(id) {
  const { answers, text, files, plan } = draftOf(id);
  if (isCommand(text) || files.length || plan) return undefined;
  if (answers === undefined) return text || state.justPressed ? undefined : openQuestions(id)[0];
  return openQuestions(id).find(({ offer }) => offer === answers);
}

/**
 * @param {string} id
 * @param {string} text
 */
export function type(id, text) {
  const answers = text ? (answeredQuestion(id)?.offer ?? draftOf(id).answers) : undefined;
  state.completion = 0;
  changeDraft(id, { text, answers });
}

/** @param {string} id */
export const canSend = (id) => Boolean(draftOf(id).text.trim() || draftOf(id).files.length) && !isAttaching();

/**
 * @param {string} chat
 * @param {Request} question
 * @param {string} text
 */
export function sendAnswer(chat, { conversation, answer_with, offer }, text) {
  return send({ id: conversation, chat, label: text, body: { text: `${answer_with} ${text}`, offer } });
}

/** A typed stop or reply is for what is on the screen now, however late it arrives. @param {string} text */
function offerFor(text) {
  const { stop, requests = [] } = state.chat?.view ?? {};
  if (/^\s*[/／]?(stop|cancel|停止|取消)[.!。！]?\s*$/i.test(text)) return stop?.offer;
  return /^\s*[/／](approve|deny|answer)(\s+[^#]|\s*$)/i.test(text) ? requests[0]?.offer : undefined;
}

/** @param {string} draftId */
export function sendDraft(draftId) {
  const [{ text, files, plan }, limit] = [draftOf(draftId), state.gateway?.longest_message ?? Infinity];
  if (!canSend(draftId)) return;
  if ([...text].length > limit) return set({ outcome: { text: t.tooLong(limit), failed: true } });
  const id = draftId === NEW_CHAT ? newChatId() : draftId;
  const [diff, question] = [/^\s*[/／]diff(?:\s+(.*))?$/is.exec(text), answeredQuestion(draftId)];
  if (diff) {
    changeDraft(draftId, { text: "" });
    return void (location.hash = reviewLink(id, diff[1]?.trim()));
  }
  const offer = offerFor(text);
  const asksForPlan = plan && !isCommand(text) && !offer;
  const body = { text: asksForPlan ? `/plan ${text}` : text, not_an_answer: true, offer };
  if (!(question && !offer ? sendAnswer(id, question, text) : send({ id, chat: id, label: text, body, files }))) return;
  changeDraft(draftId, { text: "", files: [], plan: plan && !asksForPlan, answers: undefined });
  set({ outcome: null });
  if (draftId === NEW_CHAT) location.hash = chatLink(id);
}
