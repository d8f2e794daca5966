//! An engine's state, and how one of the same configuration goes on from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Engine;
use super::filter::SavedFilter;
use super::gap::Gap;
use super::ids::Ids;
use super::rule::SavedRule;
use super::silences::Silences;
use super::slice::Flowing;
use crate::model::plugin::Fault;
use crate::model::plugin::saving;
use crate::model::{Contexts, Notice, Output, Text, Time};

/// All that an engine knows beside its configuration.
#[derive(Serialize, Deserialize)]
pub struct SavedEngine {
    through: Time,
    unstarted: bool,
    #[serde(deserialize_with = "saving::count")]
    order: u64,
    ids: Ids,
    contexts: Contexts,
    silences: Silences,
    early: Vec<Flowing>,
    gap: Option<Gap>,
    filters: BTreeMap<Text, SavedFilter>,
    rules: BTreeMap<Text, SavedRule>,
}

impl Engine {
    /// A copy of its state. No plugin is called.
    pub fn save(&self) -> SavedEngine {
        SavedEngine {
            through: self.through,
            unstarted: self.unstarted,
            order: self.shared.order,
            ids: self.shared.ids.clone(),
            contexts: Contexts::clone(&self.shared.contexts),
            silences: self.shared.silences.clone(),
            gap: self.shared.gap,
            early: self.early.values().cloned().collect(),
            filters: self.filters.iter().map(|it| (it.name().clone(), it.save())).collect(),
            rules: self.rules.list.iter().map(|it| (it.name().clone(), it.save())).collect(),
        }
    }

    /// Gives one that has not started a saved state. Returns the rules whose plugins start afresh.
    pub fn restore(&mut self, saved: SavedEngine, outputs: &mut Vec<Output>) -> Vec<Text> {
        let SavedEngine {
            through,
            unstarted,
            order,
            ids,
            contexts,
            silences,
            early,
            gap,
            mut filters,
            mut rules,
        } = saved;
        (self.through, self.shared.order, self.shared.gap) = (through, order, gap);
        self.shared.ids.restore(ids);
        (self.shared.contexts, self.shared.silences) = (Arc::new(contexts.restored()), silences);
        self.early = early.into_iter().map(|flowing| (flowing.place, flowing)).collect();
        let now = self.now();
        for filter in &mut self.filters {
            if filters.remove(filter.name()).is_some_and(|saved| !filter.restore(saved)) {
                outputs.push(Output::Notice(state_lost(filter.name().clone(), now)));
            }
        }
        let afresh = self.rules.list.iter_mut().filter_map(|rule| {
            let (name, saved) = rules.remove_entry(rule.name())?;
            (!rule.restore(saved)).then_some(name)
        });
        let afresh: Vec<_> = afresh.collect();
        if !unstarted {
            self.start(now);
        }
        self.tell_gap_to(&afresh, outputs);
        afresh
    }

    /// Gives each rule that has a twin in the `warmed` engine the state of that twin.
    pub fn rewarm(&mut self, warmed: Self) {
        let (now, mut twins) = (self.now(), warmed.into_twins());
        for rule in &mut self.rules.list {
            if let Some(twin) = twins.remove(rule.name()) {
                rule.rewarm(twin, now);
            }
        }
        self.start(now);
    }
}

/// Tells that a filter or decoder could not go on from what was saved of it.
pub fn state_lost(name: Text, at: Time) -> Notice {
    let cause = "it could not go on from its saved state".to_owned();
    let (fault, loss) = (Fault::new(cause), "it starts again, knowing nothing");
    Notice::Fault { name, at, fault, event: None, loss }
}
