//! Counts what becomes of each event on its way to one rule. Its size does not grow with theirs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::fields::{self, Probe};
use super::steps::{self, Newest, Step};
use crate::config;
use crate::engine::{Intake, Offer, Witness, meets};
use crate::model::plugin::{Report, ReportKind};
use crate::model::{Duration, Event, Key, Notice, Origin, Output, Recent, Rejection, Text, Time};

/// How many types, and how many keys, are remembered to suggest one from.
const MOST_NAMES: usize = 2_000;

/// Of how many things the newest time is sure to be remembered.
const MOST_THINGS: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Before the span that was asked about.
    LeadIn,
    Asked,
    /// The events that the stability window holds after the last record.
    Held,
}

/// Why an event that the rule looks for did not count.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    Dropped(Text),
    Rewritten(Text),
    Narrowed,
    Late,
    /// It was late and taken, but a newer one had come first.
    Overtaken,
    NullKey,
    Held,
    /// The rule was not there yet, or read otherwise.
    Before,
}

/// Some events, and the last of them.
#[derive(Default)]
pub struct Heap {
    pub count: u64,
    pub example: Option<Arc<Event>>,
}

impl Heap {
    fn add(&mut self, event: Option<&Arc<Event>>) {
        self.count += 1;
        self.example = event.cloned();
    }
}

/// What one step made of the events of its type.
#[derive(Default)]
pub struct StepTally {
    pub of_type: u64,
    pub met: Heap,
    /// How many of those reached the rule.
    pub reached: u64,
    pub refused: Heap,
    /// How many met each part of its condition.
    pub parts: Vec<u64>,
}

pub struct Tally {
    pub phase: Phase,
    rule: Text,
    pub asked_key: Option<String>,
    pub found_key: Option<Key>,
    pub other_keys: BTreeSet<String>,
    pub intake: Intake,
    pub steps: Vec<Step>,
    pub by_step: Vec<StepTally>,
    pub probes: Vec<Probe>,
    /// The events of each type, whether the rule looks for it or not.
    pub types: BTreeMap<Text, u64>,
    pub losses: BTreeMap<Loss, Heap>,
    /// The least window that would have held the late ones among those.
    pub longest_delay: Option<Duration>,
    newest: Recent<(usize, Key, Text), Time>,
    is_in_force: bool,
    /// When the rule came to read as it does now, if that was seen.
    pub in_force_since: Option<Time>,
    pub reports: u64,
    pub last_report: Option<Time>,
    pub unscheduled: Heap,
    pub last_unscheduled: Option<Time>,
    /// The last one, or the last that names a type which the rule looks for.
    pub rejection: Option<(Rejection, bool)>,
    /// The last fault or limit of the rule.
    pub trouble: Option<Notice>,
}

impl Tally {
    pub fn new(rule: &config::Rule, intake: Intake, asked_key: Option<String>) -> Self {
        let steps = steps::of(rule, &intake);
        let blank =
            |step: &Step| StepTally { parts: vec![0; step.parts.len()], ..Default::default() };
        Self {
            phase: Phase::LeadIn,
            rule: format!("rules.{}", rule.name).into(),
            asked_key,
            found_key: None,
            other_keys: BTreeSet::new(),
            by_step: steps.iter().map(blank).collect(),
            probes: fields::of(rule, &intake, &steps),
            intake,
            steps,
            types: BTreeMap::new(),
            losses: BTreeMap::new(),
            longest_delay: None,
            newest: Recent::new(MOST_THINGS),
            is_in_force: false,
            in_force_since: None,
            reports: 0,
            last_report: None,
            unscheduled: Heap::default(),
            last_unscheduled: None,
            rejection: None,
            trouble: None,
        }
    }

    pub fn set_in_force(&mut self, is_in_force: bool, clock: Option<Time>) {
        if is_in_force && !self.is_in_force {
            self.in_force_since = clock;
        }
        self.is_in_force = is_in_force;
    }

    pub fn is_asked(&self, key: &Key) -> bool {
        self.asked_key.as_ref().is_none_or(|asked| {
            let parts = key.parts();
            [", ", ",", "/"].iter().any(|joint| parts.join(joint) == *asked)
        })
    }

    pub fn note(&mut self, outputs: Vec<Output>) {
        for output in outputs.into_iter().filter(|_| self.phase == Phase::Asked) {
            match output {
                Output::Rejected(rejection) => {
                    let named =
                        |step: &Step| rejection.excerpt.contains(&step.selector.kind.to_string());
                    let is_named = self.steps.iter().any(named);
                    if is_named || !matches!(self.rejection, Some((_, true))) {
                        self.rejection = Some((rejection, is_named));
                    }
                }
                Output::Notice(notice) if *notice.subject().1 == self.rule => {
                    self.trouble = Some(notice);
                }
                _ => {}
            }
        }
    }

