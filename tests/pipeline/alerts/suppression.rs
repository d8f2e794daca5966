//! `unless` and `hold`.

use serde_json::json;
use weir::model::Suppression;

use super::changes;
use crate::story::{Story, program};

const POWER: &str = "[rules.power]\nmatch = 'first mains(not on)'\nalert = {}\n";
const WARM: &str = "[rules.warm]\nmatch = 'first t(value > 8)'\nalert = { unless = 'power' }\n";

/// The power fails at 1, and a fridge is warm at 2.
fn outage(config: &str) -> Story {
    let mut story = Story::new(config);
    story.event(1.0, "mains", json!({"on": false})).event(2.0, "t", json!({"value": 9}));
    story
}

fn told(story: &mut Story) -> Vec<String> {
    story.clock(100.0).told(&["/rule", "/late"])
}

#[test]
fn a_suppressed_alert_has_its_evidence_at_once_and_is_announced_under_its_own_id() {
    let mut story = outage(&format!("{POWER}{WARM}"));
    story.event(9.0, "mains", json!({"on": true}));
    assert_eq!(told(&mut story)[1..], ["9 alert.cleared power", "9 alert.raised warm"]);
    let [first, released] = &changes(&mut story, "warm")[..] else { panic!("not two changes") };
    assert!(first.alert.suppressed && first.event.is_some() && first.causes[0].id == "t@2");
    assert_eq!(released.alert.handling.suppression, Some(Suppression::Unless("power".into())));
    let event = released.event.as_ref().unwrap();
    assert_eq!((&event.id, event.causes[0].as_str()), (&first.alert.id, "t@2"));
}

#[test]
fn causes_of_the_same_moment_count_whichever_comes_first() {
    let mut story = Story::new(&format!("{POWER}{}", WARM.replace("warm", "a-warm")));
    for (at, on, value) in [(1.0, false, 9), (5.0, true, 4)] {
        let source = if on { "a" } else { "z" };
        story.event(at, "mains", json!({"on": on, "source": source, "subject": "grid"}));
        story.event(at, "t", json!({"value": value}));
    }
    assert_eq!(told(&mut story), ["1 alert.raised power", "5 alert.cleared power"]);
}

#[test]
fn a_suppressed_alert_suppresses_others_and_each_of_a_list_must_clear() {
    let spoilt = "[rules.spoilt]\nmatch = 'gas'\nalert = { unless = ['warm', { rule = 'door' }] }
        [rules.door]\nmatch = 'door'\nalert = { expire = '20s' }";
    let mut story = outage(&format!("{POWER}{WARM}{spoilt}"));
    story.event(3.0, "gas", json!({})).event(4.0, "door", json!({}));
    story.event(5.0, "t", json!({"value": 4}));
    assert_eq!(
        told(&mut story)[1..],
        ["4 alert.raised door", "24 alert.cleared door", "24 alert.raised spoilt"]
    );
}

#[test]
fn an_alert_in_a_room_suppresses_nothing_around_it() {
    let mut story =
        Story::new(&format!("[zones.floor]\n[zones.lab]\nparent = 'floor'\n{POWER}{WARM}"));
    story.event(1.0, "mains", json!({"on": false, "zone": "lab"}));
    for (at, zone) in [(2.0, Some("lab")), (3.0, Some("floor")), (4.0, None)] {
        story.event(at, "t", json!({"value": 9, "zone": zone, "source": at}));
    }
    assert_eq!(told(&mut story)[1..], ["3 alert.raised warm", "4 alert.raised warm"]);
}

#[test]
fn a_shadow_or_disabled_rule_suppresses_nothing() {
    for key in ["shadow = true", "enabled = false"] {
        assert_eq!(told(&mut outage(&format!("{POWER}{key}\n{WARM}"))), ["2 alert.raised warm"]);
    }
}

#[test]
fn a_late_all_clear_releases_at_once() {
    let mut story = outage(&format!("{POWER}{WARM}"));
    story.delayed(5.0, 50.0, "mains", json!({"on": true}));
    assert_eq!(
        story.told(&["/rule", "/late"])[1..],
        ["5 alert.cleared power true", "5 alert.raised warm true"]
    );
}

#[test]
fn a_stable_rule_sees_an_immediate_one_in_stream_order_and_an_immediate_one_at_once() {
    let at_once = "detection = 'immediate'\n";
    for (detection, wanted) in [("", 2), (at_once, 1)] {
        let mut story = Story::new(&format!("{POWER}{at_once}{WARM}{detection}"));
        story.event(2.0, "mains", json!({"on": false})).delayed(1.0, 2.5, "t", json!({"value": 9}));
        assert_eq!(told(&mut story).len(), wanted);
    }
}

#[test]
fn a_change_of_either_rule_releases_what_nothing_suppresses_any_more() {
    let off = format!("{POWER}enabled = false\n{WARM}");
    let free = format!("{POWER}{}", WARM.replace("unless = 'power'", ""));
    let held = format!("{POWER}{}", WARM.replace("unless = 'power'", "hold = '30s'"));
    let other = format!("{POWER}{}", WARM.replace("'power'", "['power', 'x']"))
        + "[rules.x]\nmatch = 'x'\nalert = {}";
    for (config, wanted) in [
        (off, "8 alert.raised warm"),
        (free, "8 alert.raised warm"),
        (held, "32 alert.raised warm"),
        (other, "50 alert.raised warm"),
    ] {
        let mut story = outage(&format!("{POWER}{WARM}"));
        story.configure(10.0, &config).event(50.0, "mains", json!({"on": true}));
        let told = told(&mut story);
        assert_eq!(Vec::from_iter(told.iter().filter(|line| line.contains("warm"))), [wanted]);
    }
}

#[test]
fn an_alert_that_expires_as_its_hold_ends_is_never_announced() {
    let mut story = Story::new("[rules.r]\nmatch = 'x'\nalert = { hold = '9s', expire = '9s' }");
    assert_eq!(told(story.event(1.0, "x", json!({}))), [""; 0]);
    let last = changes(&mut story, "r").pop().unwrap().alert;
    assert!(last.suppressed && last.cleared.is_some());
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    let refusal = |keys: &str| {
        let config = format!("{WARM}{}", POWER.replace("{}", &format!("{{ {keys} }}")));
        program(&config).err().unwrap()
    };
    assert_eq!(refusal("unless = 'worm'").lack(), Some(("rules", &"worm".into())));
    for (keys, cause) in [
        ("unless = 'worm'", "did you mean \"warm\""),
        ("unless = 'warm'", "power feeds warm"),
        ("unless = 'power'", "power feeds power"),
        ("unless = { key = 'k' }", "\"rule\" is missing"),
        ("escalate = '5m'", "a table such as"),
        ("escalate = { repeat = '5m' }", "\"after\" is missing"),
        ("escalate = { after = '5m', repeat = '0s' }", "at least 100ms"),
    ] {
        let error = refusal(keys).to_string();
        assert!(error.contains(cause), "{error}");
    }
}
