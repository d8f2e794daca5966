//! A small site with a few events, in which the tests evaluate expressions.

use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use weir_expr::{
    Aggregate, Dialect, Duration, Event, Expr, Fields, Frame, Named, Position, Scope, Section,
    Site, Time, Value,
};

/// Monday, 5 January 2026, 00:00 UTC.
pub const MONDAY: Time = Time::from_secs(1_767_571_200);

/// A match of two events, `a` and then `b`, on a site that is an hour ahead of UTC.
pub struct World {
    a: Event,
    /// What bare names read.
    pub b: Event,
    site: Value,
}

impl World {
    pub fn new() -> Self {
        let event = |id: &str, secs: i64, x, y| Event {
            id: id.into(),
            subject: Some("patient-7".into()),
            zone: Some("or1".into()),
            position: Some(Position { frame: Frame::Planar, x, y, z: None }),
            ..Event::new("reading", MONDAY + Duration::from_secs(8 * 3_600 + secs), "probe-3")
        };
        let (mut a, mut b) = (event("e1", 0, 10.0, 0.0), event("e2", 4, 0.0, 0.0));
        a.data.insert("value", 5);
        b.causes.push(a.id.clone());
        let data = from_json(json!({
            "value": 7, "spelt": "100", "type": "PIR", "pm2.5": 12, "in": 1, "skipped": 3,
            "deep": { "list": [10, 20], "7": "seven" }, "température": 21,
            "one": { "x": 1, "y": "2" }, "other": { "y": 2, "x": 1 },
            "west": { "lat": 0, "lon": 179.5 }, "east": { "lat": 0, "lon": -179.5 },
            "low": { "x": 0, "y": 0, "z": 0 }, "high": { "x": 0, "y": 3, "z": 4 },
        }));
        b.data = data.as_map().cloned().unwrap_or_default();
        let site = from_json(json!({
            "zones": {
                "floor2": { "kind": "floor", "heated": true },
                "or1": { "kind": "operating_room", "parent": "floor2", "adjacent": ["corridor"] },
            },
            "devices": { "probe-3": { "make": "acme" } },
            "subjects": { "patient-7": { "booked": "or2" }, "42": { "booked": "or3" } },
        }));
        Self { a, b, site }
    }

    /// The same, with more in the data of the current event.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.b.data.insert(name, value);
        self
    }

    pub fn eval(&self, text: &str) -> Value {
        let parsed = Expr::parse(text, Dialect::RULE);
        parsed.unwrap_or_else(|error| panic!("{text}: {error}")).eval(self)
    }
}

impl Site for World {
    fn attribute(&self, section: Section, name: &str, attribute: &str) -> Value {
        self.site.member(section.name()).member(name).member(attribute)
    }

    fn utc_offset(&self, _: Time) -> Duration {
        Duration::from_secs(3_600)
    }
}

impl Scope for World {
    fn site(&self) -> &dyn Site {
        self
    }

    fn current(&self) -> Option<&dyn Fields> {
        Some(&self.b)
    }

    fn named(&self, name: &str) -> Option<Named<'_>> {
        match name {
            "a" => Some(Named::Event(&self.a)),
            "b" => Some(Named::Event(&self.b)),
            "skipped" => Some(Named::Value(Value::Null)),
            _ => None,
        }
    }

    fn aggregate(&self, aggregate: &Aggregate) -> Value {
        format!("<{}>", aggregate.text).into()
    }

    fn context(&self, name: &str, key: &Value) -> Value {
        match (name, key) {
            ("season", Value::Null) => "winter".into(),
            ("occupied", key) => (key.as_str() == Some("or1")).into(),
            _ => Value::Null,
        }
    }
}

pub fn from_json(json: serde_json::Value) -> Value {
    serde_json::from_value(json).expect("any JSON is a value")
}

/// Checks lines of `expression => result`, where a result is JSON or a duration. Reading it
/// without the language keeps a fault from showing on both sides alike.
#[track_caller]
pub fn gives(table: &str) {
    let world = World::new();
    let wrong = rows(table).filter_map(|(text, result)| {
        let expected = match result.parse::<Duration>() {
            Ok(duration) => duration.into(),
            Err(_) => serde_json::from_str(result).expect(result),
        };
        let found = world.eval(text);
        (found != expected).then(|| format!("{text} gives {found:?}, not {result}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

/// Both sides of each line of a table.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| line.split_once(" => ").expect(line))
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
