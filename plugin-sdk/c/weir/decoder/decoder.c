// Runs a decoder: gathers what it makes of each message.

#include "decoder.h"

#include "../cbor.h"
#include "../memory.h"
#include "../text.h"

const abi_started *weir_decoder_start(abi_setup *setup) {
    return weir_start(setup, plugin.decode ? NULL : "decode", weir_decoder_handle);
}

weir_bytes weir_topic_level(const weir_message *message, int index) {
    weir_bytes topic = message->topic;
    if (index < 0) {
        index++;
        for (size_t at = 0; at < topic.len; at++) index += topic.at[at] == '/';
    }
    for (size_t start = 0, at = 0; index >= 0 && at <= topic.len; at++) {
        if (at < topic.len && topic.at[at] != '/') continue;
        if (index-- == 0) return (weir_bytes){topic.at + start, at - start};
        start = at + 1;
    }
    return (weir_bytes){topic.at, 0};
}

void weir_give(weir_cx *cx, weir_value event) {
    abi_decoded *decoded = ((weir_turn *)cx)->decoded;
    if (!decoded->rejected) *WEIR_PUSH(decoded->events) = weir_scratch_copy(weir_packed(event));
}

void weir_reject(weir_cx *cx, const char *format, ...) {
    abi_decoded *decoded = ((weir_turn *)cx)->decoded;
    if (decoded->rejected) return;
    va_list arguments;
    va_start(arguments, format);
    *decoded = (abi_decoded){.rejected = true, .reason = weir_format(format, arguments)};
    va_end(arguments);
}

void weir_problem(weir_cx *cx, const char *format, ...) {
    abi_decoded *decoded = ((weir_turn *)cx)->decoded;
    if (decoded->rejected) return;
    va_list arguments;
    va_start(arguments, format);
    *WEIR_PUSH(decoded->problems) = weir_format(format, arguments);
    va_end(arguments);
}

void *weir_state_of(weir_cx *cx, weir_value key) {
    weir_turn *turn = (weir_turn *)cx;
    weir_key *before = turn->key;
    weir_turn_to(turn, weir_keys_enter(turn->keys, weir_packed(key)));
    if (before && before != turn->key) weir_keys_settle(turn->keys, before);
    return cx->state;
}

static abi_decoded decode(weir_instance *decoder, const abi_message *raw, const uint8_t *bytes) {
    abi_decoded decoded = {0};
    weir_turn turn = {.cx = {.settings = decoder->setup.settings, .now = raw->received},
                      .keys = &decoder->keys,
                      .decoded = &decoded};
    weir_message message = {.topic = weir_span(raw->topic, bytes),
                            .payload = weir_span(raw->payload, bytes),
                            .retained = raw->retained};
    plugin.decode(&turn.cx, &message);
    if (turn.key) weir_keys_settle(turn.keys, turn.key);
    weir_keys_evict(turn.keys, decoder->limits);
    return decoded;
}

const abi_decoded_list *weir_decoder_decode(weir_instance *decoder, abi_message *messages,
                                            size_t count, uint8_t *bytes, size_t len,
                                            abi_named *extras, size_t extra_count) {
    static abi_decoded_list all;
    weir_scratch_reset();
    all = (abi_decoded_list){weir_scratch(count * sizeof(abi_decoded)), count};
    for (size_t i = 0; i < count; i++) all.at[i] = decode(decoder, &messages[i], bytes);
    weir_free_list(messages, count);
    weir_free_list(bytes, len);
    weir_free_named((abi_named_list){extras, extra_count});
    return &all;
}

const abi_chunk *weir_decoder_save(weir_instance *decoder, uint64_t cursor) {
    return weir_save(decoder, cursor);
}

void weir_decoder_stop(weir_instance *decoder) {
    weir_stop(decoder);
}
