//! What the two connections share, so that the one for input knows what the other has sent.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::echoes::{Echoes, Mark};
use crate::config::MqttVersion;
use crate::model::{Text, topic};
use crate::mqtt::{Incoming, Publication, Retention};

#[derive(Clone)]
pub(super) struct Mirror {
    /// The gateway's prefix. What it publishes there it does not read anyway.
    prefix: Text,
    /// Only where messages cannot carry their marks.
    echoes: Option<Arc<Mutex<Echoes>>>,
}

impl Mirror {
    pub fn new(gateway: &str, version: MqttVersion) -> Self {
        let echoes = (version == MqttVersion::V3).then(|| Echoes::new(Instant::now()));
        Self { prefix: topic::prefix(gateway).into(), echoes: echoes.map(|it| Arc::new(it.into())) }
    }

    pub fn keep_in(&self, path: PathBuf) {
        if let Some(mut echoes) = self.echoes() {
            echoes.keep_in(path);
        }
    }

    pub fn connected(&self) {
        self.echoes().iter_mut().for_each(|echoes| echoes.connect(Instant::now()));
    }

    pub fn lost(&self) {
        self.echoes().iter_mut().for_each(|echoes| echoes.age(Instant::now()));
    }

    /// Notes messages that are about to be sent.
    pub fn expect(&self, batch: &[&Publication]) {
        if let Some(mut echoes) = self.echoes() {
            let foreign = batch.iter().copied().filter(|message| self.is_foreign(&message.topic));
            echoes.expect(foreign, Instant::now());
        }
    }

    /// The MQTT 5 user property that a message needs: the gateway's prefix, and the mark.
    pub fn label(&self, topic: &str, payload: &[u8]) -> Option<(String, String)> {
        let mark = || format!("{:016x}", Mark::of(topic, payload).0);
        (self.echoes.is_none() && self.is_foreign(topic)).then(|| (self.prefix.to_string(), mark()))
    }

    /// Whether a message is the gateway's own.
    pub fn is_own(&self, message: &Incoming) -> bool {
        let Incoming { topic, payload, retention, labels, .. } = message;
        match self.echoes() {
            Some(mut echoes) => {
                echoes.is_echo(topic, payload, *retention == Retention::Replayed, Instant::now())
            }
            None if labels.is_empty() => false,
            None => self.label(topic, payload).is_some_and(|own| labels.contains(&own)),
        }
    }

    fn is_foreign(&self, topic: &str) -> bool {
        !topic.starts_with(self.prefix.as_str())
    }

    fn echoes(&self) -> Option<MutexGuard<'_, Echoes>> {
        self.echoes.as_ref().map(|echoes| echoes.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
