//! Finds the record that keeps killing the gateway, so that the next start can skip it.
//!
//! A recovery marks each step before it takes it, and a live gateway marks one that panics. The
//! next start takes the records of that step one by one, and marks each.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tracing::error;

use crate::model::{Notice, RecordId, Severity};
use crate::store::checkpoint::trail::{self, Mark, Trail};

pub struct Inquest {
    marker: Arc<Marker>,
    /// The step in which the gateway before this one died.
    scene: Option<Range<RecordId>>,
    is_recovering: bool,
}

/// Marks where the gateway is.
pub struct Marker {
    trail: Trail,
    mark: Mutex<Mark>,
}

/// What a start has found.
pub struct Finding {
    /// All records that are not to be run.
    pub skipped: BTreeSet<RecordId>,
    /// The one among them that is new.
    pub culprit: Option<RecordId>,
}

impl Inquest {
    pub fn open(folder: &Path) -> (Self, Finding) {
        let (trail, last) = Trail::open(folder);
        // An abort, or the kernel's want of memory, looks like a `kill -9` from outside. That can
        // hit any record, but hardly the same one twice.
        let culprit = last.record.filter(|_| last.panicked || last.record == last.suspect);
        let mut skipped = trail::skipped(folder);
        if let Some(culprit) = culprit {
            skipped.insert(culprit);
            trail.set_skipped(&skipped).unwrap_or_else(|cause| error!("{cause}"));
        }
        let mark = Mark { suspect: last.record, ..Mark::default() }.into();
        let marker = Arc::new(Marker { trail, mark });
        (Self { marker, scene: last.step, is_recovering: true }, Finding { skipped, culprit })
    }

    /// Notes a step, and gives where it is to end. With a marker, it must take its records one by one.
    pub fn begin(&mut self, mut step: Range<RecordId>) -> (RecordId, Option<Arc<Marker>>) {
        let scene = self.scene.as_ref().filter(|scene| step.start < scene.end);
        let is_at_scene = scene.is_some_and(|scene| scene.start <= step.start);
        if let Some(scene) = scene {
            step.end = step.end.min(if is_at_scene { scene.end } else { scene.start });
        }
        let mut mark = self.marker.lock();
        (mark.step, mark.record) = (Some(step.clone()), None);
        if self.is_recovering {
            self.marker.trail.leave(&mark);
        }
        (step.end, is_at_scene.then(|| self.marker.clone()))
    }

    /// The pipeline has survived the step.
    pub fn end(&mut self) {
        let mut mark = self.marker.lock();
        (mark.step, mark.record) = (None, None);
        if self.is_recovering {
            self.marker.trail.leave(&mark);
        }
    }

    /// From here on only a panic is marked, which spares each step two writes.
    pub fn close(&mut self) {
        (self.scene, self.is_recovering) = (None, false);
    }
}

impl Drop for Inquest {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.marker.trail.leave(&Mark { panicked: true, ..self.marker.lock().clone() });
        }
    }
}

impl Marker {
    /// The gateway is about to work on this record, or on none in particular.
    pub fn at(&self, record: Option<RecordId>) {
        let mut mark = self.lock();
        mark.record = record;
        self.trail.leave(&mark);
    }

    /// It is about to work on one that takes so long that only a panic can be held against it.
    pub fn at_slow(&self, record: RecordId) {
        self.at(None);
        self.lock().record = Some(record);
    }

    fn lock(&self) -> MutexGuard<'_, Mark> {
        self.mark.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The alert about a record that is skipped, of which this is known.
pub fn notice(record: RecordId, what: &str) -> Notice {
    Notice::Trouble {
        rule: Notice::STORAGE,
        about: format!("record {}", record.0).into(),
        severity: Severity::Critical,
        message: format!(
            "{what} has killed the gateway twice, and is skipped. That is a fault in Weir: please \
             report it, with record {} of the journal",
            record.0
        ),
    }
}
