//! What a thread that may wait for the disk does to the journal: it syncs it, writes what the disk
//! did not take at first, and removes old segments.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::handle::lock;
use super::{JournalError, JournalHandle, segment};
use crate::model::{Duration, RecordId, Time};
use crate::store::file::{self, FileError, cannot};

/// When a segment takes no more records.
#[derive(Clone, Copy)]
pub struct Limits {
    pub size: u64,
    pub span: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { size: u64::MAX, span: Duration::DAY }
    }
}

impl JournalHandle {
    /// Makes all that was flushed survive a power cut. It does nothing if that is already so.
    pub fn sync(&self) -> Result<(), FileError> {
        self.write_backlog()?;
        let mut synced = lock(&self.0.synced);
        let end = self.written().0;
        if *synced == end {
            return Ok(());
        }
        let starts = lock(&self.0.starts).clone();
        let first = starts.partition_point(|start| start <= &synced).saturating_sub(1);
        for &start in &starts[first..] {
            match file::sync(&self.path_of(RecordId(start))) {
                Err(error) if error.is_missing() => {}
                outcome => outcome?,
            }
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

    /// Writes what was flushed while the disk failed.
    pub(in crate::store) fn write_backlog(&self) -> Result<(), FileError> {
        let _alone = lock(&self.0.synced);
        let first = || lock(&self.0.backlog).first().cloned();
        while let Some(piece) = first() {
            let file = segment::open_at(self.folder(), piece.segment, piece.position)?;
            let path = self.path_of(RecordId(piece.segment));
            file::write_at(&file, &path, &piece.bytes, piece.position - piece.segment)
                .map_err(cannot("write", &path))?;
            self.add_segment(piece.segment);
            let mut backlog = lock(&self.0.backlog);
            backlog.written(piece.end());
            self.0.written.store(piece.end(), Ordering::Release);
        }
        Ok(())
    }

    /// How many records neither the disk nor the memory could take, since this was last asked.
    pub fn take_lost(&self) -> u64 {
        std::mem::take(&mut lock(&self.0.backlog).lost)
    }

    /// The files that readers have found damaged since this was last asked, and how.
    pub(in crate::store) fn take_damage(&self) -> Vec<(PathBuf, String)> {
        let found = std::mem::take(&mut *lock(&self.0.damage));
        found.into_iter().map(|(start, what)| (self.path_of(RecordId(start)), what)).collect()
    }

    /// Lets a segment take no more once it has so many bytes, or records of so long a time.
    pub(in crate::store) fn limit_segments(&self, size: u64, span: Duration) {
        *lock(&self.0.limits) = Limits { size, span };
    }

    /// The time of the last record, if it was added since the journal was opened.
    pub(in crate::store) fn latest(&self) -> Option<Time> {
        *lock(&self.0.latest)
    }

    /// Where each segment on the disk starts, in order.
    pub(in crate::store) fn segments(&self) -> Vec<RecordId> {
        lock(&self.0.starts).iter().copied().map(RecordId).collect()
    }

    pub(in crate::store) fn path_of(&self, segment: RecordId) -> PathBuf {
        segment::path(self.folder(), segment.0)
    }

    /// The time of the last record before a position. It reads all before it.
    pub(in crate::store) fn time_before(&self, end: RecordId) -> Result<Time, JournalError> {
        let (mut reader, mut last) = (self.read_from(RecordId::default()), Time::MIN);
        while let Some((_, record)) = reader.next_whole()?.filter(|(id, _)| *id < end) {
            last = record.time();
        }
        Ok(last)
    }

    /// Removes the first segment, unless it is the last. Whoever is reading it can finish.
    pub(in crate::store) fn remove_oldest(&self) -> Result<(), FileError> {
        let [first, _, ..] = self.segments()[..] else { return Ok(()) };
        file::remove(&self.path_of(first))?;
        lock(&self.0.starts).remove(0);
        // An open file keeps its room.
        lock(&self.0.recent).take_if(|(segment, _)| segment.start == first.0);
        Ok(())
    }
}
