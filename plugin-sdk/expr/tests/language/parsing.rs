//! No text panics a parser, and no arguments panic a function.

use proptest::prelude::*;
use weir_expr::{Dialect, Duration, Expr, Schedule, Selector, SyntaxError, Template};

use crate::world::{World, seeded};
use crate::{manual, packing};

/// Pieces of the language, and characters of two, three and four bytes.
fn soup() -> impl Strategy<Value = String> {
    let pieces = "( ( ) ) [ ] { } , . .* ' \" ` \\ - -> + * / % < == = ! and or not in null a value \
        zone 0 1 1.5 e 5s µs : 08:00 – Mon max( avg( matches( during( context( é ° “ 語 ٣ 🙂 İ";
    let pieces = Vec::from_iter(pieces.split(' ').chain([" ", " ", "\u{a0}", "\u{2003}", "\0"]));
    prop::collection::vec(prop::sample::select(pieces), 0..10).prop_map(|pieces| pieces.concat())
}

/// A text that is right, with soup in place of some of it.
fn spoilt() -> impl Strategy<Value = String> {
    let examples = prop::sample::select(Vec::from_iter(manual::examples().map(|(text, _)| text)));
    (examples, 0..30_usize, 0..3_usize, soup()).prop_map(|(text, at, len, soup)| {
        text.chars().take(at).chain(soup.chars()).chain(text.chars().skip(at + len)).collect()
    })
}

fn points_into<T>(text: &str, result: Result<T, SyntaxError>) -> bool {
    result.err().is_none_or(|error| text.get(error.span).is_some())
}

proptest! {
    #![proptest_config(seeded(4_000))]

    #[test]
    fn any_text_is_read_or_refused_at_a_place_within_it(text in prop_oneof![soup(), spoilt()]) {
        let (world, dialect) = (World::new(), Dialect::REPORT);
        let expr = Expr::parse(&text, dialect);
        if let Ok(expr) = &expr {
            let parts_hold = expr.conjuncts().iter().all(|part| part.holds(&world));
            prop_assert_eq!(expr.holds(&world), parts_hold);
            prop_assert!(expr.reads().iter().all(|read| read.path.contains(read.name)));
        }
        prop_assert!(points_into(&text, expr));
        for text in [format!("é({text})"), format!("é{{{text}}}"), text.clone()] {
            prop_assert!(points_into(&text, Selector::parse(&text, dialect)));
            prop_assert!(points_into(&text, Template::parse(&text, dialect)));
        }
        let _ = (text.parse::<Schedule>(), text.parse::<Duration>());
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn any_values_give_a_result_that_can_be_stored(
        x in packing::value(), y in packing::value(), z in packing::value(),
    ) {
        let world = World::new().with("x", x).with("y", y).with("z", z);
        let calls = manual::functions()
            .flat_map(|name| ["x", "x, y", "x, y, z"].map(|arguments| format!("{name}({arguments})")));
        let operations = ["+", "-", "*", "/", "%", "<", "==", "in"].map(|sign| format!("x {sign} y"));
        let texts = calls.chain(operations).chain(["[-x, x[y]]".to_owned()]);
        for expr in texts.filter_map(|text| Expr::parse(&text, Dialect::RULE).ok()) {
            prop_assert!(packing::reads_back(&expr.eval(&world)), "{expr}");
        }
    }
}
