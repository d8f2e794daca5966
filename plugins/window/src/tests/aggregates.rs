//! What each aggregate gives, and that it stays exact.

use weir_sdk::testing::{Rig, at, json};

use super::{Json, Story, told};

/// The aggregates of a window over events that are 10 seconds apart.
fn read(aggregates: &[&str], events: impl IntoIterator<Item = Json>) -> String {
    let site = json!({ "zones": { "exit": { "position": { "x": 0, "y": 20 }, "radius": 5 } } });
    let mut rule = Story::of(Rig::new(json!({ "gap": "10s" })).site(site).aggregates(aggregates));
    for (index, fields) in (0..).zip(events) {
        rule.send(10 * index, "t", fields);
    }
    rule.until(999)[0].splitn(3, ' ').last().unwrap().to_owned()
}

fn of_values(aggregates: &[&str], values: Json) -> String {
    read(aggregates, values.as_array().unwrap().iter().map(|value| json!({ "v": value })))
}

fn of_way(aggregates: &[&str], way: &[(i32, i32)]) -> String {
    read(aggregates, way.iter().map(|(x, y)| json!({ "position": { "x": x, "y": y } })))
}

#[test]
fn aggregates_skip_nulls_and_take_text_that_spells_a_number() {
    for (call, full, empty) in [
        ("count()", "4", "1"),
        ("count(v)", "3", "0"),
        ("count_distinct(v)", "3", "0"),
        ("sum(v)", "12", "0"),
        ("avg(v)", "4", "null"),
        ("min(v)", "2", "null"),
        ("max(v)", "6", "null"),
        ("stddev(v)", "2", "null"),
        ("percentile(v, 0)", "2", "null"),
        ("percentile(v, 75)", "5", "null"),
        ("percentile(v, 100)", "6", "null"),
        ("first(v)", "2", "null"),
        ("last(v)", "6", "null"),
        ("slope(v)", "0.2", "null"),
        ("any(v)", "false", "false"),
        ("any(v > 5)", "true", "false"),
        ("all(v)", "false", "true"),
        ("collect(v)", r#"[2,"4",6]"#, "[]"),
        ("travelled()", "null", "null"),
        ("moving(0)", "null", "null"),
    ] {
        assert_eq!(of_values(&[call], json!([2, "4", 6, null])), full, "{call}");
        assert_eq!(of_values(&[call], json!([null])), empty, "{call} of nothing");
    }
}

#[test]
fn words_are_skipped_among_numbers_and_durations_give_durations() {
    assert_eq!(of_values(&["max(v)", "avg(v)"], json!(["n/a", "9", "10"])), "10 9.5");
    assert_eq!(of_values(&["min(v)", "max(v)"], json!(["b", "a", "c"])), r#""a" "c""#);
    let mut rule = Story::new(json!({ "over": 2, "having": "avg(v * 1s) == 1500ms" }), &[]);
    assert_eq!(rule.values(&[(0, 1), (1, 2)]).until(9), ["Begin 1"]);
}

#[test]
fn a_way_has_a_length_a_speed_and_a_heading() {
    let track = ["travelled()", "speed()", "heading()"];
    assert_eq!(of_way(&track, &[(0, 0), (3, 4), (6, 0)]), "10 0.5 90");
    assert_eq!(of_way(&track, &[(1, 1)]), "0 null null");
    let mixed = [json!({ "x": 0, "y": 0 }), json!({ "lat": 1, "lon": 1 })];
    assert_eq!(read(&track, mixed.map(|at| json!({ "position": at }))), "null null null");
}

#[test]
fn moving_takes_a_step_or_more_and_every_step_within_45_degrees() {
    let moving = |way| of_way(&["moving('north')", "moving(-45)", "moving('southeast')"], way);
    assert_eq!(moving(&[(0, 0), (-1, 1), (-1, 2)]), "true true false");
    assert_eq!(moving(&[(0, 0), (0, 9), (2, 10)]), "false false false");
    assert_eq!(moving(&[(0, 0), (0, 1), (0, 1)]), "false false false", "standing still");
    assert_eq!(moving(&[(0, 0)]), "false false false");
}

#[test]
fn moving_towards_a_zone_takes_every_step_closer_to_its_edge() {
    let moving = |way| of_way(&["moving('exit')"], way);
    assert_eq!(moving(&[(0, 0), (5, 10), (0, 16)]), "true");
    assert_eq!(moving(&[(0, 0), (0, 10), (9, 10)]), "false");
    assert_eq!(moving(&[(0, 16), (0, 18)]), "false", "it has arrived");
}

#[test]
fn a_huge_value_leaves_no_trace_and_a_steady_one_is_its_own_mean() {
    let mut rule = Story::new(json!({ "over": 30 }), &["avg(v)", "stddev(v)", "slope(v)"]);
    for secs in 0..500 {
        rule.send(secs, "t", json!({ "v": if secs % 100 == 1 { 1.7e308 } else { 36.6 } }));
    }
    let reports = rule.until(500);
    for secs in (0..500).filter(|secs| secs % 100 > 30) {
        assert_eq!(reports[secs], format!("Moment {secs} 36.6 0 0"));
    }
}

#[test]
fn slope_and_stddev_are_exact_far_from_zero() {
    const TODAY: i32 = 1_800_000_000;
    let mut rule = Story::new(json!({ "over": 3 }), &["slope(v)", "stddev(v)"]);
    for step in 0..200 {
        rule.send(TODAY + step, "t", json!({ "v": 1e15 + f64::from(step) / 4.0 }));
    }
    let reports = rule.0.advance_to(at(TODAY + 200));
    assert!(reports[2..].iter().all(|report| told(report).ends_with(" 0.25 0.25")));
}

#[test]
fn saved_rows_that_lack_a_column_have_no_value_in_it() {
    let settings = json!({ "over": "1m" });
    let mut before = Story::new(settings.clone(), &[]);
    before.values(&[(1, 5)]).until(2);
    let aggregates = ["sum(v)", "count_distinct(v)", "percentile(v, 50)", "collect(v)", "slope(v)"];
    let mut rig = Rig::new(settings).aggregates(&aggregates);
    rig.setup.saved = Some(vec![weir_sdk::Pattern::save(&before.0.plugin, 0).bytes]);
    let reports = Story::of(rig).values(&[(3, 7)]).0.advance_to(at(4));
    let [report] = &reports[..] else { panic!("wanted one report") };
    let values = aggregates.map(|name| report.values.get(name).unwrap().to_string());
    assert_eq!((report.causes.len(), values), (2, ["7", "1", "7", "[7]", ""].map(String::from)));
}
