// The keys of a plugin, with their states, held events and deadlines.
#ifndef WEIR_KEYS_H
#define WEIR_KEYS_H

#include "abi.h"
#include "weir.h"

/// A copy of an event.
typedef struct {
    weir_event event;
    bool wanted;
    uint8_t bytes[];
} weir_kept;

typedef struct weir_key {
    /// Its packed value, which lies after the state.
    weir_bytes bytes;
    uint32_t hash;
    struct weir_key *same_bucket, *older, *newer;
    /// Its place in the heap of deadlines, from 1, or 0 if it has no deadline.
    size_t place;
    weir_time deadline;
    /// Orders the deadlines of one time.
    uint64_t turn;
    /// A `weir_held` names one of these slots. Those that are free are NULL.
    weir_kept **slots;
    size_t slot_count;
    _Alignas(max_align_t) uint8_t state[];
} weir_key;

typedef struct {
    size_t state_size;
    size_t count, held;
    /// Only ever looked up, so that their order cannot show.
    weir_key **buckets;
    size_t bucket_count;
    /// The ends of a list in the order of their latest event.
    weir_key *oldest, *newest;
    weir_key **heap;
    size_t heap_len, heap_room;
    /// How many deadlines have been set.
    uint64_t turns;
    /// The key with which the next chunk starts.
    const weir_key *unsaved;
} weir_keys;

// keys.c

/// Finds or adds a key, and makes it the newest.
weir_key *weir_keys_enter(weir_keys *keys, weir_bytes bytes);
/// After work on a key: frees the events that it no longer holds, and the key if nothing is left.
void weir_keys_settle(weir_keys *keys, weir_key *key);
void weir_keys_remove(weir_keys *keys, weir_key *key);
/// Lets the longest idle keys go until the rest are within the limits, and says how many went.
uint32_t weir_keys_evict(weir_keys *keys, abi_limits limits);
void weir_keys_free(weir_keys *keys);

// deadlines.c

void weir_deadline_set(weir_keys *keys, weir_key *key, weir_time time, uint64_t turn);
void weir_deadline_clear(weir_keys *keys, weir_key *key);
/// The key whose deadline comes first, if that is no later than `through`.
weir_key *weir_deadline_due(const weir_keys *keys, weir_time through);

// held.c

/// Copies an event into a slot that is free, or is the first beyond those that the key has.
/// With NULL it only adds the slot.
weir_held weir_held_put(weir_keys *keys, weir_key *key, size_t slot, const weir_event *event);
const weir_event *weir_held_get(const weir_key *key, weir_held held);
/// Frees the events that the key's state does not name.
void weir_held_sweep(weir_keys *keys, weir_key *key);

// saved.c

abi_chunk weir_keys_save(weir_keys *keys, uint32_t version, uint64_t cursor);
/// Fills an empty table. False if the chunks are damaged, or of another version or size of state.
bool weir_keys_restore(weir_keys *keys, uint32_t version, abi_bytes_list chunks);

#endif
