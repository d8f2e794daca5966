//! What the journal's writer shares with other threads: how far it has got, and in which files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::backlog::{Backlog, Piece};
use super::segment::{self, Found, Segment};
use super::upkeep::Limits;
use super::{JournalError, JournalReader};
use crate::model::{Record, RecordId, Time};

/// Enough to get a sensor's message with one read.
const READ_AHEAD: usize = 4 << 10;

/// Reads and syncs a journal while it is written. Clones are cheap, and none holds up the writer.
#[derive(Clone)]
pub struct JournalHandle(pub(super) Arc<Shared>);

/// The writer takes none of the locks that are held over I/O, which are `synced` and `recent`.
#[derive(Default)]
pub(super) struct Shared {
    folder: PathBuf,
    pub end: AtomicU64,
    /// What lies from here to the end is in the backlog.
    pub written: AtomicU64,
    pub backlog: Mutex<Backlog>,
    /// Of the segments on the disk.
    pub starts: Mutex<Vec<u64>>,
    pub synced: Mutex<u64>,
    /// The segment of the last record that was looked up, since the next is likely near it.
    pub recent: Mutex<Option<(Segment, u64)>>,
    /// The time of the last record, if it was added since the journal was opened.
    pub latest: Mutex<Option<Time>>,
    pub limits: Mutex<Limits>,
    /// What readers have found wrong, by the start of its segment.
    pub damage: Mutex<BTreeMap<u64, String>>,
}

impl JournalHandle {
    pub(super) fn new(folder: &Path, starts: Vec<u64>, end: u64) -> Self {
        Self(Arc::new(Shared {
            folder: folder.to_owned(),
            end: end.into(),
            written: end.into(),
            starts: starts.into(),
            ..Shared::default()
        }))
    }

    /// The journal of a data folder as it is now, only to be read. A gateway may be writing it: a
    /// record that is half written then looks damaged, and later ones are not seen.
    pub fn of_folder(data: &Path) -> Result<Self, JournalError> {
        let folder = data.join("journal");
        let starts = segment::starts(&folder)?;
        let end = match starts.last() {
            Some(&last) => last + crate::store::file::size(&segment::path(&folder, last)),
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

    /// The position up to which the records are in files, and so survive `kill -9`. It is the end,
    /// unless the disk has failed.
    pub fn written(&self) -> RecordId {
        RecordId(self.0.written.load(Ordering::Acquire))
    }

    /// The position before which all records have been removed.
    pub fn start(&self) -> RecordId {
        RecordId(lock(&self.0.starts).first().copied().unwrap_or_default())
    }

    /// Reads the records from this id on. The default id is the start of the journal.
    pub fn read_from(&self, id: RecordId) -> JournalReader {
        JournalReader::new(self.clone(), id.max(self.start()).0)
    }

    /// Reads from the first record at or after a position, which may lie within one.
    pub fn read_after(&self, position: RecordId) -> JournalReader {
        let mut reader = self.read_from(position);
        reader.is_seeking = true;
        reader
    }

    /// Reads from the first record at or after this time on.
    pub fn read_since(&self, time: Time) -> Result<JournalReader, JournalError> {
        let is_earlier = |start: &u64| {
            let first = self.read_from(RecordId(*start)).next_whole();
            matches!(first, Ok(Some((_, record))) if record.wall_time() < time)
        };
        let starts = lock(&self.0.starts).clone();
        let segment = starts.partition_point(is_earlier).saturating_sub(1);
        let mut reader = self.read_from(RecordId(starts.get(segment).copied().unwrap_or(0)));
        while let Some((id, record)) = reader.next_whole()? {
            if record.wall_time() >= time {
                return Ok(self.read_from(id));
            }
        }
        Ok(reader)
    }

    /// The record with this id, if there is one and it is whole. Any id may be asked for.
    pub fn get(&self, id: RecordId) -> Result<Option<Record>, JournalError> {
        if id >= self.end() {
            return Ok(None);
        }
        if let Some(piece) = self.unwritten(id.0, 1) {
            let end = piece.end();
            return record_at(&mut Segment::in_memory(self.folder(), piece), id, end);
        }
        let Some((start, _)) = self.segment_at(id.0) else { return Ok(None) };
        let mut recent = lock(&self.0.recent);
        let (segment, end) = match &mut *recent {
            Some(found) if found.0.start == start && id.0 < found.1 => found,
            other => {
                let written = self.written().0;
                let segment = match Segment::open(self.folder(), start, READ_AHEAD) {
                    Err(JournalError::File(error)) if error.is_missing() => return Ok(None),
                    opened => opened?,
                };
                let end = segment.file_end()?.min(written);
                other.insert((segment, end))
            }
        };
        record_at(segment, id, *end)
    }

    /// About so many bytes of frames from a position on, unless the disk has that position.
    pub(super) fn unwritten(&self, position: u64, len: usize) -> Option<Piece> {
        let backlog = lock(&self.0.backlog);
        (position >= self.written().0).then(|| backlog.excerpt(position, len))?
    }

    pub(super) fn note_damage(&self, segment: u64, what: String) {
        lock(&self.0.damage).entry(segment).or_insert(what);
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
}

fn record_at(
    segment: &mut Segment,
    id: RecordId,
    end: u64,
) -> Result<Option<Record>, JournalError> {
    let is_label = id.0 == segment.start;
    Ok(match segment.look(id.0, end)? {
        Found::Frame(body) if !is_label => postcard::from_bytes(body).ok(),
        _ => None,
    })
}

/// Each value is changed in one step, so a panic elsewhere cannot have left it half done.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
