//! An MQTT 5 client with a login, which hears what the broker refuses.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};

use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{
    Packet, PubAckReason, Publish, PublishProperties, SubscribeReasonCode,
};
use rumqttc::v5::{Client, Connection, Event, MqttOptions};
use serde_json::Value;

use super::PASSWORD;
use crate::live::rig::{PATIENCE, Site};

pub struct Caller {
    requests: Client,
    connection: Connection,
    inbox: VecDeque<Publish>,
}

impl Site {
    /// The options of a client with an id of its own, and without a login if the name is empty.
    pub(super) fn options(&self, user: &str) -> MqttOptions {
        static CALLERS: AtomicU32 = AtomicU32::new(0);
        self.options_as(user, &format!("caller-{}", CALLERS.fetch_add(1, Ordering::Relaxed)))
    }

    pub(super) fn options_as(&self, user: &str, client_id: &str) -> MqttOptions {
        let mut options = MqttOptions::new(client_id, "127.0.0.1", self.port.number);
        options.set_keep_alive(10 * PATIENCE).set_connection_timeout(PATIENCE.as_secs());
        if !user.is_empty() {
            options.set_credentials(user, PASSWORD);
        }
        options
    }

    pub(super) fn call(&self, user: &str) -> Caller {
        Caller::connect(self.options(user)).unwrap()
    }
}

impl Caller {
    pub fn connect(options: MqttOptions) -> Result<Self, String> {
        let (requests, mut connection) = Client::new(options, 16);
        connection.recv().unwrap().map_err(|error| error.to_string())?;
        Ok(Self { requests, connection, inbox: VecDeque::new() })
    }

    /// Why the broker turns it away.
    pub fn refusal(options: MqttOptions) -> String {
        Self::connect(options).err().expect("it is let in")
    }

    /// Whether the broker grants it.
    pub fn subscribe(&mut self, filter: &str) -> bool {
        self.requests.subscribe(filter, QoS::AtLeastOnce).unwrap();
        loop {
            if let Some(Packet::SubAck(answer)) = self.step() {
                return matches!(answer.return_codes[..], [SubscribeReasonCode::Success(_)]);
            }
        }
    }

    /// Whether the broker takes it.
    pub fn publish(&mut self, topic: &str, payload: &str) -> bool {
        self.transmit(topic, payload, false, None)
    }

    pub fn transmit(
        &mut self,
        topic: &str,
        payload: &str,
        retain: bool,
        reply: Option<&str>,
    ) -> bool {
        let properties =
            PublishProperties { response_topic: reply.map(Into::into), ..Default::default() };
        self.requests
            .publish_with_properties(
                topic,
                QoS::AtLeastOnce,
                retain,
                payload.to_owned(),
                properties,
            )
            .unwrap();
        loop {
            if let Some(Packet::PubAck(answer)) = self.step() {
                return matches!(
                    answer.reason,
                    PubAckReason::Success | PubAckReason::NoMatchingSubscribers
                );
            }
        }
    }

    /// The next message on a topic, and the topics of all that came before it.
    pub fn until(&mut self, topic: &str) -> (Value, Vec<String>) {
        let mut before = Vec::new();
        loop {
            match self.inbox.pop_front() {
                Some(it) if it.topic == topic => {
                    return (serde_json::from_slice(&it.payload).unwrap(), before);
                }
                Some(other) => before.push(String::from_utf8_lossy(&other.topic).into_owned()),
                None => drop(self.step()),
            }
        }
    }

    fn step(&mut self) -> Option<Packet> {
        match self.connection.recv_timeout(PATIENCE).expect("nothing comes").unwrap() {
            Event::Incoming(Packet::Publish(message)) => self.inbox.push_back(message),
            Event::Incoming(other) => return Some(other),
            Event::Outgoing(_) => {}
        }
        None
    }
}
