//! Slots that a frame's owner has lent to a component.
//!
//! The component's part publishes each value in a hidden slot of its own, already converted, and every peer
//! mirrors that into the frame. So a value does not pass through the frame's owner, whose states leave a
//! lent slot alone.

use goal_lang::{Call, Change, Error, Flow, Frame, Result, TaskId, Value, Vm, Walk};

use super::{hidden, name_after, noted};
use crate::frames::{News, SlotSet};
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::world::World;

/// How the name of a part's slot starts that holds what it provides.
const PROVIDED: &str = "~>";

/// A lent slot, as it was before its frame's grants changed.
pub(crate) struct Loan {
    slot: usize,
    grant: Value,
    value: Value,
}

fn is_same(a: &Value, b: &Value) -> bool {
    Walk::default().same(a, b).unwrap_or(false)
}

/// The kernel needs `mode` from the owner, and the others never reach a component's peer.
pub(super) fn can_lend(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let (frame, name) = (call.frame(0)?, call.symbol(1)?);
    let layout = call.vm.living(frame)?;
    let mode = call.vm.tag(frame).and_then(|tag| world.frames[tag].mode_slot).map(usize::from);
    let is_free = |&at: &usize| {
        let prefixes = layout.slots[at].prefixes;
        !prefixes.local && !prefixes.private && mode != Some(at)
    };
    Ok(layout.slot(name).filter(is_free).is_some().into())
}

/// Publishes a part's value of one of its entity's slots.
pub(super) fn provide(world: &mut World, call: &mut Call<'_>) -> Result<Flow> {
    let (part, name, value) = (call.frame(0)?, call.symbol(1)?, call.arg(2));
    let own = world.held(call.vm, call.arg(0)).filter(|&tag| world.frames[tag].is_mine());
    let Some(tag) = own.filter(|_| world.run.kind == Kind::Authority) else {
        return Ok(Flow::Return(Value::NIL));
    };
    let outlet = call.vm.symbol(&[PROVIDED, call.text(1)?].concat());
    let vm = &mut *call.vm;
    if let Some(entity) = world.entity_of(vm, part).filter(|&entity| vm.is_alive(entity))
        && let Some(slot) = vm.frame_layout(entity).slot(name)
        && let Err(misfit) = vm.check_fit(&vm.frame_layout(entity).slots[slot], value)
    {
        let (part, entity) = (vm.describe(part), vm.describe(entity));
        return Err(Error::new(format!("{part} provides what {entity} cannot take: {}", misfit.message())));
    }
    let slot = vm.ensure_slot(part, outlet)?;
    vm.store(world, part, slot, &[], Change::Set(value.clone()))?;
    let Some((run, started)) = world.mirror(vm, tag, slot) else { return Ok(Flow::Return(Value::NIL)) };
    let Some(id) = started? else { return Ok(Flow::Return(Value::NIL)) };
    let run = world.run_within(run).inspect_err(|_| call.vm.kill(id))?;
    Ok(world.run_first(call, id, run))
}

/// For a part and an entity that have just met here, whichever came first.
pub(super) fn mirror_all(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    if let Some(tag) = world.held(call.vm, call.arg(0)) {
        for slot in 0..call.vm.slots(call.frame(0)?).len() {
            if let Some((run, started)) = world.mirror(call.vm, tag, slot) {
                world.queue_task(call.vm, run, started);
            }
        }
    }
    Ok(Value::NIL)
}

impl World {
    /// Works out `Shared::lent` from the frame's notes.
    pub(crate) fn read_loans(&mut self, vm: &Vm, tag: u32) {
        let (frame, mut lent) = (self.frames[tag].frame, SlotSet::default());
        let grants = hidden(vm, frame, self.components.lent).and_then(Value::as_map);
        for (name, _) in grants.into_iter().flat_map(|grants| grants.iter()) {
            let slot = name.as_text().and_then(|name| vm.frame_layout(frame).slot(vm.known_symbol(name)?));
            slot.into_iter().for_each(|slot| lent.add(slot));
        }
        self.frames[tag].lent = lent;
    }

