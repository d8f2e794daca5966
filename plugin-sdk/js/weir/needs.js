// What a pattern or filter wants of the gateway.

import { refuseUnknown, unknown } from "./names.js";
import { show } from "./show.js";
import { wellFormed } from "./text.js";
import { toWit } from "./time.js";

/**
 * @typedef {object} FilterNeeds
 * @property {string[]} [values] Expressions for the gateway to evaluate, which `cx.values` gives.
 * @property {"all" | "thing" | "source" | "subject" | "type-and-thing" | "zone"} [key] The key when
 *   the configuration has no `by`. By default a pattern's is "thing" and a filter's "type-and-thing".
 * @property {boolean} [acceptsLate] Whether it takes late events, if the configuration does not say.
 * @property {number} [remembers] How far back its state reaches. By default there is no bound.
 */

/**
 * @typedef {object} MoreNeeds
 * @property {boolean} [ends] Whether it reports a "begin" and an "end".
 * @property {string[]} [emits] The types of the events that its reports make.
 * @property {string[]} [readsContexts] The contexts that it reads with `cx.context`.
 * @property {string[]} [setsContexts] The contexts that its reports set.
 */

/** @typedef {FilterNeeds & MoreNeeds} PatternNeeds */

const KEYS = ["all", "thing", "source", "subject", "type-and-thing", "zone"];

/** @param {FilterNeeds} needs */
export function filterNeeds(needs) {
  refuseUnknown(needs, "need", ["values", "key", "acceptsLate", "remembers"]);
  const { values, key = "type-and-thing", acceptsLate, remembers } = needs;
  if (!KEYS.includes(key)) throw new TypeError(unknown("key", key, KEYS));
  return {
    values: texts(values),
    key,
    acceptsLate: Boolean(acceptsLate),
    remembers: remembers === undefined ? null : toWit(remembers),
    extras: [],
  };
}

/** @param {PatternNeeds} needs */
export function patternNeeds({ ends, emits, readsContexts, setsContexts, ...rest }) {
  return {
    ...filterNeeds({ key: "thing", ...rest }),
    selectors: [{ text: null, evenLate: false }],
    names: [],
    readsContexts: texts(readsContexts),
    watchesContexts: false,
    setsContexts: texts(setsContexts),
    emits: texts(emits),
    ends: Boolean(ends),
    onlySelects: false,
    canBeImmediate: false,
    // Rules in one instance would share the variables of the author's module.
    sharesInstance: false,
  };
}

/** @param {string[]} [list] */
export function texts(list = []) {
  if (!Array.isArray(list)) throw new TypeError(`expected a list of texts, not ${show(list)}`);
  return list.map(wellFormed);
}
