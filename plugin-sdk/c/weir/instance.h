// A running rule, filter or decoder, in all that the three kinds share.
#ifndef WEIR_INSTANCE_H
#define WEIR_INSTANCE_H

#include "abi.h"
#include "keys.h"
#include "weir.h"

typedef struct {
    /// First, so that the author's pointer to it is one to all of this.
    weir_setup setup;
    /// Where the texts of the settings lie.
    char *texts;
    /// Why it does not start, if `failed` is set.
    abi_started started;
    abi_limits limits;
    weir_keys keys;
} weir_instance;

/// The work on one input, deadline or message.
typedef struct {
    /// First, likewise.
    weir_cx cx;
    weir_keys *keys;
    /// NULL in a decoder that has turned to none.
    weir_key *key;
    bool at_deadline;
    uint32_t input;
    /// What each kind gathers for the gateway.
    union {
        struct {
            weir_draft *first, *last;
        } drafts;
        abi_verdict *verdict;
        abi_decoded *decoded;
    };
} weir_turn;

// instance.c

/// Takes the setup and frees it. `lacks` names the function that the plugin should have and has
/// not, or is NULL. `new_handle` makes the gateway's handle for the resource.
const abi_started *weir_start(abi_setup *setup, const char *lacks,
                              uint32_t (*new_handle)(weir_instance *));
const abi_chunk *weir_save(weir_instance *instance, uint64_t cursor);
void weir_stop(weir_instance *instance);
/// One of the lists of `weir_needs`.
abi_bytes_list weir_needed(const char *const texts[WEIR_MOST_NEEDS]);
/// The WIT's `default-key`.
uint8_t weir_default_key(weir_by by, weir_by usual);

// settings.c

/// Fills in `setup.settings`, or refuses to start.
void weir_read_settings(weir_instance *instance, weir_bytes json);

ABI_EXPORT(ABI_INTERFACE("about") "#describe")
const abi_description *weir_describe(void);

// turn.c

/// Lets the author work on a key.
void weir_turn_to(weir_turn *turn, weir_key *key);
weir_event weir_event_of(const abi_input *input, const uint8_t *bytes);

static inline weir_bytes weir_span(abi_span span, const uint8_t *bytes) {
    return (weir_bytes){bytes + span.start, span.len};
}

/// The last time before this one.
static inline weir_time weir_just_before(weir_time time) {
    return time - (time > INT64_MIN);
}

#endif
