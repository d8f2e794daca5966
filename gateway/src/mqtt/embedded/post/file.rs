//! The file that takes persistent sessions over a restart: a log of changes, which is written
//! afresh when most of it is out of date.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Owner;
use super::filters::Terms;
use super::letter::Manner;
use crate::model::{Notice, Severity};
use crate::mqtt::Load;

const NAME: &str = "sessions";
const HEADER: &[u8] = b"weir sessions 1\n";
/// What the file may hold beyond twice its size when it was new.
const SLACK: usize = 4 << 20;

/// Sessions go by their numbers, and letters by their serials.
#[derive(Debug, Serialize, Deserialize)]
pub enum Change {
    Session { session: u64, owner: Owner, life_secs: u32 },
    Ended { session: u64 },
    Subscribed { session: u64, filter: Box<str>, terms: Terms },
    Unsubscribed { session: u64, filter: Box<str> },
    Letter { serial: u64, content: Content, to: Vec<(u64, Manner)> },
    Taken { session: u64, serial: u64 },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Content {
    pub topic: Box<str>,
    pub payload: Bytes,
    pub correlation: Option<Bytes>,
}

impl Change {
    /// Appends its length, its checksum and itself. The length comes again inverted, so that a
    /// damaged one is not taken for a torn tail.
    fn encode(&self, out: &mut Vec<u8>) {
        let body = postcard::to_stdvec(self).expect("it has no list of unknown length");
        let len = body.len() as u32;
        out.extend([len, !len, xxh3_64(&body) as u32].map(u32::to_le_bytes).as_flattened());
        out.extend(body);
    }
}

pub struct SessionFile {
    path: PathBuf,
    load: Load,
    /// None after a failure, until it is written afresh.
    file: Option<Arc<File>>,
    unwritten: Vec<u8>,
    /// What has changed since a fresh file was begun.
    since: Option<Vec<u8>>,
    len: usize,
    fresh_len: usize,
    unsynced: bool,
    /// The seconds until a failing disk is tried again.
    pause: u32,
}

/// Slow work on the file, for another thread.
pub enum Chore {
    Sync(Arc<File>),
    Renew(PathBuf, Vec<Change>),
}

impl Chore {
    /// Gives the fresh file and its length, if it has made one.
    pub fn run(self) -> io::Result<Option<(File, usize)>> {
        let (path, changes) = match self {
            Self::Sync(file) => return file.sync_data().map(|()| None),
            Self::Renew(path, changes) => (path, changes),
        };
        let mut options = OpenOptions::new();
        let mut file = options.write(true).create(true).truncate(true).mode(0o600).open(path)?;
        let (mut buffer, mut len) = (HEADER.to_vec(), 0);
        for some in changes.chunks(64).chain([&[][..]]) {
            some.iter().for_each(|change| change.encode(&mut buffer));
            file.write_all(&buffer)?;
            len += std::mem::take(&mut buffer).len();
        }
        if !changes.is_empty() {
            file.sync_data()?;
        }
        Ok(Some((file, len)))
    }
}

impl SessionFile {
    /// Hands over the changes that the folder has. Nothing is written until it is renewed.
    pub fn open(folder: &Path, load: Load, apply: impl FnMut(Change)) -> Self {
        let path = folder.join(NAME);
        match read(&path, apply) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                let names = (1..).map(|number| path.with_extension(format!("damaged-{number}")));
                let aside = names.into_iter().find(|name| !name.exists()).unwrap_or_default();
                let fate = match fs::rename(&path, &aside) {
                    Ok(()) => format!("is set aside as {}", aside.display()),
                    Err(error) => format!("cannot be set aside: {error}"),
                };
                let message = format!(
                    "the embedded broker's file of sessions cannot be read to its end ({error}), \
                     and {fate}. Subscribers may have missed outputs, and should subscribe again"
                );
                load.tell(trouble(message));
            }
            _ => {}
        }
        let (unwritten, file, since) = (Vec::new(), None, None);
        Self { path, load, file, unwritten, since, len: 0, fresh_len: 0, unsynced: false, pause: 0 }
    }

    pub fn note(&mut self, change: &Change) {
        change.encode(&mut self.unwritten);
        if self.unwritten.len() > SLACK / 16 {
            self.write();
        }
    }

    /// What was noted then survives the end of the process.
    pub fn write(&mut self) {
        let bytes = std::mem::take(&mut self.unwritten);
        if bytes.is_empty() {
            return;
        }
        self.since.iter_mut().for_each(|since| since.extend(&bytes));
        // A disk that is too slow to finish the fresh file must not fill the memory.
        self.since.take_if(|since| since.len() > super::MAX_WAITING);
        match self.file.as_deref().map(|mut file| file.write_all(&bytes)) {
            Some(Ok(())) => (self.len, self.unsynced) = (self.len + bytes.len(), true),
            Some(Err(error)) => self.fail(&error),
            None => {}
        }
    }

    /// What is to be done this second. `state` gives changes that make all that is now stored.
    pub fn chore(&mut self, state: impl FnOnce() -> Vec<Change>) -> Option<Chore> {
        self.write();
        self.pause = self.pause.saturating_sub(1);
        match &self.file {
            Some(file) if self.len <= 2 * self.fresh_len + SLACK => {
                std::mem::take(&mut self.unsynced).then(|| Chore::Sync(file.clone()))
            }
            _ if self.pause > 0 => None,
            _ => {
                self.since = Some(Vec::new());
                Some(Chore::Renew(self.path.with_extension("new"), state()))
            }
        }
    }

    pub fn chore_done(&mut self, outcome: io::Result<Option<(File, usize)>>) {
        self.write();
        let (since, fresh) = (self.since.take(), self.path.with_extension("new"));
        let adopted = outcome.and_then(|made| {
            let Some(((mut file, len), since)) = made.zip(since) else { return Ok(()) };
            file.write_all(&since)?;
            fs::rename(&fresh, &self.path)?;
            (self.fresh_len, self.len) = (len, len + since.len());
            (self.file, self.unsynced) = (Some(file.into()), !since.is_empty());
            Ok(())
        });
        if let Err(error) = adopted {
            let _ = fs::remove_file(fresh);
            self.fail(&error);
        }
    }

    fn fail(&mut self, error: &io::Error) {
        (self.file, self.pause) = (None, 10);
        self.load.tell(trouble(format!(
            "cannot write {}: {error}. Outputs are still delivered, but those that wait for a \
             subscriber would not survive a restart. Free some space, or mend the disk",
            self.path.display()
        )));
    }
}

