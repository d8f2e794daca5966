//! Events as a plugin gets and keeps them. They stay packed; only what is read is unpacked.

use serde::{Deserialize, Deserializer, Serialize, de};
use weir_expr::pack::{self, Packed};
use weir_expr::{Field, Fields, Time, Value};

use crate::wit::{self, InputKind, Marks};

/// A packed event with the time that it is read with: an [`Input`] or a [`Held`].
pub trait Stamped {
    /// The packed event.
    fn bytes(&self) -> &[u8];

    /// Its time.
    fn time(&self) -> Time;

    /// A copy to keep.
    fn hold(&self) -> Held {
        Held { time: self.time(), bytes: self.bytes().into() }
    }
}

/// An event that the gateway delivers.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    raw: &'a wit::Input,
    bytes: &'a [u8],
}

impl<'a> Input<'a> {
    /// One input of a batch whose bytes are `bytes`.
    #[inline]
    pub fn new(raw: &'a wit::Input, bytes: &'a [u8]) -> Self {
        Self { raw, bytes }
    }

    /// Its key, packed.
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.raw.key.of(self.bytes)
    }

    /// The thing that it is about, packed.
    #[inline]
    pub fn thing(&self) -> &'a [u8] {
        self.raw.thing.of(self.bytes)
    }

    /// Whether it met the selector of this index in the plugin's needs.
    #[inline]
    pub fn meets(&self, selector: usize) -> bool {
        self.raw.selectors >> selector & 1 == 1
    }

    /// Whether it has any of these marks.
    #[inline]
    pub fn is(&self, marks: Marks) -> bool {
        self.raw.marks.intersects(marks)
    }

    /// The value of the expression of this index in the plugin's needs.
    pub fn value(&self, index: usize) -> Value {
        pack::read_nth(self.raw.values.of(self.bytes), index).unwrap_or_default()
    }

    /// What it tells of, if it is no event of the rule's own.
    #[inline]
    pub fn signal(&self) -> Option<Signal<'a>> {
        match self.raw.kind {
            InputKind::Event => None,
            InputKind::Start => Some(Signal::Start),
            InputKind::Context => Some(Signal::Context(*self)),
            InputKind::Site => Some(Signal::Site),
            InputKind::Gap => Some(Signal::Gap {
                since: if let Value::Time(since) = self.value(0) { since } else { self.time() },
            }),
        }
    }
}

impl Stamped for Input<'_> {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.raw.event.of(self.bytes)
    }

    #[inline]
    fn time(&self) -> Time {
        Time::from_micros(self.raw.time)
    }
}

/// Something that concerns the whole rule, and no one key.
#[derive(Clone, Copy, Debug)]
pub enum Signal<'a> {
    /// The rule starts. Late events may come before this.
    Start,
    /// A context that the plugin watches has changed, as this `context.*` event says.
    Context(Input<'a>),
    /// The site model has changed.
    Site,
    /// An outage ends, in which messages may have been missed.
    Gap {
        /// When it began.
        since: Time,
    },
}

/// An event that a plugin keeps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    time: Time,
    #[serde(serialize_with = "serde_bytes::serialize", deserialize_with = "packed_event")]
    bytes: Box<[u8]>,
}

/// Bytes that are no event would be a fault in each report that has them as a cause.
fn packed_event<'de, D: Deserializer<'de>>(input: D) -> Result<Box<[u8]>, D::Error> {
    let bytes: Box<[u8]> = serde_bytes::deserialize(input)?;
    pack::read_event(&bytes).map_err(de::Error::custom)?;
    Ok(bytes)
}

impl Held {
    /// The same event, standing for a moment at another time.
    #[must_use]
    pub fn at(self, time: Time) -> Self {
        Self { time, ..self }
    }
}

impl Stamped for Held {
    #[inline]
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    fn time(&self) -> Time {
        self.time
    }
}

macro_rules! read_in_place {
    ($($event:ty),*) => {$(
        impl Fields for $event {
            fn field(&self, field: Field) -> Value {
                match field {
                    Field::Time => self.time().into(),
                    _ => Packed(self.bytes()).field(field),
                }
            }

            fn data(&self, key: &str) -> Value {
                Packed(self.bytes()).data(key)
            }
        }
    )*};
}

read_in_place!(Input<'_>, Held);
