// A plugin's memory as chunks. Each is a checksum and then lines of JSON in Latin-1: a header, the
// keys with their deadlines, and a state for each key, oldest first.

import { NOWHERE } from "./deadlines.js";
import { saveState } from "./state.js";
import { fromLatin1, toLatin1 } from "./text.js";

/** @import { Entry, Memory } from "./memory.js" */

/** The version of this layout. A plugin's own version is beside it in the header. */
const LAYOUT = 1;

/** A chunk ends with the key that takes it past this size, so that no call takes long. */
const CHUNK_BYTES = 128 * 1024;

/** A chunk is padded to blocks of four 32-bit words. The first block holds the checksum. */
const BLOCK = 16;

export class UnreadableState extends Error {}

/**
 * Makes a plugin's `save`. The cursor is the number of the chunk.
 * @param {Memory<object>} memory
 * @param {number} version
 */
export function saver(memory, version) {
  /** @type {Iterator<Entry>} */
  let entries = [].values();
  /** @param {bigint} cursor */
  return (cursor) => {
    if (cursor === 0n) entries = memory.entries.values();
    const keys = [];
    const states = [];
    let last = false;
    for (let size = 0; size < CHUNK_BYTES;) {
      const { value: entry, done } = entries.next();
      if ((last = done === true)) break;
      const state = typeof entry.state === "string" ? entry.state : saveState(entry.state);
      keys.push(entry.key, entry.place === NOWHERE ? null : `${entry.deadline}`, entry.setBy);
      states.push(state);
      size += entry.key.length + state.length;
    }
    const header = [LAYOUT, version, Number(cursor), last, memory.turns, memory.random.words];
    const text = [JSON.stringify(header), JSON.stringify(keys)].concat(states).join("\n");
    return { bytes: seal(text), next: last ? null : cursor + 1n };
  };
}

/**
 * Fills an empty memory.
 * @param {Memory<object>} memory
 * @param {number} version
 * @param {Uint8Array[]} chunks
 * @throws {UnreadableState}
 */
export function restore(memory, version, chunks) {
  if (chunks.length === 0) throw new UnreadableState();
  chunks.forEach((chunk, index) => {
    const lines = unseal(chunk).split("\n");
    const expected = [LAYOUT, version, index, index === chunks.length - 1];
    if (!lines[0].startsWith(`${JSON.stringify(expected).slice(0, -1)},`)) {
      throw new UnreadableState();
    }
    [memory.turns, memory.random.words] = JSON.parse(lines[0]).slice(expected.length);
    const keys = JSON.parse(lines[1]);
    for (let i = 0, line = 2; i < keys.length; i += 3, line++) {
      const entry = memory.add(keys[i], lines[line]);
      if (keys[i + 1] !== null) memory.deadlines.set(entry, BigInt(keys[i + 1]), keys[i + 2]);
    }
  });
}

/** @param {string} json */
function seal(json) {
  const text = narrow(json);
  const bytes = new Uint8Array(BLOCK * (1 + Math.ceil(text.length / BLOCK)));
  bytes.fill("\n".charCodeAt(0)).set(text, BLOCK);
  const words = new Int32Array(bytes.buffer);
  words.fill(checksum(words), 0, 4);
  return bytes;
}

/**
 * JSON as Latin-1. Looking for wide characters is slow, so it waits until there is one.
 * @param {string} json
 */
function narrow(json) {
  try {
    return toLatin1(json);
  } catch {
    /** @param {string} wide */
    const escaped = (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return toLatin1(json.replace(/[\u0100-\uffff]/g, escaped));
  }
}

/** @param {Uint8Array} chunk */
function unseal(chunk) {
  if (chunk.length <= BLOCK || chunk.length % BLOCK !== 0) throw new UnreadableState();
  const words = new Int32Array(chunk.slice().buffer);
  const sum = checksum(words);
  if (words.subarray(0, 4).some((word) => word !== sum)) throw new UnreadableState();
  return fromLatin1(chunk.subarray(BLOCK));
}

/**
 * Changes if any one word does. It takes a block a step, since all of a state is checked in one call.
 * @param {Int32Array} words
 */
function checksum(words) {
  const { imul } = Math;
  let sum = 1;
  for (let i = 4, { length } = words; i < length; i += 4) {
    sum = imul(sum ^ (words[i] - words[i + 1]) ^ (words[i + 2] - words[i + 3]), 0x2c1b3c6d);
  }
  return sum;
}
