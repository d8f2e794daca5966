//! The keys of a rule with their states and deadlines, in the order of their latest event.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use weir_expr::{Key, Time};

use super::State;
use super::timers::{Deadline, Timers};

/// The slot that holds no key, and joins the newest to the oldest in a ring.
const RING: usize = 0;

struct Slot<S> {
    key: Key,
    state: S,
    held: usize,
    older: usize,
    newer: usize,
}

impl<S: Default> Slot<S> {
    fn vacant() -> Self {
        Self { key: Key::from_bytes(&[]), state: S::default(), held: 0, older: RING, newer: RING }
    }
}

/// Whether a change makes a key the newest.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Age {
    Renew,
    Keep,
}

pub(super) struct Table<S> {
    /// Only ever looked up, so that its order cannot show.
    index: HashMap<Key, usize, FixedState>,
    slots: Vec<Slot<S>>,
    vacant: Vec<usize>,
    timers: Timers,
    held: usize,
}

impl<S: State> Table<S> {
    pub fn new() -> Self {
        Self {
            index: HashMap::default(),
            slots: vec![Slot::vacant()],
            vacant: Vec::new(),
            timers: Timers::default(),
            held: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// How many events all keys hold.
    pub fn held(&self) -> usize {
        self.held
    }

    pub fn get(&self, key: &[u8]) -> Option<&S> {
        self.index.get(key).map(|slot| &self.slots[*slot].state)
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.timers.first().map(|(deadline, _)| deadline.time)
    }

    /// The key whose deadline comes first, if that is no later than `through`.
    pub fn due(&self, through: Time) -> Option<(Time, Key)> {
        let (deadline, slot) = self.timers.first().filter(|(first, _)| first.time <= through)?;
        Some((deadline.time, self.slots[slot].key.clone()))
    }

    pub fn oldest(&self) -> Option<Key> {
        self.entries(RING).next().map(|(_, key, ..)| key.clone())
    }

    /// Each key with its slot, oldest first, from the one after `slot` on. Slot 0 is before all.
    pub fn entries(
        &self,
        slot: usize,
    ) -> impl Iterator<Item = (usize, &Key, &S, Option<Deadline>)> {
        let next = |slot: &usize| Some(self.slots.get(*slot)?.newer).filter(|next| *next != RING);
        std::iter::successors(next(&slot), next).map(|slot| {
            (slot, &self.slots[slot].key, &self.slots[slot].state, self.timers.get(slot))
        })
    }

    /// Lets `change` work on a key's state and deadline. It says how many events the state holds.
    pub fn update(
        &mut self,
        key: &[u8],
        age: Age,
        change: impl FnOnce(&mut S, &mut Option<Deadline>) -> usize,
    ) {
        let known = self.index.get(key).copied();
        let slot = known.unwrap_or_else(|| self.vacancy());
        let mut deadline = self.timers.get(slot);
        let entry = &mut self.slots[slot];
        let held = change(&mut entry.state, &mut deadline);
        self.held = self.held + held - std::mem::replace(&mut entry.held, held);

        let idle = deadline.is_none() && entry.state == S::default();
        match (known.is_some(), idle) {
            (false, false) => self.occupy(slot, key),
            (true, false) if age == Age::Renew => {
                self.unlink(slot);
                self.link(slot);
            }
            (true, true) => {
                self.index.remove(key);
                self.unlink(slot);
            }
            _ => {}
        }
        let slots = &self.slots;
        self.timers.set(slot, deadline, &|left, right| slots[left].key.cmp(&slots[right].key));
        if idle {
            self.held -= held;
            self.slots[slot] = Slot::vacant();
            self.vacant.push(slot);
        }
    }

    pub fn remove(&mut self, key: &Key) {
        self.update(key.as_bytes(), Age::Keep, |state, deadline| {
            (*state, *deadline) = (S::default(), None);
            0
        });
    }

    fn vacancy(&mut self) -> usize {
        self.vacant.pop().unwrap_or_else(|| {
            // Doubling from one, since many rules have but one key.
            if self.slots.len() == self.slots.capacity() {
                self.slots.reserve_exact(self.slots.len());
            }
            self.slots.push(Slot::vacant());
            self.slots.len() - 1
        })
    }

    fn occupy(&mut self, slot: usize, key: &[u8]) {
        self.slots[slot].key = Key::from_bytes(key);
        self.index.insert(Key::from_bytes(key), slot);
        self.link(slot);
    }

    fn link(&mut self, slot: usize) {
        let newest = std::mem::replace(&mut self.slots[RING].older, slot);
        self.slots[newest].newer = slot;
        (self.slots[slot].older, self.slots[slot].newer) = (newest, RING);
    }

    fn unlink(&mut self, slot: usize) {
        let Slot { older, newer, .. } = self.slots[slot];
        self.slots[older].newer = newer;
        self.slots[newer].older = older;
    }
}
