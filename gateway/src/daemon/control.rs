//! Both ends of the Unix socket over which commands reach a running gateway.
//!
//! A connection carries one request, up to the end of the client's half, and one reply.

use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::answers::Verdict;
use super::snapshot::Snapshot;
use crate::model::MAX_COMPONENT;
use crate::store::copy::{self, Frozen};
use crate::store::{self, Answer, Folder, Queries, Query, codec, ledger};

const SOCKET: &str = "control.sock";
const LAST_STATUS: &str = "status";

const STOPPED_MIDWAY: &str = "the gateway stopped before it had answered; if it had stored the \
                              request, its next start carries it out";

/// Room for the largest plugin.
const MAX_REQUEST: u64 = MAX_COMPONENT as u64 + (1 << 20);

/// How long either end waits for the other, and a command for a history that is in use.
const PATIENCE: Duration = Duration::from_secs(20);

/// How long an answer waits for a commit. A gateway that is too busy answers from its last one.
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);

/// The pause before something that failed for a passing reason is tried again.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
enum Request {
    /// Answered with an [`Answer`].
    Ask { query: Query, commit_first: bool },
    /// Answered with a [`Verdict`], however long that takes.
    Change(ledger::Request),
    /// Answered with a [`Snapshot`].
    Status,
    /// Answered with the rows of the history, as [`copy::send`] writes them.
    Copy,
}

/// What a running gateway does for commands, beyond reading its history.
pub trait Host: Clone + Send + Sync + 'static {
    /// Ends once all outputs so far are committed, so that an alert which was just published is listed.
    fn commit(&self) -> impl Future<Output = ()> + Send;

    /// How it is doing, unless it is stopping.
    fn snapshot(&self) -> impl Future<Output = Option<Snapshot>> + Send;

    /// Takes a request as if it had come over MQTT, but whatever `control` says.
    fn change(&self, request: ledger::Request) -> impl Future<Output = Option<Verdict>> + Send;
}

/// The gateway's end. Dropping it removes the socket.
pub struct Server {
    listener: tokio::net::UnixListener,
    path: PathBuf,
}

impl Server {
    /// Creates the socket, in place of one that a killed gateway left. It needs a Tokio runtime.
    pub fn bind(folder: &Folder) -> anyhow::Result<Self> {
        let path = folder.path().join(SOCKET);
        let bind = || {
            // If one is there and stays, binding says so.
            let _ = fs::remove_file(&path);
            let listener = at_socket(folder.path(), UnixListener::bind_addr)?;
            fs::set_permissions(&path, Permissions::from_mode(0o600))?;
            listener.set_nonblocking(true)?;
            tokio::net::UnixListener::from_std(listener)
        };
        let listener = bind().with_context(|| format!("cannot listen on {}", path.display()))?;
        Ok(Self { listener, path })
    }

