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
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

    /// Its place on a Hilbert curve, whose stretches are compact. It has 48 bits.
    pub(crate) fn along_curve(self) -> u64 {
        const HALF: i32 = 1 << 23;
        let [mut x, mut z] = self.area().min.map(|at| (at.clamp(-HALF, HALF - 1) + HALF) as u64);
        (0..24).rev().fold(0, |along, bit| {
            let (right, far) = (x >> bit & 1, z >> bit & 1);
            if far == 0 {
                (x, z) = if right == 1 { (!z, !x) } else { (z, x) };
            }
            along << 2 | (3 * right) ^ far
        })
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

    /// With all within so many metres, and up to an eighth more, so that a wide one seldom changes as it moves.
    pub(crate) fn within_reach(self, metres: f64) -> Self {
        let cells = Self::cells_in(metres).min(1 << 24);
        let (wide, grain) = (self.widened(cells), ((cells as u32 / 16).next_power_of_two() - 1) as i32);
        Self { min: wide.min.map(|at| at & !grain), max: wide.max.map(|at| at | grain) }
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

    pub(super) fn meets(self, other: Self) -> bool {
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
    /// It offers to host sectors.
    Host,
    /// A frame of its own has a radius that covers this.
    Area(Area),
}

#[derive(Default)]
pub(crate) struct Interest {
    /// `None` until the peer has said what it wants.
    pub(crate) view: Option<Area>,
    pub(crate) sights: Vec<(u64, Area)>,
    pub(crate) topics: BTreeSet<Topic>,
}

impl Interest {
    pub(crate) fn has(&self, topic: Topic) -> bool {
        self.topics.contains(&topic)
    }

    /// Whether the area is in view, or beside a frame that the peer owns, which may touch what is there.
    pub(crate) fn sees(&self, area: Area) -> bool {
        self.view.is_some_and(|view| view.meets(area)) || self.needs(area)
    }

    /// Whether a frame that the peer owns may touch or see what is there.
    fn needs(&self, area: Area) -> bool {
        let near = area.widened(1);
        let [first, last] = [near.min, near.max].map(|[x, z]| Topic::Cell(Cell { level: 0, x, z }));
        let is_near = |topic: &Topic| matches!(topic, Topic::Cell(cell) if cell.area().meets(near));
        first <= last && self.topics.range(first..=last).any(is_near)
            || self.topics.range(Topic::Host..).any(|it| matches!(it, Topic::Area(it) if it.meets(area)))
    }

    /// `marks` are of a class and its ancestors, the nearest first. With none, any class will do.
    pub(crate) fn sees_cell(&self, cell: Cell, marks: &[u64]) -> bool {
        let (area, sight) = (cell.reach(), |mark: &u64| self.sights.iter().find(|it| it.0 == *mark));
        marks.iter().find_map(sight).map(|it| it.1).or(self.view).is_some_and(|view| view.meets(area))
            || marks.is_empty() && self.sights.iter().any(|it| it.1.meets(area))
            || self.has(Topic::Cell(cell))
            || self.needs(area)
    }
}
