//! Opens the files of a data folder in an order that makes them fit together, while a gateway goes
//! on adding and deleting them. What is open stays readable.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::{BackupError, HISTORY, LOST_AND_FOUND, REPLACED, UNPACKING};
use crate::model::Time;
use crate::store::checkpoint::Checkpoints;
use crate::store::copy::Frozen;
use crate::store::file::{FileError, cannot};

const TRIES: usize = 10;

/// What belongs to one process, was given up, or is copied in another way.
const LEFT_OUT: [&str; 6] =
    ["trail", "damaged", LOST_AND_FOUND, "history.new", HISTORY, "checkpoints"];

/// How the names of unfinished files start.
const UNFINISHED: [&str; 3] = [".draft-", ".tmp", UNPACKING];

/// The files of a data folder, as a crash at one moment could have left them.
pub struct Capture {
    pub(super) taken: Time,
    /// Each file by its name in the folder, and how much of it counts.
    pub(super) files: BTreeMap<PathBuf, (File, u64)>,
}

impl Capture {
    /// Takes a folder, whose history `freeze` gives as of that moment. A copy of the history is
    /// made in `scratch`, without a name.
    pub fn take<E: From<BackupError>>(
        folder: &Path,
        scratch: &Path,
        taken: Time,
        mut freeze: impl FnMut() -> Result<Frozen, E>,
    ) -> Result<Self, E> {
        for _ in 0..TRIES {
            let mut capture = Self { taken, files: BTreeMap::new() };
            // A checkpoint is written only once the history has all outputs before it.
            let newest = capture.open_checkpoints(folder).map_err(BackupError::from)?;
            let history = freeze()?;
            capture.open_rest(folder).map_err(BackupError::from)?;
            // The journal is kept from the oldest checkpoint on.
            if Checkpoints::of(folder).list().first().map(|(_, path)| path) <= newest.as_ref() {
                capture.copy_history(history, scratch)?;
                return Ok(capture);
            }
        }
        Err(BackupError::Outrun.into())
    }

    /// Gives the path of the newest that is open.
    fn open_checkpoints(&mut self, folder: &Path) -> Result<Option<PathBuf>, FileError> {
        let mut newest = None;
        for (_, path) in Checkpoints::of(folder).list() {
            let name = path.strip_prefix(folder).unwrap_or(&path);
            self.open(folder, name)?;
            newest = self.files.contains_key(name).then(|| path.clone()).or(newest);
        }
        Ok(newest)
    }

    /// Each file is opened after those that name it: the history is never ahead of the journal, a
    /// request is removed only once the desk has its outcome, and so on to revisions and plugins.
    fn open_rest(&mut self, folder: &Path) -> Result<(), FileError> {
        let config = Path::new("config");
        self.open(folder, Path::new("journal"))?;
        for name in list(folder, config)? {
            if name.to_string_lossy().starts_with("config/requests-") {
                self.open(folder, &name)?;
            }
        }
        self.open(folder, &config.join("desk"))?;
        self.open(folder, config)?;
        let is_wanted = |name: &PathBuf| {
            let name = name.to_string_lossy();
            !(LEFT_OUT.contains(&&*name) || name.starts_with(REPLACED) || name == "journal")
        };
        let rest = list(folder, Path::new(""))?.into_iter().filter(is_wanted);
        rest.filter(|name| name != config).try_for_each(|name| self.open(folder, &name))
    }

    /// Opens a file, or all that a folder holds, unless it is gone or open already.
    fn open(&mut self, folder: &Path, name: &Path) -> Result<(), FileError> {
        let path = folder.join(name);
        let opened = match path.metadata() {
            Ok(found) if found.is_dir() => {
                return list(folder, name)?.iter().try_for_each(|name| self.open(folder, name));
            }
            Ok(found) if !found.is_file() || self.files.contains_key(name) => return Ok(()),
            found => found.and_then(|_| File::open(&path)),
        };
        match opened.and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((len, file)) => drop(self.files.insert(name.to_owned(), (file, len))),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(cannot("open", &path)(error)),
        }
        Ok(())
    }

    fn copy_history(&mut self, history: Frozen, scratch: &Path) -> Result<(), BackupError> {
        let copy = tempfile::tempfile_in(scratch).map_err(cannot("write in", scratch))?;
        let copied = history.copy_to(&copy).and_then(|()| copy.metadata());
        let len = copied.map_err(BackupError::History)?.len();
        self.files.insert(HISTORY.into(), (copy, len));
        Ok(())
    }
}

/// The finished entries of an inner folder, the greatest name first. The oldest files are deleted
/// first, so those that are opened in this order have no hole.
fn list(folder: &Path, inner: &Path) -> Result<Vec<PathBuf>, FileError> {
    let path = folder.join(inner);
    let entries = match fs::read_dir(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(cannot("list", &path))?,
    };
    let names = entries.iter().map(fs::DirEntry::file_name);
    let finished =
        names.filter(|name| !UNFINISHED.iter().any(|it| name.to_string_lossy().starts_with(it)));
    let mut names: Vec<_> = finished.map(|name| inner.join(name)).collect();
    names.sort_by(|one, other| other.cmp(one));
    Ok(names)
}
