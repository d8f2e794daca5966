// Any value as a short line of text, for the log and for errors.

import { Event } from "./event.js";
import { isPlain } from "./values.js";

const LEVELS = 4;
const ITEMS = 20;

/**
 * @param {unknown} value
 * @returns {string}
 */
export function show(value, levels = LEVELS) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Error) return `${value}\n${value.stack}`.trimEnd();
  if (value instanceof Date) return value.toJSON() ?? "Invalid Date";
  if (levels === 0) return "…";

  const name = isPlain(value) || Array.isArray(value) ? "" : `${value.constructor?.name} `;
  if (Symbol.iterator in value) {
    const items = /** @type {Iterable<unknown>} */ (value);
    return `${name}[${some(items, (item) => show(item, levels - 1))}]`;
  }
  const entries = Object.entries(value instanceof Event ? value.toJSON() : value);
  return `${name}{${some(entries, ([key, item]) => `${key}: ${show(item, levels - 1)}`)}}`;
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string} showOne
 */
function some(items, showOne) {
  const shown = [];
  for (const item of items) {
    if (shown.length === ITEMS) return `${shown.join(", ")}, …`;
    shown.push(showOne(item));
  }
  return shown.join(", ");
}
