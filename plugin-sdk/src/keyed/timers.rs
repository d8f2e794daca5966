//! The deadlines of all keys, in one heap from which any can be taken out.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use weir_expr::Time;

/// When a key is woken. Deadlines fall due in the order of these fields, and then by key as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Deadline {
    /// It falls due after every event of this time.
    pub time: Time,
    /// For a plugin with several kinds of deadline, which kind goes first.
    pub rank: u8,
    /// The [`Cx::sequence`](crate::Cx::sequence) of the event that set it.
    pub set_by: u64,
}

impl Deadline {
    /// A deadline that no event set, so that those of one time go by key.
    pub fn by_key(time: Time) -> Self {
        Self { time, rank: 0, set_by: u64::MAX }
    }
}

/// Orders two slots whose deadlines are equal.
pub(super) type Tie<'a> = &'a dyn Fn(usize, usize) -> Ordering;

#[derive(Default)]
pub(super) struct Timers {
    heap: Vec<(Deadline, usize)>,
    /// For each slot, where in the heap its deadline is.
    places: Vec<Option<u32>>,
}

impl Timers {
    #[inline]
    pub fn first(&self) -> Option<(Deadline, usize)> {
        self.heap.first().copied()
    }

    #[inline]
    pub fn get(&self, slot: usize) -> Option<Deadline> {
        self.place(slot).map(|place| self.heap[place].0)
    }

    pub fn set(&mut self, slot: usize, deadline: Option<Deadline>, tie: Tie) {
        if self.places.len() <= slot {
            self.places.resize(slot + 1, None);
        }
        let changed = match (self.place(slot), deadline) {
            (None, None) => return,
            (Some(place), Some(deadline)) if self.heap[place].0 == deadline => return,
            (Some(place), Some(deadline)) => {
                self.heap[place].0 = deadline;
                place
            }
            (None, Some(deadline)) => {
                self.heap.push((deadline, slot));
                self.heap.len() - 1
            }
            (Some(place), None) => {
                self.heap.swap_remove(place);
                self.places[slot] = None;
                place
            }
        };
        if changed < self.heap.len() {
            self.settle(changed, tie);
        }
    }

    #[inline]
    fn place(&self, slot: usize) -> Option<usize> {
        self.places.get(slot).copied().flatten().map(|place| place as usize)
    }

    /// Moves the entry at `place` up or down to where it belongs.
    fn settle(&mut self, mut place: usize, tie: Tie) {
        let before = |left: (Deadline, usize), right: (Deadline, usize)| {
            left.0.cmp(&right.0).then_with(|| tie(left.1, right.1)).is_lt()
        };
        let entry = self.heap[place];
        while place > 0 && before(entry, self.heap[(place - 1) / 2]) {
            self.put(place, self.heap[(place - 1) / 2]);
            place = (place - 1) / 2;
        }
        while let Some(&left) = self.heap.get(2 * place + 1) {
            let right_first =
                self.heap.get(2 * place + 2).is_some_and(|right| before(*right, left));
            let child = 2 * place + 1 + usize::from(right_first);
            if !before(self.heap[child], entry) {
                break;
            }
            self.put(place, self.heap[child]);
            place = child;
        }
        self.put(place, entry);
    }

    fn put(&mut self, place: usize, entry: (Deadline, usize)) {
        self.heap[place] = entry;
        self.places[entry.1] = Some(place as u32);
    }
}
