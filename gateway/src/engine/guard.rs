//! Keeps a plugin's fault from costing more than the event that caused it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::slice::Slice;
use crate::config::{Checked, PluginUse};
use crate::model::plugin::{
    Condition, Fault, Past, Pending, Rebuildable, Repeatable, Running, SavedState, Starter, Usage,
    saving,
};
use crate::model::{
    Batch, ContextReader, Duration, EntryKind, Event, Key, Notice, Text, Time, Value,
};

/// A plugin is switched off at this many faults that it has not made up for.
const MOST_FAULTS: usize = 10;

/// It makes up for a fault by taking this many inputs without one.
const INPUTS_PER_FAULT: usize = 100;

/// What it costs when a plugin fails to save.
pub const UNSAVED: &str = "that was in saving its state, which a further fault would now cost";

/// A plugin that has its state from another component, and within so many events fails so often,
/// has misread that state.
const PROBATION: u64 = 1_000;
const FAULTS_ON_PROBATION: usize = 3;

/// What its author is told at each of those faults.
const INHERITED: &str =
    "its state is from the build before; if the form of that has changed, raise its version";

/// A batch that a plugin has had, with the answers that it got about contexts.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fed {
    batch: Arc<Batch>,
    answers: Vec<Value>,
}

impl<Needs: 'static, Outcome: 'static> Repeatable for dyn Running<Needs, Outcome> {
    type Step = Fed;

    fn take_again(&mut self, Fed { batch, answers }: &Fed) -> Result<(), Fault> {
        self.feed(batch, &mut ContextReader::repeating(answers.clone())).map(drop)
    }

    fn instance(&self) -> Condition {
        self.condition()
    }

    fn state(&mut self) -> Result<SavedState, Fault> {
        self.save()
    }
}

/// A running plugin that can be put back.
pub struct Guarded<Needs: 'static, Outcome: 'static> {
    plugin: Rebuildable<dyn Running<Needs, Outcome>>,
    /// The inputs that it must take to have made up for all its faults.
    debt: usize,
    inputs: u64,
    /// It has its state from another component.
    is_heir: bool,
    /// The time that calls have taken, as the sandbox tells it. No output depends on it.
    busy: std::time::Duration,
}

/// All that a plugin knows, and how it has behaved.
#[derive(Serialize, Deserialize)]
pub struct SavedPlugin {
    past: Option<Past<Fed>>,
    debt: usize,
    #[serde(deserialize_with = "saving::count")]
    inputs: u64,
    is_heir: bool,
    busy: Duration,
}

impl<Needs: 'static, Outcome: 'static> Guarded<Needs, Outcome> {
    /// Starts a plugin and asks for its needs.
    pub fn start(starter: Starter<Needs, Outcome>, uses: &PluginUse) -> Checked<(Self, Needs)> {
        let started = Rebuildable::start(starter)
            .and_then(|mut plugin| Ok((plugin.call(|running| running.needs())?, plugin)));
        let (needs, plugin) = started.map_err(|error| uses.start_error(error))?;
        let busy = std::time::Duration::ZERO;
        Ok((Self { plugin, debt: 0, inputs: 0, is_heir: false, busy }, needs))
    }

    /// Gives the plugin a batch. If it fails, or `check` finds fault with what it made, it is as
    /// if it had never had the batch.
    pub fn feed(
        &mut self,
        batch: &Arc<Batch>,
        mut reader: ContextReader,
        check: impl FnOnce(&Outcome) -> Result<(), Fault>,
    ) -> Result<Outcome, Fault> {
        let outcome = self.with_running(|running| {
            let outcome = running.feed(batch, &mut reader)?;
            check(&outcome).map(|()| outcome)
        })?;
        self.inputs += batch.entries.iter().filter(|it| it.kind == EntryKind::Event).count() as u64;
        self.debt = self.debt.saturating_sub(batch.entries.len());
        let answers = reader.into_answers();
        let size = batch.size() + size_of_val(answers.as_slice());
        self.plugin.log(Fed { batch: batch.clone(), answers }, size);
        Ok(outcome)
    }

    /// Saves the plugin's state if it is time to.
    pub fn tidy(&mut self) -> Result<(), Fault> {
        self.plugin.tidy()
    }

    /// Whether it has failed with no saved state to go back to, and so starts again empty.
    pub fn is_lost(&self) -> bool {
        self.plugin.is_lost()
    }

