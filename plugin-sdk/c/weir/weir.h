// Write a Weir plugin in C: define `plugin`, and say what happens to one key's state.
// Keys, deadlines, batches, limits and saving are seen to. Nothing here is yours to free.
#ifndef WEIR_H
#define WEIR_H

#include "value.h"

#define WEIR_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

// Events

/// An event, good until your function returns. It stays packed, and only what is read is unpacked.
typedef struct {
    weir_time time;
    bool late;
    weir_value packed;
    weir_bytes evaluated;
} weir_event;

/// A key of its `data`. These three give null for what is missing, and for a NULL event.
weir_value weir_data(const weir_event *event, const char *key);
/// A field such as `type`, `source`, `subject` or `zone`.
weir_value weir_field(const weir_event *event, const char *name);
/// What the gateway made of `needs.values[index]`. A held event has none of these.
weir_value weir_evaluated(const weir_event *event, size_t index);

// The work on one key

typedef struct {
    const void *settings;
    /// The key's struct, all zeros at first. It is saved as it is, so it must hold no pointer.
    /// A key that is all zeros and has no deadline takes no memory.
    void *state;
    weir_value key;
    /// The time of the event or the deadline, or when the message was received.
    weir_time now;
} weir_cx;

/// Stands for an event in a key's state, and zeros stand for none. Assign, copy and clear it as you
/// would a number: the event is kept and saved for as long as that state has it anywhere.
typedef struct {
    uint64_t handle;
} weir_held;

weir_held weir_hold(weir_cx *cx, const weir_event *event);
/// The event that is held, or NULL.
const weir_event *weir_recall(weir_cx *cx, weir_held held);

/// Sets the key's one deadline, which falls due after every event of its time.
/// In a filter, the key is then forgotten. A decoder has no deadlines.
void weir_wake_at(weir_cx *cx, weir_time time);
/// Likewise, counting from now.
void weir_wake_in(weir_cx *cx, weir_duration wait);
void weir_cancel(weir_cx *cx);
/// Sets the state to zeros, and cancels the deadline.
void weir_forget(weir_cx *cx);

// Patterns

typedef enum { WEIR_MOMENT, WEIR_BEGIN, WEIR_END } weir_report_kind;

/// A report that has been made. More can be added until your function returns.
typedef struct weir_draft weir_draft;

weir_draft *weir_report(weir_cx *cx, weir_report_kind kind);
/// Adds a cause. Give them oldest first. NULL, and one that it has already, are passed over.
void weir_cause(weir_draft *report, const weir_event *event);
/// Lets the rule's templates read a value by name.
void weir_set(weir_draft *report, const char *name, weir_value value);
/// Sets its `source`, `subject`, `zone` or `position`, in place of that of the causes.
void weir_set_field(weir_draft *report, const char *name, weir_value value);
/// Makes an event of one of the types in `needs.emits`. `data` is a map, or null.
void weir_emit(weir_draft *report, const char *type, weir_value data);

// Filters

typedef enum { WEIR_PASS, WEIR_DROP } weir_verdict;

/// If the event passes, sets one of its fields, or else a key of its `data`.
void weir_rewrite(weir_cx *cx, const char *name, weir_value value);
/// Likewise takes one away.
void weir_remove(weir_cx *cx, const char *name);

// Decoders

typedef struct {
    weir_bytes topic;
    weir_bytes payload;
    bool retained;
} weir_message;

/// A level of the topic: 0 is the first and -1 the last. Empty if there is no such level.
weir_bytes weir_topic_level(const weir_message *message, int index);
/// Gives an event, as a map in the form of an input event.
void weir_give(weir_cx *cx, weir_value event);
/// Rejects all of the message. That does not undo a change of state.
WEIR_PRINTF(2) void weir_reject(weir_cx *cx, const char *format, ...);
/// Rejects a part of it. Its events still count.
WEIR_PRINTF(2) void weir_problem(weir_cx *cx, const char *format, ...);
/// Turns to a key of your choice, and gives its state, which is good until you turn to another.
void *weir_state_of(weir_cx *cx, weir_value key);

// The gateway

