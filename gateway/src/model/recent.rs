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
    #[serde(skip)]
    generation: usize,
    born: Time,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    /// A map that keeps at least the last `generation` entries, and at most twice as many.
    pub fn new(generation: usize) -> Self {
        Self { young: HashMap::default(), old: HashMap::default(), generation, born: Time::MIN }
    }

    /// Takes the entries of one that was saved, and keeps its own limit.
    pub fn restore(&mut self, saved: Self) {
        *self = Self { generation: self.generation, ..saved };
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
        if self.young.len() >= self.generation {
            self.old = std::mem::take(&mut self.young);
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
        self.young.remove(key).or_else(|| self.old.remove(key))
    }

    /// Lets go of entries that were set well over `span` before `now`.
    pub fn age(&mut self, now: Time, span: Duration) {
        if now - self.born > span {
            self.old = std::mem::take(&mut self.young);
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
}
