//! What a rule means, by brute force: it forgets nothing, lists every match, and sorts them.
//! It shares no code with the plugin.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::cases::{Event, Pick, Rule, Step, Where, accuracy};

/// Stream order: time, whether it is a deadline, source, and a count of arrivals.
type Order = (i32, bool, &'static str, usize);

/// An event, or a moment of a run, as one atom sees it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    order: Order,
    atom: usize,
    /// The event that its fields come from.
    event: usize,
}

/// In stream order.
type Match = Vec<Use>;

#[derive(Debug, PartialEq)]
pub struct Output {
    pub kind: &'static str,
    pub time: i32,
    pub causes: Vec<usize>,
    pub names: BTreeMap<String, usize>,
    pub uncertain: bool,
}

#[derive(Default)]
struct Run {
    events: Vec<usize>,
    newest: i32,
    reported: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    /// The order in which its first event came, its atom, and that event.
    Run(usize, usize, usize),
    Rivals(Order, i32),
}

pub struct Oracle<'a> {
    rule: &'a Rule,
    events: &'a [Event],
    orders: BTreeMap<usize, Order>,
    uses: Vec<Use>,
    consumed: BTreeSet<Order>,
    /// For each key, the time before which `consume = "all"` has used up even what is yet to come.
    spent: BTreeMap<i32, i32>,
    runs: BTreeMap<(i32, usize, &'static str), Run>,
    deadlines: BTreeSet<(i32, Due)>,
    arrivals: usize,
    pub outputs: Vec<Output>,
}

impl<'a> Oracle<'a> {
    pub fn run(rule: &'a Rule, events: &'a [Event], until: i32) -> Vec<Output> {
        let (orders, uses, consumed, spent, runs, deadlines, outputs) = Default::default();
        let mut oracle = Self {
            rule,
            events,
            orders,
            uses,
            consumed,
            spent,
            runs,
            deadlines,
            arrivals: 0,
            outputs,
        };
        for now in 0..=until {
            let mut on_time: Vec<_> = (0..events.len())
                .filter(|id| events[*id].late_at.is_none() && events[*id].time == now)
                .collect();
            on_time.sort_by_key(|id| events[*id].source);
            on_time.into_iter().for_each(|id| oracle.event(id));
            oracle.fall_due(now);
            for id in (0..events.len()).filter(|id| events[*id].late_at == Some(now)) {
                oracle.event(id);
                oracle.fall_due(now);
            }
        }
        oracle.outputs
    }

    fn event(&mut self, id: usize) {
        let event = &self.events[id];
        self.arrivals += 1;
        let order = (event.time, false, event.source, self.arrivals);
        self.orders.insert(id, order);
        for (index, atom) in self.rule.atoms.iter().enumerate() {
            let step = self.step_of(index);
            let counts = match self.rule.steps[step] {
                Step::Not(..) => self.rule.steps[step..].iter().all(is_not),
                _ => self.rule.late == "accept",
            };
            if !["*", event.kind].contains(&atom.kind) || (event.late_at.is_some() && !counts) {
                continue;
            }
            let meets = atom.least.is_none() || event.v >= atom.least;
            let picked = if atom.pick == Pick::Each {
                meets.then_some(id)
            } else {
                self.follow_run(index, id, meets)
            };
            self.uses.extend(picked.map(|event| Use { order, atom: index, event }));
        }
        self.moment(order, id);
    }

    /// The event whose fields the moment has, if this event is a moment of its run.
    fn follow_run(&mut self, atom: usize, id: usize, meets: bool) -> Option<usize> {
        let (event, pick) = (&self.events[id], self.rule.atoms[atom].pick);
        let run = self.runs.entry((event.key, atom, event.source)).or_default();
        if event.v.is_none() || event.time < run.newest {
            return None;
        }
        run.newest = event.time;
        if meets {
            run.events.push(id);
            if let (Pick::For(span), 1) = (pick, run.events.len()) {
                self.deadlines.insert((event.time + span, Due::Run(self.arrivals, atom, id)));
            }
            return (pick == Pick::Nth(run.events.len())).then_some(id);
        }
        let ended = std::mem::replace(run, Run { newest: event.time, ..Run::default() });
        if ended.reported
            && !self.runs.iter().any(|((key, ..), run)| *key == event.key && run.reported)
        {
            self.outputs.push(Output {
                kind: "End",
                time: event.time,
                causes: vec![id],
                names: BTreeMap::new(),
                uncertain: false,
            });
        }
        ended.events.last().copied().filter(|_| pick == Pick::Last)
    }

    fn moment(&mut self, order: Order, id: usize) {
        let key = self.events[id].key;
        let closing = self
            .rule
            .steps
            .iter()
            .rev()
            .map_while(|step| if let Step::Not(_, span) = step { *span } else { None })
            .max();
        match closing.or((self.rule.evaluate == "final").then_some(self.rule.within)) {
            Some(wait) => drop(self.deadlines.insert((order.0 + wait, Due::Rivals(order, key)))),
            None => self.settle(order, key, order),
        }
        if self.spent.get(&key).is_some_and(|spent| order.0 < *spent) {
            self.consumed.insert(order);
        }
    }

