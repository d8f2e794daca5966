// Reads a plugin's settings, with errors by which the gateway can point at the line.

import { refuseUnknown, unknown } from "./names.js";
import { parseDuration } from "./time.js";

/**
 * A setting without a default is required, and one whose default is null may be left out.
 * A duration's default is written as in the configuration: "30s". `help` is a line on what it does.
 * @typedef {{ help: string } & (
 *   | { type: "number", default?: number | null }
 *   | { type: "duration" | "text", default?: string | null }
 *   | { type: "bool", default?: boolean | null }
 * )} Setting
 */

/** @typedef {Record<string, Setting>} Declared */

/**
 * The values of declared settings. A duration is in microseconds.
 * @template {Declared} D
 * @typedef {{ readonly [K in keyof D]:
 *   | { number: number, duration: number, text: string, bool: boolean }[D[K]["type"]]
 *   | (D[K] extends { default: null } ? null : never)
 * }} Settings
 */

/** A misspelling of one of these reaches the plugin, which is then the one to give the hint. */
const GATEWAY_KEYS = `plugin on by emit emit_end data context alert publish during detection late
  enabled shadow description limits subject zone order`.split(/\s+/);

/** For each type, what it is in JSON and in words. */
const TYPES = {
  number: ["number", "a number"],
  duration: ["string", 'a duration such as "30s"'],
  text: ["string", "text"],
  bool: ["boolean", "true or false"],
};

/** Throw one in `check` to refuse a setting. */
export class SettingError extends Error {
  /**
   * @param {string} key The setting, or "" if no one setting is at fault.
   * @param {string} message
   */
  constructor(key, message) {
    super(message);
    this.key = key;
  }
}

/**
 * Lists the settings for `about`. It runs during the build, and fails that at a wrong declaration.
 * @param {Declared} declared
 */
export function describeSettings(declared) {
  return Object.entries(declared).map(([name, setting]) => {
    refuseUnknown(setting, "option of a setting", ["type", "default", "help"]);
    if (!Object.hasOwn(TYPES, setting.type)) {
      const message = unknown("type", String(setting.type), Object.keys(TYPES));
      throw new TypeError(`the setting ${name} has the ${message}`);
    }
    if (setting.default !== undefined && setting.default !== null) {
      read(name, setting, setting.default);
    }
    return { name, help: String(setting.help ?? ""), extras: [] };
  });
}

/**
 * @template {Declared} D
 * @param {D} declared
 * @param {string} json
 * @returns {Settings<D>}
 */
export function readSettings(declared, json) {
  const given = new Map(Object.entries(JSON.parse(json)));
  for (const key of given.keys()) {
    if (Object.hasOwn(declared, key)) continue;
    throw new SettingError(key, unknown("key", key, Object.keys(declared), GATEWAY_KEYS));
  }
  const values = Object.entries(declared).map(([key, setting]) => {
    if (given.has(key)) return [key, read(key, setting, given.get(key))];
    if (setting.default === undefined) throw new SettingError("", `\`${key}\` is missing`);
    return [key, setting.default === null ? null : read(key, setting, setting.default)];
  });
  return Object.freeze(Object.fromEntries(values));
}

/**
 * @param {string} key
 * @param {Setting} setting
 * @param {unknown} value
 */
function read(key, { type }, value) {
  /** @param {string} wanted */
  const wrong = (wanted) =>
    new SettingError(key, `\`${key}\` must be ${wanted}, not ${JSON.stringify(value)}`);
  const [inJson, inWords] = TYPES[type];
  if (typeof value !== inJson) throw wrong(inWords);
  if (type !== "duration") return value;
  let micros;
  try {
    micros = parseDuration(String(value));
  } catch (error) {
    throw new SettingError(key, /** @type {RangeError} */ (error).message);
  }
  if (micros < 0) throw wrong("0s or longer");
  return micros;
}
