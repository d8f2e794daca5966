import { filter, toNumber } from "./weir/index.js";

export default filter({
  version: "0.1.0",
  summary: "Drops a reading that is too far from the one before it",
  settings: {
    // A setting with no `default` is required.
    max_step: { type: "number", help: "the greatest change from one reading to the next" },
  },

  // Each key, by default each type of each sensor, has a state of its own, which survives a restart.
  state: () => ({ previous: /** @type {number | null} */ (null) }),

  judge(state, event, cx) {
    // A device may send anything, so look before doing sums.
    const value = toNumber(event.data.value);
    if (value === null) return "pass";

    const step = Math.abs(value - (state.previous ?? value));
    state.previous = value;
    // To change the event instead, return { set: { value: 0 }, remove: ["unit"] }.
    return step > cx.settings.max_step ? "drop" : "pass";
  },
});
