import { pattern, same } from "./weir/index.js";

/** @import { Event } from "./weir/index.js" */

export default pattern({
  version: "0.1.0",
  summary: "Reports a sensor whose value has stopped changing",
  settings: {
    // A setting with no `default` is required.
    after: { type: "duration", help: "how long the value must stay the same" },
  },

  // Each key, by default each sensor, has a state of its own, which survives a restart.
  state: () => ({ since: /** @type {Event | null} */ (null) }),

  onEvent(state, event, cx) {
    if (state.since && same(state.since.data.value, event.data.value)) return;
    state.since = event;
    // Times and durations are microseconds. A key has one deadline, so this moves it.
    cx.wakeAt(event.time + cx.settings.after);
  },

  onDeadline(state, cx) {
    // The causes explain the alert, and the rule's templates read the last of them.
    cx.report("moment", { causes: [state.since] });
  },
});
