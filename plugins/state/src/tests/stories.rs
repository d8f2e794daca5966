//! These events, then these reports.

use weir_sdk::testing::{Rig, Rule, at, event, json};
use weir_sdk::{KeyedRule, Time, Value};

use crate::State;

type Running = Rule<KeyedRule<State>>;

fn rig(when: &str, wait: &str) -> Rig {
    let latest = json!({ "door": "contact", "heater": "switch" });
    Rig::new(json!({ "latest": latest, "by": "zone", "when": when, "for": wait }))
}

fn rule(when: &str, wait: &str) -> Running {
    rig(when, wait).keyed().unwrap()
}

fn send(rule: &mut Running, secs: i32, kind: &str, zone: &str, on: bool) {
    rule.send(event(secs, kind, json!({ "zone": zone, "on": on, "id": format!("{kind}@{secs}") })));
}

/// Each report up to a time: its second, kind, key and causes.
fn told(rule: &mut Running, secs: i32) -> Vec<String> {
    let reports = rule.advance_to(at(secs)).into_iter().map(|report| {
        let causes: String = report.causes.iter().map(|cause| format!(" {}", cause.id)).collect();
        let kind = if report.kind == weir_sdk::ReportKind::End { "end" } else { "begin" };
        format!("{} {kind} {}{causes}", (report.time - Time::EPOCH).secs(), report.key)
    });
    reports.collect()
}

#[test]
fn it_reports_once_when_the_condition_has_held_and_ends_when_that_turns_false() {
    let mut rule = rule("door.on and heater.on", "10s");
    send(&mut rule, 0, "switch", "lab", true);
    send(&mut rule, 5, "contact", "lab", true);
    send(&mut rule, 6, "contact", "hall", true);
    send(&mut rule, 7, "switch", "lab", true);
    send(&mut rule, 20, "switch", "lab", true);
    send(&mut rule, 50, "contact", "lab", false);
    assert_eq!(told(&mut rule, 99), ["15 begin lab contact@5 switch@7", "50 end lab"]);
}

#[test]
fn a_break_even_at_the_deadline_starts_the_wait_again() {
    let mut rule = rule("door.on", "10s");
    for (secs, on) in [(0, true), (10, false), (12, true)] {
        send(&mut rule, secs, "contact", "lab", on);
    }
    assert_eq!(told(&mut rule, 99), ["22 begin lab contact@12"]);
}

#[test]
fn without_a_wait_it_reports_at_the_event_and_a_bare_name_reads_the_newest() {
    let mut rule = rule("on and heater == null", "0s");
    send(&mut rule, 1, "contact", "lab", true);
    send(&mut rule, 1, "contact", "lab", false);
    send(&mut rule, 2, "switch", "lab", true);
    assert_eq!(told(&mut rule, 9), ["1 begin lab contact@1", "1 end lab"]);
}

#[test]
fn an_event_under_two_names_is_one_cause_and_one_key_serves_all_by_default() {
    let latest = json!({ "any": "t", "hot": "t(value > 30)", "cold": "t(value < 0)" });
    let rig = Rig::new(json!({ "latest": latest, "when": "hot.value == any.value" }));
    let mut rule = rig.keyed::<State>().unwrap();
    rule.send(event(1, "t", json!({ "source": "a", "value": 40 })));
    rule.send(event(2, "t", json!({ "source": "b", "value": 20 })));
    let [begin, _end] = &rule.advance_to(at(9))[..] else { panic!("wanted two reports") };
    assert_eq!(begin.causes.len(), 1);
    assert_eq!(begin.events.keys().collect::<Vec<_>>(), ["any", "hot"]);
}

#[test]
fn a_change_of_context_is_judged_for_every_known_key_in_their_order() {
    let mut rule = rule("door.on and context('armed')", "0s");
    for (zone, on) in [("porch", true), ("hall", false), ("cellar", true)] {
        send(&mut rule, 1, "contact", zone, on);
    }
    rule.set_context(at(5), "armed", Value::Null, true);
    rule.set_context(at(6), "armed", Value::Null, false);
    assert_eq!(
        told(&mut rule, 9),
        ["5 begin cellar contact@1", "5 begin porch contact@1", "6 end cellar", "6 end porch"]
    );
}

