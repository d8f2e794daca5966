//! Stories of subjects that come and go.

use serde_json::Value as Json;
use weir_sdk::expr::Event;
use weir_sdk::testing::{Report, Rig, Rule, at, event, json};
use weir_sdk::wit::StartError;

use super::*;

type Running = Rule<KeyedRule<Presence>>;

fn read(secs: impl Into<f64>, zone: &str, rssi: impl Into<Json>) -> Event {
    event(
        secs,
        "read",
        json!({ "subject": "ann", "source": zone, "zone": zone, "rssi": rssi.into() }),
    )
}

fn started(settings: Json, events: impl IntoIterator<Item = Event>) -> Running {
    let mut rule = Rig::new(settings).keyed().unwrap();
    events.into_iter().for_each(|event| rule.send(event));
    rule
}

/// As in `60 zone.exit ward {"to":"hall"}`.
fn line(report: &Report) -> String {
    let [(kind, _, data)] = &report.own_events[..] else { panic!("a report has one event") };
    let (secs, zone) = ((report.time - Time::EPOCH).secs(), report.fields.get("zone").unwrap());
    format!("{secs} {kind} {zone} {}", Value::from(data.clone()))
}

/// What is reported up to a time, by a rule that is saved and restored each second.
fn story(rule: &mut Running, until: i32) -> Vec<String> {
    let second = |now| {
        rule.restart();
        rule.advance_to(at(now))
    };
    (0..=until).flat_map(second).map(|report| line(&report)).collect()
}

fn entries(settings: Json, events: impl IntoIterator<Item = Event>) -> Vec<String> {
    let lines = story(&mut started(settings, events), 600);
    let entry = |line: &String| Some(line.split_once(" {")?.0.replace(" zone.enter", ""));
    lines.iter().filter(|line| line.contains(ENTER)).filter_map(entry).collect()
}

#[test]
fn a_move_is_an_exit_and_then_an_enter_which_sets_the_context() {
    let reads = [read(0, "ward", -50), read(30, "ward", -50), read(60, "hall", -50)];
    let mut rule = started(json!({ "name": "room" }), reads);
    let reports = rule.advance_to(at(500));
    assert_eq!(
        reports.iter().map(line).collect::<Vec<_>>(),
        [
            r#"0 zone.enter ward {"from":null}"#,
            r#"60 zone.exit ward {"to":"hall"}"#,
            r#"60 zone.enter hall {"from":"ward"}"#,
            r#"180 zone.exit hall {"to":null}"#,
        ]
    );
    let set = |value: Value| vec![("room".to_owned(), "ann".into(), value)];
    let contexts: Vec<_> = reports.iter().map(|report| report.own_contexts.clone()).collect();
    assert_eq!(contexts, [set("ward".into()), vec![], set("hall".into()), set(Value::Null)]);
    assert!(reports.iter().all(|report| report.key == Key::new(&"ann".into())));
    assert_eq!(reports[3].causes.iter().map(|cause| cause.time).collect::<Vec<_>>(), [at(60)]);
    assert_eq!(rule.plugin.size(), (0, 0));
}

#[test]
fn every_change_takes_its_sightings_in_a_row() {
    let zones = ["ward", "ward", "hall", "ward", "hall", "lift", "hall", "hall"];
    let reads = (0..).zip(zones).map(|(secs, zone)| read(secs, zone, -50));
    assert_eq!(entries(json!({ "confirm": 2 }), reads), ["1 ward", "7 hall"]);
}

