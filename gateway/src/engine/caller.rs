//! Takes a rule's plugin through a batch: calls it until it is done, holds it to the contract, and
//! goes round an input at which it fails.

use serde::{Deserialize, Serialize};

use super::guard::{Guarded, SavedPlugin, UNSAVED};
use super::slice::Slice;
use crate::model::plugin::{Fault, PatternNeeds, Pending, Progress, Report, Usage};
use crate::model::{Batch, Duration, Entry, EntryKind, Key, StreamPlace, Text, Time};

/// How often a plugin may stop early without having moved on. Stopping for every thousand
/// reports, it gets through all the keys that a rule may hold in far fewer calls.
const MOST_STALLS: usize = 1_000;

/// The plugin of one rule.
pub struct Caller {
    /// As in `rules.overheat`.
    name: Text,
    /// None once it is switched off.
    plugin: Option<Guarded<PatternNeeds, Progress>>,
    declared: Declared,
    /// How many inputs it is given at once.
    pub batch_len: usize,
    /// When it next has something to do.
    pub deadline: Option<Time>,
}

/// The state of a [`Caller`].
#[derive(Serialize, Deserialize)]
pub struct SavedCaller {
    plugin: Option<SavedPlugin>,
    batch_len: usize,
    deadline: Option<Time>,
}

/// What a plugin said that its reports may make.
pub struct Declared {
    pub emits: Vec<Text>,
    pub contexts: Vec<Text>,
}

/// What a plugin made of a slice so far.
pub struct Harvest {
    /// Each with the index of its input among all that the plugin got in the slice.
    pub reports: Vec<Report>,
    pub evicted: bool,
    /// The time before which it may not report any more.
    floor: Time,
}

impl Harvest {
    pub fn new(slice: &Slice) -> Self {
        Self { reports: Vec::new(), evicted: false, floor: slice.from }
    }
}

/// What is left of a batch when the plugin fails.
struct Failed {
    rest: Batch,
    /// The index of its first input.
    first: usize,
    fault: Fault,
}

impl Caller {
    pub fn new(name: Text, plugin: Guarded<PatternNeeds, Progress>, declared: Declared) -> Self {
        Self {
            name,
            plugin: Some(plugin),
            declared,
            batch_len: Batch::MOST_ENTRIES,
            deadline: None,
        }
    }

    pub fn is_off(&self, name: &str) -> bool {
        self.plugin.is_none() && self.name == name
    }

    pub fn is_running(&self) -> bool {
        self.plugin.is_some()
    }

    /// Takes over the state of the rule that this one replaces, if the plugin can read it.
    pub fn succeed(
        &mut self,
        old: &mut Self,
        same_component: bool,
        same_setup: bool,
        now: Time,
    ) -> bool {
        let plugins = self.plugin.as_mut().zip(old.plugin.as_mut());
        let kept = plugins.is_some_and(|(new, old)| new.succeed(old, same_component, same_setup));
        if kept {
            // Another component is called at once, since it may have other deadlines.
            self.deadline = if same_component { old.deadline } else { Some(now) };
            self.batch_len = old.batch_len;
        }
        kept
    }

    pub fn save(&self) -> SavedCaller {
        let Self { batch_len, deadline, .. } = *self;
        SavedCaller { plugin: self.plugin.as_ref().map(Guarded::save), batch_len, deadline }
    }

    /// False if its plugin starts afresh.
    pub fn restore(&mut self, saved: SavedCaller, same_component: bool) -> bool {
        let goes_on = Guarded::restore(&mut self.plugin, saved.plugin, same_component);
        if goes_on && self.is_running() {
            self.batch_len = saved.batch_len.clamp(1, Batch::MOST_ENTRIES);
            self.deadline = saved.deadline;
        }
        goes_on
    }

