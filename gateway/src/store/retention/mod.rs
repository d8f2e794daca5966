//! Keeps a data folder within `keep_events`, `keep_alerts` and `max_size`, a bounded step at a time.

mod calendar;
mod input;
mod room;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub(super) use self::calendar::Calendar;
use self::input::{Input, Removal};
use self::room::Room;
use super::checkpoint::Checkpoints;
use super::{History, JournalHandle, StoreError, backup, damage, file};
use crate::config::Storage;
use crate::model::{Duration, Notice, Time};

/// In parts of `max_size`: a segment; what stays free for the input between two steps; what the
/// history leaves to the journal, and at least gets; and all outboxes together.
const SEGMENT: u64 = 64;
const SLACK: u64 = 16;
const RESERVE: u64 = 4;
const OUTBOXES: u64 = 12;

/// What has expired goes within about this part of its time.
const DELAY: i64 = 16;

/// How often the files that seldom change are measured.
const SURVEY_EVERY: std::time::Duration = std::time::Duration::from_secs(10);

/// The most segments that a step removes.
const SEGMENTS_A_STEP: usize = 16;

/// What a step has found.
#[derive(Debug, Default)]
pub struct Findings {
    /// Another step has more to do at once.
    pub more: bool,
    /// Input should go that a recovery needs, until there is a newer checkpoint.
    pub wants_checkpoint: bool,
    /// `max_size` has taken alerts before their time.
    pub took_alerts: bool,
    /// `max_size` has taken input, and left only this much, which is less than `warm_up`.
    pub input_left: Option<Duration>,
    /// The folder is larger than `max_size`, and nothing more may go.
    pub excess: Option<Sizes>,
    /// Segments were found damaged.
    pub damage: Vec<Notice>,
}

/// The bytes in a data folder.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Sizes {
    pub journal: u64,
    pub history: u64,
    pub others: u64,
}

/// The limits of one data folder, and how far they are met.
pub struct Retention {
    storage: Storage,
    folder: PathBuf,
    input: Input,
    room: Room,
    /// The time of the journal's last record, and when that was seen.
    latest: Option<(Time, Instant)>,
    /// The time at which the history last had nothing that had expired.
    aged: Option<Time>,
    /// The bytes outside the journal, the history and the checkpoints, and when they were measured.
    surveyed: Option<(u64, Instant)>,
}

impl Retention {
    /// Also fits the segments and the outboxes to the limits.
    pub fn new(
        storage: Storage,
        folder: &Path,
        journal: &JournalHandle,
        history: &mut History,
    ) -> Self {
        let span = delay(storage.keep_events).min(Duration::DAY);
        journal.limit_segments(storage.max_size / SEGMENT, span);
        history.outbox_room = storage.max_size / OUTBOXES;
        let (folder, input) = (folder.to_owned(), Input::new(journal.clone()));
        Self {
            storage,
            folder,
            input,
            room: Room::default(),
            latest: None,
            aged: None,
            surveyed: None,
        }
    }

    /// By how many bytes the journal may grow until the next step.
    pub fn stride(&self) -> u64 {
        self.storage.max_size / SEGMENT
    }

    /// Takes a step. A history that needs mending is left alone.
    pub fn step(&mut self, history: &mut History) -> Result<Findings, StoreError> {
        let mut found = Findings { damage: self.preserve_damage(), ..Findings::default() };
        let now = self.now()?;
        if let Some(now) = now {
            let first = || self.input.journal.first_time().ok().flatten().unwrap_or(now);
            history.calendar.get_or_insert_with(|| Calendar::new(first())).advance(now);
        }
        let (max_size, (others, draft)) = (self.storage.max_size, self.others());
        let room = (max_size - max_size / SLACK).saturating_sub(others + draft);
        let share = room.saturating_sub(max_size / RESERVE).max(max_size / RESERVE);
        let is_sound = !history.needs_mending();
        let claim = if is_sound { self.room.plan(history, share)? } else { history.file_size() };
        let cutoff = history.calendar.map(|it| it.cutoff(self.storage.keep_events));
        self.trim_input(room.saturating_sub(claim), cutoff, now, &mut found)?;
        if is_sound && !found.more {
            found.more = self.room.step(history)? || self.age(history, now)?;
        }
        found.took_alerts = std::mem::take(&mut self.room.took_alerts);
        let sizes = Sizes { journal: self.input.size(), history: history.file_size(), others };
        let is_over = sizes.journal + sizes.history + others > max_size;
        found.excess = (is_over && !found.more).then_some(sizes);
        Ok(found)
    }

