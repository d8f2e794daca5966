//! Tables, JSON and CSV in which text from devices stays text, in a terminal and in a spreadsheet.

use std::io::{self, Write};

use comfy_table::presets::NOTHING;
use serde::Serialize;
use serde_json::Value as Json;
use serde_json::ser::Formatter;

use crate::model::Printable;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people, with times in the site's zone
    Table,
    /// One object a line, with times in UTC
    Json,
    /// With a header, and times in UTC
    Csv,
}

/// The most characters in a table's cell, so that one long name does not widen every row.
const MAX_CELL: usize = 120;

/// Writes rows in columns.
pub fn table<Row: IntoIterator<Item: AsRef<str>>>(
    out: &mut impl Write,
    rows: impl IntoIterator<Item = Row>,
) -> io::Result<()> {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| excerpt(cell.as_ref(), MAX_CELL)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

/// Writes an empty line and a table under a header, unless there are no rows.
pub fn section<const N: usize>(
    out: &mut impl Write,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    writeln!(out)?;
    table(out, [header.map(str::to_owned)].into_iter().chain(rows))
}

/// Text for a terminal, cut after so many characters.
pub fn excerpt(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", Printable(&text[..end])),
        None => Printable(text).to_string(),
    }
}

/// Writes a value as a line of JSON.
pub fn json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Inert))?;
    writeln!(out)
}

/// Also escapes the characters that JSON allows and a terminal acts on.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if Printable(text).to_string() == text {
            return out.write_all(text.as_bytes());
        }
        text.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(plain @ b' '..=b'~') => out.write_all(&[plain]),
            _ => write!(out, "\\u{unit:04x}"),
        })
    }
}

/// Writes rows of CSV. Null is an empty cell.
pub fn csv<Row: IntoIterator<Item = Json>>(
    out: &mut impl Write,
    rows: impl IntoIterator<Item = Row>,
) -> io::Result<()> {
    // Written to memory first, since the errors of `csv` would hide that a pipe was closed.
    let mut csv = csv::Writer::from_writer(Vec::new());
    for row in rows {
        csv.write_record(row.into_iter().map(|value| match value {
            Json::Null => String::new(),
            Json::String(text) => csv_text(&text),
            other => csv_text(&other.to_string()),
        }))?;
    }
    out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}

/// Puts an apostrophe before what a spreadsheet would take for a formula. In much of the world a
/// spreadsheet starts a new cell at a semicolon, so what follows one counts too.
fn csv_text(text: &str) -> String {
    let defuse = |part: &str| {
        let start = part.trim_start_matches(|char: char| char.is_whitespace() || char == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
            && !start.parse::<f64>().is_ok_and(f64::is_finite);
        format!("{}{}", if is_formula { "'" } else { "" }, Printable(part))
    };
    text.split(';').map(defuse).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_never_becomes_a_formula_and_a_number_stays_one() {
        for (text, cell) in [
            ("=1+1", "'=1+1"),
            (" @SUM(A1)", "' @SUM(A1)"),
            ("＝1+1", "'＝1+1"),
            ("-2+3", "'-2+3"),
            ("\t=1", "'\\t=1"),
            ("a;=1;\"+b", "a;'=1;'\"+b"),
            ("-18.5", "-18.5"),
            ("a=b", "a=b"),
        ] {
            assert_eq!(csv_text(text), cell);
        }
    }

    #[test]
    fn json_escapes_all_that_a_terminal_acts_on_and_still_reads_back() {
        let (text, mut line) = ("é\x1b\u{9b}\x7f\u{202e}🔥\"", Vec::new());
        json(&mut line, &text).unwrap();
        assert_eq!(serde_json::from_slice::<String>(&line).unwrap(), text);
        let line = String::from_utf8(line).unwrap();
        assert_eq!(Printable(line.trim_end()).to_string(), line.trim_end());
    }
}
