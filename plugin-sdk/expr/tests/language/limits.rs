//! Deep, long and large input. The sizes are such that work which grew faster than its input
//! would not end.

use serde_json::json;
use weir_expr::{Dialect, Expr, MAX_DEPTH, Map, Template, Value, pack};

use crate::packing::reads_back;
use crate::world::{World, from_json};

const MIB: usize = 1 << 20;

/// A plugin has a stack of 1 MiB.
fn on_a_small_stack(test: fn()) {
    let thread = std::thread::Builder::new().stack_size(MIB).spawn(test);
    assert!(thread.is_ok_and(|thread| thread.join().is_ok()));
}

fn nest(open: &str, core: &str, close: &str, levels: usize) -> String {
    [open.repeat(levels), core.to_owned(), close.repeat(levels)].concat()
}

fn wrap(value: Value, levels: usize) -> Value {
    (0..levels).fold(value, |inner, _| vec![inner].into())
}

#[test]
fn the_deepest_expression_is_evaluated_and_a_deeper_one_refused() {
    on_a_small_stack(|| {
        for (open, close) in [
            ("(", ")"),
            ("[", "]"),
            ("x[", "]"),
            ("not ", ""),
            ("-", ""),
            ("max(", ")"),
            ("x or true and 1 not in 1 + 2 * coalesce(", ").y"),
        ] {
            for dialect in [Dialect::RULE, Dialect::REPORT] {
                let parse = |levels| Expr::parse(&nest(open, "value", close, levels), dialect);
                let deepest = parse(MAX_DEPTH).unwrap().clone();
                assert!(!deepest.eval(&World::new()).is_null() || open == "x[", "{open}");
                assert!(!deepest.reads().is_empty() || !deepest.aggregates().is_empty());
                for levels in [MAX_DEPTH + 1, 100_000] {
                    assert!(parse(levels).unwrap_err().message.contains("nests deeper than 64"));
                }
            }
        }
    });
}

#[test]
fn long_chains_take_no_stack() {
    on_a_small_stack(|| {
        let chain =
            |start: &str, link: &str, end: &str| [start, &link.repeat(20_000), end].concat();
        let world = World::new();
        assert_eq!(world.eval(&chain("0", " + 1", "")), 20_000.into());
        assert_eq!(world.eval(&chain("", "x or ", "true")), true.into());
        assert_eq!(world.eval(&chain("deep", ".x[0]", "")), Value::Null);
        assert_eq!(world.eval(&chain("max(", "1, ", "len([x, y]))")), 2.into());
        let all = Expr::parse(&chain("x", " and x", ""), Dialect::RULE).unwrap();
        assert_eq!(all.conjuncts().len(), 20_001);
        let template = Template::parse(&chain("", "{value}{{", ""), Dialect::RULE).unwrap();
        assert_eq!(template.fill(&world), chain("", "7{", "").into());
    });
}

#[test]
fn deep_bytes_and_deep_templates_are_refused() {
    on_a_small_stack(|| {
        for level in [&[0x81][..], &[0xa1, 0x60]] {
            let bytes = [level.repeat(100_000), vec![0, 7]].concat();
            assert_eq!(pack::read_value(&bytes), Err(pack::Malformed));
            assert_eq!(pack::read_nth(&bytes, 1), Ok(7.into()));
        }
        let template = |levels| Template::from_value(&wrap("{x}".into(), levels), Dialect::RULE);
        assert!(template(MAX_DEPTH).is_ok());
        assert!(template(MAX_DEPTH + 1).unwrap_err().message.contains("nests deeper than 64"));
    });
}

#[test]
fn two_long_lists_are_not_compared_item_by_item() {
    let zeros = |from: usize| Value::from_iter((from..from + 50_000).map(|n| format!("0e{n}")));
    let world = World::new().with("x", zeros(0)).with("y", zeros(49_999));
    assert_eq!(world.eval("[len(except(x, y)), len(except(x, [0]))]"), world.eval("[49999, 0]"));
}

#[test]
fn a_long_number_is_read_once_to_look_for_it_in_a_long_list() {
    let world = World::new()
        .with("x", "0".repeat(MIB / 2))
        .with("ones", Value::from_iter(vec![1; 100_000]))
        .with("lists", Value::from_iter(vec![wrap(1.into(), 1); 50_000]));
    assert_eq!(world.eval("x in ones or contains(ones, x) or [x] in lists"), false.into());
}

#[test]
fn a_message_cannot_bring_both_a_long_text_and_a_costly_pattern() {
    let world = World::new().with("pattern", "(a?){200}b").with("long", "a".repeat(MIB) + "b");
    assert_eq!(world.eval("matches('aab', pattern)"), true.into());
    assert_eq!(world.eval("matches(long, pattern)"), false.into());
}

#[test]
fn text_that_grows_at_every_level_becomes_null() {
    let world = World::new().with("x", "A".repeat(MIB));
    assert_eq!(world.eval("len(replace(x, 'A', 'AA'))"), (2 * MIB).into());
    assert_eq!(world.eval("replace(x, 'A', x)"), Value::Null);
    assert_eq!(world.eval(&nest("hex(base64(", "x", "))", 32)), Value::Null);
    // Each level escapes the backslashes of the one within, and starts anew from null.
    let escaped = world.eval(&nest("text([", r"'\\'", "])", 32));
    assert!(escaped.as_str().is_some_and(|text| text.contains("null")));
}

#[test]
fn too_large_a_list_is_null_and_too_long_a_template_is_cut() {
    let world = World::new().with("x", "語".repeat(MIB / 3));
    assert_eq!(world.eval("[len([x, x]), len([x, x, x])]"), world.eval("[2, null]"));
    let filled = Template::parse(&"{x}".repeat(10_000), Dialect::RULE).unwrap().fill(&world);
    assert!(filled == "語".repeat(2 * MIB / 3).into());
}

#[test]
fn rules_that_feed_rules_cannot_build_what_cannot_be_unpacked() {
    for (again, rules) in [
        (json!("{data}"), 300),
        (json!(nest("{", &nest("[", "again", "]", 60), "}", 1)), 10),
        (json!(vec!["{again}"; 8]), 12),
    ] {
        let data = from_json(json!({ "again": again, "kept": "{kept}" }));
        let template = Template::from_value(&data, Dialect::RULE).unwrap();
        let mut world = World::new();
        world.b.data = Map::from_iter([("again", "x".repeat(1_000)), ("kept", "this".into())]);
        for _ in 0..rules {
            world.b.data = template.fill(&world).as_map().cloned().unwrap();
            assert!(reads_back(&world.eval("b")));
        }
        assert_eq!(world.eval("kept"), "this".into());
    }
}

#[test]
fn the_deepest_message_can_still_be_passed_on() {
    let deepest = wrap(1.into(), MAX_DEPTH);
    let template = Template::from_value(&wrap("{[x]}".into(), 2), Dialect::RULE).unwrap();
    assert_eq!(template.fill(&World::new().with("x", deepest.clone())), wrap(deepest, 3));
}
