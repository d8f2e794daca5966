//! Removes the journal's oldest segments, as far as no recovery needs them.

use std::collections::BTreeMap;

use crate::model::{RecordId, Time};
use crate::store::{JournalError, JournalHandle, file};

pub struct Input {
    pub journal: JournalHandle,
    /// The size of each segment that is complete.
    sizes: BTreeMap<RecordId, u64>,
    /// Where the second segment starts, and the time of the last record before it.
    oldest: Option<(RecordId, Time)>,
}

/// What came of a wish to remove the oldest segment.
#[derive(PartialEq)]
pub enum Removal {
    Done,
    /// A recovery would start in it.
    Needed,
    /// It is the one that is being written.
    Last,
}

impl Input {
    pub fn new(journal: JournalHandle) -> Self {
        Self { journal, sizes: BTreeMap::new(), oldest: None }
    }

    /// The bytes of the journal on the disk.
    pub fn size(&mut self) -> u64 {
        let (journal, segments) = (&self.journal, self.journal.segments());
        let Some((last, complete)) = segments.split_last() else { return 0 };
        let size = |start: &RecordId| {
            *self.sizes.entry(*start).or_insert_with(|| file::size(&journal.path_of(*start)))
        };
        complete.iter().map(size).sum::<u64>() + journal.written().0.saturating_sub(last.0)
    }

    /// Whether the oldest segment is complete, and has only records before this time.
    pub fn has_expired(&mut self, cutoff: Time) -> Result<bool, JournalError> {
        let Some(&end) = self.journal.segments().get(1) else { return Ok(false) };
        let last = match self.oldest {
            Some((known, last)) if known == end => last,
            _ if self.journal.first_time()? >= Some(cutoff) => return Ok(false),
            _ => self.oldest.insert((end, self.journal.time_before(end)?)).1,
        };
        Ok(last < cutoff)
    }

    pub fn remove_oldest(&mut self, needed_from: RecordId) -> Result<Removal, JournalError> {
        let [first, end, ..] = self.journal.segments()[..] else { return Ok(Removal::Last) };
        if end > needed_from {
            return Ok(Removal::Needed);
        }
        self.journal.remove_oldest()?;
        self.sizes.remove(&first);
        Ok(Removal::Done)
    }
}
