//! The history: what is looked up, in redb. It holds alerts with their evidence and changes, derived
//! events with their causes, the texts of rules, the values of contexts, and the outboxes.

mod access;
mod alerts;
mod backend;
mod changes;
mod contexts;
pub mod copy;
mod database;
mod events;
mod evidence;
mod gather;
mod index;
mod mending;
mod outbox;
mod pending;
mod pruning;
mod query;
mod scribe;
mod stats;
#[cfg(test)]
mod tests;
mod texts;
mod writer;

use std::path::{Path, PathBuf};

pub use access::Queries;
pub use alerts::Page;
pub use changes::{Bookmark, Change, ChangeKind, ChangePage};
pub use contexts::{ContextPage, ContextSlot};
pub use events::{EventPage, EventPlace};
pub use evidence::{Branch, Evidence, RawMessage};
pub use index::{Cursor, Filter};
pub use outbox::{Destination, OutboxId, Outgoing};
pub(super) use pruning::{Removed, Usage};
pub use query::{Answer, Case, Lookup, Query, Trace, ask_stopped, last_written};
pub use stats::{Stats, Tally, Waits};
pub use texts::{RuleText, TextId};
pub use writer::History;

use super::codec::CodecError;
use super::file::{self, FileError};

/// Why the history cannot be written or read.
#[derive(Debug, thiserror::Error)]
#[error("the history {path}: {fault}")]
pub struct HistoryError {
    path: PathBuf,
    fault: Fault,
}

impl HistoryError {
    /// Whether another process has the file, so that a later try may succeed.
    pub fn is_busy(&self) -> bool {
        matches!(self.fault, Fault::Busy)
    }

    /// Whether the disk has no room.
    pub fn is_full(&self) -> bool {
        match &self.fault {
            Fault::File(error) => error.is_full(),
            Fault::Database(error) => matches!(&**error, redb::Error::Io(it) if file::is_full(it)),
            _ => false,
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("another weir process is using it")]
    Busy,
    #[error("an index names an alert that is not there")]
    Dangling,
    #[error("it is malformed: {0}")]
    Malformed(String),
    #[error("{0}. If it is damaged, starting the gateway sets it aside and keeps all else")]
    Unopened(Box<Fault>),
    #[error("it cannot be opened")]
    Closed,
    #[error(transparent)]
    Database(Box<redb::Error>),
    #[error(transparent)]
    Value(#[from] CodecError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Journal(#[from] super::JournalError),
}

impl Fault {
    /// Whether what is in the file may be to blame.
    fn suggests_damage(&self) -> bool {
        match self {
            Self::Dangling | Self::Malformed(_) | Self::Unopened(_) | Self::Value(_) => true,
            Self::Database(error) => match &**error {
                redb::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
                redb::Error::PreviousIo | redb::Error::DatabaseClosed => false,
                _ => true,
            },
            Self::Busy | Self::Closed | Self::File(_) | Self::Journal(_) => false,
        }
    }

    fn at(self, path: &Path) -> HistoryError {
        HistoryError { path: path.to_owned(), fault: self }
    }
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        impl From<redb::$error> for Fault {
            fn from(error: redb::$error) -> Self {
                match error.into() {
                    redb::Error::DatabaseAlreadyOpen => Self::Busy,
                    other => Self::Database(Box::new(other)),
                }
            }
        }
    )*};
}

from_redb!(CommitError, CompactionError, DatabaseError, StorageError, TableError, TransactionError);
