//! Makes of a rule's reports what its configuration says: events, contexts and alerts.

mod filling;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::{Schedule, Site};

pub use self::filling::Blank;
use self::filling::{Filled, FilledContext, is_uncertain, merged, set_fields};
use super::alerts::{Alerts, Raising, Same, SavedAlerts};
use super::slice::{ContextWrite, Flowing, Slice};
use crate::config::{Limits, Outputs};
use crate::model::plugin::{OwnContext, PatternNeeds, Report, ReportKind};
use crate::model::{Event, Key, Notice, Recent, Reminder, StreamPlace, Text, Time, context_type};

/// The input or deadline at which a report was made.
#[derive(Debug)]
pub struct Trigger {
    pub place: StreamPlace,
    pub event: Option<Arc<Event>>,
}

impl Trigger {
    pub fn at(flowing: &Flowing) -> Self {
        Self { place: flowing.place, event: Some(flowing.event.clone()) }
    }
}

/// The outputs of one rule.
pub struct Reporter {
    pub name: Text,
    /// Its place among the rules, from 1.
    pub rank: u32,
    pub outputs: Outputs,
    /// The names under which its reports hold events.
    pub names: Vec<Text>,
    pub alerts: Alerts,
    during: Option<Schedule>,
    pub limits: Limits,
    /// An end makes more than the clearing of an alert, and so needs its report.
    ends_in_outputs: bool,
    /// The latest report of each key whose end is still to come.
    begun: Recent<Key, Arc<Filled>>,
    /// The moment of the latest report, and how many there were at it.
    moment: (StreamPlace, u32),
    floods: Reminder,
    lost_ends: Reminder,
}

/// The state of a [`Reporter`].
#[derive(Serialize, Deserialize)]
pub struct SavedReporter {
    alerts: SavedAlerts,
    begun: Recent<Key, Arc<Filled>>,
    moment: (StreamPlace, u32),
    floods: Reminder,
    #[serde(default)]
    lost_ends: Reminder,
}

impl Reporter {
    pub fn new(
        name: Text,
        outputs: Outputs,
        during: Option<Schedule>,
        needs: &PatternNeeds,
        limits: Limits,
    ) -> Self {
        let ends_in_outputs = outputs.at_end().is_some()
            || !needs.emits.is_empty()
            || !needs.sets_contexts.is_empty();
        let memory = usize::try_from(limits.memory).unwrap_or(usize::MAX);
        let alerts = Alerts::new(&outputs, limits.keys as usize, memory as u64);
        let begun = Recent::new(limits.keys as usize).within(memory / 2, Filled::size);
        Self {
            name,
            rank: 0,
            outputs,
            names: needs.names.clone(),
            ends_in_outputs,
            alerts,
            during,
            limits,
            begun,
            moment: Default::default(),
            floods: Reminder::default(),
            lost_ends: Reminder::default(),
        }
    }

    /// Takes over from an earlier configuration the alerts that can still clear. The rest stay with `old`.
    /// If its state is not the same, the new state `goes_on` with some keys all the same.
    pub fn succeed(&mut self, old: &mut Self, same: Same, goes_on: impl Fn(&Key) -> bool) {
        self.begun.restore(std::mem::replace(&mut old.begun, Recent::new(0)));
        if self.outputs.alert.is_some() && self.outputs.shadow == old.outputs.shadow {
            self.alerts.succeed(&mut old.alerts, same, goes_on);
        }
    }

    pub fn save(&self) -> SavedReporter {
        let Self { moment, floods, lost_ends, .. } = *self;
        SavedReporter {
            alerts: self.alerts.save(),
            begun: self.begun.clone(),
            moment,
            floods,
            lost_ends,
        }
    }

    pub fn restore(&mut self, saved: SavedReporter) {
        let SavedReporter { alerts, begun, moment, floods, lost_ends } = saved;
        self.alerts.restore(alerts);
        self.begun.restore(begun);
        (self.moment, self.floods, self.lost_ends) = (moment, floods, lost_ends);
    }

    /// The keys whose end will make an event or set a context, in order.
    pub fn begun(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.begun.iter().map(|(key, _)| key.clone()).collect();
        keys.sort();
        keys
    }

    /// Takes up a report that began during a warm-up. Its events are past, but its context and its
    /// alert are not.
    pub fn resume(&mut self, report: Report, trigger: Trigger, slice: &mut Slice) {
        self.alerts.pass_before(report.time, self.rank, slice);
        let is_active = self.alerts.reopen(&report.key);
        if self.is_scheduled(report.time, slice) {
            let plain = self.blank(&report, slice.shared);
            let mut filled = self.fill(&report, &plain, trigger.place, slice.shared);
            filled.message.take_if(|_| is_active);
            self.make_lasting(report, filled, slice);
        }
    }

    pub fn is_scheduled(&self, time: Time, slice: &Slice) -> bool {
        self.during.as_ref().is_none_or(|during| during.contains(slice.shared.site.local(time)))
    }

