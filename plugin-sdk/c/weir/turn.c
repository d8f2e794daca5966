// What a plugin of any kind can do while it works on one key.

#include <stdlib.h>
#include <string.h>

#include "cbor.h"
#include "instance.h"
#include "memory.h"
#include "text.h"

void weir_turn_to(weir_turn *turn, weir_key *key) {
    turn->key = key;
    turn->cx.state = key->state;
    turn->cx.key = (weir_value){key->bytes};
}

weir_event weir_event_of(const abi_input *input, const uint8_t *bytes) {
    return (weir_event){.time = input->time,
                        .late = input->marks & ABI_LATE,
                        .packed = {weir_span(input->event, bytes)},
                        .evaluated = weir_span(input->values, bytes)};
}

/// Address 0 is ordinary memory in Wasm, so going on without a key would not trap by itself.
static weir_turn *keyed(weir_cx *cx) {
    weir_turn *turn = (weir_turn *)cx;
    if (turn->key) return turn;
    weir_log(WEIR_ERROR, "a decoder has no key until it calls weir_state_of");
    abort();
}

weir_held weir_hold(weir_cx *cx, const weir_event *event) {
    weir_turn *turn = keyed(cx);
    size_t slot = 0;
    while (slot < turn->key->slot_count && turn->key->slots[slot]) slot++;
    return weir_held_put(turn->keys, turn->key, slot, event);
}

const weir_event *weir_recall(weir_cx *cx, weir_held held) {
    return weir_held_get(keyed(cx)->key, held);
}

void weir_wake_at(weir_cx *cx, weir_time time) {
    weir_turn *turn = keyed(cx);
    weir_deadline_set(turn->keys, turn->key, time, ++turn->keys->turns);
}

void weir_wake_in(weir_cx *cx, weir_duration wait) {
    weir_time time = 0;
    if (__builtin_add_overflow(cx->now, wait, &time)) time = wait < 0 ? INT64_MIN : INT64_MAX;
    weir_wake_at(cx, time);
}

void weir_cancel(weir_cx *cx) {
    weir_turn *turn = keyed(cx);
    weir_deadline_clear(turn->keys, turn->key);
}

void weir_forget(weir_cx *cx) {
    weir_turn *turn = keyed(cx);
    memset(turn->key->state, 0, turn->keys->state_size);
    weir_cancel(cx);
}

void weir_log(weir_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weir_bytes line = weir_format(format, arguments);
    va_end(arguments);
    weir_host_log(level, line.at, line.len);
}

/// Moves the gateway's answer to scratch space.
static weir_value answer(weir_bytes bytes) {
    weir_value value = {weir_scratch_copy(bytes)};
    weir_free_list(bytes.at, bytes.len);
    return value;
}

weir_value weir_attribute(weir_section section, weir_value name, const char *attribute) {
    weir_bytes text, wanted = weir_utf8(weir_chars(attribute)), bytes;
    if (!weir_as_text(name, &text)) return WEIR_NULL;
    weir_host_attribute(section, text.at, text.len, wanted.at, wanted.len, &bytes);
    return answer(bytes);
}

weir_value weir_context(weir_cx *cx, const char *name, weir_value key) {
    const weir_turn *turn = (weir_turn *)cx;
    weir_bytes text = weir_utf8(weir_chars(name)), packed = weir_packed(key), bytes;
    weir_host_context(text.at, text.len, packed.at, packed.len, turn->at_deadline,
                      turn->at_deadline ? cx->now : turn->input, &bytes);
    return answer(bytes);
}
