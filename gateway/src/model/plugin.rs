//! The traits through which plugins are called. `wit/plugin.wit` says what each part means.

mod decoder;
mod guarded_decoder;
mod rebuildable;
pub mod saving;
pub mod size;

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use decoder::{Decoded, DecoderStarter, Decoding, Request};
pub use guarded_decoder::{GuardedDecoder, SavedDecoder};
pub use rebuildable::{Condition, Past, Rebuildable, Repeatable};

use super::{Batch, ContextReader, Duration, Event, Key, Map, Printable, Text, Time, Value};

/// What a plugin saved, in chunks.
pub type SavedState = Vec<Vec<u8>>;

/// Starts one rule or filter, afresh or from saved state.
pub type Starter<Needs, Outcome> =
    Box<dyn Fn(Option<&SavedState>) -> Result<Box<dyn Running<Needs, Outcome>>, StartError> + Send>;

/// A plugin trapped, ran out of time or memory, or broke the contract. Its instance is spoilt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Fault {
    /// What happened.
    pub cause: String,
    /// For its author: what it printed in that call, and its backtrace.
    pub trace: Vec<String>,
}

impl Fault {
    /// One without a trace.
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), trace: Vec::new() }
    }

    /// Its trace as indented lines, to follow a line that tells of it.
    pub fn trace_lines(&self) -> String {
        self.trace.iter().map(|line| format!("\n    {}", Printable(line))).collect()
    }

    /// A further line with the input that caused it, which is JSON.
    pub fn replay_line(input: &str) -> String {
        // Outside strings JSON has only ASCII, and inside them these escapes mean the same.
        let escaped = input.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        format!("\n    for `weir replay`: {}", escaped.collect::<String>())
    }
}

/// Why a plugin did not start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    /// It cannot take a setting.
    #[error("{message}")]
    Setting {
        /// Which.
        key: String,
        /// Why.
        message: String,
        /// Where in its text.
        span: Option<Range<usize>>,
    },
    /// It cannot read the saved state.
    #[error("the plugin cannot read its saved state")]
    UnreadableState,
    /// It failed.
    #[error("the plugin failed to start: {0}")]
    Fault(#[from] Fault),
}

/// A running rule, with [`PatternNeeds`] and [`Progress`], or a running filter, with
/// [`FilterNeeds`] and [`Verdicts`].
pub trait Running<Needs, Outcome>: Send {
    /// What it wants of the gateway.
    fn needs(&mut self) -> Result<Needs, Fault>;

    /// Gives it a batch. `contexts` is what it may read meanwhile.
    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Outcome, Fault>;

    /// That of its instance.
    fn condition(&self) -> Condition {
        Condition::Sound
    }

    /// Its state.
    fn save(&mut self) -> Result<SavedState, Fault>;

    /// How long the calls into it have taken, if whoever runs it times them.
    fn busy(&self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    /// What it is waiting for under one key, or under any, up to `limit` items. None if it cannot say.
    fn waiting(&mut self, _key: Option<&Key>, _limit: u32) -> Result<Option<Vec<Pending>>, Fault> {
        Ok(None)
    }
}

/// What a rule's plugin has cost since it started.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Usage {
    /// The events that it has been given.
    pub inputs: u64,
    /// The time that calls into it have taken.
    pub busy: Duration,
    /// The size of its state when saved, if it can save it.
    pub state_bytes: Option<u64>,
}

/// Something that a rule has begun and not finished.
#[derive(Clone, Debug)]
pub struct Pending {
    /// Its key.
    pub key: Key,
    /// What is awaited, in the plugin's words, which may quote events.
    pub description: String,
    /// The events that it rests on, or the first few of them.
    pub held: Vec<Arc<Event>>,
    /// When the wait ends by itself.
    pub deadline: Option<Time>,
}

