//! Takes a rule's plugin through a batch: calls it until it is done, holds it to the contract, and
//! goes round an input at which it fails.

mod contract;
mod harvest;

use std::sync::Arc;

use contract::{Declared, check_times};
pub use harvest::Harvest;
use serde::{Deserialize, Serialize};

use super::guard::{Guarded, SavedPlugin, UNSAVED};
use super::slice::Slice;
use crate::config::Limits;
use crate::model::plugin::{Fault, PatternNeeds, Pending, Progress, Usage};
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
    limits: Limits,
    /// Each input and each deadline is a call of its own.
    stepwise: bool,
    /// Otherwise, how many inputs it is given at once.
    batch_len: usize,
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

/// What is left of a batch when the plugin fails.
struct Failed {
    rest: Arc<Batch>,
    /// The index of its first input.
    first: usize,
    fault: Fault,
}

impl Caller {
    pub fn new(
        name: Text,
        plugin: Guarded<PatternNeeds, Progress>,
        needs: &PatternNeeds,
        limits: Limits,
    ) -> Self {
        Self {
            name,
            plugin: Some(plugin),
            declared: Declared {
                emits: needs.emits.clone(),
                contexts: needs.sets_contexts.clone(),
            },
            limits,
            stepwise: needs.stepwise,
            batch_len: Batch::MOST_ENTRIES,
            deadline: None,
        }
    }

    /// How many inputs a batch for it may have.
    pub fn batch_len(&self) -> usize {
        if self.stepwise { 1 } else { self.batch_len }
    }

