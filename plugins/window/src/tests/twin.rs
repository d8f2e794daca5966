//! A naive window: it keeps every event, looks at every second, and works all out from scratch.

use std::collections::BTreeMap;

use weir_sdk::expr::{
    Aggregate, AggregateKind, Dialect, Event, EventScope, Expr, NoSite, Position, Scope, Site,
};
use weir_sdk::{Fields, Fold, ReportKind, Value};

use super::secs;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Over {
    Secs(i32),
    Events(usize),
    Unset,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Sliding,
    Every(i32),
    Gap(i32),
}

/// Its key is `k`, its `per` is `p`, and events of the type `reset` reset it.
#[derive(Clone, Debug)]
pub struct Rule {
    pub shape: Shape,
    pub over: Over,
    pub per: bool,
    pub having: Option<&'static str>,
    pub aggregates: Vec<&'static str>,
}

#[derive(Debug)]
pub struct Output {
    /// The key, kind, time and causes.
    pub what: (String, ReportKind, i32, Vec<String>),
    pub values: Vec<Value>,
}

/// One key.
pub struct Twin<'a> {
    rule: &'a Rule,
    /// In stream order.
    events: Vec<&'a Event>,
    /// When `having` last turned, and to what.
    turned: (i32, bool),
    key: String,
    pub outputs: Vec<Output>,
}

fn time(event: &Event) -> i32 {
    secs(event.time) as i32
}

fn is_reset(event: &Event) -> bool {
    event.kind == "reset"
}

impl<'a> Twin<'a> {
    pub fn new(rule: &'a Rule, key: String) -> Self {
        Self { rule, events: Vec::new(), turned: (0, false), key, outputs: Vec::new() }
    }

    /// `passed` is the last second whose deadlines have fallen due.
    pub fn event(&mut self, event: &'a Event, passed: i32) {
        if self.rule.per && !is_reset(event) && event.data("p").is_null() {
            return;
        }
        let place =
            self.events.partition_point(|e| (e.time, &e.source) <= (event.time, &event.source));
        self.events.insert(place, event);
        let newest = self.events.last().map_or(0, |newest| time(newest));
        let (as_of, judged) = match (self.rule.shape, self.rule.over) {
            (Shape::Sliding, _) => (newest.max(self.turned.0), newest.max(self.turned.0)),
            (Shape::Every(every), Over::Secs(_)) => (newest, newest - newest % every + every),
            (Shape::Every(_), _) => (newest.max(passed), i32::MAX),
            (Shape::Gap(_), _) => (newest, newest),
        };
        let window = self.window(judged);
        let sliding = self.rule.shape == Shape::Sliding;
        if is_reset(event) {
            if !sliding || self.events[place + 1..].iter().any(|later| is_reset(later)) {
                return;
            }
        } else if !window.contains(&event) {
            self.events.remove(place);
            return;
        } else if sliding && self.rule.having.is_none() {
            self.report(ReportKind::Moment, as_of, &window);
        }
        if let (Shape::Gap(_), [first, ..]) = (self.rule.shape, self.burst()) {
            let first = first.time;
            self.events.retain(|event| event.time >= first || is_reset(event));
        }
        if sliding {
            self.follow_having(as_of);
        }
        let next = if self.rule.shape == Shape::Gap(0) { as_of } else { as_of + 1 };
        (next..=passed).for_each(|second| self.deadline(second));
    }

    /// After the events of a second.
    pub fn deadline(&mut self, now: i32) {
        let due = match (self.rule.shape, self.rule.over) {
            (Shape::Sliding, _) => return self.follow_having(now),
            (Shape::Every(every), _) => now % every == 0,
            (Shape::Gap(gap), _) => self.burst().last().is_some_and(|last| time(last) + gap == now),
        };
        let window = self.window(now);
        if due && self.holds(&window) {
            self.report(ReportKind::Moment, now, &window);
        }
    }

