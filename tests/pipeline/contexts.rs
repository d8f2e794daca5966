//! Context values, as of their place in the stream.

use serde_json::json;

use crate::story::{Story, assert_each_holds};

const ARMING: &str = "
    [rules.arm]\nmatch = 'arm'\ncontext = { name = 'armed', value = true }
    [rules.disarm]\nmatch = 'disarm'\ncontext = { name = 'armed', value = false }";

#[test]
fn two_rules_that_set_one_context_take_turns_in_stream_order() {
    let mut story = Story::new(&format!(
        "{ARMING}\n[rules.alarm]\nmatch = \"motion(context('armed'))\"\nemit = 'intruder'"
    ));
    for (at, kind) in (1..).zip(["arm", "motion", "disarm", "motion", "arm", "arm", "motion"]) {
        story.event(f64::from(at), kind, json!({}));
    }
    let told = story.clock(20.0).told(&["/data/previous"]);
    assert_eq!(
        told,
        [
            "1 context.armed null",
            "2 intruder",
            "3 context.armed true",
            "5 context.armed false",
            "7 intruder"
        ]
    );
}

#[test]
fn an_input_comes_before_a_change_of_its_own_time_and_a_deadline_after() {
    let readers =
        "[rules.now]\nmatch = 'arm'\nemit = 'now'\ndata = { armed = \"{context('armed')}\" }
        [rules.then]\nmatch = 'x -> not y for 1s'\nwhere = \"context('armed')\"\nemit = 'then'";
    let mut story = Story::new(&format!("{ARMING}\n{readers}"));
    story.event(1.0, "x", json!({})).event(2.0, "arm", json!({})).event(2.5, "disarm", json!({}));
    assert_eq!(
        story.clock(20.0).told(&["/data/armed"]),
        ["2 context.armed", "2 now null", "2 then", "2.5 context.armed"]
    );
}

#[test]
fn a_late_event_does_not_take_a_context_back() {
    let mut story = Story::new(ARMING);
    story
        .event(1.0, "arm", json!({}))
        .event(10.0, "arm", json!({}))
        .delayed(5.0, 20.0, "disarm", json!({}))
        .delayed(11.0, 20.0, "disarm", json!({}));
    assert_eq!(
        story.told(&["/data/value", "/late"]),
        ["1 context.armed true", "11 context.armed false true"]
    );
}

#[test]
fn a_context_event_is_about_its_key() {
    let mut story = Story::new(
        "[rules.set]\nmatch = 'motion'\ncontext = { name = 'busy', key = '{zone}', value = '{active}' }
         [rules.edge]\nmatch = 'first context.busy(value)'\nemit = 'taken'\nemit_end = 'free'\ndata = { key = '{key}' }",
    );
    for (at, zone, active) in [(1.0, "a", true), (2.0, "b", true), (3.0, "a", false)] {
        story.event(at, "motion", json!({"zone": zone, "active": active}));
    }
    let mut told = story.clock(20.0).told(&["/data/key"]);
    told.retain(|line| !line.contains("context"));
    assert_eq!(told, ["1 taken a", "2 taken b", "3 free a"]);
}

#[test]
fn a_key_that_comes_out_null_sets_nothing() {
    let mut story =
        Story::new("[rules.set]\nmatch = 'motion'\ncontext = { name = 'busy', key = '{zone}' }");
    assert!(story.event(1.0, "motion", json!({})).clock(20.0).told(&[]).is_empty());
}

#[test]
fn past_the_limit_the_oldest_value_is_forgotten_from_then_on() {
    let mut story = Story::new(
        "[rules.set]\nmatch = 'set'\ncontext = { name = 'c', key = '{zone}' }\nlimits = { keys = 2 }
         [rules.read]\nmatch = \"read(context('c', zone))\"\nemit = 'set-still'",
    );
    let steps =
        [("set", "a"), ("set", "b"), ("read", "a"), ("set", "c"), ("read", "a"), ("read", "b")];
    for (at, (kind, zone)) in (1..).zip(steps) {
        story.event(f64::from(at), kind, json!({"zone": zone}));
    }
    let told = story.clock(20.0).told(&["/zone"]);
    assert_eq!(told[2..], ["3 set-still a", "4 context.c c", "6 set-still b"]);
    assert_eq!(story.pipeline.contexts().count(), 2);
    assert_each_holds(&story.notices(), &["rules.set: its context has too many keys"]);
}

#[test]
fn a_late_event_reads_the_context_of_its_own_time_while_that_is_remembered() {
    let alarm = "[rules.alarm]\nmatch = \"door(context('armed'))\"\nemit = 'intruder'";
    let mut story = Story::new(&format!("[stability]\nremember = '1m'\n{ARMING}\n{alarm}"));
    story.event(5.0, "arm", json!({})).event(11.0, "disarm", json!({}));
    for (at, received) in [(4.0, 20.0), (10.0, 20.0), (12.0, 20.0), (9.0, 100.0)] {
        story.delayed(at, received, "door", json!({}));
    }
    assert_eq!(story.told(&["/late"])[2..], ["10 intruder true"]);
}

#[test]
fn a_late_end_takes_back_what_its_rule_said_at_a_deadline_after_it() {
    let mut story = Story::new(
        "[rules.warm]\nmatch = 't(value > 8) for 10s'\nemit = 'warm'\nemit_end = 'cold'
         context = { name = 'warm', otherwise = false }
         [rules.above]\nmatch = 'warm'\nalert = { clear = 'cold' }",
    );
    story.event(0.0, "t", json!({"value": 9})).delayed(9.0, 13.0, "t", json!({"value": 0}));
    assert_eq!(
        story.told(&["/data/value"])[3..],
        ["9 cold", "9 context.warm false", "9 alert.cleared"]
    );
}

/// One thing stays in the store, and so many pass through the dock.
fn passing(count: u32, limits: &str) -> Story {
    let mut story = Story::new(&format!(
        "[rules.where]\nmatch = 'seen'\nlimits = {{ {limits} }}
        context = {{ name = 'place', key = '{{source}}', value = '{{at}}' }}"
    ));
    story.event(0.0, "seen", json!({"source": "stays", "at": "store"}));
    for thing in 1..=count {
        let (time, source) = (f64::from(thing), thing.to_string());
        story.event(time, "seen", json!({"source": source, "at": "dock"}));
        story.event(time + 0.5, "seen", json!({"source": source}));
    }
    story.clock(20_000.0).outputs();
    story
}

#[test]
fn things_that_have_left_neither_pile_up_nor_push_out_one_that_stays() {
    for (count, limits, most) in [(500, "keys = 100", 100), (10_500, "", 10_001)] {
        let mut story = passing(count, limits);
        let kept = Vec::from_iter(story.pipeline.contexts().map(|event| event.source.clone()));
        assert!(kept.len() <= most && kept.contains(&"stays".into()), "{}", kept.len());
        assert!(story.notices().is_empty());
    }
}