    fn fall_due(&mut self, now: i32) {
        while self.deadlines.first().is_some_and(|(time, _)| *time <= now) {
            match self.deadlines.pop_first().unwrap() {
                (time, Due::Rivals(shared, key)) => {
                    self.settle(shared, key, (time, true, "", usize::MAX))
                }
                (time, Due::Run(_, atom, first)) => {
                    let run =
                        &self.runs[&(self.events[first].key, atom, self.events[first].source)];
                    if let [start, ..] = run.events[..]
                        && start == first
                    {
                        self.arrivals += 1;
                        let order = (time, true, "", self.arrivals);
                        self.uses.push(Use {
                            order,
                            atom,
                            event: run.events[run.events.len() - 1],
                        });
                        self.moment(order, first);
                    }
                }
            }
        }
    }

    fn settle(&mut self, shared: Order, key: i32, now: Order) {
        let end = |found: &Match| {
            if self.rule.evaluate == "final" { found[0] } else { found[found.len() - 1] }
        };
        let orders = |found: &Match| found.iter().map(|taken| taken.order).collect::<Vec<_>>();
        let by_atom = |found: &Match| {
            found.iter().map(|taken| (taken.atom, taken.order)).collect::<BTreeSet<_>>()
        };
        if self.consumed.contains(&shared) || self.uses.iter().all(|used| used.order != shared) {
            return;
        }
        let mut rivals = self.candidates(key);
        rivals.retain(|found| end(found).order == shared && self.is_match(found, key));
        rivals.sort_by_key(|found| (orders(found), by_atom(found)));
        rivals.dedup_by_key(|found| orders(found));
        if self.rule.pair == "newest" {
            rivals.sort_by_key(|found| {
                orders(found).into_iter().rev().map(Reverse).collect::<Vec<_>>()
            });
        }
        for found in rivals.iter().take(if self.rule.pair == "all" { usize::MAX } else { 1 }) {
            self.report(found, key, now.0);
            let all = self
                .uses
                .iter()
                .filter(|used| self.events[used.event].key == key && used.order <= now);
            match self.rule.consume {
                "matched" => self.consumed.extend(orders(found)),
                "all" => {
                    self.consumed.extend(all.map(|used| used.order));
                    let spent = self.spent.entry(key).or_default();
                    *spent = (now.0 + i32::from(now.3 == usize::MAX)).max(*spent);
                }
                _ => {}
            }
        }
    }

    fn report(&mut self, found: &Match, key: i32, time: i32) {
        let lone = &self.rule.atoms[0];
        let ends = self.rule.atoms.len() == 1
            && lone.count == 1
            && self.rule.evaluate != "final"
            && matches!(lone.pick, Pick::Nth(_) | Pick::For(_));
        if ends {
            self.runs.get_mut(&(key, 0, self.events[found[0].event].source)).unwrap().reported =
                true;
        }
        let causes: BTreeSet<_> =
            found.iter().map(|taken| (self.orders[&taken.event], taken.event)).collect();
        let stages: Vec<_> = found
            .chunk_by(|one, other| match &self.rule.steps[self.step_of(one.atom)] {
                Step::And(atoms) => atoms.len() > 1 && atoms.contains(&other.atom),
                Step::Every(atom) => *atom == other.atom,
                _ => false,
            })
            .collect();
        let close = |(early, for_a, a, _): Order, (late, for_b, b, _): Order| {
            !for_a && !for_b && a != b && late - early <= accuracy(a) + accuracy(b)
        };
        self.outputs.push(Output {
            kind: if ends { "Begin" } else { "Moment" },
            time,
            causes: causes.into_iter().map(|(_, id)| id).collect(),
            names: found.iter().map(|taken| (format!("n{}", taken.atom), taken.event)).collect(),
            uncertain: stages.windows(2).any(|pair| {
                pair[0].iter().any(|a| pair[1].iter().any(|b| close(a.order, b.order)))
            }),
        });
    }

    fn step_of(&self, atom: usize) -> usize {
        let holds = |step: &Step| match step {
            Step::And(atoms) | Step::Or(atoms) => atoms.contains(&atom),
            Step::Every(own) | Step::Not(own, _) => *own == atom,
        };
        self.rule.steps.iter().position(holds).unwrap()
    }

    fn uses_of(&self, atom: usize, key: i32) -> impl Iterator<Item = Use> {
        self.uses
            .iter()
            .copied()
            .filter(move |used| used.atom == atom && self.events[used.event].key == key)
    }

