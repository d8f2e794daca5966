//! The broker inside the gateway. Inputs are taken from its hooks and outputs are handed straight
//! to its router, so neither crosses a socket.

mod door;
mod retained;
mod tap;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use rmqtt::codec::types::{Publish, QoS};
use rmqtt::codec::v5::PublishProperties;
use rmqtt::context::ServerContext;
use rmqtt::hook::Type;
use rmqtt::net::{Builder, Listener};
use rmqtt::server::MqttServer;
use rmqtt::session::SessionState;
use rmqtt::types::{From as Sender, FromType, Id, Retain};
use tokio::sync::{mpsc, watch};
use tracing::{info, warn};

pub use self::door::Door;
use self::retained::Retained;
use self::tap::Tap;
use super::interest::Subscription;
use super::{
    Changes, Input, Interest, Load, MAX_PACKET, OpenError, Publication, Receipt, Retention,
};
use crate::config::Qos;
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
    door: Door,
}

impl Server {
    pub(super) async fn bind(
        wanted: SocketAddr,
        door: Door,
        _load: Load,
    ) -> Result<Self, OpenError> {
        let (listener, address) = listen(wanted, &door).map_err(|error| {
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
        Ok(Self { context, server: server.build(), address, door })
    }

    pub(super) fn settle_in(&self, _folder: &Path) {}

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
        let tap = Tap { interest: interest.subscribe(), inputs: inputs.clone() };
        let hooks = self.context.extends.hook_mgr().register();
        self.door.guard(&*hooks, self.address).await;
        hooks.add(Type::MessagePublishCheckAcl, Box::new(tap.clone())).await;
        hooks.add(Type::MessagePublish, Box::new(tap)).await;
        hooks.start().await;

        info!("the embedded broker listens on {}", self.address);
        if inputs.send(Input::Subscribed { resumed: false, refused: Vec::new() }).await.is_ok() {
            // Each client has a task of its own, which goes on delivering after this.
            tokio::select! {
                _ = self.server.clone().run() => {}
                () = self.follow(interest, changes, &inputs) => {}
            }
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
                let kept = self.context.extends.retain().await.get(&filter.into()).await;
                for (topic, Retain { publish, from, .. }) in kept.unwrap_or_default() {
                    if matches!(from.typ(), FromType::System) {
                        // A route left it there.
                        continue;
                    }
                    if let (Some(role), None) = (next.wants(&topic), before.wants(&topic)) {
                        let message = tap::incoming(&publish, Retention::Replayed);
                        let _ = inputs.send(message.into_input(role, Receipt::UNWANTED)).await;
                    }
                }
            }
            let _ = done.send(());
        }
    }

    pub(super) fn outlet(&self) -> Outlet {
        let id = Id::new(self.context.node.id(), 0, None, None, "$weir".into(), None);
        Outlet { context: self.context.clone(), sender: Sender::from_system(id) }
    }
}

fn listen(address: SocketAddr, door: &Door) -> anyhow::Result<(Listener, SocketAddr)> {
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
        .message_expiry_interval(Duration::ZERO);
    let listener = door.listen(listener)?;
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
        for Publication { topic, payload, retain, qos, correlation } in batch {
            let publish = Publish {
                dup: false,
                retain: *retain,
                qos: if *qos == Qos::AtMostOnce { QoS::AtMostOnce } else { QoS::AtLeastOnce },
                topic: topic.as_str().into(),
                packet_id: None,
                payload: payload.clone(),
                properties: correlation.clone().map(|data| PublishProperties {
                    correlation_data: Some(data),
                    ..PublishProperties::default()
                }),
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
