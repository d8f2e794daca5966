// Memory. What a call makes and hands back lies in scratch space, which the next call takes over.
#ifndef WEIR_MEMORY_H
#define WEIR_MEMORY_H

#include "abi.h"

/// `realloc` that traps when there is no more.
void *weir_resize(void *old, size_t size) __attribute__((returns_nonnull));

/// How the gateway gets memory for what it hands in.
ABI_EXPORT("cabi_realloc")
void *cabi_realloc(void *old, size_t old_size, size_t align, size_t size);

/// Lets go of all scratch space. Each export does this first.
void weir_scratch_reset(void);
void *weir_scratch(size_t size) __attribute__((returns_nonnull));
weir_bytes weir_scratch_copy(weir_bytes bytes);

/// Makes room for one more item in a list in scratch space.
void *weir_room(void *items, size_t len, size_t size) __attribute__((returns_nonnull));

/// Adds an item to such a list, and gives its address.
#define WEIR_PUSH(list)                                                                            \
    ((list).at = weir_room((list).at, (list).len, sizeof *(list).at), &(list).at[(list).len++])

/// These free what the gateway handed in.
void weir_free_list(const void *at, size_t len);
void weir_free_lists(abi_bytes_list lists);
void weir_free_named(abi_named_list named);

bool weir_same(weir_bytes left, weir_bytes right);
/// Bytes of one length that differ within only one word of eight never have the same hash.
uint64_t weir_hash(weir_bytes bytes);

#endif
