//! Tells the operator how the data folder fares, once for each trouble and not again and again.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::info;

use crate::config::Storage;
use crate::daemon::bell::{Bell, Call};
use crate::model::{self, Notice, Severity};
use crate::store::{Findings, Sizes, StoreError};

/// The keys of the alerts.
const DISK: &str = "disk";
const LOST: &str = "lost";
const FREE: &str = "free space";
const OUTBOX: &str = "outbox";
const EXCESS: &str = "max_size";
const ALERTS: &str = "keep_alerts";
const WARM_UP: &str = "warm_up";
const PRUNING: &str = "pruning";

/// Trouble that lasts is told again so often, which keeps its one alert active.
const REMIND_EVERY: Duration = Duration::from_secs(Notice::REPEAT.micros() as u64 / 1_000_000);

/// A disk is back once it has worked so long, and a folder too large once it has stayed so.
const SETTLED: Duration = Duration::from_secs(3);

pub struct Herald {
    runner: Arc<Bell>,
    storage: Storage,
    /// When each trouble that is not over was last told.
    told: BTreeMap<&'static str, Instant>,
    /// The last commit failed.
    is_failing: bool,
    last_failure: Option<Instant>,
    too_large_since: Option<Instant>,
    asked_for_checkpoint: Option<Instant>,
    /// The records, and the outputs and messages, that were given up and are yet to be told.
    lost: (u64, u64),
    dropped_alerts: u64,
}

impl Herald {
    pub fn new(runner: Arc<Bell>, storage: Storage, dropped_alerts: u64) -> Self {
        Self {
            runner,
            storage,
            told: BTreeMap::new(),
            is_failing: false,
            // So that an alert of the run before is cleared too.
            last_failure: Some(Instant::now()),
            too_large_since: None,
            asked_for_checkpoint: None,
            lost: (0, 0),
            dropped_alerts,
        }
    }

    pub fn is_failing(&self) -> bool {
        self.is_failing
    }

    /// Whether the disk has worked for long enough that its alert is cleared.
    pub fn is_settled(&self) -> bool {
        self.last_failure.is_none()
    }

    pub fn failed(&mut self, error: &StoreError) {
        (self.is_failing, self.last_failure) = (true, Some(Instant::now()));
        self.tell(DISK, Severity::Critical, || {
            format!(
                "the data folder cannot be written: {error}. Alerts go on, but until the disk is \
                 back, a restart loses all that has happened meanwhile"
            )
        });
    }

    pub fn lose(&mut self, records: u64, outputs: u64) {
        self.lost = (self.lost.0 + records, self.lost.1 + outputs);
    }

    pub fn made_way(&mut self) {
        self.tell(FREE, Severity::Warning, || {
            "the disk is full, so the oldest input is removed before its time; make room on it, or \
             lower storage.max_size"
                .to_owned()
        });
    }

    pub fn lost_upstream(&mut self, dropped: u64) {
        self.tell(Notice::UPSTREAM, Severity::Critical, || {
            format!(
                "the outbox for the gateway above is full, and {dropped} outputs will never reach \
                 it; `weir events` lists them here"
            )
        });
    }

    /// All is committed, and the broker's outbox has by now dropped so many alerts.
    pub fn stored(&mut self, dropped_alerts: u64) {
        if std::mem::take(&mut self.is_failing) || self.lost.0 > 0 {
            // The journal may have a hole, which no recovery should have to cross.
            self.runner.call(Call::Checkpoint);
        }
        if let (records, outputs) = std::mem::take(&mut self.lost)
            && records + outputs > 0
        {
            self.told.remove(LOST);
            self.tell(LOST, Severity::Warning, || {
                format!(
                    "while the disk failed, the memory ran out: {records} records are missing from \
                     the journal, and {outputs} outputs were not stored or not sent"
                )
            });
        }
        if self.last_failure.take_if(|last| last.elapsed() >= SETTLED).is_some() {
            self.told.remove(DISK).inspect(|_| info!("the data folder can be written again"));
            self.runner.call(Call::Mended(Notice::STORAGE, DISK.into()));
        }
        if dropped_alerts > std::mem::replace(&mut self.dropped_alerts, dropped_alerts) {
            self.tell(OUTBOX, Severity::Critical, || {
                "the broker has been away so long that the oldest alerts in its outbox are dropped; \
                 `weir alerts` lists them"
                    .to_owned()
            });
        }
    }

    /// Acts on what a step of pruning has found, and says whether another is due at once.
    pub fn found(&mut self, findings: Findings) -> bool {
        let Findings { more, wants_checkpoint, took_alerts, input_left, excess, damage } = findings;
        let Storage { keep_alerts, warm_up, max_size, .. } = self.storage;
        let max_size = megabytes(max_size);
        damage.into_iter().for_each(|notice| self.runner.tell(notice));
        self.mended(PRUNING);
        self.asked_for_checkpoint.take_if(|asked| asked.elapsed() >= Duration::from_secs(1));
        if wants_checkpoint && self.asked_for_checkpoint.is_none() {
            self.asked_for_checkpoint = Some(Instant::now());
            self.runner.call(Call::Checkpoint);
        }
        if took_alerts {
            self.tell(ALERTS, Severity::Warning, || {
                format!(
                    "storage.max_size ({max_size}) is too small for {keep_alerts} of alerts, so the \
                     oldest cleared ones are removed early; raise it, or lower storage.keep_alerts"
                )
            });
        }
        if let Some(left) = input_left {
            let left = model::Duration::from_secs(left.secs() as i64);
            self.tell(WARM_UP, Severity::Warning, || {
                format!(
                    "storage.max_size ({max_size}) holds only {left} of input, so a changed rule is \
                     not warmed up on {warm_up}; raise it, or lower storage.warm_up"
                )
            });
        }
        match excess {
            Some(sizes) => self.too_large(sizes),
            None if more => {}
            None => {
                self.too_large_since = None;
                self.mended(EXCESS);
            }
        }
        more
    }

    pub fn cannot_prune(&mut self, error: &StoreError) {
        if !self.is_failing {
            self.tell(PRUNING, Severity::Warning, || {
                format!("what is old cannot be removed: {error}")
            });
        }
    }

    fn too_large(&mut self, Sizes { journal, history, others }: Sizes) {
        // A checkpoint is asked for first, and gets its time.
        if self.too_large_since.get_or_insert_with(Instant::now).elapsed() < 2 * SETTLED {
            return;
        }
        let [max_size, journal, history, others] =
            [self.storage.max_size, journal, history, others].map(megabytes);
        self.tell(EXCESS, Severity::Warning, || {
            format!(
                "the data folder is larger than storage.max_size ({max_size}), and removing more \
                 could cost an alarm: {journal} are input that the rules or a checkpoint have yet \
                 to reach, {history} the history with its active alerts, and {others} checkpoints, \
                 plugins, revisions and damaged/"
            )
        });
    }

    fn tell(&mut self, key: &'static str, severity: Severity, message: impl FnOnce() -> String) {
        if self.told.get(key).is_none_or(|told| told.elapsed() >= REMIND_EVERY) {
            self.told.insert(key, Instant::now());
            let (rule, about) = (Notice::STORAGE, key.into());
            self.runner.tell(Notice::Trouble { rule, about, severity, message: message() });
        }
    }

    fn mended(&mut self, key: &'static str) {
        if self.told.remove(key).is_some() {
            self.runner.call(Call::Mended(Notice::STORAGE, key.into()));
        }
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{}MB", (bytes + 500_000) / 1_000_000)
}
