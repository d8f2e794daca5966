#include <math.h>

#include "rig.h"

#define CBOR(literal) ((weir_value){BYTES(literal)})

const weir_plugin plugin = {0};

static void values_are_packed_as_the_gateway_packs_them(void) {
    CHECK(is_value(BYTES("\x17"), weir_number(23)));
    CHECK(is_value(BYTES("\x18\x18"), weir_number(24)));
    CHECK(is_value(BYTES("\x00"), weir_number(-0.0)));
    CHECK(is_value(BYTES("\x39\x03\xe7"), weir_number(-1000)));
    CHECK(is_value(BYTES("\x1a\0\x01\0\0"), weir_integer(65536)));
    CHECK(is_value(BYTES("\x1b\x80\0\0\0\0\0\0\0"), weir_number(0x1p63)));
    CHECK(is_value(BYTES("\x3b\x7f\xff\xff\xff\xff\xff\xff\xff"), weir_integer(INT64_MIN)));
    CHECK(is_value(BYTES("\xfb\x43\xf0\0\0\0\0\0\0"), weir_number(0x1p64)));
    CHECK(is_value(BYTES("\xfb\x3f\xf8\0\0\0\0\0\0"), weir_number(1.5)));
    CHECK(is_value(BYTES("\xf6"), weir_number(NAN)) && is_value(BYTES("\xf6"), weir_text(NULL)));
    CHECK(is_value(BYTES("\xd9\x03\xe9\xa2\x01\x20\x25\x1a\0\x0f\x42\x3f"), weir_time_value(-1)));
    CHECK(
        is_value(BYTES("\xa2\x61x\xf5\x61y\xf6"), WEIR_MAP({"x", weir_bool(1)}, {"y", WEIR_NULL})));
}

static void numbers_and_times_keep_every_digit(void) {
    const int64_t all[] = {INT64_MIN, -4294967297, -1000001, -25, -1, 0, 255, 256, INT64_MAX};
    for (size_t i = 0; i < LEN(all); i++) {
        int64_t read = 7;
        double number = 7;
        CHECK(weir_as_integer(weir_integer(all[i]), &read) && read == all[i]);
        CHECK(weir_as_number(weir_integer(all[i]), &number) && number == (double)all[i]);
        CHECK(weir_as_time(weir_time_value(all[i]), &read) && read == all[i]);
        CHECK(weir_as_duration(weir_duration_value(all[i]), &read) && read == all[i]);
        CHECK(!weir_as_time(weir_duration_value(all[i]), &read));
    }
    uint64_t large = 0;
    CHECK(weir_as_unsigned(weir_unsigned(UINT64_MAX), &large) && large == UINT64_MAX);
    CHECK(!weir_as_integer(weir_unsigned(UINT64_MAX), &(int64_t){0}));
    double number = 0;
    CHECK(weir_as_number(CBOR("\xf9\xbe\0"), &number) && number == -1.5);
    CHECK(weir_as_number(CBOR("\xfa\x47\xc3\x50\0"), &number) && number == 100000);
    CHECK(!weir_as_number(CBOR("\xf9\x7c\0"), &number) && !weir_as_number(weir_bool(1), &number));
}

static weir_value mixture(void) {
    weir_value items[] = {weir_time_value(5), weir_bytes_value(BYTES("\xa1")), weir_number(0.25)};
    return WEIR_MAP({"list", weir_list(items, 3)}, {"text", weir_text("é")}, {"on", weir_bool(1)});
}

static void lists_and_maps_are_read_in_place(void) {
    weir_value map = mixture(), list = weir_get(map, "list");
    weir_bytes bytes;
    bool on = false;
    CHECK(weir_count(map) == 3 && weir_count(list) == 3 && weir_count(weir_text("ab")) == 0);
    CHECK(weir_as_bytes(weir_item(list, 1), &bytes) && is_text(bytes, "\xa1"));
    CHECK(weir_as_text(weir_get(map, "text"), &bytes) && is_text(bytes, "é"));
    CHECK(weir_as_bool(weir_get(map, "on"), &on) && on);
    CHECK(weir_is_null(weir_get(map, "tex")) && weir_is_null(weir_item(list, 3)));
    CHECK(weir_is_null(weir_get(list, "on")) && weir_is_null(weir_data(NULL, "on")));
}

