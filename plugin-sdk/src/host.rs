//! What a plugin can ask of the gateway.

use weir_expr::{Fields, Position, Scope, Section, Site, Time, Value};

use crate::wit::{Level, Place};

/// The gateway, or its stand-in in a test. As a [`Site`] it gives attributes and the time zone.
pub trait Host: Site {
    /// Writes a line to the gateway's log.
    fn log(&self, level: Level, message: &str);

    /// The names in a section of the site model, in order.
    fn names(&self, section: Section) -> Vec<String>;

    /// Metres to the edge of a zone, and 0 inside it. None if the zone has no comparable shape.
    fn distance_to_zone(&self, position: Position, zone: &str) -> Option<f64>;

    /// The next time after this one at which the site's offset from UTC changes.
    fn next_offset_change(&self, after: Time) -> Option<Time>;

    /// The value of a context that the plugin named in its needs. `key` is null if it has none.
    fn context(&self, name: &str, key: &Value, at: Place) -> Value;
}

/// The host, as of one place in the stream.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    /// The gateway.
    pub host: &'a dyn Host,
    /// The input or deadline at which contexts are read.
    pub place: Place,
}

impl<'a> Env<'a> {
    /// The value of a context here. `key` is null if it has none.
    pub fn context(&self, name: &str, key: &Value) -> Value {
        self.host.context(name, key, self.place)
    }

    /// The scope in which bare names read `event`.
    pub fn scope(self, event: &'a dyn Fields) -> impl Scope + 'a {
        OneEvent { env: self, event }
    }
}

struct OneEvent<'a> {
    env: Env<'a>,
    event: &'a dyn Fields,
}

impl Scope for OneEvent<'_> {
    fn site(&self) -> &dyn Site {
        self.env.host
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self.event)
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        self.env.context(name, key)
    }
}
