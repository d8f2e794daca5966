// Times and durations are numbers of microseconds, which are exact from the year 1685 to 2255.

export const MILLISECOND = 1000;
export const SECOND = 1000 * MILLISECOND;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = new Map(
  Object.entries({ d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: MILLISECOND, us: 1, µs: 1 }),
);

/** The greatest number that fits a signed integer of 64 bits. */
const MOST = 2 ** 63 - 1024;

class Micros {
  /** @param {number} micros */
  constructor(micros) {
    this.micros = micros;
  }

  valueOf() {
    return this.micros;
  }
}

/** A value that the gateway knows to be a time: microseconds since 1970 UTC. */
export class Time extends Micros {}

/** A value that the gateway knows to be a duration, in microseconds. */
export class Duration extends Micros {}

/**
 * The nearest time or duration that the WIT has.
 * @param {number} micros
 */
export function toWit(micros) {
  if (typeof micros !== "number" || Number.isNaN(micros)) {
    throw new TypeError(`a time or duration must be a number of microseconds, not ${micros}`);
  }
  return BigInt(Math.round(micros > MOST ? MOST : micros < -MOST ? -MOST : micros));
}

/**
 * Reads "500ms", "1h30m", "1.5s" or "-30s", as the gateway does.
 * @param {string} text
 * @throws {RangeError}
 */
export function parseDuration(text) {
  const quoted = JSON.stringify(text);
  const trimmed = text.trim();
  const part = /([\d.]+)\s*(\p{Alphabetic}+)\s*/uy;
  part.lastIndex = /^[-+]/.test(trimmed) ? 1 : 0;
  let total = 0;
  do {
    const [, count, unit] = part.exec(trimmed) ?? [];
    const micros = Number(count) * (UNITS.get(unit ?? "") ?? NaN);
    if (Number.isNaN(micros)) {
      throw new RangeError(
        `${quoted} is not a duration; write one like 500ms, 5s, 2m, 1h30m or 7d`,
      );
    }
    total += Math.round(micros);
    if (total > MOST) throw new RangeError(`${quoted} is too long a duration`);
  } while (part.lastIndex < trimmed.length);
  return trimmed.startsWith("-") ? 0 - total : total;
}
