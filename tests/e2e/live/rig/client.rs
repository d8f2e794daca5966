//! An ordinary MQTT 3.1.1 client, in the place of a device and a dashboard.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use rumqttc::{Event, LastWill, MqttOptions, Packet, Publish, QoS, SubscribeFilter};
use serde_json::Value;

use super::PATIENCE;

const OUTPUTS: [&str; 8] =
    ["events/#", "context/#", "alerts/#", "active/#", "applied/#", "late", "rejected", "status"];

/// It never connects twice, so a test fails if the broker drops it.
pub struct Client {
    requests: rumqttc::Client,
    packets: Receiver<Packet>,
    /// What has come and was not asked for yet.
    inbox: Vec<Publish>,
}

impl Client {
    /// Connects, and subscribes to all outputs of the gateway `main`.
    pub fn connect(port: u16) -> Self {
        let mut client = Self::with(options(port));
        let filter = |levels| SubscribeFilter::new(format!("weir/main/{levels}"), QoS::AtLeastOnce);
        client.requests.subscribe_many(OUTPUTS.map(filter)).unwrap();
        client.wait_for("a SUBACK", |packet| matches!(packet, Packet::SubAck(_)));
        client
    }

    pub fn subscribe(&mut self, filter: &str) {
        self.requests.subscribe(filter, QoS::AtLeastOnce).unwrap();
        self.wait_for("a SUBACK", |packet| matches!(packet, Packet::SubAck(_)));
    }

    /// Connects, and subscribes to nothing.
    pub fn mute(port: u16) -> Self {
        Self::with(options(port))
    }

    /// Connects with a last will, and vanishes.
    pub fn die(port: u16, topic: &str, will: &str) {
        let mut options = options(port);
        options.set_last_will(LastWill::new(topic, will, QoS::AtLeastOnce, false));
        let (_requests, mut connection) = rumqttc::Client::new(options, 1);
        connection.recv().unwrap().unwrap();
    }

    fn with(options: MqttOptions) -> Self {
        let (requests, mut connection) = rumqttc::Client::new(options, 16);
        let (sender, packets) = mpsc::channel();
        thread::spawn(move || {
            connection.iter().map_while(Result::ok).try_for_each(|event| match event {
                Event::Incoming(packet) => sender.send(packet).ok(),
                Event::Outgoing(_) => Some(()),
            })
        });
        Self { requests, packets, inbox: Vec::new() }
    }

    /// Sends an event to the gateway, and waits for the broker's acknowledgement.
    pub fn send(&mut self, event: Value) {
        self.publish("weir/main/in/test", event.to_string());
    }

    pub fn publish(&mut self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.transmit(topic, payload.into(), false);
    }

    /// Sets an item of the configuration, and gives the answer.
    pub fn set(&mut self, item: &str, payload: impl Into<Vec<u8>>) -> Value {
        self.ask(&format!("config/{item}"), &format!("applied/{item}"), payload.into())
    }

    /// Gives a command, and gives the answer.
    pub fn command(&mut self, verb: &str, payload: Value) -> Value {
        let levels = format!("command/{verb}");
        self.ask(&levels, &format!("applied/{levels}"), payload.to_string().into())
    }

    fn ask(&mut self, asked: &str, answered: &str, payload: Vec<u8>) -> Value {
        let sha256 = weir::model::Digest::of(&payload).to_string();
        self.inbox.retain(|message| !message.topic.ends_with(answered));
        self.publish(&format!("weir/main/{asked}"), payload);
        std::iter::repeat_with(|| self.next(answered)).find(|it| it["sha256"] == sha256).unwrap()
    }

    pub fn retain(&mut self, topic: &str, payload: &str) {
        self.transmit(topic, payload.into(), true);
    }

    fn transmit(&mut self, topic: &str, payload: Vec<u8>, retain: bool) {
        self.requests.publish(topic, QoS::AtLeastOnce, retain, payload).unwrap();
        self.wait_for("a PUBACK", |packet| matches!(packet, Packet::PubAck(_)));
    }

    /// The next message on a topic below `weir/main/`, as JSON. An empty one is null.
    pub fn next(&mut self, levels: &str) -> Value {
        let message = self.next_on(&format!("weir/main/{levels}"));
        if message.payload.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&message.payload).unwrap()
        }
    }

    /// The next message on any one topic.
    pub fn next_on(&mut self, topic: &str) -> Publish {
        let wanted = |message: &Publish| message.topic == topic;
        if !self.inbox.iter().any(wanted) {
            self.wait_for(topic, |packet| matches!(packet, Packet::Publish(it) if wanted(it)));
        }
        self.inbox.remove(self.inbox.iter().position(wanted).unwrap())
    }

    /// All that has come and was not asked for.
    pub fn rest(&mut self) -> Vec<Publish> {
        std::mem::take(&mut self.inbox)
    }

    /// Whether a topic with this level is among those that have come and were not asked for.
    pub fn has_had(&self, level: &str) -> bool {
        self.inbox.iter().any(|message| message.topic.split('/').any(|part| part == level))
    }

    /// The next status of which this holds.
    pub fn status_once(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        let started = Instant::now();
        loop {
            let status = self.next("status");
            if holds(&status) {
                return status;
            }
            assert!(started.elapsed() < PATIENCE, "the status stays {status}");
        }
    }

    /// The counts with which the gateway says goodbye.
    pub fn last_counts(&mut self) -> Value {
        self.status_once(|status| status["state"] == "offline")["counts"].take()
    }

    fn wait_for(&mut self, what: &str, is_it: impl Fn(&Packet) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let packet =
                self.packets.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let packet =
                packet.unwrap_or_else(|error| panic!("no {what}: {error}; got {:#?}", self.inbox));
            let found = is_it(&packet);
            if let Packet::Publish(message) = packet {
                self.inbox.push(message);
            }
            if found {
                return;
            }
        }
    }
}

fn options(port: u16) -> MqttOptions {
    static CLIENTS: AtomicU32 = AtomicU32::new(0);
    let id = format!("test-{}", CLIENTS.fetch_add(1, Ordering::Relaxed));
    let mut options = MqttOptions::new(id, "127.0.0.1", port);
    options.set_max_packet_size(usize::MAX, usize::MAX);
    options
}
