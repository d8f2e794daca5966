//! Floods, clients that misbehave, and what the embedded broker promises its subscribers.

mod floods;
mod memory;
mod peer;
mod protocol;
mod sessions;

use std::time::{Duration, Instant};

use serde_json::Value;

use super::rig::{PATIENCE, Site};

const ALERTS: &str = "weir/main/alerts/#";

/// An event that raises an alert for this zone.
fn smoke(zone: impl ToString) -> String {
    serde_json::json!({ "type": "smoke", "zone": zone.to_string() }).to_string()
}

impl Site {
    /// Waits for one of the gateway's own alerts that has all these words.
    fn alert_with(&self, rule: &str, words: &[&str]) -> Value {
        let has = |alert: &Value| words.iter().all(|it| alert["message"].to_string().contains(it));
        until(|| self.alerts(&format!("list --rule {rule}")).into_iter().find(has))
    }

    /// Waits until `weir status` has counted so many dropped messages, and gives the count.
    fn dropped_at_least(&self, least: u64) -> u64 {
        until(|| {
            let status = self.try_run(&["status", "--format", "json"]).unwrap();
            let status: Value = serde_json::from_str(&status).unwrap();
            status["counts"]["dropped"].as_u64().filter(|dropped| *dropped >= least)
        })
    }
}

#[track_caller]
fn until<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never comes");
        std::thread::sleep(Duration::from_millis(100));
    }
}
