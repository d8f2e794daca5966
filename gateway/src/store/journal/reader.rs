//! Reads the journal in order, past damage, and while it grows.

use super::frame::HEAD;
use super::segment::{Found, Segment};
use super::{JournalError, JournalHandle};
use crate::model::{Record, RecordId};

/// Some hundreds of records a read.
pub const READ_AHEAD: usize = 64 << 10;

/// The records of a journal, with their ids.
///
/// `None` means that it has caught up: it gives more after the writer's next flush. After
/// [`JournalError::Damaged`] it goes on with the next whole record. After any other error it stays
/// where it is.
pub struct JournalReader {
    journal: JournalHandle,
    position: u64,
    segment: Option<Segment>,
    /// How far that segment is known to be written.
    end: u64,
}

impl JournalReader {
    pub(super) fn new(journal: JournalHandle, position: u64) -> Self {
        Self { journal, position, segment: None, end: position }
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
        loop {
            if self.position >= self.end {
                self.look_ahead()?;
            }
            let at = self.position;
            let Some(segment) = self.segment.as_mut().filter(|_| at < self.end) else {
                return Ok(None);
            };
            let is_label = at == segment.start;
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
                Found::Noise => self.position = segment.skip_noise(at, self.end)?,
            }
            return Err(segment.damaged(at..self.position));
        }
    }

    /// Finds what there is to read beyond the known end, in this segment or the next.
    fn look_ahead(&mut self) -> Result<(), JournalError> {
        // Taken first, so that it lies in a segment that the next line knows of.
        let journal_end = self.journal.end().0;
        let at = self.position;
        let Some((start, next)) = self.journal.segment_at(at).filter(|_| at < journal_end) else {
            return Ok(());
        };
        let segment = match &mut self.segment {
            Some(segment) if segment.start == start => segment,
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
