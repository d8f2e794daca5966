//! What can be read of a pipeline without changing it.

use std::sync::Arc;

use super::{ChildReport, Pipeline, SourceReport};
use crate::config::SiteModel;
use crate::model::command::Silence;
use crate::model::{Alert, Counts, Event, Text};

impl Pipeline {
    /// What it has taken in.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// How many events were on time only because the clock was behind wall time. It is not saved.
    pub fn backlog(&self) -> u64 {
        self.backlog
    }

    /// The mean time from an event to its release, in seconds, over those on time.
    pub fn mean_wait(&self) -> f64 {
        self.window.mean_wait()
    }

    /// The figures of each source, in order of name. Of very many, those heard most lately.
    pub fn sources(&self) -> Vec<SourceReport> {
        self.sources.reports()
    }

    /// The gateways below, in order of name.
    pub fn children(&self) -> impl Iterator<Item = ChildReport> {
        self.children.reports(self.clock().unwrap_or_default())
    }

    /// The site model in force.
    pub fn site(&self) -> &Arc<SiteModel> {
        self.ingest.site()
    }

    /// Each active alert as of the last drain, with its `alert.raised` event and the count so far.
    pub fn active_alerts(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.engine.active_alerts()
    }

    /// The silences in force, in order of rule, zone and subject.
    pub fn silences(&self) -> impl Iterator<Item = &Silence> {
        self.engine.silences()
    }

    /// Whether a rule or filter, named as in `rules.overheat`, has been switched off for its faults.
    pub fn is_off(&self, name: &str) -> bool {
        self.switched_off().any(|off| off == name)
    }

    /// The names of all those.
    pub fn switched_off(&self) -> impl Iterator<Item = &Text> {
        self.engine.switched_off()
    }

    /// The rules that have selected events, and skipped every one for a null in its key.
    pub fn keyless(&self) -> impl Iterator<Item = &Text> {
        self.engine.keyless()
    }

    /// The latest `context.*` event of each value as of the last drain, in no order.
    pub fn contexts(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.engine.contexts()
    }
}
