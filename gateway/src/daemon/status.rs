//! What the gateway says of itself on `status`.

use serde_json::json;

use super::clock::system_time;
use super::routes::Tallies;
use crate::model::{Counts, Duration, Time, topic};
use crate::mqtt::Publication;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each part of the gateway keeps its own fields up to date.
#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The gateway is subscribed, and past the broker's backlog.
    pub hearing: bool,
    /// How far the gateway's clock is behind the system's.
    pub lag: Duration,
    /// Subscriptions that the broker refused.
    pub refused: Vec<String>,
    /// The pipeline is far from the end of the journal.
    pub behind: bool,
    pub counts: Counts,
    /// It changes while the pipeline takes a backlog.
    pub backlog: u64,
    /// Messages dropped under load.
    pub dropped: u64,
    /// As of the pipeline's last record.
    pub watermark: Time,
    pub longest_wait: Duration,
    pub revision: u64,
    pub routes: Tallies,
}

impl Status {
    /// The state of a gateway that runs, and its watermark.
    pub fn state(&self) -> (&'static str, Time) {
        match (self.refused.is_empty(), self.hearing && !self.behind) {
            (false, _) => ("offline", self.watermark),
            (true, false) => ("catching_up", self.watermark),
            // In silence no record tells the pipeline that time passes.
            (true, true) => {
                ("online", self.watermark.max(system_time() - self.lag - self.longest_wait))
            }
        }
    }

    pub fn running(&self, gateway: &str) -> Publication {
        let (state, watermark) = self.state();
        self.message(gateway, state, watermark)
    }

    pub fn stopped(&self, gateway: &str) -> Publication {
        self.message(gateway, "offline", self.watermark)
    }

    /// What the broker says for a gateway that it has lost. Counts would be long out of date.
    pub fn will(gateway: &str) -> Publication {
        publication(gateway, &json!({ "state": "offline", "version": VERSION }))
    }

    fn message(&self, gateway: &str, state: &str, watermark: Time) -> Publication {
        let mut status = json!({
            "state": state,
            "version": VERSION,
            "revision": self.revision,
            "watermark": watermark,
            "counts": self.counts,
        });
        status["counts"]["dropped"] = self.dropped.into();
        if !self.refused.is_empty() {
            status["refused"] = json!(self.refused);
        }
        if !self.routes.is_empty() {
            status["routes"] = json!(self.routes);
        }
        publication(gateway, &status)
    }
}

fn publication(gateway: &str, status: &serde_json::Value) -> Publication {
    let topic = format!("{}status", topic::prefix(gateway));
    Publication {
        topic,
        payload: status.to_string().into(),
        retain: true,
        ..Publication::default()
    }
}
