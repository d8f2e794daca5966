//! Events and time in, outputs out.
//!
//! The engine takes a slice of the stream through the filters and then through the rules in order
//! of depth, and merges what they make into stream order. Where slices are cut never shows.

mod alerts;
mod caller;
mod commands;
mod depth;
mod filter;
mod gap;
mod guard;
mod ids;
mod index;
mod listener;
mod outline;
mod reporter;
mod rule;
mod rules;
mod saving;
mod silences;
mod slice;
mod template_scope;
mod window;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use filter::Filter;
pub use listener::meets;
pub use outline::Outline;
use rule::Ground;
pub use rule::Started;
use rules::Rules;
pub use saving::{SavedEngine, state_lost};
use slice::{Flowing, Shared, Slice, Timing};
pub use window::{SavedWindow, Window, is_backlog};
pub use witness::{Intake, Offer, Watch, Witness};

use crate::config::{Checked, ConfigError, IndexOrder, SiteModel};
use crate::model::{
    Alert, Duration, Event, Input, Key, Output, Setting, StreamPlace, Text, Time, Value, topic,
};

/// What an engine needs of a configuration, beside its filters and rules.
pub struct Settings {
    /// The gateway's name.
    pub gateway: Text,
    /// The site model.
    pub site: Arc<SiteModel>,
    /// How long the past is kept for late events.
    pub late_span: Duration,
    /// `[gateway] index_order`
    pub index_order: IndexOrder,
    /// Whether alerts and contexts of other gateways may be among its inputs.
    pub has_children: bool,
}

/// The filters and rules of a configuration, running.
pub struct Engine {
    shared: Shared,
    filters: Vec<Filter>,
    rules: Rules,
    index_order: IndexOrder,
    /// Everything up to and including this time has been done.
    through: Time,
    /// The rules start with the first event that is on time, and it has not come.
    unstarted: bool,
    /// How long the past is kept for late events.
    late_span: Duration,
    /// What immediate rules made ahead of the watermark.
    early: BTreeMap<StreamPlace, Flowing>,
}

impl Engine {
    /// An engine whose rules, which are given in order of name, have not started.
    pub fn new(
        Settings { gateway, site, late_span, index_order, has_children }: Settings,
        filters: Vec<Filter>,
        rules: Vec<Started>,
        warnings: &mut Vec<ConfigError>,
    ) -> Checked<Self> {
        let own_source = topic::own_source(&gateway);
        let shared = Shared {
            gateway,
            own_source,
            site,
            contexts: Arc::default(),
            silences: silences::Silences::default(),
            ids: ids::Ids::default(),
            order: 0,
            gap: None,
            vouched: Time::MAX,
            watch: None,
        };
        Ok(Self {
            shared,
            filters,
            rules: Rules::new(rules, has_children, warnings)?,
            index_order,
            through: Time::MIN,
            unstarted: true,
            late_span,
            early: BTreeMap::new(),
        })
    }

    /// Makes it ready for events, where it has no engine to succeed.
    pub fn open(&mut self) {
        self.rules.index(self.index_order, None);
    }

    /// Starts the rules that have not started, at a time that the engine has not passed.
    pub fn start(&mut self, time: Time) {
        self.unstarted = false;
        let read = self.rules.list.iter().flat_map(|rule| &rule.contexts);
        Arc::make_mut(&mut self.shared.contexts).keep_past(read, self.late_span);
        for index in 0..self.rules.list.len() {
            if let Some((_, when)) = &mut self.rules.list[index].news {
                when.get_or_insert(time);
            }
            self.rules.schedule(index);
        }
    }

    /// Makes it one that warms these rules up, and gives its contexts their values at the start.
    pub fn rehearse<'a>(
        &mut self,
        rules: &[Text],
        contexts: impl Iterator<Item = (&'a Text, Value, Value)>,
    ) {
        let rules: BTreeSet<_> = rules.iter().collect();
        for rule in self.rules.list.iter_mut().filter(|rule| rules.contains(rule.name())) {
            rule.rehearsal = Some(Box::default());
        }
        let place = StreamPlace { time: Time::MIN, rank: 0, order: 0 };
        for (name, key, value) in contexts {
            let setting = Setting { rule: Text::default(), place, evidence: place.time };
            Arc::make_mut(&mut self.shared.contexts).set(
                name,
                &Key::new(&key),
                value,
                setting,
                true,
            );
        }
    }

    /// Takes over from the engine of an earlier configuration. A rule that is not touched keeps its
    /// state, a changed one gets that of its twin in the `warmed` engine, and an alert that nothing
    /// could clear any more is cleared. Returns the rules that start afresh.
    pub fn succeed(
        &mut self,
        mut old: Self,
        warmed: Option<Self>,
        outputs: &mut Vec<Output>,
    ) -> Vec<Text> {
        let (site, now) = (self.shared.site == old.shared.site, old.now());
        let ground = Ground { site, setup: site && self.late_span == old.late_span };
        self.filters.iter_mut().for_each(|filter| filter.succeed(&mut old.filters, ground));
        self.rules.index(self.index_order, Some(&mut old.rules));
        let named = |rule: Box<rule::Rule>| (rule.name().clone(), rule);
        let mut by_name: BTreeMap<_, _> = old.rules.list.into_iter().map(named).collect();
        let mut twins = warmed.map(Self::into_twins).unwrap_or_default();
        let afresh = self.rules.list.iter_mut().filter_map(|rule| {
            let name = rule.name().clone();
            rule.reporter.alerts.suppressors.ignorant = true;
            let Some(old) = by_name.get_mut(&name) else {
                rule.come_back(twins.remove(&name)?, now);
                return None;
            };
            rule.succeed(old, twins.remove(&name), ground, now).then_some(name)
        });
        let afresh = afresh.collect();
        (self.shared.contexts, self.shared.ids, self.shared.order) =
            (old.shared.contexts, old.shared.ids, old.shared.order);
        (self.through, self.early, self.shared.gap) = (old.through, old.early, old.shared.gap);
        (self.shared.silences, self.shared.watch) = (old.shared.silences, old.shared.watch);

        self.start(now);
        self.tell_gap_to_new_rules(outputs);
        let mut slice =
            Slice::new(&mut self.shared, Timing::InOrder, now, self.through, Vec::new());
        for rule in by_name.values_mut() {
            while rule.reporter.alerts.clear_oldest(now, 0, &mut slice) {}
        }
        self.rules.introduce_suppressors(&mut slice);
        self.rules.run(&mut slice, false);
        slice.finish(outputs);
        afresh
    }