#[test]
fn a_change_of_the_site_model_is_judged_too() {
    let mut rule = rule("door.on and zone.secure", "0s");
    send(&mut rule, 1, "contact", "lab", true);
    rule.advance_to(at(4.999_999));
    rule.change_site(json!({ "zones": { "lab": { "secure": true } } }));
    assert_eq!(told(&mut rule, 9), ["5 begin lab contact@1"]);
}

#[test]
fn a_late_event_counts_unless_a_newer_one_is_known() {
    let mut rule = rule("door.on", "10s");
    send(&mut rule, 5, "contact", "lab", true);
    send(&mut rule, 5, "contact", "hall", true);
    rule.advance_to(at(12));
    send(&mut rule, 4, "contact", "lab", false);
    send(&mut rule, 6, "contact", "hall", false);
    send(&mut rule, 1, "contact", "shed", true);
    assert_eq!(told(&mut rule, 12), ["11 begin shed contact@1"]);
    assert_eq!(told(&mut rule, 99), ["15 begin lab contact@5"]);
}

#[test]
fn a_late_event_makes_the_condition_hold_no_earlier_than_the_rest_of_it() {
    let mut rule = rule("door.on and heater.on", "0s");
    send(&mut rule, 8, "switch", "lab", true);
    rule.advance_to(at(20));
    send(&mut rule, 5, "contact", "lab", true);
    assert_eq!(told(&mut rule, 20), ["8 begin lab contact@5 switch@8"]);
}

#[test]
fn a_wait_that_overlaps_an_outage_is_uncertain() {
    let mut rule = rule("door.on", "10s");
    send(&mut rule, 1, "contact", "lab", true);
    rule.advance_to(at(5));
    rule.gap_ahead(at(30));
    send(&mut rule, 30, "contact", "hall", true);
    let uncertain: Vec<_> = rule.advance_to(at(99)).iter().map(|report| report.uncertain).collect();
    assert_eq!(uncertain, [true, false]);
}

#[test]
fn a_key_past_the_limit_goes_with_all_that_was_kept_for_it() {
    let saved_size = |zones: i32| {
        let mut rig = rig("context('armed', zone)", "0s");
        rig.setup.limits.keys = 2;
        let mut rule = rig.keyed::<State>().unwrap();
        (0..zones).for_each(|zone| send(&mut rule, 1, "contact", &format!("{zone:03}"), true));
        rule.advance_to(at(9));
        assert_eq!(rule.evicted as i32, zones - 2);
        weir_sdk::Pattern::save(&rule.plugin, 0).bytes.len()
    };
    assert!(saved_size(500) < 2 * saved_size(2));
}

#[test]
fn a_rule_that_could_never_report_is_refused_with_the_reason() {
    let door = json!({ "door": "contact" });
    for (settings, key, reason) in [
        (json!({ "latest": door }), "", "`when` is missing"),
        (json!({ "latest": {}, "when": "true" }), "latest", "1 to 64"),
        (json!({ "latest": { "door": "contact(" }, "when": "true" }), "latest.door", "expected"),
        (json!({ "latest": door, "when": "door.open and false" }), "when", "never true"),
        (json!({ "latest": door, "when": "time - door.time > 60" }), "when", "`60s`"),
        (json!({ "latest": door, "when": "door" }), "when", "door != null"),
        (json!({ "latest": door, "when": "dor.open" }), "when", "did you mean \"door\""),
    ] {
        let error = Rig::new(settings).refusal::<State>();
        assert!(error.key == key && error.message.contains(reason), "{error:?}");
    }
}

#[test]
fn it_says_what_each_key_lacks() {
    let mut rule = rule("door.on and heater.on", "10s");
    send(&mut rule, 0, "contact", "hall", true);
    send(&mut rule, 1, "contact", "lab", true);
    send(&mut rule, 2, "switch", "lab", true);
    rule.advance_to(at(5));
    assert_eq!(
        rule.waiting(),
        [
            "hall: waiting for `door.on and heater.on` to hold; nothing has come for heater, 1 held",
            "lab: `door.on and heater.on` holds, and must go on holding, 2 held, until 12",
        ]
    );
}
