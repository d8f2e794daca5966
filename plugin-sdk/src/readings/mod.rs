//! For decoders: turns the named values of a message into events in Weir's vocabulary.

mod units;
mod vocabulary;

use std::collections::BTreeMap;

pub use vocabulary::Vocabulary;
use vocabulary::{GENERIC, Meaning, SEPARATORS};
use weir_expr::{Map, Text, Time, Value, pack};

use crate::wit::{Decoded, Request};

/// More problems than this in one message are only counted.
const MOST_PROBLEMS: usize = 8;

/// One value that a device reports.
#[derive(Default)]
pub struct Reading<'a> {
    /// What the device calls it.
    pub name: &'a str,
    /// Its unit.
    pub unit: Option<&'a str>,
    /// The value, or null if the device says that it has none.
    pub value: Value,
    /// When it was measured, if not on arrival.
    pub time: Option<Time>,
    /// More for the event's data.
    pub data: Map,
}

/// What one message holds.
pub struct Readings<'a> {
    vocabulary: &'a Vocabulary,
    source: Option<Text>,
    events: Vec<Vec<u8>>,
    problems: Vec<String>,
    untold_problems: usize,
    requests: Vec<Request>,
    /// By its time and the start of its name: whether it is a latitude, its degrees, and its event.
    lone_coordinates: BTreeMap<(Option<Time>, Text), (bool, f64, usize)>,
}

impl<'a> Readings<'a> {
    /// The most values that a decoder should take from one message.
    pub const MOST: usize = 50_000;

    /// The longest name or unit that a decoder should take, in bytes. Each event repeats them.
    pub const LONGEST_NAME: usize = 256;

    /// For a message of this device, if it names one.
    pub fn new(vocabulary: &'a Vocabulary, source: Option<Text>) -> Self {
        Self {
            vocabulary,
            source,
            events: Vec::new(),
            problems: Vec::new(),
            untold_problems: 0,
            requests: Vec::new(),
            lone_coordinates: BTreeMap::new(),
        }
    }

    /// Adds the event of a value. A latitude and a longitude of one time make one `position`.
    pub fn add(&mut self, reading: Reading) {
        let unit = self.vocabulary.unit(reading.name).or(reading.unit);
        let (is_latitude, degrees) =
            match self.vocabulary.meaning(reading.name, unit, &reading.value) {
                Meaning::Latitude(degrees) => (true, degrees),
                Meaning::Longitude(degrees) => (false, degrees),
                Meaning::Event { kind, field, value, unit } => {
                    return self.add_as(
                        &kind,
                        field,
                        Reading { value, unit: unit.as_deref(), ..reading },
                    );
                }
            };
        let owner = reading.name.rsplit_once(SEPARATORS).map_or("", |(owner, _)| owner);
        let place = (reading.time, Text::from(owner));
        match self.lone_coordinates.remove(&place) {
            Some((other_is_latitude, other, index)) if other_is_latitude != is_latitude => {
                let (lat, lon) = if is_latitude { (degrees, other) } else { (other, degrees) };
                let mut event = self.event("position", reading.time, reading.data);
                event.insert("position", Map::from_iter([("lat", lat), ("lon", lon)]));
                self.events[index] = pack::value_bytes(&event.into());
            }
            _ => {
                self.lone_coordinates.insert(place, (is_latitude, degrees, self.events.len()));
                self.add_generic("value", Reading { unit, ..reading });
            }
        }
    }

    /// Adds a `measurement` that has the value as it is, in this field.
    pub fn add_generic(&mut self, field: &str, reading: Reading) {
        self.add_as(GENERIC, field, reading);
    }

    /// Adds that a device has come or gone. It has the time of arrival, since a last will has no
    /// other, and the two must keep their order.
    pub fn availability(&mut self, source: &str, online: bool) {
        let mut event = self.event("availability", None, Map::from_iter([("online", online)]));
        event.insert("source", source);
        self.events.push(pack::value_bytes(&event.into()));
    }

    /// Says why a part of the message is rejected.
    pub fn problem(&mut self, reason: String) {
        if self.problems.len() < MOST_PROBLEMS {
            self.problems.push(reason);
        } else {
            self.untold_problems += 1;
        }
    }

    /// Asks the gateway to publish a message.
    pub fn request(&mut self, topic: String, payload: Vec<u8>) {
        self.requests.push(Request { topic, payload });
    }

    /// All of it, for the gateway.
    pub fn finish(self) -> Decoded {
        let Self { events, mut problems, untold_problems, requests, .. } = self;
        if untold_problems > 0 {
            problems.push(format!("and {untold_problems} more parts cannot be read"));
        }
        Decoded { events, problems, requests, extras: Vec::new() }
    }

    fn add_as(&mut self, kind: &str, field: &str, reading: Reading) {
        let mut data = Map::default();
        data.insert(field, reading.value);
        for (key, text) in [("unit", reading.unit), ("name", Some(reading.name))] {
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                data.insert(key, text);
            }
        }
        reading.data.into_iter().for_each(|(key, value)| data.insert(key, value));
        let event = self.event(kind, reading.time, data);
        self.events.push(pack::value_bytes(&event.into()));
    }

    fn event(&self, kind: &str, time: Option<Time>, data: Map) -> Map {
        let (source, mut event) = (self.source.clone().into(), Map::default());
        for (key, value) in [
            ("type", kind.into()),
            ("time", time.into()),
            ("source", source),
            ("data", data.into()),
        ] {
            if !Value::is_null(&value) {
                event.insert(key, value);
            }
        }
        event
    }
}

/// A float of 32 bits as it is meant: 36.6, and not 36.599998474121094.
pub fn single(value: f32) -> Value {
    if value.fract() == 0.0 { Some(value.into()) } else { value.to_string().parse::<f64>().ok() }
        .into()
}
