//! A recording as people save it, read as lines of JSON in the gateway's own form.
//!
//! JSON Lines pass as they are. Arrays and pretty-printed objects are cut into their elements, and
//! the rows of a table, or objects with other names than ours, are rewritten.

mod cell;
mod column;
mod elements;
mod form;
mod lines;
mod names;
mod objects;
mod options;
mod rewrite;
mod table;
mod text;
mod times;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;

use crate::model::Printable;
use elements::Elements;
use form::Form;
use lines::Lines;
pub use names::folded;
use objects::Objects;
pub use options::{Options, Reading};
use table::Table;

/// How much is read at once.
const BLOCK: usize = 64 << 10;

/// Where an entry starts in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    line: u64,
    /// Its number among the elements of that line, from 1.
    element: u64,
}

/// The JSON of an event or a captured message, for [`crate::ingest::read_line`], or why that part
/// of the file cannot be read.
pub type Entry<'a> = Result<&'a [u8], String>;

/// Who is handed the entries.
trait Take: FnMut(Place, Entry) -> anyhow::Result<()> {}
impl<T: FnMut(Place, Entry) -> anyhow::Result<()>> Take for T {}

/// An open file.
pub struct Recording<'a> {
    name: String,
    text: Box<dyn Read + 'a>,
    block: Vec<u8>,
    reading: &'a Reading,
    reader: Reader<'a>,
}

enum Reader<'a> {
    /// The start of a file whose form does not show yet.
    Undecided(Vec<u8>),
    Lines(Lines, Objects<'a>),
    Elements(Elements, Objects<'a>),
    Table(Lines, Table<'a>),
}

impl<'a> Recording<'a> {
    /// Opens a file, or standard input for `-`. `watch` may wrap the file, to see how far it is read.
    pub fn open(
        path: &Path,
        reading: &'a Reading,
        watch: impl FnOnce(File) -> Box<dyn Read>,
    ) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin().lock(), reading);
        }
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        Self::new(&name, watch(file), reading)
    }

    pub fn new(name: &str, bytes: impl Read + 'a, reading: &'a Reading) -> anyhow::Result<Self> {
        Ok(Self {
            name: Printable(name).to_string(),
            text: text::open(bytes, reading.options.encoding)
                .with_context(|| format!("cannot read {name}"))?,
            block: vec![0; BLOCK],
            reading,
            reader: Reader::Undecided(Vec::new()),
        })
    }

    /// What to call it in a message.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads once, and hands over each entry that is now whole. Says whether more may follow.
    pub fn read(
        &mut self,
        mut take: impl FnMut(Place, Entry) -> anyhow::Result<()>,
    ) -> anyhow::Result<bool> {
        let (len, fault) = match self.text.read(&mut self.block) {
            Ok(len) => (len, None),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(true),
            Err(error) => (0, Some(error)),
        };
        let fed = self
            .reader
            .feed(&self.block[..len], self.reading, &mut take)
            .and_then(|()| if len == 0 { self.reader.end(fault, &mut take) } else { Ok(()) });
        fed.map(|()| len > 0).map_err(|error| match error.downcast::<Refusal>() {
            Ok(refusal) => refusal.of(&self.name),
            Err(error) => error,
        })
    }

    /// What was read in a way that its owner may not expect.
    pub fn warnings(&self) -> Vec<String> {
        let Reader::Table(_, table) = &self.reader else { return Vec::new() };
        let placed = |(place, text)| format!("{}:{place}: {}", self.name, Printable(text));
        table.warnings().map(placed).collect()
    }
}

impl<'a> Reader<'a> {
    /// An empty `block` says that there is no more.
    fn feed(
        &mut self,
        block: &[u8],
        reading: &'a Reading,
        take: &mut impl Take,
    ) -> anyhow::Result<()> {
        match self {
            Self::Undecided(start) => {
                start.extend_from_slice(block);
                let Some(form) = Form::of(start, block.is_empty()) else { return Ok(()) };
                let start = std::mem::take(start);
                *self = match form {
                    Form::Lines => Self::Lines(Lines::default(), Objects::new(reading)),
                    Form::Elements => Self::Elements(Elements::default(), Objects::new(reading)),
                    Form::Table => Self::Table(Lines::default(), Table::new(reading)),
                };
                self.feed(&start, reading, take)
            }
            Self::Lines(lines, objects) => {
                lines.feed(block, |at, line| objects.add(at, line, take))
            }
            Self::Elements(elements, objects) => {
                elements.feed(block, &mut |at, element| objects.add(at, element, take))
            }
            Self::Table(lines, table) => lines.feed(block, |at, line| table.add(at, line, take)),
        }
    }

    /// After a `fault` the line that it cut short is left out, since half a number is a number too.
    fn end(&mut self, fault: Option<io::Error>, take: &mut impl Take) -> anyhow::Result<()> {
        let whole = fault.is_none();
        let place = match self {
            Self::Undecided(_) => Place::default(),
            Self::Lines(lines, objects) => {
                let place = lines.end(whole, |at, line| objects.add(at, line, take))?;
                objects.end(take).map(|()| place)?
            }
            Self::Elements(elements, objects) => {
                let place = elements.end(whole, &mut |at, item| objects.add(at, item, take))?;
                objects.end(take).map(|()| place)?
            }
            Self::Table(lines, table) => {
                let place = lines.end(whole, |at, line| table.add(at, line, take))?;
                table.end(take).map(|()| place)?
            }
        };
        fault.map_or(Ok(()), |fault| {
            take(place, Err(format!("the file is damaged or cut short from here on: {fault}")))
        })
    }
}

/// Why nothing of a file can be read with the flags that were given.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
struct Refusal {
    place: Place,
    reason: String,
    /// A flag is wrong, as against missing.
    wrong_call: bool,
}

impl Refusal {
    fn new(place: Place, reason: impl Into<String>) -> Self {
        Self { place, reason: reason.into(), wrong_call: false }
    }

    fn of(self, file: &str) -> anyhow::Error {
        let message = format!("{file}:{}: {}", self.place, Printable(self.reason));
        match self.wrong_call {
            true => crate::config::ConfigError::new(message).into(),
            false => anyhow::Error::msg(message),
        }
    }
}

impl Place {
    fn line(line: u64) -> Self {
        Self { line, element: 1 }
    }

    /// The place of the next element, which is on `line`.
    fn next(self, line: u64) -> Self {
        Self { line, element: if line == self.line { self.element + 1 } else { 1 } }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            0 | 1 => write!(f, "{}", self.line),
            element => write!(f, "{}: element {element}", self.line),
        }
    }
}

/// Enough of a cell to recognise it by, in quotes.
fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

#[cfg(test)]
mod tests;