    /// The component that a slot is lent to, and the token of that loan, as a list.
    #[inline]
    pub(crate) fn grant<'a>(&self, vm: &'a Vm, tag: u32, slot: usize) -> Option<&'a Value> {
        let frame = Some(&self.frames[tag]).filter(|shared| shared.lent.has(slot))?.frame;
        noted(vm, frame, self.components.lent, vm.symbol_name(vm.frame_layout(frame).slots.get(slot)?.name))
    }

    /// The component that owns a slot, and its member. A loan is void from the moment that either has gone.
    #[inline]
    pub(crate) fn borrower(&self, vm: &Vm, tag: u32, slot: usize) -> Option<(Frame, u32)> {
        let component = self.grant(vm, tag, slot)?.as_list()?.first()?;
        component.as_frame().zip(self.attendant(vm, component))
    }

    /// Refuses a write to a slot that a component owns.
    pub(crate) fn check_not_lent(&self, vm: &Vm, tag: u32, slot: usize) -> Result<()> {
        let Some((component, member)) = self.borrower(vm, tag, slot) else { return Ok(()) };
        let frame = self.frames[tag].frame;
        let name = vm.symbol_name(vm.frame_layout(frame).slots[slot].name);
        let place =
            if member == ME { String::new() } else { format!(" at {}", self.members[member as usize].name) };
        let (frame, component) = (vm.describe(frame), vm.describe(component));
        Err(Error::new(format!("`{name}` of {frame} belongs to the component {component}{place}")).with_hint(
            "ask its part with `. aspect-of(frame, symbol) <- method(...)`, or `remove-aspect` first",
        ))
    }

    pub(crate) fn loans(&self, vm: &Vm, tag: u32) -> Vec<Loan> {
        let shared = &self.frames[tag];
        let values = vm.slots(shared.frame).iter().enumerate().take_while(|_| !shared.lent.is_empty());
        let loan = |(slot, value): (usize, &Value)| {
            Some(Loan { slot, grant: self.grant(vm, tag, slot)?.clone(), value: value.clone() })
        };
        values.filter_map(loan).collect()
    }

    fn stands(&self, vm: &Vm, tag: u32, loan: &Loan) -> bool {
        self.grant(vm, tag, loan.slot).is_some_and(|grant| is_same(grant, &loan.grant))
    }

    /// On a copy that has taken its owner's state: what that said of a slot which is still lent is stale.
    pub(crate) fn keep_loans(&mut self, vm: &mut Vm, tag: u32, before: Vec<Loan>) {
        self.read_loans(vm, tag);
        for loan in before {
            if self.stands(vm, tag, &loan) {
                vm.poke(self.frames[tag].frame, loan.slot, loan.value);
            }
        }
    }

    /// At the owner, whose grants have changed. Copies may have heard more or less from a part than it has, so
    /// it publishes the value that it goes on from.
    pub(super) fn take_back(&mut self, vm: &Vm, tag: u32, before: Vec<Loan>) {
        self.read_loans(vm, tag);
        for loan in before {
            if !self.stands(vm, tag, &loan) {
                self.frames[tag].changed.add(loan.slot);
                self.have_news(tag, News::Commit);
            }
        }
    }

    /// The part's own slot that a hidden one publishes, if `slot` is such.
    pub(crate) fn provided_from(&self, vm: &Vm, part: Frame, slot: usize) -> Option<usize> {
        vm.frame_layout(part).slot(vm.known_symbol(name_after(vm, part, slot, PROVIDED)?)?)
    }

    /// A slot of a copy has come from its owner.
    pub(super) fn mirror_now(&mut self, vm: &mut Vm, tag: u32, slot: usize) {
        if let Some((run, started)) = self.mirror(vm, tag, slot) {
            self.run_now(vm, run, |_| started);
        }
    }

    /// If `outlet` is a slot by which the part `from` provides, and it has the grant, shows the value in its
    /// entity. Gives the entity's daemons, if that changed it.
    fn mirror(&mut self, vm: &mut Vm, from: u32, outlet: usize) -> Option<(Run, Result<Option<TaskId>>)> {
        // A part of version 0 is left from its peer's earlier session.
        let (part, member) =
            Some(&self.frames[from]).filter(|it| it.version > 0).map(|it| (it.frame, it.owner))?;
        let name = vm.known_symbol(name_after(vm, part, outlet, PROVIDED)?)?;
        let entity = self.entity_of(vm, part)?;
        let (tag, slot) = (self.held(vm, &entity.into())?, vm.frame_layout(entity).slot(name)?);
        let value = vm.slots(part).get(outlet)?.clone();
        if !is_same(self.grant(vm, tag, slot)?, noted(vm, part, self.components.link, "grant")?)
            || self.borrower(vm, tag, slot)?.1 != member
            || vm.check_fit(&vm.frame_layout(entity).slots[slot], &value).is_err()
            || is_same(&vm.slots(entity)[slot], &value)
        {
            return None;
        }
        self.frames[tag].rebase(slot, &value);
        let old = vm.poke(entity, slot, value);
        self.slot_arrived(vm, tag, slot);
        let kind = if self.frames[tag].is_mine() { Kind::Authority } else { Kind::Echo };
        let run = Run { sender: member, recurs: true, ..self.run_for(tag, kind) };
        Some((run, vm.start_daemons(entity, slot, old)))
    }
}
