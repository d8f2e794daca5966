//! One file of the journal, read frame by frame. Positions here are those of the whole journal.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::JournalError;
use super::backlog::Piece;
use super::frame::{HEAD, Head};
use crate::store::file::{self, FileError, cannot};

/// The body of a segment's first frame. Another version may change all that follows it.
pub const LABEL: &[u8] = b"weir journal 1";

/// The file of the segment that starts at this position.
pub fn path(folder: &Path, start: u64) -> PathBuf {
    folder.join(format!("{start:020}.seg"))
}

/// Where each segment in a folder starts, in order.
pub fn starts(folder: &Path) -> Result<Vec<u64>, FileError> {
    let entries = match fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries,
    };
    let start = |entry: fs::DirEntry| {
        let start = entry.file_name().to_str()?.strip_suffix(".seg")?.parse().ok()?;
        (entry.path() == path(folder, start)).then_some(start)
    };
    let mut starts: Vec<_> =
        entries.map_err(cannot("list", folder))?.into_iter().filter_map(start).collect();
    starts.sort_unstable();
    Ok(starts)
}

/// Opens a segment for writing, or creates it, and makes it end at a position.
pub fn open_at(folder: &Path, start: u64, end: u64) -> Result<File, FileError> {
    let path = path(folder, start);
    file::create_folder(folder)?;
    let file = file::open_or_create(&path)?;
    file.set_len(end - start).map_err(cannot("cut", &path))?;
    Ok(file)
}

/// A segment, open for reading, with the bytes of it that were read last.
pub struct Segment {
    pub start: u64,
    pub path: PathBuf,
    /// None if the window is all that there is.
    file: Option<File>,
    read_ahead: usize,
    window: Vec<u8>,
    window_start: u64,
}

/// What lies at a position.
pub enum Found<'a> {
    /// A whole frame, with this body.
    Frame(&'a [u8]),
    /// A frame of this length, whose body is damaged or cut short.
    Spoilt(u64),
    /// Nothing that starts a frame.
    Noise,
}

impl Segment {
    /// Opens a segment, of which each read will take at least `read_ahead` bytes.
    pub fn open(folder: &Path, start: u64, read_ahead: usize) -> Result<Self, JournalError> {
        let path = path(folder, start);
        let file = Some(File::open(&path).map_err(cannot("open", &path))?);
        Ok(Self { start, path, file, read_ahead, window: Vec::new(), window_start: start })
    }

    /// A part of a segment that is not on the disk yet.
    pub fn in_memory(folder: &Path, Piece { segment, position, bytes }: Piece) -> Self {
        let (start, path) = (segment, path(folder, segment));
        Self { start, path, file: None, read_ahead: 0, window: bytes, window_start: position }
    }

    pub fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// Fails if its label is whole and not ours. A damaged one is no reason to give up the records.
    pub fn check_version(&mut self, end: u64) -> Result<(), JournalError> {
        match self.look(self.start, end)? {
            Found::Frame(label) if label != LABEL => Err(JournalError::Newer(self.path.clone())),
            _ => Ok(()),
        }
    }

    /// The position at which the file ends now.
    pub fn file_end(&self) -> Result<u64, FileError> {
        let Some(file) = &self.file else {
            return Ok(self.window_start + self.window.len() as u64);
        };
        Ok(self.start + file.metadata().map_err(cannot("read", &self.path))?.len())
    }

    /// What lies at a position. Nothing from `end` on is read, since it may be half written.
    pub fn look(&mut self, position: u64, end: u64) -> Result<Found<'_>, FileError> {
        let Some(head) = self.head(position, end)? else { return Ok(Found::Noise) };
        Ok(match self.bytes(position + HEAD as u64, head.len, end)? {
            Some(body) if head.vouches_for(body) => Found::Frame(body),
            _ => Found::Spoilt(((HEAD + head.len) as u64).min(end - position)),
        })
    }

    /// Where the next frame starts after noise at `position`, or else `end`.
    pub fn skip_noise(&mut self, position: u64, end: u64) -> Result<u64, FileError> {
        for candidate in position + 1..end {
            if self.head(candidate, end)?.is_some() {
                return Ok(candidate);
            }
        }
        Ok(end)
    }

    /// The position after its last whole frame.
    pub fn whole_end(&mut self, end: u64) -> Result<u64, FileError> {
        let (mut position, mut whole_end) = (self.start, self.start);
        while position < end {
            position = match self.look(position, end)? {
                Found::Frame(body) => {
                    whole_end = position + (HEAD + body.len()) as u64;
                    whole_end
                }
                Found::Spoilt(len) => position + len,
                Found::Noise => self.skip_noise(position, end)?,
            };
        }
        Ok(whole_end)
    }

    /// The error that reports these positions as lost.
    pub fn damaged(&self, lost: Range<u64>) -> JournalError {
        let (offset, len) = (lost.start - self.start, lost.end - lost.start);
        JournalError::Damaged { path: self.path.clone(), offset, len }
    }

    fn head(&mut self, position: u64, end: u64) -> Result<Option<Head>, FileError> {
        Ok(self.bytes(position, HEAD, end)?.and_then(|bytes| Head::read(bytes, position)))
    }

    fn bytes(&mut self, position: u64, len: usize, end: u64) -> Result<Option<&[u8]>, FileError> {
        let wanted_end = position + len as u64;
        if wanted_end > end {
            return Ok(None);
        }
        if position < self.window_start || wanted_end > self.window_start + self.window.len() as u64
        {
            let Some(file) = &self.file else { return Ok(None) };
            let size = (len.max(self.read_ahead) as u64).min(end - position) as usize;
            self.window.resize(size, 0);
            self.window.shrink_to(self.read_ahead);
            self.window_start = position;
            if let Err(error) = file.read_exact_at(&mut self.window, position - self.start) {
                self.window.clear();
                return Err(cannot("read", &self.path)(error));
            }
        }
        Ok(Some(&self.window[(position - self.window_start) as usize..][..len]))
    }
}
