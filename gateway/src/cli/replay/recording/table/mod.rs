//! The rows of a table, told from what people and programs write around them.

mod columns;
mod header;
mod split;

use std::collections::VecDeque;

use super::cell::Numeral;
use super::rewrite::{Rewriter, Row, SAMPLE};
use super::{Entry, Place, Reading, Refusal, Take, names};
use crate::cli::counted;
use crate::ingest;
use crate::model::{MAX_MESSAGE, Value};
use columns::Columns;
use header::Header;
pub use split::Separator;
use split::{Cells, Uncut, filled};

/// Over how many lines a cell in quotes may run.
const MOST_LINES: usize = 100;

/// What a row of totals calls itself.
const TOTALS: &str =
    "total,totals,grand total,subtotal,sum,average,mean,summe,gesamt,totale,totaal";

pub struct Table<'a> {
    reading: &'a Reading,
    /// Lines that wait for the header to be found, or for a quote to close.
    lines: VecDeque<(Place, Result<String, String>)>,
    lines_len: usize,
    layout: Option<Layout>,
    rewriter: Rewriter<'a>,
    /// The first line that is not UTF-8.
    foreign: Option<Place>,
}

struct Layout {
    header: Header,
    columns: Columns,
    /// Where each of the header's columns stands now, since a repeated header may reorder them.
    order: Vec<usize>,
    has_had_row: bool,
}

impl<'a> Table<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        let (lines, rewriter) = (VecDeque::new(), Rewriter::new(reading));
        Self { reading, lines, lines_len: 0, layout: None, rewriter, foreign: None }
    }

    pub fn add(&mut self, place: Place, line: Entry, take: &mut impl Take) -> anyhow::Result<()> {
        let line = line.and_then(|line| match line.len() {
            len if len > MAX_MESSAGE => Err(ingest::too_large(len as u64)),
            _ => {
                self.foreign = self.foreign.or(str::from_utf8(line).err().map(|_| place));
                Ok(ingest::line_text(line).trim_end_matches(['\0', '\x1a']).to_owned())
            }
        });
        self.lines_len += line.as_ref().map_or(0, String::len);
        self.lines.push_back((place, line));
        // With enough lines in hand, a row never waits for the rest of a cell.
        let wanted = if self.layout.is_some() { MOST_LINES } else { SAMPLE };
        while self.lines.len() >= wanted || self.lines_len > MAX_MESSAGE {
            self.next(take)?;
        }
        Ok(())
    }

    pub fn end(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        let is_empty = |line: &String| line.trim().is_empty();
        if !self.lines.iter().all(|(_, line)| line.as_ref().is_ok_and(is_empty)) {
            while !self.lines.is_empty() {
                self.next(take)?;
            }
        }
        self.rewriter.flush(take)
    }

    pub fn warnings(&self) -> impl Iterator<Item = (Place, &str)> {
        let foreign = "it is not UTF-8 and is read as Windows-1252; --encoding names another";
        let others = self.rewriter.warnings.iter().map(|(place, text)| (*place, text.as_str()));
        self.foreign.map(|place| (place, foreign)).into_iter().chain(others)
    }

    /// Takes the header, or else one row, from the lines in hand.
    fn next(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        let Some(layout) = &mut self.layout else { return Ok(self.find_header()?) };
        let Some((place, first)) = self.lines.front() else { return Ok(()) };
        let (place, mut used, mut len) = (*place, 1, first.as_ref().map_or(0, String::len));
        let row = match first {
            Ok(line) => match layout.header.separator.split(line) {
                Ok(cells) => layout.row(line, cells),
                Err(_) if line.starts_with('#') => Ok(None),
                Err(uncut) => match layout.continued(&self.lines) {
                    Some((text, lines)) => {
                        (used, len) = (lines, text.len());
                        layout.row(&text, layout.header.separator.split(&text)?)
                    }
                    None => Err(uncut.to_string()),
                },
            },
            Err(reason) => Err(reason.clone()),
        };
        self.consume(used);
        let row = row.unwrap_or_else(|reason| Some(Row::Verbatim(Err(reason))));
        row.map_or(Ok(()), |row| self.rewriter.add(place, row, len, take))
    }

    fn consume(&mut self, count: usize) {
        let lines = self.lines.drain(..count).filter_map(|(_, line)| line.ok());
        self.lines_len -= lines.map(|line| line.len()).sum::<usize>();
    }

    fn find_header(&mut self) -> Result<(), Refusal> {
        let lines: Vec<_> =
            self.lines.iter().map(|(_, line)| line.as_deref().unwrap_or("")).collect();
        let header = header::find(&lines, self.reading).ok_or_else(|| {
            let reason = "it is neither JSON nor a table with a header; \
                          --columns NAME,NAME,… names the columns of one without";
            Refusal::new(Place::line(1), reason)
        })?;
        let columns =
            columns::assign(&header, Place::line(header.end.max(1) as u64), self.reading)?;
        self.consume(header.end);
        // Where a semicolon is the separator, a comma is commonly the decimal mark.
        self.rewriter.doubts_points = header.separator == Separator::Char(';');
        let order = (0..header.names.len()).collect();
        self.layout = Some(Layout { header, columns, order, has_had_row: false });
        Ok(())
    }
}

