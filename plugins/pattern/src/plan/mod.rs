//! A rule's settings, checked and laid out for matching.

mod atoms;
mod checks;
mod layout;
mod summary;

use std::ops::Range;

pub use checks::{Check, Slots, Test};
pub use summary::{Rows, Summary};
use weir_sdk::expr::{Dialect, Expr, Text};
use weir_sdk::{DefaultKey, Duration, Needs, SettingError, Settings, wit};

use crate::syntax::{self, Join, Pick};

/// Which of the rivals are reported.
#[derive(Clone, Copy, PartialEq)]
pub enum Pair {
    Oldest,
    Newest,
    All,
}

/// What cannot be used again after a report.
#[derive(Clone, Copy, PartialEq)]
pub enum Consume {
    Matched,
    None,
    All,
}

/// When the matches that share an event, their anchor, fall due.
#[derive(Clone, Copy, PartialEq)]
pub enum Due {
    /// At their last event.
    AtOnce,
    /// So long after their last event: there is a closing `not`.
    AfterLast(Duration),
    /// So long after their first event: `evaluate = "final"`.
    AfterFirst(Duration),
}

/// What an atom's events are to a match. Those of a `not` are its witnesses.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Taken,
    Opening(Duration),
    Middle,
    Closing(Duration),
}

pub struct Atom {
    /// Its selector, as it is written.
    pub text: String,
    pub role: Role,
    /// Its step, or for a `not` the step that follows it.
    pub step: usize,
    pub pick: Pick,
    pub count: u16,
    /// Whether it takes more than one event.
    pub repeats: bool,
    pub name: Option<Text>,
    /// The gateway's selector for its type and for the conjuncts that read no name.
    pub selector: usize,
    /// For a run, the gateway's selector for the events that can end it.
    pub ender: Option<usize>,
    /// The conjuncts that read names, which tie it to other steps.
    pub ties: Vec<Expr>,
    /// The atoms that those read.
    pub reads: Slots,
    /// The calls of `context` in those, each with the atom that its key reads.
    pub context_calls: Vec<(Expr, Option<usize>)>,
}

/// A step that takes events.
pub struct Step {
    pub join: Join,
    pub atoms: Range<usize>,
    /// Whether it takes exactly one event.
    pub single: bool,
    /// The `not` atoms between it and the step before that read no name. No match crosses their events.
    pub walls: Vec<usize>,
    /// If there is one that does: the slots of the events before and after it.
    pub edges: Option<(usize, usize)>,
}

pub struct Plan {
    pub atoms: Vec<Atom>,
    pub steps: Vec<Step>,
    pub checks: Vec<Check>,
    /// How many slots a match fills: one for each atom, its first and last event, and any edges.
    pub slots: usize,
    /// The atoms that the conditions of repeating atoms read.
    pub read_by_repeats: Slots,
    /// The aggregates of the templates, and then those of `where`.
    pub summaries: Vec<Summary>,
    /// How many of those are the templates'.
    pub reported_summaries: usize,
    pub within: Duration,
    pub due: Due,
    pub pair: Pair,
    pub consume: Consume,
    pub drops_uncertain: bool,
    /// If events can come out of order, how much longer the past is kept for them.
    pub disorder: Option<Duration>,
    /// How long an event can matter.
    pub keep: Duration,
    /// The most matches worth finding at once: one more than the gateway takes, so that it notices.
    pub most_matches: usize,
    pub needs: Needs,
}

impl Plan {
    pub fn new(settings: &Settings) -> Result<Self, SettingError> {
        let in_match = |error| SettingError::syntax("match", error);
        let steps = syntax::parse(&settings.required::<Text>("match")?).map_err(in_match)?;
        let mut needs = Needs { selectors: Vec::new(), ..Needs::default() };
        let (mut atoms, mut steps) =
            layout::lay_out(steps, &mut needs.selectors).map_err(in_match)?;
        atoms.shrink_to_fit();
        steps.shrink_to_fit();
        let slots = checks::allot_slots(&atoms, &mut steps);

        let names: Vec<_> = atoms.iter().filter_map(|atom| atom.name.as_deref()).collect();
        let condition = settings.condition("where", Dialect::REPORT, &names)?;
        let within = within(settings, &steps)?;
        let mut summaries = summary::of(&settings.aggregates()?, &atoms, "")?;
        let reported_summaries = summaries.len();
        summaries.extend(summary::of(
            condition.iter().flat_map(Expr::aggregates),
            &atoms,
            "where",
        )?);

        let pairs = [("oldest", Pair::Oldest), ("newest", Pair::Newest), ("all", Pair::All)];
        let consumes =
            [("matched", Consume::Matched), ("none", Consume::None), ("all", Consume::All)];
        let disorder =
            settings.late_span(atoms.len() == 1).or(settings.immediate().then_some(Duration::ZERO));
        let (opening, closing) = longest_absences(&atoms);
        let mut plan = Self {
            checks: checks::of(&atoms, &steps, condition.as_ref()),
            slots,
            read_by_repeats: atoms
                .iter()
                .filter(|atom| atom.repeats)
                .fold(0, |all, atom| all | atom.reads),
            summaries,
            reported_summaries,
            within,
            due: due(settings, &steps, closing)?,
            pair: settings.choice("pair", &pairs)?.unwrap_or(Pair::Oldest),
            consume: settings.choice("consume", &consumes)?.unwrap_or(Consume::Matched),
            drops_uncertain: settings
                .choice("uncertain", &[("flag", false), ("drop", true)])?
                .unwrap_or(false),
            disorder,
            keep: [opening, closing, disorder]
                .into_iter()
                .flatten()
                .fold(within, |sum, span| sum + span),
            most_matches: (settings.limits().reports as usize).saturating_add(1),
            needs,
            atoms,
            steps,
        };
        plan.declare(condition.as_ref());
        Ok(plan)
    }

