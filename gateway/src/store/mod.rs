//! All that a gateway keeps on disk: the data folder, its journal and its history.
//!
//! `docs/storage.md` describes the files, and what each survives.

pub mod backup;
pub mod checkpoint;
pub mod codec;
mod damage;
mod file;
mod folder;
mod history;
mod journal;
pub mod ledger;
mod recorder;
mod retention;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

pub use file::FileError;
pub use folder::{Folder, FolderError, Purpose};
pub use history::*;
pub use journal::{Journal, JournalError, JournalHandle, JournalReader};
pub use recorder::Recorder;
pub use retention::{Findings, Retention, Sizes};

/// Why the store cannot be opened or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each is the error of the part of that name")]
pub enum StoreError {
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    History(#[from] HistoryError),
}

impl StoreError {
    /// Whether the disk has no room.
    pub fn is_full(&self) -> bool {
        match self {
            Self::Folder(FolderError::File(error)) | Self::Journal(JournalError::File(error)) => {
                error.is_full()
            }
            Self::History(error) => error.is_full(),
            _ => false,
        }
    }
}

/// A gateway's data folder, opened. Each part can go to a thread of its own.
pub struct Store {
    /// The end of the journal, where records are added.
    pub journal: Journal,
    /// What the records led to.
    pub history: History,
    /// The folder. No other gateway can use it until this is dropped.
    pub folder: Folder,
    /// What was found damaged, and is to be told.
    pub troubles: Vec<crate::model::Notice>,
}

impl Store {
    /// Opens a gateway's data folder, or creates it, and mends what a crash left unfinished.
    pub fn open(path: &std::path::Path) -> Result<Self, StoreError> {
        let mut folder = Folder::open(path, Purpose::Gateway)?;
        let mut history = History::open(&folder)?;
        let floor = history.position().max(checkpoint::Checkpoints::of(path).newest());
        let journal = Journal::open(&path.join("journal"), floor)?;
        let of_config = ledger::Ledger::of(path).mend()?;
        let troubles = [folder.take_troubles(), history.take_troubles(), of_config].concat();
        Ok(Self { journal, history, folder, troubles })
    }
}
