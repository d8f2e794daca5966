#include "../weir/pattern/pattern.h"
#include "rig.h"

typedef struct {
    size_t count;
    weir_held events[100];
} state;

/// Holds each event. One with `wait` sets the deadline, and one with `tell` is reported.
static void on_event(weir_cx *cx, const weir_event *event) {
    state *key = cx->state;
    key->events[key->count++] = weir_hold(cx, event);
    weir_duration wait = integer(weir_data(event, "wait"));
    if (wait >= 0) weir_wake_in(cx, wait);
    if (weir_is_null(weir_data(event, "tell"))) return;
    weir_draft *first = weir_report(cx, WEIR_BEGIN);
    weir_report(cx, WEIR_END);
    weir_cause(first, weir_recall(cx, (weir_held){0}));
    weir_cause(first, weir_recall(cx, key->events[key->count - 1]));
    weir_cause(first, event);
    weir_set(first, "context", weir_context(cx, "shift", cx->key));
    weir_set_field(first, "zone", weir_attribute(WEIR_DEVICES, weir_text("d"), "zone"));
    weir_emit(first, "told", weir_field(event, "data"));
}

static void on_deadline(weir_cx *cx) {
    const state *key = cx->state;
    weir_draft *report = weir_report(cx, WEIR_MOMENT);
    for (size_t i = 0; i < key->count; i++) weir_cause(report, weir_recall(cx, key->events[i]));
    weir_set(report, "context", weir_context(cx, "shift", WEIR_NULL));
    weir_forget(cx);
}

const weir_plugin plugin = {
    .state_size = sizeof(state), .on_event = on_event, .on_deadline = on_deadline};

static weir_instance *fresh(void) {
    batch.count = batch.len = 0;
    return started(weir_pattern_start(setup_of("{}")));
}

static abi_input *add_wait(weir_time time, int64_t key, weir_duration wait) {
    return add_event(time, key, WEIR_MAP({"wait", weir_integer(wait)}));
}

static const abi_progress *advance(weir_instance *rule, weir_time through) {
    const abi_progress *progress = weir_pattern_advance(rule, BATCH(0, through));
    batch.count = batch.len = 0;
    return progress;
}

static int64_t time_of(weir_bytes cause) {
    return integer(weir_get((weir_value){cause}, "time"));
}

static void a_report_has_all_that_it_was_given(void) {
    weir_instance *rule = fresh();
    add_event(1, 0, WEIR_NULL)->kind = ABI_START;
    add_event(5, 9, WEIR_MAP({"tell", weir_integer(3)}, {"wait", weir_integer(2)}));
    const abi_progress *progress = advance(rule, 7);
    const abi_report *report = progress->reports.at;
    CHECK(progress->reports.len == 3 && report[0].kind == WEIR_BEGIN && report[1].kind == WEIR_END);
    CHECK(report->time == 5 && report->input.some && report->input.value == 1);
    CHECK(is_value(report->key, weir_integer(9)));
    CHECK(report->causes.len == 1 && time_of(report->causes.at[0]) == 5);
    CHECK(is_text(report->values.at[0].value, "\x84\x65shift\x09\xf4\x01"));
    CHECK(is_text(report->fields.at[0].value, "\x83\x01\x61\x64\x64zone"));
    abi_own_event own = report->own_events.at[0];
    CHECK(is_text(own.type, "told") && own.data.len == 2 && is_text(own.data.at[0].name, "tell"));
    CHECK(report[2].time == 7 && !report[2].input.some);
    CHECK(is_text(report[2].values.at[0].value, "\x84\x65shift\xf6\xf5\x07"));
    CHECK(rule->keys.count == 0 && rule->keys.held == 0 && !progress->deadline.some);
    weir_pattern_stop(rule);
}

static void of_many_causes_the_first_and_last_are_given(void) {
    weir_instance *rule = fresh();
    for (int time = 0; time < 100; time++) add_wait(time, 1, 1);
    const abi_report *report = advance(rule, 100)->reports.at;
    CHECK(report->causes.len == 64 && report->causes_omitted == 36);
    for (int i = 0; i < 64; i++) CHECK(time_of(report->causes.at[i]) == (i < 32 ? i : i + 36));
    weir_pattern_stop(rule);
}

