//! A stand-in for the gateway's site model, time zone and contexts.

use std::cell::RefCell;

use weir_expr::{Duration, Position, Section, Site, Time, Value};

use crate::Host;
use crate::wit::{Level, Place};

/// The site around a plugin under test. Its zones are circles: a `position` and a `radius`.
#[derive(Clone, Debug, Default)]
pub struct FakeSite {
    /// Attributes, by section and name.
    pub model: Value,
    /// Each offset from UTC with the time from which it holds, in order. Before them it is none.
    pub offsets: Vec<(Time, Duration)>,
    /// What the plugin has logged.
    pub log: RefCell<Vec<String>>,
    /// Each change of a context, in order: its time, name, key and value.
    pub(super) contexts: Vec<(Time, String, Value, Value)>,
    /// For each input of the batch in hand, the time through which it sees those changes.
    pub(super) inputs: Vec<Time>,
}

impl Site for FakeSite {
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value {
        let value = self.model.member(section.name()).member(name).member(attribute);
        match (attribute, value.as_str()) {
            ("accuracy" | "expect_every" | "clock_offset", Some(text)) => {
                text.parse::<Duration>().ok().into()
            }
            _ => value,
        }
    }

    fn utc_offset(&self, time: Time) -> Duration {
        self.offsets
            .iter()
            .rfind(|(from, _)| *from <= time)
            .map_or(Duration::ZERO, |(_, offset)| *offset)
    }
}

impl Host for FakeSite {
    fn log(&self, _: Level, message: &str) {
        self.log.borrow_mut().push(message.to_owned());
    }

    fn names(&self, section: Section) -> Vec<String> {
        let section = self.model.member(section.name());
        section
            .as_map()
            .iter()
            .flat_map(|items| items.sorted())
            .map(|(name, _)| name.to_string())
            .collect()
    }

    fn distance_to_zone(&self, position: Position, zone: &str) -> Option<f64> {
        let centre = Position::from_value(&self.attribute(Section::Zones, zone, "position"))?;
        let radius = self.attribute(Section::Zones, zone, "radius").as_f64()?;
        Some((centre.distance(&position)? - radius).max(0.0))
    }

    fn next_offset_change(&self, after: Time) -> Option<Time> {
        self.offsets.iter().map(|(from, _)| *from).find(|from| *from > after)
    }

    fn context(&self, name: &str, key: &Value, at: Place) -> Value {
        let through = match at {
            Place::Input(index) => self.inputs[index as usize],
            Place::Deadline(time) => Time::from_micros(time),
        };
        let change = self
            .contexts
            .iter()
            .rfind(|change| change.0 <= through && change.1 == name && change.2 == *key);
        change.map(|(.., value)| value.clone()).unwrap_or_default()
    }
}
