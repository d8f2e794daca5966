//! What a rule asks of the gateway, and what is refused.

use weir_sdk::testing::Rig;
use weir_sdk::wit::StartError;
use weir_sdk::{DefaultKey, Needs, SettingError};

use super::rig;
use crate::Pattern;

fn refusal(rig: Rig) -> SettingError {
    match rig.keyed::<Pattern>() {
        Err(StartError::Setting(error)) => error,
        _ => panic!("no setting was refused"),
    }
}

fn needs(rig: Rig) -> Needs {
    rig.keyed::<Pattern>().unwrap().needs
}

#[test]
fn a_wrong_match_is_refused_with_the_reason_and_the_place() {
    for (text, place, reason) in [
        ("", "", "expected a type"),
        ("a -> ", "", "expected a type"),
        ("a b", "b", "expected `->`"),
        ("a -> t(value > )", ")", "expected a value"),
        ("a and b -> c", "a and b", "brackets"),
        ("a -> b or c", "b or c", "brackets"),
        ("a and b or c", "a and b or c", "all `and` or all `or`"),
        ("a and not b", "a and not", "step of its own"),
        ("a -> not (b or c) for 1s", "(b", "not a -> not b"),
        ("a -> not b", "b", "needs `for`"),
        ("not b -> a", "b", "needs `for`"),
        ("a -> not b for 1s -> c", "b for 1s", "takes no `for`"),
        ("not a for 1s", "a for 1s", "watchdog"),
        ("a -> not b for 1s as x", "b for 1s as x", "no name"),
        ("a -> not first b -> c", "first b", "plain selector"),
        ("a for 5", "5", "not a duration"),
        ("first a for 1s", "first a for 1s", "`for` cannot go with"),
        ("a{2} for 1s", "a{2} for 1s", "`for` cannot go with"),
        ("a{0}", "0}", "from 1 to 10000"),
        ("a{10001}", "10001}", "from 1 to 10000"),
        ("nth(0) a", "0)", "from 1 to"),
        ("a -> b+", "b+", "last step"),
        ("a+ -> b{2,} -> c", "a+", "beside"),
        ("a -> not x -> b+ -> c", "b+", "beside"),
        ("(a+ and b) -> c", "a+ and b", "in a group"),
        ("a as x -> b as x", "b as x", "given twice"),
        ("a as null", "null", "a name"),
        ("a(v == y.v) -> b as y", "a(v == y.v)", "later step"),
        ("a as x and b(v == x.v)", "b(v == x.v)", "same step"),
        ("a as x -> first b(v > x.v)", "first b(v > x.v)", "reads no names"),
        ("a -> not b(context('c', y.v)) -> c as y", "b(context('c', y.v))", "earlier step"),
        ("a(v > 1 and false)", "a(v > 1 and false)", "never true"),
        ("a as x -> b(time - x.time > 60)", "b(time - x.time > 60)", "`60s`"),
        ("last a", "last a", "never end"),
    ] {
        let error = refusal(rig! { "match": text, "within": "1m" });
        let (start, end) = error.span.unwrap();
        assert_eq!(
            (error.key.as_str(), &text[start as usize..end as usize]),
            ("match", place),
            "{text}"
        );
        assert!(error.message.contains(reason), "{text}: {}", error.message);
    }
}

#[test]
fn a_wrong_setting_is_refused_by_its_key() {
    let many = |word: &str, count: usize| vec!["a"; count].join(word);
    for (rig, key, reason) in [
        (rig! {}, "", "`match` is missing"),
        (rig! { "match": "a -> b" }, "match", "needs `within`"),
        (rig! { "match": "a{2}" }, "match", "needs `within`"),
        (rig! { "match": many(" -> ", 31) }, "match", "at most 30"),
        (rig! { "match": many(" and ", 9) }, "match", "at most 8"),
        (rig! { "match": "a -> b", "whithin": "1s" }, "whithin", "did you mean \"within\""),
        (rig! { "match": "a", "emitt": "b" }, "emitt", "did you mean \"emit\""),
        (rig! { "match": "a -> b", "within": 5 }, "within", "a duration"),
        (rig! { "match": "a -> b", "within": "-5s" }, "within", "0s or longer"),
        (rig! { "match": "a", "pair": "newst" }, "pair", "did you mean \"newest\""),
        (rig! { "match": "a", "where": "v >" }, "where", "expected a value"),
        (rig! { "match": "a", "where": "false" }, "where", "never true"),
        (rig! { "match": "a", "evaluate": "final" }, "evaluate", "needs `within`"),
        (rig! { "match": "a -> not b for 1s", "evaluate": "final" }, "evaluate", "closing `not`"),
        (rig! { "match": "a+ -> b", "within": "1s", "evaluate": "final" }, "evaluate", "`+`"),
        (
            rig! { "match": "a{2} as x -> b{2} as y", "within": "1s", "where": "any(x.v > y.v)" },
            "where",
            "two lists",
        ),
        (rig! { "match": "a" }.aggregates(&["travelled()"]), "", "`window`"),
    ] {
        let error = refusal(rig);
        assert!(error.key == key && error.message.contains(reason), "{reason}: {error:?}");
    }
}

#[test]
fn the_gateway_tests_every_conjunct_that_reads_no_name() {
    let text =
        "a as x -> b(v > 1 and v > x.v and ok) -> first t(zone == 'lab' and v > 3) -> not a for 1s";
    let selectors = needs(rig! { "match": text, "within": "1m" }).selectors;
    let selectors: Vec<_> = selectors
        .iter()
        .map(|selector| (selector.text.as_deref().unwrap(), selector.even_late))
        .collect();
    assert_eq!(
        selectors,
        [
            ("a", false),
            ("b((v > 1) and (ok))", false),
            ("t(zone == 'lab' and v > 3)", false),
            ("t((`v` != null))", false),
            ("a", true)
        ]
    );
}

#[test]
fn only_a_plain_lone_atom_is_left_to_the_gateway() {
    assert!(needs(rig! { "match": "smoke(active) as s" }).only_selects);
    for rig in [
        rig! { "match": "smoke", "where": "active" },
        rig! { "match": "smoke" }.aggregates(&["count()"]),
        rig! { "match": "first smoke(active)" },
        rig! { "match": "smoke{2}", "within": "1s" },
        rig! { "match": "smoke or heat" },
    ] {
        assert!(!needs(rig).only_selects);
    }
}

#[test]
fn one_atom_goes_by_thing_takes_late_events_and_can_be_immediate() {
    for (text, expected) in [
        ("a{3}", (DefaultKey::Thing, true, true)),
        ("a(v > 1) for 1s", (DefaultKey::Thing, true, false)),
        ("a(context('armed'))", (DefaultKey::Thing, true, false)),
        ("a or b", (DefaultKey::All, false, false)),
        ("a -> not b for 1s", (DefaultKey::All, false, false)),
    ] {
        let needs = needs(rig! { "match": text, "within": "1m" });
        assert_eq!((needs.key, needs.accepts_late, needs.can_be_immediate), expected, "{text}");
    }
}