    /// What it is waiting for, as far as its plugin says.
    pub fn waiting(&mut self, key: Option<&Key>, limit: u32) -> Vec<Pending> {
        self.plugin.as_mut().and_then(|plugin| plugin.waiting(key, limit)).unwrap_or_default()
    }

    /// What it has used, unless it is switched off.
    pub fn usage(&mut self) -> Option<Usage> {
        self.plugin.as_mut().map(Guarded::usage)
    }

    /// Gives the plugin a batch whose first input has the index `first`.
    pub fn call(&mut self, batch: Batch, first: usize, slice: &mut Slice, harvest: &mut Harvest) {
        let through = batch.through;
        if let Err(failed) = self.complete(batch, first, slice, harvest) {
            self.call_singly(failed, slice, harvest);
        }
        if let Some(Err(fault)) = self.plugin.as_mut().map(Guarded::tidy) {
            if self.is_lost() {
                self.restart(fault, through, slice);
            } else {
                self.blame(fault, through, UNSAVED, slice);
            }
        }
    }

    /// Feeds what is left of a batch one input at a time, to find the one at which it fails.
    fn call_singly(
        &mut self,
        Failed { rest, first, fault }: Failed,
        slice: &mut Slice,
        harvest: &mut Harvest,
    ) {
        let in_order = slice.in_order();
        let before =
            |entry: &Entry| if in_order { entry.place.time - Duration::TICK } else { rest.through };
        if self.is_lost() {
            self.restart(fault, rest.entries.first().map_or(rest.through, before), slice);
        }
        // If no one input is to blame, they were too much for one call.
        let usual_len = self.batch_len;
        self.batch_len = (rest.entries.len() / 4).clamp(1, usual_len);
        for (index, entry) in rest.entries.iter().enumerate() {
            self.move_to(before(entry), slice, harvest);
            let single = rest.part(index..index + 1, before(entry));
            if let Err(Failed { fault, .. }) = self.complete(single, first + index, slice, harvest)
            {
                self.batch_len = usual_len;
                self.blame(fault, entry.place.time, "it goes on without that event", slice);
                if self.plugin.as_ref().is_some_and(Guarded::is_misled) {
                    let cause = "it keeps failing on the state of the plugin before it";
                    self.restart(Fault(cause.to_owned()), before(entry), slice);
                }
            }
        }
        self.move_to(rest.through, slice, harvest);
    }

    /// A deadline cannot be gone round, so a fault at one starts the rule again.
    fn move_to(&mut self, through: Time, slice: &mut Slice, harvest: &mut Harvest) {
        while let Some(time) = self.deadline.filter(|deadline| *deadline <= through) {
            let step = Batch { through: time, ..Batch::default() };
            if let Err(Failed { fault, .. }) = self.complete(step, 0, slice, harvest) {
                self.restart(fault, time, slice);
            }
        }
    }

    fn is_lost(&self) -> bool {
        self.plugin.as_ref().is_some_and(Guarded::is_lost)
    }

    fn restart(&mut self, fault: Fault, time: Time, slice: &mut Slice) {
        self.deadline = None;
        self.plugin.iter_mut().for_each(Guarded::forget);
        self.blame(fault, time, "it starts again, without what it was waiting for", slice);
        let start = Entry {
            kind: EntryKind::Start,
            place: StreamPlace::deadline(time),
            ..Entry::default()
        };
        let start = Batch { entries: vec![start], bytes: Vec::new(), through: time };
        // Whatever it reports on starting is at no input of the slice, and is dropped.
        let mut dropped = Harvest { floor: time, ..Harvest::new(slice) };
        if let Err(Failed { fault, .. }) = self.complete(start, 0, slice, &mut dropped) {
            self.blame(fault, time, "it could not start again", slice);
        }
        if let Some(gap) = slice.shared.gap.and_then(|gap| gap.news(time))
            && let Err(Failed { fault, .. }) = self.complete(gap, 0, slice, &mut dropped)
        {
            self.blame(fault, time, "it goes on without knowing of the outage", slice);
        }
    }

