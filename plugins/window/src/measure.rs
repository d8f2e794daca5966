//! The aggregates of a rule: what they need of each event, and how they are read off a window.

use weir_sdk::expr::{
    Aggregate, AggregateKind, Event, EventScope, Expr, Field, Frame, NoSite, Position, Section,
    Text, did_you_mean,
};
use weir_sdk::{Duration, Fields, Host, Input, SettingError, Stamped, Value};

use crate::contents::Contents;
use crate::row::{Fix, Row};
use crate::summary::{Approach, Course, End, Extreme, Moments, Sum, Summary, Track, Unit};
use crate::tree::SLOTS;

/// Clockwise from north, 45° apart.
const COMPASS: [&str; 8] =
    ["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"];

#[derive(Default)]
pub struct Measures {
    /// Each as it is written. Its index is its slot in the trees.
    all: Vec<(Text, Measure)>,
    /// The arguments, which the gateway evaluates on each event.
    pub columns: Vec<String>,
    /// The zones that `moving` names, each with the setting in which it does.
    zones: Vec<(Text, &'static str)>,
    follows_positions: bool,
}

#[derive(Clone, Copy)]
enum Measure {
    /// `count()`.
    Events,
    /// An aggregate of the values in a column.
    Column(AggregateKind, usize),
    Percentile(usize, f64),
    /// `travelled()`, `speed()` or `heading()`.
    Track(AggregateKind),
    /// `moving`, with a heading.
    Course(f64),
    /// `moving`, with the index of a zone.
    Approach(usize),
}

impl Measures {
    /// Adds an aggregate that stands in the setting `key`.
    pub fn add(&mut self, aggregate: &Aggregate, key: &'static str) -> Result<(), SettingError> {
        let text = &aggregate.text;
        if self.all.iter().any(|(known, _)| known == text) {
            return Ok(());
        }
        if self.all.len() == SLOTS {
            return Err(SettingError::new(key, format!("a window has at most {SLOTS} aggregates")));
        }
        let wrong = |wanted: &str| SettingError::new(key, format!("`{text}` must {wanted}"));
        let measure = match (aggregate.kind, aggregate.arguments.as_slice()) {
            (AggregateKind::Count, []) => Measure::Events,
            (kind, []) => Measure::Track(kind),
            (AggregateKind::Moving, [direction]) => {
                self.direction(direction, key).ok_or_else(|| {
                    wrong("be given degrees, or a direction or zone in quotes, such as 'north'")
                })?
            }
            (kind, [argument]) => Measure::Column(kind, self.column(argument)),
            (_, [argument, .., percent]) => {
                let percent = constant(percent).as_f64().filter(|p| (0.0..=100.0).contains(p));
                let percent = percent.ok_or_else(|| wrong("end in a number from 0 to 100"))?;
                Measure::Percentile(self.column(argument), percent)
            }
        };
        self.follows_positions |=
            matches!(measure, Measure::Track(_) | Measure::Course(_) | Measure::Approach(_));
        self.all.push((text.clone(), measure));
        Ok(())
    }

    fn column(&mut self, argument: &Expr) -> usize {
        self.columns.iter().position(|known| known == argument.text()).unwrap_or_else(|| {
            self.columns.push(argument.text().to_owned());
            self.columns.len() - 1
        })
    }

    fn direction(&mut self, direction: &Expr, key: &'static str) -> Option<Measure> {
        match constant(direction) {
            Value::Number(degrees) => Some(Measure::Course(degrees.as_f64())),
            Value::Text(name) => Some(match COMPASS.iter().position(|point| name == *point) {
                Some(point) => Measure::Course(45.0 * point as f64),
                None => {
                    self.zones.push((name, key));
                    Measure::Approach(self.zones.len() - 1)
                }
            }),
            _ => None,
        }
    }

    /// Refuses a `moving` that could never be true.
    pub fn check_zones(&self, host: &dyn Host) -> Result<(), SettingError> {
        let has_shape = |zone: &str| {
            let origins = [Frame::Planar, Frame::Geographic].map(|frame| Position {
                frame,
                x: 0.0,
                y: 0.0,
                z: None,
            });
            origins.into_iter().any(|origin| host.distance_to_zone(origin, zone).is_some())
        };
        let Some((zone, key)) = self.zones.iter().find(|(zone, _)| !has_shape(zone)) else {
            return Ok(());
        };
        let known = host.names(Section::Zones);
        let message = if known.iter().any(|known| known == zone) {
            format!("the zone {zone:?} has no shape, so nothing can be moving towards it")
        } else {
            let hint = did_you_mean(zone, known.iter().map(String::as_str).chain(COMPASS));
            format!("moving() names {zone:?}, which is neither a direction nor a zone{hint}")
        };
        Err(SettingError::new(key, message))
    }

