// What the admin's screens read, and the actions that they take.

import { api, messageOf } from "../lib/api.js";
import { oneAtATime } from "../lib/timing.js";
import { redraw, set, state } from "./state.js";

/** The paths that the last drawing has asked for, and those of them that are read again as things change. */
let [shown, live] = [new Set(), new Set()];

/** @param {string} path */
async function read(path) {
  const reading = await api(path, { seconds: 70 }).then(
    (data) => ({ data }),
    (error) => ({ ...state.readings.get(path), error: messageOf(error) }),
  );
  if (state.readings.has(path)) state.readings.set(path, reading);
  redraw();
}

/**
 * What the gateway last gave for `path`. Asking for it is what has it read.
 * @param {string} path
 * @param {{once?: boolean}} [how] with `once`, it is not read again while it is shown
 */
export function reading(path, { once } = {}) {
  shown.add(path);
  if (!once) live.add(path);
  if (!state.readings.has(path)) {
    state.readings.set(path, {});
    read(path);
  }
  return state.readings.get(path) ?? {};
}

/**
 * Forgets what `draw` no longer asks for, so that nothing stale is shown on the way back.
 * @param {() => void} draw
 */
export function trackReadings(draw) {
  [shown, live] = [new Set(), new Set()];
  draw();
  for (const path of state.readings.keys()) if (!shown.has(path)) state.readings.delete(path);
}

const readLive = () => Promise.all([...live].map(read));

export const refreshReadings = oneAtATime(readLive, 10);

/**
 * Runs an action once however often it is asked for, and shows its `reply` or its failure.
 * @param {string} name
 * @param {() => Promise<any>} work
 */
export async function act(name, work) {
  if (state.busy.has(name)) return;
  state.busy.add(name);
  set({ outcome: null });
  const outcome = await work().then(
    (result) => (result?.reply ? { text: result.reply, failed: false } : null),
    (error) => ({ text: messageOf(error), failed: true }),
  );
  await readLive();
  state.busy.delete(name);
  set({ outcome });
}