    /// Whether an event is of a key that was asked about, or of none.
    fn concerns(&mut self, key: Option<&Key>) -> bool {
        let Some(key) = key.filter(|_| self.asked_key.is_some()) else { return true };
        let is_asked = self.is_asked(key);
        if is_asked {
            self.found_key = Some(key.clone());
        } else if self.other_keys.len() < MOST_NAMES {
            self.other_keys.insert(key.to_string());
        }
        is_asked
    }

    /// Notes an event's time, and says whether the step has had a newer one that makes it void.
    fn is_overtaken(&mut self, step: usize, Offer { event, key, filter, .. }: &Offer) -> bool {
        let (Some(newest), Some(key), None) = (self.steps[step].newest, key, filter) else {
            return false;
        };
        let thing = match newest {
            Newest::OfKey => Text::default(),
            Newest::OfThing => event.subject.as_ref().unwrap_or(&event.source).clone(),
        };
        self.newest.update(&(step, key.clone(), thing), |time| {
            *time = event.time.max(*time);
            event.time < *time
        })
    }

    fn loss(&self, offer: &Offer, is_overtaken: bool) -> Option<Loss> {
        let Offer { event, scope, .. } = offer;
        let narrowing = &self.intake.narrowing;
        let name = |filter: &Text| Text::from(filter.strip_prefix("filters.").unwrap_or(filter));
        Some(match offer.filter {
            _ if !self.is_in_force => Loss::Before,
            Some(filter) if offer.rewritten.is_some() => Loss::Rewritten(name(filter)),
            Some(filter) => Loss::Dropped(name(filter)),
            _ if !narrowing.is_empty() && !narrowing.iter().any(|on| meets(on, event, *scope)) => {
                Loss::Narrowed
            }
            _ if offer.key.is_none() => Loss::NullKey,
            _ if event.late && !offer.accepts_late => Loss::Late,
            _ if event.late && is_overtaken => Loss::Overtaken,
            _ if self.phase == Phase::Held => Loss::Held,
            _ => return None,
        })
    }

    /// Counts an event of a step's type, and says whether it met the step.
    fn judge(&mut self, index: usize, Offer { event, scope, rewritten, .. }: &Offer) -> bool {
        let (step, tally) = (&self.steps[index], &mut self.by_step[index]);
        let is_met = match rewritten {
            // It is counted in its new form.
            Some((new, new_scope)) => step.admits(event, *scope) && !step.admits(new, *new_scope),
            None => {
                let mut is_met = true;
                for (part, count) in step.parts.iter().zip(&mut tally.parts) {
                    let holds = part.holds(*scope);
                    (*count, is_met) = (*count + u64::from(holds), is_met && holds);
                }
                tally.of_type += 1;
                if !is_met {
                    tally.refused.add(Some(event));
                }
                is_met
            }
        };
        if is_met {
            tally.met.add(Some(event));
        }
        is_met
    }
}

impl Witness for Tally {
    fn offered(&mut self, offer: &Offer) {
        let Offer { event, scope, rewritten, .. } = offer;
        let is_counted = self.phase != Phase::LeadIn;
        let has_room = self.types.len() < MOST_NAMES || self.types.contains_key(&event.kind);
        if is_counted && rewritten.is_none() && has_room {
            *self.types.entry(event.kind.clone()).or_default() += 1;
        }
        if !self.steps.iter().any(|step| step.is_of_type(event))
            || !self.concerns(offer.key.as_ref().filter(|_| self.is_in_force))
        {
            return;
        }
        let mut lost = None;
        for index in 0..self.steps.len() {
            let step = &self.steps[index];
            if !step.is_of_type(event) {
                continue;
            }
            let is_needed = step.group.is_some();
            let is_followed = step.newest != Some(Newest::OfKey) || step.admits(event, *scope);
            let is_overtaken = is_followed && self.is_overtaken(index, offer);
            if is_counted && self.judge(index, offer) {
                let loss = self.loss(offer, is_overtaken);
                self.by_step[index].reached += u64::from(loss.is_none());
                lost = lost.or(loss.filter(|_| is_needed));
            }
        }
        if is_counted && rewritten.is_none() {
            self.probes.iter_mut().for_each(|probe| probe.look(event, *scope, &self.steps));
        }
        if let (Some(Loss::Late | Loss::Overtaken), Origin::Input { received, .. }) =
            (&lost, &event.origin)
        {
            self.longest_delay = self.longest_delay.max(Some(*received - event.time));
        }
        if let Some(loss) = lost {
            self.losses.entry(loss).or_default().add(Some(event));
        }
    }

    fn reported(&mut self, report: &Report, is_scheduled: bool) {
        let is_counted = self.phase == Phase::Asked && self.is_in_force;
        if !is_counted || report.kind == ReportKind::End || !self.concerns(Some(&report.key)) {
            return;
        }
        if is_scheduled {
            (self.reports, self.last_report) = (self.reports + 1, Some(report.time));
        } else {
            self.unscheduled.add(report.causes.last());
            self.last_unscheduled = Some(report.time);
        }
    }
}
