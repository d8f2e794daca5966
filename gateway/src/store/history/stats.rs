//! Counts of alerts, made a page at a time and added up by whoever asks.

use std::collections::BTreeMap;

use redb::ReadTransaction;
use serde::{Deserialize, Serialize};

use super::index::Order;
use super::{Cursor, Fault, Filter, alerts};
use crate::model::{Alert, Duration, Severity, Text, Time};

/// How many alerts a group has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each counts the alerts that are so")]
pub struct Tally {
    pub critical: u64,
    pub warning: u64,
    pub info: u64,
    pub active: u64,
    pub unacked: u64,
    pub suppressed: u64,
    /// The reports that they stand for.
    pub reports: u64,
}

impl Tally {
    /// All of its alerts.
    pub fn alerts(&self) -> u64 {
        self.critical + self.warning + self.info
    }

    fn of(alert: &Alert) -> Self {
        Self {
            critical: (alert.severity == Severity::Critical).into(),
            warning: (alert.severity == Severity::Warning).into(),
            info: (alert.severity == Severity::Info).into(),
            active: alert.cleared.is_none().into(),
            unacked: alert.acked.is_none().into(),
            suppressed: alert.suppressed.into(),
            reports: alert.count,
        }
    }

    fn add(&mut self, other: Self) {
        self.critical += other.critical;
        self.warning += other.warning;
        self.info += other.info;
        self.active += other.active;
        self.unacked += other.unacked;
        self.suppressed += other.suppressed;
        self.reports += other.reports;
    }
}

/// How long alerts waited for something. Each wait is cut to three digits of milliseconds, so a
/// million of them take a few thousand entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Waits {
    by_millis: BTreeMap<i64, u64>,
    longest: Option<Duration>,
}

impl Waits {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.by_millis.values().sum()
    }

    /// The shortest wait that so many percent did not exceed, less at most a hundredth.
    pub fn percentile(&self, percent: u64) -> Option<Duration> {
        let (rank, mut seen) = ((self.count() * percent).div_ceil(100), 0);
        let (&millis, _) = self.by_millis.iter().find(|&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(Duration::from_millis(millis))
    }

    /// The longest, exactly.
    pub fn longest(&self) -> Option<Duration> {
        self.longest
    }

    fn note(&mut self, wait: Duration) {
        let wait = wait.max(Duration::ZERO);
        let millis = wait.micros() / 1_000;
        let unit = 10_i64.pow(millis.max(1).ilog10().saturating_sub(2));
        *self.by_millis.entry(millis - millis % unit).or_default() += 1;
        self.longest = self.longest.max(Some(wait));
    }

    fn add(&mut self, other: Self) {
        for (millis, count) in other.by_millis {
            *self.by_millis.entry(millis).or_default() += count;
        }
        self.longest = self.longest.max(other.longest);
    }
}

/// What is known of some alerts as a whole.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    /// All of them.
    pub total: Tally,
    /// By the start of the bucket in which they were raised.
    pub buckets: BTreeMap<Time, Tally>,
    /// By rule.
    pub rules: BTreeMap<Text, Tally>,
    /// By zone.
    pub zones: BTreeMap<Option<Text>, Tally>,
    /// From being raised to being acknowledged.
    pub until_acked: Waits,
    /// From being raised to clearing.
    pub until_cleared: Waits,
}

impl Stats {
    /// Adds those of other alerts.
    pub fn add(&mut self, other: Self) {
        fn merge<K: Ord>(groups: &mut BTreeMap<K, Tally>, more: BTreeMap<K, Tally>) {
            more.into_iter().for_each(|(name, tally)| groups.entry(name).or_default().add(tally));
        }
        self.total.add(other.total);
        merge(&mut self.buckets, other.buckets);
        merge(&mut self.rules, other.rules);
        merge(&mut self.zones, other.zones);
        self.until_acked.add(other.until_acked);
        self.until_cleared.add(other.until_cleared);
    }

    fn note(&mut self, alert: Alert, starts: &[Time]) {
        let tally = Tally::of(&alert);
        self.total.add(tally);
        if let Some(&start) = starts[..starts.partition_point(|&at| at <= alert.raised)].last() {
            self.buckets.entry(start).or_default().add(tally);
        }
        self.rules.entry(alert.rule).or_default().add(tally);
        self.zones.entry(alert.zone).or_default().add(tally);
        alert.acked.into_iter().for_each(|at| self.until_acked.note(at - alert.raised));
        alert.cleared.into_iter().for_each(|at| self.until_cleared.note(at - alert.raised));
    }
}

/// The stats of one page of alerts, and where the next starts.
pub fn page(
    transaction: &ReadTransaction,
    filter: &Filter,
    starts: &[Time],
    from: Option<Cursor>,
) -> Result<(Box<Stats>, Option<Cursor>), Fault> {
    let mut stats = Box::<Stats>::default();
    let note = |alert| stats.note(alert, starts);
    let next = alerts::scan(transaction, filter, Order::NewestFirst, from, usize::MAX, note)?;
    Ok((stats, next))
}
