#include "../weir/decoder/decoder.h"
#include "rig.h"

/// For each letter of the payload, gives how often it has come.
static void decode(weir_cx *cx, const weir_message *message) {
    for (size_t i = 0; i < message->payload.len; i++) {
        uint8_t letter = message->payload.at[i];
        if (letter == '?') weir_problem(cx, "byte %zu is unclear", i);
        if (letter == '!') weir_reject(cx, "byte %zu is \xff", i);
        if (letter < 'a') continue;
        int64_t *count = weir_state_of(cx, weir_integer(letter));
        weir_give(cx, weir_integer(++*count));
    }
}

const weir_plugin plugin = {.state_size = sizeof(int64_t), .decode = decode};

static abi_decoded decoded(weir_instance *decoder, const char *payload) {
    batch.len = 0;
    abi_message message = {.payload = add_bytes(weir_chars(payload))};
    const abi_decoded_list *all =
        weir_decoder_decode(decoder, lower(&message, sizeof message), 1,
                            lower(batch.bytes, batch.len), batch.len, an_extra(), 1);
    CHECK(all->len == 1);
    return all->at[0];
}

static void a_problem_costs_a_part_and_a_rejection_all(void) {
    weir_instance *decoder = started(weir_decoder_start(setup_of("{}")));
    abi_decoded found = decoded(decoder, "aa?ba");
    CHECK(!found.rejected && found.events.len == 4 && is_text(found.events.at[3], "\x03"));
    CHECK(found.problems.len == 1 && is_text(found.problems.at[0], "byte 2 is unclear"));
    found = decoded(decoder, "a!?a!");
    CHECK(found.rejected && is_text(found.reason, "byte 1 is \uFFFD"));
    found = decoded(decoder, "");
    CHECK(!found.rejected && found.events.len == 0);
    weir_decoder_stop(decoder);
}

static void state_is_saved_and_kept_within_the_limit(void) {
    weir_instance *decoder = started(weir_decoder_start(setup_of("{}")));
    decoder->limits.keys = 2;
    decoded(decoder, "abac");
    decoder = started(weir_decoder_start(setup_after(decoder, "{}")));
    abi_decoded found = decoded(decoder, "ab");
    CHECK(is_text(found.events.at[0], "\x03") && is_text(found.events.at[1], "\x01"));
    weir_decoder_stop(decoder);
}

static void levels_of_a_topic_count_from_either_end(void) {
    const weir_message message = {.topic = BYTES("a//bc")};
    const char *levels[] = {"", "a", "", "bc", "a", "", "bc", ""};
    for (int i = -4; i < 4; i++) CHECK(is_text(weir_topic_level(&message, i), levels[i + 4]));
    CHECK(is_text(weir_topic_level(&(weir_message){.topic = BYTES("a/")}, -1), ""));
}

int main(void) {
    a_problem_costs_a_part_and_a_rejection_all();
    state_is_saved_and_kept_within_the_limit();
    levels_of_a_topic_count_from_either_end();
}
