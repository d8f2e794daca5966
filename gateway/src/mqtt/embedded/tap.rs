//! Takes the gateway's inputs out of the embedded broker, before their senders hear back.

use std::time::Instant;

use anyhow::{Result, anyhow};
use rmqtt_codec::types::{Publish, QoS};
use tokio::sync::{mpsc, oneshot, watch};
use xxhash_rust::xxh3::xxh3_64;

use super::post::size;
use super::wire::SMALL;
use crate::model::topic::Role;
use crate::mqtt::{Delivery, Incoming, Input, Interest, Load, Receipt, Response, Retention};

pub struct Tap {
    pub interest: watch::Receiver<Interest>,
    pub inputs: mpsc::Sender<Input>,
    pub load: Load,
}

/// What a message's sender has to wait for.
#[derive(Default)]
pub struct Taken {
    /// It is not to be acknowledged before this.
    pub stored: Option<oneshot::Receiver<()>>,
    /// Nothing more is to be read until then, unless the gateway catches up.
    pub hold: Option<Instant>,
}

impl Tap {
    /// Hands a message over, if it is wanted. It fails once the gateway stops.
    pub async fn take(&self, client: &str, publish: &Publish) -> Result<Taken> {
        let role = self.interest.borrow().wants(&publish.topic);
        let Some(role) = role.filter(|role| self.load.allows(*role, &publish.topic)) else {
            return Ok(Taken::default());
        };
        let retention = if publish.retain { Retention::Kept } else { Retention::Live };
        let delivery = publish.packet_id.map(|packet| Delivery {
            sender: xxh3_64(client.as_bytes()),
            packet: packet.get(),
            again: publish.dup,
        });
        let (message, bytes) =
            (Incoming { delivery, ..incoming(publish, retention) }, size(publish));
        // The queues behind this count messages, so what is large must not pile up in them.
        let is_large = bytes > SMALL || matches!(role, Role::Command | Role::Config);
        // At QoS 2 a second attempt is answered unseen, so the first must be safe by then.
        let waits = is_large || publish.qos == QoS::ExactlyOnce;
        let (receipt, mut stored) = (waits || delivery.is_some()).then(Receipt::awaited).unzip();
        let receipt = receipt.unwrap_or(Receipt::UNWANTED);
        let stops = || anyhow!("the gateway stops");
        self.inputs.send(message.into_input(role, receipt)).await.map_err(|_| stops())?;
        if let Some(stored) = stored.take_if(|_| waits) {
            stored.await.map_err(|_| stops())?;
        }
        Ok(Taken { stored, hold: self.load.hold(role, client, bytes) })
    }
}

pub fn incoming(publish: &Publish, retention: Retention) -> Incoming {
    let response = publish.properties.as_ref().and_then(|properties| {
        let topic = properties.response_topic.as_ref()?.to_string();
        // A copy, since a slice would keep the whole packet in memory.
        let correlation = properties.correlation_data.as_deref().map(bytes::Bytes::copy_from_slice);
        Some(Response { topic, correlation })
    });
    let (topic, payload) = ((*publish.topic).into(), publish.payload.clone());
    Incoming { topic, payload, retention, response, labels: Vec::new(), delivery: None }
}
