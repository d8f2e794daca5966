//! A simple polygon, on a plan or on the Earth. As in GeoJSON, a geographic edge is straight in
//! longitude and latitude. It goes the short way round, so it may cross the date line.

use weir_expr::{EARTH_RADIUS, Frame};

use super::boxes::{Bounds, Boxes, Point};
use crate::model::Position;

/// So many metres from an edge is on it: far above rounding, and far below what a sensor can tell.
pub const ON_EDGE: f64 = 1e-6;

/// Long edges side by side defeat any index of boxes, so the check for crossings needs a limit.
const MOST_POINTS: usize = 10_000;

/// Why some points are no polygon.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("the polygon has {0} points, and the limit is {MOST_POINTS}; simplify it")]
    TooManyPoints(usize),
    #[error("the polygon has no area; it needs three points that are not on one line")]
    NoArea,
    #[error("the polygon goes all the way round a pole or the Earth; use a circle, or two zones")]
    Encircles,
    #[error(
        "the polygon crosses itself: the edges that start at its points {} and {} meet; list the \
         points in order along the outline", .0 + 1, .1 + 1
    )]
    CrossesItself(usize, usize),
}

#[derive(Debug)]
pub struct Polygon {
    pub frame: Frame,
    /// The first is also the last. Longitudes run on past ±180, so that no edge jumps.
    corners: Vec<Point>,
    edges: Boxes,
    pub bounds: Bounds,
}

#[derive(Clone, Copy)]
struct Edge(Point, Point);

impl Polygon {
    /// The points may go either way round, and the first may be repeated at the end.
    pub fn new(frame: Frame, points: &[Point]) -> Result<Self, Flaw> {
        if points.len() > MOST_POINTS {
            return Err(Flaw::TooManyPoints(points.len()));
        }
        let slack = slack(frame);
        let (written_at, corners): (Vec<usize>, Vec<Point>) =
            ring(frame, points).into_iter().unzip();
        let bounds = Bounds::around(corners.iter().copied(), slack);
        if frame == Frame::Geographic && bounds.span(0) >= 360.0 {
            return Err(Flaw::Encircles);
        }
        if on_one_line(&corners, slack) {
            return Err(Flaw::NoArea);
        }
        let edges =
            Boxes::new(corners.windows(2).map(|ends| Bounds::around([ends[0], ends[1]], slack)));
        let polygon = Self { frame, corners, edges, bounds };
        match polygon.crossing() {
            Some((one, other)) => Err(Flaw::CrossesItself(written_at[one], written_at[other])),
            None => Ok(polygon),
        }
    }

    /// Whether a position of its frame is inside it or on its edge.
    pub fn holds(&self, position: &Position) -> bool {
        let (point, slack) = (self.near(position), slack(self.frame));
        let eastwards = Bounds { low: point, high: [f64::INFINITY, point[1]] };
        let mut inside = false;
        for edge in self.edges.meeting(eastwards).map(|index| self.edge(index)) {
            if same(edge.nearest(point, 1.0), point, slack) {
                return true;
            }
            inside ^= edge.passes_east_of(point);
        }
        inside
    }

    /// Metres from a position of its frame to the nearest edge.
    pub fn distance_to_edge(&self, position: &Position) -> f64 {
        let point = self.near(position);
        let squeeze = match self.frame {
            Frame::Planar => 1.0,
            Frame::Geographic => position.y.to_radians().cos(),
        };
        let distance = |edge: Edge| {
            let [x, y] = edge.nearest(point, squeeze);
            position.distance(&Position { frame: self.frame, x, y, z: None })
        };
        self.all_edges().filter_map(distance).fold(f64::INFINITY, f64::min)
    }

    /// Square metres, summed over the strips between each edge and the level of the first corner.
    pub fn area(&self) -> f64 {
        let base = self.corners[0][1];
        let strip = |Edge(from, to)| {
            let (width, level) = (to[0] - from[0], from[1].midpoint(to[1]));
            match self.frame {
                Frame::Planar => width * (level - base),
                Frame::Geographic => {
                    let height = level.to_radians().sin() - base.to_radians().sin();
                    width.to_radians() * height * EARTH_RADIUS.powi(2)
                }
            }
        };
        self.all_edges().map(strip).sum::<f64>().abs()
    }

    /// The position, on the polygon's side of the date line.
    fn near(&self, position: &Position) -> Point {
        beside(self.frame, [position.x, position.y], self.bounds.middle()[0])
    }

