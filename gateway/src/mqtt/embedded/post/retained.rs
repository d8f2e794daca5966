//! The retained messages. Those of devices, the gateway's alerts and its other outputs each have a
//! shelf of their own, so none can push out another.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::sync::Arc;

use bytestring::ByteString;

use super::letter::{Letter, Rank};
use crate::mqtt::interest::overlap;

const SHELF: usize = 8 << 20;

#[derive(Default)]
pub struct Retained {
    by_topic: BTreeMap<ByteString, Arc<Letter>>,
    shelves: [Shelf; Rank::ALL.len()],
}

#[derive(Default)]
struct Shelf {
    /// In the order in which they give way: by whether they are missed, and then by age.
    in_line: BTreeMap<(bool, u64), Arc<Letter>>,
    weight: usize,
}

impl Retained {
    /// Keeps a letter, or for an empty one removes what is there. Says how many found no room: a
    /// device's new letter gives way to the old ones, and the gateway's old ones to its new.
    pub fn set(&mut self, letter: &Arc<Letter>) -> u64 {
        let (topic, rank) = (&letter.publish.topic, letter.rank);
        if rank == Rank::Device && !self.clear_for_device(topic) {
            return 0;
        }
        self.remove(topic);
        if letter.publish.payload.is_empty() {
            return 0;
        }
        let mut lost = 0;
        while self.shelves[rank as usize].weight + letter.weight > SHELF {
            match self.shelves[rank as usize].in_line.first_key_value() {
                Some((&(is_missed, _), first)) if rank != Rank::Device || first.is_expired() => {
                    lost += u64::from(is_missed && !first.is_expired());
                    self.remove(&first.publish.topic.clone());
                }
                _ => return lost + 1,
            }
        }
        let shelf = &mut self.shelves[rank as usize];
        shelf.weight += letter.weight;
        shelf.in_line.insert((!is_null_context(letter), letter.serial), letter.clone());
        self.by_topic.insert(topic.clone(), letter.clone());
        lost
    }

    pub fn matching(&self, filter: &str) -> Vec<Arc<Letter>> {
        let start = filter.split(['+', '#']).next().unwrap_or_default().trim_end_matches('/');
        let near = self.by_topic.range::<str, _>((Included(start), Unbounded));
        near.take_while(|(topic, _)| topic.starts_with(start))
            .filter(|(topic, letter)| overlap(filter, topic) && !letter.is_expired())
            .map(|(_, letter)| letter.clone())
            .collect()
    }

    /// Removes what a topic has, unless that is the gateway's status or one of its alerts.
    pub fn clear_for_device(&mut self, topic: &str) -> bool {
        let rank = self.by_topic.get(topic).map(|kept| kept.rank);
        let may = !matches!(rank, Some(Rank::Status | Rank::Alert));
        if may {
            self.remove(topic);
        }
        may
    }

    fn remove(&mut self, topic: &str) {
        if let Some(letter) = self.by_topic.remove(topic) {
            let shelf = &mut self.shelves[letter.rank as usize];
            shelf.weight -= letter.weight;
            for is_missed in [false, true] {
                shelf.in_line.remove(&(is_missed, letter.serial));
            }
        }
    }
}

/// Such a letter tells a new subscriber no more than its absence does. Every tag that has ever
/// left the site leaves one, and those must not push out the tags that are there.
fn is_null_context(letter: &Letter) -> bool {
    let read = || serde_json::from_slice::<serde_json::Value>(&letter.publish.payload);
    letter.rank == Rank::Output
        && read().is_ok_and(|event| {
            event["type"].as_str().is_some_and(|kind| kind.starts_with("context."))
                && event["data"].get("value").is_some_and(serde_json::Value::is_null)
        })
}