    fn complete(
        &mut self,
        mut batch: Batch,
        mut first: usize,
        slice: &Slice,
        harvest: &mut Harvest,
    ) -> Result<(), Failed> {
        let Some(plugin) = &mut self.plugin else { return Ok(()) };
        let mut stalls = 0;
        loop {
            let (mut rest, mut floor) = (None, harvest.floor);
            let check = |batch: &Batch, progress: &Progress| {
                self.declared.check(progress)?;
                floor = check_times(batch, progress, slice.in_order().then_some(floor))?
                    .unwrap_or(floor);
                stalls = if progress.stopped_after == Some(0) && floor == harvest.floor {
                    stalls + 1
                } else {
                    0
                };
                rest = progress
                    .stopped_after
                    .map(|taken| (taken, batch.part(taken..batch.entries.len(), batch.through)));
                if stalls > MOST_STALLS {
                    Err(Fault("it keeps stopping without moving on".to_owned()))
                } else {
                    Ok(())
                }
            };
            let progress = plugin
                .feed(batch, slice.context_reader(), check)
                .map_err(|(rest, fault)| Failed { rest, first, fault })?;
            self.deadline = progress.deadline;
            harvest.floor = floor;
            harvest.evicted |= progress.evicted > 0;
            harvest.reports.extend(
                progress.reports.into_iter().map(|report| Report {
                    input: report.input.map(|index| first + index),
                    ..report
                }),
            );
            let Some((taken, rest)) = rest else { return Ok(()) };
            (batch, first) = (rest, first + taken);
        }
    }

    fn blame(&mut self, fault: Fault, at: Time, loss: &'static str, slice: &mut Slice) {
        Guarded::blame(&mut self.plugin, &self.name, fault, at, loss, slice);
        self.deadline = self.deadline.filter(|_| self.plugin.is_some());
    }
}

impl Declared {
    /// The order of the rules rests on what each said that it makes.
    fn check(&self, progress: &Progress) -> Result<(), Fault> {
        let undeclared = progress.reports.iter().find_map(|report| {
            let kinds = report
                .own_events
                .iter()
                .map(|event| &event.kind)
                .filter(|kind| !self.emits.contains(kind));
            kinds
                .chain(
                    report
                        .own_contexts
                        .iter()
                        .map(|context| &context.name)
                        .filter(|name| !self.contexts.contains(name)),
                )
                .next()
        });
        undeclared.map_or(Ok(()), |name| {
            Err(Fault(format!("it made {name:?}, which is not among its needs")))
        })
    }
}

/// Checks that a plugin kept to the time that it was given. For a batch in order, no report may be
/// before `floor`, and the time of the last is returned.
fn check_times(
    batch: &Batch,
    progress: &Progress,
    mut floor: Option<Time>,
) -> Result<Option<Time>, Fault> {
    let broken = |how: &str| Err(Fault(how.to_owned()));
    match (progress.stopped_after, progress.deadline) {
        (Some(taken), _) if taken > batch.entries.len() => {
            return broken("it stopped after more inputs than it had");
        }
        (None, Some(deadline)) if deadline <= batch.through => {
            return broken("its next deadline is one that has passed");
        }
        _ => {}
    }
    let reached =
        batch.entries.last().map_or(batch.through, |last| batch.through.max(last.place.time));
    for report in &progress.reports {
        let at = match report.input.map(|index| batch.entries.get(index)) {
            Some(None) => return broken("it reported at an input that it never had"),
            Some(Some(entry)) => entry.place.time,
            None => report.time,
        };
        if report.time > reached {
            return broken("it reported in the future");
        }
        if floor.is_some_and(|floor| report.time < floor || report.time != at) {
            return broken(
                "it reported in the past: a report has the time of its input or its deadline",
            );
        }
        floor = floor.map(|_| report.time);
    }
    Ok(floor)
}
