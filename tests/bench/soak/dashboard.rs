//! A subscriber that reads all that the gateway publishes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use anyhow::Result;
use serde_json::Value;

use crate::wire::Wire;

/// The default stability window, in seconds.
const WINDOW: f64 = 2.0;

/// What the subscriber has got.
#[derive(Default)]
pub struct Heard {
    pub status: Value,
    pub outputs: u64,
    pub raised: u64,
    pub cleared: u64,
    /// The messages of the gateway's own alerts, each rule's first.
    pub own_alerts: BTreeMap<String, String>,
    /// The most seconds that an output took beyond the window, since this was last reset.
    pub behind: f64,
    /// Why it hears no more.
    pub lost: Option<String>,
}

pub struct Dashboard(Arc<Mutex<Heard>>);

impl Dashboard {
    pub fn connect(port: u16, name: &str) -> Result<Self> {
        let mut wire = Wire::connect(port, name, false)?;
        for levels in ["events/#", "context/#", "alerts/#", "active/#", "status"] {
            wire.subscribe(&format!("weir/main/{levels}"))?;
        }
        let heard = Arc::<Mutex<Heard>>::default();
        let shared = Self(heard.clone());
        thread::spawn(move || {
            loop {
                match wire.message() {
                    Ok(message) => shared.heard().take(&message.topic, &message.payload),
                    Err(error) => return shared.heard().lost = Some(error.to_string()),
                }
            }
        });
        Ok(Self(heard))
    }

    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        self.0.lock().expect("no thread panics")
    }
}

impl Heard {
    /// One of the counts of the last status.
    pub fn count(&self, name: &str) -> u64 {
        self.status["counts"][name].as_u64().unwrap_or_default()
    }

    fn take(&mut self, topic: &str, payload: &[u8]) {
        let body: Value = serde_json::from_slice(payload).unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match topic.split('/').nth(2) {
            Some("status") => return self.status = body,
            Some("active") => return,
            Some("alerts") if text(&body["rule"]).starts_with("weir.") => {
                self.own_alerts
                    .entry(text(&body["rule"]))
                    .or_insert(text(&body["data"]["message"]));
                return;
            }
            _ => self.outputs += 1,
        }
        self.raised += u64::from(body["type"] == "alert.raised");
        self.cleared += u64::from(body["type"] == "alert.cleared");
        if let Ok(time) = text(&body["time"]).parse() {
            let age = jiff::Timestamp::now().duration_since(time).as_secs_f64();
            self.behind = self.behind.max(age - WINDOW);
        }
    }
}
