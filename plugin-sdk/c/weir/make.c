// Packs values in scratch space, byte for byte as the gateway would.

#include <math.h>
#include <string.h>

#include "cbor.h"
#include "memory.h"
#include "text.h"

enum { LONGEST_HEAD = 9 };

typedef struct {
    uint8_t *at;
    size_t len;
} writer;

static writer with_room(size_t size) {
    return (writer){weir_scratch(size), 0};
}

static weir_value written(writer out) {
    return (weir_value){{out.at, out.len}};
}

static void put_bits(writer *out, int first, uint64_t bits, size_t len) {
    out->at[out->len++] = (uint8_t)first;
    while (len--) out->at[out->len++] = (uint8_t)(bits >> 8 * len);
}

static void put_head(writer *out, int type, uint64_t argument) {
    if (argument < 24) {
        put_bits(out, type << 5 | (int)argument, 0, 0);
        return;
    }
    int size = (argument > UINT8_MAX) + (argument > UINT16_MAX) + (argument > UINT32_MAX);
    put_bits(out, type << 5 | (24 + size), argument, (size_t)1 << size);
}

static void put_integer(writer *out, int64_t value) {
    put_head(out, value < 0 ? CBOR_NEGATIVE : CBOR_UNSIGNED,
             (uint64_t)(value < 0 ? ~value : value));
}

static void put_bytes(writer *out, weir_bytes bytes) {
    if (bytes.len) memcpy(out->at + out->len, bytes.at, bytes.len);
    out->len += bytes.len;
}

weir_bytes weir_packed(weir_value value) {
    static const uint8_t NOTHING = CBOR_NULL;
    return value.cbor.len ? value.cbor : (weir_bytes){&NOTHING, 1};
}

abi_named weir_named(const char *name, weir_value value) {
    return (abi_named){weir_utf8(weir_chars(name)), weir_scratch_copy(weir_packed(value))};
}

weir_value weir_bool(bool value) {
    static const uint8_t BOTH[] = {CBOR_FALSE, CBOR_TRUE};
    return (weir_value){{&BOTH[value], 1}};
}

weir_value weir_integer(int64_t value) {
    writer out = with_room(LONGEST_HEAD);
    put_integer(&out, value);
    return written(out);
}

weir_value weir_unsigned(uint64_t value) {
    writer out = with_room(LONGEST_HEAD);
    put_head(&out, CBOR_UNSIGNED, value);
    return written(out);
}

weir_value weir_number(double value) {
    if (!isfinite(value)) return WEIR_NULL;
    if (value == trunc(value) && value >= -0x1p63 && value < 0x1p64) {
        return value < 0 ? weir_integer((int64_t)value) : weir_unsigned((uint64_t)value);
    }
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    writer out = with_room(LONGEST_HEAD);
    put_bits(&out, CBOR_DOUBLE, bits, sizeof bits);
    return written(out);
}

static weir_value string(int type, weir_bytes bytes) {
    writer out = with_room(LONGEST_HEAD + bytes.len);
    put_head(&out, type, bytes.len);
    put_bytes(&out, bytes);
    return written(out);
}

weir_value weir_text(const char *text) {
    return text ? weir_text_of(weir_chars(text)) : WEIR_NULL;
}

weir_value weir_text_of(weir_bytes text) {
    return string(CBOR_TEXT, weir_utf8(text));
}

weir_value weir_bytes_value(weir_bytes bytes) {
    return string(CBOR_BYTES, bytes);
}

static weir_value tagged(uint64_t tag, int64_t micros) {
    int64_t part = micros % WEIR_SECOND;
    writer out = with_room((size_t)3 * LONGEST_HEAD);
    put_head(&out, CBOR_TAG, tag);
    put_head(&out, CBOR_MAP, 2);
    put_integer(&out, CBOR_SECONDS);
    put_integer(&out, micros / WEIR_SECOND - (part < 0));
    put_integer(&out, CBOR_MICROS);
    put_integer(&out, part < 0 ? part + WEIR_SECOND : part);
    return written(out);
}

weir_value weir_time_value(weir_time time) {
    return tagged(CBOR_TIME, time);
}

weir_value weir_duration_value(weir_duration duration) {
    return tagged(CBOR_DURATION, duration);
}

/// A head that counts `count`, and then `len` values.
static weir_value joined(int type, size_t count, const weir_value *values, size_t len) {
    size_t size = LONGEST_HEAD;
    for (size_t i = 0; i < len; i++) size += weir_packed(values[i]).len;
    writer out = with_room(size);
    put_head(&out, type, count);
    for (size_t i = 0; i < len; i++) put_bytes(&out, weir_packed(values[i]));
    return written(out);
}

weir_value weir_list(const weir_value *items, size_t count) {
    return joined(CBOR_LIST, count, items, count);
}

weir_value weir_map(const weir_pair *pairs, size_t count) {
    weir_value *parts = weir_scratch(2 * count * sizeof *parts);
    for (size_t i = 0; i < count; i++) {
        parts[2 * i] = weir_text(pairs[i].name);
        parts[2 * i + 1] = pairs[i].value;
    }
    return joined(CBOR_MAP, count, parts, 2 * count);
}
