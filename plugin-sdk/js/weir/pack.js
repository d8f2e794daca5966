// Writes values as the CBOR that the gateway reads.

import { show } from "./show.js";
import { toUtf8, wellFormed } from "./text.js";
import { Duration, MILLISECOND, SECOND, Time, toWit } from "./time.js";
import { isPlain } from "./values.js";

/** @import { NamedValues } from "./wit.js" */

/** The gateway reads nothing deeper. */
const MAX_NESTING = 256;

const scratch = new DataView(new ArrayBuffer(8));

/** @param {unknown} value */
export function pack(value) {
  /** @type {number[]} */
  const out = [];
  write(value, out, 0);
  return new Uint8Array(out);
}

/**
 * @param {Record<string, unknown>} [values]
 * @returns {NamedValues}
 */
export function packNamed(values = {}) {
  if (!isPlain(values)) throw new TypeError(`expected values by name, not ${show(values)}`);
  return entries(values).map(([name, value]) => [wellFormed(name), pack(value)]);
}

/**
 * As in JSON, an entry that is undefined is left out.
 * @param {Record<string, unknown> | Map<unknown, unknown>} map
 * @returns {[string, unknown][]}
 */
function entries(map) {
  if (map instanceof Map) map = Object.fromEntries(map);
  return Object.entries(map).filter((entry) => entry[1] !== undefined);
}

/**
 * @param {unknown} value
 * @param {number[]} out
 * @param {number} depth
 */
function write(value, out, depth) {
  if (depth > MAX_NESTING) throw new RangeError(`a value nests more than ${MAX_NESTING} deep`);
  if (value === null || value === undefined) out.push(0xf6);
  else if (typeof value === "boolean") out.push(value ? 0xf5 : 0xf4);
  else if (typeof value === "number" || typeof value === "bigint") number(value, out);
  else if (typeof value === "string") bytes(3, toUtf8(value), out);
  else if (value instanceof Uint8Array) bytes(2, value, out);
  else if (isPlain(value) || value instanceof Map) {
    const pairs = entries(value);
    head(5, pairs.length, out);
    for (const [key, item] of pairs) {
      bytes(3, toUtf8(key), out);
      write(item, out, depth + 1);
    }
  } else if (typeof value === "object" && Symbol.iterator in value) {
    const items = Array.from(/** @type {Iterable<unknown>} */ (value));
    head(4, items.length, out);
    for (const item of items) write(item, out, depth + 1);
  } else if (value instanceof Duration) span(1002, value.micros, out);
  else if (value instanceof Time) span(1001, value.micros, out);
  else if (value instanceof Date) span(1001, value.getTime() * MILLISECOND, out);
  else throw new TypeError(`the gateway takes no such value: ${show(value)}`);
}

/**
 * @param {number} major
 * @param {number | bigint} count
 * @param {number[]} out
 */
function head(major, count, out) {
  const high = major << 5;
  const small = Number(count);
  if (small < 24) out.push(high | small);
  else if (small < 0x100) out.push(high | 24, small);
  else if (small < 0x10000) out.push(high | 25, small >> 8, small & 255);
  else {
    scratch.setBigUint64(0, BigInt(count));
    const length = small < 2 ** 32 ? 4 : 8;
    out.push(high | (length === 4 ? 26 : 27));
    for (let i = 8 - length; i < 8; i++) out.push(scratch.getUint8(i));
  }
}

/**
 * A whole number that does not fit 64 bits is rounded, as it would be in JSON.
 * @param {number | bigint} value
 * @param {number[]} out
 */
function number(value, out) {
  const whole =
    typeof value === "bigint"
      ? value >= -(2 ** 63) && value < 2 ** 64
      : Number.isSafeInteger(value);
  if (whole) return value < 0 ? head(1, -1n - BigInt(value), out) : head(0, value, out);
  scratch.setFloat64(0, Number(value));
  out.push(0xfb);
  for (let i = 0; i < 8; i++) out.push(scratch.getUint8(i));
}

/**
 * @param {number} major
 * @param {Uint8Array} content
 * @param {number[]} out
 */
function bytes(major, content, out) {
  head(major, content.length, out);
  for (let i = 0; i < content.length; i++) out.push(content[i]);
}

/**
 * @param {number} tag
 * @param {number} micros
 * @param {number[]} out
 */
function span(tag, micros, out) {
  const second = BigInt(SECOND);
  const exact = toWit(micros);
  const part = ((exact % second) + second) % second;
  head(6, tag, out);
  head(5, 2, out);
  for (const item of [1, (exact - part) / second, -6, part]) number(item, out);
}
