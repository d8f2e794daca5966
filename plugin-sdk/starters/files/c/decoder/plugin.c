#include "weir/weir.h"

typedef struct {
    const char *type;
} settings;

// To remember something of each device, set .state_size below and call weir_state_of.
static void decode(weir_cx *cx, const weir_message *message) {
    const settings *set = cx->settings;
    weir_bytes payload = message->payload;
    if (payload.len != 2) {
        // The gateway counts the message, and publishes this reason on `rejected`.
        weir_reject(cx, "it has %zu bytes, not 2", payload.len);
        return;
    }
    int16_t hundredths = (int16_t)(payload.at[0] << 8 | payload.at[1]);

    // A message may give any number of events. One with no time has that of its arrival.
    weir_value source = weir_text_of(weir_topic_level(message, -1));
    weir_value data = WEIR_MAP({"value", weir_number(hundredths / 100.0)});
    weir_give(cx, WEIR_MAP({"type", weir_text(set->type)}, {"source", source}, {"data", data}));
}

const weir_plugin plugin = {
    .version = "0.1.0",
    .summary = "Reads two bytes as a signed number of hundredths",
    .settings = WEIR_SETTINGS(WEIR_SETTING(settings, type, "temperature", "the events' type")),
    .decode = decode,
};
