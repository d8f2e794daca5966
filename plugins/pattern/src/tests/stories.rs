//! What each part of a pattern means: these events, then these reports.

use weir_sdk::Value;
use weir_sdk::testing::{Rig, at, json};

use super::{reports, rig, send, told};

fn story(rig: Rig, script: &str) -> Vec<String> {
    told(reports(rig, script))
}

#[test]
fn within_includes_its_end_and_keys_never_mix() {
    let rig = rig! { "match": "a -> b", "within": "10s", "by": "source" };
    assert_eq!(story(rig, "a@0/x a@0/y b@5/z b@10/x b@10.5/y"), ["10: a@0 b@10"]);
}

#[test]
fn pair_and_consume_choose_among_rivals() {
    for (pair, consume, expected) in [
        ("oldest", "matched", &["3: a@1 b@3", "4: a@2 b@4"][..]),
        ("newest", "matched", &["3: a@2 b@3", "4: a@1 b@4"]),
        ("newest", "none", &["3: a@2 b@3", "4: a@2 b@4"]),
        ("all", "matched", &["3: a@1 b@3", "3: a@2 b@3"]),
        ("oldest", "all", &["3: a@1 b@3"]),
    ] {
        let rig = rig! { "match": "a -> b", "within": "10s", "pair": pair, "consume": consume };
        assert_eq!(story(rig, "a@1 a@2 b@3 b@4"), expected, "{pair}, {consume}");
    }
}

#[test]
fn final_evaluation_waits_for_the_span_to_end() {
    let rig = rig! { "match": "fail -> t", "within": "60s", "evaluate": "final", "pair": "newest" };
    assert_eq!(story(rig, "fail@0 t@10 t@50 t@61"), ["60: fail@0 t@50"]);
}

#[test]
fn an_and_gives_its_events_to_whichever_atoms_let_it_match() {
    let rig = rig! { "match": "t(value > 10) as warm and t(value > 20) as hot", "within": "1m" };
    let found = reports(rig, "t@1=25 t@2=15");
    assert_eq!((found[0].events["hot"].time, found[0].events["warm"].time), (at(1), at(2)));
}

#[test]
fn a_not_in_the_middle_spoils_only_the_starts_before_it() {
    let rig = rig! { "match": "toilet -> not wash -> bed", "within": "1m" };
    assert_eq!(story(rig, "toilet@1 wash@2 bed@3 toilet@4 bed@5"), ["5: toilet@4 bed@5"]);
}

#[test]
fn an_opening_not_needs_the_rule_to_have_watched_the_whole_span() {
    let rig = rig! { "match": "not badge for 10s -> door" };
    assert_eq!(story(rig, "door@5 badge@20 door@30 door@31"), ["31: door@31"]);
}

#[test]
fn a_closing_not_may_read_a_name() {
    let rig = rig! { "match": "ask as q -> not reply(value == q.value) for 10s" };
    assert_eq!(story(rig, "ask@1=1 ask@2=2 reply@12=2"), ["11: ask@1"]);
}

#[test]
fn a_late_closing_event_calls_off_the_alarm_and_a_late_opening_one_is_ignored() {
    let mut rule = rig! { "match": "open -> not close for 5m", "by": "source" }.keyed().unwrap();
    send(&mut rule, "open@0/x open@20/y");
    rule.advance_to(at(100));
    send(&mut rule, "close@10/x close@10/y open@30/z");
    assert_eq!(told(rule.advance_to(at(900))), ["320: open@20"]);
}

#[test]
fn a_late_event_sets_off_a_past_deadline_at_once_but_not_over_a_forgotten_span() {
    let mut rule = rig! { "match": "open -> not close for 5s", "late": "accept" }.keyed().unwrap();
    send(&mut rule, "close@12 close@472");
    rule.advance_to(at(500));
    send(&mut rule, "open@10 open@470 open@480");
    assert_eq!(told(rule.advance_to(at(500))), ["485: open@480"]);
}

#[test]
fn consuming_all_uses_up_a_late_event_from_before_the_report() {
    let mut rule = rig! { "match": "a{2}", "within": "1m", "consume": "all" }.keyed().unwrap();
    send(&mut rule, "a@5 a@6");
    assert_eq!(told(rule.advance_to(at(9))), ["6: a@5 a@6"]);
    rule.restart();
    send(&mut rule, "a@1 a@30 a@40");
    assert_eq!(told(rule.advance_to(at(10_000))), ["40: a@30 a@40"]);
    assert_eq!(rule.plugin.size(), (0, 0));
}

#[test]
fn an_absence_across_an_outage_is_uncertain() {
    let mut rule = rig! { "match": "open -> not close for 10s" }.keyed().unwrap();
    rule.gap(at(3), at(6));
    send(&mut rule, "open@1 open@7");
    assert_eq!(told(rule.advance_to(at(60))), ["11 uncertain: open@1", "17: open@7"]);
}

