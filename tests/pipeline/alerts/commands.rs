//! Acknowledging, clearing by hand and silences, and `latch` and `escalate`, which wait for them.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use serde_json::{Value as Json, json};
use weir::model::{Output, Value};

use super::changes;
use crate::story::{Story, assert_each_holds};

const ESCALATE: &str = "escalate = { after = '10s', severity = 'critical', repeat = '10s' }";

/// With no window, so that a command takes its place at the time of its arrival.
fn config(matching: &str, keys: &str) -> String {
    format!(
        "[stability]\nwindow = '0s'\n[zones.floor]\n[zones.lab]\nparent = 'floor'
        [rules.r]\nmatch = '{matching}'\nalert = {{ {keys} }}\n"
    )
}

/// A rule whose report has an end, and its alert at 1.
fn warm(keys: &str) -> Story {
    let mut story = Story::new(&config("first t(value > 8)", keys));
    reading(&mut story, 1.0, 9);
    story
}

fn reading(story: &mut Story, at: f64, value: u8) {
    story.event(at, "t", json!({"value": value, "zone": "lab", "subject": "fridge"}));
}

/// Gives a command about the rule's latest alert, and says whether that was found.
fn command(story: &mut Story, at: f64, verb: &str) -> bool {
    let id = changes(story.clock(at), "r").pop().unwrap().alert.id;
    let payload = json!({"alert": id, "by": "ann", "note": "on it"}).to_string();
    story.message(at, &format!("weir/main/command/{verb}"), payload);
    matches!(story.outputs().last(), Some(Output::Obeyed(obeyed)) if obeyed.found)
}

fn silence(story: &mut Story, at: f64, payload: Json) {
    story.message(at, "weir/main/command/silence", payload.to_string());
}

#[test]
fn an_ack_stops_escalation_and_a_second_one_does_nothing() {
    let mut story = warm(ESCALATE);
    assert!(command(&mut story, 25.0, "ack") && command(&mut story, 26.0, "ack"));
    assert_eq!(
        story.clock(99.0).told(&["/data/severity", "/data/by", "/data/note"]),
        [
            "1 alert.raised warning",
            "11 alert.escalated critical",
            "21 alert.escalated critical",
            "25 alert.acked critical ann on it"
        ]
    );
    let (alert, state) = story.pipeline.active_alerts().next().unwrap();
    assert_eq!(alert.handling.acked.as_ref().unwrap().by, Some("ann".into()));
    assert_eq!(state.data.get("severity"), Some(&"critical".into()));
    assert_eq!(state.data.get("acked"), Some(&Value::from(true)));
}

#[test]
fn a_latched_alert_clears_at_the_later_of_its_end_and_its_ack() {
    for keys in ["latch = true", "latch = true, clear = 't(value < 5)'"] {
        let mut story = warm(keys);
        reading(&mut story, 2.0, 4);
        command(&mut story, 900.0, "ack");
        assert_eq!(story.told(&[])[1..], ["900 alert.acked", "900 alert.cleared"]);

        let mut story = warm(keys);
        reading(&mut story, 2.0, 4);
        reading(&mut story, 3.0, 9);
        command(&mut story, 4.0, "ack");
        reading(&mut story, 5.0, 4);
        let told = story.clock(9.0).told(&["/data/count"]);
        assert_eq!(told[1..], ["4 alert.acked 2", "5 alert.cleared 2"]);
    }
}

#[test]
fn escalation_keeps_back_the_default_expiry_but_not_a_written_one() {
    for (expire, ack, wanted) in [
        ("", 400.0, "400 alert.cleared"),
        ("", 100.0, "301 alert.cleared"),
        (", expire = '50s'", 400.0, "51 alert.cleared"),
    ] {
        let mut story = Story::new(&config("t", &format!("{ESCALATE}{expire}")));
        reading(&mut story, 1.0, 9);
        command(&mut story, ack, "ack");
        assert_eq!(story.clock(999.0).told(&[]).last().unwrap(), wanted);
    }
}

#[test]
fn a_very_late_report_escalates_once_for_all_that_is_overdue() {
    let mut story = Story::new(&config("t", ESCALATE));
    story.delayed(1.0, 1_005.0, "t", json!({})).clock(1_015.0);
    assert_eq!(story.told(&[]), ["1 alert.raised", "11 alert.escalated", "1011 alert.escalated"]);
}

