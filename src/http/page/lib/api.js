// Requests to the gateway.

import { language, t } from "./i18n.js";

export class ApiError extends Error {
  /**
   * @param {number} status 0 if the gateway was not reached.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Hears the status of every reply. @type {{heard: (status: number) => void}} */
export const listener = { heard: () => {} };

/**
 * @param {string} path under /api/, unless it begins with a slash
 * @param {{method?: string, body?: unknown, key?: string, seconds?: number}} [request]
 * @returns {Promise<any>}
 */
export async function api(path, { body, method = body ? "POST" : "GET", key, seconds = 20 } = {}) {
  const url = path.startsWith("/") ? path : `/api/${path}${path.includes("?") ? "&" : "?"}language=${language}`;
  const response = await fetch(url, {
    method,
    body: body instanceof Blob ? body : JSON.stringify(body),
    headers: key ? { "Idempotency-Key": key } : {},
    signal: AbortSignal.timeout(1000 * seconds),
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  // A proxy's own refusal is final. Its other pages mean that the gateway behind it is down.
  const isRefusal = response && response.status >= 400 && response.status < 500;
  const status = response && (reply || isRefusal) ? response.status : 0;
  if (path !== "/login") listener.heard(status);
  if (!response?.ok || !reply)
    throw new ApiError(status, reply?.message ?? (status ? `HTTP ${status}` : t.unreachable));
  return reply;
}

/** @param {string} id */
export const route = (id) => `v1/conversations/${encodeURIComponent(id)}`;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const statusOf = (error) => (error instanceof ApiError ? error.status : undefined);

/** `crypto.randomUUID` is missing on plain HTTP. */
export function randomId(bytes = 12) {
  const hex = (/** @type {number} */ byte) => byte.toString(16).padStart(2, "0");
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), hex).join("");
}
