//! Late events.

use weir_sdk::testing::json;

use super::{Json, Story};

fn accepting(mut settings: Json, aggregates: &[&str]) -> Story {
    settings["late"] = "accept".into();
    Story::new(settings, aggregates)
}

#[test]
fn late_events_are_ignored_unless_the_rule_accepts_them() {
    let mut rule = Story::new(json!({ "over": 5 }), &[]);
    rule.until(10);
    assert!(rule.values(&[(5, 1)]).until(20).is_empty());
}

#[test]
fn a_late_event_takes_its_place_and_is_judged_as_of_the_newest() {
    let mut rule =
        accepting(json!({ "over": "60s", "having": "v == 3 and count() == 3" }), &["collect(v)"]);
    rule.values(&[(0, 1), (50, 3)]).until(70);
    assert_eq!(rule.values(&[(40, 2)]).until(70), ["Begin 50 [1,2,3]", "End 60"]);
}

#[test]
fn late_events_of_one_time_go_by_source_also_around_a_reset() {
    let mut rule = accepting(json!({ "reset": "refill" }), &["collect(source)"]);
    rule.send(1, "refill", json!({ "source": "b" }))
        .send(1, "t", json!({ "source": "e" }))
        .until(5);
    for source in ["c", "a", "f", "d"] {
        rule.send(1, "t", json!({ "source": source }));
    }
    assert_eq!(rule.until(5).last().unwrap(), r#"Moment 1 ["c","d","e","f"]"#);
}

#[test]
fn a_late_event_does_not_undo_what_was_reported_after_the_newest() {
    let mut rule = accepting(json!({ "over": "60s", "having": "min(v) > 5" }), &[]);
    assert_eq!(rule.values(&[(0, 1), (30, 9)]).until(65), ["Begin 60"]);
    assert_eq!(rule.values(&[(20, 9)]).until(99), ["End 90"]);
}

#[test]
fn a_late_word_does_not_replace_a_newer_one_of_its_per() {
    let mut rule = accepting(json!({ "per": "source", "having": "any(v == 1)" }), &[]);
    rule.values(&[(10, 0)]).until(20);
    assert!(rule.values(&[(5, 1)]).until(30).is_empty());
}

#[test]
fn a_late_reset_takes_only_what_came_before_it() {
    let mut rule = accepting(json!({ "reset": "refill", "having": "sum(v) > 5" }), &["sum(v)"]);
    assert_eq!(rule.values(&[(1, 4), (3, 4)]).until(10), ["Begin 3 8"]);
    assert_eq!(
        rule.send(2, "refill", json!({})).values(&[(11, 2)]).until(20),
        ["End 3", "Begin 11 6"]
    );
}

#[test]
fn a_period_or_burst_that_a_late_event_joins_is_reported_again() {
    for settings in [json!({ "over": "10s", "every": "10s" }), json!({ "gap": "5s" })] {
        let mut rule = accepting(settings, &["sum(v)"]);
        assert_eq!(rule.values(&[(5, 1)]).until(30), ["Moment 10 1"]);
        assert_eq!(rule.values(&[(3, 2)]).until(999), ["Moment 10 3"]);
        assert_eq!((rule.0.plugin.size(), rule.0.deadline), ((0, 0), None));
    }
}
