// Filters: takes each event to its key's state for a verdict.

import { refuseUnknown } from "./names.js";
import { filterNeeds, texts } from "./needs.js";
import { packNamed } from "./pack.js";
import { checkDefinition, start } from "./plugin.js";
import { show } from "./show.js";
import { Context, eventOf, turnOf } from "./turn.js";
import { isPlain } from "./values.js";

/** @import { Event } from "./event.js" */
/** @import { FilterNeeds } from "./needs.js" */
/** @import { Definition, Plugin } from "./plugin.js" */
/** @import { Declared, Settings } from "./settings.js" */
/** @import { Batch, Host, Setup } from "./wit.js" */

/**
 * An object rewrites the event: it sets these fields or keys of `data`, and then removes those.
 * @typedef {"pass" | "drop" | { set?: Record<string, unknown>, remove?: string[] }} Verdict
 */

/**
 * @template {Declared} D
 * @template {object} S
 * @typedef {object} Handlers
 * @property {FilterNeeds | ((settings: Settings<D>) => FilterNeeds)} [needs] What it wants of the
 *   gateway.
 * @property {(state: S, event: Event, cx: Context<Settings<D>>) => Verdict} judge Passes, drops or
 *   rewrites an event of this key.
 */

const PASS = { tag: "pass" };
const DROP = { tag: "drop" };

/**
 * A plugin that passes, drops or rewrites events before rules see them. It keeps a state for each key.
 * @template {Declared} [D={}]
 * @template {object} [S=Record<string, any>]
 * @param {Definition<D, S> & Handlers<D, S>} definition
 * @returns {Plugin}
 */
export function filter(definition) {
  checkDefinition(definition, "judge", ["needs"]);
  return { kind: "filter", definition, start: (setup, host) => run(definition, setup, host) };
}

/**
 * Makes the WIT's `filter`.
 * @template {Declared} D
 * @template {object} S
 * @param {Definition<D, S> & Handlers<D, S>} definition
 * @param {Setup} setup
 * @param {Host} host
 */
function run(definition, setup, host) {
  const { settings, memory, save } = start(definition, setup, host);
  const { needs = {} } = definition;
  const wanted = filterNeeds(typeof needs === "function" ? needs(settings) : needs);
  const cx = new Context(settings, memory, host);
  const maxKeys = setup.limits.keys;

  /** @param {Batch} batch */
  function judge({ inputs, bytes }) {
    let evicted = 0;
    const each = inputs.map((input, index) => {
      if (input.kind !== "event") return PASS;
      const { entry } = (cx.turn = turnOf(memory, input, index, bytes));
      const verdict = toWit(definition.judge(memory.enter(entry), eventOf(input, bytes), cx));
      memory.leave(entry);
      evicted += memory.evict(maxKeys);
      return verdict;
    });
    return { each, evicted, extras: [] };
  }

  return { needs: () => wanted, judge, save };
}

/** @param {Verdict} verdict */
function toWit(verdict) {
  if (verdict === "pass") return PASS;
  if (verdict === "drop") return DROP;
  if (!isPlain(/** @type {unknown} */ (verdict))) {
    throw new TypeError(
      `judge() must return "pass", "drop" or {set, remove}, not ${show(verdict)}`,
    );
  }
  refuseUnknown(verdict, "part of a rewrite", ["set", "remove"]);
  return { tag: "rewrite", val: { set: packNamed(verdict.set), remove: texts(verdict.remove) } };
}
