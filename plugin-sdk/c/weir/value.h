// Values, which stay packed as CBOR. One that you read or make is good until your function returns.
#ifndef WEIR_VALUE_H
#define WEIR_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Microseconds since 1970 UTC.
typedef int64_t weir_time;
/// Microseconds.
typedef int64_t weir_duration;

#define WEIR_SECOND INT64_C(1000000)

/// Bytes or text, with no NUL at the end.
typedef struct {
    const uint8_t *at;
    size_t len;
} weir_bytes;

/// Any value. Zeros are null.
typedef struct {
    weir_bytes cbor;
} weir_value;

#define WEIR_NULL ((weir_value){{NULL, 0}})

typedef struct {
    const char *name;
    weir_value value;
} weir_pair;

// Reading. Each `weir_as_` says whether the value is of that type, and sets `*out` only if so.

bool weir_is_null(weir_value value);
bool weir_as_bool(weir_value value, bool *out);
/// Any number, as the nearest double.
bool weir_as_number(weir_value value, double *out);
bool weir_as_integer(weir_value value, int64_t *out);
bool weir_as_unsigned(weir_value value, uint64_t *out);
bool weir_as_text(weir_value value, weir_bytes *out);
bool weir_as_bytes(weir_value value, weir_bytes *out);
bool weir_as_time(weir_value value, weir_time *out);
bool weir_as_duration(weir_value value, weir_duration *out);

/// How many items a list has, or entries a map; 0 for all else.
size_t weir_count(weir_value value);
/// An item of a list, or null.
weir_value weir_item(weir_value list, size_t index);
/// What a map has under a name, or null.
weir_value weir_get(weir_value map, const char *name);
/// As `==` in a rule: the order of a map's entries does not count.
bool weir_equal(weir_value left, weir_value right);

// Making

weir_value weir_bool(bool value);
/// Null if it is infinite or NaN.
weir_value weir_number(double value);
weir_value weir_integer(int64_t value);
weir_value weir_unsigned(uint64_t value);
/// Bytes that are not UTF-8 become U+FFFD. NULL is null.
weir_value weir_text(const char *text);
weir_value weir_text_of(weir_bytes text);
weir_value weir_bytes_value(weir_bytes bytes);
weir_value weir_time_value(weir_time time);
weir_value weir_duration_value(weir_duration duration);
weir_value weir_list(const weir_value *items, size_t count);
weir_value weir_map(const weir_pair *pairs, size_t count);

/// WEIR_MAP({"value", weir_number(21.5)}, {"unit", weir_text("°C")})
#define WEIR_MAP(...)                                                                              \
    weir_map((weir_pair[]){__VA_ARGS__}, sizeof((weir_pair[]){__VA_ARGS__}) / sizeof(weir_pair))

#endif
