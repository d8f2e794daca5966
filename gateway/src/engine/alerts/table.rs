//! A rule's active alerts, found by key, id, age, deadline and what they wait for.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::active::Active;
use super::policy::{Deadline, Policy};
use super::suppressors::Root;
use crate::model::plugin::saving::CopyOnWrite;
use crate::model::{Alert, Key, Text, Time};

/// An alert is taken out to be changed and then put back, which keeps every index true.
#[derive(Debug, Default)]
pub struct Table {
    pub policy: Policy,
    active: HashMap<Key, CopyOnWrite<Active>>,
    by_id: HashMap<Text, Key>,
    /// In the order of their latest reports.
    by_age: BTreeMap<u64, Key>,
    deadlines: BTreeMap<Deadline, Key>,
    /// Each in the order of their first reports.
    waiting: HashMap<Root, BTreeMap<u64, Key>>,
    bytes: u64,
}

impl Table {
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.active.len()
    }

    /// Roughly how much memory they take.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// In the order of their latest reports.
    pub fn iter(&self) -> impl Iterator<Item = &Active> {
        self.by_age.values().filter_map(|key| self.active.get(key)).map(|active| &**active)
    }

    /// Each, in no order, and shared with the table until it changes.
    pub fn share(&self) -> Vec<CopyOnWrite<Active>> {
        self.active.values().cloned().collect()
    }

    pub fn keys(&self, wanted: impl Fn(&Active) -> bool) -> Vec<Key> {
        self.iter().filter(|active| wanted(active)).map(|active| active.alert.key.clone()).collect()
    }

    pub fn key_of(&self, id: &str) -> Option<Key> {
        self.by_id.get(id).cloned()
    }

    /// Lists a new alert under its id, where it stays however often it is taken out.
    pub fn enrol(&mut self, alert: &Alert) {
        self.by_id.insert(alert.id.clone(), alert.key.clone());
    }

    /// Forgets the id of an alert that has cleared.
    pub fn strike(&mut self, alert: &Alert) {
        self.by_id.remove(&alert.id);
    }

    pub fn deadline(&self) -> Option<Time> {
        self.deadlines.first_key_value().map(|((time, ..), _)| *time)
    }

    pub fn put(&mut self, active: CopyOnWrite<Active>) {
        let key = active.alert.key.clone();
        self.deadlines.extend(self.policy.deadlines(&active).map(|due| (due, key.clone())));
        self.by_age.insert(active.latest.1, key.clone());
        if let Some(root) = &active.waits_for {
            self.waiting.entry(root.clone()).or_default().insert(active.ordinal, key.clone());
        }
        self.bytes += u64::from(active.size);
        self.active.insert(key, active);
    }

    pub fn take(&mut self, key: &Key) -> Option<CopyOnWrite<Active>> {
        let active = self.active.remove(key)?;
        self.bytes -= u64::from(active.size);
        for deadline in self.policy.deadlines(&active) {
            self.deadlines.remove(&deadline);
        }
        self.by_age.remove(&active.latest.1);
        if let Some(root) = &active.waits_for
            && let Some(waiting) = self.waiting.get_mut(root)
        {
            waiting.remove(&active.ordinal);
            waiting.is_empty().then(|| self.waiting.remove(root));
        }
        Some(active)
    }

    pub fn change(&mut self, key: &Key, change: impl FnOnce(&mut Active)) {
        if let Some(mut active) = self.take(key) {
            change(&mut active);
            self.put(active);
        }
    }

    pub fn take_oldest(&mut self) -> Option<CopyOnWrite<Active>> {
        self.by_age.pop_first().and_then(|(_, key)| self.take(&key))
    }

    /// Takes the alert with the first deadline, if that is no later than `through`.
    pub fn take_due(&mut self, through: Time) -> Option<(Deadline, CopyOnWrite<Active>)> {
        let first = self.deadlines.first_entry().filter(|first| first.key().0 <= through)?;
        let (deadline, key) = first.remove_entry();
        Some((deadline, self.take(&key)?))
    }

    /// Makes those that wait for a root due at this time.
    pub fn wake(&mut self, root: &Root, time: Time) {
        for key in self.waiting.remove(root).unwrap_or_default().values() {
            self.change(key, |active| {
                (active.waits_for, active.told) = (None, active.told.max(time));
            });
        }
    }
}
