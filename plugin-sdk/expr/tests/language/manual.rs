//! The examples in the manual give the results that stand beside them.

use std::path::Path;
use std::sync::LazyLock;

use weir_expr::{Dialect, Template};

use crate::world::World;

static MANUAL: LazyLock<String> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/expressions.md");
    std::fs::read_to_string(path).expect("the manual is in the repository")
});

/// The cells of the tables whose heads end in `columns`, without their backticks.
fn rows(columns: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let has_columns =
        move |table: &&str| table.lines().next().is_some_and(|head| head.ends_with(columns));
    let rows = MANUAL.split("\n\n").filter(has_columns).flat_map(|table| table.lines().skip(2));
    rows.map(|row| {
        row.trim_matches('|').split('|').map(|cell| cell.trim().trim_matches('`')).collect()
    })
}

fn last_two(cells: Vec<&'static str>) -> (&'static str, &'static str) {
    (cells[cells.len() - 2], cells[cells.len() - 1])
}

/// Each expression with its result.
pub fn examples() -> impl Iterator<Item = (&'static str, &'static str)> {
    rows("| example | result |").map(last_two)
}

/// The names of the functions.
pub fn functions() -> impl Iterator<Item = &'static str> {
    rows("| gives | example | result |").filter_map(|cells| Some(cells[0].split_once('(')?.0))
}

#[test]
fn every_expression_gives_its_result() {
    let world = World::new();
    for (example, result) in examples() {
        assert_eq!(world.eval(example), world.eval(result), "{example}");
    }
    assert!(examples().count() > functions().count() && functions().count() > 30);
}

#[test]
fn every_template_gives_its_text() {
    let examples = Vec::from_iter(rows("| template | text |").map(last_two));
    assert!(!examples.is_empty());
    for (example, text) in examples {
        assert_eq!(
            Template::parse(example, Dialect::RULE).unwrap().fill(&World::new()),
            text.into()
        );
    }
}
