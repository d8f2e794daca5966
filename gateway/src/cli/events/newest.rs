//! Puts events in order, newest first, without holding many in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Event, Text, Time};

/// An event, and the filter that dropped it.
#[derive(Serialize, Deserialize)]
pub struct Found {
    pub event: Arc<Event>,
    pub dropped_by: Option<Text>,
}

pub enum Newest {
    /// So many, by time and then by the order in which they were added.
    Few { limit: usize, added: u64, kept: BTreeMap<(Time, u64), Found> },
    /// All, in a file, with the time, offset and length of each.
    All { file: BufWriter<File>, index: Vec<(Time, u64, usize)> },
}

impl Newest {
    pub fn new(limit: Option<usize>) -> Result<Self> {
        Ok(match limit {
            Some(limit) => Self::Few { limit, added: 0, kept: BTreeMap::new() },
            None => Self::All { file: BufWriter::new(tempfile::tempfile()?), index: Vec::new() },
        })
    }

    pub fn add(&mut self, found: Found) -> Result<()> {
        match self {
            Self::Few { limit, added, kept } => {
                *added += 1;
                kept.insert((found.event.time, *added), found);
                if kept.len() > *limit {
                    kept.pop_first();
                }
            }
            Self::All { file, index } => {
                let bytes = postcard::to_io(&found, Vec::new())?;
                let offset = index.last().map_or(0, |(_, offset, len)| offset + *len as u64);
                file.write_all(&bytes)?;
                index.push((found.event.time, offset, bytes.len()));
            }
        }
        Ok(())
    }

    /// How many of those that it has are of this time or later.
    pub fn count_since(&self, time: Time) -> usize {
        match self {
            Self::Few { kept, .. } => kept.range((time, 0)..).count(),
            Self::All { index, .. } => index.iter().filter(|entry| entry.0 >= time).count(),
        }
    }

    pub fn into_events(self) -> Result<Box<dyn Iterator<Item = Result<Found>>>> {
        Ok(match self {
            Self::Few { kept, .. } => Box::new(kept.into_values().rev().map(Ok)),
            Self::All { file, mut index } => {
                let file = file.into_inner()?;
                index.sort_unstable();
                Box::new(index.into_iter().rev().map(move |(_, offset, len)| {
                    let mut bytes = vec![0; len];
                    file.read_exact_at(&mut bytes, offset)?;
                    Ok(postcard::from_bytes(&bytes)?)
                }))
            }
        })
    }
}
