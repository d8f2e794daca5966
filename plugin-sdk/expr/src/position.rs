//! Where something is, on a floor plan or on the Earth.

use serde::{Deserialize, Serialize};

use crate::{Map, Value};

/// The Earth's mean radius in metres.
pub const EARTH_RADIUS: f64 = 6_371_008.8;

/// What a position's coordinates measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// Metres on a plan whose north is +y.
    Planar,
    /// Degrees of longitude and latitude.
    Geographic,
}

/// A point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// What `x` and `y` measure.
    pub frame: Frame,
    /// Metres east, or the longitude.
    pub x: f64,
    /// Metres north, or the latitude.
    pub y: f64,
    /// Metres up.
    pub z: Option<f64>,
}

impl Position {
    /// Reads `{x, y, z?}` or `{lat, lon, z?}`.
    pub fn from_value(value: &Value) -> Option<Self> {
        let map = value.as_map()?;
        let part = |name| map.get(name).and_then(Value::as_f64);
        let z = part("z");
        if let (Some(x), Some(y)) = (part("x"), part("y")) {
            return Some(Self { frame: Frame::Planar, x, y, z });
        }
        let (x, y) = (part("lon")?, part("lat")?);
        (x.abs() <= 180.0 && y.abs() <= 90.0).then_some(Self { frame: Frame::Geographic, x, y, z })
    }

    /// Metres to another position of the same frame. Height counts if both have one.
    pub fn distance(&self, other: &Self) -> Option<f64> {
        let level = match (self.frame, other.frame) {
            (Frame::Planar, Frame::Planar) => (other.x - self.x).hypot(other.y - self.y),
            (Frame::Geographic, Frame::Geographic) => {
                let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
                let across = self.y.to_radians().cos() * other.y.to_radians().cos();
                let angle = haversine(other.y - self.y) + across * haversine(other.x - self.x);
                2.0 * EARTH_RADIUS * angle.sqrt().min(1.0).asin()
            }
            _ => return None,
        };
        Some(self.z.zip(other.z).map_or(level, |(from, to)| level.hypot(to - from)))
    }

    /// Degrees clockwise from north towards another position. Standing still has no heading.
    pub fn heading(&self, other: &Self) -> Option<f64> {
        if self.frame != other.frame || (self.x, self.y) == (other.x, other.y) {
            return None;
        }
        let (east, north) = match self.frame {
            Frame::Planar => (other.x - self.x, other.y - self.y),
            Frame::Geographic => {
                let (from, to, across) =
                    (self.y.to_radians(), other.y.to_radians(), (other.x - self.x).to_radians());
                (
                    across.sin() * to.cos(),
                    from.cos() * to.sin() - from.sin() * to.cos() * across.cos(),
                )
            }
        };
        Some((east.atan2(north).to_degrees() + 360.0) % 360.0)
    }
}

impl From<Position> for Value {
    fn from(Position { frame, x, y, z }: Position) -> Self {
        let level = match frame {
            Frame::Planar => [("x", x), ("y", y)],
            Frame::Geographic => [("lat", y), ("lon", x)],
        };
        level.into_iter().chain(z.map(|z| ("z", z))).collect::<Map>().into()
    }
}
