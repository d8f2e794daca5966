//! These events, then these reports.

use weir_sdk::testing::{Rig, Rule, at, event, json};
use weir_sdk::{KeyedRule, ReportKind, Time, Value};

use crate::Watchdog;

type Running = Rule<KeyedRule<Watchdog>>;

fn rig() -> Rig {
    Rig::new(json!({ "timeout": "60s" }))
}

fn hear(rule: &mut Running, secs: i32, source: &str) {
    rule.send(event(secs, "t", json!({ "source": source })));
}

/// Each report up to a time: its second, its key, and the type of its event if it has one.
fn told(rule: &mut Running, secs: i32) -> Vec<String> {
    let reports = rule.advance_to(at(secs)).into_iter().map(|report| {
        let kind = report.own_events.first().map_or("ends", |(kind, ..)| kind);
        format!("{} {} {kind}", (report.time - Time::EPOCH).secs(), report.key)
    });
    reports.collect()
}

#[test]
fn silence_is_reported_once_in_the_zone_of_the_device_and_ends_at_its_next_event() {
    let rig = rig().site(json!({ "devices": { "probe": { "zone": "lab" } } }));
    let mut rule = rig.keyed::<Watchdog>().unwrap();
    for secs in [0, 60, 500] {
        rule.send(event(secs, "t", json!({ "source": "probe", "subject": secs, "zone": "hall" })));
    }
    let [silent, back] = &rule.advance_to(at(559))[..] else { panic!("wanted two reports") };
    assert_eq!(
        (silent.kind, silent.time, silent.causes[0].time),
        (ReportKind::Begin, at(120), at(60))
    );
    assert_eq!(silent.own_events[0].2.get("last_seen"), Some(&at(60).into()));
    assert_eq!((back.kind, back.time, back.causes[0].time), (ReportKind::End, at(500), at(500)));
    assert_eq!([silent, back].map(|report| report.fields.get("zone")), [Some(&"lab".into()); 2]);
}

#[test]
fn expect_every_beats_timeout_and_is_counted_from_the_start() {
    let devices = json!({ "mute": { "expect_every": "30s" }, "slow": { "expect_every": "90s" }, "spare": {} });
    let mut rule = rig().site(json!({ "devices": devices })).keyed::<Watchdog>().unwrap();
    hear(&mut rule, 10, "slow");
    let [mute] = &rule.advance_to(at(30))[..] else { panic!("wanted one report") };
    assert_eq!((mute.time, mute.fields.get("source")), (at(30), Some(&"mute".into())));
    assert_eq!(mute.own_events[0].2.get("last_seen"), Some(&Value::Null));
    assert_eq!(told(&mut rule, 999), ["100 slow device.silent"]);
}

#[test]
fn a_device_that_on_rules_out_is_not_missed() {
    let site = json!({ "devices": {
        "fridge": { "expect_every": "30s", "kind": "cold", "zone": "lab" },
        "pump": { "expect_every": "30s", "zone": "cellar" },
        "van": { "expect_every": "30s" },
    } });
    for (on, missed) in [
        (json!("t(value > 3 and source.kind == 'cold')"), "fridge"),
        (json!(["*(source == 'pump')", "t(starts_with(source, 'v'))"]), "pump van"),
        (json!("*(zone == 'lab')"), "fridge van"),
        (json!("t(source == 'pump' or battery < 9)"), "fridge pump van"),
        (json!("*(context('open') and during('08:00-18:00'))"), "fridge pump van"),
    ] {
        let mut rule =
            Rig::new(json!({ "on": on })).site(site.clone()).keyed::<Watchdog>().unwrap();
        let keys: Vec<_> =
            rule.advance_to(at(99)).iter().map(|report| report.key.to_string()).collect();
        assert_eq!(keys.join(" "), missed, "{on}");
    }
}

#[test]
fn under_another_key_only_what_has_spoken_is_watched() {
    let rig = Rig::new(json!({ "timeout": "60s", "by": "subject" }));
    let rig = rig.site(json!({ "devices": { "reader": { "expect_every": "30s" } } }));
    let mut rule = rig.keyed::<Watchdog>().unwrap();
    rule.send(event(1, "read", json!({ "subject": "tag" })));
    assert_eq!(told(&mut rule, 999), ["61 tag device.silent"]);
}

