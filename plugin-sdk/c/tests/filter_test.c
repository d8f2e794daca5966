#include "../weir/filter/filter.h"
#include "rig.h"

/// Passes a key's first event, numbers its second and drops the rest, until it is silent for 10.
static weir_verdict judge(weir_cx *cx, const weir_event *event) {
    int64_t *count = cx->state;
    weir_wake_in(cx, 10);
    if (++*count == 1) return WEIR_PASS;
    weir_rewrite(cx, "count", weir_integer(*count));
    weir_rewrite(cx, "second", weir_evaluated(event, 1));
    weir_remove(cx, "raw");
    return *count == 2 ? WEIR_PASS : WEIR_DROP;
}

const weir_plugin plugin = {.state_size = sizeof(int64_t), .judge = judge};

static void a_key_is_judged_by_its_state_until_that_expires(void) {
    weir_instance *filter = started(weir_filter_start(setup_of("{}")));
    CHECK(weir_filter_needs(filter)->key == 4 && !weir_filter_needs(filter)->remembers.some);
    add_event(0, 1, WEIR_NULL)->kind = ABI_START;
    add_event(0, 1, WEIR_NULL);
    add_event(10, 1, WEIR_NULL)->values = add_bytes(BYTES("\x81\x01\x61z"));
    add_event(20, 1, WEIR_NULL);
    add_event(31, 1, WEIR_NULL);
    const abi_verdicts *verdicts = weir_filter_judge(filter, BATCH(0, 31));
    const uint8_t kinds[] = {ABI_PASS, ABI_PASS, ABI_REWRITE, ABI_DROP, ABI_PASS};
    CHECK(verdicts->each.len == LEN(kinds) && verdicts->evicted == 0);
    for (size_t i = 0; i < LEN(kinds); i++) CHECK(verdicts->each.at[i].kind == kinds[i]);
    abi_verdict rewrite = verdicts->each.at[2];
    CHECK(rewrite.set.len == 2 && is_text(rewrite.set.at[1].name, "second"));
    CHECK(is_value(rewrite.set.at[1].value, weir_text("z")));
    CHECK(rewrite.remove.len == 1 && is_text(rewrite.remove.at[0], "raw"));
    weir_filter_stop(filter);
}

static void the_longest_idle_key_goes_even_after_a_restart(void) {
    weir_instance *filter = started(weir_filter_start(setup_of("{}")));
    filter->limits.keys = 2;
    batch.count = batch.len = 0;
    const int keys[] = {1, 2, 1, 3, 1, 2};
    for (size_t i = 0; i < 3; i++) add_event(0, keys[i], WEIR_NULL);
    CHECK(weir_filter_judge(filter, BATCH(0, 0))->evicted == 0);
    filter = started(weir_filter_start(setup_after(filter, "{}")));
    for (size_t i = 3; i < 6; i++) add_event(0, keys[i], WEIR_NULL);
    const abi_verdicts *verdicts = weir_filter_judge(filter, BATCH(3, 0));
    CHECK(verdicts->evicted == 2);
    CHECK(verdicts->each.at[1].kind == ABI_DROP && verdicts->each.at[2].kind == ABI_PASS);
    weir_filter_stop(filter);
}

int main(void) {
    a_key_is_judged_by_its_state_until_that_expires();
    the_longest_idle_key_goes_even_after_a_restart();
}