    pub fn fix(&self, event: &Input, host: &dyn Host) -> Option<Box<Fix>> {
        let position = self.follows_positions.then(|| event.field(Field::Position))?;
        let position = Position::from_value(&position)?;
        let distances = self.zones.iter().map(|(zone, _)| host.distance_to_zone(position, zone));
        Some(Box::new(Fix { position, distances: distances.collect() }))
    }

    /// The value of the aggregate that is written so.
    pub fn read(&self, text: &str, contents: &mut Contents) -> Value {
        let slot = self.all.iter().position(|(known, _)| known == text);
        slot.and_then(|slot| self.all[slot].1.read(slot, contents)).into()
    }
}

/// The value of an expression, or null if it depends on anything.
fn constant(expr: &Expr) -> Value {
    let fixed = expr.reads().is_empty() && expr.contexts().is_empty();
    fixed.then(|| expr.eval(&EventScope::new(&Event::default(), &NoSite))).into()
}

impl Measure {
    fn read(self, slot: usize, contents: &mut Contents) -> Option<Value> {
        Some(match self {
            Self::Events => contents.rows().len().into(),
            Self::Column(kind, column) => Column { contents, slot, column }.read(kind)?,
            Self::Percentile(column, percent) => contents.sorted(column).percentile(percent)?,
            Self::Track(kind) => {
                let of = |row: &Row| Some(Track::of(row.time(), row.fix.as_ref()?.position));
                let track = contents.summary(slot, of)?;
                match kind {
                    AggregateKind::Speed => track.speed().into(),
                    AggregateKind::Heading => track.heading().into(),
                    _ => track.metres.into(),
                }
            }
            Self::Course(heading) => {
                let of = |row: &Row| Some(Course::of((row.fix.as_ref()?.position, heading)));
                contents.summary(slot, of)?.is_moving().into()
            }
            Self::Approach(zone) => {
                let of = |row: &Row| Some(Approach::of(*row.fix.as_ref()?.distances.get(zone)?));
                contents.summary(slot, of)?.is_moving().into()
            }
        })
    }
}

/// One column of a window, as one aggregate reads it.
struct Column<'a> {
    contents: &'a mut Contents,
    slot: usize,
    column: usize,
}

impl Column<'_> {
    fn read(self, kind: AggregateKind) -> Option<Value> {
        let column = self.column;
        Some(match kind {
            AggregateKind::Count => self.count(|_| true).into(),
            AggregateKind::Any => (self.count(Value::is_true) > 0).into(),
            AggregateKind::All => (self.count(|value| !value.is_true()) == 0).into(),
            AggregateKind::CountDistinct => self.contents.distinct(column).count().into(),
            AggregateKind::First => self.summary(|value| Some(End::<false>(value.clone())))?.0,
            AggregateKind::Last => self.summary(|value| Some(End::<true>(value.clone())))?.0,
            AggregateKind::Min => self.summary(Extreme::<false>::of)?.value,
            AggregateKind::Max => self.summary(Extreme::<true>::of)?.value,
            AggregateKind::Sum => {
                self.sum().map_or(0.into(), |(unit, sum)| unit.value(sum.total()))
            }
            AggregateKind::Avg => self.sum().map(|(unit, sum)| unit.value(sum.mean()))?,
            AggregateKind::Stddev => {
                let (unit, moments) = self.amounts(|amount| Moments::of(amount, 0.0))?;
                unit.value(moments.deviation()?)
            }
            AggregateKind::Slope => {
                let point = |row: &Row| {
                    Some(Moments::of(row.time().micros() as f64, row.value(column).as_f64()?))
                };
                let second = Duration::from_secs(1).micros() as f64;
                self.contents.summary(self.slot, point)?.rise(second).into()
            }
            _ => {
                let values = self.contents.rows().iter().map(|row| row.value(column));
                values.filter(|value| !value.is_null()).cloned().collect()
            }
        })
    }

    /// A summary of the values that are not null.
    fn summary<S: Summary>(self, of: impl Fn(&Value) -> Option<S>) -> Option<S> {
        let Self { contents, slot, column } = self;
        contents.summary(slot, |row| Some(row.value(column)).filter(|v| !v.is_null()).and_then(&of))
    }

    fn count(self, counts: fn(&Value) -> bool) -> usize {
        self.summary(|value| counts(value).then_some(1)).unwrap_or(0)
    }

    fn amounts<S: Summary>(self, of: impl Fn(f64) -> S) -> Option<(Unit, S)> {
        self.summary(|value| Unit::read(value).map(|(unit, amount)| (unit, of(amount))))
    }

    fn sum(self) -> Option<(Unit, Sum)> {
        self.amounts(Sum::of)
    }
}
