//! The history's file as redb gets it: to be written, or frozen. A frozen file is only read, and
//! what redb writes in opening or repairing it stays in memory.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use crate::store::file::{FileError, cannot};
#[cfg(test)]
use crate::store::testing::faults;

#[derive(Debug, Default)]
pub struct Backend {
    file: Option<FileBackend>,
    /// A file that is open only for reading cannot be locked against readers.
    can_lock: bool,
    overlay: Option<Mutex<Overlay>>,
    #[cfg(test)]
    path: std::path::PathBuf,
}

#[derive(Debug, Default)]
struct Overlay {
    len: u64,
    /// How much of the file still shows.
    file_len: u64,
    /// Each write with its offset, in order.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Backend {
    pub fn writable(path: &Path) -> Result<Self, FileError> {
        let file = File::options().read(true).write(true).open(path);
        Ok(Self {
            file: Some(FileBackend::new(file.map_err(cannot("open", path))?)),
            can_lock: true,
            overlay: None,
            #[cfg(test)]
            path: path.to_owned(),
        })
    }

    pub fn frozen(path: &Path) -> Result<Self, FileError> {
        let file = File::options().read(true).write(true).open(path);
        let can_lock = !file.as_ref().is_err_and(|it| it.kind() == ErrorKind::ReadOnlyFilesystem);
        let file = if can_lock { file } else { File::open(path) }.map_err(cannot("open", path))?;
        let len = file.metadata().map_err(cannot("read", path))?.len();
        let overlay = Overlay { len, file_len: len, writes: Vec::new() };
        Ok(Self {
            file: Some(FileBackend::new(file)),
            can_lock,
            overlay: Some(overlay.into()),
            #[cfg(test)]
            path: path.to_owned(),
        })
    }

    /// Stands in for a file that is not there.
    pub fn blank() -> Self {
        Self { overlay: Some(Mutex::default()), ..Self::default() }
    }

    fn overlay(&self) -> Option<MutexGuard<'_, Overlay>> {
        Some(self.overlay.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn file(&self) -> Result<&FileBackend, BackendError> {
        self.file.as_ref().ok_or(BackendError::Unsupported)
    }

    /// Its errors are marked, so that they can be told from those of a write.
    fn read_file(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.file()?.read(offset, out).map_err(|error| unreadable(error.to_string()))
    }
}

fn unreadable(cause: String) -> BackendError {
    io::Error::new(ErrorKind::InvalidData, cause).into()
}

macro_rules! locks {
    ($($name:ident -> $result:ty),*) => {$(
        fn $name(&self, start: Bound<u64>, end: Bound<u64>) -> Result<$result, BackendError> {
            if self.can_lock { self.file()?.$name(start, end) } else { Err(BackendError::Unsupported) }
        }
    )*};
}

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        self.overlay().map_or_else(|| self.file()?.len(), |overlay| Ok(overlay.len))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let Some(overlay) = self.overlay() else { return self.read_file(offset, out) };
        let end = offset + out.len() as u64;
        if end > overlay.len {
            return Err(unreadable("a page lies beyond its end".to_owned()));
        }
        let (shown, rest) =
            out.split_at_mut((overlay.file_len.clamp(offset, end) - offset) as usize);
        if !shown.is_empty() {
            self.read_file(offset, shown)?;
        }
        rest.fill(0);
        for (at, bytes) in &overlay.writes {
            let (from, to) = (offset.max(*at), end.min(at + bytes.len() as u64));
            if from < to {
                let part = &bytes[(from - at) as usize..(to - at) as usize];
                out[(from - offset) as usize..][..part.len()].copy_from_slice(part);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        if let Some(mut overlay) = self.overlay() {
            (overlay.len, overlay.file_len) = (len, overlay.file_len.min(len));
            overlay.writes.retain(|(at, _)| *at < len);
            return Ok(());
        }
        #[cfg(test)]
        faults::change(&self.path)?;
        self.file()?.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        match self.overlay {
            Some(_) => Ok(()),
            // No unit test cuts the power, so none need wait for the real disk.
            #[cfg(test)]
            None => Ok(faults::sync(&self.path)?),
            #[cfg(not(test))]
            None => self.file()?.sync_data(),
        }
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        if let Some(mut overlay) = self.overlay() {
            overlay.writes.push((offset, data.to_vec()));
            return Ok(());
        }
        let file = self.file()?;
        #[cfg(test)]
        faults::write(&self.path, data, |part| Ok(file.write(offset, part)?))?;
        file.write(offset, data)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.as_ref().map_or(Ok(()), FileBackend::close)
    }

    locks!(
        try_lock_range -> bool, try_lock_shared_range -> bool, query_lock_range -> bool,
        lock_range -> (), lock_shared_range -> (), unlock_range -> ()
    );
}
