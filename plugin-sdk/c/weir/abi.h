// The types of wit/plugin.wit as the component model's canonical ABI lays them out.
//
// On wasm32 that is C's own layout, if fields keep their order, an enum is a byte, and an option or
// a variant is a byte followed by its payload. The gateway puts each list that it hands in into
// memory from `cabi_realloc`, for us to free. What we hand back must last until the next call.
#ifndef WEIR_ABI_H
#define WEIR_ABI_H

#include "value.h"

// Natively the tests stand in for the gateway.
#ifdef __wasm__
#define ABI_EXPORT(name) __attribute__((export_name(name)))
#define ABI_IMPORT(module, name) __attribute__((import_module(module), import_name(name)))
#else
#define ABI_EXPORT(name)
#define ABI_IMPORT(module, name)
#endif

#define ABI_INTERFACE(name) "weir:plugin/" name "@1.0.0"

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define ABI_LIST(type) struct { type *at; size_t len; }
#define ABI_OPTION(type) struct { bool some; type value; }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

// types

typedef struct {
    weir_bytes name, value;
} abi_named;

typedef ABI_LIST(abi_named) abi_named_list;
typedef ABI_LIST(weir_bytes) abi_bytes_list;

typedef struct {
    uint32_t start, len;
} abi_span;

typedef struct {
    uint32_t keys, events, reports;
} abi_limits;

typedef struct {
    weir_bytes name, settings;
    abi_limits limits;
    abi_bytes_list aggregates;
    ABI_OPTION(bool) accepts_late;
    weir_duration late_span;
    bool immediate;
    ABI_OPTION(abi_bytes_list) saved;
    abi_named_list extras;
} abi_setup;

/// result<resource, start-error>
typedef struct {
    bool failed;
    union {
        uint32_t handle;
        struct {
            bool unreadable_state;
            weir_bytes key, message;
            ABI_OPTION(abi_span) span;
        } error;
    };
} abi_started;

enum { ABI_EVENT, ABI_START, ABI_CONTEXT, ABI_SITE, ABI_GAP };
enum { ABI_LATE = 1, ABI_EARLY = 2 };

typedef struct {
    uint8_t kind, marks;
    weir_time time;
    uint64_t selectors;
    abi_span key, thing, values, event;
} abi_input;

typedef struct {
    weir_bytes bytes;
    ABI_OPTION(uint64_t) next;
} abi_chunk;

typedef struct {
    weir_bytes name, help;
    abi_named_list extras;
} abi_setting;

typedef struct {
    weir_bytes version, summary;
    ABI_LIST(abi_setting) settings;
    abi_named_list extras;
} abi_description;

// pattern

typedef struct {
    ABI_OPTION(weir_bytes) text;
    bool even_late;
} abi_selector;

typedef struct {
    ABI_LIST(abi_selector) selectors;
    abi_bytes_list values;
    uint8_t key;
    bool accepts_late;
    abi_bytes_list names, reads_contexts;
    bool watches_contexts;
    abi_bytes_list sets_contexts, emits;
    bool ends;
    ABI_OPTION(weir_duration) remembers;
    bool only_selects, can_be_immediate, shares_instance;
    abi_named_list extras;
} abi_pattern_needs;

typedef struct {
    weir_bytes event;
    weir_time time;
} abi_binding;

typedef struct {
    weir_bytes type;
    abi_named_list fields, data;
} abi_own_event;

typedef struct {
    uint8_t kind;
    weir_time time;
    weir_bytes key;
    ABI_OPTION(uint32_t) input;
    abi_bytes_list causes;
    uint64_t causes_omitted;
    ABI_OPTION(abi_binding) current;
    ABI_LIST(void) events;
    abi_named_list values, fields;
    ABI_LIST(abi_own_event) own_events;
    ABI_LIST(void) own_contexts;
    bool uncertain;
    abi_named_list extras;
} abi_report;

typedef struct {
    ABI_LIST(abi_report) reports;
    ABI_OPTION(uint32_t) stopped_after;
    ABI_OPTION(weir_time) deadline;
    uint32_t evicted;
    abi_named_list extras;
} abi_progress;

// filter

typedef struct {
    abi_bytes_list values;
    uint8_t key;
    bool accepts_late;
    ABI_OPTION(weir_duration) remembers;
    abi_named_list extras;
} abi_filter_needs;

enum { ABI_PASS, ABI_DROP, ABI_REWRITE };

typedef struct {
    uint8_t kind;
    abi_named_list set;
    abi_bytes_list remove;
} abi_verdict;

typedef struct {
    ABI_LIST(abi_verdict) each;
    uint32_t evicted;
    abi_named_list extras;
} abi_verdicts;

// decoder

typedef struct {
    weir_time received;
    bool retained;
    abi_span topic, payload;
} abi_message;

/// result<decoded, string>
typedef struct {
    bool rejected;
    union {
        struct {
            abi_bytes_list events, problems;
            ABI_LIST(void) requests;
            abi_named_list extras;
        };
        weir_bytes reason;
    };
} abi_decoded;

typedef ABI_LIST(abi_decoded) abi_decoded_list;

// host

ABI_IMPORT(ABI_INTERFACE("host"), "log")
void weir_host_log(uint32_t level, const uint8_t *message, size_t message_len);

ABI_IMPORT(ABI_INTERFACE("host"), "attribute")
void weir_host_attribute(uint32_t section, const uint8_t *name, size_t name_len,
                         const uint8_t *attribute, size_t attribute_len, weir_bytes *out);

/// `place` is an input's index, or a deadline's time.
ABI_IMPORT(ABI_INTERFACE("host"), "context")
void weir_host_context(const uint8_t *name, size_t name_len, const uint8_t *key, size_t key_len,
                       uint32_t at_deadline, int64_t place, weir_bytes *out);

#endif
