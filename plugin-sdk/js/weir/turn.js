// What a pattern or filter can see and do while it works on one key.

import { Event } from "./event.js";
import { Site } from "./site.js";
import { unpack, unpackAll } from "./unpack.js";

/** @import { Entry, Memory } from "./memory.js" */
/** @import { Host, Input, Span } from "./wit.js" */

/**
 * An input or a deadline: one step of the stream.
 * @typedef {object} Turn
 * @property {Entry} entry
 * @property {bigint} time
 * @property {Input | null} input
 * @property {number | null} index Which input of the batch it is.
 * @property {Uint8Array} bytes Those of the batch.
 */

/** @template T */
export class Context {
  /**
   * @param {T} settings
   * @param {Memory<object>} memory
   * @param {Host} host
   */
  constructor(settings, memory, host) {
    /** The values of the settings. Durations are in microseconds. */
    this.settings = settings;
    /** The site model. */
    this.site = new Site(host);
    /** @protected */
    this.memory = memory;
    /**
     * For the helper's own use.
     * @type {Turn}
     */
    this.turn = /** @type {never} */ (null);
  }

  /** The time of the event or deadline, in microseconds since 1970 UTC. */
  get now() {
    return Number(this.turn.time);
  }

  /** @returns {unknown} The key, as the rule's `by` gives it. */
  get key() {
    return unpack(Uint8Array.fromBase64(this.turn.entry.key));
  }

  /** @returns {unknown[]} The values of the expressions in `needs.values`. None at a deadline. */
  get values() {
    const { input, bytes } = this.turn;
    return input ? unpackAll(bytes, input.values) : [];
  }

  /** Whether the event is older than a time that the stream had reached. */
  get late() {
    return this.turn.input?.marks.late ?? false;
  }

  /** Drops the key's state and deadline. Later changes to that state in this call are lost. */
  forget() {
    this.memory.reset(this.turn.entry);
  }
}

/**
 * @param {Memory<object>} memory
 * @param {Input} input
 * @param {number} index
 * @param {Uint8Array} bytes
 * @returns {Turn}
 */
export function turnOf(memory, input, index, bytes) {
  const entry = memory.renew(part(bytes, input.key).toBase64());
  return { entry, time: input.time, input, index, bytes };
}

/**
 * @param {Input} input
 * @param {Uint8Array} bytes
 */
export function eventOf(input, bytes) {
  return new Event(Number(input.time), part(bytes, input.event).toBase64());
}

/**
 * @param {Uint8Array} bytes
 * @param {Span} span
 */
export function part(bytes, { start, len }) {
  return bytes.subarray(start, start + len);
}
