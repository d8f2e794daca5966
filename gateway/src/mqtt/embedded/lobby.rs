//! Takes connections, and gives each a short time to say who it is.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmqtt_codec::v5::Connect;
use rmqtt_net::{Listener, ListenerType, MqttStream};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::wire::Socket;
use super::{Hall, MAX_CLIENTS, connect, visit};
use crate::mqtt::load::Trouble;

/// The time for TLS and CONNECT together, which is ample for a small device on a poor link.
const PATIENCE: Duration = Duration::from_secs(20);
/// The connections that have yet to finish CONNECT. One more ends the oldest.
const MAX_STRANGERS: usize = 1_000;
/// The files that clients must leave to the store and the webhooks.
const SPARE_FILES: usize = 200;

pub async fn run(listener: &Listener, hall: Arc<Hall>) -> Infallible {
    let sockets = sockets();
    let most_strangers = MAX_STRANGERS.min(sockets / 4);
    let seats = Arc::new(Semaphore::new(sockets - most_strangers));
    // A stranger's connection ends when its sender is dropped.
    let mut strangers: VecDeque<(oneshot::Sender<()>, IpAddr)> = VecDeque::new();
    loop {
        let accepted = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                debug!("the embedded broker cannot take a connection: {error}");
                sleep(Duration::from_millis(50)).await;
                continue;
            }
        };
        strangers.retain(|(stranger, _)| !stranger.is_closed());
        if strangers.len() >= most_strangers
            && let Some((_, address)) = strangers.pop_front()
        {
            hall.load.report(Trouble::Connections, &address.to_string(), 0);
        }
        let (address, (stays, evicted)) = (accepted.remote_addr, oneshot::channel());
        strangers.push_back((stays, address.ip()));
        let stranger = Stranger { hall: hall.clone(), seats: seats.clone(), address, evicted };
        match accepted.typ {
            ListenerType::TLS => {
                tokio::spawn(stranger.greet(Box::pin(async { accepted.tls().await?.mqtt().await })))
            }
            _ => tokio::spawn(stranger.greet(Box::pin(async { accepted.tcp()?.mqtt().await }))),
        };
        // A stream of connections must not keep those that are here from being heard.
        tokio::task::yield_now().await;
    }
}

/// How many sockets clients may have. The usual limit on open files is raised as far as they need.
fn sockets() -> usize {
    let wanted = (MAX_CLIENTS + MAX_STRANGERS + SPARE_FILES) as u64;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current.is_some_and(|current| current < wanted) {
        let current = Some(wanted.min(maximum.unwrap_or(wanted)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
    }
    let files = getrlimit(Resource::Nofile).current.unwrap_or(wanted).min(wanted) as usize;
    files.saturating_sub(SPARE_FILES).max(files / 2)
}

struct Stranger {
    hall: Arc<Hall>,
    seats: Arc<Semaphore>,
    address: SocketAddr,
    evicted: oneshot::Receiver<()>,
}

impl Stranger {
    async fn greet<S: Socket>(self, opening: impl Future<Output = Result<MqttStream<S>>>) {
        let Self { hall, seats, address, evicted } = self;
        let connecting = Box::pin(timeout(PATIENCE, read_connect(opening)));
        let connected = tokio::select! {
            connected = connecting => connected,
            _ = evicted => return,
        };
        let Ok(Ok((stream, connect))) = connected else { return };
        let seat = seats.try_acquire().ok();
        if seat.is_none() {
            hall.load.report(Trouble::Connections, &address.ip().to_string(), 0);
        }
        Box::pin(visit::run(&hall, stream, connect, address, seat.is_some())).await;
    }
}

async fn read_connect<S: Socket>(
    opening: impl Future<Output = Result<MqttStream<S>>>,
) -> Result<(MqttStream<S>, Box<Connect>)> {
    let mut stream = opening.await?;
    let connect = match &mut stream {
        MqttStream::V3(stream) => connect::of_v3(*stream.recv_connect(PATIENCE).await?).into(),
        MqttStream::V5(stream) => stream.recv_connect(PATIENCE).await?,
    };
    Ok((stream, connect))
}
