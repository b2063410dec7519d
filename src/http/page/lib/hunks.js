// Reads the hunks of one file of a diff.

/** `number` counts in the new file, or for a removed line in the old one.
 * @typedef {{kind: "added" | "removed" | "kept", number: number, text: string}} Line */
/** @typedef {{header: string, lines: Line[]}} Hunk */

/**
 * @param {string} text
 * @param {number} limit how many lines are read
 */
export function readHunks(text, limit) {
  /** @type {Hunk[]} */
  const hunks = [];
  const lines = text.split("\n", limit + 1);
  let [before, after] = [0, 0];
  for (const line of lines.slice(0, limit)) {
    const [start, add] = [
      /^@@ -(\d+)\S* \+(\d+)/.exec(line),
      (/** @type {Line} */ one) => hunks.at(-1)?.lines.push(one),
    ];
    if (start) {
      [before, after] = [Number(start[1]), Number(start[2])];
      hunks.push({ header: line, lines: [] });
    }
    const text = line.slice(1).replace(/\r$/, "");
    if (line.startsWith("+")) add({ kind: "added", number: after++, text });
    if (line.startsWith("-")) add({ kind: "removed", number: before++, text });
    if (line.startsWith(" ")) add({ kind: "kept", number: (before++, after++), text });
  }
  return { hunks, hasMore: Boolean(lines[limit]) };
}
