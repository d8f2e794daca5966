//! Seeded events, made in real time and handed to the devices that send them.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::clients::Device;

const DEVICES: u64 = 4;

/// So many events are made at once.
const BURST: u64 = 20;

/// The most microseconds by which an event is older than its sending.
const DISORDER: u64 = 400_000;

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }
}

pub struct Flow {
    devices: Vec<Device>,
    /// Events a second.
    rate: u64,
    dice: Dice,
    sent: Vec<Value>,
}

impl Flow {
    pub fn start(port: u16, rate: u64, dice: Dice) -> Self {
        let devices = (0..DEVICES).map(|number| Device::start(port, format!("reader-{number}")));
        Self { devices: devices.collect(), rate, dice, sent: Vec::new() }
    }

    /// Makes so many events, and returns just after a burst of them.
    pub fn send(&mut self, events: u64) {
        for left in (1..=events).rev() {
            if left % BURST == 0 {
                thread::sleep(Duration::from_secs(BURST) / self.rate as u32);
            }
            let kind = ["lifted", "put", "opened", "closed", "noise"][self.dice.below(5) as usize];
            let age = self.dice.below(DISORDER) * u64::from(self.dice.below(3) == 0);
            self.make(kind, age);
        }
    }

    /// Sends an `end`, and gives all events once each has been acknowledged.
    pub fn finish(mut self) -> Vec<Value> {
        self.make("end", 0);
        self.devices.into_iter().for_each(Device::finish);
        self.sent
    }

    fn make(&mut self, kind: &str, age: u64) {
        let device = &self.devices[self.dice.below(DEVICES) as usize];
        // Each is heard of about twice a second, whatever the rate.
        let subject = self.dice.below(self.rate / 2);
        let event = json!({
            "type": kind,
            "time": jiff::Timestamp::now().as_microsecond() - age as i64,
            "source": device.name,
            "subject": format!("crate-{subject}"),
            "zone": format!("aisle-{}", subject / 10),
            "n": self.sent.len(),
        });
        device.send(event.to_string());
        self.sent.push(event);
    }
}
