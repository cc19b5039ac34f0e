//! Where a frame is kept, and what a peer wants to hold.

use std::collections::BTreeSet;

use goal_low::{FrameId, KingdomId};
use serde::{Deserialize, Serialize};

use crate::limits::{CELL, TOP_LEVEL};

/// A square of ground. One of each level holds four by four of the level below.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub(crate) level: u8,
    pub(crate) x: i32,
    pub(crate) z: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Place {
    Everywhere,
    /// Wherever the frame's kingdom is in view.
    Kingdom,
    Cell(Cell),
}

/// A rectangle of the smallest cells, with both its corners.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Area {
    min: [i32; 2],
    max: [i32; 2],
}

impl Cell {
    /// How many of the smallest cells lie along its side.
    fn span(self) -> i32 {
        1 << (2 * self.level.min(TOP_LEVEL))
    }

    pub(crate) fn side(self) -> f64 {
        CELL * f64::from(self.span())
    }

    pub(crate) fn area(self) -> Area {
        let min = [self.x, self.z].map(|at| at.saturating_mul(self.span()));
        Area { min, max: min.map(|at| at.saturating_add(self.span() - 1)) }
    }

    /// With all that its frames may stick out into. Those of the smallest cells are left to the view's margin.
    pub(crate) fn reach(self) -> Area {
        self.area().widened(self.span() / 2)
    }
}

impl Area {
    /// The cells within `radius` metres of a point, along each axis.
    pub(crate) fn around(point: [f64; 2], radius: f64) -> Self {
        let corner = |by: f64| point.map(|at| ((at + by) / CELL).floor() as i32);
        Self { min: corner(-radius), max: corner(radius) }
    }

    pub(crate) fn cells_in(metres: f64) -> i32 {
        (metres / CELL).ceil() as i32
    }

    /// The part of it that lies in `other`.
    pub(crate) fn within(self, other: Self) -> Option<Self> {
        self.meets(other).then(|| Self {
            min: [0, 1].map(|axis| self.min[axis].max(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].min(other.max[axis])),
        })
    }

    pub(crate) fn widened(self, by: i32) -> Self {
        Self { min: self.min.map(|at| at.saturating_sub(by)), max: self.max.map(|at| at.saturating_add(by)) }
    }

    /// The cells that it touches when it is moved by these metres.
    pub(crate) fn shifted(self, by: [f64; 2]) -> Self {
        let shift = |corner: [i32; 2], round: fn(f64) -> f64| {
            [0, 1].map(|axis| corner[axis].saturating_add(round(by[axis] / CELL) as i32))
        };
        Self { min: shift(self.min, f64::floor), max: shift(self.max, f64::ceil) }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].min(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    fn meets(self, other: Self) -> bool {
        (0..2).all(|axis| self.min[axis] <= other.max[axis] && other.min[axis] <= self.max[axis])
    }

    /// Grows with the distance between the two centres.
    pub(crate) fn remoteness(self, other: Self) -> u64 {
        let twice_centre = |area: Self, axis: usize| i64::from(area.min[axis]) + i64::from(area.max[axis]);
        let apart = [0, 1].map(|axis| twice_centre(self, axis).abs_diff(twice_centre(other, axis)));
        apart[0].saturating_mul(apart[0]).saturating_add(apart[1].saturating_mul(apart[1]))
    }
}

/// Something that a peer wants to hear of, beside what it sees.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Topic {
    /// It owns a frame there.
    Cell(Cell),
    /// It owns a frame of that kingdom, or runs the kingdom.
    Estate(KingdomId),
    /// It runs that kingdom, and takes its frames back.
    Home(KingdomId),
    /// It is a member.
    Group(FrameId),
}

#[derive(Default)]
pub(crate) struct Interest {
    /// `None` until the peer has said what it wants.
    pub(crate) view: Option<Area>,
    pub(crate) topics: BTreeSet<Topic>,
}

impl Interest {
    pub(crate) fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    /// Whether the area is in view, or beside a frame that the peer owns, which may touch what is there.
    pub(crate) fn sees(&self, area: Area) -> bool {
        let near = area.widened(1);
        let [first, last] = [near.min, near.max].map(|[x, z]| Topic::Cell(Cell { level: 0, x, z }));
        let is_near = |topic: &Topic| matches!(topic, Topic::Cell(cell) if cell.area().meets(near));
        self.view.is_some_and(|view| view.meets(area))
            || first <= last && self.topics.range(first..=last).any(is_near)
    }

    pub(crate) fn sees_cell(&self, cell: Cell) -> bool {
        self.has(Topic::Cell(cell)) || self.sees(cell.reach())
    }
}
