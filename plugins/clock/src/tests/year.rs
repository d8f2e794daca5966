//! Holds the clock against a walk through a year, minute by minute, on the wall clock of a zone.

use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use weir_sdk::testing::{Rig, at, json};
use weir_sdk::{Duration, Time, Value};

use crate::Clock;

const DAY: i64 = 24 * 60;
const YEAR: i64 = 365 * DAY;

// Spelt out, so that no time zone database is needed.
const ROME: &str = "CET-1CEST,M3.5.0,M10.5.0/3";
const LORD_HOWE: &str = "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0";
const SANTIAGO: &str = "<-04>4<-03>,M9.1.6/24,M4.1.6/24";
const HAVANA: &str = "CST5CDT,M3.2.0/0,M11.1.0/1";
const NUUK: &str = "<-02>2<-01>,M3.5.0/-1,M10.5.0/0";

/// Each offset of a zone with the time from which it holds.
fn offsets(zone: &str) -> Vec<(Time, Duration)> {
    let zone = TimeZone::posix(zone).unwrap();
    let before = at(-1e6);
    let changes =
        zone.following(before.timestamp()).take(3).map(|change| change.timestamp().into());
    let offset =
        |from: Time| Duration::from_secs(zone.to_offset(from.timestamp()).seconds().into());
    [before].into_iter().chain(changes).map(|from| (from, offset(from))).collect()
}

/// What the wall clock reads at each minute of the year.
fn wall_clock(zone: &str) -> Vec<i64> {
    let offsets = offsets(zone);
    let read = |minute: i64| {
        let (_, offset) =
            offsets.iter().rfind(|(from, _)| *from <= Time::from_secs(minute * 60)).unwrap();
        minute + offset.secs() as i64 / 60
    };
    (0..YEAR).map(read).collect()
}

/// The minutes at which a reading that is `due` first shows. A skipped one is late by the jump.
fn walk(wall: &[i64], due: impl Fn(i64) -> bool) -> Vec<(i64, Option<Value>)> {
    let (mut highest, mut ticks) = (wall[0] - 1, std::collections::BTreeSet::new());
    for (minute, reading) in (0..).zip(wall) {
        let shown = (highest + 1..=*reading).filter(|reading| due(*reading));
        ticks.extend(
            shown.map(|due| if due == *reading { minute } else { minute + due - highest - 1 }),
        );
        highest = highest.max(*reading);
    }
    ticks.into_iter().map(|minute| (minute, None)).collect()
}

/// The minute and `active` of each report of the year. At each cut the rule restarts.
fn ticks(mut rig: Rig, zone: &str, cuts: &[i64]) -> Vec<(i64, Option<Value>)> {
    rig.site.offsets = offsets(zone);
    let mut rule = rig.keyed::<Clock>().unwrap();
    let mut reports = Vec::new();
    for minute in cuts.iter().chain(&[YEAR - 1]) {
        reports.extend(rule.advance_to(Time::from_secs(minute * 60)));
        rule.restart();
    }
    let minute = |time: Time| time.micros() / 60_000_000;
    reports
        .iter()
        .map(|report| (minute(report.time), report.values.get("active").cloned()))
        .collect()
}

fn weekday(reading: i64) -> i64 {
    (reading.div_euclid(DAY) + 3).rem_euclid(7) + 1
}

fn holds_all_year(zone: &str) {
    let wall = wall_clock(zone);
    assert_eq!(wall.windows(2).filter(|pair| pair[1] != pair[0] + 1).count(), 2);

    let times =
        ["00:00", "00:30", "01:45", "02:15", "02:40", "03:00", "03:10", "03:15", "Sat 23:30"];
    let due = |reading: i64| match reading.rem_euclid(DAY) {
        0 | 30 | 105 | 135 | 160 | 180 | 190 | 195 => true,
        time => time == 1_410 && weekday(reading) == 6,
    };
    assert_eq!(ticks(Rig::new(json!({ "at": times })), zone, &[]), walk(&wall, due));

    for days in [1, 3] {
        let rig = Rig::new(json!({ "every": format!("{days}d") }));
        assert_eq!(ticks(rig, zone, &[]), walk(&wall, |reading| reading % (days * DAY) == 0));
    }

    let rig = Rig::new(json!({ "schedule": ["Sat 23:30-00:30", "01:45-02:15", "02:40-06:00"] }));
    let active = |reading: i64| matches!((weekday(reading), reading.rem_euclid(DAY)), (6, 1_410..) | (7, ..30) | (_, 105..135 | 160..360));
    let mut changes: Vec<_> =
        (0..).zip(&wall).map(|(minute, reading)| (minute, Some(active(*reading).into()))).collect();
    changes.dedup_by(|(_, one), (_, other)| one == other);
    assert_eq!(ticks(rig, zone, &[]), changes);
}

#[test]
fn it_is_right_where_clocks_change_by_an_hour_at_night() {
    holds_all_year(ROME);
}

#[test]
fn it_is_right_where_clocks_change_by_half_an_hour() {
    holds_all_year(LORD_HOWE);
}

#[test]
fn it_is_right_where_midnight_is_skipped_or_repeated() {
    holds_all_year(SANTIAGO);
    holds_all_year(HAVANA);
}

#[test]
fn it_is_right_where_a_skipped_time_falls_on_the_next_day() {
    holds_all_year(NUUK);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn cuts_and_restarts_change_nothing(
        settings in prop::sample::select(vec![("at", "02:30"), ("every", "1d"), ("every", "7h"), ("schedule", "22:00-02:30")]),
        hours in prop::collection::btree_set(0..YEAR / 60, 1..200),
    ) {
        let rig = Rig::new(json!({ settings.0: settings.1 }));
        let cuts: Vec<_> = hours.into_iter().map(|hour| hour * 60).collect();
        prop_assert_eq!(ticks(rig.clone(), ROME, &cuts), ticks(rig, ROME, &[]));
    }
}
