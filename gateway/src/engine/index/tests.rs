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
    index.find((&event.kind, false), &EventScope::new(event, &NoSite), &mut |rule| {
        found.insert(rule);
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
        2 => (name(), constant(), constant()).prop_map(|(it, a, b)| format!("({it} == {a} or (b) > {b} and a)")),
        1 => (name(), constant()).prop_map(|(name, it)| format!("({name} == {it} or context('x') == null)")),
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

    #[test]
    fn after_rules_have_gone_and_come_it_finds_what_a_new_one_does(
        texts in prop::collection::vec(selector(), 2..150),
        stays in prop::collection::vec(any::<bool>(), 150),
        events in prop::collection::vec(any_event(), 40),
    ) {
        let (old, added) = texts.split_at(texts.len() / 2);
        let mut now = added.to_vec();
        let place = |(text, stays): (&String, bool)| {
            stays.then(|| now.push(text.clone())).map(|()| now.len() - 1)
        };
        let places = Vec::from_iter(old.iter().zip(stays).map(place));
        let ((mut index, _), (mut new, selectors)) = (index_of(old), index_of(&now));
        index.renumber(&places);
        (0..added.len()).for_each(|rule| index.add(&selectors[rule], rule));
        for event in &events {
            let scope = &EventScope::new(event, &NoSite);
            let [kept, fresh] = [&mut index, &mut new].map(|index| {
                let met = |rule: &usize| meets(&selectors[*rule], event, scope);
                (Vec::from_iter(found(index, event).into_iter().filter(met)), index.wants(&event.kind))
            });
            prop_assert_eq!(kept, fresh);
        }
    }
}

#[test]
fn it_rules_out_by_equalities_lists_ranges_and_shared_conditions() {
    let texts = (0..400).map(|rule| match (rule % 4, rule / 4) {
        (0, n) => format!("t(tag == 'd{n}' and value > 35)"),
        (1, n) => format!("t(line in [{n}, {}])", n + 1),
        (2, n) => format!("t({n} <= load and load <= {n}.5)"),
        (_, n) => format!("t(abs(tilt) > 10 and depth <= {n})"),
    });
    let (mut index, _) = index_of(&Vec::from_iter(texts));
    for (data, rules) in [
        (json!({"tag": "d7", "value": 40}), &[28][..]),
        (json!({"tag": "d7", "value": 30, "load": 3.75, "tilt": 1, "depth": 0}), &[]),
        (json!({"line": "3"}), &[9, 13]),
        (json!({"load": 3.5}), &[14]),
        (json!({"tilt": -11, "depth": 98}), &[395, 399]),
    ] {
        assert_eq!(Vec::from_iter(found(&mut index, &event("t", data))), rules);
    }
}

#[test]
fn it_rules_out_by_each_side_of_an_or() {
    let texts = (0..100).map(|n| format!("t((tag == {n} or twin == {n}) and (value != null))"));
    let (mut index, _) = index_of(&Vec::from_iter(texts));
    let both = event("t", json!({"tag": 7, "twin": 9, "value": 1}));
    assert_eq!(Vec::from_iter(found(&mut index, &both)), [7, 9]);
    assert!(found(&mut index, &event("t", json!({"tag": 7}))).is_empty());
}

#[test]
fn a_condition_with_very_many_ways_takes_few_entries() {
    let text = vec!["(a == 1 or b == 2)"; 60].join(" and ");
    let condition = weir_expr::Expr::parse(&text, Dialect::RULE).unwrap();
    assert_eq!(condition.ways().len(), 32);
}
