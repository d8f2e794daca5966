//! What commands ask of a pipeline that runs stored records.

use super::{Pipeline, Program};
use crate::engine::{Intake, Outline, Watch};
use crate::model::plugin::{Pending, Usage};
use crate::model::{Key, Text, Value};

/// A value of a context, as it stood before the first record that a pipeline gets.
#[derive(Clone, Debug)]
pub struct Recalled {
    /// The context.
    pub name: Text,
    /// Which of its values, or null.
    pub key: Value,
    /// The value.
    pub value: Value,
}

impl Program {
    /// Its rules, and which feed which.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// What decides which events a rule gets.
    pub fn intake(&self, rule: &str) -> Option<Intake> {
        self.engine.intake(rule)
    }
}

impl Pipeline {
    /// Lets a witness look on.
    pub fn watch(&mut self, watch: Watch) {
        self.engine.watch(watch);
    }

    /// Gives the contexts of a pipeline that starts in the middle of the journal their values.
    pub fn recall(&mut self, values: &[Recalled]) {
        let values = values.iter().map(|it| (&it.name, it.key.clone(), it.value.clone()));
        self.engine.rehearse(&[], values);
    }

    /// What a rule is waiting for as of the last drain, under one key or any.
    pub fn waiting(&mut self, rule: &str, key: Option<&Key>, limit: u32) -> Vec<Pending> {
        self.engine.waiting(rule, key, limit)
    }

    /// What each rule has used, in order of name. It has each plugin save its state.
    pub fn usage(&mut self) -> Vec<(Text, Option<Usage>)> {
        self.engine.usage()
    }

    /// The same without a call, and so without the sizes of states, for the rules that have a plugin.
    pub fn costs(&self) -> impl Iterator<Item = (&Text, Usage)> {
        self.engine.costs()
    }
}
