// Reads packed values in place.

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cbor.h"
#include "memory.h"
#include "text.h"
#include "weir.h"

/// As deep as the gateway nests.
enum { MOST_DEPTH = 256 };

typedef struct {
    /// The first byte, and the type in it. Both are -1 if there is no head.
    int first, type;
    uint64_t argument;
    weir_bytes rest;
} head;

static weir_bytes after(weir_bytes bytes, size_t len) {
    return (weir_bytes){bytes.at + len, bytes.len - len};
}

static head head_of(weir_bytes bytes) {
    const head none = {.first = -1, .type = -1};
    if (bytes.len == 0) return none;
    uint8_t first = bytes.at[0], small = first & 31;
    size_t len = small < 24 ? 0 : (size_t)1 << (small - 24);
    if (small > 27 || len >= bytes.len) return none;
    head found = {first, first >> 5, len ? 0 : small, after(bytes, 1 + len)};
    for (size_t i = 1; i <= len; i++) found.argument = found.argument << 8 | bytes.at[i];
    bool counts = found.type >= CBOR_BYTES && found.type <= CBOR_MAP;
    return counts && found.argument > found.rest.len ? none : found;
}

// It counts the items that are still to come, so nesting takes no stack.
weir_value weir_take_value(weir_bytes *rest) {
    weir_bytes start = *rest;
    for (uint64_t to_come = 1; to_come > 0; to_come--) {
        head next = head_of(*rest);
        *rest = next.rest;
        if (next.type < 0) return WEIR_NULL;
        if (next.type == CBOR_BYTES || next.type == CBOR_TEXT) {
            *rest = after(*rest, (size_t)next.argument);
        }
        if (next.type == CBOR_LIST) to_come += next.argument;
        if (next.type == CBOR_MAP) to_come += 2 * next.argument;
        if (next.type == CBOR_TAG) to_come++;
    }
    return (weir_value){{start.at, start.len - rest->len}};
}

weir_value weir_nth(weir_bytes values, size_t index) {
    for (; index > 0 && values.len; index--) weir_take_value(&values);
    return weir_take_value(&values);
}

bool weir_is_null(weir_value value) {
    int first = head_of(value.cbor).first;
    return first < 0 || first == CBOR_NULL || first == CBOR_UNDEFINED;
}

bool weir_as_bool(weir_value value, bool *out) {
    int first = head_of(value.cbor).first;
    if (first != CBOR_TRUE && first != CBOR_FALSE) return false;
    *out = first == CBOR_TRUE;
    return true;
}

bool weir_as_unsigned(weir_value value, uint64_t *out) {
    head found = head_of(value.cbor);
    if (found.type != CBOR_UNSIGNED) return false;
    *out = found.argument;
    return true;
}

bool weir_as_integer(weir_value value, int64_t *out) {
    head found = head_of(value.cbor);
    if (found.type != CBOR_UNSIGNED && found.type != CBOR_NEGATIVE) return false;
    if (found.argument > INT64_MAX) return false;
    *out = found.type == CBOR_UNSIGNED ? (int64_t)found.argument : -1 - (int64_t)found.argument;
    return true;
}

static double half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return exponent == 31 ? NAN : bits >> 15 ? -size : size;
}

bool weir_as_number(weir_value value, double *out) {
    head found = head_of(value.cbor);
    uint64_t bits = found.argument;
    double number = NAN;
    if (found.type == CBOR_UNSIGNED) number = (double)bits;
    if (found.type == CBOR_NEGATIVE) number = bits == UINT64_MAX ? -0x1p64 : -(double)(bits + 1);
    if (found.first == CBOR_HALF) number = half(bits);
    if (found.first == CBOR_DOUBLE) memcpy(&number, &bits, sizeof number);
    if (found.first == CBOR_SINGLE) {
        float single = 0;
        memcpy(&single, &(uint32_t){(uint32_t)bits}, sizeof single);
        number = single;
    }
    if (!isfinite(number)) return false;
    *out = number;
    return true;
}

static bool as_string(weir_value value, int type, weir_bytes *out) {
    head found = head_of(value.cbor);
    if (found.type != type) return false;
    *out = (weir_bytes){found.rest.at, (size_t)found.argument};
    return true;
}

bool weir_as_text(weir_value value, weir_bytes *out) {
    return as_string(value, CBOR_TEXT, out);
}

bool weir_as_bytes(weir_value value, weir_bytes *out) {
    return as_string(value, CBOR_BYTES, out);
}

