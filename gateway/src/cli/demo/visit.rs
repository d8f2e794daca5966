//! Plays a site's messages to the gateway as an MQTT client, and watches what comes back.

use std::collections::VecDeque;
use std::net::SocketAddr;

use anyhow::Context;
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};
use weir_devices::{Read, Site};

use super::screen::Screen;
use super::twin::Twin;
use crate::config::Connection;
use crate::daemon::system_time;
use crate::model::{Alert, Duration, Message, Record, Text, Time};
use crate::mqtt::{Publication, Visitor};

/// How often the scene moves on.
const FRAME: std::time::Duration = std::time::Duration::from_millis(10);
/// How long the broker, which is in this process, may take to answer.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(30);
/// How long after the twin the gateway may raise an alert, and it is still the same one.
const LEEWAY: Duration = Duration::from_millis(700);

/// An `alert.*` event, as far as the demo shows it.
#[derive(Deserialize)]
pub struct Announcement {
    #[serde(rename = "type")]
    pub kind: Text,
    pub rule: Text,
    pub subject: Option<Text>,
    pub data: Details,
}

#[derive(Deserialize)]
pub struct Details {
    pub alert: Text,
    pub severity: Text,
    pub message: Text,
}

/// What came of the visit.
#[derive(Default)]
pub struct Findings {
    pub reads: usize,
    pub overtaken: usize,
    /// What the gateway raised.
    pub raised: Vec<Announcement>,
    /// What only the twin raised.
    pub prevented: Vec<Alert>,
}

pub async fn visit(
    site: &Site,
    address: SocketAddr,
    twin: Twin,
    mut screen: Screen,
) -> anyhow::Result<(Screen, Findings)> {
    let connecting = timeout(PATIENCE, connect(address, &twin.gateway));
    let client = connecting.await.context("the demo's broker does not answer")??;
    screen.setting(address, twin.window)?;
    let start = system_time();
    let reads = site.reads(start.timestamp()).into();
    let mut visit = Visit {
        start,
        reads,
        client,
        twin,
        screen,
        latest: Default::default(),
        suspects: VecDeque::new(),
        findings: Findings::default(),
    };
    let mut end = Time::MAX;
    while system_time() < end {
        if visit.send_reads().await? && visit.reads.is_empty() {
            end = system_time() + visit.twin.window + LEEWAY + LEEWAY;
        }
        visit.watch_gateway().await?;
        visit.watch_twin()?;
    }
    Ok((visit.screen, visit.findings))
}

/// Connects as any client would, and subscribes to the gateway's alerts.
async fn connect(address: SocketAddr, gateway: &str) -> anyhow::Result<Visitor> {
    let url = address.to_string().parse().map_err(anyhow::Error::msg)?;
    let mut client = Visitor::connect(url, &Connection::default()).await?;
    client.subscribe(&format!("weir/{gateway}/alerts/#")).await?;
    Ok(client)
}

struct Visit {
    start: Time,
    reads: VecDeque<Read>,
    client: Visitor,
    twin: Twin,
    screen: Screen,
    /// When the newest read that has arrived was made.
    latest: std::time::Duration,
    /// What the twin raised, and until when the gateway may still raise it too.
    suspects: VecDeque<(Alert, Time)>,
    findings: Findings,
}

impl Visit {
    /// Sends the reads that are due, and says whether there were any.
    async fn send_reads(&mut self) -> anyhow::Result<bool> {
        let (before, elapsed) = (self.reads.len(), (system_time() - self.start).secs());
        while let Some(read) = self.reads.pop_front_if(|read| read.arrives.as_secs_f64() <= elapsed)
        {
            let (topic, payload) = (read.topic.clone(), bytes::Bytes::from(read.payload.clone()));
            self.twin.push(&Record::Message(Message {
                received: system_time(),
                topic: topic.as_str().into(),
                payload: payload.clone(),
                retained: false,
                postmark: Default::default(),
            }));
            self.client.publish(&Publication { topic, payload, ..Publication::default() }).await?;

            let overtaken = read.seen < self.latest;
            self.latest = self.latest.max(read.seen);
            self.findings.reads += 1;
            self.findings.overtaken += usize::from(overtaken);
            self.screen.read(system_time() - self.start, &read, overtaken)?;
        }
        Ok(self.reads.len() < before)
    }

    /// Shows what the gateway announces during one frame.
    async fn watch_gateway(&mut self) -> anyhow::Result<()> {
        let end = Instant::now() + FRAME;
        while let Ok(message) = timeout_at(end, self.client.next()).await {
            // Anybody may publish here while the demo runs.
            let Ok(change) = serde_json::from_slice::<Announcement>(&message?.payload) else {
                continue;
            };
            if change.kind == "alert.raised" {
                self.screen.raised(system_time() - self.start, &change)?;
                self.findings.raised.push(change);
            } else if change.kind == "alert.cleared" {
                self.screen.cleared(system_time() - self.start, &change)?;
            }
        }
        Ok(())
    }

    fn watch_twin(&mut self) -> anyhow::Result<()> {
        let time = system_time();
        self.suspects
            .extend(self.twin.raised_by(time).into_iter().map(|alert| (alert, time + LEEWAY)));
        while let Some((alert, _)) = self.suspects.pop_front_if(|(_, until)| *until <= time) {
            let same =
                |real: &Announcement| real.rule == alert.rule && real.subject == alert.subject;
            if !self.findings.raised.iter().any(same) {
                self.screen.prevented(time - self.start, &alert)?;
                self.findings.prevented.push(alert);
            }
        }
        Ok(())
    }
}
