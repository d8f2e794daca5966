// Looking at values, which a device may have sent in any shape.

import { Duration, Time } from "./time.js";

/**
 * A value as a number, or null if it is none. Whole numbers past 2^53 come as BigInts, and this
 * rounds them.
 * @param {unknown} value
 */
export function toNumber(value) {
  if (typeof value === "number") return value;
  return typeof value === "bigint" ? Number(value) : null;
}

/**
 * Whether two values are equal, in depth. As in the gateway, a missing value equals null.
 * @param {unknown} left
 * @param {unknown} right
 * @returns {boolean}
 */
export function same(left, right) {
  left ??= null;
  right ??= null;
  if (left === right) return true;
  if (typeof left !== "object" || typeof right !== "object") return Object.is(left, right);
  if (left === null || right === null) return false;
  if (Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;

  if (left instanceof Time || left instanceof Duration || left instanceof Date) {
    return Object.is(left.valueOf(), right.valueOf());
  }
  const [a, b] = /** @type {any[]} */ ([left, right]);
  if (left instanceof Map || left instanceof Set) return a.size === b.size && same([...a], [...b]);
  if (Array.isArray(left) || ArrayBuffer.isView(left)) {
    if (a.length !== b.length) return false;
    for (let i = 0; i < a.length; i++) if (!same(a[i], b[i])) return false;
    return true;
  }
  if (!isPlain(left)) return false;
  const keys = Object.keys(a);
  for (let i = 0; i < keys.length; i++) {
    if (!Object.hasOwn(b, keys[i]) || !same(a[keys[i]], b[keys[i]])) return false;
  }
  return keys.length === Object.keys(b).length;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isPlain(value) {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
