//! Saved state, in postcard. Each chunk is the version, the rule's own numbers, and some tags.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use weir_sdk::Time;
use weir_sdk::wit::Chunk;

use crate::crowd::Crowd;
use crate::tag::{Neighbour, Slot, Stamp, Tag};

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
    // The slots are given out again from 0 in the same order, so that none costs more than its tag.
    let (slots, mut tags): (Vec<Slot>, Vec<Tag>) = tags.into_iter().unzip();
    for neighbour in tags.iter_mut().flat_map(|tag| &mut tag.neighbours) {
        neighbour.slot = slots.binary_search(&neighbour.slot).ok()?;
    }
    if !is_sound(&tags, crowd.stamps) {
        return None;
    }
    for tag in tags {
        let slot = crowd.tags.insert(tag);
        crowd.index(slot);
    }
    Some(())
}

/// Whether each name and stamp stands once, and both tags of each pair list it alike.
fn is_sound(tags: &[Tag], given_out: u64) -> bool {
    let (mut names, mut stamps) = (BTreeSet::new(), BTreeSet::new());
    let mut is_new = |Stamp(_, number)| number <= given_out && stamps.insert(number);
    let is_mutual = |slot: Slot, near: &Neighbour| {
        let other = &tags[near.slot];
        let back = other.find(slot).map(|index| other.neighbours[index].waiting);
        near.slot != slot && back == Ok(near.waiting)
    };
    given_out < u64::MAX / 2
        && tags.iter().enumerate().all(|(slot, Tag { name, seen, neighbours, .. })| {
            let earlier = neighbours.iter().filter(|near| near.slot < slot);
            names.insert(name)
                && earlier.filter_map(|near| near.waiting).chain([*seen]).all(&mut is_new)
                && neighbours.is_sorted_by(|one, next| one.slot < next.slot)
                && neighbours.iter().all(|near| is_mutual(slot, near))
        })
}

#[cfg(test)]
mod tests {
    use weir_sdk::Pattern;
    use weir_sdk::testing::{Rig, at, event, json};

    use super::*;
    use crate::Proximity;

    /// The reports that come of the changed state of a waiting pair, if that is read.
    fn reports_after(change: fn(&mut Part<Tag>)) -> Option<usize> {
        let mut rig = Rig::new(json!({ "distance": 2, "for": "10s" }));
        let mut rule = rig.clone().pattern::<Proximity>().unwrap();
        for name in ["ann", "bob"] {
            rule.send(event(1, "fix", json!({ "subject": name, "position": { "x": 0, "y": 0 } })));
        }
        rule.advance_to(at(2));
        let mut part = postcard::from_bytes(&rule.plugin.save(0).bytes).unwrap();
        change(&mut part);
        rig.setup.saved = Some(vec![postcard::to_stdvec(&part).unwrap()]);
        Some(rig.pattern::<Proximity>().ok()?.advance_to(at(99)).len())
    }

    #[test]
    fn a_far_slot_costs_no_memory() {
        let far = |part: &mut Part<Tag>| {
            (part.tags[1].0, part.tags[0].1.neighbours[0].slot) = (1 << 30, 1 << 30);
        };
        assert_eq!(reports_after(far), Some(2));
    }

    #[test]
    fn tags_that_contradict_each_other_are_not_read() {
        let changes: [fn(&mut Part<Tag>); 7] = [
            |part| _ = part.tags.pop(),
            |part| part.tags[0].1.neighbours.clear(),
            |part| part.tags[0].1.neighbours[0].waiting = None,
            |part| part.tags[0].1.name = "bob".into(),
            |part| part.tags[0].1.seen = part.tags[1].1.seen,
            |part| part.stamps = 0,
            |part| part.stamps = u64::MAX,
        ];
        assert_eq!(changes.map(reports_after), [None; 7]);
    }
}
