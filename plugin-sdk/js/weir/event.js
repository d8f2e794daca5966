// Events as a plugin gets and keeps them. They stay packed; only what is read is unpacked.

import { unpack, unpackEntry } from "./unpack.js";

/**
 * What has been unpacked in this turn. Nothing stays longer, so a held event takes little memory,
 * and is the same whether or not it has been saved and restored.
 * @type {Map<Event, { bytes: Uint8Array, data?: Record<string, unknown> }>}
 */
const opened = new Map();

/** An event from the gateway. Put it in the state to hold it, and give it as a report's cause. */
export class Event {
  #time;
  #packed;

  /**
   * @param {number} time
   * @param {string} packed Its bytes as base64, which is the engine's smallest and fastest form.
   */
  constructor(time, packed) {
    this.#time = time;
    this.#packed = packed;
  }

  /** When it happened, in microseconds since 1970 UTC. */
  get time() {
    return this.#time;
  }

  /** Its bytes as base64. */
  get packed() {
    return this.#packed;
  }

  /**
   * Its readings. Changing them does not change the event.
   * @returns {Readonly<Record<string, unknown>>}
   */
  get data() {
    const open = this.#open();
    return (open.data ??= unpackEntry(open.bytes, "data") ?? {});
  }

  /** @returns {string} */
  get type() {
    return this.#field("type");
  }

  /** @returns {string} */
  get source() {
    return this.#field("source");
  }

  /** @returns {string | null} */
  get id() {
    return this.#field("id");
  }

  /** @returns {string | null} */
  get subject() {
    return this.#field("subject");
  }

  /** @returns {string | null} */
  get zone() {
    return this.#field("zone");
  }

  /** @returns {Record<string, number | string> | null} */
  get position() {
    return this.#field("position");
  }

  /**
   * All its fields.
   * @returns {Record<string, unknown>}
   */
  toJSON() {
    const fields = unpack(this.#open().bytes);
    delete fields.seal;
    return fields;
  }

  /** @param {string} name */
  #field(name) {
    return unpackEntry(this.#open().bytes, name) ?? null;
  }

  #open() {
    let open = opened.get(this);
    if (!open) opened.set(this, (open = { bytes: Uint8Array.fromBase64(this.#packed) }));
    return open;
  }
}

/** Ends a turn. */
export function closeEvents() {
  if (opened.size > 0) opened.clear();
}
