//! What a rule knows of the alerts that its `unless` names.
//!
//! Those rules have run to the end of a slice before this one starts it. So each raising and
//! clearing waits here until this rule has come to its time.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::active::Active;
use crate::config::{SiteModel, Unless};
use crate::engine::silences::outwards;
use crate::model::plugin::saving;
use crate::model::{Alert, Key, Text, Time};

/// An alert that may suppress others has been raised or has cleared.
#[derive(Clone, Debug)]
pub struct Turn {
    pub rule: Text,
    zone: Option<Text>,
    key: Key,
    time: Time,
    raised: bool,
}

impl Turn {
    pub fn raised(alert: &Alert) -> Self {
        let (rule, zone, key) = (alert.rule.clone(), alert.zone.clone(), alert.key.clone());
        Self { rule, zone, key, time: alert.raised, raised: true }
    }

    pub fn cleared(alert: &Alert, time: Time) -> Self {
        Self { time: time.max(alert.raised), raised: false, ..Self::raised(alert) }
    }
}

/// The alerts of a rule that are in one zone, or that have one key: a root cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Root {
    pub rule: Text,
    reach: Reach,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Reach {
    Zone(Option<Text>),
    Key(Key),
}

#[derive(Debug, Default)]
pub struct Suppressors {
    /// The configuration has changed, and it has yet to be told which alerts are active.
    pub ignorant: bool,
    /// Each rule, and whether it is asked by key. None is here twice.
    rules: Vec<(Text, bool)>,
    /// How many alerts each root has, if any.
    counts: HashMap<Root, usize>,
    /// By time and then in the order of their coming, with whether they are raisings.
    unheard: BTreeMap<(Time, u64), (Root, bool)>,
    turns: u64,
}

/// The state of [`Suppressors`].
#[derive(Serialize, Deserialize)]
pub struct SavedSuppressors {
    counts: HashMap<Root, usize>,
    unheard: BTreeMap<(Time, u64), (Root, bool)>,
    #[serde(deserialize_with = "saving::count")]
    turns: u64,
}

impl Suppressors {
    pub fn new(unless: &[Unless]) -> Self {
        let mut rules: Vec<_> =
            unless.iter().map(|unless| (unless.rule.clone(), unless.key.is_some())).collect();
        rules.sort();
        rules.dedup();
        Self { rules, ..Self::default() }
    }

    /// The rules that it needs to hear of, in order of name. One may come twice.
    pub fn rules(&self) -> impl Iterator<Item = &Text> {
        self.rules.iter().map(|(rule, _)| rule)
    }

    /// Takes over what `old` knows if that asked for the same, and says whether it did.
    pub fn succeed(&mut self, old: &mut Self) -> bool {
        let same = self.rules == old.rules;
        if same {
            std::mem::swap(self, old);
        }
        same
    }

    pub fn save(&self) -> SavedSuppressors {
        let (counts, unheard) = (self.counts.clone(), self.unheard.clone());
        SavedSuppressors { counts, unheard, turns: self.turns }
    }

    pub fn restore(&mut self, SavedSuppressors { counts, unheard, turns }: SavedSuppressors) {
        (self.counts, self.unheard, self.turns) = (counts, unheard, turns);
    }

    pub fn note(&mut self, turn: &Turn) {
        for (rule, by_key) in self.rules.iter().filter(|(rule, _)| *rule == turn.rule) {
            let reach =
                if *by_key { Reach::Key(turn.key.clone()) } else { Reach::Zone(turn.zone.clone()) };
            self.turns += 1;
            let root = Root { rule: rule.clone(), reach };
            self.unheard.insert((turn.time, self.turns), (root, turn.raised));
        }
    }

    /// The time of the first turn that it has not heard.
    pub fn deadline(&self) -> Option<Time> {
        self.unheard.first_key_value().map(|((time, _), _)| *time)
    }

    /// Hears that turn, and returns its root if that has no alert left.
    pub fn hear(&mut self) -> Option<Root> {
        let (_, (root, raised)) = self.unheard.pop_first()?;
        let count = self.counts.entry(root.clone()).or_default();
        *count = if raised { count.saturating_add(1) } else { count.saturating_sub(1) };
        (*count == 0).then(|| self.counts.remove(&root)).map(|_| root)
    }

    /// A root that suppresses this alert.
    pub fn root_of(&self, active: &Active, site: &SiteModel) -> Option<Root> {
        self.rules.iter().find_map(|(rule, by_key)| {
            let standing = |reach| {
                Some(Root { rule: rule.clone(), reach }).filter(|it| self.counts.contains_key(it))
            };
            if *by_key {
                let asked = active.asked.iter().filter(|(asked, _)| asked == rule);
                asked.map(|(_, key)| Reach::Key(key.clone())).find_map(standing)
            } else {
                outwards(active.alert.zone.as_deref(), site).map(Reach::Zone).find_map(standing)
            }
        })
    }
}
