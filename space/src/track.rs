//! One thing's recent changes, in the order of their stamps.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use crate::{Form, Key, Pose};

/// Of two changes, the one with the greater stamp is the later. No two have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub time: u64,
    pub peer: u64,
    /// The order in which that peer made them, and then that in which the thing's owner met them.
    pub order: u64,
    pub serial: u64,
    /// The thing's identity, which unlike its key is the same on every peer.
    pub thing: u64,
}

impl Stamp {
    pub(crate) const END: Self = Self { time: u64::MAX, peer: 0, order: 0, serial: 0, thing: 0 };

    /// Itself, or else the next stamp after `other`.
    pub(crate) fn after(self, other: Self) -> Self {
        let serial = self.serial.max(other.serial.saturating_add(1));
        if self > other { self } else { Self { serial, thing: self.thing, ..other } }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Put there, whatever else is. It never yields.
    Placed,
    /// A move that may have been worked out from where the thing was, so nothing can be put before it.
    Moved,
    /// A move that means the same whatever came before it.
    Sent,
    /// A move of another owner's thing, whose true stamp has not come yet.
    Guessed,
    /// The same, worked out here ahead of its owner. It is taken to yield as the owner will find that it must.
    Foreseen,
}

/// What it leaves out stays as it was.
#[derive(Clone)]
pub struct Change {
    pub stamp: Stamp,
    pub kind: Kind,
    pub pos: Option<[f64; 3]>,
    pub rot: Option<[f64; 3]>,
    pub form: Option<Form>,
    /// The host's number for who made it.
    pub mover: u32,
}

/// What came of a change: all that another peer needs to know of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub stamp: Stamp,
    pub pose: Pose,
    pub is_placed: bool,
    /// What it overlaps here, it overlaps by right: it was placed so, and has not come out yet.
    pub is_inside: bool,
}

pub(crate) struct Entry {
    pub(crate) stamp: Stamp,
    pub(crate) kind: Kind,
    pub(crate) pos: Option<[f64; 3]>,
    pub(crate) rot: Option<[f64; 3]>,
    pub(crate) form: Rc<Form>,
    pub(crate) mover: u32,
    /// Where it ended or, until that is decided, where it was meant to.
    pub(crate) pose: Pose,
    pub(crate) is_inside: bool,
    pub(crate) has_yielded: bool,
    /// The things about it have not heard of it yet.
    pub(crate) is_fresh: bool,
}

impl Entry {
    pub(crate) fn target(&self, from: Pose) -> Pose {
        Pose { pos: self.pos.unwrap_or(from.pos), rot: self.rot.unwrap_or(from.rot) }
    }

    pub(crate) fn step(&self) -> Step {
        let Self { stamp, pose, is_inside, kind, .. } = *self;
        Step { stamp, pose, is_inside, is_placed: kind == Kind::Placed }
    }
}

#[derive(Default)]
pub(crate) struct Track {
    /// Empty for a parent that is only known by name.
    pub(crate) entries: VecDeque<Entry>,
    pub(crate) children: BTreeSet<Key>,
    /// Where it counts from if it has no parent.
    pub(crate) origin: [f64; 3],
    /// The broad phase does not know where it is.
    pub(crate) has_drifted: bool,
}

impl Track {
    /// How many entries are earlier than `stamp`.
    pub(crate) fn count_before(&self, stamp: Stamp) -> usize {
        match self.entries.back() {
            Some(last) if last.stamp < stamp => self.entries.len(),
            _ => self.entries.partition_point(|entry| entry.stamp < stamp),
        }
    }

    pub(crate) fn before(&self, stamp: Stamp) -> Option<&Entry> {
        self.entries.get(self.count_before(stamp).checked_sub(1)?)
    }

    pub(crate) fn after(&self, stamp: Stamp) -> impl Iterator<Item = &Entry> {
        self.entries.range(self.count_before(stamp)..).filter(move |entry| entry.stamp > stamp)
    }

    /// The stamp that a new change gets: its own, unless that would put it before one that built on its absence.
    pub(crate) fn admit(&self, change: &Change) -> Stamp {
        let is_fixed =
            |(at, entry): &(usize, &Entry)| change.kind != Kind::Sent || entry.kind != Kind::Sent || *at == 0;
        let fixed =
            self.entries.iter().enumerate().rev().take_while(|it| it.1.stamp >= change.stamp).find(is_fixed);
        let stamp = fixed.map_or(change.stamp, |(_, entry)| change.stamp.after(entry.stamp));
        let later = self.entries.range(self.count_before(stamp)..);
        later.fold(stamp, |stamp, entry| if stamp == entry.stamp { stamp.after(stamp) } else { stamp })
    }
}
