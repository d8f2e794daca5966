// Patterns: takes inputs and deadlines in turn to their keys.

import { NOWHERE } from "./deadlines.js";
import { patternNeeds } from "./needs.js";
import { pack } from "./pack.js";
import { checkDefinition, start } from "./plugin.js";
import { makeReport } from "./report.js";
import { wellFormed } from "./text.js";
import { Time, toWit } from "./time.js";
import { Context, eventOf, turnOf } from "./turn.js";
import { unpack, unpackAll } from "./unpack.js";

/** @import { Event } from "./event.js" */
/** @import { Memory } from "./memory.js" */
/** @import { PatternNeeds } from "./needs.js" */
/** @import { Definition, Plugin } from "./plugin.js" */
/** @import { Details, ReportKind } from "./report.js" */
/** @import { Declared, Settings } from "./settings.js" */
/** @import { Batch, Host, Input, Place, Setup } from "./wit.js" */

/** With so many reports in hand a batch is broken off, so that they need not all be in memory. */
const REPORTS_A_CALL = 512;

/**
 * @template {Declared} D
 * @template {object} S
 * @typedef {object} Handlers
 * @property {PatternNeeds | ((settings: Settings<D>) => PatternNeeds)} [needs] What it wants of the
 *   gateway.
 * @property {(state: S, event: Event, cx: PatternContext<Settings<D>>) => void} onEvent An event of
 *   this key has come.
 * @property {(state: S, cx: PatternContext<Settings<D>>) => void} [onDeadline] This key's deadline
 *   has fallen due, and is no longer set.
 */

/**
 * A plugin that turns events and the passing of time into reports. It keeps a state and at most one
 * deadline for each key.
 * @template {Declared} [D={}]
 * @template {object} [S=Record<string, any>]
 * @param {Definition<D, S> & Handlers<D, S>} definition
 * @returns {Plugin}
 */
export function pattern(definition) {
  checkDefinition(definition, "onEvent", ["needs", "onDeadline"]);
  return { kind: "pattern", definition, start: (setup, host) => new Rule(definition, setup, host) };
}

/**
 * @template T
 * @extends {Context<T>}
 */
export class PatternContext extends Context {
  #host;
  #reports;

  /**
   * @param {T} settings
   * @param {Memory<object>} memory
   * @param {Host} host
   * @param {object[]} reports
   */
  constructor(settings, memory, host, reports) {
    super(settings, memory, host);
    this.#host = host;
    this.#reports = reports;
  }

  /**
   * Makes a report for this key, now. An "end" ends what a "begin" began, and needs `needs.ends`.
   * @param {ReportKind} kind
   * @param {Details} details
   */
  report(kind, details = {}) {
    this.#reports.push(makeReport(this.turn, kind, details));
  }

  /** The key's deadline, or null. */
  get deadline() {
    const { place, deadline } = this.turn.entry;
    return place === NOWHERE ? null : Number(deadline);
  }

  /**
   * Sets or moves the key's one deadline. It falls due after every event of its time, and those of
   * one time go in the order in which they were set. A time before now counts as now.
   * @param {number} time In microseconds since 1970 UTC.
   */
  wakeAt(time) {
    const { entry, time: now } = this.turn;
    const wanted = toWit(time);
    this.memory.deadlines.set(entry, wanted < now ? now : wanted, this.memory.turns);
  }

  /** Takes the key's deadline away. */
  cancelDeadline() {
    this.memory.deadlines.cancel(this.turn.entry);
  }

  /**
   * The value now of a context that is in `needs.readsContexts`.
   * @param {string} name
   * @param {unknown} [key]
   * @returns {unknown}
   */
  context(name, key) {
    const { index, time } = this.turn;
    /** @type {Place} */
    const at = index === null ? { tag: "deadline", val: time } : { tag: "input", val: index };
    return unpack(this.#host.context(wellFormed(name), pack(key), at));
  }
}

/**
 * The WIT's `rule`.
 * @template {Declared} D
 * @template {object} S
 */
class Rule {
  #definition;
  #memory;
  #maxKeys;
  #cx;
  /** @type {object[]} */
  #reports = [];
  #evicted = 0;

  /**
   * @param {Definition<D, S> & Handlers<D, S>} definition
   * @param {Setup} setup
   * @param {Host} host
   */
  constructor(definition, setup, host) {
    const { settings, memory, save } = start(definition, setup, host);
    const { needs = {} } = definition;
    const wanted = patternNeeds(typeof needs === "function" ? needs(settings) : needs);
    this.needs = () => wanted;
    this.save = save;
    this.#definition = definition;
    this.#memory = memory;
    this.#maxKeys = setup.limits.keys;
    this.#cx = new PatternContext(settings, memory, host, this.#reports);
  }

  /** @param {Batch} batch */
  advance(batch) {
    this.#evicted = 0;
    const stoppedAfter = this.#work(batch);
    const deadline = this.#memory.deadlines.first()?.deadline ?? null;
    const reports = this.#reports.splice(0);
    return { reports, stoppedAfter, deadline, evicted: this.#evicted, extras: [] };
  }

  /**
   * Works through a batch. If it has to break off, it says how many inputs it took.
   * @param {Batch} batch
   */
  #work({ inputs, bytes, through }) {
    const memory = this.#memory;
    for (let index = 0; index < inputs.length; index++) {
      const input = inputs[index];
      if (!this.#fallDue(dueBefore(input, bytes, through), bytes)) return index;
      if (input.kind === "event") {
        const { entry } = (this.#cx.turn = turnOf(memory, input, index, bytes));
        this.#definition.onEvent(memory.enter(entry), eventOf(input, bytes), this.#cx);
        memory.leave(entry);
      }
      this.#evicted += memory.evict(this.#maxKeys);
    }
    return this.#fallDue(through, bytes) ? null : inputs.length;
  }

  /**
   * Lets the deadlines up to `through` fall due, and says whether there is room for more reports.
   * @param {bigint} through
   * @param {Uint8Array} bytes
   */
  #fallDue(through, bytes) {
    const memory = this.#memory;
    while (this.#reports.length < REPORTS_A_CALL) {
      const entry = memory.deadlines.first();
      if (!entry || entry.deadline > through) return true;
      memory.deadlines.cancel(entry);
      this.#cx.turn = { entry, time: entry.deadline, input: null, index: null, bytes };
      const state = memory.enter(entry);
      this.#definition.onDeadline?.(state, this.#cx);
      memory.leave(entry);
      this.#evicted += memory.evict(this.#maxKeys);
    }
    return false;
  }
}

/**
 * The time of the last deadline that comes before an input.
 * @param {Input} input
 * @param {Uint8Array} bytes
 * @param {bigint} through
 */
function dueBefore({ kind, marks, time, values }, bytes, through) {
  if (kind === "gap") {
    // Deadlines within a gap wait until the news of it has come.
    const [since] = unpackAll(bytes, values);
    if (since instanceof Time && since.micros < time) return toWit(since.micros);
  }
  return marks.late || marks.early ? through : time - 1n;
}
