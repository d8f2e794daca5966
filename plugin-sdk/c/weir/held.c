// Held events. A state names them by handles, and after each piece of work on a key its state is
// searched for those. So an author cannot leak an event, free one twice, or reach freed memory.

#include <stdlib.h>
#include <string.h>

#include "keys.h"
#include "memory.h"

/// A handle is this plus a slot. As a double it is a NaN that no arithmetic gives. If other data
/// did look like one, that would only keep an event for longer.
static const uint64_t FIRST_HANDLE = UINT64_C(0x7ff4e1d700000000);

static weir_kept *named_by(const weir_key *key, uint64_t handle) {
    return handle - FIRST_HANDLE < key->slot_count ? key->slots[handle - FIRST_HANDLE] : NULL;
}

weir_held weir_held_put(weir_keys *keys, weir_key *key, size_t slot, const weir_event *event) {
    if (slot == key->slot_count) {
        key->slots = weir_resize(key->slots, ++key->slot_count * sizeof *key->slots);
    }
    key->slots[slot] = NULL;
    if (!event) return (weir_held){0};
    weir_bytes bytes = event->packed.cbor;
    weir_kept *kept = weir_resize(NULL, sizeof *kept + bytes.len);
    *kept = (weir_kept){.event = {.time = event->time, .late = event->late}};
    kept->event.packed.cbor = (weir_bytes){memcpy(kept->bytes, bytes.at, bytes.len), bytes.len};
    key->slots[slot] = kept;
    keys->held++;
    return (weir_held){FIRST_HANDLE + slot};
}

const weir_event *weir_held_get(const weir_key *key, weir_held held) {
    const weir_kept *kept = named_by(key, held.handle);
    return kept ? &kept->event : NULL;
}

void weir_held_sweep(weir_keys *keys, weir_key *key) {
    if (key->slot_count == 0) return;
    uint64_t word = 0;
    for (size_t at = 0; at + sizeof word <= keys->state_size; at += sizeof word) {
        memcpy(&word, key->state + at, sizeof word);
        weir_kept *kept = named_by(key, word);
        if (kept) kept->wanted = true;
    }
    size_t used = 0;
    for (size_t slot = 0; slot < key->slot_count; slot++) {
        weir_kept *kept = key->slots[slot];
        if (kept && kept->wanted) {
            kept->wanted = false;
            used = slot + 1;
        } else if (kept) {
            free(kept);
            key->slots[slot] = NULL;
            keys->held--;
        }
    }
    key->slot_count = used;
}
