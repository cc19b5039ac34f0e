//! Values of any type as keys, and matches as rows of them.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasherDefault, Hash, Hasher};
use std::rc::Rc;

use goal_lang::{Frame, OrderedSet, Value, View, Vm, Walk};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::dense::ByFrame;
use crate::frames::Frames;
use crate::wire::mix;

/// Equal as daemons see it: by contents, and all NaNs are one.
#[derive(Clone)]
pub(super) struct Key(pub(super) Value);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        Walk::default().same(&self.0, &other.0).unwrap_or(false)
    }
}

impl Eq for Key {}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(digest(&self.0));
    }
}

/// Alike for equal values. It reads only the start of a large one, so its cost is bounded.
pub(super) fn digest(value: &Value) -> u64 {
    const DEPTH: u8 = 2;
    digest_within(value, DEPTH)
}

fn digest_within(value: &Value, depth: u8) -> u64 {
    const ITEMS: usize = 16;
    const BYTES: usize = 256;
    let inner = |value| digest_within(value, depth - 1);
    match value.view() {
        View::Number(number) if number.is_nan() => 1,
        // Adding zero turns -0 into 0.
        View::Number(number) => mix(2, (number + 0.0).to_bits()),
        View::Text(text) => xxh3_64_with_seed(&text.as_bytes()[..text.len().min(BYTES)], text.len() as u64),
        View::List(items) if depth > 0 => items.iter().take(ITEMS).map(inner).fold(items.len() as u64, mix),
        // A sum, because equal maps may differ in order.
        View::Map(map) if depth > 0 && map.len() <= ITEMS => {
            map.iter().map(|(key, item)| mix(inner(key), inner(item))).fold(3, u64::wrapping_add)
        }
        View::Frame(frame) => Mixer::of(frame),
        View::Class(class) => Mixer::of(class),
        View::Function(code, _) => Mixer::of(code),
        View::Bool(truth) => 4 + u64::from(truth),
        _ => 0,
    }
}

#[derive(Default)]
pub(super) struct Mixer(u64);

impl Mixer {
    fn of(item: impl Hash) -> u64 {
        let mut mixer = Self::default();
        item.hash(&mut mixer);
        mixer.0
    }
}

impl Hasher for Mixer {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxh3_64_with_seed(bytes, self.0);
    }

    fn write_u64(&mut self, number: u64) {
        self.0 = mix(self.0, number);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// A set that allocates nothing for one member, which is all that most have.
#[derive(Default)]
pub(super) enum Bag<T> {
    #[default]
    Empty,
    One(T),
    Many(Box<OrderedSet<T>>),
}

impl<T: Hash + Eq> Bag<T> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::One(_) => 1,
            Self::Many(all) => all.len(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn contains(&self, item: &T) -> bool {
        match self {
            Self::Empty => false,
            Self::One(only) => only == item,
            Self::Many(all) => all.contains(item),
        }
    }

    /// The members from position `from` on.
    pub(super) fn iter(&self, from: usize) -> impl Iterator<Item = &T> {
        (from..).map_while(move |at| match self {
            Self::Empty => None,
            Self::One(only) => (at == 0).then_some(only),
            Self::Many(all) => all.get_index(at),
        })
    }

    pub(super) fn insert(&mut self, item: T) {
        *self = match std::mem::take(self) {
            Self::Empty => Self::One(item),
            Self::One(first) => Self::Many(Box::new([first, item].into_iter().collect())),
            Self::Many(mut all) => {
                all.insert(item);
                Self::Many(all)
            }
        };
    }

    /// Gives whether none is left.
    pub(super) fn remove(&mut self, item: &T) -> bool {
        match self {
            Self::One(only) if only == item => *self = Self::Empty,
            Self::Many(all) => drop(all.swap_remove(item)),
            _ => {}
        }
        self.is_empty()
    }
}

/// Frames by the [`digest`] of a value that each has.
#[derive(Default)]
pub(super) struct ByValue(goal_lang::FastMap<u64, Holders>);

pub(super) enum Holders {
    Few(Bag<Frame>),
    /// So large a share of the world that a table of all frames is worth its memory.
    Crowd(Box<ByFrame<()>>),
}

impl Holders {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Few(few) => few.len(),
            Self::Crowd(crowd) => crowd.frames().len(),
        }
    }

    /// The members from position `from` on.
    pub(super) fn iter(&self, from: usize) -> impl Iterator<Item = &Frame> {
        (from..).map_while(move |at| match self {
            Self::Few(few) => few.iter(at).next(),
            Self::Crowd(crowd) => crowd.frames().get(at),
        })
    }
}

