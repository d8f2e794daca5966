//! `[[tests]]`: events in, and the outputs that are expected of them.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use super::rule::known_mode;
use super::{Checked, Entry, Item, Place};
use crate::model::{Duration, Map, Text, Time, Value};

const KEYS: &[&str] = &["name", "mode", "events", "until", "only", "expect", "stats"];

/// What an output has. A mistyped one that is expected to be null would always pass.
const OUTPUT_FIELDS: &[&str] = &[
    "at",
    "type",
    "rule",
    "source",
    "subject",
    "zone",
    "position",
    "late",
    "uncertain",
    "data",
    "causes",
    "causes_omitted",
    "id",
    "time",
    "gateway",
];

const STATS: &[&str] = &["events", "late", "rejected", "duplicates", "outputs", "mean_wait_ms"];

/// One of `[[tests]]`.
#[derive(Clone, Debug)]
pub struct Test {
    /// What it shows.
    pub name: Text,
    /// Where it is written.
    pub place: Place,
    /// The mode in which it runs, if that is not the site's.
    pub mode: Option<Text>,
    /// The inputs, in order of arrival. There is at least one.
    pub events: Vec<TestEvent>,
    /// How far time runs on.
    pub until: Option<Time>,
    /// The types of the outputs that are compared, with wildcards.
    pub only: Vec<Text>,
    /// Every one of those outputs, in order.
    pub expect: Vec<Expected>,
    /// The counts that the run must give.
    pub stats: Option<Expected>,
}

/// An event of a test, or an MQTT message.
#[derive(Clone, Debug)]
pub struct TestEvent {
    /// Where it is written.
    pub place: Place,
    /// Its time, unless it is a message or leaves that to its fields.
    pub at: Option<Moment>,
    /// When it arrives.
    pub received: Option<Moment>,
    /// All its other keys. An event has an `id`.
    pub fields: Map,
}

/// Fields that an output, or the counts, must have.
#[derive(Clone, Debug)]
pub struct Expected {
    /// Where they are written.
    pub place: Place,
    /// An output's time.
    pub at: Option<Moment>,
    /// The others.
    pub fields: Map,
}

/// A time in a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// The time.
    pub time: Time,
    /// How it is written.
    pub notation: Notation,
}

/// The ways to write a time in a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `90`, after [`Moment::ZERO`].
    Seconds,
    /// `"1m30s"`, after the same.
    Duration,
    /// `2026-01-05T00:01:30Z`
    Date,
}

impl Test {
    pub(super) fn read(item: Item, modes: &[Entry], timezone: &TimeZone) -> Checked<Self> {
        let mut table = item.into_table()?.only(KEYS)?;
        let name = table.require("name", Item::text)?;
        let events = table.require("events", |events| {
            let mut number = 0;
            events.each(|event| {
                number += 1;
                TestEvent::read(event, number, timezone)
            })
        })?;
        let expect = table.take("expect").ok_or_else(|| {
            table.place.error("\"expect\" is missing; write expect = [] if nothing may come out")
        })?;
        let output = |output| Expected::read(output, OUTPUT_FIELDS, timezone);
        Ok(Self {
            name,
            mode: table.read("mode", |mode| known_mode(mode, modes))?,
            events,
            until: table.read("until", |until| Ok(Moment::read(until, timezone)?.time))?,
            only: table.read("only", |only| only.each(Item::text))?.unwrap_or(vec!["*".into()]),
            expect: expect.items().iter().map(output).collect::<Checked<_>>()?,
            stats: table.read("stats", |stats| Expected::read(stats, STATS, timezone))?,
            place: table.place,
        })
    }
}

impl TestEvent {
    fn read(item: &Item, number: usize, timezone: &TimeZone) -> Checked<Self> {
        let mut table = item.clone().into_table()?;
        let at = table.read("at", |at| Moment::read(at, timezone))?;
        let received = table.read("received", |received| Moment::read(received, timezone))?;
        let (mut fields, place) = (table.values(), table.place.clone());
        if fields.get("topic").is_some() && fields.get("type").is_none() {
            table
                .only(&["topic", "payload", "payload_hex", "retain"])?
                .require("topic", Item::text)?;
            let (Some(received), None) = (received.or(at), received.and(at)) else {
                return Err(
                    place.error("a message needs one time, its arrival: write \"received\"")
                );
            };
            return Ok(Self { place, at: None, received: Some(received), fields });
        }
        if at.is_some() && fields.get("time").is_some() {
            return Err(place.error("\"at\" and \"time\" both give the event's time; keep one"));
        }
        if fields.get("id").is_none() {
            fields.insert("id", format!("e{number}"));
        }
        Ok(Self { place, at, received, fields })
    }
}

impl Expected {
    fn read(item: &Item, known: &[&str], timezone: &TimeZone) -> Checked<Self> {
        let mut table = item.table(known)?;
        let at = table.read("at", |at| Moment::read(at, timezone))?;
        Ok(Self { at, fields: table.values(), place: table.place })
    }
}

impl Moment {
    /// Where seconds and durations count from: Monday 2026-01-05T00:00:00Z.
    pub const ZERO: Time = Time::from_secs(1_767_571_200);

    fn read(item: &Item, timezone: &TimeZone) -> Checked<Self> {
        let after = |span, notation| Self { time: Self::ZERO + span, notation };
        let moment = match item.value() {
            Value::Number(seconds) => {
                Duration::rounded(seconds.as_f64() * 1e6).map(|span| after(span, Notation::Seconds))
            }
            Value::Text(text) => match text.parse() {
                Ok(span) => Some(after(span, Notation::Duration)),
                Err(_) => date(&text, timezone).map(|time| Self { time, notation: Notation::Date }),
            },
            _ => None,
        };
        let on_calendar = |moment: &Self| Time::from(moment.time.timestamp()) == moment.time;
        moment.filter(on_calendar).ok_or_else(|| {
            item.mismatch("a time such as 90 (seconds), \"1m30s\" or 2026-01-05T08:00:00Z")
        })
    }
}

/// One without an offset is in the site's zone.
fn date(text: &str, timezone: &TimeZone) -> Option<Time> {
    let local = || timezone.to_timestamp(text.parse::<civil::DateTime>()?);
    text.parse::<Timestamp>().or_else(|_| local()).ok().map(Time::from)
}
