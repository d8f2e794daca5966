// Runs a filter: takes each event to its key for a verdict.

#include "filter.h"

#include "../cbor.h"
#include "../memory.h"
#include "../text.h"

const abi_started *weir_filter_start(abi_setup *setup) {
    return weir_start(setup, plugin.judge ? NULL : "judge", weir_filter_handle);
}

const abi_filter_needs *weir_filter_needs(weir_instance *filter) {
    static abi_filter_needs out;
    const weir_needs *needs = &filter->setup.needs;
    weir_scratch_reset();
    out = (abi_filter_needs){.values = weir_needed(needs->values),
                             .key = weir_default_key(needs->key, WEIR_BY_TYPE_AND_THING),
                             .accepts_late = needs->accepts_late,
                             .remembers = {needs->remembers > 0, needs->remembers}};
    return &out;
}

static abi_verdict *rewritten(weir_cx *cx) {
    abi_verdict *verdict = ((weir_turn *)cx)->verdict;
    verdict->kind = ABI_REWRITE;
    return verdict;
}

void weir_rewrite(weir_cx *cx, const char *name, weir_value value) {
    abi_verdict *verdict = rewritten(cx);
    *WEIR_PUSH(verdict->set) = weir_named(name, value);
}

void weir_remove(weir_cx *cx, const char *name) {
    abi_verdict *verdict = rewritten(cx);
    *WEIR_PUSH(verdict->remove) = weir_utf8(weir_chars(name));
}

static abi_verdict judge(weir_instance *filter, const abi_input *input, uint32_t index,
                         const uint8_t *bytes) {
    abi_verdict verdict = {.kind = ABI_PASS};
    if (input->kind != ABI_EVENT) return verdict;
    weir_keys *keys = &filter->keys;
    for (weir_key *expired; (expired = weir_deadline_due(keys, weir_just_before(input->time)));) {
        weir_keys_remove(keys, expired);
    }
    weir_turn turn = {.cx = {.settings = filter->setup.settings, .now = input->time},
                      .keys = keys,
                      .input = index,
                      .verdict = &verdict};
    weir_turn_to(&turn, weir_keys_enter(keys, weir_span(input->key, bytes)));
    weir_event event = weir_event_of(input, bytes);
    if (plugin.judge(&turn.cx, &event) == WEIR_DROP) verdict.kind = ABI_DROP;
    weir_keys_settle(keys, turn.key);
    return verdict;
}

const abi_verdicts *weir_filter_judge(weir_instance *filter, abi_input *inputs, size_t count,
                                      uint8_t *bytes, size_t len, weir_time through,
                                      abi_named *extras, size_t extra_count) {
    static abi_verdicts verdicts;
    (void)through;
    weir_scratch_reset();
    verdicts = (abi_verdicts){.each = {weir_scratch(count * sizeof(abi_verdict)), count}};
    for (uint32_t i = 0; i < count; i++) {
        verdicts.each.at[i] = judge(filter, &inputs[i], i, bytes);
        verdicts.evicted += weir_keys_evict(&filter->keys, filter->limits);
    }
    weir_free_list(inputs, count);
    weir_free_list(bytes, len);
    weir_free_named((abi_named_list){extras, extra_count});
    return &verdicts;
}

const abi_chunk *weir_filter_save(weir_instance *filter, uint64_t cursor) {
    return weir_save(filter, cursor);
}

void weir_filter_stop(weir_instance *filter) {
    weir_stop(filter);
}
