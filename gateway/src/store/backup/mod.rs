//! A data folder as one file: a gzipped tar of a label, the folder's files, and their checksums.
//!
//! `docs/backup.md` describes it.

mod capture;
mod pack;
mod restore;
#[cfg(test)]
mod tests;
mod unpack;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::capture::Capture;
pub use self::restore::{Restored, restore};
use super::{FileError, FolderError};
use crate::model::Time;

/// Goes up when an older release would misread the file.
const VERSION: u32 = 1;

/// The first entry.
const LABEL: &str = "weir-backup.json";
/// Where the folder's files are among the entries.
const DATA: &str = "data";
/// The last entry.
const MANIFEST: &str = "manifest.json";

/// The file that makes a folder a data folder.
const FORMAT: &str = "format.json";
const HISTORY: &str = "history.redb";
/// How the name of a folder starts that a restore unpacks into.
const UNPACKING: &str = ".restoring-";
/// How the name of a folder starts that holds what a restore has replaced.
pub(super) const REPLACED: &str = "replaced-";
/// A file system's own, which a data folder has if it is a mount point.
const LOST_AND_FOUND: &str = "lost+found";

/// Why there is no backup, or nothing was restored.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum BackupError {
    #[error("it is not a backup of Weir")]
    Foreign,
    #[error("it was made by Weir {0}, in a newer format than this release reads; upgrade Weir")]
    Newer(String),
    #[error("it is cut off or altered: {0}")]
    Damaged(String),
    #[error("it holds {0}, which is not a plain file within a data folder")]
    Stray(PathBuf),
    #[error("{0} has data; give another --data, or --replace to have that moved aside")]
    HasData(PathBuf),
    #[error("{0} holds files, and is not a data folder of Weir; give another --data")]
    Occupied(PathBuf),
    #[error("the gateway replaces its checkpoints faster than they can be opened; try again")]
    Outrun,
    #[error("cannot copy the history: {0}")]
    History(io::Error),
    #[error("cannot pack {name}: {cause}")]
    Pack { name: PathBuf, cause: io::Error },
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(transparent)]
    File(#[from] FileError),
}

/// What a backup holds.
#[derive(Debug, PartialEq)]
pub struct Contents {
    /// When it was taken.
    pub taken: Time,
    /// How many files of the data folder.
    pub files: u64,
    /// Their size, unpacked.
    pub bytes: u64,
}

/// These fields are in every version.
#[derive(Serialize, Deserialize)]
struct Label {
    version: u32,
    release: String,
    taken: Time,
}

/// The SHA-256 of each entry before it, by name.
type Manifest = BTreeMap<String, String>;

/// A reader, with the checksum and length of what has come out of it.
struct Summed<R> {
    reader: R,
    sum: Sha256,
    len: u64,
}

impl<R> Summed<R> {
    fn new(reader: R) -> Self {
        Self { reader, sum: Sha256::new(), len: 0 }
    }

    fn finish(self) -> String {
        format!("{:x}", self.sum.finalize())
    }
}

impl<R: Read> Read for Summed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        self.sum.update(&buffer[..len]);
        self.len += len as u64;
        Ok(len)
    }
}
