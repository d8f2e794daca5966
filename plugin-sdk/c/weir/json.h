// Reads the JSON object in which the gateway gives a plugin's settings.
#ifndef WEIR_JSON_H
#define WEIR_JSON_H

#include "value.h"

typedef struct {
    /// As it is written.
    weir_bytes json;
    /// Whether it is a string. If so this is its text, and else its JSON, with a NUL after it.
    bool is_string;
    weir_bytes text;
} weir_json;

/// Takes the next entry off the object, into scratch space. False at its end.
bool weir_json_entry(weir_bytes *object, weir_json *name, weir_json *value);

#endif
