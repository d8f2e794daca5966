// The gateway writes this JSON itself, so it is split and not checked. No text is read past its
// end.

#include "json.h"

#include <stdlib.h>
#include <string.h>

#include "memory.h"
#include "text.h"

static bool one_of(uint8_t byte, const char *these) {
    return byte && strchr(these, byte);
}

static void pass_over(weir_bytes *rest, const char *these) {
    for (; rest->len && one_of(*rest->at, these); rest->len--) rest->at++;
}

/// The length of the name or value at the front.
static size_t token_len(weir_bytes rest) {
    size_t len = 0, depth = 0;
    for (bool quoted = false; len < rest.len; len++) {
        uint8_t byte = rest.at[len];
        if (byte == '"') quoted = !quoted;
        if (quoted && byte == '\\' && len + 1 < rest.len) len++;
        if (quoted) continue;
        if (depth == 0 && one_of(byte, ",:]} \t\r\n")) break;
        if (one_of(byte, "[{")) depth++;
        if (one_of(byte, "]}")) depth--;
    }
    return len;
}

/// Takes a `\uXXXX` off the front if there is one, and else gives -1.
static long take_unit(weir_bytes *rest) {
    if (rest->len < 6 || memcmp(rest->at, "\\u", 2) != 0) return -1;
    char digits[5] = {0};
    memcpy(digits, rest->at + 2, 4);
    *rest = (weir_bytes){rest->at + 6, rest->len - 6};
    return strtol(digits, NULL, 16) & 0xffff;
}

static size_t unescape(weir_bytes rest, uint8_t *out) {
    static const char LETTERS[] = "bfnrt", CONTROLS[] = "\b\f\n\r\t";
    size_t len = 0;
    while (rest.len) {
        long unit = take_unit(&rest);
        if (unit >> 10 == 0xd800 >> 10) {
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (take_unit(&rest) & 0x3ff));
        }
        if (unit >= 0) {
            len += weir_put_char((uint32_t)unit, out + len);
            continue;
        }
        size_t escaped = *rest.at == '\\' && rest.len > 1;
        uint8_t byte = rest.at[escaped];
        if (escaped && one_of(byte, LETTERS))
            byte = (uint8_t)CONTROLS[strchr(LETTERS, byte) - LETTERS];
        out[len++] = byte;
        rest = (weir_bytes){rest.at + 1 + escaped, rest.len - 1 - escaped};
    }
    return len;
}

static bool take_token(weir_bytes *rest, weir_json *out) {
    weir_bytes json = {rest->at, token_len(*rest)};
    if (json.len == 0) return false;
    *rest = (weir_bytes){rest->at + json.len, rest->len - json.len};
    uint8_t *text = memcpy(weir_scratch(json.len + 1), json.at, json.len);
    bool is_string = json.len >= 2 && *json.at == '"';
    size_t len = is_string ? unescape((weir_bytes){json.at + 1, json.len - 2}, text) : json.len;
    text[len] = 0;
    *out = (weir_json){json, is_string, {text, len}};
    return true;
}

bool weir_json_entry(weir_bytes *object, weir_json *name, weir_json *value) {
    pass_over(object, "{, \t\r\n");
    if (!take_token(object, name)) return false;
    pass_over(object, ": \t\r\n");
    return take_token(object, value);
}
