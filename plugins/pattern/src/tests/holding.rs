//! What a rule holds, and rules whose matches are far too many to list.

use weir_sdk::testing::at;

use super::{Running, rig, send, told};

/// Sends a script `times` over, in which `#` stands for the second of each round.
fn repeat(rule: &mut Running, from: u32, times: u32, script: &str) {
    (from..from + times).for_each(|secs| send(rule, &script.replace('#', &secs.to_string())));
}

#[test]
fn a_key_with_nothing_pending_takes_no_memory() {
    for (text, script) in [
        ("a -> b", "a@1 b@2 b@3"),
        ("a -> b -> c", "b@1 c@2"),
        ("a -> not x -> b", "x@0 a@1 x@2"),
        ("open -> not close for 1h", "open@1 close@2"),
        ("first t(value > 1)", "t@1=5 t@2=0"),
    ] {
        let mut rule: Running =
            rig! { "match": text, "within": "1h", "late": "ignore" }.keyed().unwrap();
        send(&mut rule, script);
        rule.advance_to(at(5));
        assert_eq!((rule.plugin.size(), rule.deadline), ((0, 0), None), "{text}");
    }
}

#[test]
fn a_steady_stream_that_only_rules_matches_out_is_not_piled_up() {
    for text in ["beat -> not beat for 24h", "not beat for 24h -> nine"] {
        let mut rule: Running = rig! { "match": text }.keyed().unwrap();
        repeat(&mut rule, 0, 500, "beat@#");
        rule.advance_to(at(500));
        assert_eq!(rule.plugin.size(), (1, 1), "{text}");
    }
}

#[test]
fn a_run_that_names_its_device_keeps_nothing_of_others() {
    let mut rule: Running =
        rig! { "match": "first t(source == 'x' and value > 1)" }.keyed().unwrap();
    send(&mut rule, "t@1=5/x t@2=0/y t@3=5/z t@4=0/x");
    assert_eq!(told(rule.advance_to(at(4))), ["1 begin: t@1", "4 end: t@4"]);
    assert_eq!(rule.plugin.size(), (1, 1));
}

#[test]
fn a_run_that_is_over_is_forgotten_when_no_late_event_can_come() {
    let mut rule: Running = rig! { "match": "first t(value > 1)" }.keyed().unwrap();
    send(&mut rule, "t@1=5/x t@2=0/x t@3=5/y");
    rule.advance_to(at(100));
    assert_eq!((rule.plugin.size(), rule.deadline), ((1, 1), None));
}

#[test]
fn past_the_limit_of_events_the_oldest_go() {
    let mut rule =
        rig! { "match": "a -> b", "within": "1h", "limits": { "events": 2 } }.keyed().unwrap();
    send(&mut rule, "a@1 a@2 a@3 b@4");
    assert_eq!((told(rule.advance_to(at(5))), rule.evicted), (vec!["4: a@2 b@4".to_owned()], 1));
}

#[test]
fn past_the_limit_of_events_the_stalest_run_goes_with_its_deadline() {
    let mut rule = rig! { "match": "t(value > 1) for 9s", "by": "type", "limits": { "events": 2 } }
        .keyed()
        .unwrap();
    send(&mut rule, "t@1=5/z t@2=5/y t@3=5/x");
    assert_eq!(told(rule.advance_to(at(20))), ["11 begin: t@2", "12 begin: t@3"]);
}

#[test]
fn an_absence_is_not_reported_because_its_witness_was_let_go() {
    let mut rule =
        rig! { "match": "not badge for 10s -> door", "by": "source", "limits": { "keys": 1 } }
            .keyed()
            .unwrap();
    send(&mut rule, "badge@20/x badge@21/y door@22/x door@40/x");
    assert_eq!(told(rule.advance_to(at(50))), ["40: door@40"]);
}

/// A search that tried every combination would not end in a lifetime.
#[test]
fn a_search_that_fails_does_not_try_every_combination() {
    for (text, round) in [
        ("a{20} -> b -> z", "a@#"),
        ("(a{6} and a{6} and a{6}) -> not x -> c{2} -> z", "a@#"),
        ("a{20} -> b{20} -> not x -> c{2} -> z", "a@# b@#.5"),
        ("a as q -> b(value == q.value){20} -> c(value != q.value) -> z", "a@# b@#.5"),
    ] {
        for pair in ["oldest", "newest", "all"] {
            let mut rule = rig! { "match": text, "within": "1h", "pair": pair }.keyed().unwrap();
            repeat(&mut rule, 0, 60, round);
            send(&mut rule, "x@99 c@100 c@101 z@102");
            assert_eq!(rule.advance_to(at(200)), [], "{text}, {pair}");
        }
    }
}

#[test]
fn all_pairs_stop_just_past_what_the_gateway_takes() {
    let mut rule =
        rig! { "match": "a{20} -> b", "within": "1h", "pair": "all", "limits": { "reports": 50 } }
            .keyed()
            .unwrap();
    repeat(&mut rule, 0, 100, "a@#");
    send(&mut rule, "b@100");
    assert_eq!(rule.advance_to(at(100)).len(), 51);
}

#[test]
fn a_very_long_plus_is_counted_whole_and_listed_by_its_ends() {
    let rig = rig! { "match": "t+ as x -> stop", "within": "1d" }.aggregates(&["count(x)"]);
    let mut rule = rig.keyed().unwrap();
    repeat(&mut rule, 0, 20_000, "t@#");
    send(&mut rule, "stop@20000");
    let report = rule.advance_to(at(20_000)).remove(0);
    assert_eq!(report.values.get("count(x)"), Some(&20_000.into()));
    assert_eq!(
        (report.causes.len(), report.causes_omitted, report.causes[32].time),
        (64, 19_937, at(19_969))
    );
}
