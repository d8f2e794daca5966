//! TOML as a tree in which every value knows its place, and the means to read settings from it.

use std::ops::Range;

use smallvec::SmallVec;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use weir_expr::{MAX_DEPTH, Number, SyntaxError, unknown};

use super::{ConfigError, Place};
use crate::model::{Document, Duration, Map, Text, Value};

/// What reading a configuration gives.
pub type Checked<T> = Result<T, ConfigError>;

/// One value of a configuration.
#[derive(Clone, Debug)]
pub struct Item {
    /// Where it is written.
    pub place: Place,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Plain(Value),
    List(Vec<Item>),
    Table(Vec<Entry>),
}

/// A key of a table, with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key.
    pub name: Text,
    /// Where the key is written, as a part of its table.
    pub place: Place,
    /// The value.
    pub item: Item,
}

/// A table from which settings are taken one by one.
#[derive(Clone, Debug)]
pub struct Table {
    /// Where it is written.
    pub place: Place,
    /// What has not been taken.
    pub entries: Vec<Entry>,
}

impl Table {
    /// The top level of a file.
    pub fn parse(document: &Document) -> Checked<Self> {
        Self::parse_at(Place::top(document.clone()))
    }

    /// The table that is the whole of this place's document.
    pub(super) fn parse_at(top: Place) -> Checked<Self> {
        let document = top.document.clone();
        let table = DeTable::parse(&document.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let hint =
                toml_hint(document.text.get(span.start..).unwrap_or_default(), error.message());
            top.at(span).error(format!("not valid TOML: {}{hint}", error.message()))
        })?;
        Ok(Self { entries: entries(table.into_inner(), &top, 0)?, place: top })
    }

    /// Refuses any key but these.
    pub fn only(self, known: &[&str]) -> Checked<Self> {
        match self.entries.iter().find(|entry| !known.contains(&entry.name.as_str())) {
            Some(entry) => {
                Err(entry.place.error(unknown("key", &entry.name, known.iter().copied())))
            }
            None => Ok(self),
        }
    }

    /// Takes a key's value out.
    pub fn take(&mut self, key: &str) -> Option<Item> {
        let index = self.entries.iter().position(|entry| entry.name == key)?;
        Some(self.entries.remove(index).item)
    }

    /// Takes a key's value out and reads it.
    pub fn read<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&Item) -> Checked<T>,
    ) -> Checked<Option<T>> {
        self.take(key).as_ref().map(read).transpose()
    }

    /// Takes out and reads a key that must be there.
    pub fn require<T>(&mut self, key: &str, read: impl FnOnce(&Item) -> Checked<T>) -> Checked<T> {
        self.read(key, read)?.ok_or_else(|| self.place.error(format!("{key:?} is missing")))
    }

    /// What has not been taken, as plain values.
    pub fn values(&self) -> Map {
        values(&self.entries)
    }
}

impl Item {
    /// The value, without its places.
    pub fn value(&self) -> Value {
        match &self.content {
            Content::Plain(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Table(entries) => values(entries).into(),
        }
    }

    /// Says that the value is not of the kind that is `wanted`.
    pub fn mismatch(&self, wanted: &str) -> ConfigError {
        let found = match &self.content {
            Content::Plain(Value::Text(text)) => format!("the text {text:?}"),
            Content::Plain(value) => value.to_string(),
            Content::List(_) => "a list".to_owned(),
            Content::Table(_) => "a table".to_owned(),
        };
        self.place.error(format!("expected {wanted}, found {found}"))
    }

    /// The table that it is, with any keys.
    pub fn into_table(self) -> Checked<Table> {
        match self.content {
            Content::Table(entries) => Ok(Table { place: self.place, entries }),
            _ => Err(self.mismatch("a table")),
        }
    }

    /// The table that it is, which may have only these keys.
    pub fn table(&self, known: &[&str]) -> Checked<Table> {
        self.clone().into_table()?.only(known)
    }

    /// The items of a list, or else itself.
    pub fn items(&self) -> &[Item] {
        if let Content::List(items) = &self.content { items } else { std::slice::from_ref(self) }
    }

    /// Reads one value, or each of a list of at least one.
    pub fn each<T>(&self, read: impl FnMut(&Item) -> Checked<T>) -> Checked<Vec<T>> {
        if self.items().is_empty() {
            return Err(self.place.error("the list is empty"));
        }
        self.items().iter().map(read).collect()
    }

    /// Every text in it, at any depth.
    pub fn texts(&self) -> SmallVec<[&Item; 1]> {
        match &self.content {
            Content::Plain(value) => value.as_str().map(|_| self).into_iter().collect(),
            Content::List(items) => items.iter().flat_map(Self::texts).collect(),
            Content::Table(entries) => {
                entries.iter().flat_map(|entry| entry.item.texts()).collect()
            }
        }
    }

    fn plain<T>(&self, wanted: &str, pick: impl FnOnce(&Value) -> Option<T>) -> Checked<T> {
        let picked = if let Content::Plain(value) = &self.content { pick(value) } else { None };
        picked.ok_or_else(|| self.mismatch(wanted))
    }

    /// Text.
    pub fn text(&self) -> Checked<Text> {
        self.plain("text in quotes", |value| value.as_str().map(Text::from))
    }

    /// Text, or a number as text.
    pub fn name(&self) -> Checked<Text> {
        self.plain("a name", |value| value.to_text().filter(|_| !matches!(value, Value::Bool(_))))
    }

    /// `true` or `false`.
    pub fn flag(&self) -> Checked<bool> {
        self.plain(
            "true or false",
            |value| if let Value::Bool(flag) = value { Some(*flag) } else { None },
        )
    }

    /// A number.
    pub fn number(&self) -> Checked<f64> {
        self.plain("a number", Value::as_f64)
    }

    /// A whole number in a range.
    pub fn whole<T: TryFrom<i128> + PartialOrd + std::fmt::Display>(
        &self,
        least: T,
        most: T,
    ) -> Checked<T> {
        self.plain(&format!("a whole number from {least} to {most}"), |value| {
            T::try_from(value.as_number()?.as_integer()?)
                .ok()
                .filter(|whole| (&least..=&most).contains(&whole))
        })
    }

    /// Text in the form that `T` reads.
    pub fn parsed<T: std::str::FromStr<Err = String>>(&self) -> Checked<T> {
        self.name()?.parse().map_err(|message: String| self.place.error(message))
    }

    /// A duration that is not negative.
    pub fn duration(&self) -> Checked<Duration> {
        Some(self.parsed()?)
            .filter(|span| *span >= Duration::ZERO)
            .ok_or_else(|| self.mismatch("a duration that is not negative"))
    }

    /// A number of bytes, such as `"64MiB"` or `"1GB"`.
    pub fn size(&self) -> Checked<u64> {
        const UNITS: [(&str, u64); 7] = [
            ("KiB", 1 << 10),
            ("MiB", 1 << 20),
            ("GiB", 1 << 30),
            ("KB", 1_000),
            ("MB", 1_000_000),
            ("GB", 1_000_000_000),
            ("B", 1),
        ];
        self.plain("a size such as \"64MiB\"", |value| {
            let (count, unit) =
                value.as_str()?.split_at(value.as_str()?.find(char::is_alphabetic)?);
            let (_, bytes) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
            Some(Number::parse(count.trim())?.as_f64() * *bytes as f64)
                .filter(|size| *size >= 0.0)
                .map(|size| size as u64)
        })
    }

    /// One of some words, each of which stands for a value.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Checked<T> {
        let word = self.name()?;
        let chosen = choices.iter().find(|(name, _)| *name == word).map(|(_, value)| *value);
        chosen.ok_or_else(|| {
            self.place.error(unknown("value", &word, choices.iter().map(|(name, _)| *name)))
        })
    }

