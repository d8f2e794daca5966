//! What an expression can see: events, and the site around them.

use crate::{Aggregate, Duration, Field, Fields, Time, Value};

/// A part of the site model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    /// `[zones]`
    Zones,
    /// `[devices]`
    Devices,
    /// `[subjects]`
    Subjects,
}

impl Section {
    /// Every section.
    pub const ALL: [Self; 3] = [Self::Zones, Self::Devices, Self::Subjects];

    /// Its name in the configuration.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Zones => "zones",
            Self::Devices => "devices",
            Self::Subjects => "subjects",
        }
    }

    /// The section of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|section| section.name() == name)
    }

    /// The section that describes what a field names.
    pub(crate) fn of(field: Field) -> Option<Self> {
        match field {
            Field::Zone => Some(Self::Zones),
            Field::Source => Some(Self::Devices),
            Field::Subject => Some(Self::Subjects),
            _ => None,
        }
    }
}

/// The site model and its time zone.
pub trait Site {
    /// An attribute of a zone, device or subject, or null.
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value;

    /// How far the site's wall clock is ahead of UTC at a time.
    fn utc_offset(&self, time: Time) -> Duration;

    /// What the site's wall clock reads at a time.
    fn local(&self, time: Time) -> Time {
        time + self.utc_offset(time)
    }

    /// When the wall clock first reads `local`. A reading that it skips falls later by the jump.
    fn moment(&self, local: Time) -> Time {
        let [old, new] = [local - Duration::DAY, local + Duration::DAY]
            .map(|near| local - self.utc_offset(near));
        if old != new && self.local(old) != local && self.local(new) == local { new } else { old }
    }
}

/// An empty site in UTC.
#[derive(Clone, Copy, Debug)]
pub struct NoSite;

impl Site for NoSite {
    fn attribute(&self, _: Section, _: &str, _: &str) -> Value {
        Value::Null
    }

    fn utc_offset(&self, _: Time) -> Duration {
        Duration::ZERO
    }
}

/// What a name stands for.
pub enum Named<'a> {
    /// An event, such as the one that a step took.
    Event(&'a dyn Fields),
    /// A plain value; null for a step that took no event.
    Value(Value),
}

/// Everything that an expression may read.
pub trait Scope {
    /// The site model.
    fn site(&self) -> &dyn Site;

    /// The event whose fields bare names read.
    fn current(&self) -> Option<&dyn Fields>;

    /// What a name stands for, if it is one of the scope's own. Such a name shadows a field.
    fn named(&self, _name: &str) -> Option<Named<'_>> {
        None
    }

    /// The time at which `during` is judged when it is given none.
    fn now(&self) -> Value {
        self.current().map_or(Value::Null, |event| event.field(Field::Time))
    }

    /// The value of an aggregate.
    fn aggregate(&self, _aggregate: &Aggregate) -> Value {
        Value::Null
    }

    /// The value of a context. `key` is null for a context without one.
    fn context(&self, _name: &str, _key: &Value) -> Value {
        Value::Null
    }
}

/// The scope of one event.
#[derive(Clone, Copy)]
pub struct EventScope<'a> {
    event: &'a dyn Fields,
    site: &'a dyn Site,
}

impl<'a> EventScope<'a> {
    /// The scope in which bare names read `event`.
    pub fn new(event: &'a dyn Fields, site: &'a dyn Site) -> Self {
        Self { event, site }
    }
}

impl Scope for EventScope<'_> {
    fn site(&self) -> &dyn Site {
        self.site
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(self.event)
    }
}
