#include "weir/weir.h"

typedef struct {
    weir_duration after;
} settings;

// Each key, such as a sensor, has one of these. It starts as zeros, and is saved for you.
typedef struct {
    weir_held since;
} state;

static void on_event(weir_cx *cx, const weir_event *event) {
    const settings *set = cx->settings;
    state *key = cx->state;
    const weir_event *since = weir_recall(cx, key->since);
    if (since && weir_equal(weir_data(since, "value"), weir_data(event, "value"))) return;
    // An event is kept for as long as the state holds it. There is nothing to free.
    key->since = weir_hold(cx, event);
    // A key has one deadline, so this replaces the one before.
    weir_wake_in(cx, set->after);
}

static void on_deadline(weir_cx *cx) {
    const state *key = cx->state;
    // The rule in weir.toml says what a report becomes: an alert, an event or both.
    weir_draft *report = weir_report(cx, WEIR_MOMENT);
    weir_cause(report, weir_recall(cx, key->since));
}

const weir_plugin plugin = {
    .version = "0.1.0",
    .summary = "Reports a value that has stopped changing",
    .settings = WEIR_SETTINGS(
        WEIR_SETTING(settings, after, WEIR_REQUIRED, "how long the value may stay the same")),
    .state_size = sizeof(state),
    .state_version = 1, // Raise it when `state` changes.
    .on_event = on_event,
    .on_deadline = on_deadline,
};