    /// Text in the expression language. A fault in it is marked where it stands.
    pub fn syntax<T>(&self, parse: impl FnOnce(&str) -> Result<T, SyntaxError>) -> Checked<T> {
        let text = self.text()?;
        parse(&text).map_err(|error| self.place.syntax_error(&text, &error))
    }

    fn new(value: Spanned<DeValue>, place: &Place, depth: usize) -> Checked<Self> {
        let place = place.at(value.span());
        if depth > MAX_DEPTH {
            return Err(place.error(format!("the value nests deeper than {MAX_DEPTH} levels")));
        }
        let number = |number: Option<Number>| {
            number
                .map(|number| Content::Plain(number.into()))
                .ok_or_else(|| place.error("a number must be finite and fit in 64 bits"))
        };
        let content = match value.into_inner() {
            DeValue::String(text) => Content::Plain(text.as_ref().into()),
            DeValue::Boolean(flag) => Content::Plain(flag.into()),
            DeValue::Datetime(time) => Content::Plain(time.to_string().into()),
            DeValue::Integer(whole) => number(
                i128::from_str_radix(whole.as_str(), whole.radix())
                    .ok()
                    .and_then(Number::from_integer),
            )?,
            DeValue::Float(float) => {
                number(float.as_str().parse().ok().and_then(Number::from_f64))?
            }
            DeValue::Array(items) => Content::List(
                items
                    .into_iter()
                    .map(|item| Self::new(item, &place, depth + 1))
                    .collect::<Checked<_>>()?,
            ),
            DeValue::Table(table) => Content::Table(entries(table, &place, depth + 1)?),
        };
        Ok(Self { place, content })
    }
}

impl From<Table> for Item {
    fn from(table: Table) -> Self {
        Self { place: table.place, content: Content::Table(table.entries) }
    }
}

impl Place {
    fn at(&self, span: Range<usize>) -> Self {
        Self { span, ..self.clone() }
    }
}

/// What to do about a fault that is hard to see. `rest` is the text from the fault on.
fn toml_hint(rest: &str, message: &str) -> &'static str {
    let line = rest.lines().next().unwrap_or_default();
    if line.contains(|char: char| char.is_whitespace() && !char.is_ascii()) {
        "; this line has a no-break space, as text that is copied from a web page often does"
    } else if line.contains(['“', '”', '‘', '’']) || message.contains("string") {
        "; text goes in straight quotes, as in window = \"2s\""
    } else {
        ""
    }
}

fn values(entries: &[Entry]) -> Map {
    entries.iter().map(|entry| (entry.name.clone(), entry.item.value())).collect()
}

fn entries(table: DeTable, place: &Place, depth: usize) -> Checked<Vec<Entry>> {
    let entry = |(key, value): (Spanned<toml::de::DeString>, Spanned<DeValue>)| {
        let name = Text::from(key.get_ref().as_ref());
        let path = if place.path.is_empty() {
            name.clone()
        } else {
            [place.path.as_str(), ".", &name].into_iter().collect()
        };
        Ok(Entry {
            name,
            place: place.at(key.span()),
            item: Item::new(value, &Place { path, ..place.clone() }, depth)?,
        })
    };
    let mut entries = Vec::with_capacity(table.len());
    table.into_iter().try_for_each(|pair| entry(pair).map(|entry| entries.push(entry)))?;
    Ok(entries)
}