    fn burst(&self) -> &[&'a Event] {
        let Shape::Gap(gap) = self.rule.shape else { return &[] };
        let since_reset = self.events.rsplit(|event| is_reset(event)).next().unwrap();
        since_reset.chunk_by(|one, next| time(next) - time(one) <= gap).last().unwrap_or_default()
    }

    fn window(&self, now: i32) -> Vec<&'a Event> {
        let mut held = self.events.clone();
        match self.rule.shape {
            Shape::Sliding => {}
            Shape::Every(_) => held.retain(|event| time(event) < now),
            Shape::Gap(_) => held = self.burst().to_vec(),
        }
        held.drain(..held.iter().rposition(|event| is_reset(event)).map_or(0, |reset| reset + 1));
        if self.rule.per {
            let per = |event: &Event| event.data("p").to_string();
            let newest: BTreeMap<_, _> = held.iter().map(|event| (per(event), *event)).collect();
            held.retain(|event| newest[&per(event)] == *event);
        }
        match (self.rule.over, self.rule.shape) {
            (Over::Secs(over), Shape::Sliding) => held.retain(|event| time(event) > now - over),
            (Over::Secs(over), _) => held.retain(|event| time(event) >= now - over),
            (Over::Events(most), _) => drop(held.drain(..held.len().saturating_sub(most))),
            (Over::Unset, _) => {}
        }
        held
    }

    fn holds(&self, window: &[&Event]) -> bool {
        !window.is_empty() && self.rule.having.is_none_or(|having| eval(having, window).is_true())
    }

    fn follow_having(&mut self, now: i32) {
        let window = self.window(now);
        if self.rule.having.is_none() || self.holds(&window) == self.turned.1 {
            return;
        }
        self.turned = (now, !self.turned.1);
        if self.turned.1 {
            self.report(ReportKind::Begin, now, &window);
        } else {
            self.report(ReportKind::End, now, &[]);
        }
    }

    fn report(&mut self, kind: ReportKind, now: i32, window: &[&Event]) {
        let causes = window.iter().map(|event| event.id.to_string()).collect();
        let calls = self.rule.aggregates.iter().filter(|_| kind != ReportKind::End);
        let values = calls.map(|call| eval(call, window)).collect();
        self.outputs.push(Output { what: (self.key.clone(), kind, now, causes), values });
    }
}

fn eval(text: &str, window: &[&Event]) -> Value {
    Expr::parse(text, Dialect::REPORT).unwrap().eval(&Scratch(window))
}

struct Scratch<'a>(&'a [&'a Event]);

impl Scope for Scratch<'_> {
    fn site(&self) -> &dyn Site {
        &NoSite
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(*self.0.last()?)
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Value {
        let Ok(fold) = Fold::new(aggregate) else { return self.movement(aggregate).into() };
        let value = |event: &Event| match aggregate.arguments.first() {
            Some(argument) => argument.eval(&EventScope::new(event, &NoSite)),
            None => true.into(),
        };
        fold.over(&mut self.0.iter().map(|event| (event.time, value(event))))
    }
}

impl Scratch<'_> {
    /// `moving` is towards the north, or towards a zone around the origin with no radius.
    fn movement(&self, aggregate: &Aggregate) -> Option<Value> {
        let way: Vec<_> = self.0.iter().filter_map(|e| Some((e.time, e.position?))).collect();
        let ((start, first), (end, last)) = (way.first()?, way.last()?);
        let steps = || way.windows(2).map(|pair| (pair[0].1, pair[1].1));
        let metres: f64 = steps().map(|(from, to)| (to.x - from.x).hypot(to.y - from.y)).sum();
        let is_right = |(from, to): (Position, Position)| match aggregate.text.contains("north") {
            true => to.y > from.y && to.y - from.y >= (to.x - from.x).abs(),
            false => to.x.hypot(to.y) < from.x.hypot(from.y),
        };
        Some(match aggregate.kind {
            AggregateKind::Travelled => metres.into(),
            AggregateKind::Speed => (metres / (*end - *start).secs()).into(),
            AggregateKind::Heading => first.heading(last).into(),
            _ => (way.len() > 1 && steps().all(is_right)).into(),
        })
    }
}
