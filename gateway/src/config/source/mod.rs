//! `[sources]`: how the messages of a device become events.

mod catalog;
mod decoder;
mod layers;
mod profile;
mod shape;

use jiff::tz::TimeZone;
use weir_expr::{Dialect, Expr, Field, Template};

pub use self::catalog::Catalog;
use super::{Checked, Entry, Item, PluginUse, Table};
use crate::model::topic::{Captures, TopicFilter};
use crate::model::{Text, Value};
use layers::Layers;
pub use shape::EventShape;

/// The keys of a mapping. A source may also have `mappings`, or a `profile` or `decoder`.
const KEYS: &[&str] = &[
    "topic", "prefix", "except", "type", "time", "source", "part", "subject", "zone", "position",
    "id", "causes", "data", "events", "readings", "format", "each", "let", "when", "changed",
    "distinct", "remember", "recall", "missing", "decimal", "timezone", "qos", "retained",
    "reports",
];

/// The names that a mapping's expressions have without asking.
const GIVEN_NAMES: [&str; 4] = ["payload", "topic", "key", "recalled"];

/// A mapping from messages to events. One entry of `[sources]` may have several.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name of its entry.
    pub name: Text,
    /// Its place among the mappings of that entry.
    pub ordinal: usize,
    /// The topics that it reads.
    pub topics: Vec<TopicFilter>,
    /// The topics among those that it skips.
    pub except: Vec<TopicFilter>,
    /// The templates of the fields that it sets for all its events.
    pub fields: Vec<(Field, Template)>,
    /// The events that it can make of one message, or of one element.
    pub events: Vec<EventShape>,
    /// The plugin that reads its payloads. Its templates then fill in what that leaves out.
    pub decoder: Option<Box<PluginUse>>,
    /// How its payloads are written.
    pub format: Format,
    /// The list or object of which each element makes events.
    pub each: Option<Expr>,
    /// Named values, of which each may read those before it.
    pub lets: Vec<(Text, Template)>,
    /// What must hold of the topic for the payload to be read at all.
    pub when_topic: Vec<Expr>,
    /// What else must hold for an event to be made.
    pub when: Vec<Expr>,
    /// What must differ from the last time for an event to be made.
    pub changed: Option<Expr>,
    /// The name under which its `data` is kept for the other mappings of its entry.
    pub remember: Option<Template>,
    /// The name of what it reads as `recalled`.
    pub recall: Option<Template>,
    /// Values that mean null.
    pub missing: Vec<Value>,
    /// Whether `36,5` is a number.
    pub decimal_comma: bool,
    /// The zone of times that name none.
    pub timezone: Option<TimeZone>,
    /// The quality of service to subscribe with.
    pub qos: u8,
    /// Whether retained messages make events.
    pub retained: bool,
    /// Its devices speak only when something is wrong.
    pub alarms: bool,
}

/// How a payload is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// JSON or CBOR if it looks like either, and else text.
    Auto,
    /// JSON.
    Json,
    /// CBOR.
    Cbor,
    /// Text, even if it spells a number.
    Text,
    /// Raw bytes.
    Bytes,
}

impl Source {
    /// The captures of the first of its topics that matches, unless it skips the topic.
    pub fn captures<'a>(&'a self, topic: &'a str) -> Option<Captures<'a>> {
        let captures = self.topics.iter().find_map(|filter| filter.captures(topic))?;
        (!self.except.iter().any(|filter| filter.matches(topic))).then_some(captures)
    }

    pub(super) fn read_all(entries: Vec<Entry>) -> Checked<Vec<Self>> {
        let mut sources = Vec::new();
        for Entry { name, item, .. } in entries {
            let table = item.into_table()?;
            if layers::find(&table, "decoder").is_some() {
                sources.push(decoder::read(name, table)?);
                continue;
            }
            let mappings = if layers::find(&table, "profile").is_some() {
                profile::mappings(table)?
            } else {
                Layers::of_source(table)?
            };
            sources.extend(Self::read_entry(&name, mappings)?);
        }
        Ok(sources)
    }

