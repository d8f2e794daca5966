// Decoders: takes each message to the author's function, and packs the events that it gives.

import { pack } from "./pack.js";
import { checkDefinition, start } from "./plugin.js";
import { show } from "./show.js";
import { Site } from "./site.js";
import { fromUtf8, toUtf8, wellFormed } from "./text.js";
import { Time } from "./time.js";
import { part } from "./turn.js";
import { isPlain } from "./values.js";

/** @import { Definition, Plugin } from "./plugin.js" */
/** @import { Declared, Settings } from "./settings.js" */
/** @import * as wit from "./wit.js" */

/**
 * An input event. The source fills in what it lacks. A `time` that is a number is in microseconds.
 * @typedef {{ type?: string, time?: number | Time | Date | string, source?: string,
 *   subject?: string, zone?: string, data?: Record<string, unknown>, [field: string]: unknown
 * }} Decoded
 */

/**
 * @template T, S
 * @typedef {object} DecoderContext
 * @property {T} settings The values of the settings. Durations are in microseconds.
 * @property {S} state The one state of the whole decoder. A rejection does not undo a change to it.
 * @property {Site} site The site model.
 * @property {(why: string) => void} problem Rejects a part of the message. The rest still counts.
 * @property {(topic: string, payload: string | Uint8Array) => void} publish Asks the gateway to
 *   publish a message.
 */

/**
 * @template {Declared} D
 * @template {object} S
 * @typedef {object} Handlers
 * @property {(message: Message, cx: DecoderContext<Settings<D>, S>) => Decoded | Decoded[]} decode
 *   Gives the events in a message, or throws a `Rejection`.
 */

/** Throw one in `decode` to reject the whole message. Any other exception is the plugin's fault. */
export class Rejection extends Error {}

/** One MQTT message. */
export class Message {
  /**
   * @param {wit.Message} message
   * @param {Uint8Array} bytes
   */
  constructor({ topic, payload, received, retained }, bytes) {
    this.topic = fromUtf8(part(bytes, topic));
    /** It has a buffer of its own. */
    this.payload = part(bytes, payload).slice();
    /** When it arrived, in microseconds since 1970 UTC. */
    this.received = Number(received);
    this.retained = retained;
  }

  /** The payload, for reading binary numbers. */
  get view() {
    return new DataView(this.payload.buffer);
  }

  /** The payload as text, less a byte order mark. If it is not UTF-8, the message is rejected. */
  get text() {
    try {
      const text = fromUtf8(this.payload);
      return text.startsWith("\ufeff") ? text.slice(1) : text;
    } catch {
      throw new Rejection("it is not UTF-8 text");
    }
  }
}

/**
 * A plugin that turns the bytes of messages into events.
 * @template {Declared} [D={}]
 * @template {object} [S=Record<string, any>]
 * @param {Definition<D, S> & Handlers<D, S>} definition
 * @returns {Plugin}
 */
export function decoder(definition) {
  checkDefinition(definition, "decode");
  return { kind: "decoder", definition, start: (setup, host) => run(definition, setup, host) };
}

/**
 * Makes the WIT's `decoder`.
 * @template {Declared} D
 * @template {object} S
 * @param {Definition<D, S> & Handlers<D, S>} definition
 * @param {wit.Setup} setup
 * @param {wit.Host} host
 */
function run(definition, setup, host) {
  const { settings, memory, save } = start(definition, setup, host);
  const site = new Site(host);

  /** @param {Message} message */
  function decodeOne(message) {
    /** @type {string[]} */
    const problems = [];
    /** @type {{ topic: string, payload: Uint8Array }[]} */
    const requests = [];
    const entry = memory.renew("");
    let result;
    try {
      const decoded = definition.decode(message, {
        settings,
        site,
        state: memory.enter(entry),
        problem: (why) => problems.push(wellFormed(why)),
        publish: (topic, payload) =>
          requests.push({
            topic: wellFormed(topic),
            payload: payload instanceof Uint8Array ? payload.slice() : toUtf8(payload),
          }),
      });
      const events = Array.isArray(decoded) ? decoded.map(packEvent) : [packEvent(decoded)];
      result = { tag: "ok", val: { events, problems, requests, extras: [] } };
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      result = { tag: "err", val: wellFormed(error.message) };
    }
    memory.leave(entry);
    return result;
  }

  /**
   * @param {wit.Message[]} messages
   * @param {Uint8Array} bytes
   */
  const decode = (messages, bytes) => messages.map((raw) => decodeOne(new Message(raw, bytes)));
  return { decode, save };
}

/** @param {Decoded} event */
function packEvent(event) {
  if (!isPlain(event)) {
    throw new TypeError(`decode() must return an event or a list of them, not ${show(event)}`);
  }
  // The gateway would guess the unit of a bare number from its size.
  return pack(typeof event.time === "number" ? { ...event, time: new Time(event.time) } : event);
}
