//! Random rules and streams, small enough to match by brute force.

use proptest::prelude::*;
use proptest::sample::select;
use weir_sdk::testing::{self, Rig, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick {
    Each,
    Nth(usize),
    Last,
    For(i32),
}

/// The condition is `v >= least`, and `v == n.v` for the atom `same_as`. Atom 3 is named `n3`.
#[derive(Clone, Debug)]
pub struct Atom {
    pub kind: &'static str,
    pub least: Option<i32>,
    pub same_as: Option<usize>,
    pub pick: Pick,
    pub count: usize,
}

/// Each holds indexes of atoms.
#[derive(Clone, Debug)]
pub enum Step {
    And(Vec<usize>),
    Or(Vec<usize>),
    Every(usize),
    Not(usize, Option<i32>),
}

#[derive(Clone, Copy, Debug)]
pub enum Where {
    Differ(usize, usize),
    SumAbove(usize, i32),
    LastIsNot(i32),
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub atoms: Vec<Atom>,
    pub steps: Vec<Step>,
    pub conditions: Vec<Where>,
    pub within: i32,
    pub pair: &'static str,
    pub consume: &'static str,
    pub evaluate: &'static str,
    pub late: &'static str,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub time: i32,
    pub kind: &'static str,
    pub source: &'static str,
    pub key: i32,
    pub v: Option<i32>,
    /// If it is late, the time that the stream has reached when it comes.
    pub late_at: Option<i32>,
}

/// The clock of `s2` is good to a second, and the others are exact.
pub fn accuracy(source: &str) -> i32 {
    i32::from(source == "s2")
}

impl Event {
    pub fn with_id(&self, id: usize) -> weir_sdk::expr::Event {
        testing::event(
            self.time,
            self.kind,
            json!({ "id": id, "source": self.source, "k": self.key, "v": self.v }),
        )
    }
}

impl Rule {
    pub fn rig(&self) -> Rig {
        let mut settings = json!({
            "match": self.text(), "within": format!("{}s", self.within), "by": "k", "late": self.late,
            "pair": self.pair, "consume": self.consume, "evaluate": self.evaluate,
            "limits": { "reports": 1_000_000 },
        });
        let conjuncts = self.conditions.iter().map(|condition| match condition {
            Where::Differ(one, other) => format!("n{one}.v != n{other}.v"),
            Where::SumAbove(atom, bound) => format!("sum(n{atom}.v) > {bound}"),
            Where::LastIsNot(v) => format!("v != {v}"),
        });
        if !self.conditions.is_empty() {
            settings["where"] = conjuncts.collect::<Vec<_>>().join(" and ").into();
        }
        Rig::new(settings).site(json!({ "devices": { "s2": { "accuracy": "1s" } } }))
    }

    pub fn text(&self) -> String {
        let group = |atoms: &[usize], word: &str| {
            let atoms: Vec<_> = atoms.iter().map(|atom| self.atom(*atom, "")).collect();
            format!("({})", atoms.join(word))
        };
        let steps = self.steps.iter().map(|step| match step {
            Step::And(atoms) => group(atoms, " and "),
            Step::Or(atoms) => group(atoms, " or "),
            Step::Every(atom) => self.atom(*atom, ","),
            Step::Not(atom, None) => format!("not {}", self.selector(*atom)),
            Step::Not(atom, Some(span)) => format!("not {} for {span}s", self.selector(*atom)),
        });
        steps.collect::<Vec<_>>().join(" -> ")
    }

    fn atom(&self, index: usize, open: &str) -> String {
        let (selector, count) = (self.selector(index), self.atoms[index].count);
        let prefix = match self.atoms[index].pick {
            Pick::For(span) => return format!("{selector} for {span}s as n{index}"),
            Pick::Each => String::new(),
            Pick::Nth(1) => "first ".to_owned(),
            Pick::Nth(nth) => format!("nth({nth}) "),
            Pick::Last => "last ".to_owned(),
        };
        format!("{prefix}{selector}{{{count}{open}}} as n{index}")
    }

    fn selector(&self, index: usize) -> String {
        let Atom { kind, least, same_as, .. } = self.atoms[index];
        let conjuncts = [
            least.map(|least| format!("v >= {least}")),
            same_as.map(|atom| format!("v == n{atom}.v")),
        ];
        let condition = conjuncts.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        if condition.is_empty() { kind.to_owned() } else { format!("{kind}({condition})") }
    }
}

/// Draws a rule that may or may not be allowed.
struct Dice<'a>(std::slice::Iter<'a, u8>);

