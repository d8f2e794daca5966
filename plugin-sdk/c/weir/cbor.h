// What reading and making values share.
#ifndef WEIR_CBOR_H
#define WEIR_CBOR_H

#include "abi.h"

enum { CBOR_UNSIGNED, CBOR_NEGATIVE, CBOR_BYTES, CBOR_TEXT, CBOR_LIST, CBOR_MAP, CBOR_TAG };

enum {
    CBOR_FALSE = 0xf4,
    CBOR_TRUE,
    CBOR_NULL,
    CBOR_UNDEFINED,
    CBOR_HALF = 0xf9,
    CBOR_SINGLE,
    CBOR_DOUBLE,
};

/// Both tags hold a map with these two keys.
enum { CBOR_TIME = 1001, CBOR_DURATION = 1002, CBOR_SECONDS = 1, CBOR_MICROS = -6 };

/// Takes a value off the front. If it is cut off or malformed, gives null and leaves nothing.
weir_value weir_take_value(weir_bytes *rest);
/// Value number `index` of several that follow one another.
weir_value weir_nth(weir_bytes values, size_t index);
/// The entries of a map, in a list in scratch space that points into it.
abi_named_list weir_entries(weir_value map);
/// The bytes to hand to the gateway, in which null is written out.
weir_bytes weir_packed(weir_value value);
/// Copies of a name and a value, to hand to the gateway.
abi_named weir_named(const char *name, weir_value value);

#endif
