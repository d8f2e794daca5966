//! The broker inside the gateway. Inputs are handed straight to the intake and outputs straight to
//! its subscribers' mailboxes, so neither crosses a socket.
//!
//! The listener and the codecs are rmqtt's. Its broker is not used, because that bounds sessions
//! neither in bytes nor in number, and ends them with the process.

mod client;
mod connect;
mod door;
mod lobby;
mod post;
mod tap;
#[cfg(test)]
mod tests;
mod visit;
mod wire;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rmqtt_net::{Builder, Listener};
use tokio::sync::{mpsc, watch};
use tracing::info;

use self::door::Caller;
pub use self::door::Door;
use self::post::Post;
use self::tap::Tap;
use self::wire::{Room, SMALL};
use super::interest::Subscription;
use super::{Changes, Input, Interest, Load, OpenError, Publication, Receipt, Retention};

/// More devices than one small box serves. It bounds connections, and sessions.
const MAX_CLIENTS: usize = 10_000;
/// The messages that one sender or subscriber gets through before the others have the thread.
const TURN: usize = 32;
/// A client that takes no packet for so long is hung up on.
const SEND_TIMEOUT: Duration = Duration::from_secs(60);
/// The time that subscribers get to take the last outputs before the process ends.
const LINGER: Duration = Duration::from_millis(100);

/// A broker that has its port.
pub struct Server {
    listener: Listener,
    address: SocketAddr,
    door: Arc<Door>,
    post: Arc<Mutex<Post>>,
    load: Load,
}

/// What the tasks of all connections share.
struct Hall {
    door: Arc<Door>,
    post: Arc<Mutex<Post>>,
    tap: Tap,
    load: Load,
    /// For packets that come, and for those that go.
    rooms: [Room; 2],
}

impl Hall {
    fn post(&self) -> MutexGuard<'_, Post> {
        lock(&self.post)
    }
}

fn lock(post: &Mutex<Post>) -> MutexGuard<'_, Post> {
    post.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    pub(super) fn bind(wanted: SocketAddr, door: Door, load: Load) -> Result<Self, OpenError> {
        let (listener, address) = listen(wanted, &door).map_err(|error| {
            match error.downcast_ref::<io::Error>().map(io::Error::kind) {
                Some(io::ErrorKind::AddrInUse) => OpenError::PortInUse(wanted),
                _ => OpenError::Listen(wanted, error),
            }
        })?;
        let post = Arc::new(Mutex::new(Post::new(load.clone())));
        Ok(Self { listener, address, door: door.into(), post, load })
    }

    pub(super) fn settle_in(&self, folder: &Path) {
        lock(&self.post).settle_in(folder);
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(super) async fn receive(
        &self,
        interest: Interest,
        changes: Changes,
        inputs: mpsc::Sender<Input>,
    ) {
        let interest = watch::Sender::new(interest);
        self.door.warn(self.address);
        self.check_rights();
        let load = self.load.clone();
        let hall = Hall {
            door: self.door.clone(),
            post: self.post.clone(),
            tap: Tap { interest: interest.subscribe(), inputs: inputs.clone(), load: load.clone() },
            load,
            rooms: [Room::new(), Room::new()],
        };

        info!("the embedded broker listens on {}", self.address);
        if inputs.send(Input::Subscribed { resumed: false, refused: Vec::new() }).await.is_ok() {
            // Each client has a task of its own, which goes on delivering after this.
            tokio::select! {
                _ = lobby::run(&self.listener, hall.into()) => {}
                _ = self.keep_house() => {}
                () = self.follow(interest, changes, &inputs) => {}
            }
        }
    }

    /// Users and their rights may have changed since the sessions were stored.
    fn check_rights(&self) {
        let sessions = lock(&self.post).subscriptions();
        for (number, owner, mut revoked) in sessions {
            let caller = Caller { username: owner.username.as_deref(), address: None };
            revoked.retain(|filter| !self.door.may_subscribe(caller, filter));
            lock(&self.post).revoke(number, &revoked);
        }
    }

    /// Ends the sessions that have expired, and keeps their file synced and small.
    async fn keep_house(&self) -> Infallible {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            lock(&self.post).expire(Instant::now());
            let Some(chore) = lock(&self.post).chore() else { continue };
            let outcome = tokio::task::spawn_blocking(|| chore.run()).await;
            lock(&self.post).chore_done(outcome.unwrap_or_else(|failure| Err(failure.into())));
        }
    }

    /// Takes up each new interest, until `inputs` is closed. As on subscribing to any broker, the
    /// retained messages of the topics that it adds come first.
    async fn follow(
        &self,
        interest: watch::Sender<Interest>,
        mut changes: Changes,
        inputs: &mpsc::Sender<Input>,
    ) {
        loop {
            let (next, done) = tokio::select! {
                Some(change) = changes.recv() => change,
                () = inputs.closed() => return,
            };
            let before = interest.send_replace(next.clone());
            for Subscription { filter, .. } in next.beyond(&before) {
                let kept = lock(&self.post).retained_by_clients(&filter);
                for publish in kept {
                    let topic = &publish.topic;
                    if let (Some(role), None) = (next.wants(topic), before.wants(topic)) {
                        let message = tap::incoming(&publish, Retention::Replayed);
                        let _ = inputs.send(message.into_input(role, Receipt::UNWANTED)).await;
                    }
                }
            }
            let _ = done.send(());
        }
    }

    pub(super) fn outlet(&self) -> Outlet {
        Outlet { post: self.post.clone() }
    }
}

fn listen(address: SocketAddr, door: &Door) -> anyhow::Result<(Listener, SocketAddr)> {
    let listener = Builder::new()
        .laddr(address)
        .reuseaddr(Some(true))
        .nodelay(true)
        // That of CONNECT. The wire sees to the packets after it.
        .max_packet_size(SMALL as u32)
        .send_timeout(SEND_TIMEOUT);
    let listener = door.listen(listener)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Publishes as the gateway itself.
pub struct Outlet {
    post: Arc<Mutex<Post>>,
}

impl Outlet {
    /// Returns once what persistent sessions are to get is in their file. It waits for no subscriber.
    pub(super) async fn send(&self, batch: &[Publication]) {
        for turn in batch.chunks(TURN) {
            turn.iter().for_each(|output| lock(&self.post).announce(output));
            // Subscribers are served by this same thread, and must keep up with a burst.
            tokio::task::yield_now().await;
        }
        lock(&self.post).save();
    }

    pub(super) async fn close(self) {
        if lock(&self.post).has_listeners() {
            tokio::time::sleep(LINGER).await;
        }
        lock(&self.post).save();
    }
}