    /// Answers commands until this future is dropped.
    pub async fn serve(self, queries: Queries, host: impl Host) {
        let mut connections = JoinSet::new();
        loop {
            match self.listener.accept().await {
                Ok((stream, _)) => {
                    // A command that gives up or goes away is no concern of the gateway's.
                    while connections.try_join_next().is_some() {}
                    connections.spawn(converse(stream, queries.clone(), host.clone()));
                }
                // Out of file descriptors, say. The command waits in the backlog.
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Commands take a socket that nobody listens on for none.
        let _ = fs::remove_file(&self.path);
    }
}

async fn converse(
    mut stream: tokio::net::UnixStream,
    queries: Queries,
    host: impl Host,
) -> anyhow::Result<()> {
    // Someone else may have connected before the socket got its mode.
    let user = stream.peer_cred()?.uid();
    anyhow::ensure!(user == 0 || user == rustix::process::geteuid().as_raw(), "not the owner");
    let mut request = Vec::new();
    timeout(PATIENCE, (&mut stream).take(MAX_REQUEST).read_to_end(&mut request)).await??;
    let reply = match tokio::task::spawn_blocking(move || codec::decode(&request)).await? {
        Ok(Request::Ask { query, commit_first }) => {
            if commit_first {
                let _ = timeout(COMMIT_PATIENCE, host.commit()).await;
            }
            let answer = tokio::task::spawn_blocking(move || queries.ask(&query)).await?;
            codec::encode(&answer.map_err(|error| error.to_string()))?
        }
        Ok(Request::Copy) => {
            let _ = timeout(COMMIT_PATIENCE, host.commit()).await;
            return send_history(stream.into_std()?, queries).await;
        }
        Ok(Request::Status) => {
            codec::encode(&host.snapshot().await.ok_or("the gateway is stopping"))?
        }
        Ok(Request::Change(request)) => {
            codec::encode(&host.change(request).await.ok_or(STOPPED_MIDWAY))?
        }
        Err(error) => codec::encode(&Err::<(), _>(format!(
            "the gateway may be of another release than this command: {error}"
        )))?,
    };
    Ok(timeout(PATIENCE, stream.write_all(&reply)).await??)
}

async fn send_history(stream: UnixStream, queries: Queries) -> anyhow::Result<()> {
    /// Ends the copy when its future is dropped, or a gateway that stops would wait for it.
    struct HangUp(UnixStream);

    impl Drop for HangUp {
        fn drop(&mut self) {
            let _ = self.0.shutdown(Shutdown::Both);
        }
    }

    stream.set_nonblocking(false)?;
    // While the copy lasts the history reuses no room, so a command that hangs must not hold it.
    stream.set_write_timeout(Some(PATIENCE))?;
    let _hang_up = HangUp(stream.try_clone()?);
    let mut out = BufWriter::with_capacity(64 << 10, stream);
    Ok(tokio::task::spawn_blocking(move || copy::send(&queries, &mut out)).await??)
}

/// Leaves the last snapshot of a gateway that stops.
pub(super) fn leave(folder: &Folder, snapshot: Snapshot) -> anyhow::Result<()> {
    let last = Snapshot { state: "offline".into(), ..snapshot };
    Ok(folder.write(LAST_STATUS, &codec::encode(&last)?)?)
}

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

/// Binds or connects to a folder's socket. An address holds only about 100 bytes, so a folder with a
/// longer path is named by a descriptor.
fn at_socket<T>(folder: &Path, act: impl Fn(&SocketAddr) -> io::Result<T>) -> io::Result<T> {
    if let Ok(address) = SocketAddr::from_pathname(folder.join(SOCKET)) {
        return act(&address);
    }
    let folder = File::open(folder)?;
    act(&SocketAddr::from_pathname(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()))?)
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::store::testing::{Site, alert, all_alerts, as_if_killed, change, ids};
    use crate::store::{History, JournalHandle, Store};

    /// A gateway that commits only when it is asked to.
    #[derive(Clone)]
    struct Unhurried(Arc<Mutex<History>>, JournalHandle);

    impl Host for Unhurried {
        async fn commit(&self) {
            self.0.lock().unwrap().commit(self.1.end(), &self.1).unwrap();
        }

        async fn snapshot(&self) -> Option<Snapshot> {
            None
        }

        async fn change(&self, _: ledger::Request) -> Option<Verdict> {
            None
        }
    }

    fn list(folder: &Path) -> String {
        ids(Client::new(folder).unwrap().ask(all_alerts()).unwrap())
    }

    /// Lists the alerts with several commands at once.
    fn lists(folder: &Path) -> [String; 4] {
        std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(|| list(folder))).map(|command| command.join().unwrap())
        })
    }

    #[tokio::test]
    async fn a_running_gateway_lists_what_it_has_not_committed_yet_however_long_its_path() {
        for name in ["data".to_owned(), "long".repeat(50)] {
            let parent = tempfile::tempdir().unwrap();
            let path = parent.path().join(name);
            let Store { journal, mut history, folder, .. } = Store::open(&path).unwrap();
            history.add(change(alert("fresh", 1), &[]));

            let (queries, journal) = (history.queries().clone(), journal.handle().clone());
            let host = Unhurried(Arc::new(Mutex::new(history)), journal);
            let server = tokio::spawn(Server::bind(&folder).unwrap().serve(queries, host));
            let socket = path.join(SOCKET);
            assert_eq!(socket.metadata().unwrap().permissions().mode() & 0o777, 0o600);
            let listed = tokio::task::spawn_blocking(move || lists(&path)).await.unwrap();
            assert_eq!(listed, ["fresh"; 4]);

            server.abort();
            assert!(server.await.is_err() && !socket.exists());
        }
    }

    #[tokio::test]
    async fn what_a_killed_gateway_left_is_read_by_several_commands_and_taken_over() {
        let mut site = Site::new();
        site.announce(alert("a", 1), &[]);
        let killed = as_if_killed(&site);
        drop(UnixListener::bind(killed.path().join(SOCKET)).unwrap());
        assert_eq!(lists(killed.path()), ["a"; 4]);
        Server::bind(&Store::open(killed.path()).unwrap().folder).unwrap();
    }

    #[test]
    fn a_command_whose_gateway_stops_before_it_answers_reads_the_files() {
        let mut site = Site::new();
        site.announce(alert("a", 1), &[]);
        let listener = UnixListener::bind(site.folder.path().join(SOCKET)).unwrap();
        std::thread::scope(|scope| {
            let command = scope.spawn(|| list(site.folder.path()));
            drop((listener.accept().unwrap(), listener, site.store));
            assert_eq!(command.join().unwrap(), "a");
        });
    }
}