    fn read_entry(name: &Text, mappings: Vec<Layers>) -> Checked<Vec<Self>> {
        let read = |(ordinal, layers)| Self::read(name.clone(), ordinal, &layers, None);
        mappings.into_iter().enumerate().map(read).collect()
    }

    fn read(
        name: Text,
        ordinal: usize,
        layers: &Layers,
        decoder: Option<PluginUse>,
    ) -> Checked<Self> {
        const FORMATS: &[(&str, Format)] = &[
            ("auto", Format::Auto),
            ("json", Format::Json),
            ("cbor", Format::Cbor),
            ("text", Format::Text),
            ("bytes", Format::Bytes),
        ];
        let (topics, except) = layers.topics()?;
        let captured = |name: &str| topics.iter().all(|topic| topic.names().any(|own| own == name));
        let expr = |item: &Item| item.expr(Dialect::INPUT);
        let changed = layers.read("changed", expr)?;
        let conditions: Vec<_> = layers.all("when").map(expr).collect::<Checked<_>>()?;
        // `changed` must see every message, whether or not it may make an event.
        let (when_topic, when) = conditions.iter().flat_map(Expr::conjuncts).partition(|part| {
            let reads = part.reads();
            changed.is_none()
                && reads.iter().all(|read| read.name == "topic" || captured(read.name))
        });
        let remember = layers.read("remember", template)?;
        let fields = shape::fields(|key| layers.get(key))?;
        if remember.is_some() && layers.get("data").is_none() {
            return Err(layers.place().error("\"data\" is missing: say what to remember"));
        }
        Ok(Self {
            name,
            ordinal,
            events: EventShape::read_all(layers, captured("type") || decoder.is_some())?,
            decoder: decoder.map(Box::new),
            topics,
            except,
            fields,
            format: layers.read("format", |format| format.choice(FORMATS))?.unwrap_or(Format::Auto),
            each: layers.read("each", expr)?,
            lets: lets(layers)?,
            when_topic,
            when,
            changed,
            remember,
            recall: layers.read("recall", template)?,
            missing: layers.all("missing").flat_map(Item::items).map(Item::value).collect(),
            decimal_comma: layers
                .read("decimal", |mark| mark.choice(&[(".", false), (",", true)]))?
                .unwrap_or(false),
            timezone: layers.read("timezone", Item::timezone)?,
            qos: layers.read("qos", |qos| qos.whole(0, 1))?.unwrap_or(1),
            retained: layers.read("retained", Item::flag)?.unwrap_or(false),
            alarms: layers.read("reports", Item::reports_alarms)?.unwrap_or(false),
        })
    }
}

fn template(item: &Item) -> Checked<Template> {
    item.template(Dialect::INPUT)
}

/// A name that is given again keeps its place, so that the later ones read the new value.
fn lets(layers: &Layers) -> Checked<Vec<(Text, Template)>> {
    const MAX_LETS: usize = 64;
    let mut lets: Vec<(Text, Template)> = Vec::new();
    for table in layers.all("let") {
        let Table { entries, .. } = table.clone().into_table()?;
        for Entry { name, place, item } in entries {
            if GIVEN_NAMES.contains(&name.as_str()) {
                return Err(place.error(format!("{name:?} has a meaning already; choose another")));
            }
            let mut value = template(&item)?;
            // A table to look things up in is built once, and not for each message.
            if value.expressions().is_empty() {
                value = value.fill_with(&|_| Value::Null).into();
            }
            match lets.iter().position(|(known, _)| *known == name) {
                Some(index) => lets[index].1 = value,
                None if lets.len() < MAX_LETS => lets.push((name, value)),
                None => return Err(place.error(format!("there can be {MAX_LETS} names at most"))),
            }
        }
    }
    Ok(lets)
}
