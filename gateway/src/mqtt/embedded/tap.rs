//! Takes the gateway's inputs out of the embedded broker, before their senders hear back.

use std::sync::Arc;

use async_trait::async_trait;
use rmqtt::codec::types::QoS;
use rmqtt::hook::{Handler, HookResult, Parameter, ReturnType};
use rmqtt::types::{FromType, Publish, PublishAclResult};
use tokio::sync::mpsc;

use crate::mqtt::{Arrival, Input, Interest, Receipt};

#[derive(Clone)]
pub(super) struct Tap {
    pub interest: Arc<Interest>,
    pub inputs: mpsc::Sender<Input>,
}

impl Tap {
    /// Whether the message may be acknowledged: it is in the journal, or need not be.
    async fn take(&self, publish: &Publish) -> bool {
        if !self.interest.wants(&publish.topic) {
            return true;
        }
        // Its retain flag asks the broker to keep it. The message itself is news.
        let arrival = Arrival::new(&publish.topic, &publish.payload, false);
        if publish.qos == QoS::AtMostOnce {
            return self.inputs.send(Input::Message(arrival, Receipt::UNWANTED)).await.is_ok();
        }
        let (receipt, stored) = Receipt::awaited();
        self.inputs.send(Input::Message(arrival, receipt)).await.is_ok() && stored.await.is_ok()
    }
}

#[async_trait]
impl Handler for Tap {
    async fn hook(&self, parameter: &Parameter, earlier: Option<HookResult>) -> ReturnType {
        match parameter {
            // The last hook before the acknowledgement, and the only one that can withhold it.
            Parameter::MessagePublishCheckAcl(_, publish) if !self.take(publish).await => {
                let hang_up = PublishAclResult::rejected(true, Some("the gateway stops".into()));
                return (false, Some(HookResult::PublishAclResult(hang_up)));
            }
            // A last will skips that hook, and has nobody left to answer.
            Parameter::MessagePublish(_, from, will)
                if matches!(from.typ(), FromType::LastWill) =>
            {
                self.take(will).await;
            }
            _ => {}
        }
        (true, earlier)
    }
}
