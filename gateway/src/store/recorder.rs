//! Stores the alerts of a replay with their evidence, and the last values of its contexts.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Folder, History, Journal, JournalError, Purpose, StoreError};
use crate::model::{Output, Record, RecordId};

/// How many bytes of records are written at once.
const WRITE_SIZE: usize = 128 << 10;

/// How many outputs are committed at once: enough that the syncs do not count.
const COMMIT_SIZE: usize = 20_000;

/// Fills a data folder from a replay.
///
/// Alerts of earlier replays stay. One that comes again has the same id, and is there once.
/// Their contexts go, since each replay starts with none.
pub struct Recorder {
    journal: Journal,
    history: History,
    _scratch: Scratch,
    _folder: Folder,
}

/// The folder of the scratch journal. It is in the data folder since `/tmp` is often in memory.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is tried again by the next replay.
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Recorder {
    /// Opens a folder for replays, or creates it. That of a gateway is refused.
    pub fn open(path: &Path, timezone: &str) -> Result<Self, StoreError> {
        let mut folder = Folder::open(path, Purpose::Replay)?;
        let mut history = History::open(&folder)?;
        for trouble in folder.take_troubles().into_iter().chain(history.take_troubles()) {
            tracing::warn!("{trouble}");
        }
        history.forget_contexts()?;
        history.set_timezone(timezone);
        // A replay that was killed has left its journal. The ids of this one start after its last.
        let scratch = path.join("replay-journal");
        drop(Scratch(scratch.clone()));
        let journal = Journal::open(&scratch, history.position())?;
        Ok(Self { journal, history, _scratch: Scratch(scratch), _folder: folder })
    }

    /// Keeps a record until the replay ends, and gives the id under which to feed it to the pipeline.
    pub fn append(&mut self, record: &Record) -> Result<RecordId, StoreError> {
        if self.journal.buffered() >= WRITE_SIZE {
            self.flush()?;
        }
        Ok(self.journal.append(record)?)
    }

    /// Takes the pipeline's next output.
    pub fn add(&mut self, output: Output) -> Result<(), StoreError> {
        self.history.add(output);
        if self.history.pending() >= COMMIT_SIZE { self.commit() } else { Ok(()) }
    }

    /// Stores the last alerts, and removes all that only served to explain them.
    pub fn finish(mut self) -> Result<(), StoreError> {
        self.commit()?;
        Ok(self.history.forget_events()?)
    }

    /// A replay has no alarm to keep going, so a disk that fails ends it.
    fn flush(&mut self) -> Result<(), JournalError> {
        self.journal.flush()?;
        Ok(self.journal.handle().write_backlog()?)
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.flush()?;
        let journal = self.journal.handle();
        Ok(self.history.commit_unsynced(journal.end(), journal)?)
    }
}
