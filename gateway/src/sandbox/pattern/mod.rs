//! A rule, as the engine calls it, on a pattern plugin.

mod answers;
mod home;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use home::Commons;
use home::{Home, Pattern};
use wasmtime::component::ResourceAny;

use super::console::Console;
use super::unpack::Unpacker;
use super::wit::{self, pattern};
use super::{Plugin, Setup};
use crate::model::plugin::{
    Condition, Fault, PatternNeeds, Pending, Progress, Running, SavedState, StartError,
};
use crate::model::{Batch, ContextReader, Key};

/// All that it takes to start one rule, again and again.
pub struct Recipe {
    component: Plugin,
    exports: pattern::GuestIndices,
    setup: Setup,
    /// Its plugin has said that it may share an instance.
    may_share: AtomicBool,
    /// It may not, or it has been in one that was given up.
    stays_alone: AtomicBool,
}

pub struct Rule {
    recipe: Arc<Recipe>,
    home: Home,
    rule: ResourceAny,
    console: Console,
    busy: Duration,
    /// Its needs, from when it was asked whether it shares until the engine asks for them.
    needs: Option<Box<pattern::Needs>>,
}

impl Recipe {
    pub fn new(component: Plugin, exports: pattern::GuestIndices, setup: Setup) -> Arc<Self> {
        let (may_share, stays_alone) = Default::default();
        Arc::new(Self { component, exports, setup, may_share, stays_alone })
    }

    /// Starts the rule beside others if it can, and else in a new instance.
    pub fn start(self: &Arc<Self>, saved: Option<&SavedState>) -> Result<Rule, StartError> {
        let Self { component, exports, setup, stays_alone, .. } = &**self;
        let commons = component.commons.as_deref().filter(|_| {
            !stays_alone.load(Ordering::Relaxed) && Commons::suits(component, setup, saved)
        });
        if let Some(home) = commons.and_then(Commons::join) {
            match Rule::start(self, home, saved) {
                Ok(mut rule) => {
                    if rule.may_share().unwrap_or(false) {
                        return Ok(rule);
                    }
                }
                Err(StartError::Fault(_)) => {}
                Err(refusal) => return Err(refusal),
            }
            stays_alone.store(true, Ordering::Relaxed);
            return self.start(saved);
        }
        let mut rule = Rule::start(self, Home::new(component, exports, setup)?, saved)?;
        if let Some(commons) = commons {
            if rule.may_share()? {
                commons.open(&rule.home);
            } else {
                stays_alone.store(true, Ordering::Relaxed);
            }
        }
        Ok(rule)
    }
}

impl Rule {
    fn start(
        recipe: &Arc<Recipe>,
        home: Home,
        saved: Option<&SavedState>,
    ) -> Result<Self, StartError> {
        let mut console = Console::new(recipe.setup.title());
        let rule = home.enter(|Pattern { instance, plugin, .. }| {
            let setup = wit::setup(&recipe.setup, saved);
            instance.swap_console(&mut console);
            let started = instance.start(saved, |store| plugin.rule().call_start(store, &setup));
            instance.swap_console(&mut console);
            started
        })??;
        Ok(Self { recipe: recipe.clone(), home, rule, console, busy: Duration::ZERO, needs: None })
    }

    fn may_share(&mut self) -> Result<bool, Fault> {
        if !self.recipe.may_share.load(Ordering::Relaxed) {
            let needs = self.ask_needs()?;
            self.recipe.may_share.store(needs.shares_instance, Ordering::Relaxed);
            self.needs = Some(Box::new(needs));
        }
        Ok(self.recipe.may_share.load(Ordering::Relaxed))
    }

    fn ask_needs(&mut self) -> Result<pattern::Needs, Fault> {
        self.enter(|Pattern { instance, plugin, .. }, rule| {
            instance.call(|store| plugin.rule().call_needs(store, rule))
        })
    }

    fn enter<T>(
        &mut self,
        call: impl FnOnce(&mut Pattern, ResourceAny) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.home.enter(|pattern| {
            let before = pattern.instance.busy;
            pattern.instance.swap_console(&mut self.console);
            let result = call(pattern, self.rule);
            pattern.instance.swap_console(&mut self.console);
            self.busy += pattern.instance.busy - before;
            result
        })
    }
}

impl Drop for Rule {
    fn drop(&mut self) {
        if self.home.is_given_up() {
            self.recipe.stays_alone.store(true, Ordering::Relaxed);
        } else if self.home.leave() {
            // If it fails, the instance is given up.
            let _ = self.enter(|it, rule| it.instance.call(|store| rule.resource_drop(store)));
        }
    }
}

impl Running<PatternNeeds, Progress> for Rule {
    fn needs(&mut self) -> Result<PatternNeeds, Fault> {
        let needs = self.needs.take().map_or_else(|| self.ask_needs(), |needs| Ok(*needs))?;
        Ok(answers::needs(needs, self.recipe.component.needs_moment))
    }

    fn feed(&mut self, batch: &Batch, contexts: &mut ContextReader) -> Result<Progress, Fault> {
        answers::progress(self.enter(|Pattern { instance, plugin, .. }, rule| {
            instance.feed(batch, contexts, |store, batch| {
                plugin.rule().call_advance(store, rule, batch)
            })
        })?)
    }

    fn condition(&self) -> Condition {
        self.home.condition()
    }

    fn save(&mut self) -> Result<SavedState, Fault> {
        self.enter(|Pattern { instance, plugin, .. }, rule| {
            instance.save(|store, cursor| plugin.rule().call_save(store, rule, cursor))
        })
    }

    fn busy(&self) -> Duration {
        self.busy
    }

    fn waiting(&mut self, key: Option<&Key>, limit: u32) -> Result<Option<Vec<Pending>>, Fault> {
        let key = key.map(|key| key.as_bytes().to_vec());
        let all = self.enter(|Pattern { instance, inspect, .. }, rule| {
            let Some(inspect) = inspect else { return Ok(None) };
            instance.call(|store| inspect.call_waiting(store, rule, key.as_ref(), limit))
        })?;
        let unpack = &mut Unpacker::default();
        let read = |pending| answers::pending(pending, unpack);
        all.map(|all| all.into_iter().take(limit as usize).map(read).collect()).transpose()
    }
}
