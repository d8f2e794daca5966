//! The instance that a rule lives in. One takes about 100 KB and 16 MiB of address space, so small
//! rules of one plugin share.
//!
//! No rule is blamed for a neighbour. When a shared instance fails or grows large it is given up, and
//! each of its rules is built again from its past in one of its own.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Limits;
use crate::model::plugin::{Condition, Fault, SavedState};
use crate::sandbox::instance::Instance;
use crate::sandbox::wit::{inspect, pattern};
use crate::sandbox::{Plugin, Setup};

/// How many rules share an instance.
const MOST_RULES: usize = 256;

/// The memory past which it is given up.
const MOST_MEMORY: u64 = 8 << 20;

/// A rule that has saved more than this would soon fill it.
const MOST_STATE: usize = 16 << 10;

/// An instance with the exports of a pattern.
pub struct Pattern {
    pub instance: Instance,
    pub plugin: pattern::Guest,
    pub inspect: Option<inspect::Guest>,
    /// More than one rule has started in it.
    is_shared: bool,
}

/// A rule's hold on its instance, which is none once that has been given up.
#[derive(Clone)]
pub struct Home(Arc<Mutex<Option<Pattern>>>);

/// The instance of a plugin that takes in further rules.
#[derive(Default)]
pub struct Commons(Mutex<Option<Home>>);

impl Home {
    pub fn new(
        component: &Plugin,
        exports: &pattern::GuestIndices,
        setup: &Setup,
    ) -> Result<Self, Fault> {
        let mut instance = Instance::new(component, setup);
        let (plugin, inspect) = instance.call(|store| {
            let made = component.pre.instantiate(&mut *store)?;
            let inspect = inspect::GuestIndices::new(&component.pre);
            let inspect = inspect.and_then(|it| it.load(&mut *store, &made)).ok();
            Ok((exports.load(store, &made)?, inspect))
        })?;
        let pattern = Pattern { instance, plugin, inspect, is_shared: false };
        Ok(Self(Arc::new(Mutex::new(Some(pattern)))))
    }

    /// Makes calls into the instance.
    pub fn enter<T>(
        &self,
        call: impl FnOnce(&mut Pattern) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut slot = lock(&self.0);
        let pattern = slot.as_mut().ok_or_else(|| Fault::new("its instance was given up"))?;
        let result = call(pattern);
        slot.take_if(|pattern| result.is_err() || pattern.is_shared && pattern.is_large());
        result
    }

    pub fn is_given_up(&self) -> bool {
        lock(&self.0).is_none()
    }

    pub fn condition(&self) -> Condition {
        match &*lock(&self.0) {
            None => Condition::Spoilt,
            Some(Pattern { is_shared: true, .. }) => Condition::Shared,
            Some(pattern) => pattern.instance.condition(),
        }
    }

    /// Whether the instance outlives the rule that is leaving it, which must then be dropped in it.
    pub fn leave(&self) -> bool {
        let mut slot = lock(&self.0);
        // The commons must not keep the memory of a large rule that has gone.
        slot.take_if(|pattern| pattern.is_large());
        slot.is_some() && Arc::strong_count(&self.0) > 1
    }
}

impl Pattern {
    fn is_large(&self) -> bool {
        self.instance.memory() > MOST_MEMORY
    }
}

impl Commons {
    /// Whether a rule is of the kind that shares. Limits of its own take an instance of its own.
    pub fn suits(component: &Plugin, setup: &Setup, saved: Option<&SavedState>) -> bool {
        let (Limits { memory, time, .. }, usual) = (setup.limits, Limits::default());
        !component.needs_moment
            && (memory, time) == (usual.memory, usual.time)
            && saved.into_iter().flatten().map(Vec::len).sum::<usize>() <= MOST_STATE
    }

    /// A place for one more rule, if there is room.
    pub fn join(&self) -> Option<Home> {
        let home = lock(&self.0).clone().filter(|it| Arc::strong_count(&it.0) <= MOST_RULES + 1)?;
        lock(&home.0).as_mut().filter(|pattern| !pattern.is_large())?.is_shared = true;
        Some(home)
    }

    /// Lets further rules into a new instance.
    pub fn open(&self, home: &Home) {
        *lock(&self.0) = Some(home.clone());
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
