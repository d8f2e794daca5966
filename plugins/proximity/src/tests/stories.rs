//! What is reported of subjects that meet and part.

use weir_sdk::ReportKind;
use weir_sdk::testing::at;
use weir_sdk::wit::StartError;

use super::*;

/// A position on a corridor that runs east.
fn along(secs: impl Into<f64>, subject: &str, x: impl Into<f64>) -> Event {
    fix(secs, subject, json!({ "x": x.into(), "y": 0 }))
}

fn story(rule: &mut Rule<Proximity>, until: i32) -> Vec<String> {
    rule.advance_to(at(until)).iter().map(line).collect()
}

#[test]
fn a_pair_is_reported_once_it_has_lasted_and_ends_when_it_parts() {
    let events = [
        along(0, "nurse", 0),
        along(1, "guest", 2),
        along(2, "porter", -1),
        along(5, "porter", -9),
        along(12, "guest", 1),
        along(20, "nurse", 5),
    ];
    let mut rule = started(json!({ "distance": 2, "for": "10s" }), events);
    let reports = rule.advance_to(at(100));
    let [near, apart] = &reports[..] else { panic!("{reports:?}") };
    assert_eq!([near, apart].map(line), ["11 near guest nurse", "20 apart guest nurse"]);
    assert_eq!([near.kind, apart.kind], [ReportKind::Begin, ReportKind::End]);
    assert_eq!([&near.key, &apart.key].map(|key| key.parts()), [["guest", "nurse"]; 2]);
    let causes = |report: &Report| report.causes.iter().map(|cause| cause.time).collect::<Vec<_>>();
    assert_eq!([near, apart].map(causes), [[at(0), at(1)], [at(12), at(20)]]);
    assert_eq!((rule.plugin.crowd.tags.len(), rule.deadline), (0, None));
}

#[test]
fn a_position_goes_stale_after_the_events_of_that_time_and_ahead_of_a_for() {
    let settings = || json!({ "distance": 2, "for": "20s" });
    let meeting = || vec![along(0, "a", 0), along(10, "b", 1)];
    assert_eq!(story(&mut started(settings(), meeting()), 100), [""; 0]);
    let renewed = [meeting(), vec![along(30, "a", 0)]].concat();
    assert_eq!(story(&mut started(settings(), renewed), 100), ["30 near a b", "40 apart a b"]);
}

#[test]
fn what_is_near_is_judged_in_metres() {
    for (one, other, near) in [
        (json!({ "x": 2.4, "y": 0 }), json!({ "x": 4.4, "y": 0 }), true),
        (json!({ "x": 2.4, "y": 0 }), json!({ "x": 4.401, "y": 0 }), false),
        (json!({ "x": 0, "y": 0, "z": 0 }), json!({ "x": 0, "y": 0, "z": 3 }), false),
        (json!({ "x": 0, "y": 0 }), json!({ "x": 0, "y": 0, "z": 30 }), true),
        (json!({ "x": 1e300, "y": -1e300 }), json!({ "x": 1e300, "y": -1e300 }), true),
        (json!({ "x": 0, "y": 0 }), json!({ "lat": 0, "lon": 0 }), false),
        (json!({ "lat": 60, "lon": 179.99999 }), json!({ "lat": 60, "lon": -179.99999 }), true),
        (json!({ "lat": 0, "lon": 179.99999 }), json!({ "lat": 0, "lon": -179.99999 }), false),
        (json!({ "lat": 89.999995, "lon": 10 }), json!({ "lat": 89.999995, "lon": -170 }), true),
        (json!({ "x": 0, "y": 0 }), Json::Null, false),
    ] {
        let events = [fix(0, "a", one.clone()), fix(0, "b", other.clone())];
        let lines = story(&mut started(json!({ "distance": 2 }), events), 1);
        assert_eq!(lines.len(), usize::from(near), "{one} {other}");
    }
}

