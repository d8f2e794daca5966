//! Where in the journal a gateway was at work when it died, and the records that it skips for that.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::RecordId;
use crate::store::codec;
use crate::store::file::{self, FileError};

const TRAIL: &str = "trail";
const SKIPPED: &str = "skipped";

/// What a gateway is about to do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    /// The records that it takes together.
    pub step: Option<Range<RecordId>>,
    /// The one that it works on, if it takes them one by one.
    pub record: Option<RecordId>,
    /// The one at which the gateway before it died.
    pub suspect: Option<RecordId>,
    /// It has panicked.
    pub panicked: bool,
}

/// The file of the latest mark. It only has to outlast a process, so it is never synced, and a
/// gateway that cannot write it does without.
pub struct Trail {
    folder: PathBuf,
    file: Option<File>,
}

impl Trail {
    /// That of a data folder which this process has locked, with the mark that was left there.
    pub fn open(folder: &Path) -> (Self, Mark) {
        let file = file::open_or_create(&folder.join(TRAIL)).ok();
        (Self { folder: folder.to_owned(), file }, read(&folder.join(TRAIL)))
    }

    /// Writes over the mark before it. What is left of a longer one is not read.
    pub fn leave(&self, mark: &Mark) {
        if let (Some(file), Ok(bytes)) = (&self.file, codec::encode(mark)) {
            let _ = file.write_all_at(&bytes, 0);
        }
    }

    /// Stores which records are not to be run.
    pub fn set_skipped(&self, records: &BTreeSet<RecordId>) -> Result<(), FileError> {
        file::write_whole_with(&self.folder, SKIPPED, |file| {
            file.write_all(&codec::encode(records).map_err(std::io::Error::other)?)
        })
    }
}

/// The records of a data folder that are not to be run.
pub fn skipped(folder: &Path) -> BTreeSet<RecordId> {
    read(&folder.join(SKIPPED))
}

/// What a missing or damaged file knew is learnt again.
fn read<T: Default + serde::de::DeserializeOwned>(path: &Path) -> T {
    fs::read(path).ok().and_then(|bytes| codec::decode(&bytes).ok()).unwrap_or_default()
}
