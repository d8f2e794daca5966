//! Runs a test's events through a fresh pipeline, as they are written or shuffled.

use std::{fmt, io};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cli::replay::{Audience, Replay, Summary};
use crate::config::{Checked, Config, SiteModel, Test, TestEvent};
use crate::model::{Duration, Event, Text, Time, Value};
use crate::pipeline::{Components, Pipeline, Program};
use crate::sandbox::Sandbox;

/// Longer than the calendar, so that it covers any test under any `clock_offset`.
const ENDLESS_WINDOW: Duration = Duration::from_secs(20_000 * 366 * 86_400);

/// A configuration, from which each run gets a pipeline of its own.
pub struct Bench<'a> {
    config: Config,
    components: Components,
    sandbox: &'a Sandbox,
}

/// What a run made.
#[derive(Default)]
pub struct Heard {
    pub outputs: Vec<Event>,
    pub rejections: Vec<String>,
}

impl<'a> Bench<'a> {
    pub fn new(config: Config, sandbox: &'a Sandbox) -> Checked<Self> {
        Ok(Self { components: Components::gather(&config)?, config, sandbox })
    }

    pub fn site(&self) -> &SiteModel {
        &self.config.site
    }

    /// A program with this stability window, or else the configuration's.
    fn program(&self, window: Option<Duration>) -> Checked<Program> {
        let mut config = self.config.clone();
        window.into_iter().for_each(|window| config.stability.fix(window));
        Program::check(config, &self.components, self.sandbox)
    }

    /// Runs the events as they are written.
    pub fn run(&self, test: &Test) -> anyhow::Result<(Summary, Heard)> {
        play(self.program(None)?, &test.events, test.until)
    }

    /// Runs them in another order and none of them late, unless the order is allowed to matter.
    pub fn run_shuffled(&self, test: &Test) -> anyhow::Result<Option<Heard>> {
        let mut ids = HashSet::default();
        let is_free = |event: &TestEvent| {
            let device = self.site().device(&field(event, "source"));
            event.at.is_some()
                && event.received.is_none()
                && !device.is_some_and(|device| device.ignores_clock)
                && ids.insert((field(event, "source"), field(event, "id")))
        };
        if self.config.rules.iter().any(|rule| rule.immediate) || !test.events.iter().all(is_free) {
            return Ok(None);
        }
        let (_, heard) = play(self.program(Some(ENDLESS_WINDOW))?, shuffled(test), test.until)?;
        Ok(Some(heard))
    }
}

/// Events of one time keep their order, since those of one source go by arrival.
fn shuffled(test: &Test) -> Vec<&TestEvent> {
    let mut events: Vec<_> = test.events.iter().collect();
    events.sort_by_cached_key(|event| {
        event.at.map(|at| xxh3_64_with_seed(test.name.as_bytes(), at.time.micros() as u64))
    });
    events
}

fn field(event: &TestEvent, name: &str) -> Text {
    event.fields.get(name).and_then(Value::to_text).unwrap_or_default()
}

fn play<'a>(
    program: Program,
    events: impl IntoIterator<Item = &'a TestEvent>,
    until: Option<Time>,
) -> anyhow::Result<(Summary, Heard)> {
    let mut replay = Replay::new(Pipeline::new(program, None), None, Heard::default());
    for event in events {
        let mut line = event.fields.clone();
        for (name, moment) in [("time", event.at), ("received", event.received)] {
            moment.into_iter().for_each(|moment| line.insert(name, moment.time));
        }
        replay.line(Ok(&serde_json::to_vec(&line)?), || event.place.to_string())?;
    }
    replay.finish(until)
}

impl Audience for Heard {
    fn output(&mut self, event: &Event) -> io::Result<()> {
        self.outputs.push(event.clone());
        Ok(())
    }

    fn rejected(&mut self, place: &str, reason: fmt::Arguments) {
        self.rejections.push(format!("the event at {place} is rejected: {reason}"));
    }
}
