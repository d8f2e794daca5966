// Fills in the author's struct of settings, with errors by which the gateway can point at the line.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "instance.h"
#include "json.h"
#include "memory.h"
#include "text.h"

void weir_refuse(weir_setup *setup, const char *setting, const char *format, ...) {
    abi_started *started = &((weir_instance *)setup)->started;
    if (started->failed) return;
    va_list arguments;
    va_start(arguments, format);
    started->failed = true;
    started->error.key = weir_utf8(weir_chars(setting));
    started->error.message = weir_format(format, arguments);
    va_end(arguments);
}

static size_t count_settings(void) {
    size_t count = 0;
    while (plugin.settings && plugin.settings[count].name) count++;
    return count;
}

static void refuse_unknown(weir_setup *setup, weir_json name) {
    char known[512] = "none";
    size_t len = 0;
    for (size_t i = 0; i < count_settings() && len < sizeof known; i++) {
        const char *comma = i ? ", " : "", *setting = plugin.settings[i].name;
        len += (size_t)snprintf(known + len, sizeof known - len, "%s%s", comma, setting);
    }
    weir_refuse(setup, (const char *)name.text.at, "unknown key %.*s (known: %s)",
                (int)name.json.len, (const char *)name.json.at, known);
}

/// Sets a field. Gives NULL, or what the value should have been.
static const char *read_setting(weir_setup *setup, const weir_setting *setting, weir_json value) {
    void *field = (char *)setup->settings + setting->offset;
    const char *text = (const char *)value.text.at;
    bool is_text = value.is_string && strlen(text) == value.text.len;
    switch (setting->type) {
    case WEIR_NUMBER: {
        char *end = NULL;
        double number = strtod(text, &end);
        *(double *)field = number;
        return value.is_string || end == text || *end || !isfinite(number) ? "a number" : NULL;
    }
    case WEIR_DURATION: {
        if (!is_text) return "a duration such as \"30s\"";
        const char *fault = weir_parse_duration(text, field);
        if (fault) {
            weir_refuse(setup, setting->name, "%.*s %s", (int)value.json.len,
                        (const char *)value.json.at, fault);
        }
        return *(weir_duration *)field < 0 ? "0s or longer" : NULL;
    }
    case WEIR_TEXT:
        *(const char **)field = text;
        return is_text ? NULL : value.is_string ? "text without a NUL" : "text";
    case WEIR_BOOL:
        *(bool *)field = strcmp(text, "true") == 0;
        bool is_bool = !value.is_string && (*(bool *)field || strcmp(text, "false") == 0);
        return is_bool ? NULL : "true or false";
    }
    return NULL;
}

void weir_read_settings(weir_instance *instance, weir_bytes json) {
    weir_setup *setup = &instance->setup;
    size_t count = count_settings(), size = count ? plugin.settings[0].struct_size : 0;
    setup->settings = memset(weir_resize(NULL, size), 0, size);
    // No text is longer than its JSON, and a comma or brace leaves room for its NUL.
    char *texts = instance->texts = weir_resize(NULL, json.len);
    weir_json *given = memset(weir_scratch(count * sizeof *given), 0, count * sizeof *given);

    for (weir_json name, value; weir_json_entry(&json, &name, &value);) {
        size_t i = 0;
        while (i < count && !weir_same(name.text, weir_chars(plugin.settings[i].name))) i++;
        if (i == count) {
            refuse_unknown(setup, name);
            return;
        }
        given[i] = value;
        given[i].text.at = memcpy(texts, value.text.at, value.text.len + 1);
        texts += value.text.len + 1;
    }
    for (size_t i = 0; i < count; i++) {
        const weir_setting *setting = &plugin.settings[i];
        weir_json value = given[i];
        if (!value.text.at && !setting->fallback) {
            weir_refuse(setup, "", "`%s` is missing", setting->name);
            return;
        }
        if (!value.text.at) {
            bool quoted = setting->type == WEIR_TEXT || setting->type == WEIR_DURATION;
            value =
                (weir_json){weir_chars(setting->fallback), quoted, weir_chars(setting->fallback)};
        }
        const char *wanted = read_setting(setup, setting, value);
        if (wanted) {
            weir_refuse(setup, setting->name, "`%s` must be %s, not %.*s", setting->name, wanted,
                        (int)value.json.len, (const char *)value.json.at);
        }
    }
}

const abi_description *weir_describe(void) {
    static abi_description about;
    weir_scratch_reset();
    about = (abi_description){.version = weir_utf8(weir_chars(plugin.version)),
                              .summary = weir_utf8(weir_chars(plugin.summary))};
    for (size_t i = 0; i < count_settings(); i++) {
        const weir_setting *setting = &plugin.settings[i];
        *WEIR_PUSH(about.settings) = (abi_setting){.name = weir_chars(setting->name),
                                                   .help = weir_utf8(weir_chars(setting->help))};
    }
    return &about;
}
