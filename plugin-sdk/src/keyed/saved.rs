//! Saved state, in postcard: a header, and then each key with its deadline and state, oldest first.

use postcard::ser_flavors::Size;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use weir_expr::Time;

use super::table::{Age, Table};
use super::{Deadline, State};
use crate::wit::Chunk;

/// The version of this layout, which is the first byte. A plugin's own version is in the header.
const LAYOUT: u8 = 1;

/// A chunk ends with the key that takes it past this size, so that saving needs little memory.
const CHUNK_BYTES: usize = 256 * 1024;

/// Which of a plugin's two types some saved bytes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The state of one key.
    State,
    /// What the whole rule keeps.
    Shared,
}

#[derive(Serialize, Deserialize)]
struct Header<'a> {
    layout: u8,
    version: u32,
    sequence: u64,
    reached: Time,
    #[serde(with = "serde_bytes")]
    shared: &'a [u8],
}

/// What comes before a key's state.
#[derive(Serialize, Deserialize)]
struct Entry<'a> {
    #[serde(with = "serde_bytes")]
    key: &'a [u8],
    deadline: Option<Deadline>,
    state_len: usize,
}

/// All that a keyed plugin keeps.
pub(super) struct Memory<S, Shared> {
    pub table: Table<S>,
    pub shared: Shared,
    /// How many inputs and deadlines there have been.
    pub sequence: u64,
    /// How far the stream had come at the latest of them.
    pub reached: Time,
}

pub(super) type Upgrade = fn(u32, Part, &[u8]) -> Option<Vec<u8>>;

impl<S: State, Shared: State> Memory<S, Shared> {
    pub fn new() -> Self {
        Self { table: Table::new(), shared: Shared::default(), sequence: 0, reached: Time::MIN }
    }

    /// The cursor is the slot of the last key that was saved.
    pub fn save(&self, version: u32, cursor: u64) -> Chunk {
        let mut bytes = Vec::new();
        if cursor == 0 {
            let mut part = Vec::new();
            append(&self.shared, &mut part);
            let Self { sequence, reached, .. } = *self;
            append(
                &Header { layout: LAYOUT, version, sequence, reached, shared: &part },
                &mut bytes,
            );
        }
        for (slot, key, state, deadline) in self.table.entries(cursor as usize) {
            // One key may hold most of the plugin's memory, so its state is measured first and
            // then written once, into room that does not have to grow.
            let state_len = postcard::serialize_with_flavor(state, Size::default()).unwrap_or(0);
            append(&Entry { key: key.as_bytes(), deadline, state_len }, &mut bytes);
            bytes.reserve(state_len);
            append(state, &mut bytes);
            if bytes.len() >= CHUNK_BYTES {
                return Chunk { bytes, next: Some(slot as u64) };
            }
        }
        Chunk { bytes, next: None }
    }

    /// None if the chunks are damaged, or of a version that cannot be read.
    pub fn restore(
        chunks: Vec<Vec<u8>>,
        version: u32,
        upgrade: Upgrade,
        held: impl Fn(&S) -> usize,
    ) -> Option<Self> {
        let mut chunks = chunks.into_iter();
        let mut first = chunks.next().filter(|first| first.first() == Some(&LAYOUT))?;
        let (header, entries) = postcard::take_from_bytes::<Header>(&first).ok()?;
        let reader = Reader { saved: header.version, version, upgrade };
        let shared = reader.read(Part::Shared, header.shared)?;
        let mut table = Table::new();
        let (Header { sequence, reached, .. }, header_len) = (header, first.len() - entries.len());
        first.drain(..header_len);
        for chunk in std::iter::once(first).chain(chunks) {
            let mut rest = chunk.as_slice();
            while !rest.is_empty() {
                let (entry, after) = postcard::take_from_bytes::<Entry>(rest).ok()?;
                let (state, after) = after.split_at_checked(entry.state_len)?;
                let saved = reader.read(Part::State, state)?;
                rest = after;
                table.update(entry.key, Age::Renew, |state, deadline| {
                    (*state, *deadline) = (saved, entry.deadline);
                    held(state)
                });
            }
        }
        // No rule has had so many inputs, and the count must have room to go on.
        (sequence < u64::MAX / 2).then_some(Self { table, shared, sequence, reached })
    }
}

struct Reader {
    saved: u32,
    version: u32,
    upgrade: Upgrade,
}

impl Reader {
    fn read<T: DeserializeOwned>(&self, part: Part, bytes: &[u8]) -> Option<T> {
        if self.saved == self.version {
            return postcard::from_bytes(bytes).ok();
        }
        let older = Some(self.saved).filter(|saved| *saved < self.version)?;
        postcard::from_bytes(&(self.upgrade)(older, part, bytes)?).ok()
    }
}

/// A state that cannot be saved is a fault of the plugin, and a trap is how the gateway learns of it.
fn append(value: &impl Serialize, bytes: &mut Vec<u8>) {
    let saved = postcard::to_io(value, bytes).is_ok();
    assert!(saved, "postcard cannot hold the plugin's state");
}
