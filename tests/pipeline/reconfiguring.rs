//! A change of configuration between two events.

use serde_json::json;

use crate::story::Story;

const AJAR: &str = "[rules.ajar]\nmatch = 'open -> not close for 60s'\nemit = 'ajar'";
const HOT: &str = "[rules.hot]\nmatch = 'first t(value > 35)'\nalert = {}";

#[test]
fn a_pending_alarm_survives_a_change_of_other_rules_and_of_its_outputs() {
    let mut story = Story::new(AJAR);
    story
        .event(10.0, "open", json!({}))
        .configure(20.0, &format!("{HOT}\n{}", AJAR.replace("'ajar'", "'left-open'")));
    assert_eq!(story.clock(100.0).told(&[]), ["70 left-open"]);
}

#[test]
fn an_event_in_the_window_reaches_the_new_rules() {
    let mut story = Story::new("");
    assert_eq!(
        story.event(10.0, "open", json!({})).configure(11.0, AJAR).clock(100.0).told(&[]),
        ["70 ajar"]
    );
}

#[test]
fn an_active_alert_of_an_untouched_rule_clears_as_it_would_have() {
    let mut story = Story::new(HOT);
    story.event(1.0, "t", json!({"value": 36})).configure(10.0, &format!("{HOT}\n{AJAR}"));
    story.event(20.0, "t", json!({"value": 37})).event(30.0, "t", json!({"value": 20}));
    assert_eq!(
        story.clock(100.0).told(&["/data/count"]),
        ["1 alert.raised 1", "30 alert.cleared 1"]
    );
}

#[test]
fn an_alert_whose_end_would_never_come_is_cleared() {
    for changed in
        [String::new(), HOT.replace("35", "40"), HOT.replace("alert = {}", "emit = 'hot'")]
    {
        let mut story = Story::new(HOT);
        story.event(1.0, "t", json!({"value": 36})).configure(10.0, &changed);
        assert_eq!(story.told(&[]), ["1 alert.raised", "8 alert.cleared"]);
        assert_eq!(story.pipeline.active_alerts().count(), 0);
    }
}

#[test]
fn an_alert_that_expires_outlives_a_change_of_its_rule() {
    let denied = "[rules.r]\nmatch = 'denied'\nalert = {}";
    let mut story = Story::new(denied);
    story
        .event(1.0, "denied", json!({}))
        .configure(10.0, &denied.replace("'denied'", "'denied(twice)'"));
    assert_eq!(story.clock(1_000.0).told(&[]), ["1 alert.raised", "301 alert.cleared"]);
}

#[test]
fn a_new_rule_has_watched_only_since_it_was_added() {
    let mut story = Story::new("");
    story.configure(100.0, "[rules.r]\nmatch = 'not badge for 10s -> door'\nemit = 'forced'");
    assert_eq!(
        story
            .event(105.0, "door", json!({}))
            .event(115.0, "door", json!({}))
            .clock(200.0)
            .told(&[]),
        ["115 forced"]
    );
}

#[test]
fn a_longer_window_never_takes_the_watermark_back() {
    let seen = "[rules.r]\nmatch = 'ping'\nemit = 'seen'";
    let mut story = Story::new(seen);
    story.configure(100.0, &format!("[stability]\nwindow = '1m'\n{seen}"));
    story.delayed(97.0, 101.0, "ping", json!({})).delayed(99.0, 130.0, "ping", json!({}));
    assert_eq!(story.clock(200.0).told(&["/late"]), ["97 seen true", "99 seen"]);
}
