//! The gateway's end of the control socket.

use std::fs::{self, Permissions};
use std::io::BufWriter;
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{LAST_STATUS, PATIENCE, PAUSE, Request, SOCKET, STOPPED_MIDWAY, at_socket};
use crate::daemon::{Snapshot, Verdict};
use crate::model::MAX_COMPONENT;
use crate::store::{Folder, Queries, codec, copy, ledger};

/// Room for the largest plugin.
const MAX_REQUEST: u64 = MAX_COMPONENT as u64 + (1 << 20);

/// How long an answer waits for a commit. A gateway that is too busy answers from its last one.
const COMMIT_PATIENCE: Duration = Duration::from_secs(5);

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
pub fn leave(folder: &Folder, snapshot: Snapshot) -> anyhow::Result<()> {
    let last = Snapshot { state: "offline".into(), ..snapshot };
    Ok(folder.write(LAST_STATUS, &codec::encode(&last)?)?)
}
