// The gateway's HTTP API, and the shapes that the page reads from it.

import { t } from "./i18n.js";

/** @typedef {{id: string, name: string, bytes: number, image: boolean}} Attachment */
/** @typedef {{id: number, provider: string, model: ?string, cause: Cause, changes: ?string, title: string}} Session */
/** @typedef {"first" | "new" | "settings" | "drift" | "lost" | "terminal" | "linked" | "moved_away"} Cause */
/** @typedef {"started" | "steered" | "queued"} Fate */
/** @typedef {{input: number, text: string, fate?: Fate, held?: boolean}} Waiting */
/** @typedef {{id: number, picked: number[]}} OpenRequest */
/** @typedef {{turns: number, input_tokens: number, output_tokens: number, cost_usd: ?number}} Totals */
/** @typedef {{provider: string, provider_kind: string, language: string, largest_file: number, longest_message: number,
 *    commands: Record<string, [string, string][]>}} Gateway */
/** @typedef {{id: string, title: ?string, updated_at: string, session: ?Session, turn: ?{requests: OpenRequest[]}, requests: OpenRequest[], queue: Waiting[],
 *    unread: Waiting[]}} Conversation */
/** @typedef {{seq: number, at: string, role: string, text: string, html?: string, session?: number, fate?: Fate,
 *    sender?: {id: string, name: string}, quote?: string, ending?: string, attachments?: Attachment[],
 *    buttons?: {label: string, command: string}[]}} Entry */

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

/**
 * @param {string} path under /api/v1, unless it begins with a slash
 * @param {{method?: string, body?: unknown, key?: string}} [request]
 * @returns {Promise<any>}
 */
export async function api(path, { body, method = body ? "POST" : "GET", key } = {}) {
  const isFile = body instanceof Blob;
  const response = await fetch(path.startsWith("/") ? path : `/api/v1/${path}`, {
    method,
    body: isFile ? body : JSON.stringify(body),
    headers: key ? { "Idempotency-Key": key } : {},
    signal: AbortSignal.timeout(isFile ? 300_000 : 20_000),
  }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  if (response?.status === 401 && path !== "/login") dispatchEvent(new Event("loggedout"));
  if (!response?.ok || !reply) throw new ApiError(reply ? (response?.status ?? 0) : 0, reply?.message ?? t.unreachable);
  return reply;
}

/** @param {string} id */
export const route = (id) => `conversations/${encodeURIComponent(id)}`;

/** @param {string} id */
export const link = (id) => `#chat/${encodeURIComponent(id)}`;

/** `crypto.randomUUID` is missing on plain HTTP. */
export function randomId(bytes = 12) {
  return Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}