fn trouble(message: String) -> Notice {
    let (rule, severity) = (Notice::STORAGE, Severity::Warning);
    Notice::Trouble { rule, about: NAME.into(), severity, message }
}

/// A last change that was cut short is no error: nobody was told that it is safe.
fn read(path: &Path, mut apply: impl FnMut(Change)) -> io::Result<()> {
    let mut file = BufReader::new(File::open(path)?);
    let mut next = |len: u64| {
        let mut bytes = Vec::new();
        file.by_ref().take(len).read_to_end(&mut bytes).map(|_| bytes)
    };
    match next(HEADER.len() as u64)? {
        header if header.is_empty() => return Ok(()),
        header if header != HEADER => return Err(io::Error::other("it is of another format")),
        _ => {}
    }
    let damaged = || io::Error::other("it is damaged");
    while let &[len, inverse, sum] = next(12)?.as_chunks().0 {
        let [len, inverse, sum] = [len, inverse, sum].map(u32::from_le_bytes);
        if len != !inverse {
            return Err(damaged());
        }
        let body = next(len.into())?;
        if body.len() < len as usize {
            break;
        }
        let is_whole = xxh3_64(&body) as u32 == sum;
        apply(postcard::from_bytes(&body).ok().filter(|_| is_whole).ok_or_else(damaged)?);
    }
    Ok(())
}
