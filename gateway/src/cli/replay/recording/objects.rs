//! The objects of a JSON file: as they are, or rewritten if a flag or their dates call for it.

use std::collections::BTreeSet;

use super::column::Column;
use super::names::{self, Mapping};
use super::rewrite::{Rewriter, Row};
use super::{Entry, Place, Reading, Take, times};
use crate::ingest;
use crate::model::{Map, Text, Value};

/// How many keys are kept, from which to suggest one.
const MOST_KEYS: usize = 1_000;

pub struct Objects<'a> {
    reading: &'a Reading,
    /// Whether they are rewritten, once the first has shown it.
    rewrites: Option<bool>,
    rewriter: Rewriter<'a>,
    /// The mappings whose key no object has had yet.
    unmet: Vec<&'a Mapping>,
    keys: BTreeSet<Text>,
    first: Option<Place>,
}

impl<'a> Objects<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self {
            reading,
            rewrites: reading.changes_json.then_some(true),
            rewriter: Rewriter::new(reading),
            unmet: reading.options.map.iter().collect(),
            keys: BTreeSet::new(),
            first: None,
        }
    }

    #[inline]
    pub fn add(&mut self, place: Place, entry: Entry, take: &mut impl Take) -> anyhow::Result<()> {
        match self.rewrites {
            Some(false) => take(place, entry),
            _ => self.look_at(place, entry, take),
        }
    }

    pub fn end(&mut self, take: &mut impl Take) -> anyhow::Result<()> {
        self.check_met()?;
        self.rewriter.flush(take)
    }

    #[inline(never)]
    fn look_at(&mut self, place: Place, entry: Entry, take: &mut impl Take) -> anyhow::Result<()> {
        let value = entry.as_ref().ok().and_then(|json| ingest::line_value(json).ok());
        if self.rewrites.is_none() {
            let needs_order = |object: &Value| {
                ["time", "received"]
                    .iter()
                    .any(|name| object.member(name).as_str().is_some_and(times::needs_order))
            };
            self.rewrites = value.as_ref().map(needs_order);
            if self.rewrites != Some(true) {
                return take(place, entry);
            }
        }
        let len = entry.as_ref().map_or(0, |json| json.len());
        match value {
            Some(Value::List(items)) => items.iter().try_for_each(|item| {
                let row = self.row(place, item);
                let row = row.unwrap_or_else(|| Row::Verbatim(Ok(item.to_string().into())));
                self.push(place, row, len / items.len(), take)
            }),
            value => {
                let row = value.and_then(|value| self.row(place, &value));
                let row = row.unwrap_or_else(|| Row::Verbatim(entry.map(<[u8]>::to_vec)));
                self.push(place, row, len, take)
            }
        }
    }

    fn push(
        &mut self,
        at: Place,
        row: Row,
        len: usize,
        take: &mut impl Take,
    ) -> anyhow::Result<()> {
        self.rewriter.waits = !self.unmet.is_empty() && self.first.is_some();
        if self.rewriter.is_full() {
            self.check_met()?;
        }
        self.rewriter.add(at, row, len, take)
    }

    fn check_met(&self) -> anyhow::Result<()> {
        self.unmet.first().zip(self.first).map_or(Ok(()), |(mapping, place)| {
            Err(mapping.refusal(place, "key", self.keys.iter().map(Text::as_str)).into())
        })
    }

    /// None for what is no event. A captured message goes through the sources instead.
    fn row(&mut self, place: Place, value: &Value) -> Option<Row> {
        let (mut object, map) = (value.as_map()?.clone(), &self.reading.options.map);
        let has = |key| object.get(key).is_some();
        if has("tst") && has("topic") && !has("type") && map.is_empty() {
            return None;
        }
        self.first.get_or_insert(place);
        if !self.unmet.is_empty() {
            self.unmet.retain(|mapping| find(&object, &mapping.column).is_none());
            self.remember("", &object);
        }
        let mut values = Vec::new();
        for (index, Mapping { column, field }) in map.iter().enumerate() {
            if !field.is_empty() && !map[..index].iter().any(|other| other.field == *field) {
                let sources = map.iter().filter(|other| other.field == *field);
                let parts: Vec<_> =
                    sources.map(|from| find(&object, &from.column).unwrap_or_default()).collect();
                let column = Column::new(column.clone(), field.clone(), false);
                match column.join(&parts) {
                    Ok(Value::Null) => {}
                    Ok(value) => values.push((column, value)),
                    Err(reason) => return Some(Row::Verbatim(Err(reason))),
                }
            }
        }
        map.iter().for_each(|mapping| remove(&mut object, &mapping.column));
        let own = object.into_iter().filter_map(|(key, value)| {
            // An object that lacks the mapped key keeps its own.
            let is_taken = values.iter().any(|(column, _)| column.field == key);
            let field = if is_taken { names::unmapped(&key, self.reading) } else { key.clone() };
            let is_void = names::ours(&key).is_some() && (value.is_null() || value == "".into());
            (!field.is_empty() && !is_void).then(|| (Column::new(key, field, false), value))
        });
        let mut own: Vec<_> = own.collect();
        own.append(&mut values);
        Some(Row::Values(own))
    }

    fn remember(&mut self, path: &str, object: &Map) {
        for (key, value) in object.iter() {
            if self.keys.len() < MOST_KEYS && path.len() + key.len() < 200 {
                self.keys.insert(format!("{path}{key}").into());
                value.as_map().inspect(|inner| self.remember(&format!("{path}{key}."), inner));
            }
        }
    }
}

/// The value of a key, or of a path such as `tag.epc`.
fn find(object: &Map, path: &str) -> Option<Value> {
    object.get(path).cloned().or_else(|| {
        let (key, rest) = path.split_once('.')?;
        find(object.get(key)?.as_map()?, rest)
    })
}

fn remove(object: &mut Map, path: &str) {
    if object.remove(path).is_none()
        && let Some((key, rest)) = path.split_once('.')
        && let Some(mut inner) = object.get(key).and_then(Value::as_map).cloned()
    {
        remove(&mut inner, rest);
        match inner.is_empty() {
            true => drop(object.remove(key)),
            false => object.insert(key, inner),
        }
    }
}
