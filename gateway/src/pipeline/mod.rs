//! Ingest, the stability window and the engine as one deterministic state machine: records in,
//! outputs out. It reads no clock, opens nothing and awaits nothing, so live running, replay and
//! recovery are thin drivers of it.

mod children;
mod figures;
mod probe;
mod program;
mod quarantine;
mod saving;
mod sources;
mod warming;

use children::Children;
pub use children::{ChildLink, ChildReport};
pub use probe::Recalled;
pub use program::{Components, Launcher, Program};
pub use quarantine::Lookout;
use quarantine::Quarantine;
pub use saving::{Saved, Unreadable};
pub use sources::SourceReport;
use sources::Sources;
pub use warming::{Predecessor, Warming};

use crate::engine::{Engine, Window};
use crate::ingest::{self, Accepted, Arrival, Asides, Draft, Ingest, Received};
use crate::model::command::{Command, Obeyed};
use crate::model::plugin::Fault;
use crate::model::{
    Counts, Duration, Input, Message, Notice, Output, Postmark, Record, RecordId, Rejection, Text,
    Time, WATERMARK,
};

/// How many inputs go through the rules together: enough to spread the cost of a call into each
/// plugin, and few enough to stay in a processor's cache.
const SLICE: usize = 1_024;

/// An event that is younger than this has stood in no queue, however short the window.
const FRESH: Duration = Duration::from_secs(1);

/// The whole way from a message to an output.
///
/// It means what it would do one record at a time, but waits for [`Self::drain`] to work in batches.
pub struct Pipeline {
    ingest: Ingest,
    window: Window,
    engine: Engine,
    counts: Counts,
    sources: Sources,
    children: Children,
    outputs: Vec<Output>,
    released: Vec<Input>,
    quarantine: Quarantine,
    backlog: u64,
}

impl Pipeline {
    /// A pipeline whose rules start when the clock reads `at`, or without that, as in a replay,
    /// with the earliest event that is on time.
    pub fn new(program: Program, at: Option<Time>) -> Self {
        let (mut window, mut engine) = (Window::new(&program.stability), program.engine);
        engine.open();
        if let Some(at) = at {
            window.tick(at);
            engine.start(window.watermark());
        }
        let mut children = Children::default();
        children.configure(program.readers.children(), at);
        Self {
            children,
            ingest: Ingest::new(program.readers),
            window,
            engine,
            counts: Counts::default(),
            sources: Sources::new(),
            outputs: vec![Output::Rules(program.texts)],
            released: Vec::new(),
            quarantine: program.quarantine,
            backlog: 0,
        }
    }

    /// Puts another configuration in force when the clock reads `at`. Rules that it does not
    /// touch keep their state, and changed ones get that of a warm-up which has had every record
    /// so far. Returns those that start afresh.
    pub fn configure(&mut self, at: Time, program: Program, warming: Option<Warming>) -> Vec<Text> {
        self.window.tick(at);
        self.catch_up();
        let warmed = warming.map(|warming| warming.finish(&self.window));
        self.window.configure(&program.stability);
        self.children.configure(program.readers.children(), Some(at));
        for source in self.ingest.configure(program.readers) {
            self.outputs.push(Output::Notice(Notice::Fault {
                name: format!("sources.{source}").into(),
                at,
                fault: Fault::new("it could not take over the state of the decoder before it"),
                event: None,
                loss: "it starts again, knowing nothing",
            }));
        }
        let old = std::mem::replace(&mut self.engine, program.engine);
        let afresh = self.engine.succeed(old, warmed, &mut self.outputs);
        self.outputs.push(Output::Rules(program.texts));
        afresh
    }

    /// Takes a record. For [`Record::Configure`], whose plugins must be fetched and compiled,
    /// the driver calls [`Self::configure`] instead.
    pub fn push(&mut self, id: RecordId, record: &Record) {
        if !self.quarantine.enter(id) {
            return;
        }
        match record {
            Record::Message(message) => self.push_message(id, message),
            Record::Oversized { message, len } => {
                self.window.tick(message.received);
                self.counts.received += 1;
                self.reject(&message.topic, &message.payload, ingest::too_large(*len), 1);
            }
            Record::Redelivered(at) => {
                self.window.tick(*at);
                self.counts.received += 1;
                self.counts.duplicates += 1;
            }
            Record::Gap { at, until } => {
                self.window.tick(*at);
                self.catch_up();
                self.children.excuse(*until);
                self.engine.take_gap(*until, &mut self.outputs);
            }
            Record::Clock(at) | Record::Configure { at, .. } => self.window.tick(*at),
        }
    }

    fn push_message(&mut self, record: RecordId, message: &Message) {
        self.window.tick(message.received);
        self.counts.received += 1;
        if let Some(command) = self.ingest.command(message) {
            return match command {
                Ok(command) => self.obey(record, command),
                Err(reason) => self.reject(&message.topic, &message.payload, reason, 1),
            };
        }
        let (mut drafts, mut asides) = (Vec::new(), Asides::default());
        self.ingest.read(message, &mut drafts, &mut asides);
        let postmark = self.postmark(message);
        let received = Received::Live(message.received, &postmark);
        let arrival = Arrival { record, topic: &message.topic, received };
        let several = drafts.len() > 1;
        let mut faults = drafts.into_iter().enumerate().filter_map(|(index, draft)| {
            let reason = draft.and_then(|mut draft| self.admit(&mut draft, arrival)).err()?;
            Some((index, reason))
        });
        // One rejection stands for a whole message, so that a long list is not a flood of them.
        if let Some((index, reason)) = faults.next() {
            let reason = if several { format!("event {}: {reason}", index + 1) } else { reason };
            let (count, reason) = match faults.count() as u64 {
                0 => (1, reason),
                more => (1 + more, format!("{reason} (and {more} more)")),
            };
            self.reject(&message.topic, &message.payload, reason, count);
        }
        for problem in asides.problems {
            self.reject(&message.topic, &message.payload, problem, 1);
        }
        for request in asides.requests {
            self.catch_up();
            self.outputs.push(Output::Request(request));
        }
    }

