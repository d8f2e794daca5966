//! A command's end of the control socket.

use std::fs;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{LAST_STATUS, PATIENCE, PAUSE, Request, SOCKET, STOPPED_MIDWAY, at_socket};
use crate::daemon::{Snapshot, Verdict};
use crate::store::copy::Frozen;
use crate::store::{self, Answer, Folder, Query, codec, ledger};

/// Whether a gateway runs, and if not, how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    /// It has answered.
    Running,
    /// It stopped cleanly.
    Stopped,
    /// It had no time to remove its socket.
    Killed,
}

/// A command's end: asks the gateway of a data folder, or its files if it is stopped.
///
/// It holds nothing between questions, so a command that waits for its reader keeps no gateway from
/// starting or stopping.
pub struct Client {
    folder: PathBuf,
    has_asked: bool,
}

impl Client {
    /// Fails if this is no data folder that this release can read.
    pub fn new(folder: &Path) -> Result<Self, store::FolderError> {
        Folder::purpose_of(folder)?;
        Ok(Self { folder: folder.to_owned(), has_asked: false })
    }

    /// Answers a question, knowing at least all that was published before the first.
    pub fn ask(&mut self, query: Query) -> anyhow::Result<Answer> {
        let request = Request::Ask { query: query.clone(), commit_first: !self.has_asked };
        self.has_asked = true;
        running_or_stopped(
            || self.ask_running(&request, Some(PATIENCE)),
            || store::ask_stopped(&self.folder, &query),
        )
    }

    /// The history with all that was published so far, to be copied.
    pub fn freeze_history(&self) -> anyhow::Result<Frozen> {
        let request = codec::encode(&Request::Copy)?;
        let begin = || Frozen::sent(BufReader::new(self.send(&request, Some(PATIENCE))?));
        running_or_stopped(|| self.if_running(begin()), || Frozen::stopped(&self.folder))
    }

    /// How the gateway is doing, or how it was at its last clean stop, if it has had one.
    pub fn status(&self) -> anyhow::Result<(Presence, Option<Snapshot>)> {
        if let Some(snapshot) = self.ask_running(&Request::Status, Some(PATIENCE))? {
            return Ok((Presence::Running, Some(snapshot)));
        }
        let is_killed = self.folder.join(SOCKET).exists();
        let presence = if is_killed { Presence::Killed } else { Presence::Stopped };
        let last = fs::read(self.folder.join(LAST_STATUS)).ok();
        Ok((presence, last.map(|bytes| codec::decode(&bytes)).transpose()?))
    }

    /// Asks the running gateway for a change, or gives it a command.
    pub fn change(&self, request: ledger::Request) -> anyhow::Result<Verdict> {
        let is_running = at_socket(&self.folder, UnixStream::connect_addr).is_ok();
        anyhow::ensure!(
            is_running,
            "no gateway is running on {}; start it, or reach one elsewhere with --broker",
            self.folder.display()
        );
        self.ask_running(&Request::Change(request), None)?.context(STOPPED_MIDWAY)
    }

    /// The gateway's reply, or none if there is no gateway or it stopped before it had replied.
    fn ask_running<T: DeserializeOwned>(
        &self,
        request: &Request,
        patience: Option<Duration>,
    ) -> anyhow::Result<Option<T>> {
        let (request, mut reply) = (codec::encode(request)?, Vec::new());
        let read = self.send(&request, patience).and_then(|mut it| it.read_to_end(&mut reply));
        if self.if_running(read)?.is_none_or(|len| len == 0) {
            return Ok(None);
        }
        let reply: Result<T, String> = codec::decode(&reply).with_context(|| self.failure())?;
        reply.map(Some).map_err(|error| anyhow!(error))
    }

    /// What came of an exchange, unless it failed for want of a gateway.
    fn if_running<T>(&self, outcome: io::Result<T>) -> anyhow::Result<Option<T>> {
        use ErrorKind::{BrokenPipe, ConnectionRefused, ConnectionReset, NotConnected, NotFound};

        outcome.map(Some).or_else(|error| match error.kind() {
            NotFound | ConnectionRefused | ConnectionReset | NotConnected | BrokenPipe => Ok(None),
            ErrorKind::UnexpectedEof => Ok(None),
            ErrorKind::WouldBlock => {
                Err(anyhow!("no answer in {PATIENCE:?}").context(self.failure()))
            }
            _ => Err(error).context(self.failure()),
        })
    }

    fn failure(&self) -> String {
        format!("cannot ask the gateway at {}", self.folder.join(SOCKET).display())
    }

    /// Sends a request, and gives the stream of its reply.
    fn send(&self, request: &[u8], patience: Option<Duration>) -> io::Result<UnixStream> {
        let mut stream = at_socket(&self.folder, UnixStream::connect_addr)?;
        stream.set_read_timeout(patience)?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.write_all(request)?;
        stream.shutdown(Shutdown::Write)?;
        Ok(stream)
    }
}

/// Has a gateway answer, or else its history's file.
fn running_or_stopped<T>(
    running: impl Fn() -> anyhow::Result<Option<T>>,
    stopped: impl Fn() -> Result<T, store::HistoryError>,
) -> anyhow::Result<T> {
    let started = Instant::now();
    loop {
        if let Some(reply) = running()? {
            return Ok(reply);
        }
        match stopped() {
            // A gateway is starting or stopping, or another command is repairing the file.
            Err(error) if error.is_busy() && started.elapsed() < PATIENCE => {
                std::thread::sleep(PAUSE);
            }
            answer => return Ok(answer?),
        }
    }
}
