//! Takes the gateway's inputs out of the embedded broker, before their senders hear back.

use async_trait::async_trait;
use rmqtt::codec::types::QoS;
use rmqtt::hook::{Handler, HookResult, Parameter, ReturnType};
use rmqtt::types::{FromType, Publish, PublishAclResult};
use tokio::sync::{mpsc, watch};
use xxhash_rust::xxh3::xxh3_64;

use crate::mqtt::{Delivery, Incoming, Input, Interest, Receipt, Response, Retention};

#[derive(Clone)]
pub(super) struct Tap {
    pub interest: watch::Receiver<Interest>,
    pub inputs: mpsc::Sender<Input>,
}

impl Tap {
    /// Whether the message may be acknowledged: it is stored, or need not be.
    async fn take(&self, client: &str, publish: &Publish) -> bool {
        let Some(role) = self.interest.borrow().wants(&publish.topic) else { return true };
        let retention = if publish.retain { Retention::Kept } else { Retention::Live };
        let delivery = publish.packet_id.map(|packet| Delivery {
            sender: xxh3_64(client.as_bytes()),
            packet: packet.get(),
            again: publish.dup,
        });
        let message = Incoming { delivery, ..incoming(publish, retention) };
        if publish.qos == QoS::AtMostOnce {
            return self.inputs.send(message.into_input(role, Receipt::UNWANTED)).await.is_ok();
        }
        let (receipt, stored) = Receipt::awaited();
        self.inputs.send(message.into_input(role, receipt)).await.is_ok() && stored.await.is_ok()
    }
}

pub(super) fn incoming(publish: &Publish, retention: Retention) -> Incoming {
    let response = publish.properties.as_ref().and_then(|properties| {
        let topic = properties.response_topic.as_ref()?.to_string();
        Some(Response { topic, correlation: properties.correlation_data.clone() })
    });
    let (topic, payload) = ((*publish.topic).into(), publish.payload.clone());
    Incoming { topic, payload, retention, response, labels: Vec::new(), delivery: None }
}

#[async_trait]
impl Handler for Tap {
    async fn hook(&self, parameter: &Parameter, earlier: Option<HookResult>) -> ReturnType {
        match parameter {
            // The last hook before the acknowledgement, and the only one that can withhold it.
            Parameter::MessagePublishCheckAcl(session, publish)
                if !self.take(&session.id.client_id, publish).await =>
            {
                let hang_up = PublishAclResult::rejected(true, Some("the gateway stops".into()));
                return (false, Some(HookResult::PublishAclResult(hang_up)));
            }
            // A last will skips that hook, and has nobody left to answer.
            Parameter::MessagePublish(_, from, will)
                if matches!(from.typ(), FromType::LastWill) =>
            {
                self.take(&from.client_id, will).await;
            }
            _ => {}
        }
        (true, earlier)
    }
}
