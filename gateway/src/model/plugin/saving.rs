//! What the saved forms of plugins, and of the rules around them, have in common.
//!
//! They are stored by the names of their fields and variants. So none of those is ever renamed or
//! given another meaning, and a field that is added has a default.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use foldhash::HashMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::Event;

/// No gateway counts further, and from here none can count to an overflow.
pub const MOST_COUNTED: u64 = 1 << 62;

/// Reads a number that will be counted on from.
pub fn count<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    let count = u64::deserialize(input)?;
    (count <= MOST_COUNTED).then_some(count).ok_or_else(|| Error::custom("a count is too large"))
}

/// A box that a saved form shares until one of them is changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CopyOnWrite<T>(Arc<T>);

impl<T> From<T> for CopyOnWrite<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Deref for CopyOnWrite<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for CopyOnWrite<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

/// The causes that have been written or read so far.
#[derive(Default)]
struct Causes {
    written: HashMap<*const Event, usize>,
    read: HashMap<usize, Arc<Event>>,
}

thread_local! {
    /// Serde has no way to hand this down.
    static CAUSES: RefCell<Causes> = RefCell::default();
}

/// Writes or reads one whole saved form, in which each cause stands once however many share it.
pub fn sharing_causes<T>(work: impl FnOnce() -> T) -> T {
    CAUSES.take();
    let result = work();
    CAUSES.take();
    result
}

/// Stored as a number, which the first time has the event beside it.
struct Cause(Arc<Event>);

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (next, number) = CAUSES.with_borrow_mut(|Causes { written, .. }| {
            let next = written.len();
            (next, *written.entry(Arc::as_ptr(&self.0)).or_insert(next))
        });
        (number, (number == next).then_some(&self.0)).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Cause {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (number, event) = <(usize, Option<Arc<Event>>)>::deserialize(input)?;
        let event = CAUSES.with_borrow_mut(|Causes { read, .. }| {
            read.extend(event.map(|event| (number, event)));
            read.get(&number).cloned()
        });
        event.map(Self).ok_or_else(|| Error::custom("a cause is missing"))
    }
}

/// For a field that holds one cause.
pub(crate) mod cause {
    use super::*;

    pub fn serialize<S: Serializer>(event: &Arc<Event>, out: S) -> Result<S::Ok, S::Error> {
        Cause(event.clone()).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Arc<Event>, D::Error> {
        Cause::deserialize(input).map(|cause| cause.0)
    }
}

/// For a field that holds several.
pub(crate) mod causes {
    use super::*;

    pub fn serialize<S: Serializer>(events: &[Arc<Event>], out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(events.iter().cloned().map(Cause))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Arc<[Arc<Event>]>, D::Error> {
        Ok(Vec::<Cause>::deserialize(input)?.into_iter().map(|cause| cause.0).collect())
    }
}

/// For a field that holds bytes, which serde would otherwise store as a list of numbers.
pub(crate) mod blob {
    use super::*;

    pub fn serialize<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: TryFrom<Vec<u8>>>(
        input: D,
    ) -> Result<T, D::Error> {
        let bytes = Vec::from(bytes::Bytes::deserialize(input)?);
        bytes.try_into().map_err(|_| Error::custom("bytes of the wrong length"))
    }
}
