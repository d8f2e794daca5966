//! What a plugin reads of the contexts.

use std::sync::Arc;

use super::Contexts;
use crate::model::{StreamPlace, Value};

/// Answers a plugin's questions about contexts during one call, and keeps the answers, so that the
/// call can be repeated when the contexts have moved on.
#[derive(Clone, Debug, Default)]
pub struct ContextReader {
    /// None when it repeats. Nothing is read as of before the place.
    contexts: Option<(Arc<Contexts>, StreamPlace)>,
    answers: Vec<Value>,
    asked: usize,
}

impl ContextReader {
    /// Reads the contexts as of `present` or later. A plugin keeps a state that is up to date, so
    /// a late event must not show it the values of the past.
    pub fn new(contexts: &Arc<Contexts>, present: StreamPlace) -> Self {
        Self { contexts: Some((contexts.clone(), present)), ..Self::default() }
    }

    /// Whether the call has been made before.
    pub fn repeats(&self) -> bool {
        self.contexts.is_none()
    }

    /// Gives the answers of an earlier call again.
    pub fn repeating(answers: Vec<Value>) -> Self {
        Self { answers, ..Self::default() }
    }

    /// The value of a context as of a place.
    pub fn read(&mut self, name: &str, key: &Value, place: StreamPlace) -> Value {
        let read = |(contexts, present): &(Arc<Contexts>, StreamPlace)| {
            contexts.get(name, key, place.max(*present))
        };
        self.answers.extend(self.contexts.as_ref().map(read));
        self.asked += 1;
        self.answers.get(self.asked - 1).cloned().unwrap_or_default()
    }

    /// The answers that it gave.
    pub fn into_answers(self) -> Vec<Value> {
        self.answers
    }
}
