// Waiting, and not doing one thing twice at once.

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Calls that come while `work` runs share its next run, so each is answered by a run that began after it.
 * @param {() => Promise<unknown>} work
 * @param {number} rest how many times its own duration lies between two runs, so that a large store is not kept busy
 * @returns {() => Promise<unknown>}
 */
export function oneAtATime(work, rest = 0) {
  /** @type {Promise<unknown> | undefined} */
  let next;
  /** @type {Promise<unknown>} */
  let free = Promise.resolve();
  return () =>
    (next ??= free.then(() => {
      const [began, run] = [performance.now(), work()];
      const rested = () => rest && pause(Math.min(rest * (performance.now() - began), 10_000));
      [next, free] = [undefined, run.then(rested, () => {})];
      return run;
    }));
}
