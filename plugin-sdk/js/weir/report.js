// Turns what an author reports into the WIT's record.

import { Event } from "./event.js";
import { refuseUnknown, unknown } from "./names.js";
import { pack, packNamed } from "./pack.js";
import { show } from "./show.js";
import { wellFormed } from "./text.js";

/** @import { Turn } from "./turn.js" */

/** @typedef {"moment" | "begin" | "end"} ReportKind */

/** @typedef {{ source?: unknown, subject?: unknown, zone?: unknown, position?: unknown }} Fields */

/**
 * @typedef {object} Details
 * @property {readonly (Event | null | undefined)[]} [causes] In the order in which they came.
 *   Repeats and nulls are passed over. Bare names in templates read the last.
 * @property {Record<string, unknown>} [values] For templates to read by name.
 * @property {Fields} [fields] In place of those of the causes.
 * @property {({ type: string, data?: Record<string, unknown> } & Fields)[]} [emit] Events of its
 *   own, of the types in `needs.emits`.
 * @property {{ name: string, key?: unknown, value: unknown }[]} [contexts] Values for the contexts
 *   in `needs.setsContexts`.
 * @property {boolean} [uncertain] Whether it rests on an order or absence that is not sure.
 */

const KINDS = ["moment", "begin", "end"];
const DETAILS = ["causes", "values", "fields", "emit", "contexts", "uncertain"];
const FIELDS = ["source", "subject", "zone", "position"];

/** Of more causes than twice this, the gateway lists only so many from each end. */
const CAUSES_AT_EACH_END = 32;

/**
 * @param {Turn} turn
 * @param {ReportKind} kind
 * @param {Details} details
 */
export function makeReport(turn, kind, details) {
  if (!KINDS.includes(kind)) throw new TypeError(unknown("kind of report", String(kind), KINDS));
  refuseUnknown(details, "part of a report", DETAILS);
  const { causes = [], values, fields = {}, emit = [], contexts = [], uncertain } = details;
  const packed = distinct(causes);
  const omitted = packed.splice(CAUSES_AT_EACH_END, packed.length - 2 * CAUSES_AT_EACH_END);
  return {
    kind,
    time: turn.time,
    key: Uint8Array.fromBase64(turn.entry.key),
    input: turn.index,
    causes: packed.map((event) => Uint8Array.fromBase64(event)),
    causesOmitted: BigInt(omitted.length),
    current: null,
    events: [],
    values: packNamed(values),
    fields: packFields(fields),
    ownEvents: emit.map(({ type, data, ...fields }) => ({
      type: wellFormed(type),
      fields: packFields(fields),
      data: packNamed(data),
    })),
    ownContexts: contexts.map(({ name, key, value }) => ({
      name: wellFormed(name),
      key: pack(key),
      value: pack(value),
    })),
    uncertain: Boolean(uncertain),
    extras: [],
  };
}

/** @param {Iterable<unknown>} causes */
function distinct(causes) {
  /** @type {Set<Event>} */
  const events = new Set();
  for (const cause of causes) {
    if (cause instanceof Event) events.add(cause);
    else if (cause !== null && cause !== undefined) {
      throw new TypeError(`a cause must be an event that the gateway gave, not ${show(cause)}`);
    }
  }
  return [...events].map((event) => event.packed);
}

/** @param {Fields} fields */
function packFields(fields) {
  refuseUnknown(fields, "field", FIELDS);
  return packNamed(fields);
}
