// A console that writes to the gateway's log.

import { show } from "./show.js";
import { wellFormed } from "./text.js";

/** @import { Host, Level } from "./wit.js" */

export class Console {
  /** @type {Host | null} */
  #host = null;

  /**
   * A module's top level runs during the build, when there is no gateway to write to.
   * @type {[Level, string][]}
   */
  #waiting = [];

  debug = this.#writer("debug");
  log = this.#writer("info");
  info = this.#writer("info");
  warn = this.#writer("warn");
  error = this.#writer("error");

  /** @param {Host} host */
  open = (host) => {
    this.#host = host;
    for (const [level, line] of this.#waiting.splice(0)) host.log(level, line);
  };

  /**
   * @param {Level} level
   * @returns {(...values: unknown[]) => void}
   */
  #writer(level) {
    return (...values) => {
      const words = values.map((value) => (typeof value === "string" ? value : show(value)));
      const line = wellFormed(words.join(" "));
      if (this.#host) this.#host.log(level, line);
      else this.#waiting.push([level, line]);
    };
  }
}
