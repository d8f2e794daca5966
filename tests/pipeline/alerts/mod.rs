//! The life of an alert.

mod commands;
mod invariants;
mod suppression;

use serde_json::json;
use weir::model::{AlertChange, Output};

use crate::story::{Story, assert_each_holds};

const HOT: &str = "[rules.hot]\nmatch = 'first t(value > 35)'\nalert = { message = '{value}', clear = 't(value < 33)' }";

/// Every change of a rule's alerts so far, announced or not.
fn changes(story: &mut Story, rule: &str) -> Vec<AlertChange> {
    let change = |output: &Output| match output {
        Output::Alert(change) if change.alert.rule == rule => Some((**change).clone()),
        _ => None,
    };
    story.outputs().iter().filter_map(change).collect()
}

#[test]
fn every_output_of_an_alert_has_its_id_and_its_first_report() {
    let mut story = Story::new(HOT);
    for (at, value) in [(1.0, 36), (2.0, 34), (3.0, 39), (4.0, 30)] {
        story.event(at, "t", json!({"value": value, "zone": format!("z{at}")}));
    }
    let told = story.clock(10.0).told(&["/zone", "/data/message", "/data/count", "/causes"]);
    assert_eq!(told, ["1 alert.raised z1 36 1 [t@1]", "4 alert.cleared z1 36 2 [t@4]"]);
    let events = story.published();
    assert!(
        events.iter().all(|event| event.data.get("alert") == Some(&events[0].id.clone().into()))
    );
    assert_ne!(events[0].id, events[1].id);
}

#[test]
fn an_event_clears_before_it_raises_again() {
    let mut story = Story::new("[rules.r]\nmatch = 'shift'\nalert = { clear = 'shift' }");
    story.event(1.0, "shift", json!({})).event(2.0, "shift", json!({})).clock(10.0);
    assert_eq!(story.told(&[]), ["1 alert.raised", "2 alert.cleared", "2 alert.raised"]);
}

#[test]
fn a_report_at_the_moment_of_expiry_is_counted_first() {
    let mut story = Story::new("[rules.r]\nmatch = 'denied'\nalert = { expire = '10s' }");
    story.event(0.0, "denied", json!({})).event(10.0, "denied", json!({})).clock(100.0);
    assert_eq!(story.told(&["/data/count"]), ["0 alert.raised 1", "20 alert.cleared 2"]);
}

#[test]
fn a_late_report_never_moves_an_expiry_earlier() {
    let mut story = Story::new("[rules.r]\nmatch = 'denied'\nalert = { expire = '60s' }");
    story.event(50.0, "denied", json!({})).delayed(10.0, 60.0, "denied", json!({})).clock(200.0);
    assert_eq!(story.told(&["/data/count"]), ["50 alert.raised 1", "110 alert.cleared 2"]);
}

#[test]
fn a_late_all_clear_counts_only_if_it_is_newer_than_the_evidence() {
    let mut story = Story::new(HOT);
    story.event(10.0, "t", json!({"value": 36})).delayed(5.0, 30.0, "t", json!({"value": 20}));
    assert_eq!(story.told(&[]), ["10 alert.raised"]);
    assert_eq!(
        story.delayed(15.0, 31.0, "t", json!({"value": 20})).told(&["/late"]),
        ["10 alert.raised", "15 alert.cleared true"]
    );
}

#[test]
fn a_calm_sampler_does_not_take_back_a_warners_alarm() {
    let mut story = Story::new(
        "[devices.warner]\nreports = 'alarms'\n[rules.hot]\nmatch = 'first t(value > 35)'\nby = 'zone'\nalert = {}",
    );
    for (at, source, value) in [(1.0, "sampler", 36), (2.0, "warner", 36), (3.0, "sampler", 20)] {
        story.event(at, "t", json!({"source": source, "zone": "lab", "value": value}));
    }
    assert_eq!(
        story.clock(1_000.0).told(&["/data/message"]),
        ["1 alert.raised hot", "302 alert.cleared hot"]
    );
}

#[test]
fn a_rules_data_cannot_replace_an_alerts_own() {
    let mut story =
        Story::new("[rules.r]\nmatch = 'x'\nalert = {}\ndata = { severity = 'none', extra = 1 }");
    assert_eq!(
        story.event(1.0, "x", json!({})).clock(9.0).told(&["/data/severity", "/data/extra"]),
        ["1 alert.raised warning 1"]
    );
}

#[test]
fn past_the_limit_the_oldest_alert_goes_and_that_is_said() {
    let mut story = Story::new("[rules.r]\nmatch = 'x'\nalert = {}\nlimits = { keys = 2 }");
    for (at, source) in [(1.0, "a"), (2.0, "b"), (3.0, "a"), (4.0, "c")] {
        story.event(at, "x", json!({"source": source}));
    }
    assert_eq!(story.clock(9.0).told(&["/source"])[2..], ["4 alert.raised c", "4 alert.cleared b"]);
    assert_each_holds(&story.notices(), &["rules.r: it has too many active alerts"]);
}

#[test]
fn an_event_in_a_zone_clears_the_alert_that_a_clock_raised_for_that_zone() {
    let mut story = Story::new(
        "[zones.A]\n[zones.B]\n[rules.r]\nplugin = 'clock'\nat = '00:01'\nfor_each = 'zones'\nalert = { clear = 'b' }",
    );
    story.event(0.0, "start", json!({})).event(70.0, "b", json!({"zone": "A"}));
    assert_eq!(
        story.clock(100.0).told(&["/zone"]),
        ["60 alert.raised A", "60 alert.raised B", "70 alert.cleared A"]
    );
}
