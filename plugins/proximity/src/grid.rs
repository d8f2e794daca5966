//! The spatial index: a sparse grid, in which a move and a search take the same time at any size.
//!
//! A geographic position is a point on a sphere in space, where neither a pole nor the date line is
//! special and no two points are further apart than over the ground. Height is left out, since it
//! counts only if both positions have one.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use smallvec::SmallVec;
use weir_sdk::expr::{EARTH_RADIUS, Frame};

use crate::tag::{Slot, Tag};

/// Metres added to the reach, to cover the rounding of a point on the sphere.
const SLACK: f64 = 1e-6;

/// The hash of a key, and a cube.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell(u64, [i64; 3]);

pub struct Grid {
    /// Half the side of a cell, so that a search covers two cells each way.
    reach: f64,
    cells: HashMap<Cell, SmallVec<[Slot; 2]>, FixedState>,
}

impl Grid {
    pub fn new(reach: f64) -> Self {
        Self { reach: reach + SLACK, cells: HashMap::default() }
    }

    pub fn cell(&self, tag: &Tag) -> Cell {
        Cell(FixedState::default().hash_one(&tag.key), point(tag).map(|at| self.step(at)))
    }

    pub fn insert(&mut self, cell: Cell, slot: Slot) {
        self.cells.entry(cell).or_default().push(slot);
    }

    pub fn remove(&mut self, cell: Cell, slot: Slot) {
        let Some(slots) = self.cells.get_mut(&cell) else { return };
        if let Some(index) = slots.iter().position(|other| *other == slot) {
            slots.swap_remove(index);
        }
        if slots.is_empty() {
            self.cells.remove(&cell);
        }
    }

    /// The cells that hold all that may be within reach of a tag, in no order.
    pub fn around(&self, tag: &Tag) -> SmallVec<[&[Slot]; 8]> {
        let key = FixedState::default().hash_one(&tag.key);
        let [xs, ys, zs] =
            point(tag).map(|at| self.step(at - self.reach)..=self.step(at + self.reach));
        let zs = if tag.position.frame == Frame::Planar { 0..=0 } else { zs };
        let mut found = SmallVec::new();
        for x in xs {
            for y in ys.clone() {
                let cells = zs.clone().filter_map(|z| self.cells.get(&Cell(key, [x, y, z])));
                found.extend(cells.map(SmallVec::as_slice));
            }
        }
        found
    }

    fn step(&self, metres: f64) -> i64 {
        (metres / self.reach / 2.0).floor() as i64
    }
}

fn point(Tag { position, .. }: &Tag) -> [f64; 3] {
    match position.frame {
        Frame::Planar => [position.x, position.y, 0.0],
        Frame::Geographic => {
            let (up, out) = position.y.to_radians().sin_cos();
            let (east, ahead) = position.x.to_radians().sin_cos();
            [out * ahead, out * east, up].map(|part| part * EARTH_RADIUS)
        }
    }
}
