//! These settings, then these ticks. Rules start on a Thursday at midnight.

use weir_sdk::testing::{Rig, Rule, at, json};
use weir_sdk::{Duration, KeyedRule, Time};

use crate::Clock;

const HOUR: f64 = 3_600.0;

/// Each report up to an hour: its hour, its fields and its values.
fn told(rule: &mut Rule<KeyedRule<Clock>>, hours: f64) -> Vec<String> {
    let reports = rule.advance_to(at(hours * HOUR)).into_iter().map(|report| {
        let named = report.fields.iter().chain(report.values.iter());
        let named: String = named.map(|(name, value)| format!(" {name}={value}")).collect();
        format!("{}{named}", (report.time - Time::EPOCH).secs() / HOUR)
    });
    reports.collect()
}

#[test]
fn a_tick_at_the_start_counts_and_a_time_named_twice_is_one_tick() {
    let rig =
        Rig::new(json!({ "at": ["Thu,Mon 00:00", "Fri-Sat 07:30", "Sat 07:30", "Sun 24:00"] }));
    assert_eq!(told(&mut rig.keyed().unwrap(), 168.0), ["0", "31.5", "55.5", "96", "168"]);
}

#[test]
fn a_long_gap_has_its_first_tick_made_up_and_those_of_its_last_day() {
    let mut rule = Rig::new(json!({ "every": "10h" })).keyed().unwrap();
    assert_eq!(told(&mut rule, 1.0), ["0"]);
    rule.gap_ahead(at(1_005.0 * HOUR));
    assert_eq!(told(&mut rule, 1_010.0), ["10", "990", "1000", "1010"]);
}

#[test]
fn hours_count_from_the_epoch_and_whole_days_from_local_midnight() {
    for (every, wanted) in [("20h", &["0", "20", "40"][..]), ("1d", &["22", "46"]), ("2d", &["46"])]
    {
        let mut rig = Rig::new(json!({ "every": every }));
        rig.site.offsets = vec![(Time::MIN, Duration::from_secs(7_200))];
        assert_eq!(told(&mut rig.keyed().unwrap(), 48.0), wanted);
    }
}

#[test]
fn a_schedule_is_reported_at_the_start_and_where_it_really_changes() {
    let rig = Rig::new(json!({ "schedule": ["22:00-06:00", "05:00-08:00", "08:00-09:00"] }));
    assert_eq!(
        told(&mut rig.keyed().unwrap(), 24.0),
        ["0 active=true", "9 active=false", "22 active=true"]
    );
}

#[test]
fn for_each_reports_in_order_under_the_name_of_each_item() {
    let items = json!({ "b": { "type": "x" }, "a": { "type": "x" }, "c": { "type": "y" } });
    for (section, field) in [("zones", "zone"), ("devices", "source"), ("subjects", "subject")] {
        let for_each = format!("{section}(type == 'x' or {field} == 'd')");
        let mut site = json!({ section: items });
        site[section]["d"] = json!({});
        let rig = Rig::new(json!({ "every": "1h", "for_each": for_each })).site(site);
        let reports = rig.keyed::<Clock>().unwrap().advance_to(at(0));
        let keys: Vec<_> = reports.iter().map(|report| report.key.to_string()).collect();
        assert_eq!(keys, ["a", "b", "d"]);
        assert!(reports.iter().all(|report| report.fields.get(field) == Some(&report.key.value())));
    }
}

#[test]
fn the_condition_of_for_each_reads_contexts_as_of_the_tick() {
    let rig = Rig::new(json!({ "every": "1h", "for_each": "zones(context('used', zone))" }));
    let mut rule = rig.site(json!({ "zones": { "a": {}, "b": {} } })).keyed().unwrap();
    rule.set_context(at(HOUR), "used", "b", true);
    assert_eq!(told(&mut rule, 1.5), ["1 zone=b"]);
    assert_eq!(rule.needs.reads_contexts, ["used"]);
}

#[test]
fn an_item_that_joins_the_site_learns_the_schedule_at_once_and_the_others_hear_nothing() {
    let rig = Rig::new(json!({ "schedule": "22:00-06:00", "for_each": "zones" }));
    let mut rule = rig.site(json!({ "zones": { "old": {} } })).keyed().unwrap();
    rule.advance_to(at(HOUR) - Duration::TICK);
    rule.change_site(json!({ "zones": { "old": {}, "new": {} } }));
    assert_eq!(
        told(&mut rule, 6.0),
        ["1 zone=new active=true", "6 zone=new active=false", "6 zone=old active=false"]
    );
}

#[test]
fn a_period_beyond_the_calendar_ticks_no_more() {
    for every in ["106000000d", "2500000001h"] {
        let mut rule = Rig::new(json!({ "every": every })).keyed().unwrap();
        assert_eq!(told(&mut rule, 1e6), ["0"]);
    }
}

#[test]
fn a_clock_that_could_only_flood_or_never_tick_is_refused() {
    for (settings, key, reason) in [
        (json!({}), "", "exactly one"),
        (json!({ "at": "09:00", "every": "1h" }), "", "exactly one"),
        (json!({ "every": "0s" }), "every", "flood"),
        (json!({ "every": "99ms" }), "every", "at least 100ms"),
        (json!({ "at": [] }), "at", "empty"),
        (json!({ "at": "Mon" }), "at", "no time of day"),
        (json!({ "at": "25:00" }), "at", "not a time of day"),
        (json!({ "schedule": [] }), "schedule", "empty"),
        (json!({ "every": "1h", "for_each": "zone" }), "for_each", "\"zones\""),
    ] {
        let error = Rig::new(settings).refusal::<Clock>();
        assert!(error.key == key && error.message.contains(reason), "{error:?}");
    }
}

#[test]
fn it_says_when_it_reports_next() {
    let mut rule = Rig::new(json!({ "schedule": "01:00-02:00" })).keyed().unwrap();
    told(&mut rule, 1.5);
    assert_eq!(rule.waiting(), [": waiting for the schedule to end, 0 held, until 7200"]);
}
