//! A map that forgets, so that ever-new keys cannot fill memory.

use std::borrow::Borrow;
use std::hash::Hash;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Duration, Time};

/// Holds two generations of entries, and drops the older whole. What it has forgotten depends only
/// on the calls made, so the same journal always gives the same answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(deserialize = "K: Hash + Eq + Deserialize<'de>, V: Deserialize<'de>"))]
pub struct Recent<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    born: Time,
    #[serde(skip)]
    generation: usize,
    #[serde(skip, default = "Option::default")]
    budget: Option<Budget<K, V>>,
}

/// A bound on the bytes of a generation.
#[derive(Clone, Debug)]
struct Budget<K, V> {
    size_of: fn(&K, &V) -> usize,
    most: usize,
    young: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// A map that keeps at least the last `generation` entries, and at most twice as many.
    pub fn new(generation: usize) -> Self {
        let (young, old) = Default::default();
        Self { young, old, born: Time::MIN, generation, budget: None }
    }

    /// Has a generation end also when its entries take `most` bytes. They are not to be updated in place.
    pub fn within(self, most: usize, size_of: fn(&K, &V) -> usize) -> Self {
        Self { budget: Some(Budget { size_of, most, young: 0 }), ..self }
    }

    /// Takes the entries of another, such as one that was saved, and keeps its own limits.
    pub fn restore(&mut self, other: Self) {
        (self.young, self.old, self.born) = (other.young, other.old, other.born);
        if let Some(Budget { size_of, young, .. }) = &mut self.budget {
            *young = self.young.iter().map(|(key, value)| size_of(key, value)).sum();
        }
    }

    /// What the next insertion will forget for lack of room.
    #[inline]
    pub fn doomed(&self) -> Option<impl Iterator<Item = &V>> {
        (self.is_full() && !self.old.is_empty()).then(|| self.old.values())
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.young.len() >= self.generation
            || self.budget.as_ref().is_some_and(|budget| budget.young >= budget.most)
    }

    fn turn(&mut self) {
        self.old = std::mem::take(&mut self.young);
        self.budget.iter_mut().for_each(|budget| budget.young = 0);
    }

    /// The latest value for a key.
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    /// Sets a value, and returns the one before it.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if self.is_full() {
            self.turn();
        }
        if let Some(Budget { size_of, young, .. }) = &mut self.budget {
            *young += size_of(&key, &value);
            *young -= self.young.get(&key).map_or(0, |replaced| size_of(&key, replaced));
        }
        let older = self.old.remove(&key);
        self.young.insert(key, value).or(older)
    }

    /// Changes a value, which starts as the default, and makes it one of the latest.
    #[inline]
    pub fn update<T>(&mut self, key: &K, change: impl FnOnce(&mut V) -> T) -> T
    where
        K: Clone,
        V: Default,
    {
        if let Some(value) = self.young.get_mut(key) {
            return change(value);
        }
        let mut value = self.old.remove(key).unwrap_or_default();
        let result = change(&mut value);
        self.insert(key.clone(), value);
        result
    }

    /// Every entry, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.young.iter().chain(&self.old)
    }

    /// Takes a value out.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let Some(value) = self.young.remove(key) else { return self.old.remove(key) };
        if let Some(Budget { size_of, young, .. }) = &mut self.budget {
            *young -= size_of(key, &value);
        }
        Some(value)
    }

    /// Lets go of entries that were set well over `span` before `now`.
    pub fn age(&mut self, now: Time, span: Duration) {
        if now - self.born > span {
            self.turn();
            self.born = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_latest_entries_and_no_more_than_twice_as_many() {
        let mut recent = Recent::new(10);
        (0..95).for_each(|key| assert_eq!(recent.insert(key, key), None));
        let kept: Vec<_> = (0..95).filter(|key| recent.get(key).is_some()).collect();
        assert_eq!(kept, Vec::from_iter(80..95));
        assert_eq!(recent.insert(80, 0), Some(80));
    }

    #[test]
    fn large_entries_end_a_generation_sooner_unless_they_are_taken_out() {
        let mut recent = Recent::new(10).within(100, |_, size| *size);
        for key in 0..50 {
            recent.insert(key, 50);
            recent.remove(&key);
        }
        (0..4).for_each(|key| _ = recent.insert(key, 50));
        assert_eq!(recent.doomed().map(Iterator::count), Some(2));
        recent.insert(4, 50);
        assert_eq!(Vec::from_iter((0..5).filter(|key| recent.get(key).is_some())), [2, 3, 4]);
    }
}
