//! Judges `having` on a window.

use std::cell::{Cell, RefCell};

use weir_sdk::expr::{Aggregate, AggregateKind, Expr, NoSite, Scope, Site};
use weir_sdk::{Env, Fields, Stamped, Time, Value};

use crate::contents::Contents;
use crate::measure::Measures;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Holds,
    Fails,
    /// It fails on the events alone, and so will until they change.
    FailsAsItIs,
}

/// An empty window fails, and any other holds if there is no `having`.
pub fn judge(
    having: Option<&Expr>,
    measures: &Measures,
    contents: &mut Contents,
    (env, now): (Env, Time),
) -> Verdict {
    let Some(newest) = contents.rows().last() else { return Verdict::FailsAsItIs };
    let Some(having) = having else { return Verdict::Holds };
    // A copy, since reading an aggregate changes the tree that holds the event.
    let newest = &newest.hold();
    let (contents, looked_out) = (RefCell::new(contents), Cell::new(false));
    let scope = WindowScope { measures, contents, newest, env, now, looked_out };
    match (having.holds(&scope), scope.looked_out.get()) {
        (true, _) => Verdict::Holds,
        (false, true) => Verdict::Fails,
        (false, false) => Verdict::FailsAsItIs,
    }
}

struct WindowScope<'a> {
    measures: &'a Measures,
    contents: RefCell<&'a mut Contents>,
    newest: &'a dyn Fields,
    env: Env<'a>,
    now: Time,
    /// Whether the time, a context or the site model was read.
    looked_out: Cell<bool>,
}

impl Scope for WindowScope<'_> {
    fn site(&self) -> &dyn Site {
        self.looked_out.set(true);
        self.env.host
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self.newest)
    }

    fn now(&self) -> Value {
        self.looked_out.set(true);
        self.now.into()
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Value {
        self.measures.read(&aggregate.text, &mut self.contents.borrow_mut())
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        self.looked_out.set(true);
        self.env.context(name, key)
    }
}

/// A part of `having` that is about `count()` alone, and that no count from 1 to `most` meets.
pub fn impossible_count(having: &Expr, most: usize) -> Option<Expr> {
    /// Trying more counts than this would hold up the rule's start.
    const MOST_TRIED: usize = 250_000;
    let is_count = |aggregate: &&Aggregate| {
        aggregate.kind == AggregateKind::Count && aggregate.arguments.is_empty()
    };
    let may_hold = |part: &Expr, count| {
        let scope = CountScope { count, looked_out: Cell::new(false) };
        part.holds(&scope) || scope.looked_out.get()
    };
    having.conjuncts().into_iter().find(|part| {
        most <= MOST_TRIED
            && part.reads().is_empty()
            && part.contexts().is_empty()
            && part.aggregates().iter().all(is_count)
            && !std::iter::once(most).chain(1..most).any(|count| may_hold(part, count))
    })
}

/// A window of which only the number of events is known.
struct CountScope {
    count: usize,
    looked_out: Cell<bool>,
}

impl Scope for CountScope {
    fn site(&self) -> &dyn Site {
        self.looked_out.set(true);
        &NoSite
    }

    fn current(&self) -> Option<&dyn Fields> {
        self.looked_out.set(true);
        None
    }

    fn aggregate(&self, _: &Aggregate) -> Value {
        self.count.into()
    }
}
