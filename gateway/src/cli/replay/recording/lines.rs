//! Cuts text into lines, whatever its line ends, in bounded memory.

use super::{Entry, Place, Take};
use crate::ingest::too_large;
use crate::model::MAX_MESSAGE;

/// Room for a captured message of the greatest size in which every byte is an escape.
pub const MAX_LINE: usize = 7 * MAX_MESSAGE;

#[derive(Default)]
pub struct Lines {
    /// The start of a line whose end has not been read, up to the limit.
    kept: Vec<u8>,
    /// The whole length of that.
    open_len: u64,
    number: u64,
    after_return: bool,
}

impl Lines {
    /// Hands over each line that `block` makes whole.
    #[inline]
    pub fn feed(&mut self, block: &[u8], mut take: impl Take) -> anyhow::Result<()> {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', block) {
            let part = &block[std::mem::replace(&mut start, end + 1)..end];
            let second_half = std::mem::replace(&mut self.after_return, block[end] == b'\r')
                && block[end] == b'\n';
            if second_half && part.is_empty() && self.open_len == 0 {
                continue;
            }
            self.number += 1;
            take(Place::line(self.number), self.close(part))?;
            self.kept.clear();
        }
        let rest = &block[start..];
        self.open_len += rest.len() as u64;
        self.kept.extend_from_slice(if self.kept.len() <= MAX_LINE { rest } else { &[] });
        Ok(())
    }

    /// Hands over a last line that has no end, if the text is `whole`. Returns the place of that.
    pub fn end(&mut self, whole: bool, mut take: impl Take) -> anyhow::Result<Place> {
        let place = Place::line(self.number + 1);
        if whole && self.open_len > 0 {
            take(place, self.close(&[]))?;
        }
        Ok(place)
    }

    #[inline]
    fn close<'a>(&'a mut self, part: &'a [u8]) -> Entry<'a> {
        match std::mem::take(&mut self.open_len) + part.len() as u64 {
            whole if whole > MAX_LINE as u64 => Err(too_large(whole)),
            _ if self.kept.is_empty() => Ok(part),
            _ => {
                self.kept.extend_from_slice(part);
                Ok(&self.kept)
            }
        }
    }
}
