//! Places in stream order, and where a late event finds its own.

use weir_sdk::expr::{Text, pack};
use weir_sdk::{Stamped, Time};

use crate::row::Row;

/// How far apart the ranks of events that come in order are, to leave room for late ones.
const ROOM: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub time: Time,
    pub rank: u64,
    pub sequence: u64,
}

impl Place {
    /// Before every event of this time.
    pub fn start_of(time: Time) -> Self {
        Self { time, rank: 0, sequence: 0 }
    }

    /// The rank after that of every event so far.
    pub fn last_rank(sequence: u64) -> u64 {
        sequence.saturating_mul(ROOM)
    }
}

/// Ranks a late input among `count` rows in order: at one time, inputs go by their source, and
/// what rules made comes after them.
pub fn rank_late<'a>(row: &mut Row, count: usize, known: impl Fn(usize) -> Option<&'a Row>) {
    let precedes = |other: &Row| {
        other.time().cmp(&row.time()).then_with(|| origin(other).cmp(&origin(row))).is_le()
    };
    let (mut low, mut high) = (0, count);
    while low < high {
        let middle = low.midpoint(high);
        if known(middle).is_some_and(precedes) { low = middle + 1 } else { high = middle }
    }
    let tie = |index| known(index).filter(|other| other.time() == row.time()).map(|tie| tie.rank);
    if let Some(later) = tie(low) {
        let earlier = low.checked_sub(1).and_then(tie).unwrap_or(later.saturating_sub(ROOM));
        row.rank = earlier.midpoint(later);
    }
}

fn origin(row: &Row) -> Option<(bool, Text)> {
    pack::read_event(row.bytes()).ok().map(|event| (event.rule().is_some(), event.source))
}
