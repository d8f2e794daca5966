//! Works out which events of a match an aggregate runs over.

use weir_sdk::expr::{Aggregate, Expr, Text};
use weir_sdk::{Fold, SettingError};

use super::Atom;
use super::checks::{members, names_read};

#[derive(Clone, Copy)]
pub enum Rows {
    /// `avg(x.value)`: the events of the repeating atom that it names.
    Atom(usize),
    /// It names only atoms of one event, and so has one value.
    Once,
    /// `avg(value)` or `count()`: every event of the match.
    Match,
}

pub struct Summary {
    pub text: Text,
    pub fold: Fold,
    pub argument: Option<Expr>,
    pub rows: Rows,
}

/// `key` is the setting in which the aggregates stand.
pub fn of<'a>(
    aggregates: impl IntoIterator<Item = &'a Aggregate>,
    atoms: &[Atom],
    key: &str,
) -> Result<Vec<Summary>, SettingError> {
    let summary = |aggregate| summary(aggregate, atoms).map_err(|why| SettingError::new(key, why));
    aggregates.into_iter().map(summary).collect()
}

fn summary(aggregate: &Aggregate, atoms: &[Atom]) -> Result<Summary, String> {
    let argument = aggregate.arguments.first().cloned();
    let names = atoms.iter().map(|atom| atom.name.as_ref());
    let reads = argument.as_ref().map_or(0, |argument| names_read(argument, names));
    let rows = match members(reads).filter(|atom| atoms[*atom].repeats).collect::<Vec<_>>()[..] {
        [] if reads == 0 => Rows::Match,
        [] => Rows::Once,
        [atom] => Rows::Atom(atom),
        _ => {
            return Err(format!(
                "`{}` reads two lists of events, and can run over only one",
                aggregate.text
            ));
        }
    };
    Ok(Summary { text: aggregate.text.clone(), fold: Fold::new(aggregate)?, argument, rows })
}
