// What the three kinds of plugin share: how one is declared, and how it starts.

import { Memory } from "./memory.js";
import { refuseUnknown } from "./names.js";
import { restore, saver } from "./saved.js";
import { readSettings, SettingError } from "./settings.js";
import { Site } from "./site.js";

/** @import { Declared, Settings } from "./settings.js" */
/** @import { Host, Setup } from "./wit.js" */

/**
 * @template {Declared} D
 * @template {object} S
 * @typedef {object} Definition
 * @property {string} [version] Its own version, for `weir plugin inspect`.
 * @property {string} [summary] What it does, in a line.
 * @property {D} [settings] The keys that it takes. Any other is refused.
 * @property {(settings: Settings<D>, site: Site) => void} [check] Throws a `SettingError` at
 *   settings that it cannot work with.
 * @property {() => S} [state] Makes the state of a new key. Without it, that is `{}`.
 * @property {number} [stateVersion] Raise it from 1 when the state's shape changes. A saved state of
 *   another version is not used.
 */

/**
 * @typedef {object} Plugin
 * @property {"pattern" | "filter" | "decoder"} kind
 * @property {{ version?: string, summary?: string, settings?: Declared }} definition
 * @property {(setup: Setup, host: Host) => object} start Makes the WIT's resource.
 */

const OPTIONS = ["version", "summary", "settings", "check", "state", "stateVersion"];

/**
 * Fails the build at a definition that cannot work.
 * @param {Record<string, unknown>} definition
 * @param {string} handler The function that it must have.
 * @param {string[]} more The other options of its kind.
 */
export function checkDefinition(definition, handler, more = []) {
  refuseUnknown(definition, "option", [...OPTIONS, handler, ...more]);
  if (typeof definition[handler] !== "function") throw new TypeError(`${handler}() is missing`);
  for (const [name, option] of Object.entries(definition)) {
    if (typeof option === "function" && Symbol.toStringTag in option) {
      throw new TypeError(`${name}() cannot be async or a generator: nothing would wait for it`);
    }
  }
}

/**
 * @template {Declared} D
 * @template {object} S
 * @param {Definition<D, S>} definition
 * @param {Setup} setup
 * @param {Host} host
 */
export function start(definition, setup, host) {
  const { state = () => /** @type {S} */ ({}), stateVersion = 1 } = definition;
  const settings = readSettings(definition.settings ?? /** @type {D} */ ({}), setup.settings);
  const memory = new Memory(setup.name, state);
  definition.check?.(settings, new Site(host));
  if (setup.aggregates.length > 0) {
    const message = `this plugin cannot work out an aggregate such as \`${setup.aggregates[0]}\``;
    throw new SettingError("", message);
  }
  if (setup.saved) restore(memory, stateVersion, setup.saved);
  return { settings, memory, save: saver(memory, stateVersion) };
}
