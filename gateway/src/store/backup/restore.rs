//! Puts a backup in the place of a data folder's files.
//!
//! All happens within that folder, which may be a mount point or lie in one that cannot be written.

use std::ffi::OsString;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use super::unpack::unpack;
use super::{BackupError, Contents, FORMAT, LOST_AND_FOUND, REPLACED, UNPACKING};
use crate::store::FolderError;
use crate::store::file::{self, FileError, cannot};

/// In the place of the format while files are moved. A gateway refuses it, and quotes it.
const UNFINISHED: &str = r#"{"format":"a restore was cut short; run it again with --replace"}"#;

/// What a restore has done.
#[derive(Debug)]
pub struct Restored {
    /// What the backup held.
    pub contents: Contents,
    /// Where the folder's earlier files are now, if it had any.
    pub aside: Option<PathBuf>,
}

/// Fills a data folder from a backup. Unless all of that is sound, the folder stays as it was.
pub fn restore(backup: impl Read, folder: &Path, replace: bool) -> Result<Restored, BackupError> {
    let is_new = !folder.exists();
    file::create_folder(folder)?;
    let lock = File::open(folder).map_err(cannot("open", folder))?;
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => FolderError::InUse(folder.to_owned()),
        TryLockError::Error(error) => cannot("lock", folder)(error).into(),
    })?;
    let restored = fill(backup, folder, replace);
    if restored.is_err() && is_new {
        // It is left only if it is not empty.
        let _ = fs::remove_dir(folder);
    }
    restored
}

fn fill(backup: impl Read, folder: &Path, replace: bool) -> Result<Restored, BackupError> {
    let starts = |name: &OsString, start| name.to_string_lossy().starts_with(start);
    let (abandoned, mut old): (Vec<_>, Vec<_>) =
        names(folder)?.into_iter().partition(|name| starts(name, UNPACKING));
    old.retain(|name| name != LOST_AND_FOUND && !starts(name, REPLACED));
    match (old.is_empty(), old.iter().any(|name| name == FORMAT)) {
        (false, false) => return Err(BackupError::Occupied(folder.to_owned())),
        (false, true) if !replace => return Err(BackupError::HasData(folder.to_owned())),
        _ => {}
    }
    for path in abandoned.iter().map(|name| folder.join(name)) {
        fs::remove_dir_all(&path).map_err(cannot("remove", &path))?;
    }
    let unpacked = private_folder(folder, UNPACKING)?;
    let contents = unpack(backup, unpacked.path())?;
    hand_over(unpacked.path(), folder).map_err(cannot("give away", unpacked.path()))?;

    let aside = (!old.is_empty()).then(|| keep_format(folder)).transpose()?;
    file::write_whole(folder, FORMAT, UNFINISHED.as_bytes())?;
    if let Some(aside) = &aside {
        old.iter().filter(|name| *name != FORMAT).try_for_each(|it| shift(it, folder, aside))?;
        file::sync(aside)?;
    }
    let new = names(unpacked.path())?;
    new.iter()
        .filter(|name| *name != FORMAT)
        .try_for_each(|it| shift(it, unpacked.path(), folder))?;
    file::sync(folder)?;
    shift(&FORMAT.into(), unpacked.path(), folder)?;
    file::sync(folder)?;
    Ok(Restored { contents, aside })
}

/// Makes the folder for the old files, with a copy of their format.
fn keep_format(folder: &Path) -> Result<PathBuf, FileError> {
    let aside = private_folder(folder, REPLACED)?;
    let format = folder.join(FORMAT);
    file::write_whole(aside.path(), FORMAT, &fs::read(&format).map_err(cannot("read", &format))?)?;
    Ok(folder.join(aside.keep().file_name().unwrap_or_default()))
}

fn private_folder(parent: &Path, prefix: &str) -> Result<tempfile::TempDir, FileError> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix).permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(parent).map_err(cannot("write in", parent))
}

/// Under `sudo`, gives the files to the owner of the data folder, as whom the gateway runs.
fn hand_over(path: &Path, folder: &Path) -> io::Result<()> {
    let owner = folder.metadata()?;
    if !rustix::process::geteuid().is_root() || owner.uid() == 0 {
        return Ok(());
    }
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| hand_over(&entry?.path(), folder))?;
    }
    lchown(path, Some(owner.uid()), Some(owner.gid()))
}

fn shift(name: &OsString, from: &Path, to: &Path) -> Result<(), FileError> {
    fs::rename(from.join(name), to.join(name)).map_err(cannot("move", &from.join(name)))
}

fn names(folder: &Path) -> Result<Vec<OsString>, FileError> {
    let names = fs::read_dir(folder).and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
    names.map_err(cannot("list", folder))
}
