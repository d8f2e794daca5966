//! Lays the alerts of the history and of two runs side by side, by time, rule and key.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{Alert, Key, Output, Severity, Text, Time};

#[derive(Clone, Copy)]
pub enum Side {
    History,
    /// The configuration in force.
    Current,
    Candidate,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    New,
    Gone,
    /// It is raised all the same, but with another severity or message, or suppressed or not.
    Changed,
}

/// An alert as it was raised, and whether it was ever announced.
#[derive(Clone)]
pub struct Raising {
    pub id: Text,
    pub severity: Severity,
    pub message: Text,
    pub suppressed: bool,
}

pub struct Difference {
    pub change: Change,
    pub raised: Time,
    pub rule: Text,
    pub key: Key,
    /// As the candidate raises it, or as the history has one that is gone.
    pub alert: Raising,
    /// The id under which the history has it.
    pub stored: Option<Text>,
}

/// The alerts of one rule.
#[derive(Default, Serialize)]
pub struct Summary {
    pub history: u64,
    pub candidate: u64,
    pub new: u64,
    pub gone: u64,
    pub changed: u64,
}

#[derive(Default)]
pub struct Outcome {
    /// Oldest first.
    pub differences: Vec<Difference>,
    pub rules: BTreeMap<Text, Summary>,
    /// How many differences are left out, since the configuration in force makes them too.
    pub inherited: u64,
}

pub struct Comparison {
    since: Time,
    /// The alerts of each side.
    slots: BTreeMap<(Time, Text, Key), [Vec<Raising>; 3]>,
}

impl Comparison {
    pub fn new(since: Time) -> Self {
        Self { since, slots: BTreeMap::new() }
    }

    pub fn follow(&mut self, side: Side, outputs: Vec<Output>) {
        for output in outputs {
            if let Output::Alert(change) = output {
                self.add(side, change.alert);
            }
        }
    }

    /// Takes an alert, or a later state of one. The gateway's own are no matter of rules.
    pub fn add(&mut self, side: Side, alert: Alert) {
        let Alert { id, rule, key, severity, message, raised, suppressed, .. } = alert;
        if raised < self.since || rule.starts_with("weir.") {
            return;
        }
        let known = &mut self.slots.entry((raised, rule, key)).or_default()[side as usize];
        match known.iter_mut().find(|known| known.id == id) {
            Some(known) => known.suppressed &= suppressed,
            None => {
                known.reserve_exact(1);
                known.push(Raising { id, severity, message, suppressed });
            }
        }
    }

    /// The differences up to the time that the gateway had reached.
    pub fn finish(self, watermark: Time, with_inherited: bool) -> Outcome {
        let mut outcome = Outcome::default();
        for ((raised, rule, key), sides) in self.slots {
            for index in 0..sides.iter().map(Vec::len).max().unwrap_or(0) {
                let [stored, current, candidate] = sides.each_ref().map(|side| side.get(index));
                if raised > watermark && stored.is_none() {
                    continue;
                }
                let summary = outcome.rules.entry(rule.clone()).or_default();
                summary.history += u64::from(stored.is_some());
                summary.candidate += u64::from(candidate.is_some());
                let (change, alert, count) = match (stored, current, candidate) {
                    (None, _, Some(new)) => (Change::New, new, &mut summary.new),
                    (Some(old), _, None) => (Change::Gone, old, &mut summary.gone),
                    (Some(_), Some(old), Some(new)) if !old.reads_like(new) => {
                        (Change::Changed, new, &mut summary.changed)
                    }
                    _ => continue,
                };
                let is_inherited =
                    change != Change::Changed && current.is_some() == candidate.is_some();
                if is_inherited && !with_inherited {
                    outcome.inherited += 1;
                    continue;
                }
                *count += 1;
                outcome.differences.push(Difference {
                    change,
                    raised,
                    rule: rule.clone(),
                    key: key.clone(),
                    alert: alert.clone(),
                    stored: stored.map(|stored| stored.id.clone()),
                });
            }
        }
        outcome
    }
}

impl Raising {
    fn reads_like(&self, other: &Self) -> bool {
        (self.severity, &self.message, self.suppressed)
            == (other.severity, &other.message, other.suppressed)
    }
}
