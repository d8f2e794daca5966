//! Ids that are a hash of an event's content and of its ordinal among identical events.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use weir_expr::pack;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::model::{Event, Map, Origin, Recent, Text, Time, Value, event_id};

/// How many late or early events are sure to be told from an identical one.
const REMEMBERED_STRAYS: usize = 50_000;

/// The same for those of one time, of which there is no end while the clock stands still.
const MOST_OF_ONE_TIME: usize = 450_000;

/// Gives ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ids {
    /// Identical events have the same time, so in stream order one time's counts are enough.
    time: Time,
    of_time: HashMap<u128, u64>,
    strays: Recent<u128, u64>,
    #[serde(skip)]
    content: Vec<u8>,
}

impl Default for Ids {
    fn default() -> Self {
        Self {
            time: Time::MIN,
            of_time: HashMap::default(),
            strays: Recent::new(REMEMBERED_STRAYS),
            content: Vec::new(),
        }
    }
}

impl Ids {
    /// Goes on from a copy that was saved.
    pub fn restore(&mut self, saved: Self) {
        (self.time, self.of_time) = (saved.time, saved.of_time);
        self.strays.restore(saved.strays);
    }

    /// Gives an event its id. It is `in_order` unless it is late or early.
    pub fn assign(&mut self, event: &mut Event, in_order: bool) {
        self.content.clear();
        write_content(event, &mut self.content);
        let first = xxh3_128_with_seed(&self.content, 0);
        let ordinal = if in_order {
            self.ordinal_in_order(event.time, first)
        } else {
            self.ordinal_of_stray(first)
        };
        let hash = if ordinal == 0 { first } else { xxh3_128_with_seed(&self.content, ordinal) };
        event.id = event_id(hash);
    }

    fn ordinal_in_order(&mut self, time: Time, hash: u128) -> u64 {
        if time != self.time || self.of_time.len() >= MOST_OF_ONE_TIME {
            self.time = time;
            self.of_time.clear();
            // Clearing costs by the capacity, which one burst must not leave large.
            self.of_time.shrink_to(16);
        }
        *self
            .of_time
            .entry(hash)
            .and_modify(|ordinal| *ordinal = ordinal.wrapping_add(1))
            .or_insert(0)
    }

    fn ordinal_of_stray(&mut self, hash: u128) -> u64 {
        let ordinal = self.strays.get(&hash).map_or(0, |ordinal| ordinal.wrapping_add(1));
        self.strays.insert(hash, ordinal);
        ordinal
    }
}

/// Everything but how the event arrived. Stored ids rest on these bytes, so they never change.
fn write_content(event: &Event, out: &mut Vec<u8>) {
    out.extend_from_slice(&event.time.micros().to_le_bytes());
    out.push(u8::from(event.late));
    let (gateway, rule) = match &event.origin {
        Origin::Rule { gateway, rule } => (Some(gateway), Some(rule)),
        Origin::Input { .. } => (None, None),
    };
    for text in [
        Some(&event.kind),
        Some(&event.source),
        event.subject.as_ref(),
        event.zone.as_ref(),
        gateway,
        rule,
    ] {
        write_text(text.map_or("", Text::as_str), out);
    }
    write_value(&event.position.into(), out);
    write_map(&event.data, out);
    event.causes.iter().for_each(|id| write_text(id, out));
}

fn write_text(text: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(text.as_bytes());
    // No UTF-8 has this byte.
    out.push(0xff);
}

/// The order in which a device writes its keys is no part of the content.
fn write_map(map: &Map, out: &mut Vec<u8>) {
    let write = |(name, value): (&Text, &Value)| {
        write_text(name, out);
        write_value(value, out);
    };
    if map.iter().is_sorted_by_key(|(name, _)| name) {
        map.iter().for_each(write)
    } else {
        map.sorted().into_iter().for_each(write)
    }
    out.push(0xfe);
}

fn write_value(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Map(map) => {
            out.push(0xbf);
            write_map(map, out);
        }
        Value::List(items) => {
            out.push(0x9f);
            items.iter().for_each(|item| write_value(item, out));
            out.push(0xff);
        }
        plain => pack::write_value(plain, out),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(data: &[[(&str, i64); 2]]) -> Vec<Text> {
        let mut ids = Ids::default();
        let id = |data: &[(&str, i64); 2]| {
            let mut event = Event {
                data: Map::from_iter(*data),
                ..Event::new("t", Time::from_secs(1_767_571_200), "probe")
            };
            ids.assign(&mut event, true);
            event.id
        };
        data.iter().map(id).collect()
    }

    #[test]
    fn an_id_is_fixed_by_the_content_and_the_ordinal() {
        let (one, reordered, other) =
            ([("a", 1), ("b", 2)], [("b", 2), ("a", 1)], [("a", 2), ("b", 1)]);
        let given = ids(&[one, other, one]);
        assert_eq!(given, ["c133140394958f8547f6", "afa4b36d5019a1b0594a", "45d196ba6bd54f7584fa"]);
        assert_eq!(
            ids(&[other, reordered, reordered]),
            [&given[1], &given[0], &given[2]].map(Text::clone)
        );
    }
}
