use serde_json::{Value, json};

use super::Gateway;
use crate::live::rig::in_millis;

/// Each way to write "a temperature above 35": its name, and its keys with `TYPE` and `FIELD`.
const KINDS: [(&str, &str); 6] = [
    ("plain", r#"match = "TYPE(FIELD > 35)""#),
    ("first", r#"match = "first TYPE(FIELD > 35)""#),
    ("lasting", r#"match = "TYPE(FIELD > 35) for 0s""#),
    ("sequence", r#"match = "door as d -> TYPE(FIELD > 35 and zone == d.zone)", within = "1h""#),
    ("window", r#"plugin = "window", on = "TYPE", over = "1h", having = "max(FIELD) > 35""#),
    ("state", r#"plugin = "state", latest = { t = "TYPE" }, when = "t.FIELD > 35""#),
];

fn each_kind(kind: &str, field: &str, more: &str) -> String {
    let rule = |(name, keys): (&str, &str)| {
        let keys = keys.replace("TYPE", kind).replace("FIELD", field);
        format!("rules.{name} = {{ {keys}, alert = {{}}{more} }}\n")
    };
    KINDS.map(rule).concat()
}

fn door() -> Value {
    json!({"type": "door", "zone": "lab"})
}

fn reading(value: f64) -> Value {
    json!({"type": "temperature", "source": "probe", "zone": "lab", "value": value})
}

impl Gateway {
    /// Checks the cause that leads the answer, and some words of it.
    #[track_caller]
    fn says(&self, question: &str, cause: &str, words: &[&str]) {
        let answer = self.objects(&format!("why {question}")).remove(0);
        let first = &answer["findings"][0];
        let said = ["text", "advice"].map(|it| first[it].as_str().unwrap()).join(" ");
        let is_said = words.iter().all(|word| said.contains(word));
        assert!(first["cause"] == cause && is_said, "{question}: {answer:#}");
    }

    #[track_caller]
    fn says_of_each_kind(&self, cause: &str, words: &[&str]) {
        KINDS.iter().for_each(|(rule, _)| self.says(rule, cause, words));
    }
}

#[test]
fn a_misspelt_type_gets_the_nearest_that_was_seen() {
    Gateway::after(&each_kind("temprature", "value", ""), json!([door(), reading(36.0)]))
        .says_of_each_kind("type", &["`temprature`", r#"did you mean "temperature""#]);
}

#[test]
fn a_misspelt_field_gets_the_nearest_that_was_seen() {
    Gateway::after(&each_kind("temperature", "valeu", ""), json!([door(), reading(36.0)]))
        .says_of_each_kind("field", &["valeu`", r#"did you mean "value""#]);
}

#[test]
fn a_null_key_is_named_with_the_part_that_is_missing() {
    let rules = each_kind("temperature", "value", r#", by = ["zone", "subject"]"#);
    Gateway::after(&rules, json!([door(), reading(36.0)]))
        .says_of_each_kind("null_key", &["; `subject` was missing"]);
}

#[test]
fn a_filter_that_ate_the_event_is_named() {
    let filter = r#"filters.calm = { plugin = "throttle", every = "1h" }"#;
    let config = each_kind("temperature", "value", "") + filter;
    Gateway::after(&config, json!([door(), reading(20.0), reading(36.0)]))
        .says_of_each_kind("filter", &["The filter calm dropped 1 event"]);
}

#[test]
fn a_filter_that_took_the_field_away_is_named() {
    let config = r#"
        filters.strip = { plugin = "transform", remove = ["value"] }
        rules.hot = { match = "temperature(value > 35)", alert = {} }
    "#;
    Gateway::after(config, json!([reading(36.0)])).says("hot", "filter", &["strip rewrote"]);
}

#[test]
fn a_schedule_that_dropped_the_report_is_named() {
    let in_tokyo = (in_millis(0) / 3_600_000 + 9) % 24;
    let during = format!(r#"during = "{:02}:00-{0:02}:30""#, (in_tokyo + 12) % 24);
    let rules = each_kind("temperature", "value", &format!(", {during}"));
    Gateway::after(&rules, json!([door(), reading(36.0)]))
        .says_of_each_kind("schedule", &[&during, "Asia/Tokyo"]);
}

#[test]
fn a_late_event_gets_the_window_that_would_have_held_it() {
    let mut gateway = Gateway::start(&each_kind("temperature", "value", r#", late = "ignore""#));
    let mut late = reading(36.0);
    late["time"] = in_millis(-600_000).into();
    gateway.feed(json!([door(), late]));
    gateway.says_of_each_kind("late", &["window = \"10m"]);
}

#[test]
fn a_late_event_that_a_newer_one_had_overtaken_is_told_of() {
    let mut gateway =
        Gateway::after(&each_kind("temperature", "value", ""), json!([reading(20.0)]));
    let mut late = reading(36.0);
    late["time"] = in_millis(-300_000).into();
    gateway.feed(json!([late]));
    for rule in ["first", "lasting", "state"] {
        gateway.says(rule, "late", &["older than one", "window = \"5m"]);
    }
}

#[test]
fn a_condition_that_no_event_met_gets_the_range_of_the_values() {
    let events = json!([door(), reading(24.5), reading(18.0)]);
    Gateway::after(&each_kind("temperature", "value", ""), events)
        .says_of_each_kind("condition", &["> 35`", "value` was from 18 to 24.5"]);
}

#[test]
fn a_rule_that_fired_says_so_alike_whether_the_gateway_runs_or_not() {
    let events = json!([door(), reading(36.0)]);
    let mut gateway = Gateway::after(&each_kind("temperature", "value", ""), events);
    gateway.says_of_each_kind("fired", &["raised 1 alert", "weir alerts explain"]);
    let running = gateway.run("why sequence").printed();
    gateway.stop();
    assert_eq!(gateway.run("why sequence").printed(), running);
    assert!(gateway.run("why sequence --format csv").printed().contains("\nfinding,fired,"));
}

#[test]
fn a_rule_that_is_kept_from_being_heard_says_how() {
    let config = r#"
        rules.off = { match = "temperature", enabled = false, alert = {} }
        rules.trial = { match = "temperature", shadow = true, alert = {} }
        rules.often = { match = "temperature", alert = {} }
        rules.minor = { match = "temperature", alert = { unless = "often" } }
    "#;
    let gateway = Gateway::after(config, json!([reading(1.0), reading(2.0), reading(3.0)]));
    gateway.says("off", "disabled", &["enabled = false"]);
    gateway.says("trial", "shadow", &["3 reports"]);
    gateway.says("often", "counted", &["2 further reports"]);
    gateway.says("minor", "suppressed", &["by an alert of often"]);
}

#[test]
fn a_rule_whose_plugin_keeps_failing_is_switched_off() {
    let unruly = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/unruly.wasm");
    let config = format!(
        "plugins.unruly.file = {unruly:?}\nrules.bad = {{ plugin = 'unruly', on = 'e', alert = {{}} }}"
    );
    let gateway = Gateway::after(&config, vec![json!({"type": "e", "do": "trap"}); 12].into());
    gateway.says("bad", "switched_off", &["weir.plugin"]);
    assert_eq!(gateway.objects("status")[0]["rules"][0]["off"], true);
}

#[test]
fn with_no_input_or_none_that_can_be_read_it_says_so() {
    let mut gateway = Gateway::start(r#"rules.hot = { match = "temperature", alert = {} }"#);
    gateway.says("hot", "no_input", &["weir/main/in/#"]);
    gateway.client.publish("weir/main/in/probe", "{\"type\": \"temperature\", \x1b[2J");
    gateway.feed(json!([]));
    gateway.says("hot", "rejected", &["weir/main/in/probe"]);
    assert!(!gateway.run("why hot").printed().contains('\x1b'));

    let unknown = gateway.run("why hott");
    assert!(unknown.status == Some(2) && unknown.stderr.contains(r#"did you mean "hot""#));
}

#[test]
fn a_rule_that_rests_on_another_points_to_that() {
    let config = r#"
        rules.hot = { match = "temperature(value > 35)", emit = "hot", context = { name = "hot" } }
        rules.fire = { match = "hot", alert = {} }
        rules.vent = { match = "door(context('hot'))", alert = {} }
    "#;
    let gateway = Gateway::after(config, json!([reading(20.0), door()]));
    gateway.says("fire", "upstream", &["weir why hot"]);
    gateway.says("vent", "upstream", &["context `hot`", "weir why hot"]);
}

#[test]
fn a_rule_that_was_added_after_its_events_says_so() {
    let mut gateway = Gateway::after("", json!([reading(36.0)]));
    let rule = "match = 'temperature(value > 35)'\nalert = {}";
    gateway.site.try_run(&["config", "set", "rules/hot", rule]).unwrap();
    gateway.feed(json!([reading(20.0)]));
    gateway.says("hot", "added_later", &["after 1 event"]);
}

#[test]
fn a_deadline_that_is_still_to_come_is_shown_for_its_key() {
    let config = r#"rules.ajar = { match = "door -> not shut for 1h", by = "zone", alert = {} }"#;
    let gateway = Gateway::after(config, json!([door(), {"type": "door", "zone": "hall"}]));
    gateway.says("ajar --key hall", "waiting", &["for hall", "no `shut`", "until"]);
    gateway.says("ajar --key hal", "key", &[r#"did you mean "hall""#]);
    assert_eq!(gateway.objects("why ajar")[0]["waiting"].as_array().unwrap().len(), 2);
}

#[test]
fn what_came_before_the_span_is_remembered_but_not_counted() {
    let mut gateway = Gateway::after(&each_kind("temperature", "value", ""), json!([door()]));
    let since = jiff::Timestamp::now();
    gateway.feed(json!([reading(36.0)]));
    let answer = gateway.objects(&format!("why sequence --since {since}")).remove(0);
    let counts = answer["counts"].as_array().unwrap();
    let count = |what: &str| &counts.iter().find(|it| it["what"] == what).unwrap()["count"];
    assert_eq!([count("of type `door`"), count("reports")], [0, 1]);
}

#[test]
fn the_alerts_of_an_earlier_text_do_not_hide_a_slip_in_this_one() {
    let config = r#"rules.hot = { match = "temperature", alert = {} }"#;
    let mut gateway = Gateway::after(config, json!([reading(36.0)]));
    gateway
        .site
        .try_run(&["config", "set", "rules/hot", "match = 'temprature'\nalert = {}"])
        .unwrap();
    gateway.feed(json!([reading(37.0)]));
    gateway.says("hot", "type", &["`temprature`"]);
}

#[test]
fn a_rule_that_needs_only_time_does_not_blame_a_filter() {
    let config = r#"
        filters.calm = { plugin = "throttle", every = "1h" }
        rules.hot = { match = "temperature(value > 35) for 1h", alert = {} }
    "#;
    Gateway::after(config, json!([reading(36.0), reading(37.0)])).says("hot", "waiting", &["1h"]);
}
