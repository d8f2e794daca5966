//! Checkpoints: files with the state of the pipeline at a position of the journal.
//!
//! A file is a label, the length of its head, the head, the pipeline's state under DEFLATE, and the
//! XXH3 of all those. The numbers have eight bytes each, little-endian.

pub mod trail;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::file::{self, FileError, cannot};
use super::{codec, damage};
use crate::model::{Notice, RecordId, Revision};
use crate::pipeline::{Saved, Unreadable};

const FAMILY: &[u8] = b"weir checkpoint ";
const VERSION: &[u8] = b"1\n";

/// The newest, and one for when that is damaged.
const KEPT: usize = 2;

/// A gateway's state.
pub struct Checkpoint {
    /// Where it was taken, and under what.
    pub head: Head,
    /// The pipeline.
    pub pipeline: Saved,
}

/// What a start needs beside the pipeline's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Head {
    /// The pipeline has had the records before this.
    pub position: RecordId,
    /// The configuration in force.
    pub revision: Revision,
    /// The filters that earlier configurations may have left in the broker's session.
    pub subscribed: BTreeSet<String>,
}

/// Why a checkpoint cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum CheckpointError {
    #[error("{0} was written by a newer release of Weir; upgrade Weir")]
    Newer(PathBuf),
    #[error("{path} is damaged: {cause}")]
    Damaged { path: PathBuf, cause: String },
    #[error(transparent)]
    File(#[from] FileError),
}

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

    /// Adds one and gives its size before compression. The journal must be synced up to it, and the
    /// history must have all outputs before it, since no start will make those again.
    pub fn add(&self, Checkpoint { head, pipeline }: &Checkpoint) -> Result<u64, FileError> {
        if !self.0.is_dir() {
            file::create_folder(&self.0)?;
            file::sync(&self.0.join(".."))?;
        }
        let mut size = 0;
        file::write_whole_with(&self.0, &format!("{:020}.state", head.position.0), |file| {
            let head = codec::encode(head).map_err(io::Error::other)?;
            let mut out = Summed { file, sum: Xxh3Default::new() };
            for part in [FAMILY, VERSION, &(head.len() as u64).to_le_bytes(), &head] {
                out.write_all(part)?;
            }
            let mut out = DeflateEncoder::new(out, Compression::fast());
            pipeline.write_to(&mut out)?;
            size = head.len() as u64 + out.total_in();
            let Summed { file, sum } = out.finish()?;
            file.write_all(&sum.digest().to_le_bytes())
        })?;
        for (_, path) in self.list().into_iter().rev().skip(KEPT) {
            file::remove(&path)?;
        }
        Ok(size)
    }

    /// Takes one out of use without destroying it, and gives the notice of that.
    pub fn set_aside(&self, path: &Path, cause: &str) -> Notice {
        let cost = "the start goes further back in the journal";
        damage::try_to_set_aside(self.0.parent().unwrap_or(&self.0), path, cause, cost)
    }

    /// Reads one of the [`list`](Self::list), and gives its size before compression too.
    pub fn read(path: &Path) -> Result<(Checkpoint, u64), CheckpointError> {
        let bytes = fs::read(path).map_err(cannot("read", path))?;
        let damaged = |cause: &dyn ToString| CheckpointError::Damaged {
            path: path.to_owned(),
            cause: cause.to_string(),
        };
        let summed =
            bytes.split_last_chunk().filter(|(all, sum)| xxh3_64(all).to_le_bytes() == **sum);
        let content = summed.and_then(|(all, _)| all.strip_prefix(FAMILY));
        let content = content.ok_or_else(|| damaged(&"its checksum does not fit"))?;
        let content =
            content.strip_prefix(VERSION).ok_or_else(|| CheckpointError::Newer(path.to_owned()))?;
        let parts = content.split_first_chunk().and_then(|(len, rest)| {
            rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)
        });
        let (head, pipeline) = parts.ok_or_else(|| damaged(&"its head is cut short"))?;
        let size = head.len();
        let head = codec::decode(head).map_err(|cause| damaged(&cause))?;
        let mut state = Vec::new();
        DeflateDecoder::new(pipeline).read_to_end(&mut state).map_err(|cause| damaged(&cause))?;
        let pipeline = Saved::read(&state).map_err(|cause| match cause {
            Unreadable::Version(_) => CheckpointError::Newer(path.to_owned()),
            Unreadable::Damaged(_) => damaged(&cause),
        })?;
        Ok((Checkpoint { head, pipeline }, (size + state.len()) as u64))
    }
}

/// A file, with the checksum of what has gone into it.
struct Summed<'a> {
    file: &'a mut dyn Write,
    sum: Xxh3Default,
}

impl Write for Summed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.sum.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
