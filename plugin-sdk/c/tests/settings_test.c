#include "../weir/filter/filter.h"
#include "../weir/pattern/pattern.h"
#include "rig.h"

typedef struct {
    double limit;
    weir_duration wait;
    const char *of;
    bool loud;
} settings;

static void start(weir_setup *setup) {
    const settings *set = setup->settings;
    if (set->limit == 13) weir_refuse(setup, "limit", "%g is unlucky", set->limit);
    setup->needs.values[0] = set->of;
    setup->needs.remembers = set->wait;
}

static void on_event(weir_cx *cx, const weir_event *event) {
    weir_cause(weir_report(cx, WEIR_MOMENT), event);
}

const weir_plugin plugin = {
    .version = "2.0",
    .settings = WEIR_SETTINGS(WEIR_SETTING(settings, limit, WEIR_REQUIRED, "how much"),
                              WEIR_SETTING(settings, wait, "1m", "how long"),
                              WEIR_SETTING(settings, of, "value", "of what"),
                              WEIR_SETTING(settings, loud, "true", "how")),
    .needs = {.ends = true, .emits = {"a", "b"}, .key = WEIR_BY_ZONE},
    .start = start,
    .on_event = on_event,
};

static void defaults_fill_in_what_is_left_out(void) {
    weir_instance *rule = started(weir_pattern_start(setup_of("{\"limit\":-2.5e1}")));
    const settings *set = rule->setup.settings;
    CHECK(set->limit == -25 && set->wait == 60 * WEIR_SECOND && set->loud);
    CHECK(strcmp(set->of, "value") == 0);
    weir_pattern_stop(rule);
}

static void given_settings_outlast_the_call_and_reach_the_needs(void) {
    const char *json = "{ \"of\": \"\\\"a,}\\\\\\n\\u00e9\\ud83d\\ude00€\", \"loud\": false,\n"
                       "\"wait\": \"2s\", \"limit\": 18446744073709551615 }";
    weir_instance *rule = started(weir_pattern_start(setup_of(json)));
    const abi_pattern_needs *needs = weir_pattern_needs(rule);
    const settings *set = rule->setup.settings;
    CHECK(set->limit == 0x1p64 && !set->loud);
    CHECK(needs->values.len == 1 && is_text(needs->values.at[0], "\"a,}\\\né😀€"));
    CHECK(needs->remembers.some && needs->remembers.value == 2 * WEIR_SECOND);
    CHECK(needs->ends && needs->key == 5 && needs->emits.len == 2);
    weir_pattern_stop(rule);
}

static bool refused(const abi_started *result, const char *key, const char *message) {
    return result->failed && !result->error.unreadable_state && is_text(result->error.key, key) &&
           is_text(result->error.message, message);
}

static void a_wrong_setting_is_refused_by_name(void) {
    const char *cases[][3] = {
        {"{}", "", "`limit` is missing"},
        {"{\"limt\":1}", "limt", "unknown key \"limt\" (known: limit, wait, of, loud)"},
        {"{\"limit\":\"1\"}", "limit", "`limit` must be a number, not \"1\""},
        {"{\"limit\":null}", "limit", "`limit` must be a number, not null"},
        {"{\"of\":[{\"]\":1},2],\"limit\":1}", "of", "`of` must be text, not [{\"]\":1},2]"},
        {"{\"limit\":1,\"of\":\"\\u0000\"}", "of",
         "`of` must be text without a NUL, not \"\\u0000\""},
        {"{\"limit\":1,\"loud\":\"true\"}", "loud", "`loud` must be true or false, not \"true\""},
        {"{\"limit\":1,\"wait\":5}", "wait", "`wait` must be a duration such as \"30s\", not 5"},
        {"{\"limit\":1,\"wait\":\"-1s\"}", "wait", "`wait` must be 0s or longer, not \"-1s\""},
        {"{\"limit\":1,\"wait\":\"999999999d\"}", "wait", "\"999999999d\" is too long a duration"},
        {"{\"limit\":13}", "limit", "13 is unlucky"},
    };
    for (size_t i = 0; i < LEN(cases); i++) {
        CHECK(refused(weir_pattern_start(setup_of(cases[i][0])), cases[i][1], cases[i][2]));
    }
}

static void settings_that_are_cut_off_are_not_read_past_their_end(void) {
    char json[] = "{\"of\":\"\\ud83d\\ude00\\\\\",\"wait\":[\"1s\"],\"limit\":1}";
    for (size_t len = sizeof json; len-- > 0;) {
        json[len] = 0;
        CHECK(weir_pattern_start(setup_of(json))->failed);
    }
}

static void aggregates_and_a_missing_function_are_refused(void) {
    abi_setup *setup = setup_of("{\"limit\":1}");
    weir_bytes aggregate = {lower("avg(x)", 6), 6};
    setup->aggregates = (abi_bytes_list){lower(&aggregate, sizeof aggregate), 1};
    CHECK(refused(weir_pattern_start(setup), "",
                  "this plugin cannot work out an aggregate such as `avg(x)`"));
    CHECK(refused(weir_filter_start(setup_of("{}")), "", "the plugin's code sets no `.judge`"));
}

static void it_describes_itself(void) {
    const abi_description *about = weir_describe();
    CHECK(is_text(about->version, "2.0") && is_text(about->summary, "") &&
          about->settings.len == 4);
    CHECK(is_text(about->settings.at[1].name, "wait"));
    CHECK(is_text(about->settings.at[1].help, "how long"));
}

int main(void) {
    defaults_fill_in_what_is_left_out();
    given_settings_outlast_the_call_and_reach_the_needs();
    a_wrong_setting_is_refused_by_name();
    settings_that_are_cut_off_are_not_read_past_their_end();
    aggregates_and_a_missing_function_are_refused();
    it_describes_itself();
}
