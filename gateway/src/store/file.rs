//! Files and folders that only their owner can read, and errors that name them.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

#[cfg(test)]
use super::testing::faults;

/// The folder, in a data folder, of what was set aside.
pub const DAMAGED: &str = "damaged";

/// How the name of a file starts until it is whole.
const DRAFT: &str = ".draft-";

/// The system refused an operation on a file.
#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {cause}", path.display())]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

impl FileError {
    /// Whether the disk has no room.
    pub fn is_full(&self) -> bool {
        is_full(&self.cause)
    }

    pub(super) fn is_missing(&self) -> bool {
        self.cause.kind() == ErrorKind::NotFound
    }

    /// Whether the file is at fault, and not the rights or the resources of this process.
    pub(super) fn is_damage(&self) -> bool {
        matches!(self.cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::IsADirectory)
            || matches!(Errno::from_io_error(&self.cause), Some(Errno::IO | Errno::BADMSG))
    }
}

pub(super) fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

/// Adds to an I/O error what was tried, and on which file.
pub(super) fn cannot(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> FileError {
    move |cause| FileError { action, path: path.to_owned(), cause }
}

pub(super) fn create_folder(path: &Path) -> Result<(), FileError> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(cannot("create the folder", path))
}

/// Opens a file for writing as it is, or creates it.
pub(super) fn open_or_create(path: &Path) -> Result<File, FileError> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false).mode(0o600);
    may_change(path).and_then(|()| options.open(path)).map_err(cannot("open", path))
}

/// Writes into the file that was opened at `path`. If that fails, a part may have been written.
pub(super) fn write_at(
    file: &File,
    #[cfg_attr(not(test), expect(unused_variables))] path: &Path,
    bytes: &[u8],
    offset: u64,
) -> io::Result<()> {
    #[cfg(test)]
    faults::write(path, bytes, |part| file.write_all_at(part, offset))?;
    file.write_all_at(bytes, offset)
}

/// Makes a file's content, or a folder's list of names, survive a power cut.
pub(super) fn sync(path: &Path) -> Result<(), FileError> {
    #[cfg(test)]
    faults::sync(path).map_err(cannot("sync", path))?;
    File::open(path).and_then(|file| file.sync_all()).map_err(cannot("sync", path))
}

/// Removes a file, if it is there.
pub(super) fn remove(path: &Path) -> Result<(), FileError> {
    match may_change(path).and_then(|()| fs::remove_file(path)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot("remove", path)(error)),
        _ => Ok(()),
    }
}

/// Writes a file so that a crash leaves all of it or none.
pub(super) fn write_whole(folder: &Path, name: &str, content: &[u8]) -> Result<(), FileError> {
    write_whole_with(folder, name, |file| file.write_all(content))
}

/// [`write_whole`], of content that comes in pieces.
pub(super) fn write_whole_with(
    folder: &Path,
    name: &str,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let path = folder.join(name);
    let write = || {
        let draft = tempfile::Builder::new().prefix(DRAFT).tempfile_in(folder)?;
        let appender = Appender { file: draft.as_file(), path: &path, len: 0 };
        let mut writer = BufWriter::with_capacity(64 << 10, appender);
        let written = content(&mut writer).and_then(|()| writer.flush());
        // After an error, dropping the writer would try once more.
        drop(writer.into_parts());
        written?;
        #[cfg(test)]
        faults::sync(&path)?;
        draft.as_file().sync_all()?;
        Ok(draft.persist(&path)?)
    };
    write().map_err(cannot("write", &path))?;
    sync(folder)
}

/// Removes the half-written files that a crash left in a data folder, and in the folders in it.
pub(super) fn remove_drafts(data: &Path) {
    let inner = entries(data).map(|entry| entry.path()).filter(|path| path.is_dir());
    for entry in inner.flat_map(|folder| entries(&folder)).chain(entries(data)) {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes()) {
            // The next start tries again.
            let _ = remove(&entry.path());
        }
    }
}

/// Moves a damaged file into the `damaged/` of its data folder, under a name that nothing there
/// has, and says where it now is.
pub(super) fn set_aside(data: &Path, path: &Path) -> Result<PathBuf, FileError> {
    let folder = data.join(DAMAGED);
    create_folder(&folder)?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (mut place, mut copies) = (folder.join(&*name), 1);
    while place.symlink_metadata().is_ok() {
        copies += 1;
        place = folder.join(format!("{name}.{copies}"));
    }
    may_change(path).and_then(|()| fs::rename(path, &place)).map_err(cannot("set aside", path))?;
    // If a power cut takes the move back, the damage is found again.
    let _ = sync(&folder);
    Ok(place)
}

/// What can be listed of a folder.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The bytes of a file, or of all the files below a folder.
pub(super) fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => entries(path).map(|entry| size(&entry.path())).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

/// Where tests keep a process that counts as killed from changing anything.
fn may_change(#[cfg_attr(not(test), expect(unused_variables))] path: &Path) -> io::Result<()> {
    #[cfg(test)]
    faults::change(path)?;
    Ok(())
}

struct Appender<'a> {
    file: &'a File,
    path: &'a Path,
    len: u64,
}

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_at(self.file, self.path, bytes, self.len)?;
        self.len += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
