//! The life of a part, which ends with its aspect, its entity or its component.

use goal_lang::{Birth, Call, Error, Flow, Frame, Host, Result, Space, Value, Vm};

use super::{NOTES, name_after, noted};
use crate::run::Run;
use crate::world::World;

/// As `spawn`, with slots from a map and in the component's kingdom, but no code runs yet.
pub(super) fn make(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (class, slots, link) = (call.class(0)?, call.map(1)?, call.arg(2).clone());
    let vm = &mut *call.vm;
    let (layout, mut given) = (vm.layout(class).clone(), Vec::new());
    for (name, value) in slots.iter() {
        let Some(slot) = name.as_text().and_then(|name| layout.slot(vm.known_symbol(name)?)) else {
            continue;
        };
        vm.check_fit(&layout.slots[slot], value).map_err(|misfit| {
            Error::new(format!("the part {} cannot be made: {}", vm.class_name(class), misfit.message()))
        })?;
        given.push((slot, value.clone()));
    }
    let component = slots.get(&"component".into()).and_then(|it| world.held(vm, it));
    let kingdom = component.map_or(world.run.kingdom, |tag| world.frames[tag].kingdom);
    let outer = std::mem::replace(&mut world.run.kingdom, kingdom);
    let birth = world.birth(vm, class, Space::LIBRARY, None, &given);
    world.run.kingdom = outer;
    let (Birth::Whole(part) | Birth::Likeness(part) | Birth::Known(part)) = birth?;
    vm.embody(part, class);
    given.into_iter().for_each(|(slot, value)| drop(vm.poke(part, slot, value)));
    world.born(vm, part);
    world.note(vm, part, "link", link)?;
    for holder in world.users_of(vm, part) {
        world.components.parts.entry(holder).or_default().insert(part);
    }
    Ok(part.into())
}

/// Of the slots that the map does not name.
pub(super) fn work_out_defaults(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    let (part, given) = (call.frame(0)?, call.map(1)?);
    let slots = call.vm.living(part)?.slots.iter().enumerate();
    let unset = slots.filter(|(_, slot)| given.get(&call.vm.symbol_name(slot.name).into()).is_none());
    let unset: Vec<_> = unset.map(|(at, _)| at).collect();
    let run = world.run_within(Run { recurs: true, ..world.own_run(world.run.kingdom) })?;
    let started = call.vm.start_defaults(part, &unset)?;
    Ok(started.map_or(Flow::Return(Value::NIL), |id| world.run_first(call, id, run)))
}

impl World {
    pub(crate) fn entity_of(&self, vm: &Vm, part: Frame) -> Option<Frame> {
        noted(vm, part, self.components.link, "entity")?.as_frame()
    }

    fn component_of(&self, vm: &Vm, part: Frame) -> Option<Frame> {
        noted(vm, part, self.components.link, "grant")?.as_list()?.first()?.as_frame()
    }

    fn users_of(&self, vm: &Vm, part: Frame) -> Vec<Frame> {
        self.entity_of(vm, part).into_iter().chain(self.component_of(vm, part)).collect()
    }

    /// Refuses a part's write to its entity or to another component's part, even where this peer owns both, so
    /// that a component which works beside them works on another peer too.
    pub(crate) fn check_aspect(&self, vm: &Vm, frame: Frame, slot: usize) -> Result<()> {
        let writer = self.run.subject.filter(|_| self.components.in_use).map(|tag| self.frames[tag].frame);
        let Some((part, entity)) = writer.and_then(|part| Some((part, self.entity_of(vm, part)?))) else {
            return Ok(());
        };
        let is_rival = self.component_of(vm, frame).is_some_and(|it| Some(it) != self.component_of(vm, part));
        if frame != entity && !is_rival || name_after(vm, frame, slot, NOTES).is_some() {
            return Ok(());
        }
        let name = vm.symbol_name(vm.frame_layout(frame).slots[slot].name).trim_start_matches(['~', '=']);
        let (part, frame) = (vm.describe(part), vm.describe(frame));
        Err(Error::new(format!("{part} is a part, so it cannot write `{name}` of {frame}"))
            .with_hint("have its component provide that slot, or send a method with `.`"))
    }

    pub(super) fn end_part(&mut self, vm: &mut Vm, part: Frame) {
        if let Some(tag) = vm.tag(part).filter(|&tag| self.frames[tag].is_mine()) {
            self.bury(vm, tag);
        }
    }

    /// At once, so that no behaviour of a part ever finds its entity or its component gone.
    pub(super) fn release_parts(&mut self, vm: &mut Vm, frame: Frame) {
        for holder in self.users_of(vm, frame) {
            self.components.parts.get_mut(&holder).map(|parts| parts.swap_remove(&frame));
        }
        // Parts may have parts. The last first, and in a loop, so that no chain of them is deep.
        let mut doomed = vec![frame];
        let mut next = 0;
        while let Some(holder) = doomed.get(next) {
            doomed.extend(self.components.parts.remove(&{ *holder }).into_iter().flatten());
            next += 1;
        }
        doomed[1..].iter().rev().for_each(|&part| self.end_part(vm, part));
    }
}
