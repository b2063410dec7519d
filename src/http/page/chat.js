// One conversation: its transcript, the running turn, and what waits.

import { ApiError, api, route } from "./api.js";
import { composer } from "./composer.js";
import { button, fill, h, redraw } from "./dom.js";
import * as entries from "./entries.js";
import { language, t } from "./i18n.js";
import * as outbox from "./outbox.js";

/** @import { Conversation, Entry, Gateway, Session, Waiting } from "./api.js" */
/** @import { Frame } from "./main.js" */

const PAGE = 50;
const REQUEST_COMMAND = /^\/(?:approve|deny|answer) #(\d+)(?: (\d+))?/;

/**
 * @param {Frame} frame
 * @param {Gateway} gateway
 * @param {string} id
 */
export function chat({ main, title, tools, signal }, gateway, id) {
  /** @type {Entry[]} */
  let shown = [];
  /** @type {Conversation | undefined} */
  let view;
  /** @type {Map<number | undefined, Session>} */
  let sessions = new Map();
  /** @type {EventSource | undefined} */
  let stream;
  let [loaded, following, lastState, refreshes] = [false, true, "", 0];

  const press = (/** @type {string} */ text) => outbox.send(id, { text, pressed: true });
  const earlier = button(t.earlier, () => load(shown[0].seq), "quiet earlier");
  const log = h("div", { class: "log", role: "log" });
  const [live, waiting, unsent] = [h("div", { class: "live" }), h("div", { class: "log" }), h("div", { class: "log" })];
  const hint = gateway.provider_kind === "echo" ? t.echoHint : `${t.answeredBy} ${gateway.provider}.`;
  const welcome = h(
    "div",
    { class: "welcome", hidden: true },
    h("img", { src: "/page/icon.svg", alt: "" }),
    h("h2", {}, t.welcome),
    h("p", {}, t.welcomeHint),
    h("p", {}, hint),
  );
  // A session that has no entry yet.
  const latest = h("div");
  const column = h("div", { class: "column" }, earlier, welcome, log, latest, live, waiting, unsent);
  /** @type {HTMLElement} */
  const scroller = h(
    "div",
    {
      class: "scroller",
      onscroll: () => (following = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60),
    },
    column,
  );
  const [banner, bound, box] = [
    h("p", { class: "banner", role: "status" }),
    h("span", { class: "chip" }),
    composer(id, gateway),
  ];
  earlier.hidden = true;
  fill(main, banner, scroller, box.element);
  const afresh = button(t.newSession, () => outbox.send(id, { text: "/new" }));
  fill(tools, bound, afresh);
  const sizes = new ResizeObserver(() => following && scroller.scrollTo(0, scroller.scrollHeight));
  [column, scroller].forEach((element) => sizes.observe(element));

  /** Appends the elements for `shown[index]`. @param {number} index */
  function draw(index) {
    const [entry, before] = [shown[index], shown[index - 1]];
    if (entry.session && entry.session !== before?.session)
      log.append(h("div", { "data-session": String(entry.session) }));
    if (!entries.isStep(entry)) return log.append(entries.element(id, entry, press) ?? "");
    let first = index;
    while (first > 0 && entries.isStep(shown[first - 1]) && shown[first - 1].session === entry.session) first--;
    const [folded, old] = [entries.steps(shown.slice(first, index + 1)), first < index ? log.lastElementChild : null];
    folded.open = old instanceof HTMLDetailsElement && old.open;
    old?.remove();
    log.append(folded);
  }

  /** @param {number} before */
  async function load(before) {
    const page = await api(`${route(id)}/transcript?html=true&limit=${PAGE}&before=${before}`).catch(unlessNew);
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    shown = [
      ...(page?.entries ?? []).filter((/** @type {Entry} */ { seq }) => seq < (shown[0]?.seq ?? Infinity)),
      ...shown,
    ];
    [earlier.hidden, loaded] = [!page?.next, true];
    fill(log);
    shown.forEach((_, index) => draw(index));
    decorate();
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  async function refresh() {
    const mine = ++refreshes;
    /** @type {Conversation | undefined} */
    const fresh = await api(route(id)).catch(unlessNew);
    if (fresh?.session && (!sessions.has(fresh.session.id) || fresh.session.changes)) {
      /** @type {{sessions: Session[]}} */
      const all = await api(`${route(id)}/sessions`);
      sessions = new Map(all.sessions.map((session) => [session.id, session]));
    }
    if (mine !== refreshes || signal.aborted) return;
    view = fresh;
    decorate();
    dispatchEvent(new Event("conversation"));
  }

  /** Brings in line with `view` all that depends on it. */
  function decorate() {
    title(id.startsWith("web:") ? view?.title || t.untitled : id);
    afresh.hidden = !view?.session;
    bound.textContent = view?.session ? entries.sessionName(view.session) : t.noSession;
    for (const place of log.querySelectorAll("div[data-session]")) {
      const session = sessions.get(Number(place.getAttribute("data-session")));
      if (session) redraw(place, session, () => [entries.divider(session)]);
    }
    const unused = shown.length && view?.session?.id !== shown.at(-1)?.session && view?.session;
    redraw(latest, unused, () => [unused ? entries.divider(unused) : null]);
    for (const choice of log.querySelectorAll("button")) {
      const [, number, option] = REQUEST_COMMAND.exec(choice.dataset.command ?? "") ?? [];
      const request = view?.requests.find((open) => open.id === Number(number));
      if (number) choice.disabled = !request;
      if (option) choice.ariaPressed = String(request?.picked.includes(Number(option) - 1) ?? false);
    }
    redraw(waiting, [view?.unread, view?.queue, !view?.turn], () => [
      ...(view?.unread ?? []).map((item) => entries.bubble([plain(item.text)], item.fate && entries.fate(item.fate))),
      ...(view?.queue ?? []).map(queued),
    ]);
    const mine = outbox.items().filter((item) => item.id === id && (item.refusal || !item.body.pressed));
    redraw(unsent, mine, () => mine.map(notYetSent));
    welcome.hidden = !loaded || shown.length + mine.length + waiting.children.length > 0;
  }

  /** @param {Waiting} item */
  function queued({ input, text, held }) {
    const now = button(view?.turn ? t.steerNow : t.run, () => press(`/queue steer #${input}`), "quiet");
    return entries.bubble(
      [plain(text)],
      entries.fate(held ? "held" : "queued"),
      now,
      button(t.drop, () => press(`/queue drop #${input}`), "quiet"),
    );
  }

  /** @param {outbox.Item} item */
  function notYetSent({ key, body, refusal, reason }) {
    if (!refusal) return entries.bubble([plain(body.text || "📎")], entries.fate("sending"));
    const instead = (/** @type {string} */ label, /** @type {() => void} */ act) =>
      button(label, () => (outbox.store(key), act()), "quiet");
    const queue =
      reason === "active_turn_not_steerable" && instead(t.queueIt, () => outbox.send(id, { ...body, mode: "queue" }));
    const why = h("span", { class: "why", role: "alert" }, refusal);
    return entries.bubble(
      [plain(body.text)],
      why,
      entries.fate("notSent"),
      queue,
      instead(t.edit, () => box.append(body.text)),
      instead(t.drop, () => {}),
    );
  }

  /** @param {{turn: ?number, pending: number[], last_entry: number, activity: ?string, html: ?string, waits_for_reply: boolean}} state */
  function showState({ turn, pending, last_entry, activity, html, waits_for_reply }) {
    box.showBusy(turn !== null);
    fill(live, html && !waits_for_reply && entries.markdown(html), activity && h("p", { class: "activity" }, activity));
    const signature = JSON.stringify([turn, pending, last_entry, waits_for_reply]);
    if (signature !== lastState) refresh().catch(() => (lastState = ""));
    lastState = signature;
  }

  // A browser has six connections to one host, so a hidden tab gives up its stream.
  async function connect() {
    stream?.close();
    if (signal.aborted || (document.hidden && loaded)) return;
    const retry = () => {
      stream?.close();
      banner.textContent = t.reconnecting;
      setTimeout(() => refresh().then(connect, retry), 700);
    };
    if (
      !loaded &&
      !(await load(Number.MAX_SAFE_INTEGER).then(
        () => true,
        () => false,
      ))
    )
      return signal.aborted || retry();
    stream?.close();
    if (signal.aborted || document.hidden) return;
    stream = new EventSource(
      `/api/v1/${route(id)}/events?html=true&language=${language}&after=${shown.at(-1)?.seq ?? 0}`,
    );
    stream.onopen = () => (banner.textContent = lastState = "");
    stream.onerror = retry;
    stream.addEventListener("state", ({ data }) => showState(JSON.parse(data)));
    stream.addEventListener("entry", ({ data }) => draw(shown.push(JSON.parse(data)) - 1));
  }

  addEventListener("outbox", () => ((following = true), decorate()), { signal });
  addEventListener("storage", decorate, { signal });
  // A tick on an option changes no entry, so no state tells of it.
  addEventListener("outbox", () => view?.requests.length && refresh(), { signal });
  document.addEventListener("visibilitychange", connect, { signal });
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener(
    "drop",
    (event) => event.dataTransfer?.files.length && (event.preventDefault(), box.attach(event.dataTransfer.files)),
    { signal },
  );
  signal.addEventListener("abort", () => (stream?.close(), sizes.disconnect()));
  decorate();
  connect();
}

/** @param {string} text */
const plain = (text) => h("p", { class: "plain" }, text);

/** A conversation exists from its first message on. @param {unknown} error */
function unlessNew(error) {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
}
