//! The watermark, deadlines, late events and wrong clocks.

mod adaptive;
mod modes;
mod sources;

use serde_json::json;
use weir::model::{Duration, Output, Record};

use crate::story::{Story, assert_each_holds, time};

const SEEN: &str = "[rules.seen]\nmatch = 'ping'\nemit = 'seen'";
const AJAR: &str = "[rules.ajar]\nmatch = 'open -> not close for 60s'\nemit = 'ajar'";

#[test]
fn an_event_is_held_until_the_watermark_has_passed_it() {
    let mut story = Story::new(SEEN);
    assert!(story.event(10.0, "ping", json!({})).clock(12.0).told(&[]).is_empty());
    assert_eq!(story.clock(12.000_001).told(&[]), ["10 seen"]);
}

#[test]
fn waking_only_at_the_next_deadline_misses_nothing_and_ends_in_rest() {
    let mut story = Story::new(AJAR);
    story.event(10.0, "open", json!({})).outputs();
    let mut woken = Vec::new();
    while let Some(deadline) = story.pipeline.next_deadline() {
        if story.record(&Record::Clock(deadline)).told(&[]) == ["70 ajar"] {
            woken.push(deadline);
        }
        assert!(story.pipeline.next_deadline() != Some(deadline));
    }
    assert_eq!(woken.first(), Some(&(time(72.0) + Duration::TICK)));
}

#[test]
fn a_clock_that_steps_back_does_not_take_the_watermark_with_it() {
    let mut story = Story::new(SEEN);
    story.clock(100.0).event(50.0, "ping", json!({}));
    assert_eq!(story.told(&["/late"]), ["50 seen true"]);
    assert_eq!(story.pipeline.watermark(), time(98.0));
}

#[test]
fn a_late_event_takes_its_place_at_the_watermark_of_its_record() {
    let mut story = Story::new(SEEN);
    story
        .event(10.0, "ping", json!({}))
        .event(19.0, "ping", json!({}))
        .delayed(5.0, 20.0, "ping", json!({}))
        .clock(30.0);
    assert_eq!(story.told(&["/late"]), ["10 seen", "5 seen true", "19 seen"]);
    assert_eq!(
        story.outputs().iter().filter(|output| matches!(output, Output::Late(_))).count(),
        1
    );
}

#[test]
fn what_a_late_event_causes_is_late_for_the_rules_above() {
    let above = "[rules.any]\nmatch = 'seen'\nemit = 'any'\n[rules.strict]\nmatch = 'seen'\nlate = 'ignore'\nemit = 'strict'";
    let mut story = Story::new(&format!("{SEEN}\n{above}"));
    assert_eq!(
        story.delayed(5.0, 20.0, "ping", json!({})).told(&["/late"]),
        ["5 seen true", "5 any true"]
    );
}

#[test]
fn a_deadline_that_a_late_event_puts_in_the_past_falls_due_at_once() {
    let mut story = Story::new("[rules.warm]\nmatch = 't(value > 8) for 10s'\nemit = 'warm'");
    assert_eq!(
        story.delayed(5.0, 60.0, "t", json!({"value": 9})).told(&["/late"]),
        ["15 warm true"]
    );
}

#[test]
fn a_wrong_clock_is_not_told_at_every_event() {
    let mut story = Story::new(SEEN);
    story
        .delayed(3_601.0, 1.0, "ping", json!({}))
        .delayed(3_602.0, 2.0, "ping", json!({}))
        .delayed(63.0, 3.0, "ping", json!({}))
        .clock(100.0);
    assert_eq!(story.told(&[]), ["1 seen", "2 seen", "63 seen"]);
    assert_each_holds(&story.notices(), &["the clock of s is 1h ahead"]);
}

#[test]
fn an_immediate_rule_speaks_at_once_and_other_rules_hear_it_in_stream_order() {
    let mut story = Story::new(
        "[rules.urgent]\nmatch = 'panic'\ndetection = 'immediate'\nemit = 'help'
         [rules.order]\nmatch = 'fall -> help'\nwithin = '5s'\nemit = 'fallen'",
    );
    assert_eq!(story.event(10.0, "panic", json!({})).told(&[]), ["10 help"]);
    assert_eq!(
        story.delayed(9.0, 10.5, "fall", json!({})).clock(20.0).told(&[]),
        ["10 help", "10 fallen"]
    );
}

#[test]
fn an_immediate_alert_expires_by_the_watermark() {
    let mut story = Story::new(
        "[rules.urgent]\nmatch = 'panic'\ndetection = 'immediate'\nalert = { expire = '1s' }",
    );
    assert_eq!(story.event(10.0, "panic", json!({})).clock(12.0).told(&[]), ["10 alert.raised"]);
    assert_eq!(story.clock(14.0).told(&[]), ["10 alert.raised", "11 alert.cleared"]);
}
