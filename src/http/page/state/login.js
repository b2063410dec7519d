// Logging in and out.

import { api, messageOf, statusOf } from "../lib/api.js";
import { t } from "../lib/i18n.js";
import { openEditor } from "./config.js";
import { connect, disconnect, refreshAll } from "./connection.js";
import { flush, loadOutbox } from "./outbox.js";
import { resumePush } from "./push.js";
import { set, state } from "./state.js";
import { forgetFiles, keep, records } from "./storage.js";

/** With no network, the page starts from what it last knew of the gateway, and shows what waits to be sent. */
export async function start() {
  const gateway = await api("v1/gateway").catch((error) => {
    if (statusOf(error) !== 401)
      set({ outcome: localStorage.gateway ? null : { text: messageOf(error), failed: true } });
    return statusOf(error) === 401 ? null : JSON.parse(localStorage.gateway ?? "null");
  });
  set({ gateway, loggedIn: Boolean(gateway) });
  if (!gateway) return;
  localStorage.gateway = JSON.stringify(gateway);
  connect();
  refreshAll();
  loadOutbox();
  flush();
  resumePush();
  if (state.route.screen === "config") openEditor();
}

/** @param {string} code the API token, a login link or its code */
export async function logIn(code) {
  await api("/login", { body: { code } }).catch((error) => {
    throw statusOf(error) === 401 ? new Error(t.wrongToken) : error;
  });
  set({ fields: {} });
  await start();
}

/** The login has ended. What was not sent stays in the browser, and goes out after the next one. */
export function loggedOut() {
  disconnect();
  localStorage.removeItem("gateway");
  if (state.loggedIn) set({ outcome: { text: t.loginEnded, failed: true } });
  set({ loggedIn: false, dialog: null });
}

/** It leaves nothing that was written in this browser. */
export async function logOut() {
  await api("/login", { method: "DELETE" });
  forgetFiles([...state.outbox, ...state.drafts.values()].flatMap(({ files }) => files));
  state.outbox.forEach(({ key }) => keep("outbox", key));
  state.drafts.forEach((_, id) => keep("draft", id));
  records("comment").forEach(([id]) => keep("comment", id));
  ["gateway", "push"].forEach((name) => localStorage.removeItem(name));
  sessionStorage.clear();
  set({ outbox: [], editor: null });
  location.replace("/");
}
