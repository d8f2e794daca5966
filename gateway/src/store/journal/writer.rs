//! The end of the journal: gathers records and adds them with one write.

use std::fs::File;
use std::path::Path;

use super::frame::{self, HEAD, MAX_BODY};
use super::segment::{self, Segment};
use super::{JournalError, JournalHandle, reader};
use crate::model::{Record, RecordId};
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
    pub(super) file: Option<File>,
    buffer: Vec<u8>,
}

impl Journal {
    /// Opens the journal in a folder, and cuts off a record that a crash left half written.
    ///
    /// New records get ids from `floor` on, even if the files end before it. Otherwise, after files
    /// were lost, new records would pass for ones whose outputs the history already has.
    pub fn open(folder: &Path, floor: RecordId) -> Result<Self, JournalError> {
        file::create_folder(folder)?;
        let starts = segment::starts(folder)?;
        let (start, end) = match starts.last() {
            Some(&last) => resume(Segment::open(folder, last, reader::READ_AHEAD)?, floor.0)?,
            None => (floor.0, floor.0),
        };
        let handle = JournalHandle::new(folder, starts, end);
        let mut journal =
            Self { handle, segment_size: SEGMENT_SIZE, start, file: None, buffer: Vec::new() };
        journal.file = Some(journal.open_segment()?);
        Ok(journal)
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
            if end - self.start >= self.segment_size {
                (self.start, self.file) = (end, None);
            }
            if end == self.start {
                self.frame(|buffer| {
                    buffer.extend(segment::LABEL);
                    Ok(())
                })?;
            }
        }
        self.frame(|buffer| postcard::to_io(record, buffer).map(drop))
    }

    /// How many bytes wait for a flush.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Writes the records that were appended. They then survive `kill -9`, and readers see them.
    ///
    /// If it fails, none of them is in the journal, and later records get their ids.
    pub fn flush(&mut self) -> Result<(), JournalError> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let written = self.write();
        self.buffer.clear();
        self.buffer.shrink_to(BUFFER_SIZE);
        if written.is_err() {
            // This cuts off what a short write left. If it fails too, the next flush tries first.
            self.file = self.open_segment().ok();
        }
        Ok(written?)
    }

    fn write(&mut self) -> Result<(), FileError> {
        let file = self.file.take().map_or_else(|| self.open_segment(), Ok)?;
        let end = self.handle.end().0;
        let path = segment::path(self.handle.folder(), self.start);
        file::write_at(&file, &path, &self.buffer, end - self.start)
            .map_err(cannot("write", &path))?;
        self.handle.extend_to(end + self.buffer.len() as u64);
        self.file = Some(file);
        Ok(())
    }

    /// Opens the last segment, and makes it end where the journal does.
    fn open_segment(&self) -> Result<File, FileError> {
        let path = segment::path(self.handle.folder(), self.start);
        let file = file::open_or_create(&path)?;
        file.set_len(self.handle.end().0 - self.start).map_err(cannot("cut", &path))?;
        self.handle.add_segment(self.start);
        Ok(file)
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
fn resume(mut last: Segment, floor: u64) -> Result<(u64, u64), JournalError> {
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
