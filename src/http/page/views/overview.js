// How the channels and the agents are doing, and what could not be delivered.

import { api, route } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t, when } from "../lib/i18n.js";
import { chatLink } from "../lib/links.js";
import { reading } from "../state/readings.js";
import { card, page, row, rows, status, whenRead, workButton } from "./parts.js";

/** @typedef {?{at: string, text: string}} Failure */
/** @typedef {{name: string, state: "connected" | "down" | "connecting", account?: string, last_error: Failure, send_error: Failure, problems: string[]}} Channel */
/** @typedef {{kind: string, folder: string, busy: boolean, conversations: string[]}} Agent */
/** @typedef {{conversation: string, number: number, at: string, reason: string, text: string}} Undelivered */

/** @param {Channel} channel */
function channel({ name, state, account, last_error, send_error, problems }) {
  const failures = [
    ...problems,
    send_error && t.lastSendFailed(when(send_error.at), send_error.text),
    last_error && t.lastError(when(last_error.at), last_error.text),
  ];
  const warning = send_error ? t.sendFailed : problems.length > 0 && t.needsSetup;
  const conditions = {
    connected: warning ? status("warn", warning) : status("good", t.connected),
    connecting: status("warn", t.connecting),
    down: status("bad", send_error ? t.cannotSend : t.down),
  };
  return row(name, name, [account, ...failures], conditions[state]);
}

/** @type {(agent: Agent, index: number) => import("../lib/dom.js").View} */
const agent = ({ kind, folder, busy, conversations }, index) =>
  row(index, kind, [folder, conversations.join(", ")], busy ? status("good", t.running) : status("plain", t.idle));

/** @param {Undelivered} item */
function undelivered({ conversation, number, at, reason, text }) {
  const path = `${route(conversation)}/undelivered/${number}/retry`;
  const retry = workButton(t.retry, path, () => api(path, { method: "POST" }), {
    "aria-label": `${t.retry}: ${conversation}, ${when(at)}`,
  });
  return row(path, h("a", { href: chatLink(conversation) }, conversation), [text, `${when(at)} · ${reason}`], retry);
}

export const overviewScreen = () =>
  page(
    card(
      t.channels,
      whenRead(reading("v1/channels"), ({ channels }) => rows(channels.map(channel), t.noChannels)),
    ),
    card(
      t.agents,
      whenRead(reading("v1/agents"), ({ agents }) => rows(agents.map(agent), t.noAgents)),
    ),
    card(
      t.undelivered,
      whenRead(reading("v1/undelivered"), (data) => rows(data.undelivered.map(undelivered), t.noUndelivered)),
    ),
  );
