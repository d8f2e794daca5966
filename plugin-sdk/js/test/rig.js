// Stands in for the gateway, and for what the engine has and Node.js 20 lacks.

import { Buffer } from "node:buffer";
import { exportsOf } from "../weir/exports.js";
import { pack } from "../weir/pack.js";
import { Random } from "../weir/random.js";
import { unpack } from "../weir/unpack.js";

Uint8Array.fromBase64 ??= (text) => new Uint8Array(Buffer.from(text, "base64"));
Uint8Array.prototype.toBase64 ??= function () {
  return Buffer.from(this).toString("base64");
};
Math.random = () => Random.current.next();

export const fromHex = (hex) => new Uint8Array(Buffer.from(hex.replaceAll(" ", ""), "hex"));

/** Starts a plugin through its exports, so that it throws what the bindings would catch. */
export function start(plugin, { settings = {}, keys = 1000, host = {}, ...rest } = {}) {
  const { pattern, filter, decoder } = exportsOf(plugin, host, () => {});
  const resources = { pattern: pattern.Rule, filter: filter.Filter, decoder: decoder.Decoder };
  return resources[plugin.kind].start({
    name: "rule",
    settings: JSON.stringify(settings),
    limits: { keys },
    aggregates: [],
    saved: null,
    ...rest,
  });
}

export function save(running) {
  const chunks = [];
  for (let cursor = 0n; cursor !== null;) {
    const { bytes, next } = running.save(cursor);
    chunks.push(bytes);
    cursor = next;
  }
  return chunks;
}

/** Lays byte arrays end to end. */
export class Bytes {
  #parts = [];
  #length = 0;

  add(bytes) {
    this.#parts.push(bytes);
    this.#length += bytes.length;
    return { start: this.#length - bytes.length, len: bytes.length };
  }

  all() {
    return new Uint8Array(Buffer.concat(this.#parts));
  }
}

export function batch(events, through) {
  const bytes = new Bytes();
  const inputs = events.map(
    ({ kind = "event", time, key = "a", values = [], late, ...fields }) => ({
      kind,
      marks: { late: late === true, early: kind === "gap" },
      time: BigInt(time),
      key: bytes.add(pack(key)),
      values: bytes.add(Buffer.concat(values.map(pack))),
      event: bytes.add(pack({ time, type: "reading", source: key, ...fields })),
    }),
  );
  return { inputs, bytes: bytes.all(), through: BigInt(through) };
}

export const named = (values) => Object.fromEntries(values.map(([k, v]) => [k, unpack(v)]));

/** Gives a rule events, calling again if it breaks off, and returns its reports in short. */
export function feed(rule, events, through) {
  const whole = batch(events, through);
  const reports = [];
  for (;;) {
    const progress = rule.advance(whole);
    for (const { time, key, causes, values } of progress.reports) {
      const ids = causes.map((cause) => unpack(cause).id);
      reports.push({ time: Number(time), key: unpack(key), causes: ids, ...named(values) });
    }
    if (progress.stoppedAfter === null) return reports;
    whole.inputs = whole.inputs.slice(progress.stoppedAfter);
  }
}
