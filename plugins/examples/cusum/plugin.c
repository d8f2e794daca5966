// Finds a slow drift from a target, by summing how far readings lie above and below it.

#include <math.h>

#include "weir/weir.h"

typedef struct {
    const char *value;
    double target, slack, threshold;
    weir_duration forget;
} settings;

typedef struct {
    double sum;
    /// The event at which the sum left 0.
    weir_held since;
    bool drifting;
} side;

typedef struct {
    side up, down;
} state;

static void start(weir_setup *setup) {
    const settings *set = setup->settings;
    if (set->slack < 0) weir_refuse(setup, "slack", "`slack` must be 0 or more");
    if (set->threshold <= 0) weir_refuse(setup, "threshold", "`threshold` must be more than 0");
    if (set->forget == 0) weir_refuse(setup, "forget", "`forget` must be longer than 0s");
    setup->needs.values[0] = set->value;
}

static bool is_drifting(const state *key) {
    return key->up.drifting || key->down.drifting;
}

static void add(weir_cx *cx, side *side, double excess, const weir_event *event) {
    const settings *set = cx->settings;
    bool was_zero = side->sum == 0;
    // The cap bounds how long a drift takes to end once the readings are back.
    side->sum = fmin(fmax(0, side->sum + excess - set->slack), 2 * set->threshold);
    if (side->sum > 0) {
        if (was_zero) side->since = weir_hold(cx, event);
        return;
    }
    if (side->drifting) weir_report(cx, WEIR_END);
    side->drifting = false;
    side->since = (weir_held){0};
}

static void begin_if_over(weir_cx *cx, side *side, const char *direction, const weir_event *event) {
    const settings *set = cx->settings;
    if (is_drifting(cx->state) || side->sum <= set->threshold) return;
    side->drifting = true;
    weir_draft *report = weir_report(cx, WEIR_BEGIN);
    weir_set(report, "direction", weir_text(direction));
    weir_set(report, "sum", weir_number(side->sum));
    weir_cause(report, weir_recall(cx, side->since));
    weir_cause(report, event);
}

static void on_event(weir_cx *cx, const weir_event *event) {
    const settings *set = cx->settings;
    state *key = cx->state;
    double value = 0;
    if (!weir_as_number(weir_evaluated(event, 0), &value)) return;
    add(cx, &key->up, value - set->target, event);
    add(cx, &key->down, set->target - value, event);
    begin_if_over(cx, &key->up, "up", event);
    begin_if_over(cx, &key->down, "down", event);
    weir_wake_in(cx, set->forget);
}

static void on_deadline(weir_cx *cx) {
    if (is_drifting(cx->state)) weir_report(cx, WEIR_END);
    weir_forget(cx);
}

const weir_plugin plugin = {
    .version = "1.0.0",
    .summary = "Reports a value that drifts from its target",
    .settings = WEIR_SETTINGS(
        WEIR_SETTING(settings, value, "value", "the expression to watch"),
        WEIR_SETTING(settings, target, WEIR_REQUIRED, "what the value should be"),
        WEIR_SETTING(settings, slack, WEIR_REQUIRED, "how far off a reading may be and not count"),
        WEIR_SETTING(settings, threshold, WEIR_REQUIRED, "the sum above which it is a drift"),
        WEIR_SETTING(settings, forget, "1h", "the silence after which a thing is forgotten")),
    .state_size = sizeof(state),
    .state_version = 1,
    .needs = {.ends = true},
    .start = start,
    .on_event = on_event,
    .on_deadline = on_deadline,
};
