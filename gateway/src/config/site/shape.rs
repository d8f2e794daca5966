//! The shape of a zone: how it is written, and what it holds.

use std::f64::consts::{FRAC_PI_2, PI};

use weir_expr::{EARTH_RADIUS, Frame};

use super::boxes::Bounds;
use super::polygon::{ON_EDGE, Polygon};
use crate::config::{Checked, Item, Place, Table};
use crate::model::Position;

/// Room for any map projection. Much further out, rounding would pass [`ON_EDGE`].
const MOST_METRES: f64 = 1e8;

const POINT: &str = "a point is [x, y] or { x, y } in metres, or { lat, lon } in degrees";

/// A part of the ground, at any height.
#[derive(Debug)]
pub enum Shape {
    Polygon(Polygon),
    Circle { centre: Position, radius: f64 },
}

impl Shape {
    /// Takes a zone's `polygon` or `circle` out of its table, with where it is written.
    pub fn read(zone: &mut Table) -> Checked<Option<(Self, Place)>> {
        match (zone.take("polygon"), zone.take("circle")) {
            (Some(_), Some(circle)) => {
                Err(circle.place.error("a zone has one shape: a polygon or a circle, not both"))
            }
            (Some(polygon), None) => Ok(Some((read_polygon(&polygon)?, polygon.place))),
            (None, Some(circle)) => Ok(Some((read_circle(&circle)?, circle.place))),
            (None, None) => Ok(None),
        }
    }

    pub fn frame(&self) -> Frame {
        match self {
            Self::Polygon(polygon) => polygon.frame,
            Self::Circle { centre, .. } => centre.frame,
        }
    }

    /// Whether a position is inside it or on its edge.
    pub fn holds(&self, position: &Position) -> bool {
        match self {
            Self::Polygon(polygon) => polygon.frame == position.frame && polygon.holds(position),
            Self::Circle { centre, radius } => {
                centre.distance(position).is_some_and(|distance| distance <= radius + ON_EDGE)
            }
        }
    }

    /// Metres to its edge, and 0 for what it holds. None for a position of the other frame.
    pub fn distance(&self, position: &Position) -> Option<f64> {
        match self {
            _ if self.frame() != position.frame => None,
            _ if self.holds(position) => Some(0.0),
            Self::Polygon(polygon) => Some(polygon.distance_to_edge(position)),
            Self::Circle { centre, radius } => Some(centre.distance(position)? - radius),
        }
    }

    /// Square metres.
    pub fn area(&self) -> f64 {
        match self {
            Self::Polygon(polygon) => polygon.area(),
            Self::Circle { centre, radius } if centre.frame == Frame::Planar => PI * radius.powi(2),
            Self::Circle { radius, .. } => {
                let chord = 2.0 * EARTH_RADIUS * (radius / EARTH_RADIUS / 2.0).min(FRAC_PI_2).sin();
                PI * chord.powi(2)
            }
        }
    }

    /// Boxes that cover all that it holds: two, if it lies across the date line.
    pub fn cover(&self) -> Vec<Bounds> {
        let bounds = match self {
            Self::Polygon(polygon) => polygon.bounds,
            Self::Circle { centre, radius } => circle_bounds(centre, radius + 2.0 * ON_EDGE),
        };
        if self.frame() == Frame::Planar {
            return vec![bounds];
        }
        let Bounds { low: [west, south], high: [east, north] } = bounds;
        let turned = |by: f64| Bounds { low: [west + by, south], high: [east + by, north] };
        let on_the_map = |part: &Bounds| part.low[0] <= 180.0 && part.high[0] >= -180.0;
        [-360.0, 0.0, 360.0].map(turned).into_iter().filter(on_the_map).collect()
    }
}

/// Refuses a frame that is not that of `whose`.
pub fn same_frame(place: &Place, frame: Frame, whose: &str, theirs: Frame) -> Checked<()> {
    let name = |frame| match frame {
        Frame::Planar => "planar (x, y)",
        Frame::Geographic => "geographic (lat, lon)",
    };
    if frame == theirs {
        return Ok(());
    }
    let (this, that) = (name(frame), name(theirs));
    Err(place.error(format!("mixed coordinates: this is {this}, but {whose} is {that}")))
}

fn circle_bounds(centre: &Position, radius: f64) -> Bounds {
    let Position { frame, x, y, .. } = *centre;
    let angle = radius / EARTH_RADIUS;
    let (across, up) = match frame {
        Frame::Planar => (radius, radius),
        // Around a pole there is every longitude.
        Frame::Geographic if y.abs() + angle.to_degrees() >= 90.0 => (180.0, angle.to_degrees()),
        Frame::Geographic => {
            ((angle.sin() / y.to_radians().cos()).min(1.0).asin().to_degrees(), angle.to_degrees())
        }
    };
    Bounds { low: [x - across, y - up], high: [x + across, y + up] }
}

fn read_polygon(polygon: &Item) -> Checked<Shape> {
    let mut frame = None;
    let points = polygon.each(|item| {
        let point = read_point(item)?;
        same_frame(&item.place, point.frame, "the first point", *frame.get_or_insert(point.frame))?;
        Ok([point.x, point.y])
    })?;
    Polygon::new(frame.unwrap_or(Frame::Planar), &points)
        .map(Shape::Polygon)
        .map_err(|flaw| polygon.place.error(flaw))
}

fn read_point(point: &Item) -> Checked<Position> {
    match point.items() {
        [x, y] => Ok(Position { frame: Frame::Planar, x: metres(x)?, y: metres(y)?, z: None }),
        _ if point.value().as_map().is_some() => {
            coordinates(&mut point.table(&["x", "y", "lat", "lon"])?)
        }
        _ => Err(point.place.error(POINT)),
    }
}

fn read_circle(circle: &Item) -> Checked<Shape> {
    let mut table = circle.table(&["x", "y", "lat", "lon", "radius"])?;
    let radius = table.require("radius", |radius| {
        Some(metres(radius)?)
            .filter(|metres| *metres > 0.0)
            .ok_or_else(|| radius.mismatch("a number of metres above 0"))
    })?;
    Ok(Shape::Circle { centre: coordinates(&mut table)?, radius })
}

fn coordinates(table: &mut Table) -> Checked<Position> {
    let frame = frame_of(table)?;
    let (x, y) = match frame {
        Frame::Planar => (table.require("x", metres)?, table.require("y", metres)?),
        Frame::Geographic => (
            table.require("lon", |lon| within(lon, 180.0, "degrees"))?,
            table.require("lat", |lat| within(lat, 90.0, "degrees"))?,
        ),
    };
    Ok(Position { frame, x, y, z: None })
}

/// The frame that the keys of a point belong to.
pub fn frame_of(point: &Table) -> Checked<Frame> {
    let has = |keys: [&str; 2]| point.entries.iter().any(|entry| keys.contains(&&*entry.name));
    match (has(["x", "y"]), has(["lat", "lon"])) {
        (true, true) => Err(point.place.error(
            "mixed coordinates: a point is planar (x, y) or geographic (lat, lon), not both",
        )),
        (false, true) => Ok(Frame::Geographic),
        (_, false) => Ok(Frame::Planar),
    }
}

fn metres(item: &Item) -> Checked<f64> {
    within(item, MOST_METRES, "metres")
}

fn within(item: &Item, most: f64, unit: &str) -> Checked<f64> {
    Some(item.number()?)
        .filter(|number| number.abs() <= most)
        .ok_or_else(|| item.mismatch(&format!("{unit} from -{most} to {most}")))
}
