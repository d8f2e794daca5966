// Stands in for the gateway. It hands lists in as the gateway does, so a leak or a second free
// shows.
#ifndef RIG_H
#define RIG_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../weir/cbor.h"
#include "../weir/instance.h"
#include "../weir/memory.h"
#include "../weir/text.h"

#define CHECK(condition) ((condition) ? (void)0 : rig_fail(__FILE__, __LINE__, #condition))
#define LEN(array) (sizeof(array) / sizeof *(array))
#define BYTES(literal) ((weir_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

_Noreturn void rig_fail(const char *file, int line, const char *condition);
bool is_text(weir_bytes bytes, const char *text);
bool is_value(weir_bytes bytes, weir_value value);
/// The whole number in a value, or -1.
int64_t integer(weir_value value);
/// A seeded number below `bound`.
uint32_t roll(uint32_t bound);
/// A copy in memory from `cabi_realloc`.
void *lower(const void *bytes, size_t len);
/// A list of one extra, which no plugin knows.
abi_named *an_extra(void);

abi_setup *setup_of(const char *settings);
/// The instance that has just started.
weir_instance *started(const abi_started *result);
/// The whole state, ready to be handed in.
abi_bytes_list saved_state(weir_instance *instance);
/// A setup with the instance's limits and saved state. The instance is stopped.
abi_setup *setup_after(weir_instance *instance, const char *settings);

/// The inputs that wait to be handed in.
extern struct batch {
    abi_input inputs[2048];
    uint8_t bytes[256 * 1024];
    size_t count, len;
} batch;

abi_span add_bytes(weir_bytes bytes);
abi_input *add_event(weir_time time, int64_t key, weir_value data);

/// The arguments of `advance` and `judge`, for the inputs from this one on.
#define BATCH(from, through)                                                                       \
    lower(batch.inputs + (from), (batch.count - (from)) * sizeof(abi_input)),                      \
        batch.count - (from), lower(batch.bytes, batch.len), batch.len, through, an_extra(), 1

/// The line that was last logged.
extern char logged[2048];

#endif
