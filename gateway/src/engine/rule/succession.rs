//! How a rule takes the place of the one that had its name before a change of configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::engine::alerts::Same;
use crate::engine::caller::Harvest;
use crate::engine::reporter::Trigger;
use crate::engine::slice::Slice;
use crate::model::plugin::{Report, ReportKind};
use crate::model::{Batch, EntryKind, Event, Key, StreamPlace, Text, Time};

/// What a change of configuration has left as it was for every rule and filter.
#[derive(Clone, Copy, Debug)]
pub struct Ground {
    /// The site model.
    pub site: bool,
    /// That, and all else that a plugin is started with beside its own settings.
    pub setup: bool,
}

/// Of the reports that a rule has made while it was warmed up, those that may still matter.
#[derive(Debug, Default)]
pub struct Rehearsal {
    /// Those whose end is still to come.
    standing: BTreeMap<Key, Report>,
    /// Each key's latest, if that fell due at a deadline.
    fallen_due: BTreeMap<Key, Report>,
}

/// What a changed rule has to say before anything else, so that its outputs agree with its state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handover {
    pub at: Time,
    /// The keys that the old rule had begun, and the new one has not.
    ended: Vec<Key>,
    standing: Vec<Report>,
    /// What the old rule was still waiting to report, and the new one would have by now.
    overdue: Vec<Report>,
}

impl Rehearsal {
    pub fn note(&mut self, report: &Report, limit: usize) {
        let (kept, keep) = match report.kind {
            ReportKind::Moment => (&mut self.fallen_due, report.input.is_none()),
            kind => (&mut self.standing, kind == ReportKind::Begin),
        };
        kept.remove(&report.key);
        if keep && kept.len() < limit {
            kept.insert(report.key.clone(), report.clone());
        }
    }
}

impl Rule {
    /// Takes over what it can from the rule of its name in an earlier configuration, and else from
    /// its own twin that was warmed up. Says whether there was state, and it is lost.
    pub(in crate::engine) fn succeed(
        &mut self,
        old: &mut Self,
        warmed: Option<Self>,
        ground: Ground,
        now: Time,
    ) -> bool {
        let same_state = self.definition == old.definition
            && match (&mut self.caller, &mut old.caller) {
                (Some(new), Some(theirs)) => {
                    self.nature == old.nature
                        && new.succeed(theirs, self.component == old.component, ground.setup, now)
                }
                (new, old) => new.is_none() && old.is_none(),
            };
        let keys = self.definition.written.get("by") == old.definition.written.get("by");
        let same = Same { state: same_state, keys, site: ground.site };
        if same_state {
            if self.caller.is_some() {
                self.news = old.news.or((!ground.site).then_some((EntryKind::Site, None)));
            }
            self.handover = old.handover.take();
            self.reporter.succeed(&mut old.reporter, same, |_| false);
            return false;
        }

        let rehearsal = warmed.and_then(|twin| self.take_state(twin));
        let is_lost = rehearsal.is_none() && old.caller.is_some() && self.caller.is_some();
        let Rehearsal { standing, fallen_due } = rehearsal.unwrap_or_default();
        self.reporter.succeed(&mut old.reporter, same, |key| standing.contains_key(key));
        let ended = self.reporter.begun().into_iter().filter(|key| !standing.contains_key(key));
        let overdue = fallen_due.into_values().filter(|report| old.was_waiting_to_make(report));
        let (ended, overdue): (Vec<_>, Vec<_>) = (ended.collect(), overdue.collect());
        if !(ended.is_empty() && standing.is_empty() && overdue.is_empty()) {
            let standing = standing.into_values().collect();
            self.handover = Some(Box::new(Handover { at: now, ended, standing, overdue }));
        }
        is_lost
    }

    /// Takes the state of its twin that was warmed up, where a rollback brings it back.
    pub(in crate::engine) fn come_back(&mut self, twin: Self, now: Time) {
        let standing = self.take_state(twin).unwrap_or_default().standing.into_values().collect();
        self.handover = Some(Box::new(Handover { at: now, standing, ..Handover::default() }));
    }

    /// Takes the state of its twin that was warmed up, in place of one that was lost.
    pub(in crate::engine) fn rewarm(&mut self, twin: Self, now: Time) {
        let Some(Rehearsal { standing, .. }) = self.take_state(twin) else { return };
        let open = self.reporter.begun().into_iter().chain(self.reporter.alerts.open());
        let ended: BTreeSet<_> = open.filter(|key| !standing.contains_key(key)).collect();
        let (ended, standing) = (ended.into_iter().collect(), standing.into_values().collect());
        self.handover = Some(Box::new(Handover { at: now, ended, standing, overdue: Vec::new() }));
    }

    /// Takes a twin's plugin, unless that has been switched off.
    fn take_state(&mut self, twin: Self) -> Option<Rehearsal> {
        (self.caller, self.news) = (Some(twin.caller.filter(|it| it.is_running())?), twin.news);
        twin.rehearsal.map(|rehearsal| *rehearsal)
    }

    /// Whether it has a deadline to come for the key of this report, and for its last cause.
    fn was_waiting_to_make(&mut self, report: &Report) -> bool {
        let (Some(caller), Some(cause)) = (&mut self.caller, report.causes.last()) else {
            return false;
        };
        let is_cause = |held: &Arc<Event>| {
            (held.time, &held.kind, &held.source) == (cause.time, &cause.kind, &cause.source)
        };
        let waiting = caller.waiting(Some(&report.key), MOST_PENDING);
        waiting
            .iter()
            .any(|pending| pending.deadline.is_some() && pending.held.iter().any(is_cause))
    }

    /// Gives its plugin news that is ahead of the stream. What that reports counts as of `now`.
    pub(in crate::engine) fn tell_ahead(&mut self, news: &Batch, now: Time, slice: &mut Slice) {
        let Some(caller) = &mut self.caller else { return };
        let mut harvest = Harvest::new(slice);
        caller.call(news.clone(), 0, slice, &mut harvest);
        if !harvest.reports.is_empty() {
            let empty = || Box::new(Handover { at: now, ..Handover::default() });
            self.handover.get_or_insert_with(empty).overdue.extend(harvest.reports);
        }
    }

    /// Makes the outputs of its handover, unless the stream has yet to reach that.
    pub(super) fn hand_over(&mut self, slice: &mut Slice) {
        let has_events = !self.inbox.is_empty();
        let due = self.handover.take_if(|handover| has_events || handover.at <= slice.through);
        let Some(Handover { at, ended, standing, overdue }) = due.map(|handover| *handover) else {
            return;
        };
        let trigger =
            || Trigger { place: StreamPlace { time: at, rank: 0, order: 0 }, event: None };
        let now = |report| Report { time: at, input: None, ..report };
        for key in ended {
            self.reporter.report(Report::bare(ReportKind::End, at, key), trigger(), slice);
        }
        for report in standing {
            self.reporter.resume(now(report), trigger(), slice);
        }
        for report in overdue {
            self.reporter.report(now(report), trigger(), slice);
        }
    }

    /// Its name.
    pub(in crate::engine) fn name(&self) -> &Text {
        &self.reporter.name
    }
}

/// How many of a key's partial matches are looked through.
const MOST_PENDING: u32 = 1_000;
