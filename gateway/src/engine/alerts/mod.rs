//! The active alerts of one rule: raised, counted, acknowledged and cleared.

mod active;
mod deadlines;
mod policy;
mod suppressors;
mod table;

use std::sync::Arc;

use active::Active;
pub use active::Raising;
use policy::{DEFAULT_EXPIRE, Policy};
use serde::{Deserialize, Serialize};
pub use suppressors::Turn;
use suppressors::{SavedSuppressors, Suppressors};
use table::Table;

use super::slice::{Slice, Timing};
use crate::config::Outputs;
use crate::model::plugin::ReportKind;
use crate::model::plugin::saving::{self, CopyOnWrite};
use crate::model::{Alert, Event, Key, Notice, Reminder, Signature, Text, Time};

/// A rule's active alerts.
#[derive(Debug, Default)]
pub struct Alerts {
    /// Another rule's `unless` names this one.
    pub watched: bool,
    pub suppressors: Suppressors,
    table: Table,
    limit: usize,
    memory: u64,
    reports: u64,
    evictions: Reminder,
}

/// The state of a rule's [`Alerts`].
#[derive(Serialize, Deserialize)]
pub struct SavedAlerts {
    active: Vec<CopyOnWrite<Active>>,
    suppressors: SavedSuppressors,
    #[serde(deserialize_with = "saving::count")]
    reports: u64,
    evictions: Reminder,
}

/// What a change of configuration has left as it was.
#[derive(Clone, Copy, Debug)]
pub struct Same {
    /// The state of the rule's plugin.
    pub state: bool,
    /// Its `by`.
    pub keys: bool,
    /// The site model.
    pub site: bool,
}

impl Alerts {
    pub fn new(outputs: &Outputs, limit: usize, memory: u64) -> Self {
        let Some(alert) = &outputs.alert else { return Self::default() };
        Self {
            suppressors: Suppressors::new(if outputs.shadow { &[] } else { &alert.unless }),
            table: Table::new(Policy::new(outputs, alert)),
            limit,
            memory,
            ..Self::default()
        }
    }

    pub fn save(&self) -> SavedAlerts {
        let (active, suppressors) = (self.table.share(), self.suppressors.save());
        SavedAlerts { active, suppressors, reports: self.reports, evictions: self.evictions }
    }

    pub fn restore(&mut self, saved: SavedAlerts) {
        (self.reports, self.evictions) = (saved.reports, saved.evictions);
        self.suppressors.restore(saved.suppressors);
        for active in saved.active {
            self.table.take(&active.alert.key);
            self.table.enrol(&active.alert);
            self.table.put(active);
        }
    }

    /// The keys whose alerts wait for the end of a report.
    pub fn open(&self) -> Vec<Key> {
        self.table.keys(|active| active.open)
    }

    pub fn active(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.table.iter().map(|active| (&active.alert, active.announcement()))
    }

    /// The raising of each active alert, for a rule that has not heard of them.
    pub fn turns(&self) -> impl Iterator<Item = Turn> {
        let known = self.table.iter().filter(|_| !self.table.policy.shadow);
        known.map(|active| Turn::raised(&active.alert))
    }

    /// The key of the active alert with this id.
    pub fn key_of(&self, id: &str) -> Option<Key> {
        self.table.key_of(id)
    }

    /// Takes over the alerts that can still clear, and leaves the rest with `old`.
    pub fn succeed(&mut self, old: &mut Self, same: Same, goes_on: impl Fn(&Key) -> bool) {
        self.reports = old.reports;
        let same_suppressors = self.suppressors.succeed(&mut old.suppressors);
        for key in old.table.keys(|_| true) {
            let Some(mut active) = old.table.take(&key) else { continue };
            let policy = &self.table.policy;
            let can_clear = same.state
                || goes_on(&key)
                || (policy.has_clear && same.keys)
                || policy.expiry(&active).is_some();
            if !can_clear && !policy.is_latched(&active) {
                old.table.put(active);
                continue;
            }
            active.over |= !can_clear;
            if !(same_suppressors && same.site) {
                active.waits_for = None;
            }
            if !same.site {
                active.silenced_until = None;
            }
            self.table.enrol(&active.alert);
            self.table.put(active);
        }
    }

    /// Lets the key's alert last until the end of a report, and says whether it has one.
    pub fn reopen(&mut self, key: &Key) -> bool {
        let mut is_active = false;
        self.table
            .change(key, |active| (active.open, active.over, is_active) = (true, false, true));
        is_active
    }

    /// Raises an alert for a report, or counts the report to the one that is active.
    pub fn report(&mut self, raising: Raising, rank: u32, slice: &mut Slice) {
        let Raising { key, kind, blank, .. } = raising;
        let time = blank.event.time;
        self.reports += 1;
        let mut active = self.table.take(key).unwrap_or_else(|| self.raise(raising, slice));
        active.alert.count = active.alert.count.saturating_add(1);
        active.latest = (active.latest.0.max(time), self.reports);
        active.over = false;
        let evidence =
            blank.causes.last().map_or((time, None), |cause| (cause.time, cause.rule().cloned()));
        active.evidence = evidence.max(active.evidence.clone());
        match kind {
            ReportKind::Begin => active.open = true,
            _ => active.latest_moment = active.latest_moment.max(Some(time)),
        }
        let event = (active.alert.count == 1).then(|| active.announcement());
        active.tell(time, event, blank.causes.clone(), rank, slice);
        self.table.put(active);

        // The latest alert stays, however large it is.
        let is_heavy = |it: &Self| it.table.bytes() > it.memory && it.table.len() > 1;
        if self.table.len() > self.limit || is_heavy(self) {
            while self.clear_oldest(time, rank, slice) && is_heavy(self) {}
            if self.evictions.is_due(time) {
                let name =
                    format!("rules.{}", blank.event.rule().cloned().unwrap_or_default()).into();
                slice.notice(Notice::Limit { name, loss: "it has too many active alerts, and the oldest are cleared; see limits.keys and limits.memory" });
            }
        }
    }

