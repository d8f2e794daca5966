//! Writes rows as events in the gateway's own form.
//!
//! A row with a date or number that can be read two ways is held, with those after it, until a
//! later one settles how this file is written. Nothing is guessed.

use std::collections::VecDeque;
use std::rc::Rc;

use weir_expr::Number;

use super::cell::{self, Mark, Marks, Numeral};
use super::column::{Column, Kind, Warning};
use super::times::{self, Times};
use super::{Place, Reading, Refusal, Take, names, quoted};
use crate::model::{Map, Text, Value};

/// How many rows are seen before the first is written, so that no single one speaks for the file.
pub const SAMPLE: usize = 200;

/// How many bytes of rows may wait for one that settles a doubt.
const MOST_HELD: usize = 64 << 20;

pub enum Row {
    /// Values that are not missing, with the parts of a time joined.
    Values(Vec<(Rc<Column>, Value)>),
    /// What is handed on as it is.
    Verbatim(Result<Vec<u8>, String>),
}

pub enum Fault {
    /// A flag would settle it.
    Doubt(String),
    Bad(String),
}

pub struct Rewriter<'a> {
    reading: &'a Reading,
    times: Times<'a>,
    /// Those of all columns.
    marks: Marks,
    /// Whether `1.234` may be a thousand, where nothing shows a decimal mark.
    pub doubts_points: bool,
    /// Whether to hold all rows, for a doubt of the caller's.
    pub waits: bool,
    /// Each with its size, and whether its date needs an order.
    held: VecDeque<(Place, Row, usize, bool)>,
    held_size: usize,
    seen: usize,
    written: bool,
    gave_up: bool,
    pub warnings: Vec<Warning>,
}

