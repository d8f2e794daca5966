// Joins a plugin to the bindings, and decides which exceptions are refusals and which are traps.

import { show } from "./show.js";
import { UnreadableState } from "./saved.js";
import { describeSettings, SettingError } from "./settings.js";
import { wellFormed } from "./text.js";

/** @import { Plugin } from "./plugin.js" */
/** @import { Host, Setup } from "./wit.js" */

/**
 * @param {Plugin} plugin
 * @param {Host} host
 * @param {(host: Host) => void} onStart
 */
export function exportsOf(plugin, host, onStart) {
  if (typeof plugin?.start !== "function") {
    throw new TypeError("plugin.js must export default pattern({…}), filter({…}) or decoder({…})");
  }
  const { version = "", summary = "", settings = {} } = plugin.definition;
  const description = { version, summary, settings: describeSettings(settings), extras: [] };

  /** @param {Plugin["kind"]} kind */
  const resource = (kind) =>
    class {
      /** @param {Setup} setup */
      static start(setup) {
        try {
          onStart(host);
          if (kind !== plugin.kind) {
            throw new SettingError("", `it is a ${plugin.kind}, but build.sh builds a ${kind}`);
          }
          return plugin.start(setup, host);
        } catch (thrown) {
          throw startError(thrown);
        }
      }
    };

  return {
    about: { describe: () => description },
    pattern: { Rule: resource("pattern") },
    filter: { Filter: resource("filter") },
    decoder: { Decoder: resource("decoder") },
  };
}

/**
 * The bindings take whatever `start` throws as its `start-error`, except an Error with no `payload`,
 * at which they print the stack and trap. So every fault of the author's must be one of those.
 * @param {unknown} thrown
 */
function startError(thrown) {
  if (thrown instanceof UnreadableState) return { tag: "unreadable-state" };
  if (thrown instanceof SettingError) {
    const val = { key: wellFormed(thrown.key), message: wellFormed(thrown.message), span: null };
    return { tag: "setting", val };
  }
  return thrown instanceof Error && !("payload" in thrown) ? thrown : new Error(show(thrown));
}
