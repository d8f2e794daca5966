#include "rig.h"

#include "../weir/decoder/decoder.h"
#include "../weir/filter/filter.h"
#include "../weir/pattern/pattern.h"

struct batch batch;
char logged[2048];
static weir_instance *latest;

void rig_fail(const char *file, int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

bool is_text(weir_bytes bytes, const char *text) {
    return weir_same(bytes, weir_chars(text));
}

bool is_value(weir_bytes bytes, weir_value value) {
    return weir_same(bytes, weir_packed(value));
}

int64_t integer(weir_value value) {
    int64_t found = -1;
    weir_as_integer(value, &found);
    return found;
}

uint32_t roll(uint32_t bound) {
    static uint64_t seed = 1;
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(seed >> 33) % bound;
}

void *lower(const void *bytes, size_t len) {
    void *copy = cabi_realloc(NULL, 0, 8, len);
    return len ? memcpy(copy, bytes, len) : copy;
}

static weir_bytes lowered(weir_bytes bytes) {
    return (weir_bytes){lower(bytes.at, bytes.len), bytes.len};
}

abi_named *an_extra(void) {
    abi_named extra = {lowered(BYTES("novelty")), lowered(BYTES("\xf5"))};
    return lower(&extra, sizeof extra);
}

abi_setup *setup_of(const char *settings) {
    abi_setup setup = {.name = lowered(BYTES("test")),
                       .settings = lowered(weir_chars(settings)),
                       .limits = {100000, 100000, 1000},
                       .extras = {an_extra(), 1}};
    return lower(&setup, sizeof setup);
}

weir_instance *started(const abi_started *result) {
    CHECK(!result->failed && result->handle == 7);
    return latest;
}

abi_bytes_list saved_state(weir_instance *instance) {
    abi_bytes_list chunks = {0};
    for (abi_chunk chunk = {.next = {true, 0}}; chunk.next.some;) {
        chunk = *weir_save(instance, chunk.next.value);
        chunks.at = weir_resize(chunks.at, (chunks.len + 1) * sizeof *chunks.at);
        chunks.at[chunks.len++] = lowered(chunk.bytes);
    }
    return chunks;
}

abi_setup *setup_after(weir_instance *instance, const char *settings) {
    abi_setup *setup = setup_of(settings);
    setup->limits = instance->limits;
    setup->saved.some = true;
    setup->saved.value = saved_state(instance);
    weir_stop(instance);
    return setup;
}

abi_span add_bytes(weir_bytes bytes) {
    CHECK(bytes.len <= sizeof batch.bytes - batch.len);
    memcpy(batch.bytes + batch.len, bytes.at, bytes.len);
    batch.len += bytes.len;
    return (abi_span){(uint32_t)(batch.len - bytes.len), (uint32_t)bytes.len};
}

abi_input *add_event(weir_time time, int64_t key, weir_value data) {
    CHECK(batch.count < LEN(batch.inputs));
    abi_input *input = &batch.inputs[batch.count++];
    *input = (abi_input){.time = time, .key = add_bytes(weir_integer(key).cbor)};
    input->event = add_bytes(WEIR_MAP({"data", data}, {"time", weir_integer(time)}).cbor);
    return input;
}

static uint32_t handle(weir_instance *instance) {
    latest = instance;
    return 7;
}

uint32_t weir_pattern_handle(weir_instance *rule) {
    return handle(rule);
}

uint32_t weir_filter_handle(weir_instance *filter) {
    return handle(filter);
}

uint32_t weir_decoder_handle(weir_instance *decoder) {
    return handle(decoder);
}

void weir_host_log(uint32_t level, const uint8_t *message, size_t message_len) {
    (void)snprintf(logged, sizeof logged, "%u %.*s", level, (int)message_len, message);
}

// These two answer with a list of what they were asked.

void weir_host_attribute(uint32_t section, const uint8_t *name, size_t name_len,
                         const uint8_t *attribute, size_t attribute_len, weir_bytes *out) {
    weir_value asked[] = {weir_integer(section), weir_text_of((weir_bytes){name, name_len}),
                          weir_text_of((weir_bytes){attribute, attribute_len})};
    *out = lowered(weir_list(asked, LEN(asked)).cbor);
}

void weir_host_context(const uint8_t *name, size_t name_len, const uint8_t *key, size_t key_len,
                       uint32_t at_deadline, int64_t place, weir_bytes *out) {
    weir_value asked[] = {weir_text_of((weir_bytes){name, name_len}), (weir_value){{key, key_len}},
                          weir_bool(at_deadline), weir_integer(place)};
    *out = lowered(weir_list(asked, LEN(asked)).cbor);
}
