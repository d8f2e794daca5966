//! Cuts a row into cells.
//!
//! The `csv` crate knows neither aligned columns nor padding around quotes, and lets one stray
//! quote swallow the rest of a file.

use std::borrow::Cow;
use std::str::FromStr;

use super::super::times;

/// No spreadsheet has more columns.
const MOST_CELLS: usize = 16_384;

/// What stands between two cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Char(char),
    /// Tabs, or more than one space.
    Aligned,
    /// Any white space.
    Space,
    /// Any white space but that between a date and its time of day.
    SpaceOutsideTimes,
}

pub type Cells<'a> = Vec<Cow<'a, str>>;

/// Why a row cannot be cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Uncut {
    #[error("the quote that opens cell {0} is never closed")]
    OpenQuote(usize),
    #[error("it has more than {MOST_CELLS} cells")]
    TooWide,
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "tab" | "\\t" => Ok(Self::Char('\t')),
            "space" | " " => Ok(Self::Space),
            _ => (text.parse().ok().filter(|char| *char != '"').map(Self::Char))
                .ok_or("write one character, tab or space"),
        }
    }
}

impl Separator {
    /// Those that may be meant, in the order in which they are preferred.
    pub fn candidates(given: Option<Self>) -> Vec<Self> {
        let spaces = [Self::Aligned, Self::Space, Self::SpaceOutsideTimes];
        match given {
            None => [';', '\t', ',', '|'].map(Self::Char).into_iter().chain(spaces).collect(),
            Some(Self::Space) => spaces.into(),
            Some(tab @ Self::Char('\t')) => vec![tab, Self::Aligned],
            Some(given) => vec![given],
        }
    }

    /// Whether a row can show that a cell is empty.
    pub fn keeps_empty_cells(self) -> bool {
        matches!(self, Self::Char(_))
    }

    /// The cells, without their quotes and padding.
    pub fn split(self, row: &str) -> Result<Cells<'_>, Uncut> {
        let is_padding =
            |char: char| (char.is_whitespace() || char == '\u{feff}') && self != Self::Char(char);
        let (mut cells, mut rest) = (Cells::new(), Some(row.trim_end_matches(is_padding)));
        while let Some(text) = rest.map(|rest| rest.trim_start_matches(is_padding)) {
            if cells.len() == MOST_CELLS {
                return Err(Uncut::TooWide);
            }
            // `="007"` is how an export keeps a spreadsheet from reading a number.
            let quoted = match text.strip_prefix('"').or_else(|| text.strip_prefix("=\"")) {
                Some(inside) => Some(unquote(inside).ok_or(Uncut::OpenQuote(cells.len() + 1))?),
                None => None,
            };
            let quoted = quoted.map(|(cell, after)| (cell, self.cut(after)));
            let (cell, after) = match quoted {
                Some((cell, (gap, after))) if gap.trim().is_empty() => (cell, after),
                _ => {
                    let (cell, after) = self.cut(text);
                    (cell.trim_end().into(), after)
                }
            };
            match cells.last_mut() {
                Some(last) if self == Self::SpaceOutsideTimes && continues(last, &cell) => {
                    *last = format!("{last} {cell}").into();
                }
                _ => cells.push(cell),
            }
            rest = after;
        }
        Ok(cells)
    }

    /// The text before the first separator, and that after it.
    fn cut(self, text: &str) -> (&str, Option<&str>) {
        let bytes = text.as_bytes();
        let is_gap = |at: &usize| match bytes[*at] {
            b' ' => self != Self::Aligned || matches!(bytes.get(at + 1), Some(b' ' | b'\t')),
            byte => byte == b'\t',
        };
        let parts = match self {
            Self::Char(char) => text.split_once(char),
            _ => (0..bytes.len()).find(is_gap).map(|at| text.split_at(at)),
        };
        parts.map_or((text, None), |(before, after)| (before, Some(after)))
    }
}

fn continues(time: &str, word: &str) -> bool {
    (word.contains(':') || matches!(word, "AM" | "PM" | "UTC"))
        && times::is_date(time)
        && times::is_date(&format!("{time} {word}"))
}

/// The text up to the closing quote, and what follows that.
fn unquote(text: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut end = text.find('"')?;
    while text[end + 1..].starts_with('"') {
        end += 2 + text[end + 2..].find('"')?;
    }
    let cell = text[..end].trim();
    let cell = match cell.strip_prefix("=\"\"").and_then(|cell| cell.strip_suffix("\"\"")) {
        Some(guarded) => guarded.into(),
        None if cell.contains('"') => cell.replace("\"\"", "\"").into(),
        None => cell.into(),
    };
    Some((cell, &text[end + 1..]))
}

/// The number of cells, without the empty ones at the end.
pub fn filled(cells: &[impl AsRef<str>]) -> usize {
    cells.iter().rposition(|cell| !cell.as_ref().is_empty()).map_or(0, |last| last + 1)
}
