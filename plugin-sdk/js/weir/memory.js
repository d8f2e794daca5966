// All that a plugin keeps: its keys in the order of their latest event, with states and deadlines.

import { Deadlines, NOWHERE } from "./deadlines.js";
import { closeEvents } from "./event.js";
import { Random } from "./random.js";
import { show } from "./show.js";
import { restoreState, saveState } from "./state.js";
import { same } from "./values.js";

/** In so many first turns a state is saved for nothing, so that a test finds one that cannot be. */
const TRIAL_TURNS = 256;

/**
 * @typedef {object} Entry
 * @property {string} key Packed, as base64.
 * @property {object | string} state It stays saved text until its key is needed, which makes a
 *   restart quick.
 * @property {number} place Where its deadline is. This and the rest are for `Deadlines` to set.
 * @property {bigint} deadline
 * @property {number} setBy The turn that set the deadline.
 * @property {Entry | null} sooner
 * @property {Entry | null} later
 */

/** @template {object} S */
export class Memory {
  /** @type {Map<string, Entry>} */
  entries = new Map();
  deadlines = new Deadlines();
  /** How many inputs and deadlines have come to a key. */
  turns = 0;
  #fresh;
  #blank;

  /**
   * @param {string} name
   * @param {() => S} fresh Makes the state of a new key.
   */
  constructor(name, fresh) {
    this.random = Random.current = new Random(name);
    this.#fresh = fresh;
    this.#blank = fresh();
    if (typeof this.#blank !== "object" || this.#blank === null || this.#blank === fresh()) {
      throw new TypeError(`state() must make a new object each time, not ${show(this.#blank)}`);
    }
  }

  /**
   * Adds a key as the newest.
   * @param {string} key
   * @param {object | string} state
   */
  add(key, state) {
    /** @type {Entry} */
    const entry = { key, state, place: NOWHERE, deadline: 0n, setBy: 0, sooner: null, later: null };
    this.entries.set(key, entry);
    return entry;
  }

  /**
   * Makes a key the newest, which need not have a state yet.
   * @param {string} key
   */
  renew(key) {
    Random.current = this.random;
    const entry = this.entries.get(key);
    if (!entry) return this.add(key, this.#fresh());
    this.entries.delete(key);
    this.entries.set(key, entry);
    return entry;
  }

  /**
   * Begins a key's turn.
   * @param {Entry} entry
   */
  enter(entry) {
    Random.current = this.random;
    this.turns++;
    if (typeof entry.state === "string") entry.state = restoreState(entry.state);
    return /** @type {S} */ (entry.state);
  }

  /**
   * Ends a key's turn. One with no deadline and the state of a new key takes no memory.
   * @param {Entry} entry
   */
  leave(entry) {
    closeEvents();
    if (this.turns <= TRIAL_TURNS) saveState(entry.state);
    if (entry.place === NOWHERE && same(entry.state, this.#blank)) this.entries.delete(entry.key);
  }

  /**
   * Makes a key as if it had never come.
   * @param {Entry} entry
   */
  reset(entry) {
    this.deadlines.cancel(entry);
    entry.state = this.#fresh();
  }

  /**
   * Lets the longest idle keys go until no more than `limit` are left, and says how many went.
   * @param {number} limit
   */
  evict(limit) {
    const { size } = this.entries;
    if (size <= limit) return 0;
    for (const entry of this.entries.values()) {
      this.deadlines.cancel(entry);
      this.entries.delete(entry.key);
      if (this.entries.size <= limit) break;
    }
    return size - limit;
  }
}
