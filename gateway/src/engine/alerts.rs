//! The active alerts of one rule: raised, counted and cleared.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::reporter::Blank;
use super::slice::Slice;
use crate::config::Outputs;
use crate::model::plugin::ReportKind;
use crate::model::{
    Alert, AlertChange, Duration, Event, Key, Notice, Output, Reminder, Severity, Text, Time,
};

/// How long an alert lasts after its latest report when nothing else can clear it.
const DEFAULT_EXPIRE: Duration = Duration::from_secs(300);

/// A rule's active alerts.
#[derive(Debug, Default)]
pub struct Alerts {
    severity: Severity,
    description: Option<Text>,
    expire: Option<Duration>,
    /// It has a `clear`, which takes the place of the report's end.
    has_clear: bool,
    shadow: bool,
    limit: usize,
    active: HashMap<Key, Box<Active>>,
    /// By time, and then in the order of the reports that set them.
    expiries: BTreeMap<(Time, u64), Key>,
    /// In the order of their latest reports.
    by_age: BTreeMap<u64, Key>,
    reports: u64,
    evictions: Reminder,
}

#[derive(Debug)]
struct Active {
    alert: Alert,
    /// The fields and data of its first report.
    first: Blank,
    /// The time of its latest report, and the ordinal of the last one to come.
    latest: (Time, u64),
    /// The time of its latest report that has no end.
    latest_moment: Option<Time>,
    /// The time of the latest event behind any of its reports, and the rule that made that event.
    evidence: (Time, Option<Text>),
    /// The end of a report is still to come.
    open: bool,
}

impl Alerts {
    pub fn new(outputs: &Outputs, limit: usize) -> Self {
        let Some(alert) = &outputs.alert else { return Self::default() };
        let (description, shadow) = (outputs.description.clone(), outputs.shadow);
        Self {
            severity: alert.severity,
            description,
            expire: alert.expire,
            has_clear: !alert.clear.is_empty(),
            shadow,
            limit,
            ..Self::default()
        }
    }

    pub fn active(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.by_age
            .values()
            .filter_map(|key| self.active.get(key))
            .map(|active| (&active.alert, active.announcement()))
    }

    pub fn next_expiry(&self) -> Option<Time> {
        self.expiries.first_key_value().map(|((time, _), _)| *time)
    }

    /// Takes over the alerts that can still clear, and leaves the rest with `old`.
    pub fn succeed(&mut self, old: &mut Self, same_state: bool, same_keys: bool) {
        self.reports = old.reports;
        for key in old.by_age.values().cloned().collect::<Vec<_>>() {
            let can_clear = |active: &Active| {
                same_state || (self.has_clear && same_keys) || self.expiry(active).is_some()
            };
            if old.active.get(&key).is_some_and(|active| can_clear(active))
                && let Some(active) = old.take(&key)
            {
                self.put(active);
            }
        }
    }

    /// Raises an alert for a report, or counts the report to the one that is active.
    pub fn report(
        &mut self,
        key: &Key,
        kind: ReportKind,
        blank: &Blank,
        message: &Text,
        rank: u32,
        slice: &mut Slice,
    ) {
        let time = blank.event.time;
        let mut active = self.take(key).unwrap_or_else(|| self.raise(key, blank, message, slice));
        self.reports += 1;
        active.alert.count += 1;
        active.latest = (active.latest.0.max(time), self.reports);
        let evidence =
            blank.causes.last().map_or((time, None), |cause| (cause.time, cause.rule().cloned()));
        active.evidence = evidence.max(active.evidence);
        match kind {
            ReportKind::Begin => active.open = true,
            _ => active.latest_moment = active.latest_moment.max(Some(time)),
        }
        let event = (active.alert.count == 1).then(|| active.announcement());
        announce(&active.alert, event, blank, rank, slice);
        self.put(active);

        if self.active.len() > self.limit {
            self.clear_oldest(time, rank, slice);
            if self.evictions.is_due(time) {
                let name =
                    format!("rules.{}", blank.event.rule().cloned().unwrap_or_default()).into();
                slice.notice(Notice::Limit { name, loss: "it has too many active alerts, and the oldest are cleared; see limits.keys" });
            }
        }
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
        let Some(mut active) = self.take(key) else { return };
        let was_open = std::mem::take(&mut active.open);
        // A device that only warns has not taken back its warning because a neighbour is calm again.
        let warned = active
            .latest_moment
            .is_some_and(|moment| moment + self.expire.unwrap_or(DEFAULT_EXPIRE) > time);
        if self.has_clear || warned || !was_open {
            self.put(active)
        } else {
            clear(active, time, cause, rank, slice)
        }
    }

