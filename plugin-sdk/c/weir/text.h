// Text. What is handed to the gateway as a string must be UTF-8, or the call traps.
#ifndef WEIR_TEXT_H
#define WEIR_TEXT_H

#include <stdarg.h>

#include "value.h"

/// The bytes of a C string, and none for NULL.
weir_bytes weir_chars(const char *text);

/// Takes a character off text that is not empty. A byte that starts none is taken as U+FFFD.
uint32_t weir_take_char(weir_bytes *text);
/// Writes up to four bytes, and says how many.
size_t weir_put_char(uint32_t character, uint8_t *out);

/// A copy in scratch space that is UTF-8, whatever the text was.
weir_bytes weir_utf8(weir_bytes text);
/// Likewise, of what `vprintf` would write.
weir_bytes weir_format(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

/// Reads `500ms`, `1h30m` or `-1.5s` as the gateway does. Gives NULL, or what is wrong with it.
const char *weir_parse_duration(const char *text, weir_duration *out);

#endif
