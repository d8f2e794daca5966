// Fills in reports.

#include <string.h>

#include "../cbor.h"
#include "../memory.h"
#include "../text.h"
#include "pattern.h"

/// Of more causes than `MOST_CAUSES`, the gateway lists only so many from each end.
enum { CAUSES_AT_EACH_END = 32, MOST_CAUSES = 2 * CAUSES_AT_EACH_END };

/// Its causes are borrowed until the turn ends, so that those left out are never copied.
struct weir_draft {
    abi_report report;
    weir_draft *next;
};

weir_draft *weir_report(weir_cx *cx, weir_report_kind kind) {
    weir_turn *turn = (weir_turn *)cx;
    weir_draft *draft = weir_scratch(sizeof *draft);
    *draft = (weir_draft){.report = {.kind = (uint8_t)kind,
                                     .time = cx->now,
                                     .key = weir_scratch_copy(turn->key->bytes),
                                     .input = {!turn->at_deadline, turn->input}}};
    *(turn->drafts.last ? &turn->drafts.last->next : &turn->drafts.first) = draft;
    turn->drafts.last = draft;
    return draft;
}

void weir_cause(weir_draft *report, const weir_event *event) {
    if (!event) return;
    abi_bytes_list *causes = &report->report.causes;
    for (size_t i = 0; i < causes->len; i++) {
        if (weir_same(causes->at[i], event->packed.cbor)) return;
    }
    if (causes->len < MOST_CAUSES) {
        *WEIR_PUSH(*causes) = event->packed.cbor;
        return;
    }
    weir_bytes *latter = causes->at + CAUSES_AT_EACH_END;
    memmove(latter, latter + 1, (CAUSES_AT_EACH_END - 1) * sizeof *latter);
    latter[CAUSES_AT_EACH_END - 1] = event->packed.cbor;
    report->report.causes_omitted++;
}

void weir_set(weir_draft *report, const char *name, weir_value value) {
    *WEIR_PUSH(report->report.values) = weir_named(name, value);
}

void weir_set_field(weir_draft *report, const char *name, weir_value value) {
    *WEIR_PUSH(report->report.fields) = weir_named(name, value);
}

void weir_emit(weir_draft *report, const char *type, weir_value data) {
    abi_own_event event = {.type = weir_utf8(weir_chars(type)),
                           .data = weir_entries((weir_value){weir_scratch_copy(data.cbor)})};
    *WEIR_PUSH(report->report.own_events) = event;
}

void weir_gather_reports(const weir_turn *turn, abi_progress *progress) {
    for (const weir_draft *draft = turn->drafts.first; draft; draft = draft->next) {
        abi_bytes_list causes = draft->report.causes;
        for (size_t i = 0; i < causes.len; i++) causes.at[i] = weir_scratch_copy(causes.at[i]);
        *WEIR_PUSH(progress->reports) = draft->report;
    }
}
