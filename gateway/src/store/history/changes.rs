//! The log of what happened to alerts, so that whoever looks now and then misses nothing.

use redb::{ReadTransaction, ReadableTable, Table, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use super::alerts::{ALERTS, PAGE_SIZE, Place};
use super::{Fault, Filter};
use crate::model::{Alert, AlertChange, Handling, Severity, Time};
use crate::store::codec;

/// Each [`Entry`] by its number.
pub const CHANGES: TableDefinition<u64, &[u8]> = TableDefinition::new("alert_changes");

/// Something that happens to an alert. A further report that is only counted is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// It came to be, announced or suppressed.
    Raised,
    /// It is suppressed no longer.
    Announced,
    /// It had been announced, and is suppressed now.
    Suppressed,
    /// It was announced again, or got another severity.
    Escalated,
    /// Somebody has acknowledged it.
    Acked,
    /// It is over.
    Cleared,
}

impl ChangeKind {
    /// Its name, as commands print it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Raised => "raised",
            Self::Announced => "announced",
            Self::Suppressed => "suppressed",
            Self::Escalated => "escalated",
            Self::Acked => "acked",
            Self::Cleared => "cleared",
        }
    }
}

/// What happened to an alert.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    /// What.
    pub kind: ChangeKind,
    /// When, unless the change made no event and the alert does not say.
    pub time: Option<Time>,
    /// The alert just after it.
    pub alert: Alert,
}

/// A place in the log of changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark(u64);

/// A part of the log of changes.
#[derive(Debug, Serialize, Deserialize)]
pub struct ChangePage {
    /// The changes, in the order in which they were made.
    pub changes: Vec<Change>,
    /// Where the log goes on, or will.
    pub next: Bookmark,
    /// Whether it already does.
    pub more: bool,
}

/// A change, with those fields of its alert that do not stay as they were raised.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub kind: ChangeKind,
    pub time: Option<Time>,
    pub place: Place,
    state: (Severity, u64, bool, Option<Time>, Option<Time>),
    #[serde(default, skip_serializing_if = "is_default")]
    handling: Handling,
}

fn is_default(handling: &Handling) -> bool {
    *handling == Handling::default()
}

pub struct Changes<'t> {
    table: Table<'t, u64, &'static [u8]>,
    next: u64,
}

impl<'t> Changes<'t> {
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, Fault> {
        let table = transaction.open_table(CHANGES)?;
        Ok(Self { next: end(&table)?, table })
    }

    /// Notes what tells an alert from what it was before.
    pub fn add(
        &mut self,
        place: Place,
        before: Option<&Alert>,
        change: &AlertChange,
    ) -> Result<(), Fault> {
        let Alert { severity, count, suppressed, acked, cleared, ref handling, .. } = change.alert;
        for (kind, time) in differences(before, change) {
            let state = (severity, count, suppressed, acked, cleared);
            let entry = Entry { kind, time, place, state, handling: handling.clone() };
            self.table.insert(self.next, &*codec::encode(&entry)?)?;
            self.next += 1;
        }
        Ok(())
    }
}

fn differences(
    before: Option<&Alert>,
    AlertChange { alert, event, .. }: &AlertChange,
) -> impl Iterator<Item = (ChangeKind, Option<Time>)> {
    let was = |test: &dyn Fn(&Alert) -> bool| before.is_some_and(test);
    let time = event.as_ref().map(|event| event.time);
    let (is_active, is_heard) = (alert.cleared.is_none(), !alert.suppressed);
    let is_escalated = event.as_ref().is_some_and(|event| event.kind == "alert.escalated")
        || was(&|before| before.severity != alert.severity);
    let is_released = is_active && is_heard && was(&|before| before.suppressed);
    let is_acked = alert.acked.is_some() && !was(&|before| before.acked.is_some());
    let all = [
        (ChangeKind::Raised, Some(alert.raised), before.is_none()),
        (ChangeKind::Announced, alert.handling.released.or(time), is_released),
        (ChangeKind::Suppressed, time, is_active && !is_heard && was(&|before| !before.suppressed)),
        (ChangeKind::Escalated, time, is_escalated),
        (ChangeKind::Acked, alert.acked, is_acked),
        (
            ChangeKind::Cleared,
            alert.cleared,
            !is_active && !was(&|before| before.cleared.is_some()),
        ),
    ];
    all.into_iter().filter_map(|(kind, time, happened)| happened.then_some((kind, time)))
}

/// The changes from a bookmark on. Without one there are none, and the page says where the log ends.
pub fn page(
    transaction: &ReadTransaction,
    filter: &Filter,
    from: Option<Bookmark>,
) -> Result<ChangePage, Fault> {
    let (log, alerts) = (transaction.open_table(CHANGES)?, transaction.open_table(ALERTS)?);
    let end = end(&log)?;
    // A bookmark past the end is of a history that has been replaced.
    let start = from.map_or(end, |Bookmark(number)| if number > end { 0 } else { number });
    let (mut changes, mut size) = (Vec::new(), 0);
    for entry in log.range(start..)? {
        let (number, bytes) = entry?;
        if size >= PAGE_SIZE {
            return Ok(ChangePage { changes, next: Bookmark(number.value()), more: true });
        }
        let Entry { kind, time, place, state, handling } = codec::decode(bytes.value())?;
        size += bytes.value().len();
        // An alert goes with the entry of its clearing, which need not be its last.
        let Some(stored) = alerts.get(place)? else { continue };
        size += stored.value().len();
        let (severity, count, suppressed, acked, cleared) = state;
        let now = codec::decode(stored.value())?;
        let alert = Alert { severity, count, suppressed, acked, cleared, handling, ..now };
        // Whoever watches the active alerts must hear that one is active no longer.
        let filter = Filter {
            active: filter.active && kind != ChangeKind::Cleared,
            unacked: filter.unacked && kind != ChangeKind::Acked,
            ..filter.clone()
        };
        if filter.admits(&alert) {
            changes.push(Change { kind, time, alert });
        }
    }
    Ok(ChangePage { changes, next: Bookmark(end), more: false })
}

fn end(log: &impl ReadableTable<u64, &'static [u8]>) -> Result<u64, Fault> {
    Ok(log.last()?.map_or(0, |(number, _)| number.value() + 1))
}
