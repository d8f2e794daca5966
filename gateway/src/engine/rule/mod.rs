//! One running rule: the events that reach it, its plugin, and what its reports become.

mod saving;
mod start;
mod succession;

use std::borrow::Cow;
use std::sync::Arc;

pub use saving::SavedRule;
pub use start::{Definition, Started};
pub use succession::Ground;
use succession::{Handover, Rehearsal};
use weir_expr::{Selector, TypePattern};

use super::caller::{Caller, Harvest};
use super::listener::{Listener, meets};
use super::reporter::{Reporter, Trigger};
use super::slice::{Flowing, Shared, Slice};
use crate::model::plugin::{Binding, DefaultKey, Report, ReportKind};
use crate::model::{
    Batch, Digest, Duration, Entry, EntryKind, Notice, Reminder, StreamPlace, Text, Time,
};

/// A running rule.
pub struct Rule {
    pub(super) reporter: Reporter,
    pub(super) immediate: bool,
    /// The events of the slice that concern it.
    pub(super) inbox: Vec<Delivery>,
    /// What its plugin must be told before the next event, and as of when.
    pub(super) news: Option<(EntryKind, Option<Time>)>,
    /// Its deadline as the engine has it.
    pub(super) scheduled: Option<Time>,
    /// The contexts that the gateway reads for it, which a late event reads as of its own time.
    pub(super) contexts: Vec<Text>,
    pub(super) listener: Listener,
    /// None if the rule is only its selectors.
    pub(super) caller: Option<Box<Caller>>,
    pub(super) accepts_late: bool,
    /// Its selectors read a context, so they are judged only when shallower rules have run.
    reads_contexts: bool,
    /// The types of the context events that its plugin watches.
    watches: Vec<Text>,
    definition: Arc<Definition>,
    /// The component of its plugin.
    component: Digest,
    /// What its plugin keys by unless told, and whether its reports end. A plugin that differs in
    /// these can make no sense of its state.
    nature: (DefaultKey, bool),
    /// What it has reported, if it is being warmed up.
    pub(super) rehearsal: Option<Box<Rehearsal>>,
    handover: Option<Box<Handover>>,
    evictions: Reminder,
}

/// An event in a rule's inbox.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delivery {
    /// Its index in the slice.
    index: usize,
    selectors: u64,
    clears: bool,
    watched: bool,
}

