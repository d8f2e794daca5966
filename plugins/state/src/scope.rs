//! Evaluates `when` for one key, and notes what it read that can change with no event of that key.

use std::cell::RefCell;

use weir_sdk::expr::{Named, Scope, Site};
use weir_sdk::{Env, Fields, Time, Value};

use crate::latest::Latest;
use crate::plan::Plan;
use crate::readers::Label;

/// Whether `when` holds, and the labels of what it read to find out.
pub fn judge(plan: &Plan, latest: &Latest, env: Env, now: Time) -> (bool, Vec<Label>) {
    let scope = KeyScope { names: &plan.needs.names, latest, env, now, read: RefCell::default() };
    (plan.when.holds(&scope), scope.read.into_inner())
}

struct KeyScope<'a> {
    names: &'a [String],
    latest: &'a Latest,
    env: Env<'a>,
    now: Time,
    read: RefCell<Vec<Label>>,
}

impl Scope for KeyScope<'_> {
    fn site(&self) -> &dyn Site {
        self.env.host
    }

    fn current(&self) -> Option<&dyn Fields> {
        self.latest.newest().map(|event| event as &dyn Fields)
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        let index = self.names.iter().position(|known| known == name)?;
        Some(self.latest.get(index).map_or(Named::Value(Value::Null), |event| Named::Event(event)))
    }

    fn now(&self) -> Value {
        self.read.borrow_mut().push(Label::CLOCK);
        self.now.into()
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        self.read.borrow_mut().push(Label::of(name, key));
        self.env.context(name, key)
    }
}