    fn edge(&self, index: usize) -> Edge {
        Edge(self.corners[index], self.corners[index + 1])
    }

    fn all_edges(&self) -> impl Iterator<Item = Edge> {
        (0..self.corners.len() - 1).map(|index| self.edge(index))
    }

    /// The first two edges that meet, though they are not neighbours.
    fn crossing(&self) -> Option<(usize, usize)> {
        let (last, slack) = (self.corners.len() - 2, slack(self.frame));
        self.all_edges().enumerate().find_map(|(index, edge)| {
            let meets = |other: Edge| edge.parts(other, slack) && other.parts(edge, slack);
            let others = self.edges.meeting(Bounds::around([edge.0, edge.1], 0.0));
            let strangers =
                others.filter(|other| *other > index + 1 && (index, *other) != (0, last));
            Some((index, strangers.filter(|other| meets(self.edge(*other))).min()?))
        })
    }
}

impl Edge {
    /// Its point nearest to `point`, where a step east counts `squeeze` times a step north.
    fn nearest(self, point: Point, squeeze: f64) -> Point {
        let (along, towards) = (minus(self.1, self.0), minus(point, self.0));
        let dot = |other: Point| along[0] * other[0] * squeeze * squeeze + along[1] * other[1];
        let share = (dot(towards) / dot(along)).clamp(0.0, 1.0);
        [0, 1].map(|axis| self.0[axis] + share * along[axis])
    }

    /// An end that is level with the point counts as below it, so a corner is passed once.
    fn passes_east_of(self, point: Point) -> bool {
        let rises = self.1[1] > point[1];
        (self.0[1] > point[1]) != rises && (self.offset(point) > 0.0) == rises
    }

    /// How far a point is to the left of its line.
    fn offset(self, point: Point) -> f64 {
        let (along, towards) = (minus(self.1, self.0), minus(point, self.0));
        (along[0] * towards[1] - along[1] * towards[0]) / length(along)
    }

    /// Whether its line touches the other edge, or runs between its ends.
    fn parts(self, other: Self, slack: f64) -> bool {
        let (from, to) = (self.offset(other.0), self.offset(other.1));
        from.min(to) <= slack && from.max(to) >= -slack
    }
}

/// [`ON_EDGE`] in the units of a frame.
fn slack(frame: Frame) -> f64 {
    match frame {
        Frame::Planar => ON_EDGE,
        Frame::Geographic => (ON_EDGE / EARTH_RADIUS).to_degrees(),
    }
}

/// The corners from the first round to the first again, each with its place among the points.
fn ring(frame: Frame, points: &[Point]) -> Vec<(usize, Point)> {
    let mut ring: Vec<(usize, Point)> = Vec::new();
    for (index, point) in points.iter().chain(points.first()).enumerate() {
        let previous = ring.last().map(|(_, corner)| *corner);
        let corner = previous.map_or(*point, |previous| beside(frame, *point, previous[0]));
        if previous.is_none_or(|previous| !same(previous, corner, slack(frame))) {
            ring.push((index, corner));
        }
    }
    // Closed by a point that only nearly repeats the first, it would have a crack.
    if let [(_, first), .., (_, last)] = &mut ring[..]
        && same(*first, *last, slack(frame))
    {
        *last = *first;
    }
    ring
}

/// The same point, with a longitude that is within half a turn of `x`.
fn beside(frame: Frame, point: Point, x: f64) -> Point {
    match frame {
        Frame::Planar => point,
        Frame::Geographic => [point[0] + 360.0 * ((x - point[0]) / 360.0).round(), point[1]],
    }
}

fn on_one_line(corners: &[Point], slack: f64) -> bool {
    let [first, _, _, _, ..] = *corners else { return true };
    let reach = |corner: &&Point| length(minus(**corner, first));
    let furthest = corners.iter().max_by(|one, other| reach(one).total_cmp(&reach(other)));
    let line = Edge(first, *furthest.unwrap_or(&first));
    corners.iter().all(|corner| line.offset(*corner).abs() <= slack)
}

fn same(one: Point, other: Point, slack: f64) -> bool {
    length(minus(one, other)) <= slack
}

fn minus(to: Point, from: Point) -> Point {
    [to[0] - from[0], to[1] - from[1]]
}

fn length([x, y]: Point) -> f64 {
    (x * x + y * y).sqrt()
}
