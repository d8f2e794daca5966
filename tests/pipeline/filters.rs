//! The gateway's side of filters: their order, their rewrites, late events and limits.

use serde_json::json;

use crate::story::{Story, assert_each_holds, program};

const ECHO: &str =
    "[rules.echo]\nmatch = '*'\nemit = 'seen'\ndata = { kind = '{type}', all = '{data}' }";

fn story(filters: &str) -> Story {
    Story::new(&format!("{filters}\n{ECHO}"))
}

#[test]
fn each_filter_gets_what_the_one_before_made() {
    let mut story = story(
        "[filters.a]\nplugin = 'throttle'\non = 'temperature'\nevery = '10s'\n\
         [filters.z]\nplugin = 'transform'\norder = -1\non = 'temp'\n\
         set = { type = 'temperature', zone = '{room}', c = '{dc / 10}' }\nremove = ['room', 'dc', 'subject']",
    );
    story.event(1.0, "temp", json!({"room": "lab", "dc": 215, "subject": "p"}));
    story.event(2.0, "temperature", json!({})).event(3.0, "door", json!({}));
    assert_eq!(
        story.clock(9.0).told(&["/data/kind", "/zone", "/subject", "/data/all", "/causes/0"]),
        ["1 seen temperature lab {c:21.5} temp@1", "3 seen door {} door@3"]
    );
}

#[test]
fn a_late_event_is_transformed_but_not_throttled() {
    let mut story = story(
        "[filters.a]\nplugin = 'throttle'\nevery = '1h'\n\
         [filters.b]\nplugin = 'transform'\nkeep = 'v > 0'\nset = { v = '{v * 2}' }",
    );
    story.event(10.0, "t", json!({"v": 1})).event(11.0, "t", json!({"v": 2}));
    story.delayed(12.0, 30.0, "t", json!({"v": 3})).delayed(13.0, 31.0, "t", json!({"v": 0}));
    assert_eq!(story.told(&["/data/all/v", "/late"]), ["10 seen 2", "12 seen 6 true"]);
}

#[test]
fn a_device_cannot_make_its_event_one_of_the_gateway_or_leave_it_without_a_type() {
    let mut story = story("[filters.f]\nplugin = 'transform'\nset = { type = '{kind}' }");
    story.event(1.0, "t", json!({"kind": "context.armed"})).event(2.0, "t", json!({}));
    assert_eq!(story.clock(9.0).told(&["/data/kind"]), ["1 seen t", "2 seen t"]);
}

#[test]
fn verdicts_stay_with_their_events_in_a_slice_of_many_batches() {
    let mut story = story("[filters.f]\nplugin = 'transform'\non = 't'\nkeep = 'n % 1000 == 999'");
    for n in 0..5_000 {
        story.event(1.0, "t", json!({"n": n, "id": n}));
    }
    assert_eq!(
        story.event(1.0, "other", json!({"n": 0})).clock(9.0).told(&["/data/all/n"]),
        [999, 1_999, 2_999, 3_999, 4_999, 0].map(|n| format!("1 seen {n}"))
    );
}

#[test]
fn a_filter_keeps_its_state_through_a_change_of_other_things() {
    let filter = "[filters.f]\nplugin = 'dedupe'\nwithin = '1m'";
    let mut story = story(filter);
    story.event(1.0, "t", json!({})).configure(10.0, &format!("{filter}\n{ECHO}\n[zones.lab]"));
    story.event(20.0, "t", json!({})).event(61.0, "t", json!({}));
    assert_eq!(story.clock(99.0).told(&[]), ["1 seen", "61 seen"]);
}

#[test]
fn a_filter_at_its_limit_says_so_and_lets_events_through() {
    let mut story = story("[filters.f]\nplugin = 'deadband'\ndelta = 1\nlimits = { keys = 1 }");
    for (at, source) in [(1.0, "a"), (2.0, "b"), (3.0, "a"), (4.0, "a")] {
        story.event(at, "t", json!({"source": source, "value": 20}));
    }
    assert_eq!(story.clock(9.0).told(&[]), ["1 seen", "2 seen", "3 seen"]);
    assert_each_holds(&story.notices(), &["limits.keys"]);
}

#[test]
fn a_fault_in_a_template_is_shown_at_its_line() {
    let config = "[filters.f]\nplugin = 'transform'\n[filters.f.set]\na = 1\nb = '{rond(b)}'";
    let error = program(config).err().unwrap().to_string();
    assert!(error.contains("\"round\"") && error.contains("weir.toml:5"), "{error}");
}
