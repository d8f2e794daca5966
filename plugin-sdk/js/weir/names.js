// Says that a name is unknown, in the gateway's words.

/**
 * @param {string} what
 * @param {string} name
 * @param {string[]} known
 * @param {string[]} others More that may have been meant, which are not listed.
 */
export function unknown(what, name, known, others = []) {
  const tolerance = Math.min(Math.max(Math.floor(name.length / 3), 1), 3);
  const [nearest] = [...known, ...others]
    .filter((it) => it !== name && Math.abs(it.length - name.length) <= tolerance)
    .sort()
    .map((it) => ({ it, slips: slips(name.toLowerCase(), it.toLowerCase()) }))
    .filter(({ slips }) => slips <= tolerance)
    .sort((left, right) => left.slips - right.slips);
  const list = known.length > 0 ? ` (known: ${known.join(", ")})` : "";
  const hint = nearest ? ` (did you mean ${JSON.stringify(nearest.it)}?)` : list;
  return `unknown ${what} ${JSON.stringify(name)}${hint}`;
}

/**
 * Throws at a misspelt option, which would otherwise do nothing in silence.
 * @param {object} options
 * @param {string} what
 * @param {string[]} known
 */
export function refuseUnknown(options, what, known) {
  for (const name in options) {
    if (!known.includes(name)) throw new TypeError(unknown(what, name, known));
  }
}

/**
 * How many characters must be added, dropped, changed or swapped to make one text of the other.
 * @param {string} a
 * @param {string} b
 */
function slips(a, b) {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const row = (rows[i] = [i]);
    for (let j = 1; j <= b.length; j++) {
      const changed = rows[i - 1][j - 1] + Number(a[i - 1] !== b[j - 1]);
      const crossed = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const swapped = crossed ? rows[i - 2][j - 2] + 1 : changed;
      row[j] = Math.min(changed, swapped, rows[i - 1][j] + 1, row[j - 1] + 1);
    }
  }
  return rows[a.length][b.length];
}
