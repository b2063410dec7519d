// This browser's notifications, a code that logs a phone in, and all logins.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateAndTime, t } from "../lib/i18n.js";
import { copyButton } from "../lib/markdown.js";
import { turnPushOff, turnPushOn } from "../state/push.js";
import { act, reading } from "../state/readings.js";
import { state } from "../state/state.js";
import {
  button,
  card,
  confirm,
  dialog,
  faint,
  openDialog,
  page,
  pending,
  row,
  rows,
  status,
  whenRead,
  workButton,
} from "./parts.js";
import { askToLogOut } from "./sidebar.js";

/** @typedef {{id: string, device: string, at: string, used_at: string, current: boolean, push: ?{error: ?string}}} Login */

/** The light border that a scanner needs, in squares. */
const MARGIN = 4;

async function showCode() {
  const { qr, phone_url, seconds } = await api("v1/login-links", { method: "POST" });
  if (!qr) return openDialog(() => dialog(t.addPhone, [h("p", {}, t.needsPublicUrl)]));
  const size = qr.width + 2 * MARGIN;
  const code = h(
    "svg",
    { class: "qr", viewBox: `${-MARGIN} ${-MARGIN} ${size} ${size}`, role: "img", "aria-label": t.qrCode },
    h("path", { d: qr.path }),
  );
  const until = new Date(Date.now() + 1000 * seconds).toLocaleTimeString([], { timeStyle: "short" });
  openDialog(() =>
    dialog(t.addPhone, [
      code,
      h("p", {}, t.scanHint(until)),
      h("p", { class: "inline" }, h("code", {}, phone_url), copyButton(phone_url)),
    ]),
  );
}

/** @param {Login} login */
function login({ id, device, at, used_at, current, push }) {
  const path = `v1/logins/${id}`;
  const revoke = () =>
    confirm(t.revokeQuestion(device), t.revokeHint, t.revokeLogin, () =>
      act(path, () => api(path, { method: "DELETE" })),
    );
  const details = [
    t.loginTimes(dateAndTime(at), dateAndTime(used_at)),
    push && (push.error ? t.pushFailed(push.error) : t.takesPush),
  ];
  const end = current
    ? [status("good", t.thisDevice), button(t.logOut, askToLogOut)]
    : button(t.revoke, revoke, { "aria-label": `${t.revoke}: ${device}`, ...pending(state.busy.has(path)) });
  return row(id, device, details, end);
}

/** The gateway may have been told that the subscription is gone. @param {Login[] | undefined} logins */
function notifications(logins) {
  const isForgotten = state.push === "on" && logins?.some(({ current, push }) => current && !push);
  const now = isForgotten ? "off" : state.push;
  const test = () => api("page/push/tests", { method: "POST" }).then(() => ({ reply: t.testSent }));
  const buttons = [
    now === "off" && workButton(t.turnOn, "push", turnPushOn, { class: "primary" }),
    now === "on" && [workButton(t.sendTest, "push test", test), workButton(t.turnOff, "push", turnPushOff)],
  ];
  return card(t.notifications, h("p", {}, t.pushStates[now]), h("div", { class: "actions" }, buttons));
}

export function devicesScreen() {
  const logins = reading("v1/logins");
  return page(
    notifications(logins.data?.logins),
    card(t.addPhone, faint(t.installHint), h("div", { class: "actions" }, workButton(t.showCode, "code", showCode))),
    card(
      t.logins,
      whenRead(logins, (data) => rows(data.logins.map(login), "")),
    ),
  );
}
