//! Warms changed rules up: a second pipeline runs them over stored records, and says nothing.

use std::ops::Range;
use std::sync::Arc;

use weir_expr::{Fields, pack};

use super::{Pipeline, Program};
use crate::config::Config;
use crate::engine::{Engine, Outline, Window};
use crate::model::{Duration, Event, Record, RecordId, Text, Time, WarmUp};

/// The bytes of contexts that a warm-up starts with. They go into one record of the journal.
const MOST_CONTEXT: usize = 8 << 20;

/// So many records go by between two drains, which bounds the outputs that wait to be dropped.
const STEP: u32 = 512;

/// What a later change needs to know of a configuration.
#[derive(Clone, Debug)]
pub struct Predecessor {
    pub(super) outline: Arc<Outline>,
    pub(super) longest_wait: Duration,
    /// Whether a rule that it lacks is one that comes back, and not a new one.
    is_rolled_back: bool,
}

impl Predecessor {
    /// Has the rules that the next change adds warmed up too.
    pub fn expect_rollback(&mut self) {
        self.is_rolled_back = true;
    }
}

impl Program {
    /// What a later change needs to know of it.
    pub fn as_predecessor(&self) -> Predecessor {
        Predecessor {
            outline: self.outline.clone(),
            longest_wait: self.stability.longest_wait(),
            is_rolled_back: false,
        }
    }

    /// The warm-up that it needs to follow another program, if any. `past` is the time for which
    /// there are records, up to the watermark; `contexts` gives the latest events of a context.
    pub fn warm_up(
        &self,
        old: &Predecessor,
        past: Range<Time>,
        contexts: impl FnMut(&Text) -> Vec<Arc<Event>>,
    ) -> Option<WarmUp> {
        self.plan(self.outline.changed_since(&old.outline, old.is_rolled_back), old, past, contexts)
    }

    /// The same for rules of its own that have lost their state.
    pub fn warm_up_of(
        &self,
        rules: Vec<Text>,
        past: Range<Time>,
        contexts: impl FnMut(&Text) -> Vec<Arc<Event>>,
    ) -> Option<WarmUp> {
        self.plan(rules, &self.as_predecessor(), past, contexts)
    }

    fn plan(
        &self,
        rules: Vec<Text>,
        old: &Predecessor,
        past: Range<Time>,
        mut contexts: impl FnMut(&Text) -> Vec<Arc<Event>>,
    ) -> Option<WarmUp> {
        if rules.is_empty() || self.warm_up == Duration::ZERO {
            return None;
        }
        let lineage = self.outline.lineage(&rules, self.warm_up);
        // What the old rules are still waiting on may lie beyond the reach of the new ones.
        let span = lineage.span.max(old.outline.lineage(&rules, self.warm_up).span);
        // Data may be unreadable without a birth that came long before.
        let span = if self.readers.has_long_memory() { self.warm_up } else { span };
        let since = (past.end - span).max(past.start);
        let (mut values, mut room) = (Vec::new(), MOST_CONTEXT);
        for name in &lineage.contexts {
            for event in contexts(name) {
                // Its changes since are made again by the rules that made them.
                let value = event.data(if event.time < since { "value" } else { "previous" });
                let [key, value] = [event.data("key"), value].map(|it| pack::value_bytes(&it));
                room = room.saturating_sub(name.len() + key.len() + value.len());
                values.extend((room > 0).then(|| (name.clone(), key, value)));
            }
        }
        Some(WarmUp { rules, since, window: old.longest_wait, contexts: values })
    }

    /// Its configuration, cut down to what a warm-up runs.
    pub fn rehearsed(&self, mut config: Config, warm_up: &WarmUp) -> Config {
        let lineage = self.outline.lineage(&warm_up.rules, Duration::ZERO);
        config.rules.retain(|rule| lineage.rules.contains(&rule.name));
        // Under the longest wait it is never ahead of the pipeline whose place it is to take.
        config.stability.fix(warm_up.window);
        config
    }
}

impl Pipeline {
    /// Gives the rules of a warm-up, which has had every record so far, its state. What they had
    /// begun and it has not comes to an end, and what it has begun is taken up.
    pub fn rewarm(&mut self, warming: Warming) {
        self.catch_up();
        self.engine.rewarm(warming.finish(&self.window));
    }
}

/// A warm-up under way.
pub struct Warming {
    pipeline: Pipeline,
    records: u32,
}

impl Warming {
    /// Starts one with the program of [`Program::rehearsed`].
    pub fn new(mut program: Program, warm_up: &WarmUp) -> Self {
        let value = |bytes: &[u8]| pack::read_value(bytes).unwrap_or_default();
        let contexts =
            warm_up.contexts.iter().map(|(name, key, set)| (name, value(key), value(set)));
        program.engine.rehearse(&warm_up.rules, contexts);
        Self { pipeline: Pipeline::new(program, Some(warm_up.since)), records: 0 }
    }

    /// Takes the next record, from the warm-up's `since` on.
    pub fn push(&mut self, id: RecordId, record: &Record) {
        self.pipeline.push(id, record);
        self.records = (self.records + 1) % STEP;
        if self.records == 0 {
            self.pipeline.drain();
        }
    }

    /// Its engine, at the very place in the stream at which that of this window is.
    pub(super) fn finish(mut self, ahead: &Window) -> Engine {
        let Pipeline { window, .. } = &mut self.pipeline;
        window.keep_up_with(ahead);
        self.pipeline.drain();
        let Pipeline { window, mut engine, mut outputs, .. } = self.pipeline;
        engine.advance(
            &mut window.into_given_by(ahead),
            ahead.watermark() - Duration::TICK,
            &mut outputs,
        );
        engine
    }
}
