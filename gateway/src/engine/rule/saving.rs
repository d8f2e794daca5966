//! A rule's state, and how the same rule goes on from it.

use serde::{Deserialize, Serialize};

use super::Rule;
use super::succession::Handover;
use crate::engine::caller::SavedCaller;
use crate::engine::reporter::SavedReporter;
use crate::model::{Digest, EntryKind, Reminder, Time};

/// All that a rule knows beside its configuration.
#[derive(Serialize, Deserialize)]
pub struct SavedRule {
    component: Digest,
    caller: Option<SavedCaller>,
    news: Option<(EntryKind, Option<Time>)>,
    handover: Option<Box<Handover>>,
    any_keyed: Option<bool>,
    evictions: Reminder,
    reporter: SavedReporter,
}

impl Rule {
    pub(in crate::engine) fn save(&self) -> SavedRule {
        SavedRule {
            component: self.component,
            caller: self.caller.as_ref().map(|caller| caller.save()),
            news: self.news,
            handover: self.handover.clone(),
            any_keyed: self.listener.any_keyed.get(),
            evictions: self.evictions,
            reporter: self.reporter.save(),
        }
    }

    /// Says whether its plugin goes on too. If not, that starts afresh and the alerts stay.
    pub(in crate::engine) fn restore(&mut self, saved: SavedRule) -> bool {
        let SavedRule { component, caller, news, handover, any_keyed, evictions, reporter } = saved;
        (self.handover, self.evictions) = (handover, evictions);
        self.listener.any_keyed.set(any_keyed);
        self.reporter.restore(reporter);
        let Some(own) = &mut self.caller else { return true };
        let goes_on = caller.is_some_and(|saved| own.restore(saved, component == self.component));
        if goes_on {
            self.news = news;
        }
        goes_on
    }
}
