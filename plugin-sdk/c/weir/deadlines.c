// The deadlines of all keys, in one heap from which any can be taken out. Its root is at 1.

#include "keys.h"
#include "memory.h"

static bool before(const weir_key *left, const weir_key *right) {
    if (left->deadline != right->deadline) return left->deadline < right->deadline;
    return left->turn < right->turn;
}

static void put(weir_keys *keys, size_t place, weir_key *key) {
    keys->heap[place] = key;
    key->place = place;
}

/// Puts a key where it belongs, up or down from a place that is free.
static void sift(weir_keys *keys, size_t place, weir_key *key) {
    weir_key **heap = keys->heap;
    for (; place > 1 && before(key, heap[place / 2]); place /= 2) put(keys, place, heap[place / 2]);
    for (size_t child = 2 * place; child <= keys->heap_len; place = child, child *= 2) {
        if (child < keys->heap_len && before(heap[child + 1], heap[child])) child++;
        if (!before(heap[child], key)) break;
        put(keys, place, heap[child]);
    }
    put(keys, place, key);
}

void weir_deadline_set(weir_keys *keys, weir_key *key, weir_time time, uint64_t turn) {
    if (keys->heap_len + 1 >= keys->heap_room) {
        keys->heap_room = 2 * keys->heap_room + 16;
        keys->heap = weir_resize(keys->heap, keys->heap_room * sizeof *keys->heap);
    }
    key->deadline = time;
    key->turn = turn;
    sift(keys, key->place ? key->place : ++keys->heap_len, key);
}

void weir_deadline_clear(weir_keys *keys, weir_key *key) {
    if (!key->place) return;
    weir_key *last = keys->heap[keys->heap_len--];
    if (last != key) sift(keys, key->place, last);
    key->place = 0;
}

weir_key *weir_deadline_due(const weir_keys *keys, weir_time through) {
    return keys->heap_len && keys->heap[1]->deadline <= through ? keys->heap[1] : NULL;
}
