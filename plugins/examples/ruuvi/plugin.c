// Decodes the broadcasts of a RuuviTag in data format 5, which is also called RAWv2.

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "weir/weir.h"

enum { FORMAT = 5, FRAME_BYTES = 24, MAC_AT = 18, MAC_BYTES = 6, NO_SEQUENCE = 0xffff };
enum { MANUFACTURER_DATA = 0xff, LONGEST_ADVERTISEMENT = 255 };

/// Several receivers may hear a tag, so a repeat can come after newer measurements.
enum { REMEMBERED = 16 };

static const uint8_t RUUVI[] = {0x99, 0x04};
static const uint8_t NO_MAC[MAC_BYTES] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

/// A value is (raw + offset) / divisor. It is not available if it is the least signed number, or
/// the greatest unsigned one.
static const struct field {
    const char *type, *name, *unit;
    unsigned first_bit, bits;
    bool is_signed;
    double offset, divisor;
} FIELDS[] = {
    {"temperature", "temperature", "°C", 8, 16, true, 0, 200},
    {"humidity", "humidity", "%", 24, 16, false, 0, 400},
    {"pressure", "pressure", "Pa", 40, 16, false, 50000, 1},
    {"measurement", "acceleration_x", "g", 56, 16, true, 0, 1000},
    {"measurement", "acceleration_y", "g", 72, 16, true, 0, 1000},
    {"measurement", "acceleration_z", "g", 88, 16, true, 0, 1000},
    {"voltage", "battery", "V", 104, 11, false, 1600, 1000},
    {"measurement", "tx_power", "dBm", 115, 5, false, -20, 0.5},
    {"measurement", "movements", NULL, 120, 8, false, 0, 1},
};

typedef struct {
    weir_duration repeats_within;
} settings;

/// A tag's latest measurements, in a ring.
typedef struct {
    weir_time received[REMEMBERED];
    uint16_t sequence[REMEMBERED];
    uint8_t count, next;
} state;

/// The bytes that a payload spells in hex, or else the payload itself.
static weir_bytes unhex(weir_bytes payload, uint8_t room[LONGEST_ADVERTISEMENT]) {
    bool prefixed = payload.len > 2 && payload.at[0] == '0' && tolower(payload.at[1]) == 'x';
    size_t digits = 0;
    for (size_t at = prefixed ? 2 : 0; at < payload.len; at++) {
        int letter = tolower(payload.at[at]);
        if (isspace(letter)) continue;
        if (!isxdigit(letter) || digits / 2 == LONGEST_ADVERTISEMENT) return payload;
        int digit = isdigit(letter) ? letter - '0' : letter - 'a' + 10;
        room[digits / 2] = (uint8_t)(digits % 2 ? room[digits / 2] | digit : digit << 4);
        digits++;
    }
    return digits % 2 ? payload : (weir_bytes){room, digits / 2};
}

static bool starts_with_ruuvi(const uint8_t *at, size_t len) {
    return len >= sizeof RUUVI && memcmp(at, RUUVI, sizeof RUUVI) == 0;
}

/// What follows Ruuvi's id in manufacturer data or a whole advertisement, or else all the bytes.
static weir_bytes unwrap(weir_bytes bytes) {
    if (bytes.len == FRAME_BYTES && bytes.at[0] == FORMAT) return bytes;
    if (starts_with_ruuvi(bytes.at, bytes.len)) {
        return (weir_bytes){bytes.at + sizeof RUUVI, bytes.len - sizeof RUUVI};
    }
    // Each part of an advertisement is its length, its type and its data.
    for (size_t at = 0; at < bytes.len && bytes.at[at] > 0; at += 1U + bytes.at[at]) {
        if (at + bytes.at[at] >= bytes.len) break;
        const uint8_t *data = bytes.at + at + 2;
        size_t len = bytes.at[at] - 1U;
        if (bytes.at[at + 1] == MANUFACTURER_DATA && starts_with_ruuvi(data, len)) {
            return (weir_bytes){data + sizeof RUUVI, len - sizeof RUUVI};
        }
    }
    return bytes;
}

