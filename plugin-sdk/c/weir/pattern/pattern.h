// The interface `pattern`.
#ifndef WEIR_PATTERN_H
#define WEIR_PATTERN_H

#include "../instance.h"

#define PATTERN ABI_INTERFACE("pattern")

ABI_IMPORT("[export]" PATTERN, "[resource-new]rule")
uint32_t weir_pattern_handle(weir_instance *rule);

ABI_EXPORT(PATTERN "#[static]rule.start")
const abi_started *weir_pattern_start(abi_setup *setup);

ABI_EXPORT(PATTERN "#[method]rule.needs")
const abi_pattern_needs *weir_pattern_needs(weir_instance *rule);

ABI_EXPORT(PATTERN "#[method]rule.advance")
const abi_progress *weir_pattern_advance(weir_instance *rule, abi_input *inputs, size_t count,
                                         uint8_t *bytes, size_t len, weir_time through,
                                         abi_named *extras, size_t extra_count);

ABI_EXPORT(PATTERN "#[method]rule.save")
const abi_chunk *weir_pattern_save(weir_instance *rule, uint64_t cursor);

ABI_EXPORT(PATTERN "#[dtor]rule")
void weir_pattern_stop(weir_instance *rule);

/// Adds a turn's reports to the progress, with copies of all that they point to.
void weir_gather_reports(const weir_turn *turn, abi_progress *progress);

#endif