    /// The slot of a match's first event.
    pub fn first_slot(&self) -> usize {
        self.atoms.len()
    }

    /// The slot of a match's last event.
    pub fn last_slot(&self) -> usize {
        self.atoms.len() + 1
    }

    /// The step of the event that rivals share.
    pub fn anchor_step(&self) -> usize {
        if let Due::AfterFirst(_) = self.due { 0 } else { self.steps.len() - 1 }
    }

    /// Whether an atom's events can matter after they have come.
    pub fn keeps(&self, atom: &Atom) -> bool {
        let only_anchors = atom.role == Role::Taken
            && atom.step == self.anchor_step()
            && self.steps[atom.step].single;
        !(only_anchors && self.due == Due::AtOnce)
    }

    /// Whether an atom's events can matter in a key that holds nothing else.
    pub fn stands_alone(&self, atom: &Atom) -> bool {
        atom.step == 0 || self.disorder.is_some()
    }

    fn declare(&mut self, condition: Option<&Expr>) {
        let lone = Some(&self.atoms[0]).filter(|_| self.atoms.len() == 1);
        let at_once = lone.filter(|_| self.due == Due::AtOnce);
        let single = at_once.filter(|atom| !atom.repeats);
        let arguments = self.summaries.iter().filter_map(|summary| summary.argument.as_ref());
        let evaluated =
            self.atoms.iter().flat_map(|atom| &atom.ties).chain(condition).chain(arguments);
        let needs = &mut self.needs;

        for name in evaluated.flat_map(Expr::contexts) {
            if !needs.reads_contexts.iter().any(|known| known == name) {
                needs.reads_contexts.push(name.to_string());
            }
        }
        if self.steps.len() > 1 || self.atoms.iter().any(|atom| atom.repeats) {
            needs.values.push("source.accuracy".to_owned());
        }
        let has_runs = self.atoms.iter().any(|atom| atom.pick != Pick::Each);
        let reads_contexts =
            !needs.reads_contexts.is_empty() || needs.selectors.iter().any(reads_context);
        needs.key = if lone.is_some() { DefaultKey::Thing } else { DefaultKey::All };
        needs.accepts_late = lone.is_some();
        needs.names = self.atoms.iter().flat_map(|atom| &atom.name).map(Text::to_string).collect();
        needs.ends = single.is_some_and(|atom| !matches!(atom.pick, Pick::Each | Pick::Last));
        needs.remembers = (!has_runs).then_some(self.keep.micros());
        needs.only_selects =
            single.is_some() && !has_runs && condition.is_none() && self.summaries.is_empty();
        needs.can_be_immediate =
            at_once.is_some_and(|atom| !matches!(atom.pick, Pick::For(_))) && !reads_contexts;
    }
}

fn reads_context(selector: &wit::Selector) -> bool {
    let parsed = selector
        .text
        .as_ref()
        .filter(|text| text.contains("context"))
        .and_then(|text| weir_sdk::expr::Selector::parse(text, Dialect::RULE).ok());
    parsed
        .and_then(|selector| selector.condition)
        .is_some_and(|condition| !condition.contexts().is_empty())
}

fn within(settings: &Settings, steps: &[Step]) -> Result<Duration, SettingError> {
    match (settings.optional("within")?, steps) {
        (Some(within), _) => Ok(within),
        (None, [Step { single: true, .. }]) => Ok(Duration::ZERO),
        (None, _) => Err(SettingError::new(
            "match",
            "a match of several events needs `within`, such as within = \"1m\", or it would wait for ever",
        )),
    }
}

/// The longest `for` of the opening `not` steps, and of the closing ones.
fn longest_absences(atoms: &[Atom]) -> (Option<Duration>, Option<Duration>) {
    atoms.iter().fold((None, None), |(opening, closing), atom| match atom.role {
        Role::Opening(span) => (opening.max(Some(span)), closing),
        Role::Closing(span) => (opening, closing.max(Some(span))),
        Role::Taken | Role::Middle => (opening, closing),
    })
}

fn due(
    settings: &Settings,
    steps: &[Step],
    closing: Option<Duration>,
) -> Result<Due, SettingError> {
    if settings.choice("evaluate", &[("continuous", false), ("final", true)])? != Some(true) {
        return Ok(closing.map_or(Due::AtOnce, Due::AfterLast));
    }
    let refuse =
        |why: &str| Err(SettingError::new("evaluate", format!("evaluate = \"final\" {why}")));
    match settings.optional("within")? {
        _ if closing.is_some() => {
            refuse("cannot go with a closing `not`, which has a deadline of its own")
        }
        _ if steps.iter().any(|step| step.join == Join::Every) => {
            refuse("cannot go with `+` or `{n,}`")
        }
        None => refuse("needs `within`, at whose end it reports"),
        Some(within) => Ok(Due::AfterFirst(within)),
    }
}
