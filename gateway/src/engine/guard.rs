//! Keeps a plugin's fault from costing more than the event that caused it.
//!
//! A trap spoils an instance. So a guard keeps the plugin's last saved state and the batches that
//! it has had since, and from those builds a new instance that stands where the old one did.

use super::slice::Slice;
use crate::config::{Checked, PluginUse};
use crate::model::plugin::{Fault, Pending, Running, SavedState, StartError, Starter, Usage};
use crate::model::{Batch, ContextReader, Duration, EntryKind, Key, Notice, Text, Time, Value};

/// The state is saved again when the batches since take this many times its size, so that saving
/// costs a small part of what feeding does.
const LOG_PER_STATE: usize = 4;

/// Below this many bytes of batches, saving is not worth a call.
const LEAST_LOG: usize = 16 << 10;

/// A plugin is switched off at this many faults that it has not made up for.
const MOST_FAULTS: usize = 10;

/// It makes up for a fault by taking this many inputs without one.
const INPUTS_PER_FAULT: usize = 100;

/// What it costs when a plugin fails to save.
pub const UNSAVED: &str = "that was in saving its state, which a further fault would now cost";

/// A running plugin that can be put back.
pub struct Guarded<Needs, Outcome> {
    starter: Starter<Needs, Outcome>,
    /// None from a fault until it is needed again.
    running: Option<Box<dyn Running<Needs, Outcome>>>,
    saved: Option<SavedState>,
    log: Vec<(Batch, Vec<Value>)>,
    /// The bytes that may still be logged before the next save.
    log_room: usize,
    /// Saving has failed, so nothing is logged and the next fault costs the whole state.
    unsaved: bool,
    /// The inputs that it must take to have made up for all its faults.
    debt: usize,
    inputs: u64,
    /// The time that calls have taken, as the sandbox tells it. No output depends on it.
    busy: std::time::Duration,
}

impl<Needs, Outcome> Guarded<Needs, Outcome> {
    /// Starts a plugin and asks for its needs.
    pub fn start(starter: Starter<Needs, Outcome>, uses: &PluginUse) -> Checked<(Self, Needs)> {
        let started = starter(None).and_then(|mut running| Ok((running.needs()?, running)));
        let (needs, running) = started.map_err(|error| match error {
            StartError::Setting { key, message, span } => uses.setting_error(&key, &message, span),
            other => uses.plugin_place.error(other),
        })?;
        Ok((
            Self {
                starter,
                running: Some(running),
                saved: None,
                log: Vec::new(),
                log_room: LEAST_LOG,
                unsaved: false,
                debt: 0,
                inputs: 0,
                busy: std::time::Duration::ZERO,
            },
            needs,
        ))
    }

    /// Gives the plugin a batch. If it fails, or `check` finds fault with what it made, it is as
    /// if it had never had the batch, which is handed back.
    pub fn feed(
        &mut self,
        batch: Batch,
        mut reader: ContextReader,
        check: impl FnOnce(&Batch, &Outcome) -> Result<(), Fault>,
    ) -> Result<Outcome, (Batch, Fault)> {
        let fed = self.with_running(|running| {
            running
                .feed(&batch, &mut reader)
                .and_then(|outcome| check(&batch, &outcome).map(|()| outcome))
        });
        let outcome = match fed {
            Ok(outcome) => outcome,
            Err(fault) => return Err((batch, fault)),
        };
        self.inputs += batch.entries.iter().filter(|it| it.kind == EntryKind::Event).count() as u64;
        self.debt = self.debt.saturating_sub(batch.entries.len());
        if !self.unsaved {
            let answers = reader.into_answers();
            self.log_room =
                self.log_room.saturating_sub(batch.size() + size_of_val(answers.as_slice()));
            self.log.push((batch, answers));
        }
        Ok(outcome)
    }

