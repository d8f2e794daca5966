//! Sliding windows, `per`, `reset`, causes and limits.

use weir_sdk::testing::{at, json};

use super::{Story, secs};

#[test]
fn without_having_each_event_reports_a_window_that_leaves_out_its_start() {
    let mut rule = Story::new(json!({ "over": "10s" }), &["collect(v)"]);
    rule.values(&[(0, 1), (5, 2), (10, 3), (10, 4)]);
    assert_eq!(
        rule.until(99),
        ["Moment 0 [1]", "Moment 5 [1,2]", "Moment 10 [2,3]", "Moment 10 [2,3,4]"]
    );
    assert!(!rule.0.needs.ends);
}

#[test]
fn having_reports_once_and_turns_either_way_when_an_event_leaves() {
    let mut rule = Story::new(json!({ "over": "60s", "having": "avg(v) > 30" }), &[]);
    rule.values(&[(0, 0), (10, 40), (20, 40)]);
    assert_eq!(rule.until(99), ["Begin 60", "End 80"]);
    assert!(rule.0.needs.ends);
}

#[test]
fn an_event_that_comes_as_another_leaves_keeps_having_true() {
    let mut rule = Story::new(json!({ "over": "10s", "having": "count() >= 2" }), &[]);
    rule.values(&[(0, 0), (5, 0), (10, 0)]);
    assert_eq!(rule.until(99), ["Begin 5", "End 15"]);
}

#[test]
fn a_bare_name_reads_the_newest_event_and_an_empty_window_is_false() {
    let mut rule = Story::new(json!({ "over": "10s", "having": "v != 1" }), &[]);
    rule.values(&[(0, 1), (1, 2)]);
    assert_eq!(rule.until(99), ["Begin 1", "End 11"]);
}

#[test]
fn a_number_of_events_is_judged_from_the_first_and_counted_after_per() {
    let mut rule = Story::new(json!({ "over": 2, "per": "who" }), &["collect(who)"]);
    for (secs, who) in (0..).zip([json!(1), json!(2), json!(2.0), json!(null), json!("2")]) {
        rule.send(secs, "t", json!({ "who": who }));
    }
    assert_eq!(
        rule.until(99),
        ["Moment 0 [1]", "Moment 1 [1,2]", "Moment 2 [1,2]", r#"Moment 4 [2,"2"]"#]
    );
}

#[test]
fn a_reset_is_not_held_and_makes_having_false() {
    let mut rule = Story::new(json!({ "reset": "refill", "having": "sum(v) >= 10" }), &["count()"]);
    rule.values(&[(1, 6), (3, 6), (4, 6), (6, 10)]);
    rule.send(2, "refill", json!({ "v": 50 })).send(5, "refill", json!({}));
    assert_eq!(rule.until(99), ["Begin 4 2", "End 5", "Begin 6 1"]);
}

#[test]
fn having_reads_a_context_when_it_is_judged_and_an_aggregate_as_of_each_event() {
    let having = "sum(v * context('rate')) > context('cap')";
    let mut rule = Story::new(
        json!({ "on": "t", "over": 5, "having": having }),
        &["sum(v * context('rate'))"],
    );
    for (secs, name, value) in [(0, "rate", 1), (0, "cap", 100), (2, "rate", 10), (4, "cap", 5)] {
        rule.0.set_context(at(secs), name, weir_sdk::Value::Null, value);
    }
    rule.values(&[(1, 2), (3, 3), (5, 0)]);
    assert_eq!(rule.until(99), ["Begin 5 32"]);
    assert!(rule.0.needs.reads_contexts.contains(&"cap".to_owned()));
}

#[test]
fn of_many_causes_the_first_and_last_32_are_listed() {
    let mut rule = Story::new(json!({ "over": 1000, "having": "v == 1499" }), &[]);
    rule.values(&(0..1500).map(|secs| (secs, secs)).collect::<Vec<_>>());
    let report = rule.0.advance_to(at(1500)).remove(0);
    let times: Vec<_> = report.causes.iter().map(|cause| secs(cause.time) as i32).collect();
    assert_eq!(times, (500..532).chain(1468..1500).collect::<Vec<_>>());
    assert_eq!(report.causes_omitted, 936);
}

#[test]
fn keys_end_in_the_order_of_the_events_that_leave_and_then_take_no_memory() {
    let mut rule = Story::new(json!({ "by": "v", "over": "5s", "having": "true" }), &[]);
    rule.values(&[(0, 2), (0, 1)]);
    let keys: Vec<_> = rule.0.advance_to(at(9)).iter().map(|r| r.key.to_string()).collect();
    assert_eq!(keys, ["2", "1", "2", "1"]);
    assert_eq!((rule.0.plugin.size(), rule.0.deadline), ((0, 0), None));
}

#[test]
fn past_its_limit_a_window_lets_its_oldest_events_go() {
    let settings = json!({ "per": "v", "limits": { "events": 2 } });
    let mut rule = Story::new(settings, &["count_distinct(v)", "min(v)"]);
    rule.values(&[(1, 1), (2, 2), (3, 3), (4, 3)]);
    assert_eq!(rule.until(9).last().unwrap(), "Moment 4 2 2");
    assert_eq!(rule.0.evicted, 1);
}