    fn raise(&mut self, raising: Raising, slice: &mut Slice) -> CopyOnWrite<Active> {
        let time = raising.blank.event.time;
        let mut active =
            CopyOnWrite::from(Active::new(raising, &self.table.policy, self.reports, slice));
        while self.hear(time, slice) {}
        if self.suppress(&mut active, time, slice) {
            active.first.causes = raising.blank.causes.clone();
        }
        active.measure();
        self.table.enrol(&active.alert);
        if self.suppresses() {
            slice.turns.push(Turn::raised(&active.alert));
        }
        active
    }

    /// The key's report has ended.
    pub fn end(
        &mut self,
        key: &Key,
        time: Time,
        cause: Option<&Arc<Event>>,
        rank: u32,
        slice: &mut Slice,
    ) {
        let Some(mut active) = self.table.take(key) else { return };
        let was_open = std::mem::take(&mut active.open);
        let Policy { expire, has_clear, .. } = self.table.policy;
        // A device that only warns has not taken back its warning because a neighbour is calm again.
        let warned = active
            .latest_moment
            .is_some_and(|moment| moment + expire.unwrap_or(DEFAULT_EXPIRE) > time);
        if has_clear || warned || !was_open {
            self.table.put(active)
        } else {
            self.clear_unless_latched(active, time, cause, rank, slice)
        }
    }

    /// An event met `clear`. A late one says nothing against newer evidence, unless it comes from
    /// the rule that gave that evidence, which has weighed the two.
    pub fn clear_by(&mut self, key: &Key, event: &Arc<Event>, rank: u32, slice: &mut Slice) {
        let Some(active) = self.table.take(key) else { return };
        let (time, rule) = &active.evidence;
        if *time > event.time && (rule.is_none() || rule.as_ref() != event.rule()) {
            self.table.put(active)
        } else {
            self.clear_unless_latched(active, event.time, Some(event), rank, slice)
        }
    }

    /// Clears the alert whose latest report is oldest, and says whether there was one.
    pub fn clear_oldest(&mut self, time: Time, rank: u32, slice: &mut Slice) -> bool {
        self.table.take_oldest().map(|active| self.clear(active, time, None, rank, slice)).is_some()
    }

    /// Acknowledges an alert, unless somebody has. If it waited only for that, its expiry is due.
    pub fn ack(&mut self, key: &Key, signature: Signature, rank: u32, slice: &mut Slice) {
        let Some(mut active) = self.table.take(key) else { return };
        if active.alert.acked.is_none() {
            // An immediate rule raises alerts ahead of the watermark.
            let time = slice.from.max(active.alert.raised);
            (active.alert.acked, active.alert.handling.acked) =
                (Some(time), Some(signature.clone()));
            active.announce("alert.acked", time, None, Some(&signature), rank, slice);
        }
        self.table.put(active);
    }

    /// Clears an alert whatever its cause does. For a latched one that is its acknowledgement too.
    pub fn clear_by_hand(&mut self, key: &Key, signature: Signature, rank: u32, slice: &mut Slice) {
        let Some(mut active) = self.table.take(key) else { return };
        let time = slice.from.max(active.alert.raised);
        if self.table.policy.is_latched(&active) {
            (active.alert.acked, active.alert.handling.acked) =
                (Some(time), Some(signature.clone()));
        }
        active.alert.handling.cleared = Some(signature);
        self.clear(active, time, None, rank, slice);
    }

    /// A silence that was to last until this time ends sooner, so what waited for it is due again.
    pub fn lift_silence(&mut self, until: Time) {
        for key in self.table.keys(|active| active.silenced_until == Some(until)) {
            self.table.change(&key, |active| active.silenced_until = None);
        }
    }

    fn clear_unless_latched(
        &mut self,
        mut active: CopyOnWrite<Active>,
        time: Time,
        cause: Option<&Arc<Event>>,
        rank: u32,
        slice: &mut Slice,
    ) {
        if self.table.policy.is_latched(&active) {
            active.over = true;
            self.table.put(active)
        } else {
            self.clear(active, time, cause, rank, slice)
        }
    }

    fn clear(
        &mut self,
        mut active: CopyOnWrite<Active>,
        time: Time,
        cause: Option<&Arc<Event>>,
        rank: u32,
        slice: &mut Slice,
    ) {
        active.alert.cleared = Some(time.max(active.alert.raised));
        self.table.strike(&active.alert);
        let signature = active.alert.handling.cleared.as_ref();
        active.announce("alert.cleared", time, cause, signature, rank, slice);
        if self.suppresses() {
            // What a command or a change clears just after `through` is heard of before time moves.
            let heard = if slice.timing == Timing::Early { time } else { time.min(slice.through) };
            slice.turns.push(Turn::cleared(&active.alert, heard));
        }
    }

    fn suppresses(&self) -> bool {
        self.watched && !self.table.policy.shadow
    }
}

/// The key that `unless = { rule, key }` asks for, with that rule.
pub type AskedKey = (Text, Key);
