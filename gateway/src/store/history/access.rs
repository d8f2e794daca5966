//! The open file that all threads share, and that the writer may close and open again under them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, TryLockError};
use std::time::{Duration, Instant};

use redb::{Database, ReadTransaction, ReadableDatabase};

use super::{Fault, HistoryError};

/// Longer than a question takes.
const PATIENCE: Duration = Duration::from_millis(200);

/// Reads what an open history has committed, from any thread. Clones are cheap.
#[derive(Clone)]
pub struct Queries {
    shared: Arc<Shared>,
    pub(super) path: PathBuf,
}

#[derive(Default)]
struct Shared {
    slot: RwLock<Slot>,
    /// Somebody has met what may be damage.
    suspect: AtomicBool,
}

/// The database, while it is open.
#[derive(Default)]
pub struct Slot(pub Option<Database>);

impl Slot {
    pub fn close(&mut self) {
        // The next opening repairs what this leaves undone.
        let _ = guarded(|| self.0.take().map_or(Ok(()), |database| Ok(database.close()?)));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.close();
    }
}

impl Queries {
    pub(super) fn closed(path: &Path) -> Self {
        Self { shared: Arc::default(), path: path.to_owned() }
    }

    pub(super) fn read<T>(
        &self,
        read: impl FnOnce(&ReadTransaction) -> Result<T, Fault>,
    ) -> Result<T, HistoryError> {
        self.with(|database| read(&database.begin_read()?)).map_err(|fault| fault.at(&self.path))
    }

    pub(super) fn with<T>(
        &self,
        act: impl FnOnce(&Database) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let slot = self.shared.slot.read().unwrap_or_else(PoisonError::into_inner);
        self.watched(|| act(slot.0.as_ref().ok_or(Fault::Closed)?))
    }

    /// Acts while nobody reads, or is [`Fault::Busy`]. To queue for that behind a backup would hold
    /// up the writer and every later reader.
    pub(super) fn alone<T>(
        &self,
        act: impl FnOnce(&mut Slot) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let started = Instant::now();
        let mut slot = loop {
            match self.shared.slot.try_write() {
                Ok(slot) => break slot,
                Err(TryLockError::Poisoned(slot)) => break slot.into_inner(),
                Err(_) if started.elapsed() >= PATIENCE => return Err(Fault::Busy),
                Err(_) => std::thread::sleep(Duration::from_millis(1)),
            }
        };
        self.watched(|| act(&mut slot))
    }

    pub(super) fn is_suspect(&self) -> bool {
        self.shared.suspect.load(Ordering::Relaxed)
    }

    pub(super) fn acquit(&self) {
        self.shared.suspect.store(false, Ordering::Relaxed);
    }

    fn watched<T>(&self, act: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
        guarded(act).inspect_err(|fault| {
            self.shared.suspect.fetch_or(fault.suggests_damage(), Ordering::Relaxed);
        })
    }
}

/// redb trusts its pages, and may panic at one that is damaged.
pub fn guarded<T>(act: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(act))
        .unwrap_or_else(|_| Err(Fault::Malformed("a page makes no sense".to_owned())))
}
