//! Takes the outbox for the gateway above to its broker, and after it the watermark.
//!
//! The watermark is not stored. It is sent only once all outputs before it are acknowledged, which
//! gives it the place that it would have in the outbox, and costs a silent site no commits.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::bell::Bell;
use super::outbox::Outbox;
use super::status::Status;
use super::trouble::Trouble;
use crate::config::Upstream;
use crate::model::{Notice, Severity, Text, Time, WATERMARK, topic};
use crate::mqtt::{MAX_BATCH, Publication, Uplink};

/// How often the watermark is looked at, and so at most how often it is sent.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// One that stands still is sent again so often, as a sign of life.
const REPEAT_EVERY: Duration = Duration::from_secs(5);
/// The pause after a failure.
const PAUSE: Duration = Duration::from_secs(1);
/// Failures for so long raise the alert, which a restart above need not. It clears after as long
/// without one, so a link that comes and goes has it too.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Forwarder {
    uplink: Uplink,
    topic: String,
    source: Text,
    outbox: Arc<Outbox>,
    status: watch::Receiver<Status>,
    trouble: Trouble,
    /// The last watermark that arrived, and when.
    sent: Option<(Time, Instant)>,
    /// The first and the last of the failures since the link was steady.
    failures: Option<(Instant, Instant)>,
}

impl Forwarder {
    pub fn new(
        (uplink, upstream): (Uplink, &Upstream),
        gateway: &str,
        outbox: Arc<Outbox>,
        status: watch::Receiver<Status>,
        runner: Arc<Bell>,
    ) -> Self {
        Self {
            uplink,
            topic: topic::upward(gateway, &upstream.gateway),
            source: topic::own_source(gateway),
            outbox,
            status,
            trouble: Trouble::new(Notice::LINK, Notice::UPSTREAM, Severity::Critical, runner),
            sent: None,
            failures: None,
        }
    }

    /// It ends with the runtime, wherever it is: what is not acknowledged stays in the outbox.
    pub async fn run(mut self) {
        info!("forwarding to {}", self.topic);
        loop {
            let Err(cause) = self.round().await else {
                let _ = timeout(LOOK_EVERY, self.outbox.changed()).await;
                continue;
            };
            self.sent = None;
            let (first, last) = self.failures.get_or_insert_with(|| {
                warn!("cannot forward to {cause}");
                (Instant::now(), Instant::now())
            });
            *last = Instant::now();
            if first.elapsed() >= PATIENCE {
                self.trouble.tell(|| {
                    format!("the gateway above is not reached, and its outputs wait: {cause}")
                });
            }
            sleep(PAUSE).await;
        }
    }

    async fn round(&mut self) -> Result<(), String> {
        // In this order, since the runner fills the outbox before it moves the watermark.
        let watermark = self.status.borrow().watermark;
        let end = self.outbox.end();
        while self.outbox.acknowledged() < end {
            let batch = self.outbox.next(MAX_BATCH).map_err(|error| error.to_string())?;
            let Some(batch) = batch else { return Ok(()) };
            self.send(batch.messages.into_iter().map(|(_, message)| message.payload)).await?;
            self.outbox.acknowledge(batch.end);
        }
        let is_due = |(sent, at): (Time, Instant)| {
            at.elapsed() >= if sent < watermark { LOOK_EVERY } else { REPEAT_EVERY }
        };
        if self.sent.is_none_or(is_due) {
            let event = json!({ "type": WATERMARK, "time": watermark, "source": self.source });
            self.send([event.to_string().into()]).await?;
            self.sent = Some((watermark, Instant::now()));
        }
        Ok(())
    }

    async fn send(&mut self, payloads: impl IntoIterator<Item = Bytes>) -> Result<(), String> {
        let message =
            |payload| Publication { topic: self.topic.clone(), payload, ..Default::default() };
        let batch: Vec<_> = payloads.into_iter().map(message).collect();
        self.uplink.send(&batch).await?;
        self.failures.take_if(|(_, last)| last.elapsed() >= PATIENCE);
        if self.failures.is_none() {
            self.trouble.mend();
        }
        Ok(())
    }
}