typedef enum { WEIR_DEBUG, WEIR_INFO, WEIR_WARN, WEIR_ERROR } weir_level;
typedef enum { WEIR_ZONES, WEIR_DEVICES, WEIR_SUBJECTS } weir_section;

WEIR_PRINTF(2) void weir_log(weir_level level, const char *format, ...);
/// An attribute of what the site model has under a name, or null.
weir_value weir_attribute(weir_section section, weir_value name, const char *attribute);
/// The value of one of a pattern's `needs.contexts`, as of now. `key` is null if it has none.
weir_value weir_context(weir_cx *cx, const char *name, weir_value key);

// Settings

typedef enum { WEIR_NUMBER, WEIR_DURATION, WEIR_TEXT, WEIR_BOOL } weir_setting_type;

typedef struct {
    const char *name;
    weir_setting_type type;
    size_t offset;
    size_t struct_size;
    const char *fallback;
    const char *help;
} weir_setting;

#define WEIR_REQUIRED NULL

// clang-format off
/// A field of your struct of settings: a double, a weir_duration, a const char * or a bool.
/// `fallback` is WEIR_REQUIRED, or the default as text: "0.5", "1h", "kitchen", "true".
#define WEIR_SETTING(type, field, fallback, help)                                                  \
    {#field,                                                                                       \
     _Generic(((type *)0)->field, double: WEIR_NUMBER, weir_duration: WEIR_DURATION,               \
              const char *: WEIR_TEXT, bool: WEIR_BOOL),                                           \
     offsetof(type, field), sizeof(type), fallback, help}

#define WEIR_SETTINGS(...) ((const weir_setting[]){__VA_ARGS__, {0}})
// clang-format on

// The plugin

/// The key of events if the configuration has no `by`.
typedef enum {
    /// The thing for a pattern, and the type and thing for a filter.
    WEIR_BY_DEFAULT,
    WEIR_BY_ALL,
    WEIR_BY_THING,
    WEIR_BY_SOURCE,
    WEIR_BY_SUBJECT,
    WEIR_BY_TYPE_AND_THING,
    WEIR_BY_ZONE,
} weir_by;

enum { WEIR_MOST_NEEDS = 16 };

/// What a plugin wants of the gateway. Each list ends at its first NULL.
typedef struct {
    /// Expressions for the gateway to evaluate on each event.
    const char *values[WEIR_MOST_NEEDS];
    weir_by key;
    bool accepts_late;
    /// How far back its state reaches, or 0 for no bound.
    weir_duration remembers;
    /// Whether a pattern reports WEIR_END.
    bool ends;
    /// The types of a pattern's own events.
    const char *emits[WEIR_MOST_NEEDS];
    /// The contexts that a pattern reads.
    const char *contexts[WEIR_MOST_NEEDS];
} weir_needs;

typedef struct {
    /// Your struct of settings, filled in. You may work out further fields of it.
    void *settings;
    /// A copy of the plugin's, to change where they depend on settings.
    weir_needs needs;
} weir_setup;

/// Refuses to start, because of this setting. The first refusal counts.
WEIR_PRINTF(3) void weir_refuse(weir_setup *setup, const char *setting, const char *format, ...);

typedef struct {
    const char *version;
    const char *summary;
    /// WEIR_SETTINGS(WEIR_SETTING(...), ...), or NULL.
    const weir_setting *settings;
    /// The size of one key's struct, or 0.
    size_t state_size;
    /// Raise it when that struct changes. State of another version or size is not read.
    uint32_t state_version;
    weir_needs needs;
    /// Optional: checks the settings.
    void (*start)(weir_setup *setup);

    /// A pattern has this,
    void (*on_event)(weir_cx *cx, const weir_event *event);
    /// and this if it sets deadlines. The deadline is no longer set.
    void (*on_deadline)(weir_cx *cx);
    /// A filter has this.
    weir_verdict (*judge)(weir_cx *cx, const weir_event *event);
    /// A decoder has this.
    void (*decode)(weir_cx *cx, const weir_message *message);
} weir_plugin;

/// Yours to define.
extern const weir_plugin plugin;

#endif
