// The site model, as the gateway has it now.

import { unknown } from "./names.js";
import { pack } from "./pack.js";
import { wellFormed } from "./text.js";
import { toWit } from "./time.js";
import { unpack } from "./unpack.js";

/** @import { Host, Section } from "./wit.js" */

const SECTIONS = ["zones", "devices", "subjects"];

export class Site {
  #host;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
  }

  /**
   * The names in a section, in order.
   * @param {Section} section
   */
  names(section) {
    return this.#host.names(known(section));
  }

  /**
   * An attribute of a zone, device or subject, or null.
   * @param {Section} section
   * @param {string} name
   * @param {string} attribute
   * @returns {unknown}
   */
  attribute(section, name, attribute) {
    return unpack(this.#host.attribute(known(section), wellFormed(name), wellFormed(attribute)));
  }

  /**
   * Metres to the edge of a zone, and 0 inside it. Null if the zone has no comparable shape.
   * @param {unknown} position
   * @param {string} zone
   */
  distanceToZone(position, zone) {
    return this.#host.distanceToZone(pack(position), wellFormed(zone));
  }

  /**
   * How many microseconds the site's wall clock is ahead of UTC at a time.
   * @param {number} time
   */
  utcOffset(time) {
    return Number(this.#host.utcOffset(toWit(time)));
  }
}

/** @param {Section} section */
function known(section) {
  if (!SECTIONS.includes(section)) throw new TypeError(unknown("section", section, SECTIONS));
  return section;
}
