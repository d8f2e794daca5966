//! The data folder: its format, its lock, and the components of plugins that it keeps.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::damage;
use super::file::{self, FileError, cannot};
use crate::model::{Digest, Notice};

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
    #[error("{0} is for the eyes of the gateway's own user alone; run the command with sudo")]
    Forbidden(PathBuf),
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
    #[error("{0} was written by a newer release of Weir; upgrade Weir")]
    NewerFile(PathBuf),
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
    troubles: Vec<Notice>,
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
        let (found, damage) = match Self::purpose_of(path) {
            Ok(found) => (found, None),
            Err(FolderError::Unlabelled(_)) => (purpose, None),
            Err(FolderError::Damaged { path: label, cause }) => match evident_purpose(path) {
                Some(found) => (found, Some((label, cause))),
                None => return Err(FolderError::Damaged { path: label, cause }),
            },
            Err(error) => return Err(error),
        };
        match found {
            _ if found == purpose => {}
            Purpose::Gateway => return Err(FolderError::OfGateway(path.to_owned())),
            Purpose::Replay => return Err(FolderError::OfReplay(path.to_owned())),
        }
        let set_aside = |(label, cause): (PathBuf, _)| {
            damage::try_to_set_aside(path, &label, cause, "nothing is lost")
        };
        let troubles = damage.into_iter().map(set_aside).collect();
        make_private(path);
        file::remove_drafts(path);
        match Self::label(path, purpose) {
            // A gateway has alarms to raise, and tries again when the disk is back.
            Err(error) if purpose == Purpose::Replay => Err(error.into()),
            _ => Ok(Self { path: path.to_owned(), _lock: lock, troubles }),
        }
    }

    /// Marks a folder that this process has locked as a data folder, unless it is marked.
    pub fn label(path: &Path, purpose: Purpose) -> Result<(), FileError> {
        if path.join(LABEL).exists() {
            return Ok(());
        }
        let label = serde_json::json!(Label { format: FORMAT, purpose });
        file::write_whole(path, LABEL, format!("{label}\n").as_bytes())
    }

    /// The damage that opening it has found.
    pub(super) fn take_troubles(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.troubles)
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
            ErrorKind::PermissionDenied => FolderError::Forbidden(path.to_owned()),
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
        if let Some(trouble) = Self::check_component(&self.path, digest) {
            tracing::warn!("{trouble}");
        }
        if !Self::component_path(&self.path, digest).exists() {
            let folder = self.path.join(COMPONENTS);
            file::create_folder(&folder)?;
            file::write_whole(&folder, &file_name(digest), component)?;
            file::sync(&self.path)?;
        }
        Ok(digest)
    }

    /// Sets a component aside if it is damaged, and says so.
    pub(super) fn check_component(folder: &Path, digest: Digest) -> Option<Notice> {
        let cause = match Self::component_in(folder, digest).err()? {
            FolderError::Damaged { cause, .. } => cause,
            FolderError::File(error) if error.is_damage() => error.to_string(),
            _ => return None,
        };
        let cost = "if that plugin was set over MQTT or by a command, it has to be set again";
        Some(damage::try_to_set_aside(folder, &Self::component_path(folder, digest), cause, cost))
    }

    /// The file of each component that is kept, but for these.
    pub fn components_but(&self, used: &BTreeSet<Digest>) -> Vec<PathBuf> {
        let used: BTreeSet<_> =
            used.iter().map(|it| Self::component_path(&self.path, *it)).collect();
        let all = file::entries(&self.path.join(COMPONENTS)).map(|entry| entry.path());
        all.filter(|path| path.extension() == Some("wasm".as_ref()) && !used.contains(path))
            .collect()
    }

    /// Removes all components but these.
    pub fn keep_only_components(&self, used: &BTreeSet<Digest>) -> Result<(), FileError> {
        self.components_but(used).iter().try_for_each(|path| file::remove(path))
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

/// What the files in a folder say it is for.
fn evident_purpose(folder: &Path) -> Option<Purpose> {
    match ["journal", "config", "history.redb"].map(|name| folder.join(name).exists()) {
        [true, _, _] | [_, true, true] => Some(Purpose::Gateway),
        [.., true] => Some(Purpose::Replay),
        _ => None,
    }
}

/// Shuts others out of a folder, unless it also holds files that are meant for them.
fn make_private(folder: &Path) {
    const STICKY: u32 = 0o1000;
    const OWN: [&str; 8] = [
        LABEL,
        COMPONENTS,
        file::DAMAGED,
        "journal",
        "history.redb",
        "config",
        "checkpoints",
        "status",
    ];
    let mode = |path: &Path| path.metadata().map_or(0, |found| found.permissions().mode());
    if mode(folder) & 0o077 == 0 {
        return;
    }
    let is_shared = |entry: fs::DirEntry| {
        mode(&entry.path()) & 0o077 != 0 && !OWN.iter().any(|name| entry.file_name() == *name)
    };
    if mode(folder) & STICKY != 0
        || file::entries(folder).any(is_shared)
        || fs::set_permissions(folder, fs::Permissions::from_mode(0o700)).is_err()
    {
        tracing::warn!(
            "others can look into the data folder {}; give Weir a folder of its own, with mode 700",
            folder.display()
        );
    }
}
