//! A disk that fails on demand, under one folder only, so that tests can run side by side.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// What the store asks of the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Write,
    Sync,
}

/// How that fails. Any of them fails a sync, and leaves what was written as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// No space is left, and nothing is written.
    Full,
    /// No space is left after so many bytes, modulo the length of the write.
    Short(usize),
    /// An I/O error, and nothing is written.
    Broken,
}

type Script = Box<dyn FnMut(Op, &Path) -> Option<Failure> + Send>;

#[derive(Default)]
struct State {
    script: Option<Script>,
    is_dead: bool,
}

static DISKS: Mutex<Vec<(PathBuf, Arc<Mutex<State>>)>> = Mutex::new(Vec::new());

/// The disk under a folder. It is sound at first, and again once this is dropped.
pub struct Disk(Arc<Mutex<State>>);

impl Disk {
    pub fn under(folder: &Path) -> Self {
        let state = Arc::<Mutex<State>>::default();
        DISKS.lock().unwrap().push((folder.to_owned(), state.clone()));
        Self(state)
    }

    /// Asks a script about each write and sync from now on, with the path of its file.
    pub fn script(&self, script: impl FnMut(Op, &Path) -> Option<Failure> + Send + 'static) {
        self.0.lock().unwrap().script = Some(Box::new(script));
    }

    /// Fails each write from now on.
    pub fn fail(&self, failure: Failure) {
        self.script(move |op, _| (op == Op::Write).then_some(failure));
    }

    pub fn heal(&self) {
        self.0.lock().unwrap().script = None;
    }

    /// Drops the parts of a gateway as `kill -9` would: nothing that they do on the way counts.
    pub fn kill<T>(&self, parts: T) {
        self.0.lock().unwrap().is_dead = true;
        drop(parts);
        self.0.lock().unwrap().is_dead = false;
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        DISKS.lock().unwrap().retain(|(_, state)| !Arc::ptr_eq(state, &self.0));
    }
}

fn failure(op: Option<Op>, path: &Path) -> Option<Failure> {
    let disk = DISKS.lock().unwrap().iter().find(|(folder, _)| path.starts_with(folder))?.1.clone();
    let mut state = disk.lock().unwrap();
    if state.is_dead { Some(Failure::Broken) } else { state.script.as_mut()?(op?, path) }
}

fn outcome(failure: Option<Failure>) -> io::Result<()> {
    match failure {
        None => Ok(()),
        Some(Failure::Broken) => Err(io::Error::other("input/output error")),
        Some(Failure::Full | Failure::Short(_)) => Err(ErrorKind::StorageFull.into()),
    }
}

/// Comes before a write. If that is to be a short one, this makes it.
pub(in crate::store) fn write(
    path: &Path,
    bytes: &[u8],
    write_part: impl FnOnce(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let failure = failure(Some(Op::Write), path);
    if let Some(Failure::Short(len)) = failure {
        write_part(&bytes[..len % bytes.len().max(1)])?;
    }
    outcome(failure)
}

/// Comes before a sync.
pub(in crate::store) fn sync(path: &Path) -> io::Result<()> {
    outcome(failure(Some(Op::Sync), path))
}

/// Comes before a file is made, cut, moved or removed.
pub(in crate::store) fn change(path: &Path) -> io::Result<()> {
    outcome(failure(None, path))
}
