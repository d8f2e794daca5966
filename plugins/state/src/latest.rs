//! The newest event under each name of `latest`, for one key.

use serde::{Deserialize, Serialize};
use weir_sdk::expr::{Field, Text};
use weir_sdk::{Fields, Held, Stamped, Time};

/// Each event once and in stream order, with a bit for each name that it stands under.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Latest(Vec<(u64, Held)>);

impl Latest {
    /// Puts an event under those of these names that have no newer one, and says if there are any.
    pub fn take(&mut self, names: u64, event: Held, late: bool) -> bool {
        let newer = self.0.iter().rev().take_while(|(_, held)| late && order(held) > order(&event));
        let (count, names) =
            newer.fold((0, names), |(count, names), (taken, _)| (count + 1, names & !taken));
        if names == 0 {
            return false;
        }
        self.0.retain_mut(|(taken, _)| {
            *taken &= !names;
            *taken != 0
        });
        self.0.insert(self.0.len() - count, (names, event));
        true
    }

    /// The event under the name of this index.
    pub fn get(&self, name: usize) -> Option<&Held> {
        self.0.iter().find(|(names, _)| names >> name & 1 == 1).map(|(_, event)| event)
    }

    pub fn events(&self) -> impl ExactSizeIterator<Item = &Held> {
        self.0.iter().map(|(_, event)| event)
    }

    pub fn newest(&self) -> Option<&Held> {
        self.0.last().map(|(_, event)| event)
    }

    /// The time of the newest.
    pub fn time(&self) -> Time {
        self.newest().map_or(Time::MIN, Stamped::time)
    }
}

/// Where an input would have stood had it been on time.
fn order(event: &Held) -> (Time, Option<Text>) {
    (event.time(), event.field(Field::Source).to_text())
}
