//! Whose child each Thing is. It is kept from the first time that anybody asks.

use goal_lang::{Call, FastMap, OrderedSet, Result, Value, Vm};

use crate::frames::Standing;
use crate::world::World;

/// Parents that are followed from a Thing, so that a cycle ends.
const DEEPEST: usize = 64;

#[derive(Default)]
pub(super) struct Kin {
    /// Where every Thing has its `parent`.
    slot: usize,
    parents: FastMap<u32, u32>,
    children: FastMap<u32, OrderedSet<u32>>,
    /// Those that may have another parent now, and those that have, of which the links have yet to hear.
    pub(super) moved: Vec<u32>,
    untold: OrderedSet<u32>,
}

impl Kin {
    #[inline]
    pub(super) fn note(&mut self, tag: u32, slot: usize) {
        self.moved.extend((slot == self.slot).then_some(tag));
    }

    pub(super) fn release(&mut self, tag: u32) {
        if let Some(parent) = self.parents.remove(&tag)
            && self.children.get_mut(&parent).is_some_and(|all| all.swap_remove(&tag) && all.is_empty())
        {
            self.children.remove(&parent);
        }
    }
}

pub(super) fn children_of(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let frame = call.frame(0)?;
    call.vm.living(frame)?;
    world.follow_kin(call.vm);
    let children = call.vm.tag(frame).and_then(|tag| world.maps.kin.as_ref()?.children.get(&tag));
    let mut children: Vec<_> = children.into_iter().flatten().map(|&tag| &world.frames[tag]).collect();
    children.sort_by_key(|it| (it.rank, it.id));
    call.vm.charge(10 + 4 * children.len());
    Ok(children.into_iter().map(|it| it.frame).collect())
}

impl World {
    pub(super) fn follow_kin(&mut self, vm: &Vm) {
        let kin = self.maps.kin.get_or_insert_with(|| {
            let slot = vm.known_symbol("parent").and_then(|name| vm.layout(self.prelude.thing).slot(name));
            Kin {
                slot: slot.expect("a Thing has one"),
                moved: self.frames.tags(|it| it.is_thing),
                ..Kin::default()
            }
        });
        for tag in std::mem::take(&mut kin.moved) {
            let thing = Some(&self.frames[tag]).filter(|it| it.is_thing && it.standing == Standing::Held);
            let parent = thing.and_then(|it| vm.tag(vm.slots(it.frame).get(kin.slot)?.as_frame()?));
            if kin.parents.get(&tag) != parent.as_ref() {
                kin.release(tag);
                kin.parents.extend(parent.map(|parent| (tag, parent)));
                parent.into_iter().for_each(|parent| _ = kin.children.entry(parent).or_default().insert(tag));
                kin.untold.extend((!self.maps.taps.is_empty()).then_some(tag));
            }
        }
    }

    /// Tells the prelude of the Things that have moved within a mapped tree, into one or out of one.
    pub(super) fn tell_of_moves(&mut self, vm: &mut Vm) {
        self.follow_kin(vm);
        let Some(kin) = &mut self.maps.kin else { return };
        let mut moved = std::mem::take(&mut kin.untold);
        moved.retain(|&tag| {
            let mut lineage =
                std::iter::successors(Some(tag), |tag| kin.parents.get(tag).copied()).take(DEEPEST);
            self.frames[tag].is_thing
                && lineage.any(|tag| self.maps.nodes.get(tag as usize).is_some_and(Option::is_some))
        });
        if !moved.is_empty() {
            let frames = moved.into_iter().map(|tag| self.frames[tag].frame).collect();
            self.call_prelude(vm, self.own_run(0), "_link-moves", &[frames]);
        }
    }
}
