//! Stories of pairs, and the plugin against a naive twin.

mod stories;
mod twin;

use serde_json::Value as Json;
use weir_sdk::Time;
use weir_sdk::expr::Event;
use weir_sdk::testing::{Report, Rig, Rule, event, json};

use crate::Proximity;

fn fix(secs: impl Into<f64>, subject: &str, position: Json) -> Event {
    event(secs, "position", json!({ "subject": subject, "position": position }))
}

fn started(settings: Json, events: impl IntoIterator<Item = Event>) -> Rule<Proximity> {
    let mut rule = Rig::new(settings).pattern().unwrap();
    events.into_iter().for_each(|event| rule.send(event));
    rule
}

/// As in `11 near ann bob`, with a `?` if it is uncertain.
fn line(report: &Report) -> String {
    let [(kind, _, data)] = &report.own_events[..] else { panic!("a report has one event") };
    let (secs, kind) = ((report.time - Time::EPOCH).secs(), kind.trim_start_matches("proximity."));
    let (subject, other) = (report.fields.get("subject").unwrap(), data.get("other").unwrap());
    format!("{secs} {kind} {subject} {other}{}", if report.uncertain { "?" } else { "" })
}

#[test]
fn it_says_which_pairs_are_near_and_who_is_alone() {
    let fixes = [("ann", 0), ("bob", 1), ("cat", 50)]
        .map(|(name, x)| fix(1, name, json!({ "x": x, "y": 0 })));
    let mut rule = started(json!({ "distance": 2, "for": "10s" }), fixes);
    rule.advance_to(Time::from_secs(5));
    let [pair, alone] = &rule.waiting()[..] else { panic!("wanted a pair and one more") };
    assert!(pair.ends_with("bob: near, and must stay so, 2 held, until 11"), "{pair}");
    assert_eq!(alone, "cat: near nobody, until its position goes stale, 1 held, until 31");
}
