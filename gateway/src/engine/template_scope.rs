//! What a rule's templates see of a report.

use weir_expr::{Aggregate, Field, Fields, Named, Scope, Site};

use super::slice::Shared;
use crate::model::plugin::{Binding, Report};
use crate::model::{StreamPlace, Text, Value};

/// A report's events and values, and the contexts as of the moment at which it fell due.
pub struct TemplateScope<'a> {
    pub shared: &'a Shared,
    pub report: &'a Report,
    /// What bare names read.
    pub current: &'a dyn Fields,
    /// Every name that a report of the rule can have.
    pub names: &'a [Text],
    pub place: StreamPlace,
}

impl Scope for TemplateScope<'_> {
    fn site(&self) -> &dyn Site {
        &*self.shared.site
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self.current)
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        if let Some((_, binding)) = self.report.events.iter().find(|(bound, _)| bound == name) {
            return Some(Named::Event(binding));
        }
        let unbound = || self.names.iter().any(|known| known == name).then_some(Value::Null);
        self.report.values.get(name).cloned().or_else(unbound).map(Named::Value)
    }

    fn now(&self) -> Value {
        self.report.time.into()
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Value {
        self.report.values.get(&aggregate.text).cloned().unwrap_or_default()
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        self.shared.contexts.get(name, key, self.place)
    }
}

impl Fields for Binding {
    fn field(&self, field: Field) -> Value {
        if field == Field::Time { self.time.into() } else { self.event.field(field) }
    }

    fn data(&self, key: &str) -> Value {
        self.event.data(key)
    }
}
