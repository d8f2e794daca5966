//! Fills a sample from a broker or from a capture.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use jiff::tz::TimeZone;
use tokio::signal::unix::{SignalKind, signal};

use super::sample::Sample;
use crate::cli::replay::recording::{Options, Reading, Recording};
use crate::cli::{counted, tell};
use crate::config::{BrokerUrl, Connection};
use crate::daemon::system_time;
use crate::ingest::{self, Line};
use crate::model::topic::TopicFilter;
use crate::model::{Message, Printable};
use crate::mqtt::{Retention, Visitor};

/// How many bad lines of a file are named.
const MOST_NAMED: u64 = 10;

/// Listens until the time is up, the user interrupts or the broker goes. It publishes nothing.
pub async fn listen(
    url: BrokerUrl,
    login: &Connection,
    filters: &[TopicFilter],
    span: Duration,
    sample: &mut Sample,
) -> anyhow::Result<()> {
    let mut visitor = Visitor::connect(url.clone(), login).await?;
    for filter in filters {
        visitor.subscribe(&filter.to_string()).await?;
    }
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut end = std::pin::pin!(tokio::time::sleep(span));
    tell(format_args!("Listening to {url} for {span:?}. Ctrl-C ends it early."));
    loop {
        let next = tokio::select! {
            next = visitor.next() => next,
            _ = interrupt.recv() => break,
            () = &mut end => break,
        };
        match next {
            Ok(message) => sample.add(Message {
                received: system_time(),
                retained: message.retention == Retention::Replayed,
                topic: message.topic,
                payload: message.payload,
                postmark: Default::default(),
            }),
            Err(cause) => {
                tell(format_args!("warning: it ends early: {}", Printable(cause.to_string())));
                return Ok(());
            }
        }
    }
    visitor.close().await;
    Ok(())
}

/// Reads a capture as a replay would.
pub fn read(path: &Path, sample: &mut Sample) -> anyhow::Result<()> {
    let reading = Reading::new(Options::default(), &TimeZone::UTC, BTreeSet::new())?;
    let mut file = Recording::open(path, &reading, |file| Box::new(file))?;
    let (name, mut clock, mut bad) = (file.name().to_owned(), None, 0);
    while file.read(|place, entry| {
        let near = clock;
        let mut take = |line: Result<Line, String>| {
            let reason = match line {
                Ok(Line::Capture(message)) => {
                    clock = clock.max(Some(message.received));
                    return sample.add(message);
                }
                Ok(Line::Event(..)) => "it is not as `mosquitto_sub -F %j` writes it".to_owned(),
                Err(reason) => reason,
            };
            bad += 1;
            if bad <= MOST_NAMED {
                tell(format_args!("{name}:{place}: {}", Printable(reason)));
            }
        };
        match entry {
            Ok(bytes) => ingest::read_line(bytes, &TimeZone::UTC, near, take),
            Err(reason) => take(Err(reason)),
        }
        Ok(())
    })? {}
    if bad > MOST_NAMED {
        tell(format_args!("{name}: {} could not be read in all", counted(bad, "line")));
    }
    Ok(())
}
