// Finds keys by their bytes, and keeps them in the order of their latest event.

#include "keys.h"

#include <stdlib.h>
#include <string.h>

#include "memory.h"

static weir_key **bucket(const weir_keys *keys, uint32_t hash) {
    return &keys->buckets[hash & (keys->bucket_count - 1)];
}

static void add_to_bucket(weir_keys *keys, weir_key *key) {
    key->same_bucket = *bucket(keys, key->hash);
    *bucket(keys, key->hash) = key;
}

static void grow(weir_keys *keys) {
    free(keys->buckets);
    keys->bucket_count = keys->bucket_count ? 2 * keys->bucket_count : 16;
    size_t size = keys->bucket_count * sizeof *keys->buckets;
    keys->buckets = memset(weir_resize(NULL, size), 0, size);
    for (weir_key *key = keys->oldest; key; key = key->newer) add_to_bucket(keys, key);
}

static void leave_list(weir_keys *keys, const weir_key *key) {
    *(key == keys->oldest ? &keys->oldest : &key->older->newer) = key->newer;
    *(key == keys->newest ? &keys->newest : &key->newer->older) = key->older;
}

static void join_list(weir_keys *keys, weir_key *key) {
    key->older = keys->newest;
    key->newer = NULL;
    *(keys->newest ? &keys->newest->newer : &keys->oldest) = key;
    keys->newest = key;
}

static weir_key *add(weir_keys *keys, weir_bytes bytes, uint32_t hash) {
    size_t size = sizeof(weir_key) + keys->state_size;
    weir_key *key = memset(weir_resize(NULL, size + bytes.len), 0, size);
    if (bytes.len) memcpy(key->state + keys->state_size, bytes.at, bytes.len);
    key->bytes = (weir_bytes){key->state + keys->state_size, bytes.len};
    key->hash = hash;
    add_to_bucket(keys, key);
    keys->count++;
    return key;
}

weir_key *weir_keys_enter(weir_keys *keys, weir_bytes bytes) {
    if (keys->count == keys->bucket_count) grow(keys);
    uint32_t hash = (uint32_t)weir_hash(bytes);
    weir_key *key = *bucket(keys, hash);
    while (key && !(key->hash == hash && weir_same(key->bytes, bytes))) key = key->same_bucket;
    if (key) {
        leave_list(keys, key);
    } else {
        key = add(keys, bytes, hash);
    }
    join_list(keys, key);
    return key;
}

void weir_keys_settle(weir_keys *keys, weir_key *key) {
    weir_held_sweep(keys, key);
    if (key->place) return;
    for (size_t i = 0; i < keys->state_size; i++) {
        if (key->state[i]) return;
    }
    weir_keys_remove(keys, key);
}

void weir_keys_remove(weir_keys *keys, weir_key *key) {
    memset(key->state, 0, keys->state_size);
    weir_held_sweep(keys, key);
    weir_deadline_clear(keys, key);
    weir_key **link = bucket(keys, key->hash);
    while (*link != key) link = &(*link)->same_bucket;
    *link = key->same_bucket;
    leave_list(keys, key);
    keys->count--;
    free(key->slots);
    free(key);
}

uint32_t weir_keys_evict(weir_keys *keys, abi_limits limits) {
    uint32_t evicted = 0;
    for (; keys->count > limits.keys || keys->held > limits.events; evicted++) {
        weir_keys_remove(keys, keys->oldest);
    }
    return evicted;
}

void weir_keys_free(weir_keys *keys) {
    while (keys->oldest) weir_keys_remove(keys, keys->oldest);
    free(keys->buckets);
    free(keys->heap);
}
