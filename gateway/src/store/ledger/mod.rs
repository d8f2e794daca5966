//! The folder `config/`: each revision of the configuration, what came of each item that was set,
//! and the requests that were acknowledged and wait to be checked.
//!
//! Each is a file that is written whole or not at all, so commands read them while a gateway runs.

mod salvage;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::salvage::Salvage;
use super::codec::CodecError;
use super::file::{self, cannot};
use super::{FolderError, codec};
use crate::model::{Address, Content, Digest, Revision, Time};

const DESK: &str = "desk";
const REVISION: &str = "revision-";
const REQUESTS: &str = "requests-";

/// How many revisions can be looked at and rolled back to.
pub const KEPT_REVISIONS: u64 = 1_000;

/// A revision, and how it came about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The configuration.
    pub revision: Revision,
    /// When it was accepted.
    pub at: Time,
    /// What brought it about, such as `mqtt` or `reload`.
    pub origin: String,
}

/// Where things stand. A revision counts only once the desk names it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Desk {
    /// The number of the revision in force, or 0.
    pub head: u64,
    /// The last rollback: the revision that it made, and the one that it went back to.
    pub rollback: Option<(u64, u64)>,
    /// The requests of lesser numbers are done with.
    pub next_request: u64,
    /// The items that were set, or refused.
    pub items: BTreeMap<Address, Standing>,
}

/// What came of an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// The last payload on its topic.
    pub received: Option<Digest>,
    /// The last answer about it, as JSON.
    pub answer: String,
    /// What it is to become, once the item that it lacks is there.
    pub waiting: Option<(Content, Address)>,
    /// The number of the revision that was in force at that answer.
    pub as_of: u64,
}

/// A message that asks for a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Its topic, below the gateway's prefix.
    pub levels: String,
    /// Its payload.
    pub payload: Bytes,
}

/// A request that waits to be checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    /// What is asked.
    #[serde(flatten)]
    pub request: Request,
    /// It came from a command on the gateway's machine, and not over MQTT.
    #[serde(default)]
    pub is_local: bool,
}

/// The `config/` of a data folder. Only whoever holds that folder may write.
#[derive(Clone, Debug)]
pub struct Ledger(PathBuf);

impl Ledger {
    /// The ledger of a data folder, which need not exist.
    pub fn of(folder: &Path) -> Self {
        Self(folder.join("config"))
    }

    /// Where things stand.
    pub fn desk(&self) -> Result<Desk, FolderError> {
        Ok(self.read(DESK)?.unwrap_or_default())
    }

    /// The revision of this number, unless it is too old or yet to come.
    pub fn entry(&self, number: u64) -> Result<Option<Entry>, FolderError> {
        self.read(&name(REVISION, number))
    }

    /// The revision that a desk has in force, unless the gateway has never run.
    pub fn head(&self, desk: &Desk) -> Result<Option<Entry>, FolderError> {
        match self.entry(desk.head)? {
            None if desk.head > 0 => Err(self.damaged(&name(REVISION, desk.head), "it is missing")),
            entry => Ok(entry),
        }
    }

    /// Stores a revision, and lets the oldest go.
    pub fn add(&self, entry: &Entry) -> Result<(), FolderError> {
        let number = entry.revision.number;
        self.write(&name(REVISION, number), entry)?;
        self.remove(&name(REVISION, number.saturating_sub(KEPT_REVISIONS)))
    }

    /// Stores where things stand.
    pub fn set_desk(&self, desk: &Desk) -> Result<(), FolderError> {
        self.write(DESK, desk)
    }

    /// Stores requests that came together, numbered from `first` on.
    pub fn add_requests(&self, first: u64, requests: &[Pending]) -> Result<(), FolderError> {
        // A file is named for its end, so that its name says when it is done with.
        let name = name(REQUESTS, first + requests.len() as u64);
        // Those that fail are refused, so no start must find them.
        self.write(&name, &requests).inspect_err(|_| drop(self.remove(&name)))
    }

    /// The requests from this number on, in order.
    pub fn requests(&self, from: u64) -> Result<Vec<Pending>, FolderError> {
        let mut pending = Vec::new();
        for end in self.numbers(REQUESTS).into_iter().filter(|end| *end > from) {
            let stored: Vec<Pending> = self.read(&name(REQUESTS, end))?.unwrap_or_default();
            let done = (from + stored.len() as u64).saturating_sub(end);
            pending.extend(stored.into_iter().skip(done as usize));
        }
        Ok(pending)
    }

    /// Removes the file whose last request is the one before this, if there is such a file.
    pub fn remove_requests(&self, next: u64) -> Result<(), FolderError> {
        self.remove(&name(REQUESTS, next))
    }

    /// Those in the names of the files of a kind.
    fn numbers(&self, kind: &str) -> BTreeSet<u64> {
        let number =
            |file: fs::DirEntry| file.file_name().to_str()?.strip_prefix(kind)?.parse().ok();
        file::entries(&self.0).filter_map(number).collect()
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, FolderError> {
        let path = self.0.join(name);
        match fs::read(&path) {
            Ok(bytes) => codec::decode(&bytes).map(Some).map_err(|cause| match cause {
                CodecError::Version(1..) if is_cbor(&bytes[1..]) => FolderError::NewerFile(path),
                cause => self.damaged(name, cause),
            }),
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            Err(error) => Err(match cannot("read", &path)(error) {
                error if error.is_damage() => self.damaged(name, error),
                error => error.into(),
            }),
        }
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FolderError> {
        let bytes = codec::encode(value).map_err(|cause| self.damaged(name, cause))?;
        self.create()?;
        Ok(file::write_whole(&self.0, name, &bytes)?)
    }

    fn create(&self) -> Result<(), FolderError> {
        if !self.0.is_dir() {
            file::create_folder(&self.0)?;
            file::sync(&self.0.join(".."))?;
        }
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<(), FolderError> {
        Ok(file::remove(&self.0.join(name))?)
    }

    fn damaged(&self, name: &str, cause: impl ToString) -> FolderError {
        FolderError::Damaged { path: self.0.join(name), cause: cause.to_string() }
    }
}

fn name(kind: &str, number: u64) -> String {
    format!("{kind}{number:08}")
}

/// Whether bytes are one whole value, as those of a newer release would be and noise is not.
fn is_cbor(mut bytes: &[u8]) -> bool {
    ciborium::from_reader::<ciborium::Value, _>(&mut bytes).is_ok() && bytes.is_empty()
}
