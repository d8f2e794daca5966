//! The end of the journal: gathers records and adds them with one write.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::Ordering;

use super::frame::{self, HEAD, MAX_BODY};
use super::handle::lock;
use super::segment::{self, Segment};
use super::{JournalError, JournalHandle, backlog, reader};
use crate::model::{Record, RecordId, Time};
use crate::store::file::{self, FileError, cannot};

/// A segment takes no more writes once it is this long. A start reads the whole of the last one.
const SEGMENT_SIZE: u64 = 16 << 20;

/// How much of the buffer is kept after a large batch.
const BUFFER_SIZE: usize = 256 << 10;

/// Adds records to the journal.
pub struct Journal {
    handle: JournalHandle,
    pub(super) segment_size: u64,
    /// Where the last segment starts.
    start: u64,
    /// That segment, once it is known to end where the journal does.
    file: Option<File>,
    /// The times of that segment's first record, and of the last that was appended.
    first_time: Option<Time>,
    last_time: Option<Time>,
    buffer: Vec<u8>,
}

impl Journal {
    /// Opens the journal in a folder, and cuts off a record that a crash left half written.
    ///
    /// New records get ids from `floor` on, even if the files end before it. Otherwise, after files
    /// were lost, new records would pass for ones whose outputs the history already has.
    pub fn open(folder: &Path, floor: RecordId) -> Result<Self, JournalError> {
        let starts = segment::starts(folder)?;
        let mut unreadable = None;
        let (start, end) = match starts.last().map(|&last| (last, resume(folder, last, floor.0))) {
            Some((last, Err(JournalError::File(error)))) if error.is_damage() => {
                unreadable = Some((last, error));
                let start = floor.0.max(last + file::size(&segment::path(folder, last)).max(1));
                (start, start)
            }
            Some((_, resumed)) => resumed?,
            None => (floor.0, floor.0),
        };
        let handle = JournalHandle::new(folder, starts, end);
        handle.add_segment(start);
        unreadable
            .into_iter()
            .for_each(|(last, error)| handle.note_damage(last, error.to_string()));
        // On a disk that fails, the first flush tries again.
        let file = segment::open_at(folder, start, end).ok();
        let first = handle.read_from(RecordId(start)).next_whole()?;
        Ok(Self {
            handle,
            segment_size: SEGMENT_SIZE,
            start,
            file,
            first_time: first.map(|(_, record)| record.time()),
            last_time: None,
            buffer: Vec::new(),
        })
    }

    /// What other threads read and sync the journal with.
    pub fn handle(&self) -> &JournalHandle {
        &self.handle
    }

    /// Lets a segment take no more writes once it is this long.
    pub fn set_segment_size(&mut self, size: u64) {
        self.segment_size = size;
    }

    /// Takes a record for the next [`flush`](Self::flush), and says which id it will have.
    pub fn append(&mut self, record: &Record) -> Result<RecordId, JournalError> {
        if self.buffer.is_empty() {
            let end = self.handle.end().0;
            if self.is_segment_complete(record.time()) {
                (self.start, self.file, self.first_time) = (end, None, None);
            }
            if end == self.start {
                self.frame(|buffer| {
                    buffer.extend(segment::LABEL);
                    Ok(())
                })?;
            }
        }
        self.last_time = Some(record.time());
        self.first_time = self.first_time.or(self.last_time);
        self.frame(|buffer| postcard::to_io(record, buffer).map(drop))
    }

    /// How many bytes wait for a flush.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Writes the records that were appended. They then survive `kill -9`, and readers see them.
    ///
    /// What the disk does not take waits in memory, where readers see it too, and so does all that
    /// follows. [`JournalHandle::sync`] writes it, or says why it cannot.
    pub fn flush(&mut self) -> Result<(), JournalError> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let position = self.handle.end().0;
        let end = position + self.buffer.len() as u64;
        if self.handle.written().0 == position && self.write(position).is_ok() {
            self.handle.0.written.store(end, Ordering::Release);
        } else {
            lock(&self.handle.0.backlog).push(self.start, position, &self.buffer);
        }
        self.handle.0.end.store(end, Ordering::Release);
        *lock(&self.handle.0.latest) = self.last_time;
        self.buffer.clear();
        self.buffer.shrink_to(BUFFER_SIZE);
        Ok(())
    }

    fn write(&mut self, position: u64) -> Result<(), FileError> {
        let (folder, start) = (self.handle.folder(), self.start);
        let file =
            self.file.take().map_or_else(|| segment::open_at(folder, start, position), Ok)?;
        let path = segment::path(folder, start);
        file::write_at(&file, &path, &self.buffer, position - start)
            .map_err(cannot("write", &path))?;
        self.handle.add_segment(start);
        self.file = Some(file);
        Ok(())
    }

    fn is_segment_complete(&self, now: Time) -> bool {
        let (end, limits) = (self.handle.end(), *lock(&self.handle.0.limits));
        let len = end.0 - self.start;
        let is_in_memory = self.handle.written() < end;
        len >= self.segment_size.min(limits.size)
            || (is_in_memory && len >= backlog::SEGMENT_SIZE)
            || (len > 0 && self.first_time.is_some_and(|first| now - first >= limits.span))
    }

    fn frame(
        &mut self,
        write_body: impl FnOnce(&mut Vec<u8>) -> postcard::Result<()>,
    ) -> Result<RecordId, JournalError> {
        let offset = self.buffer.len();
        self.buffer.extend([0; HEAD]);
        let written = write_body(&mut self.buffer);
        let len = self.buffer.len() - offset - HEAD;
        if written.is_err() || len > MAX_BODY {
            self.buffer.truncate(offset);
            return Err(written.err().map_or(JournalError::TooLong(len), JournalError::Encoding));
        }
        let position = self.handle.end().0 + offset as u64;
        frame::seal(&mut self.buffer[offset..], position);
        Ok(RecordId(position))
    }
}

/// The start of the segment in which the journal goes on, and the position at which it does.
fn resume(folder: &Path, last: u64, floor: u64) -> Result<(u64, u64), JournalError> {
    let mut last = Segment::open(folder, last, reader::READ_AHEAD)?;
    let file_end = last.file_end()?;
    last.check_version(file_end)?;
    let whole_end = last.whole_end(file_end)?;
    if whole_end < floor {
        // What lies before the floor was synced, so this is no torn write: the file stays as it is.
        let start = floor.max(file_end);
        return Ok((start, start));
    }
    if whole_end < file_end {
        tracing::warn!(
            "{} ends in an unfinished write at offset {}: {} bytes are dropped",
            last.path.display(),
            whole_end - last.start,
            file_end - whole_end
        );
    }
    Ok((last.start, whole_end))
}