static void nesting_takes_no_stack(void) {
    enum { DEPTH = 1000000 };
    uint8_t *bytes = memset(weir_scratch(DEPTH + 2), 0x81, DEPTH);
    bytes[0] = 0x82;
    bytes[DEPTH] = 0;
    bytes[DEPTH + 1] = 9;
    CHECK(integer(weir_item((weir_value){{bytes, DEPTH + 2}}, 1)) == 9);
}

static void cut_or_garbled_bytes_are_never_read_past_their_end(void) {
    weir_bytes whole = mixture().cbor;
    for (int round = 0; round < 20000; round++) {
        size_t len = 1 + roll((uint32_t)whole.len - 1);
        uint8_t *bytes = lower(whole.at, len);
        weir_value value = {{bytes, len}};
        CHECK(weir_is_null(weir_get(value, "on")));
        bytes[roll((uint32_t)len)] = (uint8_t)roll(256);
        weir_as_time(weir_item(weir_get(value, "list"), 0), &(weir_time){0});
        weir_equal(value, (weir_value){{whole.at, len}});
        free(bytes);
    }
}

static void maps_are_equal_in_any_order_and_lists_are_not(void) {
    weir_value one = weir_number(1), two = weir_integer(2);
    weir_value xy = WEIR_MAP({"x", one}, {"y", two}), yx = WEIR_MAP({"y", two}, {"x", one});
    CHECK(weir_equal(weir_list(&xy, 1), weir_list(&yx, 1)) && weir_equal(WEIR_NULL, CBOR("\xf6")));
    CHECK(!weir_equal(xy, WEIR_MAP({"y", one}, {"x", two})));
    CHECK(!weir_equal(xy, WEIR_MAP({"x", one}, {"z", two})));
    CHECK(!weir_equal(CBOR("\x82\x01\x02"), CBOR("\x82\x02\x01")));
    CHECK(!weir_equal(weir_unsigned(UINT64_MAX), weir_unsigned(UINT64_MAX - 1)));
}

static void text_is_always_utf8(void) {
    CHECK(is_text(weir_utf8(BYTES("a°€😀\xef\xbf\xbd")), "a°€😀\xef\xbf\xbd"));
    CHECK(is_text(weir_utf8(BYTES("😀\xff°€\xe2\x82")), "😀\uFFFD°€\uFFFD\uFFFD"));
    const char *bad[] = {"\xe0\x80\x80", "\xed\xa0\x80", "\xc0\x80\x80", "\xf4\x90\x80"};
    for (size_t i = 0; i < LEN(bad); i++) {
        CHECK(is_text(weir_utf8(weir_chars(bad[i])), "\uFFFD\uFFFD\uFFFD"));
    }
    weir_log(WEIR_WARN, "%s %d", "\x80", 5);
    CHECK(strcmp(logged, "2 \uFFFD 5") == 0);
}

static void durations_read_as_in_the_gateway(void) {
    const struct {
        const char *text;
        weir_duration micros;
    } good[] = {{"500ms", 500000},
                {"1h30m", 5400000000},
                {"1.5s", 1500000},
                {"-30s", -30000000},
                {" +1m 5\u00a0s ", 65000000},
                {".5µs2.us", 3},
                {"0d", 0},
                {"106751991d", 106751991 * 86400000000}};
    weir_duration read = 0;
    for (size_t i = 0; i < LEN(good); i++) {
        CHECK(!weir_parse_duration(good[i].text, &read) && read == good[i].micros);
    }
    const char *bad[] = {"",     "5",     "s",    ".s",   "5 secs", "5min",
                         "1h30", "1..2s", "1e3s", "- 1s", "0x1d"};
    for (size_t i = 0; i < LEN(bad); i++) {
        const char *fault = weir_parse_duration(bad[i], &read);
        CHECK(fault && strstr(fault, "not a duration"));
    }
    CHECK(strstr(weir_parse_duration("106751991d 5h", &read), "too long"));
    CHECK(strstr(weir_parse_duration("99999999999999999999d", &read), "too long"));
}

int main(void) {
    values_are_packed_as_the_gateway_packs_them();
    numbers_and_times_keep_every_digit();
    lists_and_maps_are_read_in_place();
    nesting_takes_no_stack();
    cut_or_garbled_bytes_are_never_read_past_their_end();
    maps_are_equal_in_any_order_and_lists_are_not();
    text_is_always_utf8();
    durations_read_as_in_the_gateway();
}
