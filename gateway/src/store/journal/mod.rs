//! The journal: every record in order, in checksummed segment files. A record's id is its byte
//! position in all the files laid end to end.

mod backlog;
mod frame;
mod handle;
mod reader;
mod segment;
#[cfg(test)]
mod tests;
mod upkeep;
mod writer;

use std::path::PathBuf;

pub use handle::JournalHandle;
pub use reader::JournalReader;
pub use writer::Journal;

use super::FileError;

/// Why the journal cannot be written or read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum JournalError {
    /// The one error after which a reader has moved on, and can be asked again.
    #[error("{path} is damaged at offset {offset}: {len} bytes of the journal are lost")]
    Damaged { path: PathBuf, offset: u64, len: u64 },
    #[error("{0} was written by a newer release of Weir; upgrade Weir")]
    Newer(PathBuf),
    #[error("a record of {0} bytes is too long for the journal, which takes {max}", max = frame::MAX_BODY)]
    TooLong(usize),
    #[error("a record cannot be encoded: {0}")]
    Encoding(postcard::Error),
    #[error(transparent)]
    File(#[from] FileError),
}
