//! What the journal's writer shares with other threads: how far it has got, and in which files.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::segment::{self, Found, Segment};
use super::{JournalError, JournalReader};
use crate::model::{Record, RecordId, Time};
use crate::store::file::{self, FileError};

/// Enough to get a sensor's message with one read.
const READ_AHEAD: usize = 4 << 10;

/// Reads and syncs a journal while it is written. Clones are cheap, and none holds up the writer.
#[derive(Clone)]
pub struct JournalHandle(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    end: AtomicU64,
    /// The only lock that the writer takes. It is never held over I/O.
    starts: Mutex<Vec<u64>>,
    synced: Mutex<u64>,
    /// The segment of the last record that was looked up, since the next is likely near it.
    recent: Mutex<Option<(Segment, u64)>>,
}

impl JournalHandle {
    pub(super) fn new(folder: &Path, starts: Vec<u64>, end: u64) -> Self {
        Self(Arc::new(Shared {
            folder: folder.to_owned(),
            end: end.into(),
            starts: starts.into(),
            synced: Mutex::default(),
            recent: Mutex::default(),
        }))
    }

    /// The journal of a data folder as it is now, only to be read. A gateway may be writing it: a
    /// record that is half written then looks damaged, and later ones are not seen.
    pub fn of_folder(data: &Path) -> Result<Self, JournalError> {
        let folder = data.join("journal");
        let starts = segment::starts(&folder)?;
        let end = match starts.last() {
            Some(&last) => Segment::open(&folder, last, READ_AHEAD)?.file_end()?,
            None => 0,
        };
        Ok(Self::new(&folder, starts, end))
    }

    /// The time of the first record.
    pub fn first_time(&self) -> Result<Option<Time>, JournalError> {
        Ok(self.read_from(RecordId::default()).next_whole()?.map(|(_, record)| record.time()))
    }

    /// The time of the last record. It reads the last segment that has any.
    pub fn last_time(&self) -> Result<Option<Time>, JournalError> {
        let (starts, mut last) = (lock(&self.0.starts).clone(), None);
        for start in starts.into_iter().rev() {
            let mut reader = self.read_from(RecordId(start));
            while let Some((_, record)) = reader.next_whole()? {
                last = Some(record.time());
            }
            if last.is_some() {
                break;
            }
        }
        Ok(last)
    }

    /// The position after the last record that was flushed.
    pub fn end(&self) -> RecordId {
        RecordId(self.0.end.load(Ordering::Acquire))
    }

    /// Reads the records from this id on. The default id is the start of the journal.
    pub fn read_from(&self, id: RecordId) -> JournalReader {
        let first = lock(&self.0.starts).first().copied().unwrap_or_default();
        JournalReader::new(self.clone(), id.0.max(first))
    }

    /// Reads from the first record at or after this time on.
    pub fn read_since(&self, time: Time) -> Result<JournalReader, JournalError> {
        let is_earlier = |start: &u64| {
            let first = self.read_from(RecordId(*start)).next_whole();
            matches!(first, Ok(Some((_, record))) if record.time() < time)
        };
        let starts = lock(&self.0.starts).clone();
        let segment = starts.partition_point(is_earlier).saturating_sub(1);
        let mut reader = self.read_from(RecordId(starts.get(segment).copied().unwrap_or(0)));
        while let Some((id, record)) = reader.next_whole()? {
            if record.time() >= time {
                return Ok(self.read_from(id));
            }
        }
        Ok(reader)
    }

    /// The record with this id, if there is one and it is whole. Any id may be asked for.
    pub fn get(&self, id: RecordId) -> Result<Option<Record>, JournalError> {
        let Some((start, _)) = self.segment_at(id.0).filter(|_| id < self.end()) else {
            return Ok(None);
        };
        let mut recent = lock(&self.0.recent);
        let (segment, end) = match &mut *recent {
            Some(found) if found.0.start == start && id.0 < found.1 => found,
            other => {
                let journal_end = self.end().0;
                let segment = Segment::open(self.folder(), start, READ_AHEAD)?;
                let end = segment.file_end()?.min(journal_end);
                other.insert((segment, end))
            }
        };
        Ok(match segment.look(id.0, *end)? {
            Found::Frame(body) if id.0 != start => postcard::from_bytes(body).ok(),
            _ => None,
        })
    }

    /// Makes all that was flushed survive a power cut. It does nothing if that is already so.
    pub fn sync(&self) -> Result<(), FileError> {
        let mut synced = lock(&self.0.synced);
        let end = self.end().0;
        if *synced == end {
            return Ok(());
        }
        let starts = lock(&self.0.starts).clone();
        let first = starts.partition_point(|start| start <= &synced).saturating_sub(1);
        for &start in &starts[first..] {
            file::sync(&segment::path(self.folder(), start))?;
        }
        if starts.last() >= Some(&synced) {
            file::sync(self.folder())?;
        }
        if *synced == 0 {
            // The journal's own folder may be new too.
            file::sync(&self.folder().join(".."))?;
        }
        *synced = end;
        Ok(())
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0.folder
    }

    /// The start of the segment that holds a position, and that of the one after it.
    pub(super) fn segment_at(&self, position: u64) -> Option<(u64, Option<u64>)> {
        let starts = lock(&self.0.starts);
        let next = starts.partition_point(|&start| start <= position);
        Some((starts[next.checked_sub(1)?], starts.get(next).copied()))
    }

    pub(super) fn add_segment(&self, start: u64) {
        let mut starts = lock(&self.0.starts);
        if starts.last() != Some(&start) {
            starts.push(start);
        }
    }

    pub(super) fn extend_to(&self, end: u64) {
        self.0.end.store(end, Ordering::Release);
    }
}

/// Each value is changed in one step, so a panic elsewhere cannot have left it half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
