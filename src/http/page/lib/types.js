// The shapes that the page reads from the gateway.

/** @typedef {{provider: string, provider_kind: string, largest_file: number, longest_message: number,
 *    commands: Record<string, [string, string][]>}} Gateway */

/** `offer` names what the button acts on. With `once`, it is spent also when its command has been sent since.
 * @typedef {{label: string, command: string, offer: ?string, once: boolean, primary: boolean, option?: ?number,
 *    review?: {conversation: string, what: string}}} Button */

/** @typedef {{id: string, name: string, bytes: number, image: boolean}} Attachment */
/** @typedef {"started" | "steered" | "queued"} Fate */

/** `card` is set on a request's card, and `closes` on its outcome.
 * @typedef {{seq: number, at: string, role: string, text: string, html?: string, session?: number, input?: number,
 *    fate?: Fate, sender?: {id: string, name: string}, quote?: string, ending?: string, attachments?: Attachment[],
 *    buttons: Button[], pressed: boolean, card?: string, closes?: string, outcome?: string}} Entry */

/** @typedef {"first" | "new" | "settings" | "drift" | "lost" | "terminal" | "linked" | "moved_away"} Cause */
/** @typedef {{id: number, provider: string, model: ?string, cause: Cause, changes: ?string}} Session */

/** `answer_with` is set for a question.
 * @typedef {{conversation: string, task: ?number, offer: string, cards: string[], answer_with: ?string,
 *    multiple: boolean, picked: number[]}} Request */

/** @typedef {{input: number, text: string, held: boolean, steer: Button, drop: Button}} Queued */
/** @typedef {{provider: string, model: string, answering_model: ?string, effort: ?string, project: ?string,
 *    permissions: string, context: ?{used: number, size: number}, can_compact: boolean}} Controls */

/** @typedef {{id: string, chat: string, exists: boolean, name: ?string, last_entry: number, session: ?Session,
 *    turn: ?{id: number, stage: string}, can_steer: boolean, queue: Queued[], side_work: {name: string}[],
 *    unread: {input: number, text: string, fate?: Fate}[], requests: Request[], offers: string[], stop: ?Button,
 *    new_session: string, undo: ?{turn: number, asked: string, button: Button}, controls: Controls}} ChatView */

/** @typedef {{conversation: string, turn: number, last_entry: number, activity: string, html: string}} Progress */
/** @typedef {{id: string, name: ?string, updated_at: string, last_line: ?string, unread: boolean}} Row */

/** @typedef {{conversation: string, chat: string, name: ?string, task: ?number, person: ?string, project: ?string}} Place */
/** @typedef {{place: Place, what: ?string, since: string, asks: boolean, stop: ?Button}} Work */
/** @typedef {{requests: (Request & {place: Place, is_whole: boolean, entry: ?Entry})[], running: Work[],
 *    counts: {requests: number, running: number}, channels_down: string[], applicants: number,
 *    store_trouble: ?string}} Home */

/** @typedef {{turns: number, input_tokens: number, output_tokens: number, cost_usd: ?number}} Totals */

export {};