impl Rule {
    /// The selectors that bring it events.
    pub(super) fn selectors(&self) -> impl Iterator<Item = Cow<'_, Selector>> {
        let watched =
            |kind: &Text| Selector { kind: TypePattern::Exact(kind.clone()), condition: None };
        let clear = self.reporter.outputs.clear().iter().map(Cow::Borrowed);
        self.listener
            .narrowed()
            .chain(clear)
            .chain(self.watches.iter().map(watched).map(Cow::Owned))
    }

    /// Whether the index lists another rule just as this one.
    pub(super) fn selects_as(&self, other: &Self) -> bool {
        let written = |selector: Cow<Selector>| {
            (selector.kind.clone(), selector.condition.as_ref().map(|it| it.text().to_owned()))
        };
        self.immediate == other.immediate
            && self.selectors().map(written).eq(other.selectors().map(written))
    }

    /// When it next has something to do, though no event comes.
    pub(super) fn deadline(&self) -> Option<Time> {
        let plugin = self.caller.as_ref().and_then(|caller| caller.deadline);
        let handover = self.handover.as_ref().map(|handover| handover.at);
        plugin.into_iter().chain(self.reporter.alerts.deadline()).chain(handover).min()
    }

    /// Whether it has selected events, and skipped every one for a null in its key.
    pub(super) fn is_keyless(&self) -> bool {
        self.listener.is_keyless()
    }

    /// Puts an event of the slice in the inbox if it may concern the rule, and says whether it did.
    #[inline]
    pub(super) fn offer(&mut self, index: usize, flowing: &Flowing, shared: &Shared) -> bool {
        // Only a wildcard can bring a rule its own output, and that never selects it.
        if self.inbox.last().is_some_and(|last| last.index == index)
            || flowing.event.rule() == Some(&self.reporter.name)
        {
            return false;
        }
        let unjudged = Delivery { index, selectors: 0, clears: false, watched: false };
        let delivery =
            if self.reads_contexts { Some(unjudged) } else { self.judge(index, flowing, shared) };
        self.inbox.extend(delivery);
        delivery.is_some()
    }

    #[inline]
    fn judge(&self, index: usize, flowing: &Flowing, shared: &Shared) -> Option<Delivery> {
        let (event, scope) = (&*flowing.event, &shared.scope(flowing));
        let heard = self.accepts_late || !event.late;
        let delivery = Delivery {
            index,
            selectors: self.listener.met(event, scope),
            clears: heard
                && self
                    .reporter
                    .outputs
                    .clear()
                    .iter()
                    .any(|selector| meets(selector, event, scope)),
            watched: self.watches.contains(&event.kind) && event.rule().is_some(),
        };
        (delivery.selectors != 0 || delivery.clears || delivery.watched).then_some(delivery)
    }

    /// Takes the rule through a slice.
    pub(super) fn run(&mut self, slice: &mut Slice) {
        self.hand_over(slice);
        let mut inbox = std::mem::take(&mut self.inbox);
        inbox.sort_by_key(|delivery| slice.events[delivery.index].place);
        if self.reads_contexts {
            inbox = inbox
                .iter()
                .filter_map(|delivery| {
                    self.judge(delivery.index, &slice.events[delivery.index], slice.shared)
                })
                .collect();
        }
        let reports = if self.caller.is_some() {
            self.call(&inbox, slice)
        } else {
            self.select(&inbox, slice)
        };

        // An event clears an alert before the plugin gets it.
        let mut clearing = inbox
            .iter()
            .filter(|delivery| delivery.clears)
            .map(|delivery| slice.events[delivery.index].clone())
            .collect::<Vec<_>>()
            .into_iter()
            .peekable();
        for (report, trigger) in reports {
            while let Some(flowing) = clearing.next_if(|flowing| flowing.place <= trigger.place) {
                self.clear(&flowing, slice);
            }
            if let Some(rehearsal) = &mut self.rehearsal {
                rehearsal.note(&report, self.reporter.limits.keys as usize);
            }
            if let Some(watch) = &slice.shared.watch {
                let is_scheduled = self.reporter.is_scheduled(report.time, slice);
                watch.reported(self.name(), &report, is_scheduled);
            }
            self.reporter.report(report, trigger, slice);
        }
        clearing.for_each(|flowing| self.clear(&flowing, slice));
        self.reporter.finish(slice);
    }

    fn clear(&mut self, flowing: &Flowing, slice: &mut Slice) {
        if let Some(key) = self.listener.key(flowing, &slice.shared.scope(flowing)) {
            self.reporter.clear(&key, &flowing.event, slice);
        }
    }

    /// The reports of a rule that is only its selectors.
    fn select(&self, inbox: &[Delivery], slice: &Slice) -> Vec<(Report, Trigger)> {
        let report = |flowing: &Flowing| {
            let (event, time) = (&flowing.event, flowing.place.time);
            let key = self.listener.key(flowing, &slice.shared.scope(flowing))?;
            let bound = |name: &Text| (name.clone(), Binding { event: event.clone(), time });
            let report = Report {
                causes: Arc::new([event.clone()]),
                events: self.reporter.names.iter().map(bound).collect(),
                ..Report::bare(ReportKind::Moment, time, key)
            };
            Some((report, Trigger::at(flowing)))
        };
        inbox
            .iter()
            .filter(|delivery| delivery.selectors != 0)
            .filter_map(|delivery| report(&slice.events[delivery.index]))
            .collect()
    }

    /// The reports of the rule's plugin.
    fn call(&mut self, inbox: &[Delivery], slice: &mut Slice) -> Vec<(Report, Trigger)> {
        let Some(caller) = &mut self.caller else { return Vec::new() };
        let mut harvest = Harvest::new(slice);
        let mut batch = Batch::with_room(inbox.len().min(caller.batch_len()));
        // For each input of the plugin, the index of its event in the slice.
        let mut given: Vec<Option<usize>> = Vec::with_capacity(inbox.len());
        // In `best_effort` an input is ahead of the time that the stream has reached.
        let last = inbox.last().map(|delivery| slice.events[delivery.index].place.time);
        let reached = last.max(Some(slice.through));
        if let Some((kind, Some(time))) =
            self.news.take_if(|(_, time)| slice.in_order() && time.is_some() && *time <= reached)
        {
            batch.entries.push(Entry {
                kind,
                place: StreamPlace { time, rank: 0, order: 0 },
                ..Entry::default()
            });
            given.push(None);
        }
        for (at, delivery) in inbox.iter().enumerate() {
            if batch.is_full(caller.batch_len()) {
                let next = slice.events[delivery.index].place.time;
                batch.through =
                    if slice.in_order() { next - Duration::TICK } else { slice.through };
                let full = std::mem::replace(
                    &mut batch,
                    Batch::with_room((inbox.len() - at).min(caller.batch_len())),
                );
                let first = given.len() - full.entries.len();
                caller.call(full, first, slice, &mut harvest);
            }
            let flowing = &slice.events[delivery.index];
            if delivery.watched {
                let event = batch.append_event(&flowing.event);
                batch.entries.push(Entry {
                    kind: EntryKind::Context,
                    marks: slice.marks(flowing),
                    place: flowing.place,
                    event,
                    ..Entry::default()
                });
                given.push(Some(delivery.index));
            }
            if delivery.selectors != 0
                && self.listener.pack(flowing, delivery.selectors, slice, &mut batch)
            {
                given.push(Some(delivery.index));
            }
        }
        if !given.is_empty() || caller.deadline.is_some_and(|deadline| deadline <= slice.through) {
            let first = given.len() - batch.entries.len();
            caller.call(Batch { through: slice.through, ..batch }, first, slice, &mut harvest);
        }
        if harvest.evicted && self.evictions.is_due(slice.through) {
            let loss = "it holds too much, and its oldest state is dropped; see limits.keys and limits.events";
            slice.notice(Notice::Limit {
                name: format!("rules.{}", self.reporter.name).into(),
                loss,
            });
        }
        let triggered = |report: Report| {
            let trigger = match report.input.and_then(|input| given.get(input)) {
                Some(Some(index)) => Trigger::at(&slice.events[*index]),
                Some(None) => Trigger {
                    place: StreamPlace { time: report.time, rank: 0, order: 0 },
                    event: None,
                },
                None => Trigger { place: StreamPlace::deadline(report.time), event: None },
            };
            (report, trigger)
        };
        harvest.reports.into_iter().map(triggered).collect()
    }
}