impl Dice<'_> {
    fn below(&mut self, bound: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) * bound / 256
    }

    fn of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn atom(&mut self, atoms: &mut Vec<Atom>, readable: &[usize], taken: bool) -> usize {
        let runs = [Pick::Nth(1), Pick::Nth(2), Pick::Last, Pick::For(0), Pick::For(2)];
        let pick = if taken && self.below(7) == 6 { self.of(&runs) } else { Pick::Each };
        let tied = pick == Pick::Each && !readable.is_empty() && self.below(4) == 3;
        atoms.push(Atom {
            kind: self.of(if taken {
                &["a", "b", "a", "b", "*"]
            } else {
                &["c", "c", "c", "a", "b"]
            }),
            least: if pick == Pick::Each { self.of(&[None, None, None, Some(1)]) } else { Some(1) },
            same_as: tied.then(|| self.of(readable)),
            count: if matches!(pick, Pick::For(_)) { 1 } else { self.of(&[1, 1, 1, 1, 2]) },
            pick,
        });
        atoms.len() - 1
    }

    fn steps(&mut self, atoms: &mut Vec<Atom>) -> Vec<Step> {
        let len: usize = self.of(&[1, 2, 2, 3, 3, 4]);
        let mut steps: Vec<Step> = Vec::new();
        for index in 0..len {
            let earlier: Vec<_> = (0..atoms.len()).collect();
            let (shape, size) = (self.below(8), self.of(&[2, 2, 3]));
            let mut group =
                |size| (0..size).map(|_| self.atom(atoms, &earlier, true)).collect::<Vec<_>>();
            steps.push(match shape {
                4 => Step::And(group(size)),
                5 => Step::Or(group(size)),
                6 | 7 if index + 1 < len => Step::Every(group(1)[0]),
                _ => Step::And(group(1)),
            });
        }
        let named: Vec<_> = (0..atoms.len()).collect();
        for gap in (0..=len).rev() {
            let beside_every = steps[gap.saturating_sub(1)..]
                .iter()
                .take(if gap == 0 { 1 } else { 2 })
                .any(|step| matches!(step, Step::Every(_)));
            for _ in 0..if beside_every { 0 } else { self.of(&[0, 0, 0, 0, 0, 1, 1, 2]) } {
                let span = (gap == 0 || gap == len).then(|| self.of(&[0, 1, 3]));
                steps.insert(gap, Step::Not(self.atom(atoms, &named, false), span));
            }
        }
        steps
    }

    fn rule(&mut self) -> Rule {
        let mut atoms = Vec::new();
        let steps = self.steps(&mut atoms);
        let named = atoms.len() - steps.iter().filter(|step| matches!(step, Step::Not(..))).count();
        let conditions = (0..self.of(&[0, 0, 0, 0, 0, 1, 1, 2])).map(|_| match self.below(3) {
            0 => Where::LastIsNot(1),
            1 => Where::Differ(self.below(named), self.below(named)),
            _ => Where::SumAbove(self.below(named), self.of(&[0, 1, 2])),
        });
        let conditions = conditions.collect();
        let can_be_final = !matches!(steps.last(), Some(Step::Not(..)))
            && !steps.iter().any(|step| matches!(step, Step::Every(_)));
        Rule {
            atoms,
            steps,
            conditions,
            within: self.of(&[20, 20, 8, 4]),
            pair: self.of(&["oldest", "newest", "all"]),
            consume: self.of(&["matched", "matched", "none", "all"]),
            evaluate: if can_be_final {
                self.of(&["continuous", "continuous", "final"])
            } else {
                "continuous"
            },
            late: self.of(&["ignore", "ignore", "accept"]),
        }
    }
}

pub fn rules() -> impl Strategy<Value = Rule> {
    prop::collection::vec(any::<u8>(), 160).prop_map(|bytes| Dice(bytes.iter()).rule())
}

pub fn events() -> impl Strategy<Value = Vec<Event>> {
    let event = (
        0..12,
        select(&["a", "a", "a", "b", "b", "b", "c"][..]),
        select(&["s1", "s1", "s1", "s0", "s2"][..]),
        select(&[0, 0, 0, 0, 0, 0, 0, 0, 0, 1][..]),
        prop::option::weighted(0.9, 0..3),
        prop::option::weighted(0.1, 0..4),
    );
    let event = event.prop_map(|(time, kind, source, key, v, delay)| Event {
        time,
        kind,
        source,
        key,
        v,
        late_at: delay.map(|delay| time + delay),
    });
    prop::collection::vec(event, 9..15)
}
