//! One pass of some events through the rules, and what the rules make during it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_expr::{Fields, Scope, Site};

use super::alerts::Turn;
use super::gap::Gap;
use super::ids::Ids;
use super::silences::Silences;
use super::witness::Watch;
use crate::config::SiteModel;
use crate::model::{
    ContextReader, Contexts, Derived, Event, Input, Key, Marks, Notice, Output, Setting,
    StreamPlace, Text, Time, Value,
};

/// How the events of a slice stand to the watermark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// It has just passed them.
    InOrder,
    /// It had passed them when they came.
    Late,
    /// It has not reached them, and they are for immediate rules.
    Early,
}

/// An event at its place in the stream.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flowing {
    pub event: Arc<Event>,
    pub place: StreamPlace,
    /// What a derived event is about. For an input that is its subject or source.
    pub thing: Option<Key>,
    pub alarm: bool,
}

impl Flowing {
    pub fn input(Input { event, alarm }: Input, order: u64) -> Self {
        Self { place: StreamPlace { time: event.time, rank: 0, order }, event, thing: None, alarm }
    }
}

/// What lasts from one slice to the next and is shared by all rules.
#[derive(Debug)]
pub struct Shared {
    pub gateway: Text,
    /// The source of outputs that have no device behind them.
    pub own_source: Text,
    pub site: Arc<SiteModel>,
    pub contexts: Arc<Contexts>,
    pub silences: Silences,
    pub ids: Ids,
    /// The last `order` that was given.
    pub order: u64,
    /// The latest outage.
    pub gap: Option<Gap>,
    /// From this time on, events of a child gateway may be missing.
    pub vouched: Time,
    /// Only an engine that a command runs has one.
    pub watch: Option<Box<Watch>>,
}

impl Shared {
    pub fn next_order(&mut self) -> u64 {
        self.order += 1;
        self.order
    }

    /// Gives an input an id, if its sender gave it none.
    pub fn identify(&mut self, input: &mut Input, in_order: bool) {
        if input.event.id.is_empty() {
            self.ids.assign(Arc::make_mut(&mut input.event), in_order);
        }
    }

    /// What a selector or a key sees of an event.
    pub fn scope<'a>(&'a self, flowing: &'a Flowing) -> StreamScope<'a> {
        StreamScope { shared: self, flowing }
    }
}

/// A value that a rule gives a context. Several rules may set one context, so whether that is a
/// change is known only when all of them have run.
#[derive(Debug)]
pub struct ContextWrite {
    pub name: Text,
    pub key: Value,
    pub value: Value,
    pub place: StreamPlace,
    /// The event to make if it is a change, still without data and id.
    pub event: Event,
    pub causes: Arc<[Arc<Event>]>,
    /// How many values the context may have.
    pub limit: usize,
    pub shadow: bool,
}

/// A slice on its way through the rules.
pub struct Slice<'a> {
    pub shared: &'a mut Shared,
    pub timing: Timing,
    /// No output in order is before this time.
    pub from: Time,
    /// Deadlines up to and including this time fall due.
    pub through: Time,
    /// The inputs, and then the events that rules make for other rules.
    pub events: Vec<Flowing>,
    pub writes: Vec<ContextWrite>,
    /// What the rules that an `unless` names have raised and cleared.
    pub turns: Vec<Turn>,
    pub outputs: Vec<(StreamPlace, Output)>,
}

impl<'a> Slice<'a> {
    pub fn new(
        shared: &'a mut Shared,
        timing: Timing,
        from: Time,
        through: Time,
        events: Vec<Flowing>,
    ) -> Self {
        let (writes, turns, outputs) = Default::default();
        Self { shared, timing, from, through, events, writes, turns, outputs }
    }

    /// Hands over what the rules made, in stream order.
    pub fn finish(mut self, outputs: &mut Vec<Output>) {
        Arc::make_mut(&mut self.shared.contexts).settle(self.through);
        self.outputs.sort_by_key(|(place, _)| *place);
        outputs.extend(self.outputs.into_iter().map(|(_, output)| output));
    }

