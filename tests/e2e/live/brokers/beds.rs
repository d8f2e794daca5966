//! Three beds that send pulses with ids whatever happens, and send again what is not acknowledged.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rumqttc::{Client, Connection, Event, MqttOptions, Packet, QoS};
use serde_json::{Value, json};

use crate::live::rig::{Site, eventually, in_millis};

/// The rules that watch them, and the smoke that they report first.
pub const RULES: &str = r#"
    rules.quiet = { plugin = "watchdog", on = "pulse", timeout = "5s", alert = {} }
    rules.smoke = { match = "smoke", by = "zone", alert = {} }
"#;

pub const A_SECOND: u64 = 20;

pub struct Beds {
    /// A message silences `bed-0`, and dropping it stops all.
    orders: Sender<()>,
    sending: JoinHandle<Tally>,
}

/// Events that the broker has acknowledged.
#[derive(Default)]
pub struct Tally {
    pub sent: u64,
    /// Those for which that took more than half a second.
    pub held_back: u64,
}

impl Beds {
    /// Starts them, and waits until the gateway has raised the smoke alert and knows each.
    pub fn start(port: u16, site: &Site) -> Self {
        let (orders, heard) = mpsc::channel();
        let beds = Self { orders, sending: thread::spawn(move || send(port, &heard)) };
        eventually(|| site.alerts("list --rule smoke").pop());
        super::counts_at(site, "events", A_SECOND);
        beds
    }

    pub fn silence_the_first(&self) {
        self.orders.send(()).unwrap();
    }

    pub fn stop(self) -> Tally {
        drop(self.orders);
        eventually(|| self.sending.is_finished().then_some(()));
        self.sending.join().unwrap()
    }
}

/// The beds that the watchdog has blamed, a moment after the first.
pub fn blamed(site: &Site) -> Vec<String> {
    eventually(|| site.alerts("list --rule quiet").pop());
    thread::sleep(Duration::from_secs(1));
    let key = |alert: &Value| alert["key"].as_str().unwrap().to_owned();
    let mut beds: Vec<_> = site.alerts("list --rule quiet --limit 10000").iter().map(key).collect();
    beds.sort();
    beds.dedup();
    beds
}

fn send(port: u16, orders: &Receiver<()>) -> Tally {
    let (mut tally, mut link, mut first) = (Tally::default(), None, 0);
    let mut due = in_millis(0);
    let mut queue = vec![json!({"type": "smoke", "zone": "lab", "id": "smoke", "time": due})];
    loop {
        match orders.recv_timeout(Duration::from_millis(1_000 / A_SECOND)) {
            Ok(()) => first = 1,
            Err(RecvTimeoutError::Disconnected) if queue.is_empty() => return tally,
            Err(_) => {}
        }
        // They have gone on measuring while they waited for the broker.
        while due < in_millis(0) {
            let number = tally.sent + queue.len() as u64;
            let source = format!("bed-{}", first + number % (3 - first));
            let id = format!("pulse-{number}");
            queue.push(json!({"type": "pulse", "source": source, "id": id, "time": due}));
            due += (1_000 / A_SECOND) as i64;
        }
        if queue.is_empty() {
            continue;
        }
        link = publish(link.unwrap_or_else(|| connect(port)), json!(queue));
        if link.is_some() {
            for event in queue.drain(..) {
                tally.sent += 1;
                tally.held_back += u64::from(event["time"].as_i64().unwrap() < in_millis(-500));
            }
        }
    }
}

type Link = (Client, Connection);

fn connect(port: u16) -> Link {
    let mut options = MqttOptions::new("beds", "127.0.0.1", port);
    options.set_max_packet_size(usize::MAX, usize::MAX);
    Client::new(options, 1)
}

/// Gives the link back if the broker has acknowledged the events.
fn publish((requests, mut connection): Link, events: Value) -> Option<Link> {
    requests.publish("weir/main/in/beds", QoS::AtLeastOnce, false, events.to_string()).ok()?;
    while !matches!(connection.recv().ok()?.ok()?, Event::Incoming(Packet::PubAck(_))) {}
    Some((requests, connection))
}
