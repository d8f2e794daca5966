//! Both ends of the Unix socket over which commands reach a running gateway.
//!
//! A connection carries one request, up to the end of the client's half, and one reply.

mod client;
mod server;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::client::{Client, Presence};
pub(super) use self::server::leave;
pub use self::server::{Host, Server};
use crate::store::{Query, ledger};

const SOCKET: &str = "control.sock";
const LAST_STATUS: &str = "status";

const STOPPED_MIDWAY: &str = "the gateway stopped before it had answered; if it had stored the \
                              request, its next start carries it out";

/// How long either end waits for the other, and a command for a history that is in use.
const PATIENCE: Duration = Duration::from_secs(20);

/// The pause before something that failed for a passing reason is tried again.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
enum Request {
    /// Answered with an [`crate::store::Answer`].
    Ask { query: Query, commit_first: bool },
    /// Answered with a [`super::Verdict`], however long that takes.
    Change(ledger::Request),
    /// Answered with a [`super::Snapshot`].
    Status,
    /// Answered with the rows of the history, as [`crate::store::copy::send`] writes them.
    Copy,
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