    /// Its name, if it is switched off.
    pub fn off(&self) -> Option<&Text> {
        self.plugin.is_none().then_some(&self.name)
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

    pub fn cost(&self) -> Option<Usage> {
        self.plugin.as_ref().map(Guarded::cost)
    }

    /// Gives the plugin a batch whose first input has the index `first`.
    pub fn call(&mut self, batch: Batch, first: usize, slice: &mut Slice, harvest: &mut Harvest) {
        let through = batch.through;
        if self.stepwise {
            self.step_through(&batch, first, slice, harvest);
        } else if let Err(failed) = self.complete(batch, first, slice, harvest) {
            self.find_culprit(failed, slice, harvest);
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
    fn find_culprit(
        &mut self,
        Failed { rest, first, fault }: Failed,
        slice: &mut Slice,
        harvest: &mut Harvest,
    ) {
        if self.is_lost() {
            let time = rest.entries.first().map_or(rest.through, |it| before(it, &rest, slice));
            self.restart(fault, time, slice);
        }
        if !self.step_through(&rest, first, slice, harvest) {
            // No one input is to blame, so they were too much for one call.
            self.batch_len = (rest.entries.len() / 4).clamp(1, self.batch_len);
        }
    }

    /// Makes a call for each input and each deadline, and says whether it failed at an input.
    fn step_through(
        &mut self,
        batch: &Batch,
        first: usize,
        slice: &mut Slice,
        harvest: &mut Harvest,
    ) -> bool {
        let mut has_failed = false;
        for (index, entry) in batch.entries.iter().enumerate() {
            let before = before(entry, batch, slice);
            self.move_to(before, slice, harvest);
            let single = batch.part(index..index + 1, before);
            let Err(Failed { fault, .. }) = self.insist(single, first + index, slice, harvest)
            else {
                continue;
            };
            has_failed = true;
            harvest.settle(&self.limits);
            if self.is_lost() {
                self.restart(fault, before, slice);
                continue;
            }
            let (at, loss) =
                ((entry.place.time, batch.event(entry)), "it goes on without that event");
            Guarded::blame(&mut self.plugin, &self.name, fault, at, loss, slice);
            self.deadline = self.deadline.filter(|_| self.is_running());
            if self.plugin.as_ref().is_some_and(Guarded::is_misled) {
                let cause = "it keeps failing on the state of the plugin before it";
                self.restart(Fault::new(cause), before, slice);
            }
        }
        self.move_to(batch.through, slice, harvest);
        has_failed
    }

    /// A deadline cannot be gone round, so a fault at one starts the rule again.
    fn move_to(&mut self, through: Time, slice: &mut Slice, harvest: &mut Harvest) {
        while let Some(time) = self.deadline.filter(|deadline| *deadline <= through) {
            let step = Batch { through: time, ..Batch::default() };
            if let Err(Failed { fault, .. }) = self.insist(step, 0, slice, harvest) {
                harvest.settle(&self.limits);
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
        let mut dropped = Harvest::from(time);
        if let Err(Failed { fault, .. }) = self.complete(start, 0, slice, &mut dropped) {
            self.blame(fault, time, "it could not start again", slice);
        }
        if let Some(gap) = slice.shared.gap.and_then(|gap| gap.news(time))
            && let Err(Failed { fault, .. }) = self.complete(gap, 0, slice, &mut dropped)
        {
            self.blame(fault, time, "it goes on without knowing of the outage", slice);
        }
    }

    /// Gives a plugin that gets single steps the second try that others have when a batch is taken
    /// apart. A new instance may do what a worn one could not.
    fn insist(
        &mut self,
        step: Batch,
        first: usize,
        slice: &Slice,
        harvest: &mut Harvest,
    ) -> Result<(), Failed> {
        match self.complete(step, first, slice, harvest) {
            Err(Failed { rest, first, .. }) if self.stepwise && !self.is_lost() => {
                self.complete(Arc::unwrap_or_clone(rest), first, slice, harvest)
            }
            other => other,
        }
    }

    /// Calls the plugin until it is done with a batch.
    fn complete(
        &mut self,
        batch: Batch,
        mut first: usize,
        slice: &Slice,
        harvest: &mut Harvest,
    ) -> Result<(), Failed> {
        let Some(plugin) = &mut self.plugin else { return Ok(()) };
        let (mut batch, mut stalls) = (Arc::new(batch), 0);
        loop {
            let mut floor = harvest.floor;
            let takes_input = |progress: &Progress| {
                !batch.entries.is_empty() && progress.stopped_after != Some(0)
            };
            let check = |progress: &Progress| {
                self.declared.check(progress)?;
                let in_order = slice.in_order().then_some(floor);
                floor = check_times(&batch, progress, in_order)?.unwrap_or(floor);
                let is_stalled = progress.stopped_after == Some(0) && floor == harvest.floor;
                stalls = if is_stalled { stalls + 1 } else { 0 };
                match stalls {
                    MOST_STALLS => Err(Fault::new("it keeps stopping without moving on")),
                    _ if takes_input(progress) => Ok(()),
                    _ => harvest.check_pace(&self.limits),
                }
            };
            let progress = match plugin.feed(&batch, slice.context_reader(), check) {
                Ok(progress) => progress,
                Err(fault) => return Err(Failed { rest: batch, first, fault }),
            };
            let took_input = takes_input(&progress);
            let Progress { reports, stopped_after, deadline, evicted } = progress;
            self.deadline = deadline;
            harvest.floor = floor;
            harvest.evicted |= evicted > 0;
            harvest.add(reports, &batch, first, &self.limits);
            harvest.reach(stopped_after.map_or(batch.through, |_| floor), took_input);
            match stopped_after {
                None => return Ok(()),
                // The log of its calls then holds the batch once.
                Some(0) => {}
                Some(taken) => {
                    batch = Arc::new(batch.part(taken..batch.entries.len(), batch.through));
                    first += taken;
                }
            }
        }
    }

    fn blame(&mut self, fault: Fault, at: Time, loss: &'static str, slice: &mut Slice) {
        Guarded::blame(&mut self.plugin, &self.name, fault, (at, None), loss, slice);
        self.deadline = self.deadline.filter(|_| self.is_running());
    }
}

/// The time that a plugin has reached when it gets this entry of a batch.
fn before(entry: &Entry, batch: &Batch, slice: &Slice) -> Time {
    if slice.in_order() { entry.place.time - Duration::TICK } else { batch.through }
}
