//! What a replay says of itself when it is done.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::lateness::{Held, Lateness};
use crate::cli::counted;
use crate::config::StabilityMode;
use crate::model::{Counts, Notice, Text};
use crate::pipeline::Pipeline;

/// What the driver counts itself.
#[derive(Default)]
pub struct Tally {
    pub outputs: u64,
    /// Events and messages that were not rejected.
    pub read: u64,
    /// Messages that made no event and were not rejected either.
    pub unread: u64,
    pub lateness: Lateness,
    /// The first notice of each trouble, by its rule and key.
    troubles: BTreeMap<(&'static str, Text), String>,
}

impl Tally {
    pub fn warn(&mut self, notice: &Notice) {
        // When every source of a site has the same trouble, more than this say nothing more.
        const MOST_SOURCES: usize = 100;
        let is_of_a_source =
            matches!(notice, Notice::WrongClock { .. } | Notice::MostlyLate { .. });
        if self.troubles.len() < MOST_SOURCES || !is_of_a_source {
            let (rule, key) = notice.subject();
            self.troubles.entry((rule, key.clone())).or_insert_with(|| format!("{notice:#}"));
        }
    }
}

#[derive(Serialize)]
pub struct Summary {
    events: u64,
    late: u64,
    rejected: u64,
    duplicates: u64,
    outputs: u64,
    mean_wait_ms: f64,
    warnings: Vec<String>,
    windows: Vec<Held>,
    #[serde(skip)]
    tally: Tally,
    #[serde(skip)]
    mode: StabilityMode,
}

impl Summary {
    pub fn new(pipeline: &Pipeline, tally: Tally) -> Self {
        let (Counts { events, late, rejected, duplicates, .. }, mean_wait) =
            (pipeline.counts(), pipeline.mean_wait());
        let keyless = pipeline.keyless().map(|rule| {
            format!("rules.{rule}: every event that it selected was skipped for a null in its key; see `by`")
        });
        let mean_wait_ms = (mean_wait * 1e6).round() / 1e3;
        Self {
            events,
            late,
            rejected,
            duplicates,
            outputs: tally.outputs,
            mean_wait_ms,
            warnings: tally.troubles.values().cloned().chain(keyless).collect(),
            windows: tally.lateness.windows(),
            tally,
            mode: StabilityMode::Fixed,
        }
    }

    /// Words its advice for this mode.
    pub fn under(self, mode: StabilityMode) -> Self {
        Self { mode, ..self }
    }

    /// Whether there was input, and none of it could be read.
    pub fn is_all_rejected(&self) -> bool {
        self.tally.read == 0 && self.rejected > 0
    }

    /// Whether every event was accepted and on time, and there was no trouble.
    pub fn is_orderly(&self) -> bool {
        self.late + self.rejected + self.duplicates == 0 && self.warnings.is_empty()
    }

    pub fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        self.warnings.extend(warnings);
    }

    /// The troubles that were no one line's fault.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { late, rejected, .. } = self;
        let (events, duplicates, outputs) = (
            counted(self.events, "event"),
            counted(self.duplicates, "duplicate"),
            counted(self.outputs, "output"),
        );
        write!(f, "{events} ({late} late), {rejected} rejected, {duplicates}, {outputs}")?;
        if self.tally.unread > 0 {
            write!(
                f,
                "\n{} made no event: no source wants the topic, or it is retained, empty, a repeat, or has no reading",
                counted(self.tally.unread, "message")
            )?;
        }
        let is_fixed = self.mode == StabilityMode::Fixed;
        for Held { window, held } in &self.windows {
            let share = format_args!("would have held {held} of the {late} late events");
            match is_fixed {
                true if held == late => {
                    write!(f, "\nno event would have been late with --window {window}")?
                }
                true => write!(f, "\n--window {window} {share}")?,
                false => write!(f, "\nmode = \"fixed\" with a window of {window} {share}")?,
            }
        }
        match (&self.mode, self.windows.last()) {
            (
                StabilityMode::Adaptive { max_window, .. }
                | StabilityMode::Guaranteed { max_window, .. },
                Some(Held { window, .. }),
            ) if window > max_window => {
                write!(f, "\nthis mode never waits that long, since max_window is {max_window}")
            }
            _ => Ok(()),
        }
    }
}
