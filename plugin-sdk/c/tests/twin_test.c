// Runs a pattern beside a naive version of it, in batches of any size and through restarts.

#include <sanitizer/allocator_interface.h>

#include "../weir/pattern/pattern.h"
#include "rig.h"

enum { KEYS = 60, MOST_KEYS = 40, MOST_EVENTS = 70, RECENT = 3, CANCEL = 0, FORGET = 1 };

/// A key holds its last few events, and moves their handles about as plain data.
typedef struct {
    weir_held recent[RECENT];
} state;

static void on_event(weir_cx *cx, const weir_event *event) {
    state *key = cx->state;
    memmove(key->recent, key->recent + 1, (RECENT - 1) * sizeof(weir_held));
    key->recent[RECENT - 1] = weir_hold(cx, event);
    int64_t wait = integer(weir_data(event, "wait"));
    weir_wake_in(cx, wait);
    if (wait == CANCEL || wait == FORGET) weir_cancel(cx);
    if (wait == FORGET) *key = (state){0};
}

static void on_deadline(weir_cx *cx) {
    state *key = cx->state;
    weir_draft *report = weir_report(cx, WEIR_MOMENT);
    for (size_t i = 0; i < RECENT; i++) weir_cause(report, weir_recall(cx, key->recent[i]));
    key->recent[0] = (weir_held){0};
}

const weir_plugin plugin = {
    .state_size = sizeof(state), .on_event = on_event, .on_deadline = on_deadline};

/// Events are numbered from 1, and 0 is none.
static struct twin {
    int64_t recent[RECENT];
    weir_time deadline;
} twins[KEYS];

static struct {
    struct twin due[KEYS + 64];
    int key[KEYS + 64];
    size_t count, evicted;
} expected;

static int64_t latest(int key) {
    return twins[key].recent[RECENT - 1];
}

static void fall_due(weir_time through) {
    for (;;) {
        int first = -1;
        for (int key = 0; key < KEYS; key++) {
            weir_time due = twins[key].deadline,
                      best = first < 0 ? through + 1 : twins[first].deadline;
            if (due && (due < best || (first >= 0 && due == best && latest(key) < latest(first)))) {
                first = key;
            }
        }
        if (first < 0) return;
        expected.key[expected.count] = first;
        expected.due[expected.count++] = twins[first];
        twins[first].deadline = twins[first].recent[0] = 0;
    }
}

static void evict(void) {
    for (;; expected.evicted++) {
        int keys = 0, events = 0, oldest = 0;
        for (int key = 0; key < KEYS; key++) {
            if (!latest(key)) continue;
            if (keys++ == 0 || latest(key) < latest(oldest)) oldest = key;
            for (int i = 0; i < RECENT; i++) events += twins[key].recent[i] != 0;
        }
        if (keys <= MOST_KEYS && events <= MOST_EVENTS) return;
        twins[oldest] = (struct twin){0};
    }
}

static void send(weir_time now, int64_t number) {
    int key = (int)roll(KEYS);
    int64_t wait = roll(25);
    add_event(now, key, WEIR_MAP({"wait", weir_integer(wait)}, {"n", weir_integer(number)}));
    fall_due(now - 1);
    struct twin *twin = &twins[key];
    *twin = (struct twin){{twin->recent[1], twin->recent[2], number}, now + wait};
    if (wait == CANCEL) twin->deadline = 0;
    if (wait == FORGET) *twin = (struct twin){0};
    evict();
}

static void compare(const abi_progress *progress) {
    CHECK(progress->reports.len == expected.count && progress->evicted == expected.evicted);
    for (size_t i = 0; i < expected.count; i++) {
        const abi_report *report = &progress->reports.at[i];
        CHECK(report->time == expected.due[i].deadline);
        CHECK(is_value(report->key, weir_integer(expected.key[i])));
        size_t causes = 0;
        for (int j = 0; j < RECENT; j++) {
            if (!expected.due[i].recent[j]) continue;
            CHECK(causes < report->causes.len);
            weir_event cause = {.packed = {report->causes.at[causes++]}};
            CHECK(integer(weir_data(&cause, "n")) == expected.due[i].recent[j]);
        }
        CHECK(causes == report->causes.len);
    }
}

int main(void) {
    abi_setup *setup = setup_of("{}");
    setup->limits = (abi_limits){MOST_KEYS, MOST_EVENTS, 1000};
    weir_instance *rule = started(weir_pattern_start(setup));
    size_t reports = 0, evicted = 0, at_first = __sanitizer_get_current_allocated_bytes();
    weir_time now = 1;
    for (int64_t number = 1; number < 50000;) {
        batch.count = batch.len = expected.count = expected.evicted = 0;
        for (uint32_t count = roll(60); count > 0; count--) send(now += roll(3) == 0, number++);
        fall_due(now - 1);
        compare(weir_pattern_advance(rule, BATCH(0, now - 1)));
        reports += expected.count;
        evicted += expected.evicted;
        CHECK(__sanitizer_get_current_allocated_bytes() < at_first + 200000);
        if (number < 20000 && roll(4) == 0)
            rule = started(weir_pattern_start(setup_after(rule, "{}")));
    }
    CHECK(reports > 1000 && evicted > 1000);
    weir_pattern_stop(rule);
}