    pub fn in_order(&self) -> bool {
        self.timing == Timing::InOrder
    }

    /// What a plugin may read of the contexts during one call.
    pub fn context_reader(&self) -> ContextReader {
        let present = if self.in_order() { Time::MIN } else { self.through };
        ContextReader::new(&self.shared.contexts, StreamPlace::deadline(present))
    }

    pub fn marks(&self, flowing: &Flowing) -> Marks {
        Marks {
            late: self.timing == Timing::Late,
            early: self.timing == Timing::Early,
            derived: flowing.thing.is_some(),
            alarm: flowing.alarm,
        }
    }

    /// The place of the next thing that the rule of this rank makes at `time`.
    pub fn place(&mut self, time: Time, rank: u32) -> StreamPlace {
        StreamPlace { time, rank, order: self.shared.next_order() }
    }

    /// Gives an output its id, and marks it late if what caused it was.
    pub fn identify(&mut self, event: &mut Event) {
        event.late = self.timing == Timing::Late;
        self.shared.ids.assign(event, self.timing == Timing::InOrder);
    }

    /// Puts out an event, which other rules get too if it has a `thing` to be about.
    pub fn emit(
        &mut self,
        mut event: Event,
        causes: Arc<[Arc<Event>]>,
        place: StreamPlace,
        publish: bool,
        thing: Option<Key>,
    ) -> Arc<Event> {
        self.identify(&mut event);
        let event = Arc::new(event);
        if thing.is_some() {
            self.events.push(Flowing { event: event.clone(), place, thing, alarm: false });
        }
        self.outputs
            .push((place, Output::Event(Derived { event: event.clone(), causes, publish })));
        event
    }

    pub fn notice(&mut self, notice: Notice) {
        self.outputs.push((StreamPlace::deadline(self.through), Output::Notice(notice)));
    }

    /// Sets contexts in stream order, and makes an event of each change.
    pub fn write_contexts(&mut self, mut writes: Vec<ContextWrite>) {
        writes.sort_unstable_by_key(|write| write.place);
        for ContextWrite { name, key, value, place, mut event, causes, limit, shadow } in writes {
            let rule = event.rule().cloned().unwrap_or_default();
            // A shadow rule has values of its own, under a name that nobody can read.
            let name = if shadow { format!("{name} of {rule}").into() } else { name };
            let (slot, in_order) = (Key::new(&key), self.in_order());
            let contexts = Arc::make_mut(&mut self.shared.contexts);
            let evidence = causes.last().map_or(place.time, |cause| cause.time);
            let setting = Setting { rule: rule.clone(), place, evidence };
            let previous = contexts.set(&name, &slot, value.clone(), setting, in_order);
            if let Some(previous) = previous {
                let thing = if key.is_null() { Key::all() } else { slot.clone() };
                event.data =
                    [("key", key), ("value", value), ("previous", previous)].into_iter().collect();
                let event = self.emit(event, causes, place, !shadow, (!shadow).then_some(thing));
                if !shadow {
                    Arc::make_mut(&mut self.shared.contexts).announce(&name, &slot, event);
                }
            }
            let trimmed = Arc::make_mut(&mut self.shared.contexts).trim(&name, limit, place);
            let Some(trimmed) = trimmed else { continue };
            let forgotten = trimmed.forgotten.into_iter().map(Output::Forgotten);
            self.outputs.extend(forgotten.map(|output| (place, output)));
            if trimmed.is_loss {
                let loss =
                    "its context has too many keys, and the oldest are forgotten; see limits.keys";
                self.notice(Notice::Limit { name: format!("rules.{rule}").into(), loss });
            }
        }
    }
}

/// One event, and the contexts as of its place.
pub struct StreamScope<'a> {
    shared: &'a Shared,
    flowing: &'a Flowing,
}

impl Scope for StreamScope<'_> {
    fn site(&self) -> &dyn Site {
        &*self.shared.site
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(&*self.flowing.event)
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        self.shared.contexts.get(name, key, self.flowing.place)
    }
}