    /// Saves the plugin's state if it is time to. One that fails at that is put back and is not
    /// asked again, since the log would otherwise grow without end.
    pub fn tidy(&mut self) -> Result<(), Fault> {
        if self.log_room > 0 {
            return Ok(());
        }
        let saved = self.with_running(|running| running.save()).inspect_err(|_| {
            self.running = self.rebuild().ok();
            self.rest_on(None);
            self.unsaved = true;
        })?;
        self.rest_on(Some(saved));
        Ok(())
    }

    /// Whether it has failed with no saved state to go back to, and so starts again empty.
    pub fn is_lost(&self) -> bool {
        self.unsaved && self.running.is_none()
    }

    /// What it is waiting for, if it can say.
    pub fn waiting(&mut self, key: Option<&Key>, limit: u32) -> Option<Vec<Pending>> {
        self.with_running(|running| running.waiting(key, limit)).ok()?
    }

    /// What it has used. Its state is measured by saving it, unless that is known to fail.
    pub fn usage(&mut self) -> Usage {
        let busy = self.busy;
        let saved = (!self.unsaved).then(|| self.with_running(|running| running.save()).ok());
        self.busy = busy;
        Usage {
            inputs: self.inputs,
            busy: Duration::from_micros(busy.as_micros().try_into().unwrap_or(i64::MAX)),
            state_bytes: saved.flatten().map(|saved| saved.iter().map(|it| it.len() as u64).sum()),
        }
    }

    /// Takes over the state of another instance, if this plugin can read it. If that is of an
    /// `identical` plugin and setup, the instance itself goes on, which costs nothing.
    pub fn succeed(&mut self, old: &mut Self, identical: bool) -> bool {
        if identical {
            std::mem::swap(self, old);
            return true;
        }
        let Ok(saved) = old.with_running(|running| running.save()) else { return false };
        let Ok(running) = (self.starter)(Some(&saved)) else { return false };
        self.running = Some(running);
        self.rest_on(Some(saved));
        true
    }

    /// Drops the plugin's state.
    pub fn forget(&mut self) {
        self.running = None;
        self.rest_on(None);
    }

    /// Tells of a fault and counts it against the plugin, which is switched off at one too many.
    pub fn blame(
        plugin: &mut Option<Self>,
        name: &Text,
        Fault(cause): Fault,
        at: Time,
        loss: &'static str,
        slice: &mut Slice,
    ) {
        slice.notice(Notice::Fault { name: name.clone(), at, cause, loss });
        let one_too_many = |plugin: &mut Self| {
            plugin.debt += INPUTS_PER_FAULT;
            plugin.debt > (MOST_FAULTS - 1) * INPUTS_PER_FAULT
        };
        if plugin.take_if(one_too_many).is_some() {
            slice.notice(Notice::SwitchedOff { name: name.clone() });
        }
    }

    fn rest_on(&mut self, saved: Option<SavedState>) {
        self.log_room =
            LEAST_LOG.max(LOG_PER_STATE * saved.iter().flatten().map(Vec::len).sum::<usize>());
        self.log.clear();
        (self.saved, self.unsaved) = (saved, false);
    }

    fn with_running<T>(
        &mut self,
        call: impl FnOnce(&mut dyn Running<Needs, Outcome>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.unsaved &= self.running.is_some();
        let mut running = self.running.take().map_or_else(|| self.rebuild(), Ok)?;
        let before = running.busy();
        let result = call(&mut *running);
        self.busy += running.busy() - before;
        let result = result?;
        self.running = Some(running);
        Ok(result)
    }

    fn rebuild(&self) -> Result<Box<dyn Running<Needs, Outcome>>, Fault> {
        let mut running =
            (self.starter)(self.saved.as_ref()).map_err(|error| Fault(error.to_string()))?;
        for (batch, answers) in &self.log {
            running.feed(batch, &mut ContextReader::repeating(answers.clone()))?;
        }
        Ok(running)
    }
}
