// One key's state as JSON text and back, exactly. What JSON lacks is a list that starts with a tag,
// and so is every list. An object that comes a second time is a reference to the first.

import { Event } from "./event.js";
import { Duration, Time } from "./time.js";
import { isPlain } from "./values.js";

/** The engine's stack holds some 700 calls. This leaves room for the deepest value of an event. */
const MAX_NESTING = 300;

/** @type {Record<string, { prototype: object, new (value: any): object }>} */
const TYPED_ARRAYS = {
  ...{ Uint8Array, Uint8ClampedArray, Uint16Array, Uint32Array, BigUint64Array },
  ...{ Int8Array, Int16Array, Int32Array, BigInt64Array, Float32Array, Float64Array },
};

/** @type {Record<string, { prototype: object, new (value: number): object }>} */
const NUMBERS = { Date, Time, Duration };

/** @type {Map<object, string>} */
const TAGS = new Map(
  Object.entries({ Array, Map, Set, Event, ...TYPED_ARRAYS, ...NUMBERS }).map(([tag, type]) => [
    type.prototype,
    tag,
  ]),
);

/** Thrown from within a state. Each level that it passes adds its step to the path. */
class Unsavable extends Error {
  path = "";
}

/**
 * @param {unknown} state
 * @throws {TypeError} With the path to what cannot be saved.
 */
export function saveState(state) {
  try {
    return write(state, new Map(), 0);
  } catch (error) {
    if (!(error instanceof Unsavable)) throw error;
    const path = error.path.length > 100 ? `${error.path.slice(0, 100)}…` : error.path;
    throw new TypeError(
      `state${path} cannot be saved: it ${error.message}. A state holds plain objects, arrays, ` +
        "Maps, Sets, typed arrays, events, times and primitive values",
      { cause: error },
    );
  }
}

/** @param {string} saved */
export function restoreState(saved) {
  return read(JSON.parse(saved), []);
}

/**
 * @param {any} value
 * @param {Map<object, number>} seen
 * @param {number} depth
 * @returns {string}
 */
function write(value, seen, depth) {
  if (typeof value !== "object") return primitive(value);
  if (value === null) return "null";
  if (seen.has(value)) return `["ref",${seen.get(value)}]`;
  if (depth > MAX_NESTING) throw new Unsavable(`nests more than ${MAX_NESTING} deep`);
  seen.set(value, seen.size);

  const prototype = Object.getPrototypeOf(value);
  const tag = TAGS.get(prototype);
  if (tag === "Event") return `["Event",${value.time},"${value.packed}"]`;
  if (tag === undefined && !isPlain(value)) {
    throw new Unsavable(`is of the class ${value.constructor?.name}`);
  }
  if (tag !== undefined && tag in NUMBERS) return `["${tag}",${primitive(value.valueOf())}]`;
  if (tag !== undefined && tag in TYPED_ARRAYS) {
    const bytes = new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return `["${tag}","${bytes.toBase64()}"]`;
  }

  const keys = tag === undefined ? Object.keys(value) : null;
  const items = tag === "Map" ? [...value].flat() : tag === "Set" ? [...value] : value;
  const parts = [];
  let i = 0;
  try {
    for (const length = (keys ?? items).length; i < length; i++) {
      if (keys) parts.push(`${JSON.stringify(keys[i])}:${write(value[keys[i]], seen, depth + 1)}`);
      else parts.push(i in items ? write(items[i], seen, depth + 1) : '["hole"]');
    }
  } catch (error) {
    if (error instanceof Unsavable) {
      const step = keys ? `.${keys[i]}` : `[${tag === "Map" ? String(items[i & ~1]) : i}]`;
      error.path = step + error.path;
    }
    throw error;
  }
  if (!keys) return i === 0 ? `["${tag}"]` : `["${tag}",${parts.join()}]`;
  return prototype === null ? `["bare",{${parts.join()}}]` : `{${parts.join()}}`;
}

/** @param {unknown} value */
function primitive(value) {
  switch (typeof value) {
    case "number":
      if (Object.is(value, -0)) return "-0.0";
      return Number.isFinite(value) ? `${value}` : `["number","${value}"]`;
    case "string":
    case "boolean":
      return JSON.stringify(value);
    case "bigint":
      return `["bigint","${value}"]`;
    case "undefined":
      return '["undefined"]';
    default:
      throw new Unsavable(`is a ${typeof value}`);
  }
}

/**
 * @param {any} json
 * @param {unknown[]} seen
 * @returns {any}
 */
function read(json, seen) {
  if (typeof json !== "object" || json === null) return json;
  const tag = Array.isArray(json) ? json[0] : "object";
  switch (tag) {
    case "ref":
      return seen[json[1]];
    case "number":
      return Number(json[1]);
    case "bigint":
      return BigInt(json[1]);
    case "undefined":
      return undefined;
    case "object":
    case "bare": {
      const object = noted(tag === "bare" ? Object.setPrototypeOf(json[1], null) : json, seen);
      for (const key of Object.keys(object)) object[key] = read(object[key], seen);
      return object;
    }
    case "Array": {
      const list = noted(new Array(json.length - 1), seen);
      for (let i = 1; i < json.length; i++) {
        if (json[i]?.[0] !== "hole" || !Array.isArray(json[i])) list[i - 1] = read(json[i], seen);
      }
      return list;
    }
    case "Map": {
      const map = noted(new Map(), seen);
      for (let i = 1; i < json.length; i += 2)
        map.set(read(json[i], seen), read(json[i + 1], seen));
      return map;
    }
    case "Set": {
      const set = noted(new Set(), seen);
      for (let i = 1; i < json.length; i++) set.add(read(json[i], seen));
      return set;
    }
    case "Event":
      return noted(new Event(json[1], json[2]), seen);
    default:
      if (tag in NUMBERS) return noted(new NUMBERS[tag](read(json[1], seen)), seen);
      return noted(new TYPED_ARRAYS[tag](Uint8Array.fromBase64(json[1]).buffer), seen);
  }
}

/**
 * @template T
 * @param {T} object
 * @param {unknown[]} seen
 */
function noted(object, seen) {
  seen.push(object);
  return object;
}
