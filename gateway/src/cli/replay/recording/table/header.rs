//! Finds a table's header among its first lines, and with it the separator.

use std::borrow::Cow;
use std::cmp::Reverse;

use super::super::cell::Numeral;
use super::super::{Reading, names, times};
use super::split::{Cells, Separator, filled};

pub struct Header {
    /// The index of the first line below it.
    pub end: usize,
    pub separator: Separator,
    pub names: Vec<String>,
    /// Each row opens with a number or name that it has no name for, as R writes them.
    pub numbered: bool,
    /// Rows leave out the empty cells at their ends.
    pub ragged: bool,
    /// The cells of the first rows.
    pub sample: Vec<Vec<String>>,
}

/// The header is the line that has most of the names which are expected, and that the rows below
/// it fit. So a title, comments and the details of an export may stand above it.
pub fn find(lines: &[&str], reading: &Reading) -> Option<Header> {
    let declared = lines.iter().find(|line| !line.trim().is_empty()).and_then(|line| {
        line.trim_matches('"').to_lowercase().strip_prefix("sep=")?.get(..1)?.parse().ok()
    });
    let given: Cells = reading.options.columns.iter().map(|name| name.trim().into()).collect();
    let mapped: Vec<_> = reading.options.map.iter().map(|map| names::folded(&map.column)).collect();
    let mut best: Option<(_, usize, Separator, Cells)> = None;
    // A line that is cut well without its single spaces has those within its names.
    let mut is_cut = vec![false; lines.len() + 1];
    let separators = Separator::candidates(reading.options.separator.or(declared));
    for (rank, separator) in separators.into_iter().enumerate() {
        let split = |line| separator.split(line).unwrap_or_default();
        let rows: Vec<_> = lines.iter().map(|line| split(line)).collect();
        let headers: Vec<_> = if given.is_empty() {
            let uncommented = lines.iter().map(|line| split(uncommented(line)));
            (1..).zip(uncommented).filter(|(_, cells)| may_be_header(cells)).collect()
        } else {
            vec![(0, given.clone())]
        };
        for (end, cells) in headers {
            if is_cut[end] && matches!(separator, Separator::Space | Separator::SpaceOutsideTimes) {
                continue;
            }
            let below = || (end..rows.len()).filter(|at| is_row(lines[*at], &rows[*at]));
            let count = |extra: usize| {
                let width = filled(&cells) + extra;
                below().filter(|at| (filled(&rows[*at])..=rows[*at].len()).contains(&width)).count()
            };
            let (exact, all) = (count(0), below().count());
            let fits = 2 * exact.max(count(1)) >= all;
            let is_known =
                |name: &str| names::ours(name).is_some() || mapped.contains(&names::folded(name));
            let known = cells.iter().filter(|name| is_known(name)).count();
            let named = cells.iter().filter(|name| !name.is_empty()).count();
            is_cut[end] |= named > 1 && 2 * exact > all;
            // Quotes that are left in a name mean that the line was cut in the wrong places.
            let is_clean = !cells.iter().any(|name| name.contains('"'));
            let score = (
                (
                    fits && known > 0,
                    known,
                    fits && all > 0 && named > 1,
                    is_clean,
                    2 * exact >= all,
                ),
                (Reverse(rank), named, Reverse(end)),
            );
            if best.as_ref().map(|best| best.0) < Some(score) {
                best = Some((score, end, separator, cells));
            }
        }
    }
    let (_, end, separator, cells) = best?;
    let rows = lines[end..].iter().filter_map(|line| Some((*line, separator.split(line).ok()?)));
    let rows: Vec<(&str, Cells)> = rows.filter(|(line, cells)| is_row(line, cells)).collect();
    let width = filled(&cells);
    let most = |holds: &dyn Fn(&str, &Cells) -> bool| {
        2 * rows.iter().filter(|(line, row)| holds(line, row)).count() > rows.len()
    };
    let numbered = most(&|line, row| row.len() == cells.len() + 1 && is_numbered(line, row))
        && rows.iter().any(|(_, row)| filled(row) > cells.len());
    let short = rows.iter().filter(|(_, row)| row.len() < width).count();
    let owned = |cells: &[Cow<str>]| cells.iter().map(ToString::to_string).collect();
    Some(Header {
        end,
        separator,
        numbered,
        ragged: separator.keeps_empty_cells() && short >= 3 && 4 * short >= rows.len(),
        sample: rows.iter().map(|(_, row)| owned(&row[usize::from(numbered)..])).collect(),
        names: owned(&cells[..width]),
    })
}

/// NumPy writes its header as a comment. A column may be called `#` too.
pub fn uncommented(line: &str) -> &str {
    let rest = line.strip_prefix('#').map(|rest| rest.trim_start_matches(' '));
    rest.filter(|rest| rest.starts_with(char::is_alphabetic)).unwrap_or(line)
}

/// Whether a row is empty, or only a line drawn across the table.
pub fn is_blank(cells: &Cells) -> bool {
    cells.iter().all(|cell| cell.chars().all(|char| "-=+:_| `".contains(char)))
}

fn is_row(line: &str, cells: &Cells) -> bool {
    !line.starts_with('#') && !is_blank(cells)
}

fn may_be_header(cells: &Cells) -> bool {
    let numbers = cells.iter().filter(|cell| Numeral::of(cell).is_number());
    let is_time = |cell: &str| {
        times::is_date(cell) || Numeral::of(cell).plain().is_some_and(|count| count.as_f64() > 1e9)
    };
    let has_ours = cells.iter().any(|cell| names::ours(cell).is_some());
    !is_blank(cells)
        && (has_ours || numbers.count() == 0)
        && !cells.iter().any(|cell| is_time(cell))
}

/// A cell too many may also be a decimal comma without quotes, which must not shift the row.
fn is_numbered(line: &str, row: &Cells) -> bool {
    let is_digits = |cell: &str| cell.trim_start_matches('-').parse::<u32>().is_ok();
    let is_cut_number = line.contains(',') && row.iter().rev().take(2).all(|cell| is_digits(cell));
    is_digits(&row[0]) && row[0].len() < 10 && (line.starts_with('"') || !is_cut_number)
}
