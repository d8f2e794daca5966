//! Conditions that nothing can meet are found, and no others.

use proptest::prelude::*;
use proptest::sample::select;
use weir_expr::{Dialect, Expr, Value};

use crate::world::{World, rows, seeded};

fn why(text: &str, names: &[&str]) -> Option<String> {
    Expr::parse(text, Dialect::REPORT)
        .expect(text)
        .check_possible(names)
        .err()
        .map(|why| why.message)
}

#[test]
fn an_impossible_condition_is_told_what_may_be_meant() {
    let table = "
        value > 8 and value < 2 => `value > 8` and `value < 2` are never both true
        -2 >= value and (on and value > -2) => `-2 >= value` and `value > -2`
        hour(time) > 22 and hour(time) < 6 => `or`, or `during(
        source == 'a' and source == 'b' => you may mean `or`
        count() > 5 and count() == 5 => never both true
        time - a.time > 60 => as in `60s`
        on and time > '22:00' => `time > '22:00'` is never true: it compares a time with text
        avg(value) => `avg(value)` is never true: it gives a number
        false or value + 1 => never true
    ";
    for (text, words) in rows(table) {
        let why = why(text, &["a"]).expect(text);
        assert!(why.contains(words), "{text}: {why}");
    }
}

#[test]
fn a_condition_that_only_looks_impossible_is_accepted() {
    for text in [
        "value >= 2 and value <= 2",
        "value == '1' and value == '1.0'",
        "value > '10' and value < '9'",
        "value > 50 and value < '6:'",
        "source > 5",
        "not (value > 8 and value < 2)",
        "time > '22:00' or on",
        "reading.time > '22:00' and data.time > 5",
        "time - a.time == len(missing)",
        "avg(time - a.time) > 5s",
    ] {
        assert_eq!(why(text, &["a"]), None);
    }
    assert_eq!(why("zone.time > 5", &[]), None);
    assert_eq!(why("time.source == 'a' and time != null", &["time"]), None);
}

#[test]
fn another_word_for_the_mean_points_to_avg() {
    for text in ["mean(value)", "Average(value)"] {
        let error = Expr::parse(text, Dialect::REPORT).unwrap_err();
        assert!(error.message.ends_with(r#"(did you mean "avg"?)"#), "{error}");
    }
}

const LITERALS: &[&str] =
    &["1", "2", "9", "10", "'1'", "'1.0'", "'9'", "'10'", "'5:'", "'x'", "4s", "null"];
const TERMS: &[&str] = &[
    "v",
    "v",
    "v",
    "v",
    "v",
    "abs(v)",
    "len(v)",
    "v + 1",
    "v - a.time",
    "source",
    "time",
    "hour(time)",
    "time - a.time",
    "abs(a.time - time) + 1s",
    "skipped.time",
    "deep.time",
];

fn condition() -> impl Strategy<Value = String> {
    let other = prop_oneof![5 => select(LITERALS), 1 => select(TERMS)];
    let operator = select(&["==", "!=", "<", "<=", ">", ">="][..]);
    let test =
        (select(TERMS), operator, other, 0..9).prop_map(
            |(term, operator, other, form)| match form {
                0 => term.to_owned(),
                1 | 2 => format!("{other} {operator} {term}"),
                _ => format!("{term} {operator} {other}"),
            },
        );
    test.prop_recursive(2, 6, 3, |part| {
        let joint = select(&[") and (", ") and (", ") and (", ") or (", ") and not ("][..]);
        (prop::collection::vec(part, 2..4), joint)
            .prop_map(|(parts, joint)| format!("({})", parts.join(joint)))
    })
}

proptest! {
    #![proptest_config(seeded(3_000))]

    #[test]
    fn no_event_meets_a_refused_condition(text in condition()) {
        let condition = Expr::parse(&text, Dialect::RULE).unwrap();
        if condition.check_possible(&["a", "b", "skipped"]).is_err() {
            let mut world = World::new();
            let others = ["1.5", "-2", "5", "11", "'2'", "'95'", "'a'", "true", "time", "[1]"];
            for value in LITERALS.iter().chain(&others) {
                let value: Value = world.eval(value);
                world.b.source = value.to_text().unwrap_or_default();
                world.b.data.insert("v", value.clone());
                prop_assert!(!condition.holds(&world), "{value:?} meets it");
            }
        }
    }
}
