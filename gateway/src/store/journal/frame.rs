//! Frames: how a segment marks off its records and tells whole ones from damaged ones.
//!
//! A frame is three little-endian `u32`s and a body: the body's length, a checksum of that length,
//! and a checksum of the body. The length has its own so that a damaged one is never believed. Both
//! are seeded with the frame's position, so that bytes which look like a frame, in a payload or left
//! over on the disk, are valid nowhere else.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The length of what comes before the body.
pub const HEAD: usize = 12;

/// The longest body. Only a configuration can come near it.
pub const MAX_BODY: usize = 64 << 20;

/// The start of a frame, whose length can be believed.
#[derive(Clone, Copy)]
pub struct Head {
    position: u64,
    /// The length of the body.
    pub len: usize,
    checksum: u32,
}

impl Head {
    /// Reads the head that `bytes` start with, if one was written at this position.
    pub fn read(bytes: &[u8], position: u64) -> Option<Self> {
        let [len, len_checksum, body_checksum, ..] = bytes.as_chunks::<4>().0 else { return None };
        let head = Self {
            position,
            len: u32::from_le_bytes(*len) as usize,
            checksum: u32::from_le_bytes(*body_checksum),
        };
        let valid = (1..=MAX_BODY).contains(&head.len)
            && checksum(len, position) == u32::from_le_bytes(*len_checksum);
        valid.then_some(head)
    }

    /// Whether this is the body that was written after it.
    pub fn vouches_for(self, body: &[u8]) -> bool {
        checksum(body, self.position) == self.checksum
    }
}

/// Fills in the head of a frame whose body is in place.
pub fn seal(frame: &mut [u8], position: u64) {
    let (head, body) = frame.split_at_mut(HEAD);
    let len = (body.len() as u32).to_le_bytes();
    let fields =
        [len, checksum(&len, position).to_le_bytes(), checksum(body, position).to_le_bytes()];
    head.copy_from_slice(fields.as_flattened());
}

fn checksum(bytes: &[u8], position: u64) -> u32 {
    xxh3_64_with_seed(bytes, position) as u32
}
