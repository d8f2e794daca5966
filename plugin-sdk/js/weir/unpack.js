// Reads the CBOR that the gateway writes, which has definite lengths and text as the keys of maps.

import { fromUtf8 } from "./text.js";
import { Duration, SECOND, Time } from "./time.js";

const ORDINARY = { writable: true, enumerable: true, configurable: true };

// What is being read, and where. A reader object would cost more to make than most values to read.
/** @type {Uint8Array} */
let bytes;
let at = 0;

/** @param {Uint8Array} packed */
export function unpack(packed) {
  bytes = packed;
  at = 0;
  return value();
}

/**
 * The values that follow one another in a part of some bytes.
 * @param {Uint8Array} packed
 * @param {import("./wit.js").Span} span
 */
export function unpackAll(packed, { start, len }) {
  bytes = packed;
  at = start;
  const values = [];
  while (at < start + len) values.push(value());
  return values;
}

/**
 * One entry of a map, or undefined. The others stay packed.
 * @param {Uint8Array} packed
 * @param {string} name In ASCII.
 */
export function unpackEntry(packed, name) {
  bytes = packed;
  at = 0;
  for (let left = count(); left > 0; left--) {
    if (textIs(name)) return value();
    skip();
  }
  return undefined;
}

/**
 * It takes one frame of stack a level, so that the deepest value fits.
 * @returns {any}
 */
function value() {
  const head = bytes[at];
  switch (head >> 5) {
    case 3:
      return fromUtf8(content());
    case 7:
      return simple(head & 31);
    case 5: {
      /** @type {Record<string, unknown>} */
      const map = {};
      for (let left = count(); left > 0; left--) {
        const key = value();
        if (key !== "__proto__") map[key] = value();
        else Object.defineProperty(map, key, { value: value(), ...ORDINARY });
      }
      return map;
    }
    case 4: {
      const list = [];
      for (let left = count(); left > 0; left--) list.push(value());
      return list;
    }
    case 2:
      return content().slice();
    case 6: {
      const tag = count();
      const tagged = value();
      if (tag !== 1001 && tag !== 1002) return tagged;
      const micros = Number(tagged[1] ?? 0) * SECOND + Number(tagged[-6] ?? 0);
      return tag === 1001 ? new Time(micros) : new Duration(micros);
    }
    default:
      return integer(head >= 32);
  }
}

function skip() {
  for (let left = 1; left > 0; left--) {
    const major = bytes[at] >> 5;
    const length = count();
    if (major === 2 || major === 3) at += length;
    else if (major === 4) left += length;
    else if (major === 5) left += 2 * length;
    else if (major === 6) left += 1;
  }
}

/**
 * Passes a text, and says whether it was this one.
 * @param {string} ascii
 */
function textIs(ascii) {
  const length = count();
  const start = at;
  at += length;
  if (length !== ascii.length) return false;
  for (let i = 0; i < length; i++) if (bytes[start + i] !== ascii.charCodeAt(i)) return false;
  return true;
}

/** The number in a head, which is rounded past 2^53. */
function count() {
  const small = bytes[at++] & 31;
  if (small < 24) return small;
  let number = 0;
  for (let left = 1 << (small - 24); left > 0; left--) number = number * 256 + bytes[at++];
  return number;
}

/** The bytes of a text or byte string. */
function content() {
  const length = count();
  return bytes.subarray(at, (at += length));
}

/** @param {boolean} negative */
function integer(negative) {
  const rounded = count();
  if (rounded < Number.MAX_SAFE_INTEGER) return negative ? -1 - rounded : rounded;
  const magnitude = last(8).getBigUint64(0);
  const exact = negative ? -1n - magnitude : magnitude;
  return Number.isSafeInteger(Number(exact)) ? Number(exact) : exact;
}

/** @param {number} small The low bits of its head. */
function simple(small) {
  at += small < 24 ? 1 : 1 + (1 << (small - 24));
  if (small === 27) return last(8).getFloat64(0);
  if (small === 26) return last(4).getFloat32(0);
  if (small === 25) return last(2).getFloat16(0);
  return small === 20 ? false : small === 21 ? true : null;
}

/** @param {number} length */
function last(length) {
  return new DataView(bytes.buffer, bytes.byteOffset + at - length, length);
}
