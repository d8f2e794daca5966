// The interface `filter`.
#ifndef WEIR_FILTER_H
#define WEIR_FILTER_H

#include "../instance.h"

#define FILTER ABI_INTERFACE("filter")

ABI_IMPORT("[export]" FILTER, "[resource-new]filter")
uint32_t weir_filter_handle(weir_instance *filter);

ABI_EXPORT(FILTER "#[static]filter.start")
const abi_started *weir_filter_start(abi_setup *setup);

ABI_EXPORT(FILTER "#[method]filter.needs")
const abi_filter_needs *weir_filter_needs(weir_instance *filter);

ABI_EXPORT(FILTER "#[method]filter.judge")
const abi_verdicts *weir_filter_judge(weir_instance *filter, abi_input *inputs, size_t count,
                                      uint8_t *bytes, size_t len, weir_time through,
                                      abi_named *extras, size_t extra_count);

ABI_EXPORT(FILTER "#[method]filter.save")
const abi_chunk *weir_filter_save(weir_instance *filter, uint64_t cursor);

ABI_EXPORT(FILTER "#[dtor]filter")
void weir_filter_stop(weir_instance *filter);

#endif