/// The key that events have when the configuration has no `by`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named for what it keys by")]
pub enum DefaultKey {
    All,
    Thing,
    Source,
    Subject,
    TypeAndThing,
    Zone,
}

/// Events that a plugin wants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// A selector, or none for the configuration's `on`.
    pub text: Option<String>,
    /// Whether late events meet it even where the rule ignores them.
    pub even_late: bool,
}

/// What a rule wants of the gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the field of that name in the WIT")]
pub struct PatternNeeds {
    pub selectors: Vec<Wanted>,
    pub values: Vec<String>,
    pub key: DefaultKey,
    pub accepts_late: bool,
    pub names: Vec<Text>,
    pub reads_contexts: Vec<Text>,
    pub watches_contexts: bool,
    pub sets_contexts: Vec<Text>,
    pub emits: Vec<Text>,
    pub ends: bool,
    pub remembers: Option<Duration>,
    pub only_selects: bool,
    pub can_be_immediate: bool,
    /// It can read a clock, so each input and each deadline is a call of its own.
    pub stepwise: bool,
}

/// What a filter wants of the gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the field of that name in the WIT")]
pub struct FilterNeeds {
    pub values: Vec<String>,
    pub key: DefaultKey,
    pub accepts_late: bool,
    /// It can read a clock, so each input is a call of its own.
    pub stepwise: bool,
}

/// What a rule made of a batch.
#[derive(Debug, Default)]
pub struct Progress {
    /// Its reports, in order.
    pub reports: Vec<Report>,
    /// How many inputs it took, if it stopped early.
    pub stopped_after: Option<usize>,
    /// When it next has something to do.
    pub deadline: Option<Time>,
    /// How much it let go because of its limits.
    pub evicted: u32,
}

/// Whether a report has an end, or is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReportKind {
    /// It has none.
    Moment,
    /// It has one.
    Begin,
    /// It is one.
    End,
}

/// An event as templates read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    /// The event.
    #[serde(with = "saving::cause")]
    pub event: Arc<Event>,
    /// The time that it is read with.
    pub time: Time,
}

/// An event of a plugin's own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnEvent {
    /// Its type.
    pub kind: Text,
    /// The fields that differ from the report's.
    pub fields: Map,
    /// Its data.
    pub data: Map,
}

/// A value that a plugin gives a context.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnContext {
    /// The context.
    pub name: Text,
    /// Which of its values, or null.
    pub key: Value,
    /// The value.
    pub value: Value,
}

/// Something that a rule found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the field of that name in the WIT")]
pub struct Report {
    pub kind: ReportKind,
    pub time: Time,
    pub key: Key,
    pub input: Option<usize>,
    #[serde(with = "saving::causes")]
    pub causes: Arc<[Arc<Event>]>,
    pub causes_omitted: u64,
    pub current: Option<Binding>,
    pub events: Vec<(Text, Binding)>,
    pub values: Map,
    pub fields: Map,
    pub own_events: Vec<OwnEvent>,
    pub own_contexts: Vec<OwnContext>,
    pub uncertain: bool,
}

impl Report {
    /// One with no causes, events or values.
    pub fn bare(kind: ReportKind, time: Time, key: Key) -> Self {
        Self {
            kind,
            time,
            key,
            input: None,
            causes: Arc::default(),
            causes_omitted: 0,
            current: None,
            events: Vec::new(),
            values: Map::default(),
            fields: Map::default(),
            own_events: Vec::new(),
            own_contexts: Vec::new(),
            uncertain: false,
        }
    }
}

/// What a filter says of one event.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It goes on as it is.
    Pass,
    /// No stable rule sees it.
    Drop,
    /// It goes on with these values set, and then these removed.
    Rewrite(Map, Vec<Text>),
}

/// What a filter made of a batch.
#[derive(Debug, Default)]
pub struct Verdicts {
    /// One for each input.
    pub each: Vec<Verdict>,
    /// How much it let go because of its limits.
    pub evicted: u32,
}