    /// Every way to give unconsumed events to the steps in order, whatever the conditions.
    fn candidates(&self, key: i32) -> Vec<Match> {
        let mut all = vec![Match::new()];
        for step in &self.rule.steps {
            let extend = |found: &Match| {
                let after = found.last().map(|taken| taken.order);
                let fill = |found: Vec<Match>, atom: usize, count: usize| {
                    let free: Vec<_> = self
                        .uses_of(atom, key)
                        .filter(|used| {
                            Some(used.order) > after && !self.consumed.contains(&used.order)
                        })
                        .collect();
                    found.iter().flat_map(|found| add_each(found, &free, count)).collect::<Vec<_>>()
                };
                let exactly =
                    |found, atom: &usize| fill(found, *atom, self.rule.atoms[*atom].count);
                let start = || vec![found.clone()];
                match step {
                    Step::And(atoms) => atoms.iter().fold(start(), exactly),
                    Step::Or(atoms) => {
                        atoms.iter().flat_map(|atom| exactly(start(), atom)).collect()
                    }
                    Step::Every(_) | Step::Not(..) => start(),
                }
            };
            all = all.iter().flat_map(extend).collect();
        }
        all.into_iter().filter_map(|found| self.fill_every(found, key)).collect()
    }

    fn fill_every(&self, mut found: Match, key: i32) -> Option<Match> {
        for (index, step) in self.rule.steps.iter().enumerate() {
            let Step::Every(atom) = *step else { continue };
            let (before, after) = self.neighbours(&found, index);
            let earliest = found[found.len() - 1].order.0 - self.rule.within;
            let between = |used: &Use| {
                Some(used.order) > before && Some(used.order) < after && used.order.0 >= earliest
            };
            let all: Vec<_> = self
                .uses_of(atom, key)
                .filter(|used| {
                    between(used)
                        && !self.consumed.contains(&used.order)
                        && self.tie_holds(*used, &found)
                })
                .collect();
            if all.len() < self.rule.atoms[atom].count {
                return None;
            }
            found.extend(all);
            found.sort();
        }
        Some(found)
    }

    fn neighbours(&self, found: &Match, step: usize) -> (Option<Order>, Option<Order>) {
        let before = found.iter().rfind(|taken| self.step_of(taken.atom) < step);
        let after = found.iter().find(|taken| self.step_of(taken.atom) > step);
        (before.map(|taken| taken.order), after.map(|taken| taken.order))
    }

    fn v(&self, found: &Match, atom: usize) -> Option<i32> {
        self.events[found.iter().rfind(|taken| taken.atom == atom)?.event].v
    }

    fn tie_holds(&self, used: Use, found: &Match) -> bool {
        self.rule.atoms[used.atom]
            .same_as
            .is_none_or(|atom| self.events[used.event].v == self.v(found, atom))
    }

    fn is_match(&self, found: &Match, key: i32) -> bool {
        let (first, last) = (found[0], found[found.len() - 1]);
        let single = |atom: usize| self.rule.atoms[atom].count == 1;
        let step_holds = |(index, step): (usize, &Step)| match step {
            Step::Not(atom, span) => {
                let (before, after) = self.neighbours(found, index);
                let from = if before.is_none() { first.order.0 - span.unwrap() } else { 0 };
                let to = if after.is_none() { last.order.0 + span.unwrap() } else { i32::MAX };
                let inside = |used: &Use| {
                    (from..=to).contains(&used.order.0)
                        && Some(used.order) > before
                        && after.is_none_or(|after| used.order < after)
                };
                from >= 0
                    && !self
                        .uses_of(*atom, key)
                        .any(|used| inside(&used) && self.tie_holds(used, found))
            }
            Step::Or(atoms) => {
                let taken = found.iter().find(|taken| atoms.contains(&taken.atom)).unwrap();
                let fits = |atom: usize| {
                    self.uses_of(atom, key)
                        .any(|used| used.order == taken.order && self.tie_holds(used, found))
                };
                !single(taken.atom)
                    || !atoms.iter().any(|atom| *atom < taken.atom && single(*atom) && fits(*atom))
            }
            Step::And(_) | Step::Every(_) => true,
        };
        let holds = |condition: &Where| match *condition {
            Where::Differ(one, other) => self.v(found, one) != self.v(found, other),
            Where::LastIsNot(v) => self.events[last.event].v != Some(v),
            Where::SumAbove(atom, bound) => {
                found
                    .iter()
                    .filter(|taken| taken.atom == atom)
                    .filter_map(|taken| self.events[taken.event].v)
                    .sum::<i32>()
                    > bound
            }
        };
        last.order.0 - first.order.0 <= self.rule.within
            && found.iter().all(|taken| self.tie_holds(*taken, found))
            && self.rule.steps.iter().enumerate().all(step_holds)
            && self.rule.conditions.iter().all(holds)
    }
}

fn is_not(step: &Step) -> bool {
    matches!(step, Step::Not(..))
}

/// `found` with each choice of `count` further events from `free`.
fn add_each(found: &Match, free: &[Use], count: usize) -> Vec<Match> {
    if count == 0 {
        return vec![found.clone()];
    }
    let unused = free
        .iter()
        .enumerate()
        .filter(|(_, used)| found.iter().all(|taken| taken.order != used.order));
    unused
        .flat_map(|(index, used)| {
            let mut more = [&found[..], &[*used]].concat();
            more.sort();
            add_each(&more, &free[index + 1..], count - 1)
        })
        .collect()
}