#[test]
fn an_order_closer_than_the_clocks_can_tell_is_flagged_or_dropped() {
    let devices =
        json!({ "devices": { "x": { "accuracy": "200ms" }, "y": { "accuracy": "300ms" } } });
    let rig = |uncertain| {
        rig! { "match": "a -> b", "within": "5s", "uncertain": uncertain }.site(devices.clone())
    };
    let script = "a@1/x b@1.5/y b@3/y a@10/x b@10.1/x";
    assert_eq!(story(rig("flag"), script), ["1.5 uncertain: a@1 b@1.5", "10.1: a@10 b@10.1"]);
    assert_eq!(story(rig("drop"), script), ["10.1: a@10 b@10.1"]);
}

#[test]
fn plus_takes_every_event_between_its_neighbours_for_aggregates() {
    let rig = rig! { "match": "start -> t+ as x -> stop", "within": "1h" };
    let rig = rig.aggregates(&["count(x)", "avg(x.value)", "count()"]);
    let found = reports(rig, "t@0=99 start@1 t@2=10 t@3=20 t@4=60 stop@5 start@6 stop@7");
    let values: Vec<_> = found[0].values.iter().map(|(_, value)| value.to_string()).collect();
    assert_eq!(values, ["3", "30", "5"]);
    assert_eq!((found.len(), found[0].events["x"].time), (1, at(4)));
}

#[test]
fn a_key_has_one_end_when_the_last_of_its_reported_runs_ends() {
    let rig = rig! { "match": "first t(value > 35)", "by": "type" };
    let script = "t@1=36/x t@2=37/x t@3=38/y t@4=20/x t@5=20/y";
    assert_eq!(story(rig, script), ["1 begin: t@1", "3 begin: t@3", "5 end: t@5"]);
}

#[test]
fn for_falls_due_between_samples_and_only_a_reading_ends_its_run() {
    let rig = rig! { "match": "t(value > 8) for 5m" };
    let found = reports(rig, "t@0=9 t@300=7 t@400=10 t@500=11 t@600 t@800=12");
    assert_eq!(found[0].current.as_ref().unwrap().time, at(700));
    assert_eq!(told(found), ["700 begin: t@500"]);
}

#[test]
fn last_has_the_time_of_the_end_and_the_fields_of_the_event_before() {
    assert_eq!(story(rig! { "match": "last t(value > 35)" }, "t@1=36 t@2=37 t@9=30"), ["9: t@2"]);
}

#[test]
fn a_late_high_reading_does_not_reopen_a_run_that_a_newer_one_ended() {
    let mut rule = rig! { "match": "first t(value > 35)" }.keyed().unwrap();
    send(&mut rule, "t@10=20/x");
    rule.advance_to(at(20));
    send(&mut rule, "t@5=40/x t@6=40/y");
    assert_eq!(told(rule.advance_to(at(30))), ["6 begin: t@6"]);
}

#[test]
fn an_immediate_run_ignores_an_event_that_a_newer_one_overtook() {
    let rig = rig! { "match": "first t(value > 35)", "detection": "immediate", "late": "ignore" };
    assert_eq!(story(rig, "t@2=20 t@1=40 t@3=40"), ["3 begin: t@3"]);
}

#[test]
fn every_event_of_a_device_that_only_warns_is_a_first_without_an_end() {
    let rig = rig! { "match": "first t(value > 35)" }
        .site(json!({ "devices": { "w": { "reports": "alarms" } } }));
    assert_eq!(
        story(rig, "t@0=36 t@1=36/w t@30=37 t@90=36/w t@95=20/w"),
        ["0 begin: t@0", "1: t@1", "90: t@90"]
    );
}

#[test]
fn a_selector_reads_a_context_as_of_its_event_and_where_as_of_the_deadline() {
    let selector = "a as x -> b(context('limit', x.source) < value) -> not c for 10s";
    let mut rule =
        rig! { "match": selector, "within": "1m", "where": "context('armed')" }.keyed().unwrap();
    rule.set_context(at(0), "limit", "s", 5);
    rule.set_context(at(3), "limit", "s", 50);
    rule.set_context(at(11), "armed", Value::Null, true);
    send(&mut rule, "a@1 b@2=7 a@4 b@5=7");
    rule.advance_to(at(6));
    rule.restart();
    assert_eq!(told(rule.advance_to(at(60))), ["12: a@1 b@2"]);
    assert_eq!(rule.needs.reads_contexts, ["limit", "armed"]);
}

#[test]
fn a_keyword_can_be_a_type_of_event() {
    let rig = rig! { "match": "first->last as x->not", "within": "1m" };
    assert_eq!(story(rig, "first@1 last@2 not@3"), ["3: first@1 last@2 not@3"]);
}
