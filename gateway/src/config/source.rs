//! `[sources]`: how the messages of a device become events.

use jiff::tz::TimeZone;
use weir_expr::{Dialect, Expr, Field, Template};

use super::{Checked, Entry, Item};
use crate::model::topic::{Captures, TopicFilter};
use crate::model::{Text, Value};

const KEYS: &[&str] = &[
    "topic", "except", "type", "time", "source", "subject", "zone", "position", "id", "data",
    "format", "each", "when", "changed", "missing", "decimal", "timezone", "qos", "retained",
    "reports",
];

/// A mapping from messages to events.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its name.
    pub name: Text,
    /// The topics that it reads.
    pub topics: Vec<TopicFilter>,
    /// The topics among those that it skips.
    pub except: Vec<TopicFilter>,
    /// The templates of the fields that it sets.
    pub fields: Vec<(Field, Template)>,
    /// How its payloads are written.
    pub format: Format,
    /// The list or object of which each element makes an event.
    pub each: Option<Expr>,
    /// What must hold for an event to be made.
    pub when: Option<Expr>,
    /// What must differ from the last time for an event to be made.
    pub changed: Option<Expr>,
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
        entries.into_iter().map(Self::read).collect()
    }

    fn read(entry: Entry) -> Checked<Self> {
        const FORMATS: &[(&str, Format)] = &[
            ("auto", Format::Auto),
            ("json", Format::Json),
            ("cbor", Format::Cbor),
            ("text", Format::Text),
            ("bytes", Format::Bytes),
        ];
        let mut table = entry.item.into_table()?.only(KEYS)?;
        let topics: Vec<TopicFilter> = table.require("topic", |topic| topic.each(Item::parsed))?;
        let mut fields = Vec::new();
        for field in Field::ALL {
            fields.extend(
                table.read(field.name(), |item| Ok((field, item.template(Dialect::INPUT)?)))?,
            );
        }
        let captures_type = topics.iter().all(|topic| topic.names().any(|name| name == "type"));
        if !captures_type && !fields.iter().any(|(field, _)| *field == Field::Type) {
            return Err(table.place.error(
                "\"type\" is missing: give the type of its events, or capture {type} in the topic",
            ));
        }
        let expr = |item: &Item| item.expr(Dialect::INPUT);
        Ok(Self {
            name: entry.name,
            topics,
            except: table
                .take("except")
                .iter()
                .flat_map(Item::items)
                .map(Item::parsed)
                .collect::<Checked<_>>()?,
            fields,
            format: table.read("format", |format| format.choice(FORMATS))?.unwrap_or(Format::Auto),
            each: table.read("each", expr)?,
            when: table.read("when", expr)?,
            changed: table.read("changed", expr)?,
            missing: table.take("missing").iter().flat_map(Item::items).map(Item::value).collect(),
            decimal_comma: table
                .read("decimal", |mark| mark.choice(&[(".", false), (",", true)]))?
                .unwrap_or(false),
            timezone: table.read("timezone", Item::timezone)?,
            qos: table.read("qos", |qos| qos.whole(0, 1))?.unwrap_or(1),
            retained: table.read("retained", Item::flag)?.unwrap_or(false),
            alarms: table.read("reports", Item::reports_alarms)?.unwrap_or(false),
        })
    }
}
