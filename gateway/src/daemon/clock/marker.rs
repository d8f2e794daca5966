//! The marker that a gateway sends itself through its broker, to learn how far that has delivered.

use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};

use super::wall::uptime;
use crate::config::Qos;
use crate::model::{Time, topic};
use crate::mqtt::Publication;

/// Makes and reads the markers of one run.
#[derive(Clone)]
pub struct Markers {
    topic: String,
    /// The broker may still have those of another run, whose uptimes mean nothing now.
    run: u64,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    run: u64,
    /// The uptime, in microseconds.
    sent: i64,
}

impl Markers {
    pub fn new(gateway: &str) -> Self {
        let topic = format!("{}{}", topic::prefix(gateway), topic::MARKER);
        Self { topic, run: RandomState::new().hash_one(()) }
    }

    /// One to send now.
    pub fn next(&self) -> Publication {
        let marker = serde_json::json!(Marker { run: self.run, sent: uptime().micros() });
        let (topic, payload) = (self.topic.clone(), marker.to_string().into());
        Publication { topic, payload, qos: Qos::AtLeastOnce, ..Publication::default() }
    }

    /// The uptime at which a marker was sent, if it is one of this run.
    pub fn sent(&self, payload: &[u8]) -> Option<Time> {
        let Marker { run, sent } = serde_json::from_slice(payload).ok()?;
        (run == self.run).then_some(Time::from_micros(sent))
    }
}
