//! Functions on positions and zones.

use crate::{Position, Section, Site, Text, Value};

/// The position that a value is, or that an event has.
fn position(value: &Value) -> Option<Position> {
    Position::from_value(value).or_else(|| Position::from_value(&value.member("position")))
}

pub(super) fn distance(from: &Value, to: &Value) -> Option<f64> {
    position(from)?.distance(&position(to)?)
}

pub(super) fn heading(from: &Value, to: &Value) -> Option<f64> {
    position(from)?.heading(&position(to)?)
}

pub(super) fn speed(from: &Value, to: &Value) -> Option<f64> {
    let (Value::Time(start), Value::Time(end)) = (from.member("time"), to.member("time")) else {
        return None;
    };
    Some(distance(from, to)? / (end - start).abs().secs())
}

/// A zone and then its ancestors. A site model has no circle of parents.
pub(super) fn outwards<'a>(zone: &str, site: &'a dyn Site) -> impl Iterator<Item = Text> + use<'a> {
    std::iter::successors(Some(Text::from(zone)), |zone| {
        site.attribute(Section::Zones, zone, "parent").to_text()
    })
}

pub(super) fn adjacent(one: &str, other: &str, site: &dyn Site) -> bool {
    let names = |zone: &str, neighbour: &str| {
        site.attribute(Section::Zones, zone, "adjacent")
            .as_list()
            .is_some_and(|list| list.contains(&neighbour.into()))
    };
    names(one, other) || names(other, one)
}

pub(super) fn enclosing(zone: &str, kind: &Value, site: &dyn Site) -> Option<Text> {
    outwards(zone, site)
        .find(|zone| !kind.is_null() && site.attribute(Section::Zones, zone, "kind").equals(kind))
}
