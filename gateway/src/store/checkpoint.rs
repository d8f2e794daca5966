//! Checkpoints: files with the state of the pipeline at a position of the journal.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::RecordId;

/// The checkpoints of a data folder.
#[derive(Clone)]
pub struct Checkpoints(PathBuf);

impl Checkpoints {
    /// Those of this data folder.
    pub fn of(data: &Path) -> Self {
        Self(data.join("checkpoints"))
    }

    /// The position and file of each, oldest first.
    pub fn list(&self) -> Vec<(RecordId, PathBuf)> {
        let named = |entry: fs::DirEntry| {
            let position = entry.file_name().to_str()?.strip_suffix(".state")?.parse().ok()?;
            Some((RecordId(position), entry.path()))
        };
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let mut all: Vec<_> = entries.filter_map(named).collect();
        all.sort();
        all
    }

    /// The position of the newest, or without any the start of the journal.
    pub fn newest(&self) -> RecordId {
        self.list().pop().map(|(position, _)| position).unwrap_or_default()
    }

    /// The position from which a recovery may need the journal: that of the oldest.
    pub fn oldest(&self) -> RecordId {
        self.list().first().map(|(position, _)| *position).unwrap_or_default()
    }
}