static void late_and_early_inputs_do_not_move_time(void) {
    weir_instance *rule = fresh();
    add_wait(0, 1, 10);
    add_wait(0, 2, 20);
    add_event(3, 1, WEIR_NULL)->marks = ABI_LATE;
    add_event(30, 2, WEIR_NULL)->marks = ABI_EARLY;
    const abi_progress *progress = advance(rule, 10);
    CHECK(progress->reports.len == 1 && progress->reports.at[0].causes.len == 1);
    CHECK(progress->deadline.some && progress->deadline.value == 20);
    abi_input *gap = add_event(40, 0, WEIR_NULL);
    gap->kind = ABI_GAP;
    gap->values = add_bytes(weir_time_value(15).cbor);
    CHECK(advance(rule, 15)->reports.len == 0);
    add_wait(16, 2, INT64_MAX);
    CHECK(advance(rule, 16)->deadline.value == INT64_MAX);
    weir_pattern_stop(rule);
}

static void a_batch_is_broken_off_at_512_reports(void) {
    weir_instance *rule = fresh();
    for (int key = 0; key < 1100; key++) add_wait(0, key, 1);
    add_wait(2, 0, 0);
    const abi_progress *progress = weir_pattern_advance(rule, BATCH(0, 2));
    CHECK(progress->reports.len == 512 && progress->stopped_after.some);
    CHECK(progress->stopped_after.value == 1100);
    progress = weir_pattern_advance(rule, BATCH(1100, 2));
    CHECK(progress->stopped_after.some && progress->stopped_after.value == 0);
    CHECK(is_value(progress->reports.at[0].key, weir_integer(512)));
    progress = weir_pattern_advance(rule, BATCH(1100, 2));
    CHECK(progress->reports.len == 77 && !progress->stopped_after.some);
    weir_pattern_stop(rule);
}

static bool readable(uint32_t version, size_t state_size, abi_bytes_list chunks) {
    weir_keys keys = {.state_size = state_size};
    bool read = weir_keys_restore(&keys, version, chunks);
    weir_keys_free(&keys);
    return read;
}

static void damaged_state_is_refused(void) {
    weir_instance *rule = fresh();
    add_wait(0, 1, 5);
    advance(rule, 0);
    abi_setup *setup = setup_after(rule, "{}");
    abi_bytes_list saved = setup->saved.value;
    CHECK(readable(0, sizeof(state), saved));
    CHECK(!readable(1, sizeof(state), saved) && !readable(0, sizeof(state) + 8, saved));
    CHECK(!readable(0, sizeof(state), (abi_bytes_list){0}));
    uint8_t *bytes = (uint8_t *)saved.at->at;
    for (size_t at = 0; at < saved.at->len; at++) {
        CHECK(!readable(0, sizeof(state), (abi_bytes_list){&(weir_bytes){bytes, at}, 1}));
        bytes[at] ^= 1 << at % 8;
        CHECK(!readable(0, sizeof(state), saved));
        bytes[at] ^= 1 << at % 8;
    }
    bytes[0]++;
    const abi_started *result = weir_pattern_start(setup);
    CHECK(result->failed && result->error.unreadable_state);
}

static void large_state_is_saved_in_chunks_which_must_all_come_back(void) {
    weir_instance *rule = fresh();
    for (int key = 0; key < 700; key++) add_wait(0, key, 1);
    advance(rule, 0);
    abi_setup *setup = setup_after(rule, "{}");
    weir_bytes *chunk = setup->saved.value.at, swapped[] = {chunk[0], chunk[2], chunk[1]};
    CHECK(setup->saved.value.len == 3);
    CHECK(!readable(0, sizeof(state), (abi_bytes_list){chunk, 2}));
    CHECK(!readable(0, sizeof(state), (abi_bytes_list){swapped, 3}));
    rule = started(weir_pattern_start(setup));
    CHECK(rule->keys.count == 700 && rule->keys.held == 700);
    weir_pattern_stop(rule);
}

int main(void) {
    a_report_has_all_that_it_was_given();
    of_many_causes_the_first_and_last_are_given();
    late_and_early_inputs_do_not_move_time();
    a_batch_is_broken_off_at_512_reports();
    damaged_state_is_refused();
    large_state_is_saved_in_chunks_which_must_all_come_back();
}
