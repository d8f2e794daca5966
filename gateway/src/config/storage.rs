//! `[storage]`: how soon the journal reaches the disk, and how far back it is read again.

use super::connection::refuse;
use super::{Checked, Item, Table};
use crate::model::Duration;

/// `[storage]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// When the journal is synced.
    pub sync: SyncPolicy,
    /// The most stored input that a changed rule is warmed up on. The default holds a daily round.
    pub warm_up: Duration,
}

/// When the journal is made to survive a power cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncPolicy {
    /// Before each acknowledgement.
    Always,
    /// So often, if anything was written.
    Every(std::time::Duration),
}

impl Storage {
    pub(super) fn read(table: Table) -> Checked<Self> {
        let unused = ["keep_events", "keep_alerts", "max_size"];
        refuse(&table, &unused, "this release keeps all that it stores, and has no such limit")?;
        let mut table = table.only(&["sync", "warm_up"])?;
        Ok(Self {
            sync: table.read("sync", SyncPolicy::read)?.unwrap_or(SyncPolicy::DEFAULT),
            warm_up: table.read("warm_up", Item::duration)?.unwrap_or(Duration::DAY),
        })
    }
}

impl SyncPolicy {
    /// Seldom enough for an SD card, and often enough that a power cut costs little.
    const DEFAULT: Self = Self::Every(std::time::Duration::from_secs(1));

    fn read(sync: &Item) -> Checked<Self> {
        if sync.name()? == "always" {
            return Ok(Self::Always);
        }
        let span = sync.duration().map_err(|_| sync.mismatch(r#""always", or a duration"#))?;
        Ok(match span.micros().unsigned_abs() {
            0 => Self::Always,
            micros => Self::Every(std::time::Duration::from_micros(micros)),
        })
    }
}