    /// The rules that it has warmed up, by name.
    fn into_twins(self) -> BTreeMap<Text, rule::Rule> {
        let twins = self.rules.list.into_iter().filter(|rule| rule.rehearsal.is_some());
        twins.map(|rule| (rule.name().clone(), *rule)).collect()
    }

    /// The first time at which there is something to do, though no event comes.
    pub fn deadline(&self) -> Option<Time> {
        self.rules
            .deadline()
            .into_iter()
            .chain(self.early.keys().next().map(|place| place.time))
            .min()
    }

    /// Each active alert, with its `alert.raised` event and the data as it is now.
    pub fn active_alerts(&self) -> impl Iterator<Item = (&Alert, Event)> {
        self.rules.list.iter().flat_map(|rule| rule.reporter.alerts.active())
    }

    /// The rules and filters that have been switched off for their faults, as in `rules.overheat`.
    pub fn switched_off(&self) -> impl Iterator<Item = &Text> {
        let rules = self.rules.list.iter().filter_map(|rule| rule.caller.as_ref()?.off());
        self.filters.iter().filter_map(Filter::off).chain(rules)
    }

    /// The rules that have selected events, and skipped every one for a null in its key.
    pub fn keyless(&self) -> impl Iterator<Item = &Text> {
        self.rules.list.iter().filter(|rule| rule.is_keyless()).map(|rule| &rule.reporter.name)
    }

    /// The latest `context.*` event of each value, in no order.
    pub fn contexts(&self) -> impl Iterator<Item = &Arc<Event>> {
        self.shared.contexts.announcements()
    }

    /// Takes all the inputs that are left up to `through`, in stream order, and moves to that time.
    pub fn advance(&mut self, inputs: &mut Vec<Input>, through: Time, outputs: &mut Vec<Output>) {
        if let Some(first) = inputs.first().filter(|_| self.unstarted) {
            self.start(first.event.time);
        }
        let mut events = Vec::new();
        let takes_all = !self.filters.is_empty() || self.shared.watch.is_some();
        for mut input in
            inputs.drain(..).filter(|input| takes_all || self.rules.stable.wants(&input.event.kind))
        {
            self.shared.identify(&mut input, true);
            events.push(Flowing::input(input, self.shared.next_order()));
        }
        let mut slice = Slice::new(
            &mut self.shared,
            Timing::InOrder,
            self.through + Duration::TICK,
            through,
            events,
        );
        self.filters.iter_mut().for_each(|filter| filter.apply(&mut slice));
        while let Some(due) = self.early.first_entry().filter(|early| early.key().time <= through) {
            slice.events.push(due.remove());
        }
        self.rules.run(&mut slice, false);
        slice.finish(outputs);
        self.through = through;
    }

    /// Marks what deadlines report from this time on as uncertain.
    pub fn doubt_from(&mut self, time: Time) {
        self.shared.vouched = time;
    }

    /// Whether an immediate rule may want an input of this type.
    #[inline]
    pub fn wants_on_arrival(&self, kind: &str) -> bool {
        self.rules.immediate.wants(kind)
    }

    /// Gives immediate rules an input that is ahead of the watermark.
    pub fn take_early(&mut self, input: &mut Input, outputs: &mut Vec<Output>) {
        self.shared.identify(input, false);
        let events = vec![Flowing::input(input.clone(), self.shared.next_order())];
        let mut slice =
            Slice::new(&mut self.shared, Timing::Early, Time::MIN, self.through, events);
        self.rules.run(&mut slice, true);
        self.early.extend(slice.events.drain(1..).map(|flowing| (flowing.place, flowing)));
        slice.finish(outputs);
    }

    /// Gives a late input to the rules that take it.
    pub fn take_late(&mut self, mut input: Input, outputs: &mut Vec<Output>) {
        Arc::make_mut(&mut input.event).late = true;
        self.shared.identify(&mut input, false);
        outputs.push(Output::Late(input.event.clone()));
        for on_arrival in [true, false] {
            let events = vec![Flowing::input(input.clone(), self.shared.next_order())];
            let mut slice =
                Slice::new(&mut self.shared, Timing::Late, Time::MIN, self.through, events);
            self.filters
                .iter_mut()
                .filter(|_| !on_arrival)
                .for_each(|filter| filter.apply(&mut slice));
            self.rules.run(&mut slice, on_arrival);
            slice.finish(outputs);
        }
    }
}