static bool as_micros(weir_value value, uint64_t tag, int64_t *out) {
    head tagged = head_of(value.cbor), map = head_of(tagged.rest);
    if (tagged.type != CBOR_TAG || tagged.argument != tag || map.type != CBOR_MAP) return false;
    // The earliest time has more whole seconds than fit, until its microseconds are added.
    __extension__ __int128 micros = 0;
    for (uint64_t i = 0; i < map.argument; i++) {
        int64_t key = 0, part = 0;
        if (!weir_as_integer(weir_take_value(&map.rest), &key)) return false;
        if (!weir_as_integer(weir_take_value(&map.rest), &part)) return false;
        if (key != CBOR_SECONDS && key != CBOR_MICROS) return false;
        micros += __extension__(__int128) part * (key == CBOR_SECONDS ? WEIR_SECOND : 1);
    }
    if (micros < INT64_MIN || micros > INT64_MAX) return false;
    *out = (int64_t)micros;
    return true;
}

bool weir_as_time(weir_value value, weir_time *out) {
    return as_micros(value, CBOR_TIME, out);
}

bool weir_as_duration(weir_value value, weir_duration *out) {
    return as_micros(value, CBOR_DURATION, out);
}

size_t weir_count(weir_value value) {
    head found = head_of(value.cbor);
    return found.type == CBOR_LIST || found.type == CBOR_MAP ? (size_t)found.argument : 0;
}

weir_value weir_item(weir_value list, size_t index) {
    head found = head_of(list.cbor);
    if (found.type != CBOR_LIST || index >= found.argument) return WEIR_NULL;
    return weir_nth(found.rest, index);
}

weir_value weir_get(weir_value map, const char *name) {
    head found = head_of(map.cbor);
    weir_bytes wanted = weir_chars(name), key;
    for (uint64_t i = 0; found.type == CBOR_MAP && i < found.argument; i++) {
        bool named = weir_as_text(weir_take_value(&found.rest), &key);
        weir_value value = weir_take_value(&found.rest);
        if (named && weir_same(key, wanted)) return value;
    }
    return WEIR_NULL;
}

abi_named_list weir_entries(weir_value map) {
    head found = head_of(map.cbor);
    abi_named_list entries = {0};
    for (uint64_t i = 0; found.type == CBOR_MAP && i < found.argument; i++) {
        weir_bytes name;
        bool named = weir_as_text(weir_take_value(&found.rest), &name);
        weir_bytes value = weir_packed(weir_take_value(&found.rest));
        if (named) *WEIR_PUSH(entries) = (abi_named){name, value};
    }
    return entries;
}

static int by_name(const void *left, const void *right) {
    weir_bytes a = ((const abi_named *)left)->name, b = ((const abi_named *)right)->name;
    return a.len == b.len ? memcmp(a.at, b.at, a.len) : a.len < b.len ? -1 : 1;
}

// The gateway writes each value in one way, and so do we, but for the order within maps.
static bool equal(weir_bytes left, weir_bytes right, int depth) {
    if (weir_same(left, right)) return true;
    head a = head_of(left), b = head_of(right);
    if (left.len != right.len || a.type != b.type || a.argument != b.argument) return false;
    if (depth > MOST_DEPTH || (a.type != CBOR_LIST && a.type != CBOR_MAP)) return false;
    if (a.type == CBOR_LIST) {
        for (uint64_t i = 0; i < a.argument; i++) {
            weir_bytes item = weir_take_value(&a.rest).cbor;
            if (!equal(item, weir_take_value(&b.rest).cbor, depth + 1)) return false;
        }
        return true;
    }
    abi_named_list these = weir_entries((weir_value){left});
    abi_named_list those = weir_entries((weir_value){right});
    if (these.len == 0 || these.len != a.argument || those.len != these.len) return false;
    qsort(these.at, these.len, sizeof(abi_named), by_name);
    qsort(those.at, those.len, sizeof(abi_named), by_name);
    for (size_t i = 0; i < these.len; i++) {
        if (!weir_same(these.at[i].name, those.at[i].name)) return false;
        if (!equal(these.at[i].value, those.at[i].value, depth + 1)) return false;
    }
    return true;
}

bool weir_equal(weir_value left, weir_value right) {
    return equal(weir_packed(left), weir_packed(right), 0);
}

weir_value weir_field(const weir_event *event, const char *name) {
    if (!event) return WEIR_NULL;
    return strcmp(name, "time") == 0 ? weir_time_value(event->time) : weir_get(event->packed, name);
}

weir_value weir_data(const weir_event *event, const char *key) {
    return event ? weir_get(weir_get(event->packed, "data"), key) : WEIR_NULL;
}

weir_value weir_evaluated(const weir_event *event, size_t index) {
    return event ? weir_nth(event->evaluated, index) : WEIR_NULL;
}