impl<'a> Rewriter<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self {
            reading,
            times: Times::new(reading),
            marks: Marks::default(),
            doubts_points: false,
            waits: false,
            held: VecDeque::new(),
            held_size: 0,
            seen: 0,
            written: false,
            gave_up: false,
            warnings: Vec::new(),
        }
    }

    /// Takes a row that had `len` bytes, and hands over those that need not wait.
    pub fn add(
        &mut self,
        place: Place,
        row: Row,
        len: usize,
        take: &mut impl Take,
    ) -> anyhow::Result<()> {
        let (mut needs_order, mut size) = (false, len + size_of::<(Place, Row, usize, bool)>());
        for (column, value) in row.values() {
            size += size_of::<(Rc<Column>, Value)>();
            let Some(text) = value.as_str() else { continue };
            if column.kind == Kind::Time && times::needs_order(text) {
                needs_order = true;
                self.times.learn(text, self.seen < SAMPLE);
            } else if text.contains(['.', ','])
                && let Some(numeral) = column.numeral(value)
            {
                column.marks.set(column.marks.get().with(numeral));
                self.marks = self.marks.with(numeral);
            }
        }
        self.seen += 1;
        self.held_size += size;
        self.held.push_back((place, row, size, needs_order));
        while !self.waits
            && (self.seen >= SAMPLE || self.gave_up)
            && let Some((_, row, _, needs_order)) = self.held.front()
            && (self.gave_up || !self.is_in_doubt(row, *needs_order))
        {
            self.write_next(take)?;
        }
        if self.is_full() && !self.waits { self.flush(take) } else { Ok(()) }
    }

    /// Whether it can hold no more.
    pub fn is_full(&self) -> bool {
        self.held_size > MOST_HELD
    }

    /// Waits no longer. If a doubt would cost most of the file, it is told once.
    pub fn flush(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        self.gave_up = true;
        let held = std::mem::take(&mut self.held);
        let mut events: Vec<_> =
            held.into_iter().map(|(place, row, ..)| (place, self.event(place, row))).collect();
        self.held_size = 0;
        let mut doubts = events.iter().filter_map(|(place, event)| match event {
            Err(Fault::Doubt(reason)) => Some((*place, reason)),
            _ => None,
        });
        if let Some((place, reason)) = doubts.next()
            && !self.written
            && 2 * (1 + doubts.count()) > events.len()
        {
            return Err(Refusal::new(place, reason).into());
        }
        events.drain(..).try_for_each(|(place, event)| self.hand_over(place, event, take))
    }

    fn is_in_doubt(&self, row: &Row, needs_order: bool) -> bool {
        let is_open = |(column, value): &(Rc<Column>, Value)| {
            value.as_str().is_some_and(|text| {
                self.mark(column, text).is_none()
                    && column.numeral(value).is_some_and(Numeral::is_ambiguous)
            })
        };
        needs_order && !self.times.is_settled() || row.values().iter().any(is_open)
    }

    /// The decimal mark by which to read text that can be read by either.
    fn mark(&self, column: &Column, text: &str) -> Option<Mark> {
        let usual = (!self.doubts_points && !text.contains(',')).then_some(Mark::Point);
        let shown = column.marks.get().agreed().or(self.marks.agreed());
        self.reading.options.decimal.or(shown).or(usual)
    }

    fn write_next(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        let Some((place, row, size, _)) = self.held.pop_front() else { return Ok(()) };
        self.held_size -= size;
        let event = self.event(place, row);
        self.hand_over(place, event, take)
    }

    fn hand_over(
        &mut self,
        place: Place,
        event: Result<Vec<u8>, Fault>,
        take: &mut impl Take,
    ) -> anyhow::Result<()> {
        self.written = true;
        match event {
            Ok(json) => take(place, Ok(&json)),
            Err(Fault::Doubt(reason) | Fault::Bad(reason)) => take(place, Err(reason)),
        }
    }

    fn event(&mut self, place: Place, row: Row) -> Result<Vec<u8>, Fault> {
        let values = match row {
            Row::Values(values) => values,
            Row::Verbatim(entry) => return entry.map_err(Fault::Bad),
        };
        let mut fields = Vec::with_capacity(self.reading.defaults.len() + values.len());
        for (field, text) in &self.reading.defaults {
            let is_data = names::ours(field).is_none() || field.starts_with("position");
            let value =
                || Numeral::of(text).under(Mark::Point).map_or(cell::word(text), Value::from);
            fields.push((field.clone(), if is_data { value() } else { text.clone().into() }));
        }
        for (column, value) in values {
            let value = self.value(place, &column, value).map_err(|fault| match fault {
                Fault::Doubt(reason) => Fault::Doubt(column.fault(&reason)),
                Fault::Bad(reason) => Fault::Bad(column.fault(&reason)),
            })?;
            fields.push((column.field.clone(), value));
        }
        serde_json::to_vec(&nested(fields)).map_err(|error| Fault::Bad(error.to_string()))
    }

    fn value(&mut self, place: Place, column: &Column, value: Value) -> Result<Value, Fault> {
        let text = match (column.kind, &value) {
            (Kind::Time, Value::Number(number)) => return Ok(self.times.counted(*number)?.into()),
            (Kind::Time | Kind::Name | Kind::Data, Value::Text(text)) => text,
            _ => return Ok(value),
        };
        match column.kind {
            Kind::Time => cell::check_unrounded(text, "time"),
            Kind::Data if !(text.contains('+') && cell::names_ids(&column.name)) => Ok(()),
            _ => cell::check_unrounded(text, "id"),
        }
        .map_err(Fault::Bad)?;
        Ok(match (column.kind, self.number(column, &value)?) {
            (Kind::Time, Some(number)) => self.times.counted(number)?.into(),
            (Kind::Time, None) => self.times.written(text.trim())?.into(),
            (_, Some(number)) => {
                self.warnings.extend(column.met_number());
                number.into()
            }
            (Kind::Data, None) if column.field.starts_with("position.") => {
                return Err(Fault::Bad(format!("{} is not a number", quoted(text))));
            }
            (Kind::Data, None) => {
                self.warnings.extend(column.met_text(place, text));
                cell::word(text)
            }
            _ => value,
        })
    }

    fn number(&self, column: &Column, value: &Value) -> Result<Option<Number>, Fault> {
        let Some((numeral, text)) = column.numeral(value).zip(value.as_str()) else {
            return Ok(None);
        };
        match self.mark(column, text) {
            Some(mark) if numeral.is_ambiguous() || self.reading.options.decimal.is_some() => {
                Ok(numeral.under(mark))
            }
            None if numeral.is_ambiguous() => Err(Fault::Doubt(format!(
                "{} can be a fraction or a number of thousands; \
                 say which with --decimal point or --decimal comma",
                quoted(text)
            ))),
            _ => Ok(numeral.plain()),
        }
    }
}

impl Row {
    fn values(&self) -> &[(Rc<Column>, Value)] {
        match self {
            Self::Values(values) => values,
            Self::Verbatim(_) => &[],
        }
    }
}

/// An event with `position.x` and `data.y` in their objects. Of two values the later holds.
fn nested(mut fields: Vec<(Text, Value)>) -> Map {
    for (parent, prefix) in [("position", "position."), ("data", "data.")] {
        let parts: Vec<(Text, Value)> = fields
            .extract_if(.., |(name, _)| name.starts_with(prefix))
            .map(|(name, value)| (name[prefix.len()..].into(), value))
            .collect();
        if !parts.is_empty() {
            let whole = match fields.iter().rfind(|(name, _)| name == parent) {
                Some((_, Value::Map(whole))) => Map::clone(whole),
                Some((_, value)) if !value.is_null() => Map::from_iter([("value", value.clone())]),
                _ => Map::default(),
            };
            fields.push((parent.into(), whole.into_iter().chain(parts).collect::<Map>().into()));
        }
    }
    fields.into()
}
