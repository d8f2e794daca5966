// Starts, saves and stops a plugin.

#include "instance.h"

#include <stdio.h>
#include <stdlib.h>

#include "memory.h"
#include "text.h"

#ifdef __wasm__
// Weak, so that a plugin that does not print links no stream, and imports no WASI.
extern FILE *const stdout __attribute__((weak));
#endif

/// A plugin never exits, so nothing else would send what it prints on its way.
static void print_by_lines(void) {
#ifdef __wasm__
    if (&stdout) (void)setvbuf(stdout, NULL, _IOLBF, 0);
#endif
}

static void set_up(weir_instance *instance, const abi_setup *setup, const char *lacks) {
    if (lacks) weir_refuse(&instance->setup, "", "the plugin's code sets no `.%s`", lacks);
    weir_read_settings(instance, setup->settings);
    if (instance->started.failed) return;
    if (plugin.start) plugin.start(&instance->setup);
    if (setup->aggregates.len) {
        weir_bytes first = setup->aggregates.at[0];
        weir_refuse(&instance->setup, "", "this plugin cannot work out an aggregate such as `%.*s`",
                    (int)first.len, (const char *)first.at);
    }
    if (instance->started.failed || !setup->saved.some) return;
    if (!weir_keys_restore(&instance->keys, plugin.state_version, setup->saved.value)) {
        instance->started = (abi_started){.failed = true, .error.unreadable_state = true};
    }
}

static void free_setup(abi_setup *setup) {
    weir_free_list(setup->name.at, setup->name.len);
    weir_free_list(setup->settings.at, setup->settings.len);
    weir_free_lists(setup->aggregates);
    if (setup->saved.some) weir_free_lists(setup->saved.value);
    weir_free_named(setup->extras);
    free(setup);
}

const abi_started *weir_start(abi_setup *setup, const char *lacks,
                              uint32_t (*new_handle)(weir_instance *)) {
    static abi_started started;
    weir_scratch_reset();
    print_by_lines();
    weir_instance *instance = weir_resize(NULL, sizeof *instance);
    *instance = (weir_instance){.setup.needs = plugin.needs,
                                .started.error = {0},
                                .limits = setup->limits,
                                .keys.state_size = plugin.state_size};
    set_up(instance, setup, lacks);
    free_setup(setup);
    started = instance->started;
    if (started.failed) {
        weir_stop(instance);
    } else {
        started.handle = new_handle(instance);
    }
    return &started;
}

const abi_chunk *weir_save(weir_instance *instance, uint64_t cursor) {
    static abi_chunk chunk;
    weir_scratch_reset();
    chunk = weir_keys_save(&instance->keys, plugin.state_version, cursor);
    return &chunk;
}

void weir_stop(weir_instance *instance) {
    weir_keys_free(&instance->keys);
    free(instance->setup.settings);
    free(instance->texts);
    free(instance);
}

abi_bytes_list weir_needed(const char *const texts[WEIR_MOST_NEEDS]) {
    abi_bytes_list list = {0};
    for (size_t i = 0; i < WEIR_MOST_NEEDS && texts[i]; i++) {
        *WEIR_PUSH(list) = weir_utf8(weir_chars(texts[i]));
    }
    return list;
}

uint8_t weir_default_key(weir_by by, weir_by usual) {
    return (uint8_t)((by == WEIR_BY_DEFAULT ? usual : by) - WEIR_BY_ALL);
}