impl Layout {
    /// The row whose first line leaves a quote open, and its number of lines, if they make one.
    fn continued(
        &self,
        lines: &VecDeque<(Place, Result<String, String>)>,
    ) -> Option<(String, usize)> {
        let (mut text, separator) = (String::new(), self.header.separator);
        for (count, (_, line)) in (1..).zip(lines.iter().take(MOST_LINES)) {
            let line = line.as_ref().ok()?;
            text += line;
            // Only an odd number of quotes can close the one that is open.
            if count > 1 && line.matches('"').count() % 2 == 1 {
                match separator.split(&text) {
                    Err(Uncut::OpenQuote(_)) => {}
                    cells => {
                        // A line end outside quotes shows that the first was a stray one.
                        let is_whole = |cells: Cells| {
                            self.fits(&cells) && cells.iter().any(|cell| cell.contains('\n'))
                        };
                        return cells.is_ok_and(is_whole).then_some((text.clone(), count));
                    }
                }
            }
            text.push('\n');
        }
        None
    }

    fn fits(&self, cells: &Cells) -> bool {
        let width = self.header.names.len() + usize::from(self.header.numbered);
        filled(cells) <= width && (cells.len() >= width || self.header.ragged)
    }

    /// The row, unless the line holds no event.
    fn row(&mut self, line: &str, cells: Cells) -> Result<Option<Row>, String> {
        let is_comment = line.starts_with("# ")
            || line.starts_with('#') && (self.header.ragged || !self.fits(&cells));
        if header::is_blank(&cells) || self.repeats_header(&cells) || is_comment {
            return Ok(None);
        }
        let skip = usize::from(self.header.numbered);
        let cell = |at: &usize| cells.get(skip + self.order[*at]).map_or("", |cell| cell);
        let of = |is_field: fn(&str) -> bool| {
            let columns = self.columns.iter().filter(move |(column, _)| is_field(&column.field));
            columns.flat_map(|(_, parts)| parts).map(cell)
        };
        let is_timeless = of(names::is_time).next().is_some()
            && of(names::is_time).all(|time| !time.contains(|char: char| char.is_ascii_digit()));
        let is_units = !self.has_had_row
            && of(|field| field == "type" || names::is_time(field)).all(is_unit_of_time)
            && !cells.iter().any(|cell| Numeral::of(cell).is_number());
        self.has_had_row = true;
        if is_timeless && (is_units || is_total(&cells)) {
            return Ok(None);
        }
        if !self.fits(&cells) {
            let (has, width) = (cells.len(), self.header.names.len() + skip);
            let advice =
                if has > width { "; a cell with a separator in it needs quotes" } else { "" };
            return Err(format!(
                "it has {}, and the table {width}{advice}",
                counted(has as u64, "cell")
            ));
        }
        let (mut values, mut parts) = (Vec::with_capacity(self.columns.len()), Vec::new());
        for (column, cells) in &self.columns {
            parts.splice(.., cells.iter().map(|at| Value::from(cell(at))));
            let value = column.join(&parts)?;
            values.extend((!value.is_null()).then(|| (column.clone(), value)));
        }
        Ok(Some(Row::Values(values)))
    }

    /// Files that were joined have the header again, and perhaps in another order.
    fn repeats_header(&mut self, cells: &Cells) -> bool {
        let names = &self.header.names;
        let is = |name: &str, at: usize| header::uncommented(&cells[at]).eq_ignore_ascii_case(name);
        if filled(cells) != names.len() {
            return false;
        }
        let place = |(at, name): (usize, &String)| {
            Some(at)
                .filter(|at| is(name, *at))
                .or_else(|| (0..names.len()).find(|at| is(name, *at)))
        };
        let order: Option<Vec<_>> = names.iter().enumerate().map(place).collect();
        order.map(|order| self.order = order).is_some()
    }
}

fn is_total(cells: &Cells) -> bool {
    cells.iter().find(|cell| !cell.is_empty()).is_some_and(|label| {
        TOTALS.split(',').any(|word| word.eq_ignore_ascii_case(label.trim_end_matches(':')))
    })
}

/// What a row of units has under a time: nothing, a unit, or a pattern such as `yyyy-mm-dd`.
fn is_unit_of_time(cell: &str) -> bool {
    let word = names::folded(cell);
    ["", "s", "sec", "ms", "us", "µs", "ns", "utc", "ts"].contains(&word.as_str())
        || word.contains("yy")
        || word.starts_with("hh")
}
