//! A pattern under test, in virtual time.

use weir_expr::{Duration, Event, Key, Origin, Time, Value};

use super::feed::{self, Feed};
use super::{Report, Rig, table};
use crate::wit::{self, Batch, InputKind, Marks, StartError};
use crate::{Needs, Pattern};

/// Something on its way to the plugin. A signal's event gives its time.
struct Sent {
    kind: InputKind,
    event: Event,
    values: Vec<Value>,
}

/// A rule that has started, at the epoch.
pub struct Rule<P> {
    /// The plugin itself.
    pub plugin: P,
    /// What it said that it needs.
    pub needs: Needs,
    /// How many keys and events it has let go because of its limits.
    pub evicted: u32,
    /// When it next has something to do.
    pub deadline: Option<Time>,
    rig: Rig,
    feed: Feed,
    reached: Time,
    waiting: Vec<Sent>,
    reports: Vec<Report>,
}

impl<P: Pattern> Rule<P> {
    pub(super) fn start(rig: Rig) -> Result<Self, StartError> {
        let plugin = P::start(rig.setup.clone(), &rig.site)?;
        let needs = plugin.needs();
        let feed = Feed::new(&rig, &needs.selectors, needs.key, &needs.values, needs.accepts_late);
        let (reached, waiting, reports) = (Time::EPOCH - Duration::TICK, Vec::new(), Vec::new());
        let mut rule = Self {
            plugin,
            needs,
            evicted: 0,
            deadline: None,
            rig,
            feed,
            reached,
            waiting,
            reports,
        };
        rule.signal(InputKind::Start, Time::EPOCH, Vec::new());
        Ok(rule)
    }

    /// Sends an event, which waits for time to reach it. If time has, it is late and goes at once,
    /// as any input does to an immediate rule.
    pub fn send(&mut self, event: Event) {
        let mut marks = Marks::empty();
        marks.set(Marks::LATE, event.time <= self.reached);
        marks.set(Marks::EARLY, self.rig.setup.immediate && event.rule().is_none());
        let sent = Sent { kind: InputKind::Event, event, values: Vec::new() };
        if marks.is_empty() { self.waiting.push(sent) } else { self.deliver(vec![sent], marks) }
    }

    /// Changes a context, after the inputs of a time to come. `key` is null if it has none.
    pub fn set_context(
        &mut self,
        time: Time,
        name: &str,
        key: impl Into<Value>,
        value: impl Into<Value>,
    ) {
        let (key, value) = (key.into(), value.into());
        let mut event = Event::new(format!("context.{name}"), time, "test");
        event.origin = Origin::Rule { gateway: "test".into(), rule: name.into() };
        event.data = [("key", key.clone()), ("value", value.clone())].into_iter().collect();
        self.rig.site.contexts.push((time, name.to_owned(), key, value));
        self.rig.site.contexts.sort_by_key(|(time, ..)| *time);
        if self.needs.watches_contexts && self.needs.reads_contexts.iter().any(|read| read == name)
        {
            self.waiting.push(Sent {
                kind: InputKind::Context,
                event: event.clone(),
                values: Vec::new(),
            });
        }
        self.send(event);
    }

    /// Tells the plugin, at `end`, of an outage.
    pub fn gap(&mut self, start: Time, end: Time) {
        self.signal(InputKind::Gap, end, vec![start.into()]);
    }

    /// Tells the plugin of an outage from now until `end`, before any deadline in it falls due.
    pub fn gap_ahead(&mut self, end: Time) {
        let (event, values) = (Event::new("", end, ""), vec![self.reached.into()]);
        self.deliver(vec![Sent { kind: InputKind::Gap, event, values }], Marks::EARLY);
    }

    /// Replaces the site model, and tells the plugin when time next moves.
    pub fn change_site(&mut self, model: serde_json::Value) {
        self.rig.site.model = table(model).into();
        self.signal(InputKind::Site, self.reached + Duration::TICK, Vec::new());
    }

    /// Delivers the events up to and including `time` as one batch in stream order, and lets
    /// deadlines fall due. Returns the reports since it was last called.
    pub fn advance_to(&mut self, time: Time) -> Vec<Report> {
        self.reached = self.reached.max(time);
        let mut due: Vec<_> = self.waiting.extract_if(.., |sent| sent.event.time <= time).collect();
        due.sort_by_key(|Sent { event, .. }| {
            (event.time, event.rule().is_some(), event.rule().unwrap_or(&event.source).clone())
        });
        self.deliver(due, Marks::empty());
        std::mem::take(&mut self.reports)
    }

    /// Saves the plugin's state, and starts it again from that.
    pub fn restart(&mut self) {
        let setup = self.rig.resumed(|cursor| self.plugin.save(cursor));
        self.plugin = P::start(setup, &self.rig.site).expect("a plugin reads what it has saved");
    }

    /// What it is waiting for, each as in `KEY: DESCRIPTION, 2 held, until 60`.
    pub fn waiting(&self) -> Vec<String> {
        let line = |pending: wit::Pending| {
            let (key, held) = (Key::from_bytes(&pending.key), pending.held.len());
            let until = pending.deadline.map(|time| format!(", until {}", time as f64 / 1e6));
            format!("{key}: {}, {held} held{}", pending.description, until.unwrap_or_default())
        };
        let all = self.plugin.waiting(None, usize::MAX).expect("the plugin can say");
        all.into_iter().map(line).collect()
    }

    /// What the plugin has logged.
    pub fn log(&self) -> Vec<String> {
        self.rig.site.log.borrow().clone()
    }

    fn signal(&mut self, kind: InputKind, time: Time, values: Vec<Value>) {
        self.waiting.push(Sent { kind, event: Event::new("", time, ""), values });
    }

    fn deliver(&mut self, all: Vec<Sent>, marks: Marks) {
        let mut batch = feed::batch(self.reached);
        let site = &mut self.rig.site;
        site.inputs.clear();
        for Sent { kind, event, values } in all {
            if kind == InputKind::Event {
                self.feed.add(&mut batch, &event, marks, site);
            } else {
                let input = feed::input(&mut batch, kind, &event, &values);
                batch.inputs.push(wit::Input { marks, ..input });
            }
            site.inputs.resize(batch.inputs.len(), feed::seen_through(&event));
        }
        // As the gateway does, so that a plugin which forgets to give its deadline is found out.
        if !batch.inputs.is_empty()
            || self.deadline.is_some_and(|deadline| deadline <= self.reached)
        {
            self.call(batch);
        }
    }

    fn call(&mut self, mut batch: Batch) {
        loop {
            let progress = self.plugin.advance(&batch, &self.rig.site);
            self.reports.extend(progress.reports.into_iter().map(Report::from));
            self.evicted += progress.evicted;
            self.deadline = progress.deadline.map(Time::from_micros);
            let Some(taken) = progress.stopped_after else { return };
            batch.inputs.drain(..taken as usize);
            self.rig.site.inputs.drain(..taken as usize);
        }
    }
}
