#include "text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "memory.h"

enum { REPLACEMENT = 0xfffd };

weir_bytes weir_chars(const char *text) {
    return (weir_bytes){(const uint8_t *)text, text ? strlen(text) : 0};
}

static size_t char_len(uint32_t character) {
    return character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
}

uint32_t weir_take_char(weir_bytes *text) {
    uint32_t character = text->at[0];
    size_t len = 1;
    if (character >= 0x80) {
        len = character >= 0xf0 ? 4 : character >= 0xe0 ? 3 : 2;
        bool valid = character >= 0xc0 && character < 0xf8 && len <= text->len;
        character &= 0x7fU >> len;
        for (size_t i = 1; valid && i < len; i++) {
            valid = text->at[i] >> 6 == 2;
            character = character << 6 | (text->at[i] & 0x3fU);
        }
        bool surrogate = character >= 0xd800 && character < 0xe000;
        if (!valid || char_len(character) != len || surrogate || character > 0x10ffff) {
            character = REPLACEMENT;
            len = 1;
        }
    }
    *text = (weir_bytes){text->at + len, text->len - len};
    return character;
}

size_t weir_put_char(uint32_t character, uint8_t *out) {
    size_t len = char_len(character);
    for (size_t i = len - 1; i > 0; i--, character >>= 6) out[i] = 0x80 | (character & 0x3f);
    out[0] = (uint8_t)(len == 1 ? character : 0xf00U >> len | character);
    return len;
}

weir_bytes weir_utf8(weir_bytes text) {
    size_t len = 0;
    for (weir_bytes rest = text; rest.len;) len += char_len(weir_take_char(&rest));
    // A byte that is replaced becomes three.
    if (len == text.len) return weir_scratch_copy(text);
    uint8_t *clean = weir_scratch(len);
    for (size_t at = 0; text.len;) at += weir_put_char(weir_take_char(&text), clean + at);
    return (weir_bytes){clean, len};
}

weir_bytes weir_format(const char *format, va_list arguments) {
    char line[1024];
    return weir_utf8(weir_chars(vsnprintf(line, sizeof line, format, arguments) < 0 ? "" : line));
}

/// Passes over what Unicode counts as white space.
static const char *after_space(const char *text) {
    for (weir_bytes rest = weir_chars(text); rest.len; text = (const char *)rest.at) {
        uint32_t c = weir_take_char(&rest);
        bool space = c == ' ' || (c >= '\t' && c <= '\r') || c == 0x85 || c == 0xa0 ||
                     c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 ||
                     c == 0x202f || c == 0x205f || c == 0x3000;
        if (!space) break;
    }
    return text;
}

/// Takes a unit off the text, and gives its microseconds, or 0 if there is none.
static double take_unit(const char **text) {
    static const struct {
        const char *name;
        double micros;
    } UNITS[] = {{"ms", 1e3}, {"us", 1},  {"µs", 1}, {"d", 864e8},
                 {"h", 36e8}, {"m", 6e7}, {"s", 1e6}};
    for (size_t i = 0; i < sizeof UNITS / sizeof *UNITS; i++) {
        size_t len = strlen(UNITS[i].name);
        if (strncmp(*text, UNITS[i].name, len) != 0) continue;
        *text += len;
        return UNITS[i].micros;
    }
    return 0;
}

const char *weir_parse_duration(const char *text, weir_duration *out) {
    text = after_space(text);
    bool negative = *text == '-';
    if (negative || *text == '+') text++;
    weir_duration total = 0;
    do {
        char *end = NULL;
        double count = strtod(text, &end);
        bool plain = end != text && end == text + strspn(text, "0123456789.");
        text = after_space(end);
        double unit = take_unit(&text);
        if (!plain || unit == 0) {
            return "is not a duration; write one like 500ms, 5s, 2m, 1h30m or 7d";
        }
        double part = round(count * unit);
        if (part >= 0x1p63 || __builtin_add_overflow(total, (weir_duration)part, &total)) {
            return "is too long a duration";
        }
        text = after_space(text);
    } while (*text);
    *out = negative ? -total : total;
    return NULL;
}
