//! Selectors, and what the gateway learns from a condition without evaluating it.

use weir_expr::{Dialect, Expr, Selector, TypePattern};

use crate::world::World;

fn kind(text: &str) -> TypePattern {
    Selector::parse(text, Dialect::RULE).expect(text).kind
}

#[test]
fn a_wildcard_goes_by_whole_levels() {
    let types = ["sensor", "sensors", "sensor.door", "sensor.air.co2"];
    let selected = |text| types.map(|name| kind(text).matches(name, true));
    assert_eq!(selected("sensor.*"), [false, false, true, true]);
    assert_eq!(selected("sensor"), [true, false, false, false]);
}

#[test]
fn a_star_alone_selects_inputs_only() {
    assert_eq!([false, true].map(|derived| kind("*").matches("any", derived)), [true, false]);
    assert_eq!(kind("`*`"), TypePattern::Exact("*".into()));
}

#[test]
fn a_selector_ends_where_a_pattern_goes_on() {
    for (text, rest) in [
        ("door-1.open->b", "->b"),
        (" t (zone != ')') as it's", " as it's"),
        ("t{3}", "{3}"),
        ("t.*+ -> b", "+ -> b"),
    ] {
        let (_, end) = Selector::parse_prefix(text, Dialect::RULE).unwrap();
        assert_eq!(&text[end..], rest);
    }
}

#[test]
fn a_selector_is_written_as_it_was_read() {
    for text in ["*", "a.*(value > 1)", "`urn:x/y`(true)", "température"] {
        assert_eq!(Selector::parse(text, Dialect::RULE).unwrap().to_string(), text);
    }
}

#[test]
fn a_condition_comes_apart_at_and() {
    let expr = Expr::parse(" value > 1 and (zone == 'or1' and (x or y)) ", Dialect::RULE).unwrap();
    let parts = expr.conjuncts();
    assert_eq!(
        Vec::from_iter(parts.iter().map(Expr::text)),
        ["value > 1", "zone == 'or1'", "(x or y)"]
    );
    assert_eq!(
        Vec::from_iter(parts.iter().map(|part| part.holds(&World::new()))),
        [true, true, false]
    );
}

#[test]
fn an_expression_lists_its_names_aggregates_and_contexts() {
    let text = "a.b[c] > max(sum, 1) + max( x.v * context('k') ) or context('on', zone)";
    let expr = Expr::parse(text, Dialect::REPORT).unwrap();
    let reads = Vec::from_iter(expr.reads().iter().map(|read| (read.path, read.name, read.member)));
    assert_eq!(
        reads,
        [
            ("a.b[c]", "a", Some("b")),
            ("c", "c", None),
            ("sum", "sum", None),
            ("zone", "zone", None)
        ]
    );
    let [aggregate] = expr.aggregates()[..] else { panic!("only one is an aggregate") };
    assert_eq!(aggregate.text, "max( x.v * context('k') )");
    assert_eq!(aggregate.arguments[0].text(), "x.v * context('k')");
    assert_eq!(expr.contexts(), ["on", "k"]);
}

#[test]
fn two_patterns_overlap_if_some_type_fits_both() {
    let kind = |text| Selector::parse(text, Dialect::RULE).unwrap().kind;
    for (one, other, overlap) in [
        ("*", "a.b", true),
        ("a", "a", true),
        ("a.*", "a.*", true),
        ("a.*", "a.b", true),
        ("a.*", "a.b.*", true),
        ("a.*", "a", false),
        ("a.*", "ab.*", false),
        ("a", "b", false),
    ] {
        let found = [kind(one).overlaps(&kind(other)), kind(other).overlaps(&kind(one))];
        assert_eq!(found, [overlap; 2], "{one} and {other}");
    }
}