impl ByValue {
    /// Those that have `value`, and perhaps a few that do not.
    pub(super) fn get(&self, value: &Value) -> &Holders {
        const NONE: &Holders = &Holders::Few(Bag::Empty);
        self.0.get(&digest(value)).unwrap_or(NONE)
    }

    pub(super) fn insert(&mut self, digest: u64, frame: Frame) {
        /// A crowd is more than this many, and more than one in this many of the frames before its newest.
        const CROWD: [usize; 2] = [256, 16];
        let holders = self.0.entry(digest).or_insert(Holders::Few(Bag::Empty));
        match holders {
            Holders::Crowd(crowd) => *crowd.get_or_default(frame) = (),
            Holders::Few(few) if few.len() <= CROWD[0].max(frame.index() / CROWD[1]) => few.insert(frame),
            Holders::Few(few) => {
                let mut crowd = Box::<ByFrame<()>>::default();
                few.iter(0).chain([&frame]).for_each(|&member| *crowd.get_or_default(member) = ());
                *holders = Holders::Crowd(crowd);
            }
        }
    }

    pub(super) fn remove(&mut self, digest: u64, frame: Frame) {
        let Some(holders) = self.0.get_mut(&digest) else { return };
        match holders {
            Holders::Few(few) => _ = few.remove(&frame),
            Holders::Crowd(crowd) => crowd.remove(frame),
        }
        if holders.len() == 0 {
            self.0.remove(&digest);
        }
    }
}

/// The values of a pattern's shown variables.
pub(super) type Row = Rc<[Key]>;
pub(super) type RowSet = HashSet<Row, BuildHasherDefault<Mixer>>;

/// Distinct rows. They are put in order as they come, so that no sort holds the kernel.
#[derive(Default)]
pub(super) struct Rows {
    known: RowSet,
    ordered: BTreeMap<(Box<[u128]>, usize), Row>,
}

impl Rows {
    pub(super) fn len(&self) -> usize {
        self.ordered.len()
    }

    /// Gives whether it is new.
    pub(super) fn insert(&mut self, row: Row, vm: &Vm, frames: &Frames) -> bool {
        let is_new = self.known.insert(row.clone());
        if is_new {
            let places = row.iter().map(|key| place(&key.0, vm, frames)).collect();
            self.ordered.insert((places, self.known.len()), row);
        }
        is_new
    }

    /// Nothing may be inserted from the first of these until the last.
    pub(super) fn pop_first(&mut self) -> Option<Row> {
        let (_, row) = self.ordered.pop_first()?;
        self.known.remove(&row);
        Some(row)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.ordered.values().flat_map(|row| row.iter()).map(|key| &key.0)
    }
}

/// Numbers by size, then strings by their first bytes, then frames by age, which every peer agrees on.
fn place(value: &Value, vm: &Vm, frames: &Frames) -> u128 {
    const KIND: u32 = 126;
    match value.view() {
        View::Number(number) => {
            let bits = number.to_bits();
            u128::from(if number.is_sign_negative() { !bits } else { bits | 1 << 63 })
        }
        View::Text(text) => {
            let mut start = [0; 16];
            start[1..].iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte);
            1 << KIND | u128::from_be_bytes(start)
        }
        View::Frame(frame) => {
            let (rank, id) = vm.tag(frame).map_or((0, 0), |tag| (frames[tag].rank, frames[tag].id.0));
            2 << KIND | u128::from(rank.min(u64::MAX >> 2)) << 64 | u128::from(id)
        }
        _ => 3 << KIND | u128::from(digest(value)),
    }
}