#[test]
fn what_is_cleared_by_hand_comes_back_only_with_a_new_report() {
    let mut story = warm("latch = true");
    assert!(command(&mut story, 2.0, "clear") && !command(&mut story, 3.0, "clear"));
    for (at, value) in [(4.0, 9), (5.0, 4), (6.0, 9)] {
        reading(&mut story, at, value);
    }
    assert_eq!(
        story.clock(9.0).told(&["/data/by", "/data/acked"]),
        ["1 alert.raised", "2 alert.cleared ann true", "6 alert.raised"]
    );
}

#[test]
fn clearing_a_root_cause_by_hand_releases_at_once() {
    let other = "[rules.other]\nmatch = 't'\nalert = { unless = 'r' }";
    let mut story = Story::new(&(config("t", "") + other));
    reading(&mut story, 1.0, 9);
    command(&mut story, 5.0, "clear");
    assert_eq!(story.told(&["/rule"])[1..], ["5 alert.cleared r", "5 alert.raised other"]);
}

#[test]
fn an_alert_acked_while_suppressed_is_announced_as_such_and_never_escalates() {
    let mut story = warm(&format!("hold = '30s', {ESCALATE}"));
    assert!(command(&mut story, 5.0, "ack"));
    assert_eq!(story.clock(99.0).told(&["/data/acked"]), ["31 alert.raised true"]);
}

#[test]
fn a_silence_covers_what_meets_all_of_its_scope_and_outlives_a_change() {
    for (mut scope, announced) in [
        (json!({"rule": "r"}), 20),
        (json!({"zone": "floor", "subject": "fridge"}), 20),
        (json!({"rule": "r", "zone": "garage"}), 2),
        (json!({"subject": "oven"}), 2),
    ] {
        let config = config("t", ESCALATE);
        let mut story = Story::new(&config);
        scope["for"] = json!("20s");
        silence(&mut story, 0.0, scope);
        reading(story.configure(1.0, &config), 2.0, 9);
        assert_eq!(
            story.clock(99.0).told(&[])[..2],
            [format!("{announced} alert.raised"), format!("{} alert.escalated", announced + 10)]
        );
    }
}

#[test]
fn a_silence_puts_off_escalation_until_it_is_ended_and_hides_no_clearing() {
    let mut story = warm(ESCALATE);
    for (at, span) in [(5.0, "1h"), (44.0, "0s"), (45.0, "1h")] {
        silence(&mut story, at, json!({"zone": "lab", "for": span}));
    }
    reading(&mut story, 90.0, 4);
    assert_eq!(story.clock(99.0).told(&[])[1..], ["44 alert.escalated", "90 alert.cleared"]);
}

#[test]
fn past_a_thousand_silences_a_further_one_is_refused() {
    let mut story = Story::new(&config("t", ""));
    for subject in 0..=1_000 {
        silence(&mut story, 0.0, json!({"subject": subject, "for": "1h"}));
    }
    story.event(1.0, "t", json!({"subject": 999})).event(2.0, "t", json!({"subject": 1_000}));
    assert_eq!(story.clock(9.0).told(&[]), ["2 alert.raised"]);
    assert_each_holds(&story.notices(), &["silences: there are too many"]);
}

#[test]
fn changed_keys_apply_to_an_alert_that_is_active() {
    let rule = |keys| config("first t(value > 8)", keys);
    let mut story = warm("");
    assert_eq!(story.configure(15.0, &rule(ESCALATE)).told(&[])[1..], ["15 alert.escalated"]);

    let mut story = warm("latch = true");
    reading(&mut story, 2.0, 4);
    assert_eq!(story.configure(15.0, &rule("")).told(&[])[1..], ["15 alert.cleared"]);

    // The new rule will never report the end, but nobody has seen the alert.
    let mut story = warm("latch = true");
    story.configure(15.0, &config("first t(value > 20)", "latch = true"));
    command(&mut story, 20.0, "ack");
    assert_eq!(story.told(&[])[1..], ["20 alert.acked", "20 alert.cleared"]);
}