    /// Removes the oldest input whatever its age, for a disk that is full. Says whether there was any.
    pub fn make_way(&mut self) -> bool {
        matches!(
            self.input.remove_oldest(Checkpoints::of(&self.folder).oldest()),
            Ok(Removal::Done)
        )
    }

    fn trim_input(
        &mut self,
        room: u64,
        cutoff: Option<Time>,
        now: Option<Time>,
        found: &mut Findings,
    ) -> Result<(), StoreError> {
        for _ in 0..SEGMENTS_A_STEP {
            let is_early = self.input.size() > room;
            if !is_early && !cutoff.map_or(Ok(false), |cutoff| self.input.has_expired(cutoff))? {
                return Ok(());
            }
            found.damage.extend(self.preserve_damage());
            let removal = self.input.remove_oldest(Checkpoints::of(&self.folder).oldest())?;
            if removal != Removal::Done {
                found.wants_checkpoint = removal == Removal::Needed;
                return Ok(());
            }
            if is_early && let Some((now, first)) = now.zip(self.input.journal.first_time()?) {
                let wanted = self.storage.warm_up.min(self.storage.keep_events);
                found.input_left = Some(now - first).filter(|left| *left < wanted);
            }
        }
        found.more = true;
        Ok(())
    }

    /// Removes some of what has expired from the history, and says whether there is more.
    fn age(&mut self, history: &mut History, now: Option<Time>) -> Result<bool, StoreError> {
        let Some((now, calendar)) = now.zip(history.calendar) else { return Ok(false) };
        let Storage { keep_events, keep_alerts, .. } = self.storage;
        let pause = delay(keep_events.min(keep_alerts)).min(Duration::from_secs(600));
        if self.aged.is_some_and(|aged| (now - aged).abs() < pause) {
            return Ok(false);
        }
        let events = history.remove_events(calendar.cutoff(keep_events), u64::MAX)?;
        let alerts = history.remove_alerts(Some(calendar.cutoff(keep_alerts)), u64::MAX)?;
        history.turnover += events.bytes + alerts.bytes;
        let more = events.more || alerts.more;
        self.aged = (!more).then_some(now);
        Ok(more)
    }

    /// The time of the journal, which on a silent site goes on from its last record.
    fn now(&mut self) -> Result<Option<Time>, StoreError> {
        let latest = match (self.input.journal.latest(), self.latest) {
            (None, None) => self.input.journal.last_time()?,
            (latest, known) => latest.or(known.map(|(time, _)| time)),
        };
        self.latest.take_if(|(known, _)| Some(*known) != latest);
        Ok(latest.map(|latest| {
            let silence = self.latest.get_or_insert_with(|| (latest, Instant::now())).1.elapsed();
            latest + Duration::from_secs(silence.as_secs() as i64)
        }))
    }

    /// The bytes beside the journal and the history, and those that the next checkpoint takes while
    /// it is being written.
    fn others(&mut self) -> (u64, u64) {
        self.surveyed.take_if(|(_, when)| when.elapsed() >= SURVEY_EVERY);
        let (rest, _) = *self.surveyed.get_or_insert_with(|| {
            let apart = ["journal", "history.redb", "checkpoints"];
            let rest = file::entries(&self.folder)
                .filter(|it| !apart.iter().any(|name| it.file_name() == *name))
                .filter(|it| !it.file_name().to_string_lossy().starts_with(backup::REPLACED));
            (rest.map(|entry| file::size(&entry.path())).sum(), Instant::now())
        });
        let checkpoints = Checkpoints::of(&self.folder).list();
        let sizes = || checkpoints.iter().rev().take(2).map(|(_, path)| file::size(path));
        (rest + sizes().sum::<u64>(), sizes().max().unwrap_or_default())
    }

    fn preserve_damage(&self) -> Vec<Notice> {
        let found = self.input.journal.take_damage().into_iter();
        found.filter_map(|(path, what)| damage::preserve(&self.folder, &path, &what)).collect()
    }
}

fn delay(keep: Duration) -> Duration {
    Duration::from_micros(keep.micros() / DELAY).max(Duration::from_secs(1))
}
