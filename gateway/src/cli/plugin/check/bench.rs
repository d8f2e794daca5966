//! Takes a stream through a real pipeline, and notes what each plugin got and how it broke the
//! contract.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::Stream;
use super::tape::{Recorder, Tape};
use crate::config::{Checked, Config};
use crate::ingest::{self, Line};
use crate::model::{Digest, Notice, Output, Record, RecordId, Text, Time};
use crate::pipeline::{Components, Pipeline, Program};
use crate::sandbox::{Kind, Plugin, Sandbox};

/// How often the clock is read between two inputs, at most. A rule may want to wake every second.
pub const MOST_WAKES: usize = 64;

/// A configuration, from which each run gets a pipeline of its own.
pub struct Bench {
    config: Config,
    plugins: BTreeMap<Text, (Digest, Plugin)>,
}

/// How a pipeline is driven.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// In batches as large as can be.
    Replay,
    /// Whenever it has something to do.
    Live,
}

/// What came of a run, by names such as `rules.overheat`.
pub struct Run {
    pub tapes: BTreeMap<String, Box<dyn Tape>>,
    /// The first fault of each, as the gateway would log it.
    pub breaches: BTreeMap<String, String>,
}

/// Each use of a plugin: its name as in `rules.overheat`, its kind, and the plugin's name.
pub fn uses(config: &Config) -> impl Iterator<Item = (String, Kind, Text)> {
    let rules = config.rules.iter().map(|it| ("rules", &it.name, Kind::Pattern, &it.uses));
    let filters = config.filters.iter().map(|it| ("filters", &it.name, Kind::Filter, &it.uses));
    let sources = config.sources.iter();
    let decoders =
        sources.filter_map(|it| Some(("sources", &it.name, Kind::Decoder, it.decoder.as_deref()?)));
    let all = decoders.chain(filters).chain(rules);
    all.map(|(section, name, kind, uses)| (format!("{section}.{name}"), kind, uses.plugin.clone()))
}

impl Bench {
    pub fn new(config: Config, sandbox: &Sandbox) -> Checked<Self> {
        let plugins = Components::gather(&config)?.load(&config, sandbox)?;
        Ok(Self { config: Config { tests: Vec::new(), ..config }, plugins })
    }

    /// Runs a stream, and makes tapes of the rules, filters and decoders of these names.
    pub fn run(&self, stream: &Stream, pace: Pace, taped: BTreeSet<String>) -> anyhow::Result<Run> {
        let mut recorder = Recorder::new(taped);
        let program = Program::start_through(self.config.clone(), &self.plugins, &mut recorder)?;
        let (mut pipeline, mut outputs) = (Pipeline::new(program, None), Vec::new());
        for line in &stream.lines {
            if pace == Pace::Live {
                wait(&mut pipeline, line.arrival(), &mut outputs);
            }
            let (zone, clock) = (&self.config.site.timezone, pipeline.clock());
            // `weir test` tells of what is rejected.
            ingest::read_line(&line.json()?, zone, clock, |line| match line {
                Ok(Line::Event(draft, received)) => {
                    drop(pipeline.push_event(RecordId::default(), Ok(draft), received))
                }
                Ok(Line::Capture(message)) => {
                    pipeline.push(RecordId::default(), &Record::Message(message))
                }
                Err(_) => {}
            });
        }
        if pace == Pace::Live {
            wait(&mut pipeline, stream.until, &mut outputs);
        }
        pipeline.finish(stream.until);

        let mut breaches = BTreeMap::new();
        for output in outputs.into_iter().chain(pipeline.drain()) {
            if let Output::Notice(notice @ Notice::Fault { name, .. }) = &output {
                breaches.entry(name.to_string()).or_insert_with(|| format!("{notice:#}"));
            }
        }
        Ok(Run { tapes: recorder.finish(), breaches })
    }
}

/// Reads the clock whenever a live gateway would before this time.
fn wait(pipeline: &mut Pipeline, until: Option<Time>, outputs: &mut Vec<Output>) {
    for _ in 0..MOST_WAKES {
        outputs.extend(pipeline.drain());
        let Some(wake) = pipeline.next_deadline().filter(|wake| Some(*wake) <= until) else {
            return;
        };
        pipeline.push(RecordId::default(), &Record::Clock(wake));
    }
}
