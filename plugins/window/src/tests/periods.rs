//! Periodic windows and bursts.

use weir_sdk::testing::{Rig, at, json};
use weir_sdk::{Duration, Value};

use super::{Json, Story, secs};

const HOUR: i32 = 3_600;

#[test]
fn a_period_leaves_out_its_end_and_is_silent_when_empty() {
    let mut rule = Story::new(json!({ "over": "2m", "every": "1m" }), &["sum(v)"]);
    rule.values(&[(0, 1), (59, 2), (60, 4), (600, 8)]);
    assert_eq!(
        rule.until(9_999),
        ["Moment 60 3", "Moment 120 7", "Moment 180 4", "Moment 660 8", "Moment 720 8"]
    );
    assert_eq!((rule.0.plugin.size(), rule.0.deadline), ((0, 0), None));
}

#[test]
fn what_comes_at_a_periods_very_end_replaces_and_resets_nothing_in_it() {
    let settings = json!({ "every": "10s", "per": "source", "reset": "refill" });
    let mut rule = Story::new(settings, &["sum(v)"]);
    rule.values(&[(5, 1), (10, 2)]).send(20, "refill", json!({}));
    assert_eq!(rule.until(99), ["Moment 10 1", "Moment 20 2"]);
}

#[test]
fn a_window_that_fails_on_its_events_sleeps_until_one_leaves() {
    let mut rule = Story::new(json!({ "over": "1h", "every": "1s", "having": "min(v) > 1" }), &[]);
    rule.values(&[(0, 1), (1, 2)]).until(5);
    assert_eq!(rule.0.deadline, Some(at(HOUR + 1)));
    assert_eq!(rule.until(2 * HOUR), ["Moment 3601"]);
}

#[test]
fn a_window_that_reads_a_context_is_judged_at_every_period() {
    let mut rule = Story::new(json!({ "over": 1, "every": "1s", "having": "context('on')" }), &[]);
    rule.0.set_context(at(50), "on", Value::Null, true);
    assert_eq!(rule.values(&[(0, 1)]).until(51), ["Moment 50", "Moment 51"]);
}

/// With an event each hour from the 12th to the 100th, each report's hour and count. `offsets`
/// has each offset from UTC and the time from which it holds, both in hours.
fn hourly(settings: Json, offsets: [(i32, i32); 2]) -> Vec<(i32, i32)> {
    let mut rig = Rig::new(settings).aggregates(&["count()"]);
    let hours = |hours: i32| Duration::from_secs((hours * HOUR).into());
    rig.site.offsets = offsets.map(|(offset, from)| (at(from * HOUR), hours(offset))).to_vec();
    let mut rule = Story::of(rig);
    rule.values(&(12..100).map(|hour| (hour * HOUR, 0)).collect::<Vec<_>>());
    let count = |values: &weir_sdk::expr::Map| values.get("count()").unwrap().as_f64().unwrap();
    let reports = rule.0.advance_to(at(99 * HOUR));
    reports.iter().map(|r| (secs(r.time) as i32 / HOUR, count(&r.values) as i32)).collect()
}

#[test]
fn a_day_is_a_local_day_of_23_24_or_25_hours() {
    let daily = |offsets| hourly(json!({ "over": "1d", "every": "1d" }), offsets);
    assert_eq!(daily([(1, -99), (2, 49)]), [(23, 11), (47, 24), (70, 23), (94, 24)]);
    assert_eq!(daily([(2, -99), (1, 49)]), [(22, 10), (46, 24), (71, 25), (95, 24)]);
}

#[test]
fn no_event_is_lost_or_counted_twice_where_the_clock_changes_at_midnight() {
    let daily = |offsets| hourly(json!({ "over": "1d", "every": "1d" }), offsets);
    assert_eq!(daily([(-4, -99), (-3, 52)]), [(28, 16), (52, 24), (75, 23), (99, 24)], "skipped");
    assert_eq!(daily([(-2, -99), (-3, 51)]), [(26, 14), (50, 24), (75, 25), (99, 24)], "repeated");
}

#[test]
fn days_are_local_in_over_alone_and_hours_never_are() {
    let spring = [(1, -99), (2, 49)];
    let day_back = hourly(json!({ "over": "1d", "every": "12h" }), spring);
    assert_eq!(day_back[2..6], [(48, 24), (60, 23), (72, 23), (84, 24)]);
    let evening = hourly(json!({ "over": "6h", "every": "2d" }), spring);
    assert_eq!(evening, [(47, 6), (94, 6)]);
}

#[test]
fn an_event_exactly_a_gap_later_joins_the_burst() {
    let mut rule = Story::new(json!({ "gap": "3s", "having": "count() != 2" }), &["count()"]);
    rule.values(&[(0, 0), (1, 0), (4, 0), (10, 0), (11, 0), (20, 0)]);
    assert_eq!(rule.until(99), ["Moment 7 3", "Moment 23 1"]);
}

#[test]
fn a_burst_whose_silence_overlaps_an_outage_is_uncertain() {
    let mut rule = Story::new(json!({ "gap": "10s" }), &[]);
    rule.values(&[(0, 0), (20, 0)]).0.gap(at(2), at(8));
    let reports = rule.0.advance_to(at(99));
    assert_eq!(reports.iter().map(|report| report.uncertain).collect::<Vec<_>>(), [true, false]);
}
