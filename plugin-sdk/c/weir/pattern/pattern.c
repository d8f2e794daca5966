// Runs a pattern: takes inputs and deadlines in turn to their keys.

#include "pattern.h"

#include "../memory.h"

/// With so many reports in hand a batch is broken off, so that they need not all be in memory.
enum { REPORTS_A_CALL = 512 };

const abi_started *weir_pattern_start(abi_setup *setup) {
    return weir_start(setup, plugin.on_event ? NULL : "on_event", weir_pattern_handle);
}

// It does not share an instance, so an author's static variables belong to one rule.
const abi_pattern_needs *weir_pattern_needs(weir_instance *rule) {
    static abi_selector the_rules_on;
    static abi_pattern_needs out;
    const weir_needs *needs = &rule->setup.needs;
    weir_scratch_reset();
    out = (abi_pattern_needs){.selectors = {&the_rules_on, 1},
                              .values = weir_needed(needs->values),
                              .key = weir_default_key(needs->key, WEIR_BY_THING),
                              .accepts_late = needs->accepts_late,
                              .reads_contexts = weir_needed(needs->contexts),
                              .emits = weir_needed(needs->emits),
                              .ends = needs->ends,
                              .remembers = {needs->remembers > 0, needs->remembers}};
    return &out;
}

static weir_turn turn_at(weir_instance *rule, weir_key *key, weir_time now) {
    weir_turn turn = {.cx = {.settings = rule->setup.settings, .now = now}, .keys = &rule->keys};
    weir_turn_to(&turn, key);
    return turn;
}

static void finish(weir_instance *rule, const weir_turn *turn, abi_progress *progress) {
    weir_gather_reports(turn, progress);
    weir_keys_settle(&rule->keys, turn->key);
    progress->evicted += weir_keys_evict(&rule->keys, rule->limits);
}

/// Lets the deadlines up to `through` fall due, and says whether there is room for more reports.
static bool fall_due(weir_instance *rule, weir_time through, abi_progress *progress) {
    while (progress->reports.len < REPORTS_A_CALL) {
        weir_key *key = weir_deadline_due(&rule->keys, through);
        if (!key) return true;
        weir_turn turn = turn_at(rule, key, key->deadline);
        turn.at_deadline = true;
        weir_deadline_clear(&rule->keys, key);
        if (plugin.on_deadline) plugin.on_deadline(&turn.cx);
        finish(rule, &turn, progress);
    }
    return false;
}

/// The time up to which deadlines come before this input.
static weir_time due_before(const abi_input *input, const weir_event *event, weir_time through) {
    // A deadline within a gap waits for the news of it.
    weir_time since = input->time;
    if (input->kind == ABI_GAP) weir_as_time(weir_evaluated(event, 0), &since);
    if (since < input->time) return since;
    return input->marks & (ABI_LATE | ABI_EARLY) ? through : weir_just_before(input->time);
}

const abi_progress *weir_pattern_advance(weir_instance *rule, abi_input *inputs, size_t count,
                                         uint8_t *bytes, size_t len, weir_time through,
                                         abi_named *extras, size_t extra_count) {
    static abi_progress progress;
    weir_scratch_reset();
    progress = (abi_progress){0};
    uint32_t taken = 0;
    for (; taken < count; taken++) {
        const abi_input *input = &inputs[taken];
        weir_event event = weir_event_of(input, bytes);
        if (!fall_due(rule, due_before(input, &event, through), &progress)) break;
        if (input->kind != ABI_EVENT) {
            // Saved state may be past limits that have been lowered since.
            progress.evicted += weir_keys_evict(&rule->keys, rule->limits);
            continue;
        }
        weir_key *key = weir_keys_enter(&rule->keys, weir_span(input->key, bytes));
        weir_turn turn = turn_at(rule, key, input->time);
        turn.input = taken;
        plugin.on_event(&turn.cx, &event);
        finish(rule, &turn, &progress);
    }
    progress.stopped_after.some = taken < count || !fall_due(rule, through, &progress);
    progress.stopped_after.value = taken;
    const weir_key *next = weir_deadline_due(&rule->keys, INT64_MAX);
    progress.deadline.some = next != NULL;
    progress.deadline.value = next ? next->deadline : 0;

    weir_free_list(inputs, count);
    weir_free_list(bytes, len);
    weir_free_named((abi_named_list){extras, extra_count});
    return &progress;
}

const abi_chunk *weir_pattern_save(weir_instance *rule, uint64_t cursor) {
    return weir_save(rule, cursor);
}

void weir_pattern_stop(weir_instance *rule) {
    weir_stop(rule);
}