    pub fn report(&mut self, report: Report, trigger: Trigger, slice: &mut Slice) {
        self.alerts.pass_before(report.time, self.rank, slice);
        if report.kind == ReportKind::End {
            return self.end(report, trigger, slice);
        }
        if !self.is_scheduled(report.time, slice) || !self.within_limit(trigger.place, slice) {
            return;
        }
        let plain = self.blank(&report, slice.shared);
        let filled = self.fill(&report, &plain, trigger.place, slice.shared);
        self.make_own(&report, &plain, &filled, slice);
        if let Some(kind) = &self.outputs.emit {
            self.emit(kind, filled.blank.clone(), &report.key, slice);
        }
        self.make_lasting(report, filled, slice);
    }

    /// Sets a report's context and raises its alert.
    fn make_lasting(&mut self, report: Report, filled: Filled, slice: &mut Slice) {
        if let Some(FilledContext { name, key, value, .. }) = &filled.context {
            self.set_context(
                OwnContext { name: name.clone(), key: key.clone(), value: value.clone() },
                &filled.blank,
                slice,
            );
        }
        if let Some(message) = &filled.message {
            let Filled { blank, asked, .. } = &filled;
            let raising = Raising { key: &report.key, kind: report.kind, blank, message, asked };
            self.alerts.report(raising, self.rank, slice);
        }
        if report.kind == ReportKind::Begin && self.ends_in_outputs {
            if self.begun.doomed().is_some() && self.lost_ends.is_due(report.time) {
                let loss = "too many of its reports have not ended, and the oldest will get no end; see limits.keys and limits.memory";
                slice.notice(Notice::Limit { name: format!("rules.{}", self.name).into(), loss });
            }
            // Each output gets a type of its own, but an event without any cannot be saved.
            let event = Event { kind: Text::new_static("begun"), ..filled.blank.event };
            let blank = Blank { event, causes: [].into() };
            self.begun.insert(report.key, Arc::new(Filled { blank, ..filled }));
        }
    }

    /// The end of a report that was dropped finds nothing begun, and is dropped too.
    fn end(&mut self, report: Report, trigger: Trigger, slice: &mut Slice) {
        if let Some(begun) = self.begun.remove(&report.key) {
            self.make_own(&report, &self.blank(&report, slice.shared), &begun, slice);
            let mut blank = begun.blank.again(report.time, trigger.event.as_ref());
            blank.event.uncertain = is_uncertain(&report, slice.shared);
            if let Some(kind) = &self.outputs.emit_end {
                self.emit(kind, blank.clone(), &report.key, slice);
            }
            if let Some(FilledContext { name, key, otherwise: Some(value), .. }) =
                begun.context.clone()
            {
                self.set_context(OwnContext { name, key, value }, &blank, slice);
            }
        }
        self.alerts.end(&report.key, report.time, trigger.event.as_ref(), self.rank, slice);
    }

    /// An event met the alert's `clear`.
    pub fn clear(&mut self, key: &Key, event: &Arc<Event>, slice: &mut Slice) {
        self.alerts.pass_before(event.time, self.rank, slice);
        self.alerts.clear_by(key, event, self.rank, slice);
    }

    /// The rule has had all of the slice.
    pub fn finish(&mut self, slice: &mut Slice) {
        self.alerts.pass_through(slice.through, self.rank, slice);
    }

    fn within_limit(&mut self, moment: StreamPlace, slice: &mut Slice) -> bool {
        self.moment =
            (moment, if self.moment.0 == moment { self.moment.1.saturating_add(1) } else { 1 });
        let within = self.moment.1 <= self.limits.reports;
        if !within && self.floods.is_due(moment.time) {
            let loss = "it made too many reports at one moment, and the further ones are dropped; see limits.reports";
            slice.notice(Notice::Limit { name: format!("rules.{}", self.name).into(), loss });
        }
        within
    }

    /// Makes the events and sets the contexts that are the plugin's own.
    fn make_own(&self, report: &Report, plain: &Blank, filled: &Filled, slice: &mut Slice) {
        let mut last = None;
        for own in &report.own_events {
            let mut blank = plain.clone();
            set_fields(&mut blank.event, &own.fields, slice.shared);
            set_fields(&mut blank.event, &filled.fields, slice.shared);
            blank.event.data = merged(&own.data, &filled.data);
            self.emit(&own.kind, last.insert(blank).clone(), &report.key, slice);
        }
        for own in &report.own_contexts {
            self.set_context(own.clone(), last.as_ref().unwrap_or(plain), slice);
        }
    }

    fn emit(&self, kind: &Text, Blank { event, causes }: Blank, key: &Key, slice: &mut Slice) {
        let (place, seen) = (slice.place(event.time, self.rank), !self.outputs.shadow);
        slice.emit(
            Event { kind: kind.clone(), ..event },
            causes,
            place,
            seen && self.outputs.publish,
            seen.then(|| key.clone()),
        );
    }

    fn set_context(
        &self,
        OwnContext { name, key, value }: OwnContext,
        blank: &Blank,
        slice: &mut Slice,
    ) {
        let event = Event { kind: context_type(&name), ..blank.event.clone() };
        let (place, causes) = (slice.place(event.time, self.rank), blank.causes.clone());
        slice.writes.push(ContextWrite {
            name,
            key,
            value,
            place,
            event,
            causes,
            limit: self.limits.keys as usize,
            shadow: self.outputs.shadow,
        });
    }
}