    /// In a backlog the clock is far behind, and an event that has no time of its own would be put
    /// before those that came ahead of it.
    fn postmark(&self, &Message { received, mut postmark, .. }: &Message) -> Postmark {
        if let Some(latest) = self.window.latest().filter(|_| postmark.lag > FRESH) {
            let after_it = (latest + Duration::TICK - received).min(postmark.lag);
            postmark.undated = postmark.undated.max(after_it);
        }
        postmark
    }

    fn obey(&mut self, record: RecordId, command: Command) {
        self.catch_up();
        let found = self.engine.obey(&command, &mut self.outputs);
        let obeyed = Obeyed { record, at: self.window.watermark(), command, found };
        self.outputs.push(Output::Obeyed(obeyed.into()));
    }

    /// Takes an event from a file, or says why it is rejected. One that was not `received` at a
    /// known time moves the clock to its own.
    #[inline]
    pub fn push_event(
        &mut self,
        record: RecordId,
        draft: Result<&mut Draft, String>,
        received: Option<Time>,
    ) -> Result<(), String> {
        const SOURCE: Text = Text::new_static("replay");
        received.into_iter().for_each(|time| self.window.tick(time));
        let received = received.map_or(Received::After(self.window.clock()), Received::At);
        self.counts.received += 1;
        draft
            .and_then(|draft| {
                self.ingest.attribute(draft);
                self.admit(draft, Arrival { record, topic: &SOURCE, received })
            })
            .inspect_err(|_| self.counts.rejected += 1)
    }

    fn admit(&mut self, draft: &mut Draft, arrival: Arrival) -> Result<(), String> {
        let Accepted { mut input, received, wrong_clock, relayed } =
            self.ingest.complete(draft, arrival)?;
        self.window.tick(received);
        if let Some(relayed) = relayed {
            let watermark = (input.event.kind == WATERMARK).then_some(input.event.time);
            self.children.hear(&relayed.child, received, watermark, self.window.watermark());
            if let Some(time) = watermark {
                // What has become stable without this word stays in doubt, whenever it is drained.
                self.catch_up();
                self.window.vouch(&input.event.source, time);
                return Ok(());
            }
        }
        if self.ingest.is_duplicate(&input.event, received) {
            self.counts.duplicates += 1;
            return Ok(());
        }
        self.counts.events += 1;
        let now = self.window.clock().unwrap_or(received);
        let late = input.event.time < self.window.watermark();
        if let Some(notice) = self.sources.count(&input.event, now, late, wrong_clock) {
            self.catch_up();
            self.outputs.push(Output::Notice(notice));
        }
        if late {
            self.counts.late += 1;
            self.catch_up();
            self.window.miss(&input.event);
            self.engine.take_late(input, &mut self.outputs);
            return Ok(());
        }
        if let Received::Live(at, Postmark { lag, undated, .. }) = arrival.received {
            let (time, fresh) = (input.event.time, self.window.watermark().min(at - FRESH) + *lag);
            self.backlog += u64::from(time < fresh && time != at + *undated);
        }
        if self.engine.wants_on_arrival(&input.event.kind) {
            self.catch_up();
            self.engine.take_early(&mut input, &mut self.outputs);
        }
        self.window.hold(input);
        if self.window.is_overfull() {
            self.make_room();
        }
        Ok(())
    }

    /// What is stable goes first, so it makes no difference when the last drain was.
    #[cold]
    fn make_room(&mut self) {
        self.catch_up();
        if self.window.is_overfull() {
            let (through, notice) = self.window.overflow(SLICE, &mut self.released);
            self.outputs.extend(notice.map(Output::Notice));
            self.engine.advance(&mut self.released, through, &mut self.outputs);
        }
    }

    fn reject(&mut self, topic: &Text, payload: &[u8], reason: String, count: u64) {
        self.catch_up();
        self.counts.rejected += count;
        self.outputs.push(Output::Rejected(Rejection {
            topic: topic.clone(),
            reason,
            excerpt: ingest::excerpt(payload),
        }));
    }

    /// Takes all that is stable through the engine.
    fn catch_up(&mut self) {
        self.engine.doubt_from(self.window.vouched());
        if self.quarantine.is_in_force() {
            return self.catch_up_warily();
        }
        loop {
            let through = self.window.release(SLICE, &mut self.released);
            self.engine.advance(&mut self.released, through, &mut self.outputs);
            if self.window.is_caught_up(through) {
                return;
            }
        }
    }

    /// The outputs of all records so far. When it is called makes no difference to them.
    pub fn drain(&mut self) -> Vec<Output> {
        self.quarantine.leave();
        self.catch_up();
        std::mem::take(&mut self.outputs)
    }

    /// No more will come: releases what is held, and lets time run on to `until` if that is later.
    pub fn finish(&mut self, until: Option<Time>) {
        self.catch_up();
        self.window.close(until);
    }

    /// The clock time at which a [`Record::Clock`] would next have an effect.
    pub fn next_deadline(&self) -> Option<Time> {
        self.window.next_wake(self.engine.deadline())
    }

    /// The latest time that the clock has shown.
    pub fn clock(&self) -> Option<Time> {
        self.window.clock()
    }

    /// Events before this time are late.
    pub fn watermark(&self) -> Time {
        self.window.watermark()
    }
}
