// This browser's notifications, and the service worker that shows them.

import { api } from "../lib/api.js";
import { language, t } from "../lib/i18n.js";
import { unsent } from "./outbox.js";
import { set, state } from "./state.js";

export function registerWorker() {
  navigator.serviceWorker?.register("/service-worker.js").catch(console.error);
  navigator.serviceWorker?.addEventListener("message", ({ data }) => (location.hash = data.open));
}

/** The push service can replace a subscription, and a new login or API token needs a new one. */
async function subscribe() {
  const [{ pushManager }, { public_key, subscribed }] = await Promise.all([
    navigator.serviceWorker.ready,
    api("page/push"),
  ]);
  let subscription = await pushManager.getSubscription();
  if (subscription && subscription.endpoint === subscribed?.endpoint && subscribed.language === language) return;
  await subscription?.unsubscribe();
  subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: public_key });
  await api("page/push", { method: "PUT", body: { ...subscription.toJSON(), language } });
}

/** When the page opens. */
export async function resumePush() {
  if (!isSecureContext) return set({ push: "insecure" });
  if (!("PushManager" in window && "Notification" in window)) return set({ push: "unsupported" });
  if (Notification.permission === "denied") return set({ push: "blocked" });
  if (Notification.permission === "granted" && localStorage.push)
    await subscribe().then(() => set({ push: "on" }), console.error);
}

export async function turnPushOn() {
  const permission = await Notification.requestPermission();
  if (permission !== "granted") return set({ push: permission === "denied" ? "blocked" : "off" });
  await subscribe();
  localStorage.push = "on";
  set({ push: "on" });
}

export async function turnPushOff() {
  await api("page/push", { method: "DELETE" });
  localStorage.removeItem("push");
  set({ push: "off" });
  await (await (await navigator.serviceWorker.ready).pushManager.getSubscription())?.unsubscribe();
}

/** A phone asks nothing when an app is put away, and soon stops it. So what is not sent yet gets a notification. */
export async function warnOfUnsent() {
  if (!("Notification" in window) || Notification.permission !== "granted") return;
  const [worker, tag] = [await navigator.serviceWorker.ready, "unsent"];
  if (document.hidden && !state.reachable && unsent().length)
    await worker.showNotification(t.notSent, { body: t.openToSend, tag });
  else for (const shown of await worker.getNotifications({ tag })) shown.close();
}
