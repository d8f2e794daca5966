//! Tells, with no event in hand, whether `on` rules a device out. Watching such a device would be
//! a false alarm, since none of its events could ever reach the rule.

use std::cell::Cell;

use weir_sdk::expr::{Expr, Field, Scope, Section, Selector, Site};
use weir_sdk::{Fields, Value};

/// For each selector of `on`, the parts of its condition that must all hold.
pub struct Reach(Vec<Vec<Expr>>);

impl Reach {
    pub fn new(on: Option<Vec<Selector>>) -> Self {
        let parts =
            |selector: Selector| selector.condition.iter().flat_map(Expr::conjuncts).collect();
        Self(on.map_or_else(|| vec![Vec::new()], |on| on.into_iter().map(parts).collect()))
    }

    /// Whether every selector fails on what the site model says of a device. One that has been
    /// `heard` may name its own zone, so that its zone in the model proves nothing.
    pub fn leaves_out(&self, device: &str, heard: bool, site: &dyn Site) -> bool {
        let zone =
            if heard { Value::Null } else { site.attribute(Section::Devices, device, "zone") };
        let fails = |part: &Expr| {
            let event = Unsent { device, zone: &zone, site, guessed: Cell::new(false) };
            !part.holds(&event) && !event.guessed.get()
        };
        self.0.iter().all(|parts| parts.iter().any(fails))
    }
}

/// Any event that a device may send. It notes when it is asked what only a real one could tell.
struct Unsent<'a> {
    device: &'a str,
    zone: &'a Value,
    site: &'a dyn Site,
    guessed: Cell<bool>,
}

impl Unsent<'_> {
    fn guess(&self) -> Value {
        self.guessed.set(true);
        Value::Null
    }
}

impl Fields for Unsent<'_> {
    fn field(&self, field: Field) -> Value {
        match field {
            Field::Source => self.device.into(),
            Field::Zone if !self.zone.is_null() => self.zone.clone(),
            _ => self.guess(),
        }
    }

    fn data(&self, _: &str) -> Value {
        self.guess()
    }
}

impl Scope for Unsent<'_> {
    fn site(&self) -> &dyn Site {
        self.site
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self)
    }

    fn context(&self, _: &str, _: &Value) -> Value {
        self.guess()
    }
}
