// Saved state. A chunk is a header, keys from the oldest on, and a hash of those, since nothing
// else can tell that an author's struct is damaged. Numbers are little-endian, as in Wasm.

#include <string.h>

#include "keys.h"
#include "memory.h"

/// The version of this layout. A chunk ends with the key that takes it past that size, so that
/// saving needs little memory.
enum { LAYOUT = 1, CHUNK_BYTES = 256 * 1024 };

typedef struct {
    uint32_t layout, version, state_size;
    /// How many keys there are in all, and how many came before this chunk.
    uint32_t count;
    uint64_t before;
    uint64_t turns;
} header;

/// Followed by the key's bytes, its state and its slots.
typedef struct {
    weir_time deadline;
    /// 0 if it has no deadline.
    uint64_t turn;
    uint32_t len, slot_count;
} saved_key;

/// Followed by the event's bytes. A free slot has none.
typedef struct {
    weir_time time;
    uint32_t late, len;
} saved_slot;

/// With no memory to write to, it only measures.
typedef struct {
    uint8_t *at;
    size_t len;
} writer;

static void put(writer *out, const void *bytes, size_t len) {
    if (out->at && len) memcpy(out->at + out->len, bytes, len);
    out->len += len;
}

static void put_key(writer *out, const weir_key *key, size_t state_size) {
    saved_key saved = {.len = (uint32_t)key->bytes.len, .slot_count = (uint32_t)key->slot_count};
    if (key->place) {
        saved.deadline = key->deadline;
        saved.turn = key->turn;
    }
    put(out, &saved, sizeof saved);
    put(out, key->bytes.at, key->bytes.len);
    put(out, key->state, state_size);
    for (size_t i = 0; i < key->slot_count; i++) {
        weir_event event = key->slots[i] ? key->slots[i]->event : (weir_event){0};
        saved_slot slot = {event.time, event.late, (uint32_t)event.packed.cbor.len};
        put(out, &slot, sizeof slot);
        put(out, event.packed.cbor.at, slot.len);
    }
}

static header header_of(const weir_keys *keys, uint32_t version, size_t count, uint64_t before) {
    return (header){LAYOUT,          version, (uint32_t)keys->state_size,
                    (uint32_t)count, before,  keys->turns};
}

// The cursor is the number of keys that are saved already.
abi_chunk weir_keys_save(weir_keys *keys, uint32_t version, uint64_t cursor) {
    header head = header_of(keys, version, keys->count, cursor);
    const weir_key *first = cursor ? keys->unsaved : keys->oldest, *end = first;
    writer out = {NULL, sizeof head};
    for (; end && out.len < CHUNK_BYTES; end = end->newer, cursor++) {
        put_key(&out, end, keys->state_size);
    }
    out = (writer){weir_scratch(out.len + sizeof(uint64_t)), 0};
    put(&out, &head, sizeof head);
    for (const weir_key *key = first; key != end; key = key->newer) {
        put_key(&out, key, keys->state_size);
    }
    uint64_t hash = weir_hash((weir_bytes){out.at, out.len});
    put(&out, &hash, sizeof hash);
    keys->unsaved = end;
    return (abi_chunk){{out.at, out.len}, {end != NULL, cursor}};
}

static bool take(weir_bytes *rest, size_t len, weir_bytes *out) {
    if (len > rest->len) return false;
    *out = (weir_bytes){rest->at, len};
    *rest = (weir_bytes){rest->at + len, rest->len - len};
    return true;
}

static bool take_into(weir_bytes *rest, void *out, size_t len) {
    weir_bytes taken;
    if (!take(rest, len, &taken)) return false;
    memcpy(out, taken.at, len);
    return true;
}

static bool restore_key(weir_keys *keys, weir_bytes *rest) {
    saved_key saved;
    weir_bytes bytes;
    if (!take_into(rest, &saved, sizeof saved) || !take(rest, saved.len, &bytes)) return false;
    size_t count = keys->count;
    weir_key *key = weir_keys_enter(keys, bytes);
    if (keys->count == count || !take_into(rest, key->state, keys->state_size)) return false;
    if (saved.turn) weir_deadline_set(keys, key, saved.deadline, saved.turn);
    for (size_t i = 0; i < saved.slot_count; i++) {
        saved_slot slot;
        if (!take_into(rest, &slot, sizeof slot) || !take(rest, slot.len, &bytes)) return false;
        weir_event event = {.time = slot.time, .late = slot.late, .packed = {bytes}};
        weir_held_put(keys, key, i, slot.len ? &event : NULL);
    }
    return true;
}

bool weir_keys_restore(weir_keys *keys, uint32_t version, abi_bytes_list chunks) {
    size_t count = 0;
    for (size_t i = 0; i < chunks.len; i++) {
        weir_bytes rest = chunks.at[i];
        header head;
        uint64_t hash = 0;
        if (rest.len < sizeof hash) return false;
        rest.len -= sizeof hash;
        memcpy(&hash, rest.at + rest.len, sizeof hash);
        if (hash != weir_hash(rest) || !take_into(&rest, &head, sizeof head)) return false;
        if (i == 0) {
            count = head.count;
            keys->turns = head.turns;
        }
        header expected = header_of(keys, version, count, keys->count);
        if (memcmp(&head, &expected, sizeof head) != 0) return false;
        while (rest.len) {
            if (!restore_key(keys, &rest)) return false;
        }
    }
    return chunks.len > 0 && keys->count == count;
}
