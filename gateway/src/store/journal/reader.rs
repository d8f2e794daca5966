//! Reads the journal in order, past damage, and while it grows.

use super::frame::HEAD;
use super::segment::{self, Found, Segment};
use super::{JournalError, JournalHandle};
use crate::model::{Record, RecordId};

/// Some hundreds of records a read.
pub const READ_AHEAD: usize = 64 << 10;

/// The records of a journal, with their ids.
///
/// `None` means that it has caught up: it gives more after the writer's next flush. After
/// [`JournalError::Damaged`] it goes on with the next whole record. After any other error it stays
/// where it is. It passes over segments that are removed before it comes to them.
pub struct JournalReader {
    journal: JournalHandle,
    position: u64,
    segment: Option<Segment>,
    /// How far that segment is known to be written.
    end: u64,
    /// It has been put at any byte, and has yet to find a frame.
    pub(super) is_seeking: bool,
}

impl JournalReader {
    pub(super) fn new(journal: JournalHandle, position: u64) -> Self {
        Self { journal, position, segment: None, end: position, is_seeking: false }
    }

    /// The position after all that it has given: past their ids, and not past the next one.
    pub fn position(&self) -> RecordId {
        RecordId(self.position)
    }

    /// The next record that is not damaged, for a reader that is not the one to tell of damage.
    pub fn next_whole(&mut self) -> Result<Option<(RecordId, Record)>, JournalError> {
        loop {
            match self.read() {
                Err(JournalError::Damaged { .. }) => {}
                other => return other,
            }
        }
    }

    fn read(&mut self) -> Result<Option<(RecordId, Record)>, JournalError> {
        match self.read_on() {
            Err(JournalError::File(error)) if error.is_missing() || error.is_damage() => {
                let at = self.position;
                let (start, next) = self.journal.segment_at(at).unwrap_or((at, Some(at)));
                if error.is_damage() {
                    self.journal.note_damage(start, error.to_string());
                }
                self.position = next.unwrap_or(self.journal.written().0).max(at);
                (self.segment, self.end) = (None, self.position);
                let path = segment::path(self.journal.folder(), start);
                Err(JournalError::Damaged { path, offset: at - start, len: self.position - at })
            }
            other => other,
        }
    }

    fn read_on(&mut self) -> Result<Option<(RecordId, Record)>, JournalError> {
        loop {
            if self.position >= self.end {
                self.look_ahead()?;
            }
            let at = self.position;
            let Some(segment) = self.segment.as_mut().filter(|_| at < self.end) else {
                return Ok(None);
            };
            let is_label = at == segment.start;
            let is_seeking = std::mem::take(&mut self.is_seeking);
            match segment.look(at, self.end)? {
                Found::Frame(body) => {
                    self.position += (HEAD + body.len()) as u64;
                    if is_label {
                        continue;
                    }
                    if let Ok(record) = postcard::from_bytes(body) {
                        return Ok(Some((RecordId(at), record)));
                    }
                }
                Found::Spoilt(len) => self.position += len,
                Found::Noise => {
                    self.position = segment.skip_noise(at, self.end)?;
                    if is_seeking {
                        continue;
                    }
                }
            }
            let (offset, len) = (at - segment.start, self.position - at);
            let loss = format!("{len} bytes of input are lost at offset {offset}");
            self.journal.note_damage(segment.start, loss);
            return Err(segment.damaged(at..self.position));
        }
    }

    /// Finds what there is to read beyond the known end, in this segment or the next.
    fn look_ahead(&mut self) -> Result<(), JournalError> {
        self.position = self.position.max(self.journal.start().0);
        let at = self.position;
        if at >= self.journal.end().0 {
            return Ok(());
        }
        if let Some(piece) = self.journal.unwritten(at, READ_AHEAD) {
            (self.position, self.end) = (piece.position, piece.end());
            let segment = self.segment.insert(Segment::in_memory(self.journal.folder(), piece));
            let (path, len) = (segment.path.clone(), self.position - at);
            return if len > 0 {
                Err(JournalError::Damaged { path, offset: 0, len })
            } else {
                Ok(())
            };
        }
        // Taken first, so that it lies in a segment that the next line knows of.
        let journal_end = self.journal.written().0;
        let Some((start, next)) = self.journal.segment_at(at) else {
            // Its segment has just been removed.
            return if at < self.journal.start().0 { self.look_ahead() } else { Ok(()) };
        };
        let segment = match &mut self.segment {
            Some(segment) if segment.start == start && segment.is_file() => segment,
            other => {
                let mut segment = Segment::open(self.journal.folder(), start, READ_AHEAD)?;
                segment.check_version(segment.file_end()?.min(journal_end))?;
                other.insert(segment)
            }
        };
        self.end = match next {
            Some(next) => segment.file_end()?.min(next),
            None => journal_end,
        };
        match next {
            Some(next) if at >= self.end => {
                self.position = next;
                Err(segment.damaged(at..next))
            }
            _ => Ok(()),
        }
    }
}

impl Iterator for JournalReader {
    type Item = Result<(RecordId, Record), JournalError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
