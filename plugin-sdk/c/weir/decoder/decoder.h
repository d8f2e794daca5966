// The interface `decoder`.
#ifndef WEIR_DECODER_H
#define WEIR_DECODER_H

#include "../instance.h"

#define DECODER ABI_INTERFACE("decoder")

ABI_IMPORT("[export]" DECODER, "[resource-new]decoder")
uint32_t weir_decoder_handle(weir_instance *decoder);

ABI_EXPORT(DECODER "#[static]decoder.start")
const abi_started *weir_decoder_start(abi_setup *setup);

ABI_EXPORT(DECODER "#[method]decoder.decode")
const abi_decoded_list *weir_decoder_decode(weir_instance *decoder, abi_message *messages,
                                            size_t count, uint8_t *bytes, size_t len,
                                            abi_named *extras, size_t extra_count);

ABI_EXPORT(DECODER "#[method]decoder.save")
const abi_chunk *weir_decoder_save(weir_instance *decoder, uint64_t cursor);

ABI_EXPORT(DECODER "#[dtor]decoder")
void weir_decoder_stop(weir_instance *decoder);

#endif
