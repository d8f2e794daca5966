//! `[stability]`: how long to wait for events, and which times to believe.

use std::collections::BTreeSet;

use super::{Checked, Item, Table};
use crate::model::{Duration, Text, topic};

/// `[stability]`
#[derive(Clone, Debug, PartialEq)]
pub struct Stability {
    /// When an event is stable.
    pub mode: StabilityMode,
    /// How long an event is held after its time. The default covers a Wi-Fi retry or a busy broker.
    /// In `best_effort` only deadlines wait for it, and `adaptive` starts from it.
    pub window: Duration,
    /// How long an id is remembered. The default outlasts a device's reconnecting and sending again.
    pub remember: Duration,
    /// How far ahead of its arrival a time is believed. The default is beyond the drift of a clock
    /// that is set now and then, and well short of a wrong time zone.
    pub max_ahead: Duration,
}

/// `[stability] mode`, with the settings that go with it.
#[derive(Clone, Debug, PartialEq)]
pub enum StabilityMode {
    /// An event is stable when the window has passed since its time.
    Fixed,
    /// An event is stable when it arrives.
    BestEffort,
    /// An event is stable when an earlier one is unlikely still to come.
    Adaptive {
        /// The share of events that is to be on time.
        confidence: f64,
        /// The longest wait. The default lets a device reconnect, and an alarm still be news.
        max_window: Duration,
    },
    /// An event is stable when each of some sources has sent a later one.
    Guaranteed {
        /// Those sources.
        wait_for: BTreeSet<Text>,
        /// The longest wait.
        max_window: Duration,
    },
}

/// The keys that only some modes use, and those modes.
const KEYS_OF_MODES: [(&str, &[&str]); 4] = [
    ("window", &["fixed", "best_effort", "adaptive"]),
    ("confidence", &["adaptive"]),
    ("wait_for", &["guaranteed"]),
    ("max_window", &["adaptive", "guaranteed"]),
];

impl Stability {
    /// The outputs of `children` come a window late, so by default their watermarks are waited for.
    pub(super) fn read(table: Table, children: &BTreeSet<Text>) -> Checked<Self> {
        let mut table = table.only(&[
            "mode",
            "window",
            "confidence",
            "wait_for",
            "max_window",
            "remember",
            "max_ahead",
        ])?;
        let names = ["fixed", "best_effort", "adaptive", "guaranteed"].map(|name| (name, name));
        let has_window = table.entries.iter().any(|entry| entry.name == "window");
        let usual = if children.is_empty() || has_window { "fixed" } else { "guaranteed" };
        let name = table.read("mode", |mode| mode.choice(&names))?.unwrap_or(usual);
        for (key, modes) in KEYS_OF_MODES.iter().filter(|(_, modes)| !modes.contains(&name)) {
            if let Some(item) = table.take(key) {
                let modes = modes.join("\" or \"");
                return Err(item.place.error(format!(
                    "it does nothing in the mode {name:?}; remove it, or set mode = \"{modes}\""
                )));
            }
        }
        let mut span = |key, seconds| {
            Ok(table.read(key, Item::duration)?.unwrap_or(Duration::from_secs(seconds)))
        };
        let (window, max_window) = (span("window", 2)?, span("max_window", 30)?);
        let (remember, max_ahead) = (span("remember", 600)?, span("max_ahead", 60)?);
        let mode = match name {
            "best_effort" => StabilityMode::BestEffort,
            "adaptive" => {
                let confidence = table.read("confidence", confidence)?.unwrap_or(0.999);
                StabilityMode::Adaptive { confidence, max_window }
            }
            "guaranteed" => {
                StabilityMode::Guaranteed { wait_for: wait_for(&mut table, children)?, max_window }
            }
            _ => StabilityMode::Fixed,
        };
        Ok(Self { mode, window, remember, max_ahead })
    }

    /// The watermark is never further behind the clock than this.
    pub fn longest_wait(&self) -> Duration {
        match self.mode {
            StabilityMode::Fixed | StabilityMode::BestEffort => self.window,
            StabilityMode::Adaptive { max_window, .. }
            | StabilityMode::Guaranteed { max_window, .. } => max_window,
        }
    }

    /// Makes it a fixed window of this length.
    pub fn fix(&mut self, window: Duration) {
        (self.mode, self.window) = (StabilityMode::Fixed, window);
    }
}

/// The sources to wait for. The name of a child stands for the source of its watermarks.
fn wait_for(table: &mut Table, children: &BTreeSet<Text>) -> Checked<BTreeSet<Text>> {
    let list = |list: &Item| list.each(Item::name);
    let names = match children.is_empty() {
        true => table.require("wait_for", list)?,
        false => {
            table.read("wait_for", list)?.unwrap_or_else(|| children.iter().cloned().collect())
        }
    };
    let source =
        |name: Text| if children.contains(&name) { topic::own_source(&name) } else { name };
    Ok(names.into_iter().map(source).collect())
}

fn confidence(item: &Item) -> Checked<f64> {
    Some(item.number()?).filter(|share| (0.5..1.0).contains(share)).ok_or_else(|| {
        item.place.error(
            "it is the share of events to be on time: at least 0.5 and below 1, such as 0.999",
        )
    })
}