#[test]
fn subjects_are_near_only_within_one_key() {
    let on = |secs, subject, floor: u8| {
        event(
            secs,
            "fix",
            json!({ "subject": subject, "floor": floor, "position": { "x": 0, "y": 0 } }),
        )
    };
    let events = [on(0, "a", 1), on(1, "b", 2), on(2, "b", 1), on(3, "a", 2)];
    let mut rule = started(json!({ "distance": 2, "by": "floor" }), events);
    assert_eq!(story(&mut rule, 100), ["2 near a b", "3 apart a b"]);
}

#[test]
fn a_late_position_counts_only_if_accepted_and_if_it_is_the_latest() {
    for (late, lines) in [("ignore", &[][..]), ("accept", &["45 near a b", "70 apart a b"])] {
        let events = [along(40, "a", 0), along(40, "b", 9)];
        let mut rule = started(json!({ "distance": 2, "late": late }), events);
        rule.advance_to(at(50));
        for event in [along(39, "b", 0), along(5, "c", 0), along(45, "b", 1)] {
            rule.send(event);
        }
        assert_eq!(story(&mut rule, 100), lines);
    }
}

#[test]
fn a_deadline_whose_wait_overlaps_a_gap_is_uncertain() {
    let events = [along(0, "a", 0), along(0, "b", 1), along(70, "a", 0), along(70, "b", 1)];
    let mut rule = started(json!({ "distance": 2 }), events);
    rule.gap(at(10), at(60));
    let lines = ["0 near a b", "30 apart a b?", "70 near a b", "100 apart a b"];
    assert_eq!(story(&mut rule, 200), lines);
}

#[test]
fn past_the_limit_the_oldest_position_goes_and_its_pairs_end() {
    let events = [along(0, "a", 0), along(1, "b", 1), along(2, "c", 50)];
    let mut rule = started(json!({ "distance": 2, "limits": { "keys": 2 } }), events);
    assert_eq!(story(&mut rule, 100), ["1 near a b", "2 apart a b?"]);
    assert_eq!(rule.evicted, 1);
}

#[test]
fn a_subject_is_in_no_more_pairs_than_can_be_reported_at_once() {
    let events = [along(0, "c", 0), along(0, "b", 4), along(1, "a", 2), along(2, "d", 1)];
    let mut rule = started(json!({ "distance": 2, "limits": { "reports": 1 } }), events);
    assert_eq!(story(&mut rule, 5), ["1 near a b", "2 near c d"]);
    assert_eq!(rule.evicted, 2);
}

#[test]
fn a_heap_of_tags_stays_bounded_comes_to_rest_and_hides_no_other_pair() {
    let heap = |secs: u8| (0..1_200).map(move |tag| along(secs, &format!("tag-{tag}"), 0));
    let events = heap(0).chain(heap(1)).chain([along(1, "a", 50), along(1, "b", 51)]);
    let mut rule = started(json!({ "distance": 2, "limits": { "keys": 4_000 } }), events);
    assert!(rule.advance_to(at(0)).len() <= 4_000);
    assert!(rule.evicted > 0);
    rule.restart();
    assert_eq!(story(&mut rule, 1), ["1 near a b"]);
    assert_eq!(rule.plugin.crowd.tags.len(), 1_202);
}

#[test]
fn settings_that_cannot_work_are_refused() {
    for (settings, message) in [
        (json!({}), "`distance` is missing"),
        (json!({ "distance": -1 }), "`distance` must be 0 metres or more"),
        (json!({ "distance": 1, "stale": "0s" }), "`stale` must be longer than 0s"),
    ] {
        let started = Rig::new(settings).pattern::<Proximity>();
        assert!(matches!(started, Err(StartError::Setting(error)) if error.message == message));
    }
}

#[test]
fn a_key_that_keeps_every_subject_apart_is_refused() {
    let started = Rig::new(json!({ "distance": 1, "by": "subject" })).pattern::<Proximity>();
    assert!(matches!(started, Err(StartError::Setting(error)) if error.message.contains("alone")));
}

#[test]
fn state_of_another_version_is_not_read() {
    let mut rig = Rig::new(json!({ "distance": 1 }));
    rig.setup.saved = Some(vec![vec![2, 0, 0, 0]]);
    assert!(matches!(rig.pattern::<Proximity>(), Err(StartError::UnreadableState)));
}
