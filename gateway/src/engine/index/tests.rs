//! The index against trying each selector in turn.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};
use weir_expr::{Dialect, EventScope, NoSite};

use super::*;
use crate::engine::listener::meets;
use crate::model::{Event, Time};

pub fn event(kind: &str, data: Json) -> Event {
    Event { data: serde_json::from_value(data).unwrap(), ..Event::new(kind, Time::EPOCH, "d1") }
}

fn index_of(texts: &[String]) -> (Index, Vec<Selector>) {
    let selectors =
        Vec::from_iter(texts.iter().map(|it| Selector::parse(it, Dialect::RULE).unwrap()));
    let mut index = Index::default();
    selectors.iter().enumerate().for_each(|(rule, selector)| index.add(selector, rule));
    (index, selectors)
}

fn found(index: &mut Index, event: &Event) -> BTreeSet<usize> {
    let mut found = BTreeSet::new();
    index.find(&event.kind, &EventScope::new(event, &NoSite), &mut |rule| {
        assert!(found.insert(rule));
    });
    found
}

/// Constants that are equal in the language's loose way, or only as floats, are among them.
fn selector() -> impl Strategy<Value = String> {
    let name = || select(&["a", "b", "c.d", "source", "abs(a)"][..]);
    let constant = || {
        select(
            &[
                "0",
                "-0.0",
                "1",
                "1.0",
                "'1'",
                "'01'",
                "2.5",
                "-3",
                "7",
                "'on'",
                "'d1'",
                "true",
                "null",
                "9007199254740992",
                "9007199254740993",
                "1e308",
                "-1e308",
                "[1]",
                "5s",
            ][..],
        )
    };
    let sign = || select(&["==", "==", "!=", "<", "<=", ">", ">="][..]);
    let part = prop_oneof![
        5 => (name(), sign(), constant()).prop_map(|(name, sign, it)| format!("{name} {sign} {it}")),
        2 => (name(), sign(), constant()).prop_map(|(name, sign, it)| format!("{it} {sign} {name}")),
        2 => (name(), constant(), constant()).prop_map(|(name, a, b)| format!("{name} in [{a}, {b}]")),
        2 => (name(), constant(), constant()).prop_map(|(it, a, b)| format!("({it} >= {a} and {it} <= {b})")),
        1 => (name(), constant()).prop_map(|(name, it)| format!("(b or not {name} == {it})")),
        1 => name().prop_map(|name| format!("{name} != context('mode')")),
    ];
    let kind = select(&["t", "t", "t", "t.u", "t.*", "tu.*", "*"][..]);
    (kind, prop::collection::vec(part, 0..4)).prop_map(|(kind, parts)| match &parts[..] {
        [] => kind.to_owned(),
        _ => format!("{kind}({})", parts.join(" and ")),
    })
}

fn any_event() -> impl Strategy<Value = Event> {
    let values = json!([
        0,
        1,
        "1",
        "1.0",
        2.5,
        -3,
        7,
        8,
        "on",
        true,
        false,
        null,
        [1],
        ["1"],
        1e308,
        -1e308,
        9_007_199_254_740_992_u64,
        9_007_199_254_740_993_u64
    ]);
    let value = || select(values.as_array().unwrap().clone());
    (select(&["t", "t", "t.u", "t.u.v", "tu", "."][..]), value(), value(), value())
        .prop_map(|(kind, a, b, d)| event(kind, json!({"a": a, "b": b, "c": {"d": d}})))
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// The events come round often enough for the order to be reviewed.
    #[test]
    fn it_finds_every_rule_that_trying_each_selector_finds(
        texts in prop::collection::vec(selector(), 1..150),
        events in prop::collection::vec(any_event(), 40),
    ) {
        let (mut index, selectors) = index_of(&texts);
        let wanted = Vec::from_iter(events.iter().map(|event| {
            let scope = &EventScope::new(event, &NoSite);
            BTreeSet::from_iter((0..selectors.len()).filter(|it| meets(&selectors[*it], event, scope)))
        }));
        for (event, wanted) in events.iter().zip(&wanted).cycle().take(2_000) {
            let found = found(&mut index, event);
            let missed = Vec::from_iter(wanted.difference(&found).map(|rule| &texts[*rule]));
            prop_assert!(missed.is_empty(), "{missed:?} at {event:?}");
            prop_assert!(found.iter().all(|rule| selectors[*rule].kind.matches(&event.kind, false)));
            prop_assert!(found.is_empty() || index.wants(&event.kind));
        }
    }
}

#[test]
fn it_rules_out_by_equalities_lists_ranges_and_shared_conditions() {
    let texts = (0..400).map(|rule| match (rule % 4, rule / 4) {
        (0, n) => format!("t(id == 'd{n}' and value > 35)"),
        (1, n) => format!("t(line in [{n}, {}])", n + 1),
        (2, n) => format!("t({n} <= load and load <= {n}.5)"),
        (_, n) => format!("t(abs(tilt) > 10 and depth <= {n})"),
    });
    let (mut index, _) = index_of(&Vec::from_iter(texts));
    for (data, rules) in [
        (json!({"id": "d7", "value": 40}), &[28][..]),
        (json!({"id": "d7", "value": 30, "load": 3.75, "tilt": 1, "depth": 0}), &[]),
        (json!({"line": "3"}), &[9, 13]),
        (json!({"load": 3.5}), &[14]),
        (json!({"tilt": -11, "depth": 98}), &[395, 399]),
    ] {
        assert_eq!(Vec::from_iter(found(&mut index, &event("t", data))), rules);
    }
}
