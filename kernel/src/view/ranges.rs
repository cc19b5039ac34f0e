//! Interest beyond the one radius: a viewer's distance for each class, and a frame's own radius.

use goal_lang::{Call, Class, Error, FastMap, OrderedMap, Result, Value, Vm};

use super::{Area, Place, Topic};
use crate::builtins::Body::Gives;
use crate::builtins::Builtins;
use crate::limits::{MAX_SIGHTS, VIEW_MARGIN};
use crate::wire::{encode, hash};
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_set-distance(class, metres)", "", Gives(set_distance)),
    ("", "_look-around(frame, metres)", "", Gives(|world, call| {
        if let Some(tag) = world.held(call.vm, call.arg(0)).filter(|&tag| world.frames[tag].is_mine()) {
            world.set_range(tag, call.arg(1).as_number());
        }
        Ok(Value::NIL)
    })),
];

/// The kind of a frame whose tree's root is not known.
pub(crate) const ANY_KIND: u32 = 0;

#[derive(Default)]
pub(crate) struct Ranges {
    /// By kind, less one: the marks of a class and of its ancestors.
    kinds: OrderedMap<Class, Vec<u64>>,
    /// This peer's user's, in metres, by a class's mark.
    distances: OrderedMap<u64, f64>,
    /// This peer's frames that have a radius, with what that covers; and how many cover each area.
    radii: FastMap<u32, (f64, Option<Area>)>,
    covered: FastMap<Area, u32>,
}

impl Ranges {
    pub(super) fn marks(&self, kind: u32) -> &[u64] {
        self.kinds.get_index((kind as usize).wrapping_sub(1)).map_or(&[], |it| it.1)
    }

    pub(super) fn sights(&self, here: Area) -> impl Iterator<Item = (u64, Area)> + Clone {
        self.distances.iter().map(move |(&mark, metres)| (mark, here.within_reach(metres + VIEW_MARGIN)))
    }
}

fn set_distance(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (mark, distances) = (world.class_mark(call.vm, call.class(0)?), &mut world.ranges.distances);
    distances.shift_remove(&mark);
    if distances.len() == MAX_SIGHTS {
        return Err(Error::new(format!("{MAX_SIGHTS} classes may have a distance of their own")));
    }
    distances.extend(call.arg(1).as_number().map(|metres| (mark, metres)));
    Ok(Value::NIL)
}

impl World {
    fn class_mark(&self, vm: &Vm, class: Class) -> u64 {
        hash(&encode(&self.class_name(vm, class)))
    }

    pub(crate) fn kind_of(&mut self, vm: &Vm, tag: u32) -> u32 {
        let Some(class) = vm.class_of(self.frames[tag].frame) else { return ANY_KIND };
        let at = self.ranges.kinds.get_index_of(&class).unwrap_or_else(|| {
            let marks = vm.lineage(class).map(|it| self.class_mark(vm, it)).collect();
            self.ranges.kinds.insert_full(class, marks).0
        });
        at as u32 + 1
    }

    /// A tree is seen from as far as its root is.
    pub(crate) fn tree_kind(&self, tag: u32) -> u32 {
        let root = std::iter::successors(Some(tag), |&it| self.frames[it].leader).take(64).last();
        self.frames[root.unwrap_or(tag)].kind
    }

    pub(super) fn follow_range(&mut self, tag: u32) {
        if let Some(&(metres, _)) = self.ranges.radii.get(&tag) {
            self.set_range(tag, Some(metres));
        }
    }

    pub(super) fn set_range(&mut self, tag: u32, metres: Option<f64>) {
        let area = match (metres, self.frames[tag].place) {
            (Some(metres), Some(Place::Cell(cell))) => Some(cell.area().within_reach(metres + VIEW_MARGIN)),
            _ => None,
        };
        let old = self.ranges.radii.remove(&tag).and_then(|it| it.1);
        self.ranges.radii.extend(metres.map(|metres| (tag, (metres, area))));
        if let Some(area) = area {
            *self.ranges.covered.entry(area).or_default() += 1;
            self.wish(Topic::Area(area), true);
        }
        if let Some(old) = old
            && *self.ranges.covered.entry(old).and_modify(|count| *count -= 1).or_default() == 0
        {
            self.ranges.covered.remove(&old);
            self.wish(Topic::Area(old), false);
        }
    }
}
