#include "memory.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 32 * 1024, ALIGN = 8 };

typedef struct block {
    struct block *before;
    size_t used, size;
    _Alignas(ALIGN) uint8_t bytes[];
} block;

static block *latest;

void *weir_resize(void *old, size_t size) {
    void *resized = realloc(old, size ? size : 1);
    if (!resized) abort();
    return resized;
}

void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size) {
    // An empty list needs only an aligned address, and is never freed.
    if (size == 0) return (void *)align; // NOLINT(performance-no-int-to-ptr)
    return weir_resize(old_size ? old : NULL, size);
}

void weir_scratch_reset(void) {
    while (latest && (latest->before || latest->size > BLOCK_BYTES)) {
        block *before = latest->before;
        free(latest);
        latest = before;
    }
    if (latest) latest->used = 0;
}

void *weir_scratch(size_t size) {
    if (size > SIZE_MAX / 2) abort();
    size = (size + ALIGN - 1) / ALIGN * ALIGN;
    if (!latest || latest->size - latest->used < size) {
        size_t room = size > BLOCK_BYTES ? size : BLOCK_BYTES;
        block *fresh = weir_resize(NULL, sizeof(block) + room);
        *fresh = (block){.before = latest, .size = room};
        latest = fresh;
    }
    latest->used += size;
    return latest->bytes + latest->used - size;
}

weir_bytes weir_scratch_copy(weir_bytes bytes) {
    uint8_t *copy = weir_scratch(bytes.len);
    if (bytes.len) memcpy(copy, bytes.at, bytes.len);
    return (weir_bytes){copy, bytes.len};
}

// A list's room is the next power of two, so it need not be written down.
void *weir_room(void *items, size_t len, size_t size) {
    if (len == 0) return weir_scratch(size);
    return len & (len - 1) ? items : memcpy(weir_scratch(2 * len * size), items, len * size);
}

void weir_free_list(const void *at, size_t len) {
    if (len) free((void *)at);
}

void weir_free_lists(abi_bytes_list lists) {
    for (size_t i = 0; i < lists.len; i++) weir_free_list(lists.at[i].at, lists.at[i].len);
    weir_free_list(lists.at, lists.len);
}

void weir_free_named(abi_named_list named) {
    for (size_t i = 0; i < named.len; i++) {
        weir_free_list(named.at[i].name.at, named.at[i].name.len);
        weir_free_list(named.at[i].value.at, named.at[i].value.len);
    }
    weir_free_list(named.at, named.len);
}

bool weir_same(weir_bytes left, weir_bytes right) {
    return left.len == right.len && (left.len == 0 || memcmp(left.at, right.at, left.len) == 0);
}

static uint64_t mix(uint64_t hash) {
    hash *= UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t weir_hash(weir_bytes bytes) {
    uint64_t hash = mix(bytes.len + 1), word = 0;
    size_t at = 0;
    for (; bytes.len - at >= sizeof word; at += sizeof word) {
        memcpy(&word, bytes.at + at, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; at < bytes.len; at++) word = word << 8 | bytes.at[at];
    return mix(mix(hash ^ word));
}
