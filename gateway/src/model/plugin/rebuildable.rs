//! An instance of a plugin that can be built again.
//!
//! A trap spoils an instance, and a restart ends it. So the plugin's last saved state is kept with
//! the steps that it has taken since, and from those a new one is built that stands where it did.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Fault, SavedState, StartError};

/// The state is saved again when the steps since take this many times its size, so that saving
/// costs a small part of what the steps do.
const LOG_PER_STATE: usize = 4;

/// Below this many bytes of steps, saving is not worth a call.
const LEAST_LOG: usize = 16 << 10;

/// Rules that share an instance are small and many, and their logs would outweigh all else.
const LEAST_SHARED_LOG: usize = 2 << 10;

/// How an instance is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// It can go on.
    Sound,
    /// It can go on, and holds other rules too.
    Shared,
    /// It takes so much more memory than at its start that a new one should go on from its state.
    Worn,
    /// It was shared and has been given up, which need not be this rule's fault.
    Spoilt,
}

/// A plugin whose steps can be taken again.
pub trait Repeatable {
    /// All that it was given in one call.
    type Step;

    /// Takes a step that an earlier instance has taken.
    fn take_again(&mut self, step: &Self::Step) -> Result<(), Fault>;

    /// The condition of its instance.
    fn instance(&self) -> Condition;

    /// Its state.
    fn state(&mut self) -> Result<SavedState, Fault>;
}

/// How an instance came to stand where it does. A copy is cheap.
#[derive(Clone, Serialize, Deserialize)]
pub struct Past<Step> {
    saved: Option<Vec<Bytes>>,
    steps: Vec<Arc<Step>>,
    /// Roughly the bytes of those.
    logged: usize,
}

impl<Step> Past<Step> {
    fn resting_on(saved: Option<SavedState>) -> Self {
        let saved = saved.map(|chunks| chunks.into_iter().map(Bytes::from).collect());
        Self { saved, steps: Vec::new(), logged: 0 }
    }

    /// Whether its steps take more than `least` bytes, and enough beside its state to save anew.
    fn is_long(&self, least: usize) -> bool {
        self.logged >= least
            && self.logged / LOG_PER_STATE >= self.saved.iter().flatten().map(Bytes::len).sum()
    }

    /// Whether it has steps, which only the plugin that took them is sure to understand.
    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }
}

type Starter<P> = Box<dyn Fn(Option<&SavedState>) -> Result<Box<P>, StartError> + Send>;

/// A running plugin and its past.
pub struct Rebuildable<P: Repeatable + ?Sized> {
    starter: Starter<P>,
    /// None from a fault until it is needed again.
    running: Option<Box<P>>,
    /// None if saving has failed, so that the next fault costs the whole state.
    past: Option<Past<P::Step>>,
    /// No new instance has failed to take the place of a worn one.
    renews: bool,
}

impl<P: Repeatable + ?Sized> Rebuildable<P> {
    /// Starts one that has seen nothing.
    pub fn start(starter: Starter<P>) -> Result<Self, StartError> {
        let (running, past) = (Some(starter(None)?), Some(Past::resting_on(None)));
        Ok(Self { starter, running, past, renews: true })
    }

    /// Makes a call. If that fails, the plugin is as if it had never been made.
    pub fn call<T>(&mut self, call: impl FnOnce(&mut P) -> Result<T, Fault>) -> Result<T, Fault> {
        self.running.take_if(|running| running.instance() == Condition::Spoilt);
        let mut running = match self.running.take() {
            Some(running) => running,
            None => {
                // What cannot be built now never can, and must not cost every later call.
                let past = self.past.take().unwrap_or_else(|| Past::resting_on(None));
                let running = self.build(&past)?;
                self.past = Some(past);
                running
            }
        };
        let result = call(&mut running)?;
        self.running = Some(running);
        Ok(result)
    }

    /// Notes a step that it has taken, which takes about so many bytes.
    pub fn log(&mut self, step: P::Step, size: usize) {
        if let Some(past) = &mut self.past {
            past.logged = past.logged.saturating_add(size);
            past.steps.push(Arc::new(step));
        }
    }

    /// Saves the plugin's state if it is time to, and renews an instance that is worn. One that
    /// fails to save is put back and is not asked again, since the log would grow without end.
    pub fn tidy(&mut self) -> Result<(), Fault> {
        let condition = self.running.as_ref().map(|running| running.instance());
        let is_worn = self.renews && condition == Some(Condition::Worn);
        let least = if condition == Some(Condition::Shared) { LEAST_SHARED_LOG } else { LEAST_LOG };
        if !self.past.as_ref().is_some_and(|past| is_worn || past.is_long(least)) {
            return Ok(());
        }
        let saved = self.call(P::state).inspect_err(|_| {
            self.running = self.past.take().and_then(|past| self.build(&past).ok());
        })?;
        if is_worn {
            let renewed = (self.starter)(Some(&saved));
            self.renews = renewed.map(|renewed| self.running = Some(renewed)).is_ok();
        }
        self.past = Some(Past::resting_on(Some(saved)));
        Ok(())
    }

    /// Its past, unless it has failed to save.
    pub fn past(&self) -> Option<&Past<P::Step>> {
        self.past.as_ref()
    }

    /// Whether it has failed with no past to go back to, and so starts again empty.
    pub fn is_lost(&self) -> bool {
        self.past.is_none() && self.running.is_none()
    }

    /// Goes on from a saved state. If the plugin cannot read that, nothing changes.
    pub fn adopt(&mut self, saved: SavedState) -> Result<(), StartError> {
        self.running = Some((self.starter)(Some(&saved))?);
        self.past = Some(Past::resting_on(Some(saved)));
        Ok(())
    }

    /// Goes on from a past, and says whether it could. If not, nothing changes.
    pub fn resume(&mut self, past: Past<P::Step>) -> bool {
        let Ok(running) = self.build(&past) else { return false };
        (self.running, self.past) = (Some(running), Some(past));
        true
    }

    /// Drops the plugin's state.
    pub fn forget(&mut self) {
        (self.running, self.past) = (None, Some(Past::resting_on(None)));
    }

    fn build(&self, past: &Past<P::Step>) -> Result<Box<P>, Fault> {
        let saved = past.saved.as_ref().map(|all| all.iter().map(|it| it.to_vec()).collect());
        let mut running = (self.starter)(saved.as_ref()).map_err(|error| match error {
            StartError::Fault(fault) => fault,
            other => Fault::new(other.to_string()),
        })?;
        let has_neighbours = matches!(running.instance(), Condition::Shared | Condition::Spoilt);
        let taken = past.steps.iter().try_for_each(|step| running.take_again(step));
        if has_neighbours && running.instance() == Condition::Spoilt {
            // Its next instance is its own.
            drop(running);
            return self.build(past);
        }
        taken.map(|()| running)
    }
}
