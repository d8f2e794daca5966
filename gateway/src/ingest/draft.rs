//! An event as a message gives it, and how it is completed from the site model and the clock.

mod dating;
mod relayed;

use jiff::tz::TimeZone;
use weir_expr::Field;

use self::dating::{Dated, date};
pub use self::relayed::Relayed;
use super::{json, read_time};
use crate::config::{SiteModel, Stability};
use crate::model::{
    Duration, Event, Input, Map, Origin, Position, Postmark, RecordId, Text, Time, Value,
    is_reserved,
};

/// The fields of an event, not yet checked.
#[derive(Debug, Default)]
pub struct Draft {
    fields: [Value; Field::ALL.len()],
    /// Keys that stood beside the fields.
    pub(super) flat: Vec<(Text, Value)>,
    pub(super) timezone: Option<TimeZone>,
    pub(super) alarm: bool,
    /// The probe, channel or relay of its source that it is about.
    pub(super) part: Option<Text>,
    relayed: Option<Box<Relayed>>,
}

/// How an event came in.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    /// Its record.
    pub record: RecordId,
    /// Its source, if it names none.
    pub topic: &'a Text,
    /// When it came.
    pub received: Received<'a>,
}

/// When an event came in.
#[derive(Clone, Copy, Debug)]
pub enum Received<'a> {
    /// At this time.
    At(Time),
    /// At this time by the clock of a live gateway, which may not have been wall time.
    Live(Time, &'a Postmark),
    /// A file does not say. It came at its own time or at the greatest so far, whichever is later.
    After(Option<Time>),
}

/// An event that passed its checks.
#[derive(Debug)]
pub struct Accepted {
    /// The event.
    pub input: Input,
    /// When it came.
    pub received: Time,
    /// How far its device's clock was ahead, if its time had to be replaced.
    pub wrong_clock: Option<Duration>,
    /// Whose output it is, if that of a child.
    pub relayed: Option<Box<Relayed>>,
}

impl Draft {
    /// Sets a field, or else a key of `data`.
    #[inline(always)]
    pub fn set(&mut self, name: &str, value: Value) {
        match Field::named(name) {
            Some(field) => self.set_field(field, value),
            None => self.flat.push((json::text(name), value)),
        }
    }

    #[inline]
    pub(super) fn set_field(&mut self, field: Field, value: Value) {
        self.fields[field as usize] = value;
    }

    pub(super) fn field(&self, field: Field) -> &Value {
        &self.fields[field as usize]
    }

    /// Whether it gives a time, and that is none.
    pub(super) fn has_unreadable_time(&self, site: &SiteModel) -> bool {
        let time = self.field(Field::Time);
        !is_blank(time) && read_time(time, &site.timezone, None).is_err()
    }

    pub(super) fn has_type(&self) -> bool {
        !self.fields[Field::Type as usize].is_null()
    }

    /// The draft of an event that is written in the gateway's own form.
    pub fn from_value(value: &Value) -> Result<Self, String> {
        let map = value.as_map().ok_or("an event is an object, such as {\"type\": \"smoke\"}")?;
        let mut draft = Self::default();
        map.iter().for_each(|(name, value)| draft.set(name, value.clone()));
        Ok(draft)
    }

    /// The same of its device, and not of one probe or channel.
    pub fn of_whole_device(self) -> Self {
        Self { part: None, ..self }
    }

    /// Takes the fields and the keys of `data` that it lacks from another, and all else too.
    pub(super) fn fill_in(&mut self, mut other: Self) {
        let mut data = self.data();
        for (key, value) in other.data() {
            if data.get(&key).is_none() {
                data.insert(key, value);
            }
        }
        self.set_field(Field::Data, data.into());
        for (own, given) in self.fields.iter_mut().zip(other.fields) {
            if is_blank(own) {
                *own = given;
            }
        }
        (self.timezone, self.alarm, self.part) = (other.timezone, other.alarm, other.part);
    }

