//! Clients with persistent sessions, which connect again whenever their broker is gone.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use super::wire::Wire;
use crate::live::rig::PATIENCE;

/// A busy device reads its acknowledgements so many messages late. So whenever its broker is killed,
/// it sends some again that the broker already has.
const UNREAD: usize = 24;

/// After so long without an event it reads them all, and so learns of a broker that is gone.
const IDLE: Duration = Duration::from_millis(400);

/// A publisher that keeps each message until it is acknowledged.
pub struct Device {
    pub name: String,
    payloads: Sender<String>,
    finished: Receiver<()>,
    alive: Arc<()>,
}

impl Device {
    pub fn start(port: u16, name: String) -> Self {
        let (payloads, waiting) = mpsc::channel();
        let ((finish, finished), alive) = (mpsc::channel(), Arc::new(()));
        let (client, is_alive) = (name.clone(), Arc::downgrade(&alive));
        thread::spawn(move || {
            let mut session = Session { waiting, unacknowledged: VecDeque::new(), next: 0 };
            persist(port, &client, &is_alive, |wire| session.publish(wire));
            finish.send(())
        });
        Self { name, payloads, finished, alive }
    }

    pub fn send(&self, payload: String) {
        self.payloads.send(payload).unwrap();
    }

    /// Waits until all that it was given is acknowledged.
    pub fn finish(self) {
        let Self { name, payloads, finished, alive: _alive } = self;
        drop(payloads);
        finished.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("{name} is not acknowledged"));
    }
}

struct Session {
    waiting: Receiver<String>,
    /// The number, packet id and payload of each, in the order of sending.
    unacknowledged: VecDeque<(u64, u16, String)>,
    next: u64,
}

impl Session {
    const TOPIC: &str = "weir/main/in/readers";

    fn publish(&mut self, wire: &mut Wire) -> io::Result<()> {
        for (number, _, payload) in &self.unacknowledged {
            wire.publish(*number, Self::TOPIC, payload, true);
        }
        loop {
            wire.flush()?;
            match self.waiting.recv_timeout(IDLE) {
                Ok(payload) => {
                    let packet = wire.publish(self.next, Self::TOPIC, &payload, false);
                    self.unacknowledged.push_back((self.next, packet, payload));
                    self.next += 1;
                    wire.flush()?;
                    self.settle(wire, UNREAD)?;
                }
                Err(RecvTimeoutError::Timeout) => self.settle(wire, 0)?,
                Err(RecvTimeoutError::Disconnected) => return self.settle(wire, 0),
            }
        }
    }

    fn settle(&mut self, wire: &mut Wire, leave: usize) -> io::Result<()> {
        while self.unacknowledged.len() > leave {
            let acknowledged = wire.acknowledged()?;
            self.unacknowledged.retain(|(_, packet, _)| *packet != acknowledged);
        }
        Ok(())
    }
}

/// A subscriber to events and alerts. It subscribes once, and then relies on its session.
pub struct Subscriber {
    outputs: Receiver<Value>,
    _alive: Arc<()>,
}

impl Subscriber {
    pub fn start(port: u16) -> Self {
        let mut wire = Wire::connect(port, "dashboard", true).unwrap();
        wire.subscribe("weir/main/events/#").unwrap();
        wire.subscribe("weir/main/alerts/#").unwrap();
        let ((heard, outputs), alive) = (mpsc::channel(), Arc::new(()));
        let is_alive = Arc::downgrade(&alive);
        let listen = move |wire: &mut Wire| {
            while heard.send(serde_json::from_slice(&wire.message()?.payload)?).is_ok() {}
            Ok(())
        };
        thread::spawn(move || {
            listen(&mut wire).unwrap_or_else(|_| persist(port, "dashboard", &is_alive, listen));
        });
        Self { outputs, _alive: alive }
    }

    /// All that it has got, up to an event of this type or until nothing more comes.
    pub fn until(self, kind: &str) -> Vec<Value> {
        let mut heard: Vec<Value> = Vec::new();
        while heard.last().is_none_or(|output| output["type"] != kind)
            && let Ok(output) = self.outputs.recv_timeout(PATIENCE)
        {
            heard.push(output);
        }
        heard
    }
}

/// Connects until the work ends well, or the test is over.
fn persist(
    port: u16,
    client: &str,
    alive: &Weak<()>,
    mut work: impl FnMut(&mut Wire) -> io::Result<()>,
) {
    while alive.strong_count() > 0
        && Wire::connect(port, client, true).and_then(|mut wire| work(&mut wire)).is_err()
    {
        thread::sleep(Duration::from_millis(50));
    }
}