    /// An event met `clear`. A late one says nothing against newer evidence, unless it comes from
    /// the rule that gave that evidence, which has weighed the two.
    pub fn clear_by(&mut self, key: &Key, event: &Arc<Event>, rank: u32, slice: &mut Slice) {
        let stands = |(time, rule): &(Time, Option<Text>)| {
            *time > event.time && (rule.is_none() || rule.as_ref() != event.rule())
        };
        if self.active.get(key).is_some_and(|active| !stands(&active.evidence))
            && let Some(active) = self.take(key)
        {
            clear(active, event.time, Some(event), rank, slice);
        }
    }

    /// Clears what expires before a moment in stream order. A late or early one moves no time on.
    pub fn expire_before(&mut self, time: Time, rank: u32, slice: &mut Slice) {
        if slice.in_order() {
            self.expire_through(time - Duration::TICK, rank, slice);
        }
    }

    pub fn expire_through(&mut self, through: Time, rank: u32, slice: &mut Slice) {
        while let Some(due) = self.expiries.first_entry().filter(|due| due.key().0 <= through) {
            let ((time, _), key) = due.remove_entry();
            // A change of configuration can move an expiry into the past.
            let time = if slice.in_order() { time.max(slice.from) } else { time };
            self.take(&key).into_iter().for_each(|active| clear(active, time, None, rank, slice));
        }
    }

    /// Clears the alert whose latest report is oldest, and says whether there was one.
    pub fn clear_oldest(&mut self, time: Time, rank: u32, slice: &mut Slice) -> bool {
        let oldest = self.by_age.pop_first().and_then(|(_, key)| self.take(&key));
        oldest.map(|active| clear(active, time, None, rank, slice)).is_some()
    }

    fn raise(&self, key: &Key, blank: &Blank, message: &Text, slice: &mut Slice) -> Active {
        let mut first = blank.clone();
        first.event.kind = "alert.raised".into();
        slice.identify(&mut first.event);
        let Event { id, zone, subject, time, .. } = &first.event;
        let alert = Alert {
            id: id.clone(),
            rule: first.event.rule().cloned().unwrap_or_default(),
            key: key.clone(),
            severity: self.severity,
            message: message.clone(),
            description: self.description.clone(),
            zone: zone.clone(),
            subject: subject.clone(),
            raised: *time,
            cleared: None,
            acked: None,
            suppressed: self.shadow,
            count: 0,
            handling: Default::default(),
        };
        first.causes = [].into();
        Active {
            latest: (alert.raised, 0),
            alert,
            first,
            latest_moment: None,
            evidence: (Time::MIN, None),
            open: false,
        }
    }

    fn expiry(&self, active: &Active) -> Option<(Time, u64)> {
        let (latest, ordinal) = active.latest;
        let by_default = || {
            (!self.has_clear && !active.open)
                .then(|| active.latest_moment.unwrap_or(latest) + DEFAULT_EXPIRE)
        };
        Some((self.expire.map(|expire| latest + expire).or_else(by_default)?, ordinal))
    }

    fn put(&mut self, active: Active) {
        let key = active.alert.key.clone();
        self.expiries.extend(self.expiry(&active).map(|expiry| (expiry, key.clone())));
        self.by_age.insert(active.latest.1, key.clone());
        self.active.insert(key, Box::new(active));
    }

    fn take(&mut self, key: &Key) -> Option<Active> {
        let active = *self.active.remove(key)?;
        self.expiry(&active).and_then(|expiry| self.expiries.remove(&expiry));
        self.by_age.remove(&active.latest.1);
        Some(active)
    }
}

impl Active {
    /// Its `alert.raised` event, with the count so far.
    fn announcement(&self) -> Event {
        Event { data: self.alert.data(&self.first.event.data), ..self.first.event.clone() }
    }
}

fn clear(mut active: Active, time: Time, cause: Option<&Arc<Event>>, rank: u32, slice: &mut Slice) {
    active.alert.cleared = Some(time.max(active.alert.raised));
    let blank = active.first.again(time, cause);
    let mut event = Event {
        kind: "alert.cleared".into(),
        data: active.alert.data(&blank.event.data),
        ..blank.event.clone()
    };
    slice.identify(&mut event);
    announce(&active.alert, Some(event), &blank, rank, slice);
}

fn announce(alert: &Alert, event: Option<Event>, blank: &Blank, rank: u32, slice: &mut Slice) {
    let place = slice.place(blank.event.time, rank);
    let change = AlertChange {
        alert: alert.clone(),
        event: event.map(Arc::new),
        causes: blank.causes.clone(),
    };
    slice.outputs.push((place, Output::Alert(change.into())));
}
