//! Finds stored events: outputs in the history, and inputs by reading their messages again.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::newest::{Found, Newest};
use crate::cli::past::{Past, lock};
use crate::config::Config;
use crate::engine::{Offer, Watch, Witness};
use crate::model::{Duration, Event, Origin, Text, Time};

/// How far back the first look goes. Each further one goes [`GROWTH`] times as far, so all of
/// them together cost little more than the last.
const FIRST_LOOK: Duration = Duration::from_secs(60);
const GROWTH: i64 = 8;

pub struct Search {
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub admits: Arc<dyn Fn(&Event) -> bool + Send + Sync>,
    /// Whether to read on to the end, for inputs of the span however late they came.
    pub seeks_late: bool,
    /// How many of the newest are wanted, unless all are.
    pub limit: Option<usize>,
    /// With so many it looks no further back.
    pub enough: usize,
}

/// The inputs that a step has shown.
#[derive(Default)]
struct Inputs(Vec<Found>);

impl Witness for Inputs {
    fn offered(&mut self, Offer { event, filter, rewritten, .. }: &Offer) {
        if event.rule().is_none() && rewritten.is_none() {
            let name = |filter: &Text| filter.strip_prefix("filters.").map(Text::from);
            self.0.push(Found { event: (*event).clone(), dropped_by: filter.and_then(name) });
        }
    }
}

impl Search {
    /// The events, newest first.
    pub fn run(&self, past: &mut Past) -> Result<Box<dyn Iterator<Item = Result<Found>>>> {
        let config = Config::parse_with(&past.head.files.documents, &past.head.overrides, None)?;
        let stability = &config.stability;
        // What is remembered of ids tells duplicates, and a time may be ahead of its arrival.
        let lead_in = stability.remember.max(stability.max_ahead) + stability.longest_wait();
        let since = self.since.unwrap_or(Time::MIN);
        let end = self.until.map_or(past.recorded.end, |until| until.min(past.recorded.end));
        let mut reach = FIRST_LOOK.max(lead_in);
        loop {
            let start = end - reach;
            let is_last = self.limit.is_none() || start <= since.max(past.recorded.start);
            let start = if is_last { since } else { start };
            let newest = self.look(start, lead_in, past)?;
            if is_last || newest.count_since(start) >= self.enough {
                return newest.into_events();
            }
            reach = Duration::from_micros(reach.micros().saturating_mul(GROWTH));
        }
    }

    fn look(&self, start: Time, lead_in: Duration, past: &mut Past) -> Result<Newest> {
        let span = start..self.until.unwrap_or(Time::MAX);
        let is_wanted = |event: &Event| span.contains(&event.time) && (self.admits)(event);
        let mut newest = Newest::new(self.limit)?;

        let inputs = Arc::new(Mutex::new(Inputs::default()));
        let from = start.max(past.recorded.start) - lead_in;
        let mut rerun = past.rerun(from, Watch::new(None, inputs.clone()), Vec::new())?;
        let mut gather = || {
            let found = std::mem::take(&mut lock(&inputs).0);
            found.into_iter().filter(|it| is_wanted(&it.event)).try_for_each(|it| newest.add(it))
        };
        // An input of the span seldom comes later than this.
        let last_arrival =
            self.until.filter(|_| !self.seeks_late).map_or(Time::MAX, |until| until + lead_in);
        while rerun.step(last_arrival)?.is_some() {
            gather()?;
        }
        rerun.release_held();
        gather()?;

        let (mut next, mut room) = (Some(None), self.limit.unwrap_or(usize::MAX));
        while let Some(from) = next.filter(|_| room > 0) {
            let page = past.site.outputs(span.clone(), from)?;
            for event in page.events.into_iter().filter(|event| is_wanted(event)) {
                room = room.saturating_sub(1);
                newest.add(Found { event, dropped_by: None })?;
            }
            next = page.next.map(Some);
        }
        Ok(newest)
    }
}

impl Found {
    /// When its message arrived, if it is an input.
    pub fn received(&self) -> Option<Time> {
        match self.event.origin {
            Origin::Input { received, .. } => Some(received),
            Origin::Rule { .. } => None,
        }
    }
}