    /// Whether it keeps failing on a state that another component left it. An unrelated plugin
    /// under the same name may take any bytes for its own.
    pub fn is_misled(&self) -> bool {
        self.is_heir
            && self.inputs < PROBATION
            && self.debt > (FAULTS_ON_PROBATION - 1) * INPUTS_PER_FAULT
    }

    /// What it is waiting for, if it can say.
    pub fn waiting(&mut self, key: Option<&Key>, limit: u32) -> Option<Vec<Pending>> {
        self.with_running(|running| running.waiting(key, limit)).ok()?
    }

    /// What it has used. Its state is measured by saving it, unless that is known to fail.
    pub fn usage(&mut self) -> Usage {
        let can_save = self.plugin.past().is_some();
        let saved = can_save.then(|| self.plugin.call(|running| running.save()).ok());
        let state_bytes = saved.flatten().map(|saved| saved.iter().map(|it| it.len() as u64).sum());
        Usage { state_bytes, ..self.cost() }
    }

    /// The same without the size of its state, and so without a call.
    pub fn cost(&self) -> Usage {
        Usage { inputs: self.inputs, busy: self.busy(), state_bytes: None }
    }

    /// Takes over the state of another instance, if this plugin can read it. If that is of the
    /// same component and setup, the instance itself goes on, which costs nothing.
    pub fn succeed(&mut self, old: &mut Self, same_component: bool, same_setup: bool) -> bool {
        if same_component && same_setup {
            std::mem::swap(self, old);
            return true;
        }
        let saved = old.with_running(|running| running.save());
        let goes_on = saved.is_ok_and(|saved| self.plugin.adopt(saved).is_ok());
        self.is_heir = goes_on && !same_component;
        goes_on
    }

    /// A copy of all that it knows, for which the plugin is not called.
    pub fn save(&self) -> SavedPlugin {
        let Self { debt, inputs, is_heir, .. } = *self;
        SavedPlugin { past: self.plugin.past().cloned(), debt, inputs, is_heir, busy: self.busy() }
    }

    /// Goes on from such a copy, or without one is switched off. False if it starts afresh.
    pub fn restore(
        plugin: &mut Option<Self>,
        saved: Option<SavedPlugin>,
        same_component: bool,
    ) -> bool {
        let (Some(own), Some(SavedPlugin { past, debt, inputs, is_heir, busy })) =
            (plugin.as_mut(), saved)
        else {
            return plugin.take_if(|_| same_component).is_some();
        };
        let past = past.filter(|past| same_component || !past.has_steps());
        let goes_on = past.is_some_and(|past| own.plugin.resume(past));
        own.is_heir = goes_on && (is_heir || !same_component);
        if same_component {
            (own.debt, own.inputs) = (debt.min(MOST_FAULTS * INPUTS_PER_FAULT), inputs);
            own.busy = std::time::Duration::from_micros(busy.micros().unsigned_abs());
        }
        goes_on
    }

    /// Drops the plugin's state.
    pub fn forget(&mut self) {
        self.plugin.forget();
        self.is_heir = false;
    }

    /// Tells of a fault and counts it against the plugin, which is switched off at one too many.
    pub fn blame(
        plugin: &mut Option<Self>,
        name: &Text,
        mut fault: Fault,
        (at, event): (Time, Option<Arc<Event>>),
        loss: &'static str,
        slice: &mut Slice,
    ) {
        if plugin.as_ref().is_some_and(|it| it.is_heir && it.inputs < PROBATION) {
            fault.trace.push(INHERITED.to_owned());
        }
        slice.notice(Notice::Fault { name: name.clone(), at, fault, event, loss });
        let one_too_many = |plugin: &mut Self| {
            plugin.debt += INPUTS_PER_FAULT;
            plugin.debt > (MOST_FAULTS - 1) * INPUTS_PER_FAULT
        };
        if plugin.take_if(one_too_many).is_some() {
            slice.notice(Notice::SwitchedOff { name: name.clone() });
        }
    }

    fn busy(&self) -> Duration {
        Duration::from_micros(self.busy.as_micros().try_into().unwrap_or(i64::MAX))
    }

    fn with_running<T>(
        &mut self,
        call: impl FnOnce(&mut dyn Running<Needs, Outcome>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.plugin.call(|running| {
            let before = running.busy();
            let result = call(running);
            self.busy += running.busy() - before;
            result
        })
    }
}
