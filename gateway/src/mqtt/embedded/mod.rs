//! The broker inside the gateway. Inputs are taken from its hooks and outputs are handed straight
//! to its router, so neither crosses a socket.

mod retained;
mod tap;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::sync::Arc;
use std::time::Duration;

use rmqtt::codec::types::{Publish, QoS};
use rmqtt::context::ServerContext;
use rmqtt::hook::Type;
use rmqtt::net::{Builder, Listener};
use rmqtt::server::MqttServer;
use rmqtt::session::SessionState;
use rmqtt::types::{From as Sender, Id};
use tokio::sync::mpsc;
use tracing::{info, warn};

use self::retained::Retained;
use self::tap::Tap;
use super::{Input, Interest, MAX_PACKET, OpenError, Publication};
use crate::model::Printable;

/// The library walks topics by recursion, so their depth must not be a client's to choose.
const MAX_LEVELS: usize = 128;
/// More devices than one small box serves. The library also sizes a queue by it.
const MAX_CLIENTS: usize = 10_000;
/// What waits for one slow or absent subscriber, before the oldest is dropped.
const MAX_QUEUED: usize = 20_000;
/// Unacknowledged messages to one subscriber: enough that a round trip does not set the pace.
const MAX_IN_FLIGHT: NonZeroU16 = NonZeroU16::new(256).expect("it is not zero");
/// How long an absent MQTT 3.1.1 client keeps its session. In MQTT 5 the client says.
const SESSION_EXPIRY: Duration = Duration::from_secs(24 * 3600);
/// The time that subscribers get to take the last outputs before the process ends.
const LINGER: Duration = Duration::from_millis(100);

/// A broker that has its port.
pub struct Server {
    context: ServerContext,
    server: MqttServer,
    address: SocketAddr,
}

impl Server {
    pub(super) async fn bind(wanted: SocketAddr) -> Result<Self, OpenError> {
        let (listener, address) = listen(wanted).map_err(|error| {
            match error.downcast_ref::<io::Error>().map(io::Error::kind) {
                Some(io::ErrorKind::AddrInUse) => OpenError::PortInUse(wanted),
                _ => OpenError::Listen(wanted, error),
            }
        })?;
        // The busy check would turn devices away whenever the box is loaded.
        let context = ServerContext::new()
            .busy_check_enable(false)
            .task_exec_workers(8)
            .task_exec_queue_max(MAX_CLIENTS)
            .build()
            .await;
        *context.extends.retain_mut().await = Box::new(Retained::default());
        let server = MqttServer::new(context.clone()).listener_by_id(listener, address.port());
        Ok(Self { context, server: server.build(), address })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(super) async fn receive(&self, interest: Interest, inputs: mpsc::Sender<Input>) {
        let tap = Tap { interest: Arc::new(interest), inputs: inputs.clone() };
        let hooks = self.context.extends.hook_mgr().register();
        hooks.add(Type::MessagePublishCheckAcl, Box::new(tap.clone())).await;
        hooks.add(Type::MessagePublish, Box::new(tap)).await;
        hooks.start().await;

        info!("the embedded broker listens on {}", self.address);
        if !self.address.ip().is_loopback() {
            warn!(
                "the embedded broker asks for no login: anyone who can reach {} can publish \
                 events and read alerts",
                self.address
            );
        }
        if inputs.send(Input::Subscribed { resumed: false, refused: Vec::new() }).await.is_ok() {
            // Each client has a task of its own, which goes on delivering after this.
            tokio::select! {
                _ = self.server.clone().run() => {}
                () = inputs.closed() => {}
            }
        }
    }

    pub(super) fn outlet(&self) -> Outlet {
        let id = Id::new(self.context.node.id(), 0, None, None, "$weir".into(), None);
        Outlet { context: self.context.clone(), sender: Sender::from_system(id) }
    }
}

fn listen(address: SocketAddr) -> anyhow::Result<(Listener, SocketAddr)> {
    let listener = Builder::new()
        .laddr(address)
        .reuseaddr(Some(true))
        .nodelay(true)
        .max_packet_size(MAX_PACKET)
        .max_topic_levels(MAX_LEVELS)
        .max_connections(MAX_CLIENTS)
        .max_handshaking_limit(64)
        .max_mqueue_len(MAX_QUEUED)
        .max_inflight(MAX_IN_FLIGHT)
        .session_expiry_interval(SESSION_EXPIRY)
        // Zero is never: a message expires only if its sender says so.
        .message_expiry_interval(Duration::ZERO)
        .bind()?
        .tcp()?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

/// Publishes as the broker itself, which no hook sees.
pub struct Outlet {
    context: ServerContext,
    sender: Sender,
}

impl Outlet {
    pub(super) async fn send(&self, batch: &[Publication]) {
        for Publication { topic, payload, retain } in batch {
            let publish = Publish {
                dup: false,
                retain: *retain,
                qos: QoS::AtLeastOnce,
                topic: topic.as_str().into(),
                packet_id: None,
                payload: payload.clone(),
                properties: None,
            };
            let sender = self.sender.clone();
            let sent = SessionState::forwards(&self.context, sender, publish.into(), false, None);
            if let Err(error) = sent.await {
                warn!("the embedded broker did not take {}: {error}", Printable(topic));
            }
            // Subscribers are served by this same thread, and must keep up with a burst.
            tokio::task::yield_now().await;
        }
    }

    pub(super) async fn close(self) {
        if self.context.connections.count() > 0 {
            tokio::time::sleep(LINGER).await;
        }
    }
}