#[test]
fn a_change_of_the_site_adds_retimes_and_retires_devices() {
    let every = |span: &str| json!({ "expect_every": span });
    let before = json!({ "dead": every("5s"), "gone": every("30s"), "lax": every("30s"), "strict": every("1h"), "same": every("30s") });
    let after = json!({ "new": every("30s"), "lax": every("40s"), "strict": every("5s"), "same": every("30s") });
    let mut rule = rig().site(json!({ "devices": before })).keyed::<Watchdog>().unwrap();
    assert_eq!(rule.advance_to(at(19.999_999)).len(), 1);
    rule.change_site(json!({ "devices": after }));
    assert_eq!(
        told(&mut rule, 9_999),
        [
            "20 dead ends",
            "20 strict device.silent",
            "30 same device.silent",
            "40 lax device.silent",
            "50 new device.silent"
        ]
    );
}

#[test]
fn timeouts_start_again_at_the_end_of_an_outage() {
    let mut rule = rig().keyed::<Watchdog>().unwrap();
    for (secs, source) in [(0, "dead"), (50, "quiet"), (50, "queued"), (50, "fine")] {
        hear(&mut rule, secs, source);
    }
    assert_eq!(told(&mut rule, 70), ["60 dead device.silent"]);
    rule.gap_ahead(at(1_000));
    hear(&mut rule, 300, "queued");
    hear(&mut rule, 1_060, "fine");
    assert_eq!(told(&mut rule, 1_100), ["1060 queued device.silent", "1060 quiet device.silent"]);
}

#[test]
fn a_late_sign_of_life_counts_from_its_own_time_unless_a_newer_one_is_known() {
    let mut rule = rig().keyed::<Watchdog>().unwrap();
    hear(&mut rule, 10, "probe");
    rule.advance_to(at(50));
    hear(&mut rule, 20, "probe");
    hear(&mut rule, 15, "probe");
    assert_eq!(told(&mut rule, 100), ["80 probe device.silent"]);
    hear(&mut rule, 20, "probe");
    hear(&mut rule, 90, "probe");
    assert_eq!(told(&mut rule, 500), ["90 probe device.back", "150 probe device.silent"]);
    hear(&mut rule, 200, "probe");
    assert_eq!(told(&mut rule, 500), ["200 probe device.back", "260 probe device.silent"]);
}

#[test]
fn a_late_event_from_before_the_start_does_not_hasten_the_alarm() {
    let rig = rig().site(json!({ "devices": { "probe": { "expect_every": "30s" } } }));
    let mut rule = rig.keyed::<Watchdog>().unwrap();
    rule.advance_to(at(5));
    hear(&mut rule, -100, "probe");
    let [silent] = &rule.advance_to(at(99))[..] else { panic!("wanted one report") };
    assert_eq!((silent.time, silent.causes[0].time), (at(30), at(-100)));
}

#[test]
fn a_rule_with_nothing_to_watch_is_refused() {
    let rig = Rig::new(json!({})).site(json!({ "devices": { "probe": { "zone": "lab" } } }));
    assert!(rig.refusal::<Watchdog>().message.contains("watches nothing"));
}

#[test]
fn a_rule_that_is_left_with_nothing_to_watch_says_so_and_keeps_nothing() {
    let site = json!({ "devices": { "probe": { "expect_every": "1h" } } });
    let mut rule = Rig::new(json!({})).site(site).keyed::<Watchdog>().unwrap();
    rule.change_site(json!({}));
    hear(&mut rule, 1, "probe");
    assert_eq!((rule.advance_to(at(999)).len(), rule.plugin.size()), (0, (0, 0)));
    assert!(rule.log()[0].contains("watches nothing"));
    assert_eq!(Rig::new(json!({ "timeout": "0s" })).refusal::<Watchdog>().key, "timeout");
}

#[test]
fn it_says_who_is_silent_and_who_will_be_when() {
    let mut rule: Running = rig().keyed().unwrap();
    hear(&mut rule, 0, "a");
    hear(&mut rule, 50, "b");
    rule.advance_to(at(70));
    assert_eq!(
        rule.waiting(),
        [
            "a: reported as silent, until it speaks again, 1 held",
            "b: waiting for a silence of 1m, 1 held, until 110",
        ]
    );
}
