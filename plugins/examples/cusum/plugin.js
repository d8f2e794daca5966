// Finds a slow drift from a target, by a cumulative sum (CUSUM) on each side of it.

import { pattern, SettingError, toNumber } from "./weir/index.js";

/** @import { Event } from "./weir/index.js" */

const DIRECTIONS = /** @type {const} */ (["up", "down"]);

/** A sum, and the event at which it left 0. */
const side = () => ({ sum: 0, since: /** @type {Event | null} */ (null) });

export default pattern({
  version: "1.0.0",
  summary: "Reports a value that drifts from its target",
  settings: {
    value: { type: "text", default: "value", help: "the expression to watch" },
    target: { type: "number", help: "what the value should be" },
    slack: { type: "number", help: "how far from the target is still noise" },
    threshold: { type: "number", help: "the sum above which it is drifting" },
    forget: { type: "duration", default: "1h", help: "how long a silent key is kept" },
  },

  check({ slack, threshold, forget }) {
    if (slack < 0) throw new SettingError("slack", "`slack` must be 0 or more");
    if (threshold <= 0) throw new SettingError("threshold", "`threshold` must be more than 0");
    if (forget === 0) throw new SettingError("forget", "`forget` must be longer than 0s");
  },

  needs: (settings) => ({ values: [settings.value], ends: true }),

  state: () => ({ up: side(), down: side(), drifting: /** @type {"up" | "down" | null} */ (null) }),

  onEvent(state, event, cx) {
    const value = toNumber(cx.values[0]);
    if (value === null) return;
    const { target, slack, threshold, forget } = cx.settings;

    /** @type {(side: typeof state.up, step: number) => void} */
    const add = (side, step) => {
      // The cap lets a long drift end soon after the value is back.
      side.sum = Math.min(Math.max(0, side.sum + step - slack), 2 * threshold);
      side.since = side.sum === 0 ? null : (side.since ?? event);
    };
    add(state.up, value - target);
    add(state.down, -(value - target));

    if (state.drifting && state[state.drifting].sum === 0) {
      state.drifting = null;
      cx.report("end");
    }
    const direction = !state.drifting && DIRECTIONS.find((it) => state[it].sum > threshold);
    if (direction) {
      const { sum, since } = state[direction];
      state.drifting = direction;
      cx.report("begin", { causes: [since, event], values: { direction, sum } });
    }
    cx.wakeAt(event.time + forget);
  },

  onDeadline(state, cx) {
    if (state.drifting) cx.report("end");
    cx.forget();
  },
});
