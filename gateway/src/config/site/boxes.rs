//! A spatial index over boxes that never change: a tree in which each node bounds those below it.

/// Metres east and north, or degrees of longitude and latitude.
pub type Point = [f64; 2];

/// A rectangle along the axes, edges included.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

impl Bounds {
    /// The least that holds these points with a margin on each side.
    pub fn around(points: impl IntoIterator<Item = Point, IntoIter: Clone>, margin: f64) -> Self {
        let points = points.into_iter();
        let along = |axis: usize| points.clone().map(move |point| point[axis]);
        Self {
            low: [0, 1].map(|axis| along(axis).fold(f64::INFINITY, f64::min) - margin),
            high: [0, 1].map(|axis| along(axis).fold(f64::NEG_INFINITY, f64::max) + margin),
        }
    }

    pub fn span(&self, axis: usize) -> f64 {
        self.high[axis] - self.low[axis]
    }

    fn meets(&self, other: &Self) -> bool {
        (0..2).all(|axis| self.low[axis] <= other.high[axis] && other.low[axis] <= self.high[axis])
    }

    pub fn middle(&self) -> Point {
        [0, 1].map(|axis| self.low[axis].midpoint(self.high[axis]))
    }
}

/// Boxes, known by their place in the list that they came in. Each node precedes those below it.
#[derive(Debug)]
pub struct Boxes(Vec<Node>);

#[derive(Debug)]
struct Node {
    bounds: Bounds,
    /// How many nodes it makes with those below it.
    size: usize,
    /// The box that it is, if it is a leaf.
    leaf: Option<usize>,
}

impl Boxes {
    pub fn new(all: impl IntoIterator<Item = Bounds>) -> Self {
        let mut boxes = Self(Vec::new());
        boxes.grow(&mut all.into_iter().enumerate().collect::<Vec<_>>());
        boxes
    }

    /// Those that overlap or touch `bounds`, in no order.
    pub fn meeting(&self, bounds: Bounds) -> impl Iterator<Item = usize> {
        let mut next = 0;
        std::iter::from_fn(move || {
            loop {
                let node = self.0.get(next)?;
                let met = node.bounds.meets(&bounds);
                next += if met { 1 } else { node.size };
                if met && node.leaf.is_some() {
                    return node.leaf;
                }
            }
        })
    }

    /// Adds a tree of these boxes, halving them across the axis along which they are most spread.
    fn grow(&mut self, boxes: &mut [(usize, Bounds)]) {
        match *boxes {
            [] => {}
            [(index, bounds)] => self.0.push(Node { bounds, size: 1, leaf: Some(index) }),
            _ => {
                let corners = boxes.iter().flat_map(|(_, bounds)| [bounds.low, bounds.high]);
                let (bounds, size) = (Bounds::around(corners, 0.0), 2 * boxes.len() - 1);
                self.0.push(Node { bounds, size, leaf: None });

                let spread = Bounds::around(boxes.iter().map(|(_, bounds)| bounds.middle()), 0.0);
                let (axis, half) = (usize::from(spread.span(1) > spread.span(0)), boxes.len() / 2);
                boxes.select_nth_unstable_by(half, |(_, one), (_, other)| {
                    one.middle()[axis].total_cmp(&other.middle()[axis])
                });
                self.grow(&mut boxes[..half]);
                self.grow(&mut boxes[half..]);
            }
        }
    }
}
