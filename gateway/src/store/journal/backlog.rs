//! The end of the journal that the disk has not taken, in bounded memory.

use std::collections::VecDeque;
use std::ops::Range;

use super::frame::{HEAD, Head};

/// The bytes that it holds: hours of a home, and half a minute of 5,000 messages a second.
pub const CAPACITY: usize = 16 << 20;

/// The size of a segment that starts in memory, and so the step in which room is made.
pub const SEGMENT_SIZE: u64 = 1 << 20;

/// Frames of one segment. Each piece but the first starts its segment.
#[derive(Clone)]
pub struct Piece {
    pub segment: u64,
    pub position: u64,
    pub bytes: Vec<u8>,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.position + self.bytes.len() as u64
    }

    /// The length of the frame at a position, if one starts there.
    fn frame(&self, position: u64) -> Option<u64> {
        let bytes = self.bytes.get(position.checked_sub(self.position)? as usize..)?;
        Some((HEAD + Head::read(bytes, position)?.len) as u64)
    }

    fn part(&self, Range { start, end }: Range<u64>) -> Self {
        let offsets = (start - self.position) as usize..(end - self.position) as usize;
        Self { segment: self.segment, position: start, bytes: self.bytes[offsets].to_vec() }
    }
}

#[derive(Default)]
pub struct Backlog {
    pieces: VecDeque<Piece>,
    /// How many records have made room for later ones.
    pub lost: u64,
}

impl Backlog {
    pub fn first(&self) -> Option<&Piece> {
        self.pieces.front()
    }

    /// Adds frames, and gives up the oldest that do not fit. The first piece stays: it completes a
    /// file, and may be on its way there.
    pub fn push(&mut self, segment: u64, position: u64, bytes: &[u8]) {
        match self.pieces.back_mut() {
            Some(last) if last.segment == segment => last.bytes.extend(bytes),
            last => {
                last.into_iter().for_each(|last| last.bytes.shrink_to_fit());
                self.pieces.push_back(Piece { segment, position, bytes: bytes.to_vec() });
            }
        }
        while self.pieces.len() > 2
            && self.pieces.iter().map(|piece| piece.bytes.len()).sum::<usize>() > CAPACITY
            && let Some(piece) = self.pieces.remove(1)
        {
            let next = |&position: &u64| Some(position + piece.frame(position)?);
            // Neither the label nor the end is a record.
            self.lost += std::iter::successors(Some(piece.position), next).skip(2).count() as u64;
        }
    }

    /// The disk has the first piece up to this position.
    pub fn written(&mut self, end: u64) {
        match self.pieces.front_mut() {
            Some(first) if first.end() > end => *first = first.part(end..first.end()),
            _ => drop(self.pieces.pop_front()),
        }
    }

    /// Whole frames from a position on, about so many bytes of them. If that position was given
    /// up, they start later.
    pub fn excerpt(&self, position: u64, len: usize) -> Option<Piece> {
        let piece = self.pieces.iter().find(|piece| piece.end() > position)?;
        let start = position.max(piece.position);
        let mut end = start;
        while end - start < len as u64
            && let Some(frame) = piece.frame(end)
        {
            end += frame;
        }
        // Where no frame starts, a reader has to search.
        Some(piece.part(start..if end > start { end.min(piece.end()) } else { piece.end() }))
    }
}
