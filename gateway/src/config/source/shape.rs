//! `events` and `readings`: the events that one message can make.

use weir_expr::{Dialect, Expr, Field, Template};

use super::layers::{Layers, find};
use super::template;
use crate::config::{Checked, Entry, Item};
use crate::model::{Duration, Value};

const KEYS: &[&str] = &[
    "when", "type", "time", "source", "part", "subject", "zone", "position", "id", "causes",
    "data", "distinct",
];

/// One event that a mapping can make.
#[derive(Clone, Debug)]
pub struct EventShape {
    /// What must hold for it to be made.
    pub when: Option<Expr>,
    /// If it is a reading, what must be a number for it to be made. That is its `value`.
    pub reading: Option<Template>,
    /// The templates of the fields in which it differs from its mapping.
    pub fields: Vec<(Field, Template)>,
    /// The probe, channel or relay of the device that it is about.
    pub part: Option<Template>,
    /// For how long it is not made again with the same data.
    pub distinct: Option<Duration>,
}

impl EventShape {
    /// The events of a mapping, and then its readings. One that lists no events is itself one,
    /// unless it has no type and something else to do.
    pub(super) fn read_all(layers: &Layers, captures_type: bool) -> Checked<Vec<Self>> {
        let plain = Self {
            when: None,
            reading: None,
            fields: Vec::new(),
            part: layers.read("part", template)?,
            distinct: layers.read("distinct", distinct)?.flatten(),
        };
        let has_type = captures_type || layers.get("type").is_some();
        let readings = layers.read("readings", |readings| readings.clone().into_table())?;
        let mut shapes = match layers.get("events") {
            Some(events) => events.each(|event| plain.event(event, layers, has_type))?,
            None if has_type => vec![plain.clone()],
            None if readings.is_some() || layers.get("remember").is_some() => Vec::new(),
            None => return Err(layers.place().error(NO_TYPE)),
        };
        for Entry { name, item, .. } in readings.into_iter().flat_map(|table| table.entries) {
            let reading = template(&item)?;
            if reading.expressions().is_empty() {
                return Err(item.mismatch("a template such as \"{temp}\""));
            }
            let fields = vec![(Field::Type, Value::from(name).into())];
            shapes.push(Self { reading: Some(reading), fields, ..plain.clone() });
        }
        Ok(shapes)
    }

    /// This, as an entry of `events` changes it. What stands beside `profile` stays.
    fn event(&self, item: &Item, layers: &Layers, has_type: bool) -> Checked<Self> {
        let table = item.table(KEYS)?;
        let own = |key: &str| find(&table, key).filter(|_| layers.beside(key).is_none());
        if !has_type && own("type").is_none() {
            return Err(table.place.error(NO_TYPE));
        }
        Ok(Self {
            when: find(&table, "when").map(|when| when.expr(Dialect::INPUT)).transpose()?,
            reading: None,
            fields: fields(own)?,
            part: own("part").map(template).transpose()?.or_else(|| self.part.clone()),
            distinct: own("distinct").map_or(Ok(self.distinct), distinct)?,
        })
    }
}

const NO_TYPE: &str =
    "\"type\" is missing: give the type of its events, or capture {type} in the topic";

/// The templates of the fields that are set.
pub(super) fn fields<'a>(
    get: impl Fn(&str) -> Option<&'a Item>,
) -> Checked<Vec<(Field, Template)>> {
    let set = Field::ALL.into_iter().filter_map(|field| Some((field, get(field.name())?)));
    set.map(|(field, item)| Ok((field, template(item)?))).collect()
}

fn distinct(item: &Item) -> Checked<Option<Duration>> {
    match item.flag() {
        Ok(flag) => Ok(flag.then_some(Duration::from_micros(i64::MAX))),
        Err(_) => item.duration().map(Some),
    }
}