    /// Checks the fields, and fills in those that are missing.
    pub(super) fn complete(
        &mut self,
        arrival: Arrival,
        site: &SiteModel,
        stability: &Stability,
    ) -> Result<Accepted, String> {
        let relayed = self.relayed.take();
        let kind = match trimmed(self.take(Field::Type)) {
            Value::Text(kind) if is_reserved(&kind) && relayed.is_none() => {
                return Err(
                    "only the gateway and its children make events of the types context.*, \
                            alert.* and weir.*"
                        .to_owned(),
                );
            }
            Value::Text(kind) if !kind.is_empty() => kind,
            Value::Null | Value::Text(_) => return Err("the event has no \"type\"".to_owned()),
            _ => return Err("\"type\" must be text".to_owned()),
        };
        let mut source = self.name(Field::Source)?.unwrap_or_else(|| arrival.topic.clone());
        // A child has already corrected the times of its devices, and placed them.
        let mut device = site.device(&source).filter(|_| relayed.is_none());
        if let Some(part) = &self.part {
            source = [source.as_str(), "/", part].into_iter().collect();
            device = site.device(&source).or(device);
        }
        let own_time = match self.take(Field::Time) {
            _ if device.is_some_and(|device| device.ignores_clock)
                && !matches!(arrival.received, Received::After(_)) =>
            {
                None
            }
            time if is_blank(&time) => None,
            time => Some(read_time(
                &time,
                self.timezone.as_ref().unwrap_or(&site.timezone),
                arrival.received.known(),
            )?),
        };
        let corrected =
            own_time.map(|time| time + device.map_or(Duration::ZERO, |device| device.clock_offset));
        let (received, postmark) = match arrival.received {
            Received::At(time) => (time, &Postmark::BLANK),
            Received::Live(time, postmark) => (time, postmark),
            Received::After(clock) => {
                let time = clock.max(corrected);
                let time =
                    time.ok_or("the event has no \"time\", and no line before it has one")?;
                (time, &Postmark::BLANK)
            }
        };
        let claimed = corrected.filter(|_| !device.is_some_and(|device| device.ignores_clock));
        let Dated { time, wrong_clock } = date(claimed, received, postmark, stability);

        let mut data = self.data();
        if claimed.is_some_and(|claimed| claimed != time) {
            data.insert("device_time", own_time);
        }
        let own_position = self.position()?;
        let implied_zone = || match &own_position {
            Some(position) => site.zone_at(position).cloned(),
            None => device?.zone.clone(),
        };
        let event = Event {
            id: self.name(Field::Id)?.unwrap_or_default(),
            kind,
            time,
            subject: self
                .name(Field::Subject)?
                .map(|subject| site.owner(&subject).cloned().unwrap_or(subject)),
            zone: self.name(Field::Zone)?.or_else(implied_zone),
            position: own_position.or_else(|| device?.position),
            causes: self.causes()?,
            causes_omitted: relayed.as_ref().map_or(0, |it| it.causes_omitted),
            source,
            data,
            late: false,
            uncertain: relayed.as_ref().is_some_and(|it| it.uncertain),
            origin: Origin::Input { received, record: arrival.record.0 },
        };
        let input = Input {
            event: event.into(),
            alarm: self.alarm || device.is_some_and(|device| device.alarms),
        };
        Ok(Accepted { input, received, wrong_clock, relayed })
    }

    #[inline]
    fn take(&mut self, field: Field) -> Value {
        std::mem::take(&mut self.fields[field as usize])
    }

    #[inline(always)]
    fn name(&mut self, field: Field) -> Result<Option<Text>, String> {
        match &self.fields[field as usize] {
            Value::Null => Ok(None),
            Value::Text(text) => Ok((!text.is_empty()).then(|| text.clone())),
            other => name_of(other, field),
        }
    }

    /// A receiver with no fix sends null coordinates, and that must not cost its alarm.
    fn position(&mut self) -> Result<Option<Position>, String> {
        let value = self.take(Field::Position);
        let no_fix = || {
            value.as_map().is_some_and(|parts| {
                parts.is_empty() || parts.iter().any(|(_, part)| part.is_null())
            })
        };
        match Position::from_value(&value) {
            None if !value.is_null() && !no_fix() => Err("\"position\" must be {x, y} in metres or {lat, lon} in degrees; any other kind belongs in \"data\"".to_owned()),
            position => Ok(position),
        }
    }

    fn causes(&mut self) -> Result<Vec<Text>, String> {
        let id = |value: &Value| {
            value.to_text().filter(|_| matches!(value, Value::Text(_) | Value::Number(_)))
        };
        match self.take(Field::Causes) {
            Value::Null => Some(Vec::new()),
            Value::List(ids) => ids.iter().map(id).collect(),
            single => id(&single).map(|id| vec![id]),
        }
        .ok_or_else(|| "\"causes\" must be a list of ids".to_owned())
    }

    /// A key in `data` wins over a flat one.
    pub(super) fn data(&mut self) -> Map {
        let mut entries = std::mem::take(&mut self.flat);
        match self.take(Field::Data) {
            Value::Null => {}
            Value::Map(data) if entries.is_empty() => return std::sync::Arc::unwrap_or_clone(data),
            Value::Map(data) => entries.extend(std::sync::Arc::unwrap_or_clone(data)),
            other => entries.push(("value".into(), other)),
        }
        entries.into()
    }
}

#[inline]
fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

fn name_of(value: &Value, field: Field) -> Result<Option<Text>, String> {
    match value {
        Value::Bool(_) | Value::List(_) | Value::Map(_) => {
            Err(format!("{:?} must be text or a number", field.name()))
        }
        other => Ok(other.to_text()),
    }
}

/// Padding would make a type that looks right and that no rule hears.
#[inline]
fn trimmed(value: Value) -> Value {
    match value {
        Value::Text(text) if text.trim().len() < text.len() => text.trim().into(),
        other => other,
    }
}

impl Received<'_> {
    fn known(self) -> Option<Time> {
        match self {
            Self::At(time) => Some(time),
            Self::Live(time, postmark) => Some(time + postmark.lag + postmark.skew),
            Self::After(clock) => clock,
        }
    }
}
