//! Saved state, in postcard. Each chunk is the version, the rule's own numbers, and some tags.

use serde::{Deserialize, Serialize};
use weir_sdk::Time;
use weir_sdk::wit::Chunk;

use crate::crowd::Crowd;
use crate::tag::{Slot, Tag};

const VERSION: u8 = 1;

/// Some hundred kilobytes, so that saving needs little memory.
const SLOTS_A_CHUNK: usize = 1_024;

#[derive(Serialize, Deserialize)]
struct Part<T> {
    version: u8,
    stamps: u64,
    gap_end: Time,
    tags: Vec<(Slot, T)>,
}

/// The chunk whose first slot is `first`.
pub fn chunk(crowd: &Crowd, first: Slot) -> Chunk {
    let next = first + SLOTS_A_CHUNK;
    let tags = (first..next).filter_map(|slot| Some((slot, crowd.tags.get(slot)?))).collect();
    let part = Part { version: VERSION, stamps: crowd.stamps, gap_end: crowd.gap_end, tags };
    Chunk {
        bytes: postcard::to_stdvec(&part).expect("postcard holds any tag"),
        next: (next < crowd.tags.capacity()).then_some(next as u64),
    }
}

/// Fills an empty crowd. None if the chunks are damaged, or of another version.
pub fn restore(crowd: &mut Crowd, chunks: Vec<Vec<u8>>) -> Option<()> {
    let mut tags = Vec::new();
    for chunk in chunks {
        let part: Part<Tag> = postcard::from_bytes(&chunk).ok().filter(|_| chunk[0] == VERSION)?;
        (crowd.stamps, crowd.gap_end) = (part.stamps, part.gap_end);
        tags.extend(part.tags);
    }
    let slots: Vec<Slot> = tags.iter().map(|(slot, _)| *slot).collect();
    crowd.tags = tags.into_iter().collect();
    slots.into_iter().for_each(|slot| crowd.index(slot));
    Some(())
}