#[test]
fn a_position_in_no_zone_is_an_exit_once_it_is_confirmed() {
    let outside =
        |secs| event(secs, "fix", json!({ "subject": "ann", "position": { "x": 0, "y": 0 } }));
    let events = [read(0, "ward", -50), read(1, "ward", -50), outside(2), outside(3), outside(4)];
    let lines = story(&mut started(json!({ "confirm": 2 }), events), 200);
    assert_eq!(lines[1..], [r#"3 zone.exit ward {"to":null}"#]);
}

#[test]
fn any_sighting_puts_off_the_timeout_and_nothing_else_does() {
    let events = [
        read(0, "ward", -70),
        read(1, "ward", Json::Null),
        read(11, "hall", -50),
        read(15, "ward", -71),
        read(16, "ward", "-80"),
        event(17, "battery", json!({ "subject": "ann" })),
        event(18, "motion", json!({ "zone": "ward" })),
    ];
    let mut rule = started(json!({ "confirm": 2, "timeout": "10s", "min_rssi": -70 }), events);
    assert_eq!(story(&mut rule, 60)[1..], [r#"21 zone.exit ward {"to":null}"#]);
}

#[test]
fn a_row_does_not_outlast_the_timeout() {
    let reads = [read(0, "ward", -50), read(121, "ward", -50), read(122, "ward", -50)];
    assert_eq!(entries(json!({ "confirm": 2 }), reads), ["122 ward"]);
}

#[test]
fn timeouts_start_again_at_the_end_of_a_gap() {
    for end in [100, 300] {
        let mut rule = started(json!({}), [read(0, "ward", -50)]);
        rule.advance_to(at(10));
        rule.gap(at(10), at(end));
        let times: Vec<_> = rule.advance_to(at(900)).iter().map(|report| report.time).collect();
        assert_eq!(times, [at(end + 120)]);
    }
}

#[test]
fn a_subject_first_seen_within_a_gap_times_out_from_its_end() {
    let mut rule = started(json!({}), []);
    rule.advance_to(at(10));
    rule.gap_ahead(at(500));
    rule.send(read(20, "ward", -50));
    let times: Vec<_> = rule.advance_to(at(900)).iter().map(|report| report.time).collect();
    assert_eq!(times, [at(20), at(620)]);
}

#[test]
fn a_late_read_counts_only_if_accepted_and_never_reverses_a_movement() {
    for (late, moves) in [("ignore", 0), ("accept", 2)] {
        let mut rule = started(json!({ "late": late }), [read(10, "ward", -50)]);
        rule.advance_to(at(20));
        rule.send(read(5, "lift", -50));
        rule.send(read(15, "hall", -50));
        assert_eq!(rule.advance_to(at(21)).len(), moves);
        assert_eq!(rule.advance_to(at(140)).len(), 1, "the timeout");
        rule.send(read(9, "lift", -50));
        assert_eq!(rule.advance_to(at(900)), []);
        assert_eq!(rule.plugin.size(), (0, 0));
    }
}

#[test]
fn under_another_key_subjects_are_still_followed_one_by_one() {
    let seen = |subject, zone| event(0, "read", json!({ "subject": subject, "zone": zone }));
    let events = [seen("ann", "ward"), seen("bob", "hall"), seen("ann", "ward")];
    assert_eq!(entries(json!({ "by": "source" }), events), ["0 ward", "0 hall"]);
}

/// The ward hears -60 dBm each time, and the hall these levels.
fn overlapping(every: i32, hall: &[i32]) -> Vec<Event> {
    let both = |(step, rssi): (i32, &i32)| {
        [read(step * every, "ward", -60), read(f64::from(step * every) + 0.5, "hall", *rssi)]
    };
    (0..).zip(hall).flat_map(both).collect()
}

#[test]
fn a_rival_must_lead_by_the_margin_and_one_loud_reading_is_not_enough() {
    let margin = || json!({ "margin": 6 });
    assert_eq!(entries(margin(), overlapping(1, &[-55; 20])), ["0 ward"]);
    assert_eq!(entries(margin(), overlapping(1, &[-54; 20])), ["0 ward", "0.5 hall"]);
    assert_eq!(entries(margin(), overlapping(1, &[-62, -62, -62, -48, -62])), ["0 ward"]);
    let approach = [-62, -62, -62, -48, -48, -48];
    assert_eq!(entries(margin(), overlapping(1, &approach)), ["0 ward", "4.5 hall"]);
    assert_eq!(entries(margin(), overlapping(30, &approach)), ["0 ward", "120.5 hall"]);
}

#[test]
fn a_near_reader_wins_though_most_of_its_readings_fade() {
    let fading = [-54, -75, -75, -54, -75, -54, -75, -75];
    assert_eq!(
        entries(json!({ "margin": 3 }), overlapping(1, &[-62, -62, -62, -30, -62])),
        ["0 ward"]
    );
    let reads = overlapping(1, &[&[-60][..], &fading].concat());
    assert_eq!(entries(json!({ "margin": 3 }), reads), ["0 ward", "1.5 hall"]);
}

#[test]
fn it_says_where_a_subject_is_and_how_far_a_move_has_come() {
    let reads = [read(0, "ward", -50), read(1, "ward", -50), read(2, "hall", -50)];
    let mut rule = started(json!({ "confirm": 2 }), reads);
    rule.advance_to(at(5));
    assert_eq!(
        rule.waiting(),
        [
            "ann: in ward, until it is seen elsewhere or times out, 1 held, until 122",
            "ann: has 1 of 2 sightings in a row for a move to hall, 0 held",
        ]
    );
}

#[test]
fn a_reader_that_is_outdone_does_not_break_a_row() {
    let reads =
        [read(0, "ward", -60), read(0, "ward", -60)].into_iter().chain(overlapping(1, &[-40; 5]));
    assert_eq!(entries(json!({ "margin": 6, "confirm": 3 }), reads), ["0 ward", "2.5 hall"]);
}

#[test]
fn a_reader_that_has_missed_three_rounds_holds_nobody() {
    let reads = (1..9).map(|secs| read(secs, "hall", -80)).chain([read(0, "ward", -40)]);
    assert_eq!(entries(json!({ "margin": 6 }), reads), ["0 ward", "4 hall"]);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let wrong =
        json!({ "timeout": "0s", "confirm": 0, "margin": -1, "name": "a b", "min_rssi": "x" });
    for (key, value) in wrong.as_object().unwrap() {
        let started = Rig::new(json!({ key: value })).keyed::<Presence>();
        assert!(matches!(started, Err(StartError::Setting(error)) if error.key == *key), "{key}");
    }
}
