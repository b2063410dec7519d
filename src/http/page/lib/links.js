// The page's addresses, which all lie after the "#".

import { randomId } from "./api.js";

export const ADMIN_SCREENS = /** @type {const} */ (["overview", "people", "usage", "audit", "config"]);

/** @typedef {"home" | "chat" | "review" | "devices" | typeof ADMIN_SCREENS[number]} Screen */
/** `id` is a conversation's, and `what` is as `/diff` takes it. @typedef {{screen: Screen, id: string, what: string}} Route */

/** @param {string} id */
export const chatLink = (id) => `#chat/${encodeURIComponent(id)}`;

/** @param {string} id */
export const reviewLink = (id, what = "") => `#review/${encodeURIComponent(id)}/${encodeURIComponent(what)}`;

export const newChatId = () => `web:${randomId(5)}`;

/**
 * An address that names nothing is home.
 * @param {string} hash
 * @returns {Route}
 */
export function readRoute(hash) {
  const [name, ...rest] = hash.slice(1).split("/");
  const [id = "", what = ""] = rest.map(
    (part) => new URLSearchParams(`v=${part.replace(/[+&]/g, encodeURIComponent)}`).get("v") ?? "",
  );
  if ((name === "chat" || name === "review") && id) return { screen: name, id, what };
  return {
    screen: [...ADMIN_SCREENS, /** @type {const} */ ("devices")].find((screen) => screen === name) ?? "home",
    id: "",
    what: "",
  };
}
