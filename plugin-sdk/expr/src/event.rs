//! Events, and the fields by which expressions read them.

use crate::{Map, Position, Text, Time, Value};

/// Something that happened: an input from a device, or the output of a rule.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// The sender's id, or one that the gateway assigned. Empty until it has one.
    pub id: Text,
    /// Its type: a dotted name.
    pub kind: Text,
    /// When it happened.
    pub time: Time,
    /// The device.
    pub source: Text,
    /// The person, tag or asset.
    pub subject: Option<Text>,
    /// Where, by name.
    pub zone: Option<Text>,
    /// Where, by coordinates.
    pub position: Option<Position>,
    /// The ids of the events that led to it, in stream order.
    pub causes: Vec<Text>,
    /// How many causes from the middle are not listed.
    pub causes_omitted: u64,
    /// Everything else.
    pub data: Map,
    /// It, or what caused it, came after the watermark had passed its time.
    pub late: bool,
    /// It rests on an order or an absence that the gateway cannot be sure of.
    pub uncertain: bool,
    /// Where it came from.
    pub origin: Origin,
}

/// Where an event came from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// A message.
    Input {
        /// When the message arrived.
        received: Time,
        /// Where the journal has the message.
        record: u64,
    },
    /// A rule.
    Rule {
        /// The gateway that ran it.
        gateway: Text,
        /// The rule's name.
        rule: Text,
    },
}

impl Default for Origin {
    fn default() -> Self {
        Self::Input { received: Time::EPOCH, record: 0 }
    }
}

impl Event {
    /// An input with only the fields that every event has.
    pub fn new(kind: impl Into<Text>, time: Time, source: impl Into<Text>) -> Self {
        let origin = Origin::Input { received: time, record: 0 };
        Self { kind: kind.into(), time, source: source.into(), origin, ..Self::default() }
    }

    /// The rule that made it, if it is an output.
    pub fn rule(&self) -> Option<&Text> {
        match &self.origin {
            Origin::Rule { rule, .. } => Some(rule),
            Origin::Input { .. } => None,
        }
    }
}

/// A part of an event that has a name of its own. Any other name is a key of `data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the field of `Event` of that name")]
pub enum Field {
    Id,
    Type,
    Time,
    Source,
    Subject,
    Zone,
    Position,
    Causes,
    Data,
}

impl Field {
    /// Every field.
    pub const ALL: [Self; 9] = [
        Self::Id,
        Self::Type,
        Self::Time,
        Self::Source,
        Self::Subject,
        Self::Zone,
        Self::Position,
        Self::Causes,
        Self::Data,
    ];

    /// Its name in JSON and in expressions.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Type => "type",
            Self::Time => "time",
            Self::Source => "source",
            Self::Subject => "subject",
            Self::Zone => "zone",
            Self::Position => "position",
            Self::Causes => "causes",
            Self::Data => "data",
        }
    }

    /// The field of this name.
    #[inline]
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name() == name)
    }
}

/// An event as expressions read it, whether it is unpacked or not.
pub trait Fields {
    /// The value of a field, or null.
    fn field(&self, field: Field) -> Value;

    /// The value under a key of `data`, or null.
    fn data(&self, key: &str) -> Value;

    /// The whole event as an object.
    fn whole(&self) -> Value {
        let fields = Field::ALL.into_iter().map(|field| (field.name(), self.field(field)));
        fields.filter(|(_, value)| !value.is_null()).collect::<Map>().into()
    }
}

impl Fields for Event {
    fn field(&self, field: Field) -> Value {
        match field {
            Field::Id => Some(&self.id).filter(|id| !id.is_empty()).cloned().into(),
            Field::Type => self.kind.clone().into(),
            Field::Time => self.time.into(),
            Field::Source => self.source.clone().into(),
            Field::Subject => self.subject.clone().into(),
            Field::Zone => self.zone.clone().into(),
            Field::Position => self.position.into(),
            Field::Causes => self.causes.iter().cloned().collect(),
            Field::Data => self.data.clone().into(),
        }
    }

    fn data(&self, key: &str) -> Value {
        self.data.get(key).cloned().unwrap_or_default()
    }
}
