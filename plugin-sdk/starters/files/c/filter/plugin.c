#include <math.h>

#include "weir/weir.h"

typedef struct {
    double max_step;
} settings;

// Each key, here a type of reading from one sensor, has one of these. It starts as zeros.
typedef struct {
    bool heard;
    double previous;
} state;

static weir_verdict judge(weir_cx *cx, const weir_event *event) {
    const settings *set = cx->settings;
    state *key = cx->state;
    double value = 0;
    if (!weir_as_number(weir_data(event, "value"), &value)) return WEIR_PASS;

    bool jumped = key->heard && fabs(value - key->previous) > set->max_step;
    // A dropped reading counts too, or a true step would be dropped for ever.
    key->heard = true;
    key->previous = value;
    // To change an event that passes, call weir_rewrite first.
    return jumped ? WEIR_DROP : WEIR_PASS;
}

const weir_plugin plugin = {
    .version = "0.1.0",
    .summary = "Drops a reading that is too far from the one before",
    .settings = WEIR_SETTINGS(
        WEIR_SETTING(settings, max_step, WEIR_REQUIRED, "the greatest step that is believed")),
    .state_size = sizeof(state),
    .state_version = 1, // Raise it when `state` changes.
    .judge = judge,
};
