//! `[storage]`: how much is kept and for how long, how soon the journal reaches the disk, and how
//! far back it is read again.

use super::{Checked, Item, Table};
use crate::model::Duration;

/// `[storage]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// How long input and derived events are kept. The default lets one look into last week.
    pub keep_events: Duration,
    /// How long an alert is kept after it has cleared. The default spans a yearly audit.
    pub keep_alerts: Duration,
    /// The most bytes in the data folder. The default suits a small SD card.
    pub max_size: u64,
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

impl Default for Storage {
    fn default() -> Self {
        Self {
            keep_events: Duration::from_secs(7 * 86_400),
            keep_alerts: Duration::from_secs(400 * 86_400),
            max_size: 1_000_000_000,
            sync: SyncPolicy::DEFAULT,
            warm_up: Duration::DAY,
        }
    }
}

impl Storage {
    /// The least `max_size`. The plugins, compiled, take a good part of it.
    pub const MIN_SIZE: u64 = 32_000_000;

    pub(super) fn read(table: Table) -> Checked<Self> {
        let mut table =
            table.only(&["keep_events", "keep_alerts", "max_size", "sync", "warm_up"])?;
        let default = Self::default();
        Ok(Self {
            keep_events: table.read("keep_events", keep)?.unwrap_or(default.keep_events),
            keep_alerts: table.read("keep_alerts", keep)?.unwrap_or(default.keep_alerts),
            max_size: table.read("max_size", max_size)?.unwrap_or(default.max_size),
            sync: table.read("sync", SyncPolicy::read)?.unwrap_or(default.sync),
            warm_up: table.read("warm_up", Item::duration)?.unwrap_or(default.warm_up),
        })
    }
}

/// Whoever writes 0 may mean no limit, and would lose everything.
fn keep(item: &Item) -> Checked<Duration> {
    let none = || item.mismatch(r#"more than 0; for no limit, write "36500d""#);
    Some(item.duration()?).filter(|span| *span > Duration::ZERO).ok_or_else(none)
}

fn max_size(item: &Item) -> Checked<u64> {
    let too_small = || item.mismatch(&format!("at least {}MB", Storage::MIN_SIZE / 1_000_000));
    Some(item.size()?).filter(|size| *size >= Storage::MIN_SIZE).ok_or_else(too_small)
}

impl SyncPolicy {
    /// Seldom enough for an SD card, and often enough that a power cut costs little.
    const DEFAULT: Self = Self::Every(std::time::Duration::from_secs(1));

    fn read(sync: &Item) -> Checked<Self> {
        if sync.name().is_ok_and(|name| name == "always") {
            return Ok(Self::Always);
        }
        let span = sync.duration().map_err(|_| sync.mismatch(r#""always", or a duration"#))?;
        Ok(match span.micros().unsigned_abs() {
            0 => Self::Always,
            micros => Self::Every(std::time::Duration::from_micros(micros)),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::config::Config;
    use crate::model::Document;

    #[test]
    fn a_wrong_value_says_what_to_write() {
        for (line, advice) in [
            ("keep_alerts = '0s'", "for no limit"),
            ("keep_events = '0d'", "for no limit"),
            ("max_size = '1MB'", "at least 32MB"),
            ("sync = true", r#""always", or a duration"#),
        ] {
            let file = Document { name: "weir.toml".to_owned(), text: format!("storage.{line}") };
            let error = Config::parse(&[file]).unwrap_err().to_string();
            assert!(error.contains(advice), "{error}");
        }
    }
}