/// Up to 16 bits that lie within two bytes, highest first.
static int32_t bits_at(const uint8_t *frame, unsigned first, unsigned count) {
    int32_t both = frame[first / 8] << 8 | frame[first / 8 + 1];
    return both >> (16 - first % 8 - count) & ((1 << count) - 1);
}

static weir_value value_of(const struct field *field, const uint8_t *frame) {
    int32_t raw = bits_at(frame, field->first_bit, field->bits), range = 1 << field->bits;
    if (raw == (field->is_signed ? range / 2 : range - 1)) return WEIR_NULL;
    if (field->is_signed && raw > range / 2) raw -= range;
    return weir_number((raw + field->offset) / field->divisor);
}

static weir_value mac_of(const uint8_t *frame) {
    const uint8_t *mac = frame + MAC_AT;
    if (memcmp(mac, NO_MAC, MAC_BYTES) == 0) return WEIR_NULL;
    char text[3 * MAC_BYTES];
    (void)snprintf(text, sizeof text, "%02X:%02X:%02X:%02X:%02X:%02X", mac[0], mac[1], mac[2],
                   mac[3], mac[4], mac[5]);
    return weir_text(text);
}

/// Whether the tag's measurement was heard before. If not, it is noted.
static bool is_repeat(weir_cx *cx, weir_value name, uint16_t sequence) {
    const settings *set = cx->settings;
    state *tag = weir_state_of(cx, name);
    for (size_t i = 0; i < tag->count; i++) {
        // A tag counts from 0 again when it restarts, so an old number is no repeat.
        bool recent = cx->now - tag->received[i] < set->repeats_within;
        if (recent && tag->sequence[i] == sequence) return true;
    }
    tag->received[tag->next] = cx->now;
    tag->sequence[tag->next] = sequence;
    tag->next = (tag->next + 1) % REMEMBERED;
    if (tag->count < REMEMBERED) tag->count++;
    return false;
}

static void give(weir_cx *cx, const struct field *field, const uint8_t *frame, weir_value mac) {
    // A null field is last, and is left out.
    weir_pair data[] = {{"value", value_of(field, frame)},
                        {"name", weir_text(field->name)},
                        {"unit", weir_text(field->unit)}};
    weir_pair event[] = {{"type", weir_text(field->type)},
                         {"data", weir_map(data, field->unit ? 3 : 2)},
                         {"source", mac}};
    weir_give(cx, weir_map(event, weir_is_null(mac) ? 2 : 3));
}

static void decode(weir_cx *cx, const weir_message *message) {
    uint8_t room[LONGEST_ADVERTISEMENT] = {0};
    weir_bytes frame = unwrap(unhex(message->payload, room));
    if (frame.len > 0 && frame.at[0] != FORMAT) {
        weir_reject(cx, "it is not in Ruuvi's data format 5: it starts with 0x%02X", frame.at[0]);
        return;
    }
    if (frame.len != FRAME_BYTES) {
        weir_reject(cx, "it has %zu bytes of data, not %d", frame.len, FRAME_BYTES);
        return;
    }
    weir_value mac = mac_of(frame.at);
    weir_value tag = weir_is_null(mac) ? weir_bytes_value(message->topic) : mac;
    uint16_t sequence = (uint16_t)bits_at(frame.at, 128, 16);
    // A retained message may make no events, so it must not hide the same one when that comes live.
    if (sequence != NO_SEQUENCE && !message->retained && is_repeat(cx, tag, sequence)) return;
    for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++) give(cx, &FIELDS[i], frame.at, mac);
}

const weir_plugin plugin = {
    .version = "1.0.0",
    .summary = "Decodes a RuuviTag's data format 5 (RAWv2)",
    .settings = WEIR_SETTINGS(WEIR_SETTING(settings, repeats_within, "1m",
                                           "how long a sequence number counts as a repeat")),
    .state_size = sizeof(state),
    .state_version = 1,
    .decode = decode,
};
