//! The data folder: its format, its lock, and the components of plugins that it keeps.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::file::{self, FileError, cannot};
use crate::model::Digest;

/// Goes up when an older release would misread the folder.
const FORMAT: u32 = 1;
const LABEL: &str = "format.json";
const COMPONENTS: &str = "plugins";

/// What fills a data folder. The two never mix: a replayed alert did not happen on the site, and
/// no gateway would ever clear it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// `weir run`.
    Gateway,
    /// `weir replay`.
    Replay,
}

/// Why a data folder cannot be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum FolderError {
    #[error("there is no data folder at {0}; name the gateway's folder with --data or WEIR_DATA")]
    Missing(PathBuf),
    #[error(
        "{0} is not a data folder of Weir: it has no {LABEL}; name the gateway's folder with --data or WEIR_DATA"
    )]
    Unlabelled(PathBuf),
    #[error(
        "{0} is in use by another weir process; stop that one, or give this one another --data"
    )]
    InUse(PathBuf),
    #[error(
        "{path} has format {format}, from a newer release of Weir, and this one reads format {FORMAT}; upgrade Weir, or give another --data"
    )]
    Newer { path: PathBuf, format: u32 },
    #[error(
        "{0} belongs to a gateway, whose history a replay must not change; give another --data"
    )]
    OfGateway(PathBuf),
    #[error(
        "{0} holds the alerts of a replay, which a gateway would take for real ones; give another --data, or remove that folder"
    )]
    OfReplay(PathBuf),
    #[error("{path} is damaged: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error(transparent)]
    File(#[from] FileError),
}

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    purpose: Purpose,
}

/// A data folder that this process alone may write, until it is dropped.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// The system lets go of the lock when the process ends, however it ends.
    _lock: File,
}

impl Folder {
    /// Takes a folder, and creates it if need be. One that is refused is left as it was.
    pub fn open(path: &Path, purpose: Purpose) -> Result<Self, FolderError> {
        file::create_folder(path)?;
        let lock = File::open(path).map_err(cannot("open", path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => FolderError::InUse(path.to_owned()),
            TryLockError::Error(error) => cannot("lock", path)(error).into(),
        })?;
        match Self::purpose_of(path) {
            Ok(found) if found == purpose => {}
            Ok(Purpose::Gateway) => return Err(FolderError::OfGateway(path.to_owned())),
            Ok(Purpose::Replay) => return Err(FolderError::OfReplay(path.to_owned())),
            Err(FolderError::Unlabelled(_)) => {
                let label = serde_json::json!(Label { format: FORMAT, purpose });
                file::write_whole(path, LABEL, format!("{label}\n").as_bytes())?;
            }
            Err(error) => return Err(error),
        }
        file::remove_drafts(path);
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// What a folder is for, if it is one that this release can read. It may be in use.
    pub fn purpose_of(path: &Path) -> Result<Purpose, FolderError> {
        /// All that the labels of every format have in common.
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let label = path.join(LABEL);
        let text = fs::read(&label).map_err(|error| match error.kind() {
            ErrorKind::NotFound if path.is_dir() => FolderError::Unlabelled(path.to_owned()),
            ErrorKind::NotFound | ErrorKind::NotADirectory => FolderError::Missing(path.to_owned()),
            _ => cannot("read", &label)(error).into(),
        })?;
        let damaged = |cause: serde_json::Error| FolderError::Damaged {
            path: label.clone(),
            cause: cause.to_string(),
        };
        match serde_json::from_slice(&text).map_err(damaged)? {
            Version { format: ..=FORMAT } => {
                Ok(serde_json::from_slice::<Label>(&text).map_err(damaged)?.purpose)
            }
            Version { format } => Err(FolderError::Newer { path: path.to_owned(), format }),
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file of the folder, so that a crash leaves all of it or none.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<(), FileError> {
        file::write_whole(&self.path, name, content)
    }

    /// Keeps a plugin's component, so that the journal can be run again after its file has changed.
    pub fn keep_component(&self, component: &[u8]) -> Result<Digest, FolderError> {
        let digest = Digest::of(component);
        if self.component(digest).is_err() {
            let folder = self.path.join(COMPONENTS);
            file::create_folder(&folder)?;
            file::write_whole(&folder, &file_name(digest), component)?;
            file::sync(&self.path)?;
        }
        Ok(digest)
    }

    /// A component that was kept.
    pub fn component(&self, digest: Digest) -> Result<Vec<u8>, FolderError> {
        Self::component_in(&self.path, digest)
    }

    /// Where a folder keeps a component.
    pub fn component_path(folder: &Path, digest: Digest) -> PathBuf {
        folder.join(COMPONENTS).join(file_name(digest))
    }

    /// A component that a folder has kept. The folder may be in use.
    pub fn component_in(folder: &Path, digest: Digest) -> Result<Vec<u8>, FolderError> {
        let path = Self::component_path(folder, digest);
        let component = fs::read(&path).map_err(cannot("read", &path))?;
        if Digest::of(&component) != digest {
            let cause = "its SHA-256 is not the one in its name".to_owned();
            return Err(FolderError::Damaged { path, cause });
        }
        Ok(component)
    }
}

fn file_name(digest: Digest) -> String {
    format!("{digest}.wasm")
}
