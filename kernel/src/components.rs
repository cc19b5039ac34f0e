//! What the prelude's components and world interface stand on.
//!
//! A frame's *notes* are hidden slots of it, each a map, so they are shared as any slot is. The prelude
//! gives them their meaning, and is told whenever they change.

mod loans;
mod parts;

use goal_lang::{
    Call, Change, Error, FastMap, Flow, Frame, Map, OrderedSet, Result, Space, Symbol, TaskId, Value, Vm,
};

use crate::builtins::Body::{Gives, Steers};
use crate::builtins::Builtins;
use crate::frames::Standing;
use crate::run::{Kind, Run};
use crate::wire::mix;
use crate::world::World;

/// How the name of a slot of notes starts.
const NOTES: &str = "~:";

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("", "_notes(frame, table)", "", Gives(|_, call| {
        let name = call.vm.symbol(&[NOTES, call.text(1)?].concat());
        let notes = call.arg(0).as_frame().and_then(|frame| hidden(call.vm, frame, name));
        Ok(notes.filter(|it| it.as_map().is_some()).cloned().unwrap_or_else(|| Map::default().into()))
    })),
    ("", "_may-note(frame)", "", Gives(may_note)),
    ("", "_counts()", "", Gives(|world, _| Ok((world.run.has_voice() && !world.run.is_replay).into()))),
    ("", "_note(frame, table, notes)", "", Gives(|world, call| {
        world.note(call.vm, call.frame(0)?, call.text(1)?, call.arg(2).clone()).map(|()| Value::NIL)
    })),
    ("", "_settle(frame)", "", Steers(|world, call| {
        react(world, call, &prelude(call.vm, "_follow-notes"), call.args(), None)
    })),
    ("", "_react(body, subject?)", "", Steers(|world, call| {
        let subject = world.held(call.vm, call.arg(1));
        react(world, call, call.arg(0), &[], subject)
    })),
    ("", "_handle-publicly(frame, event, args)", "", Steers(|world, call| {
        let (frame, event) = (call.frame(0)?, call.symbol(1)?);
        if world.run.is_replay {
            return Ok(Flow::Return(Value::NIL));
        }
        let id = call.vm.start_send(frame, event, call.list(2)?, Some(false))?;
        Ok(world.run_first(call, id, world.run))
    })),
    ("", "_is-own(frame)", "", Gives(|world, call| {
        Ok(world.held(call.vm, call.arg(0)).is_some_and(|tag| world.frames[tag].is_mine()).into())
    })),
    ("", "_is-attended(frame)", "", Gives(|world, call| Ok(world.attendant(call.vm, call.arg(0)).is_some().into()))),
    ("", "_token()", "", Gives(|world, _| Ok(((world.token() >> 11) as f64).into()))),
    ("", "_can-lend(frame, slot)", "", Gives(loans::can_lend)),
    ("", "_provide(part, slot, value)", "", Steers(loans::provide)),
    ("", "_mirror(part)", "", Gives(loans::mirror_all)),
    ("", "_make-part(class, slots, link)", "", Gives(parts::make)),
    ("", "_work-out-defaults(part, given)", "", Steers(parts::work_out_defaults)),
    ("", "_end-part(part)", "", Gives(|world, call| { world.end_part(call.vm, call.frame(0)?); Ok(Value::NIL) })),
];

pub(crate) struct Components {
    /// The notes that the kernel reads too. Of an entity: the grant of each lent slot.
    lent: Symbol,
    /// Of a part: its entity and its grant.
    link: Symbol,
    /// Of any frame: who is allowed each of its actions.
    actions: Symbol,
    /// This peer's parts, under their entity and under their component.
    parts: FastMap<Frame, OrderedSet<Frame>>,
    /// Whether any frame has had notes. Until then, peers come and go at no cost.
    in_use: bool,
    tokens: u64,
}

impl Components {
    pub(crate) fn new(vm: &mut Vm) -> Self {
        let [lent, link, actions] = ["lent", "link", "actions"].map(|it| vm.symbol(&[NOTES, it].concat()));
        Self { lent, link, actions, parts: FastMap::default(), in_use: false, tokens: 0 }
    }
}

fn hidden(vm: &Vm, frame: Frame, name: Symbol) -> Option<&Value> {
    let layout = vm.is_alive(frame).then(|| vm.frame_layout(frame))?;
    vm.slots(frame).get(layout.slot(name)?)
}

/// One entry of a frame's notes.
fn noted<'a>(vm: &'a Vm, frame: Frame, table: Symbol, key: &str) -> Option<&'a Value> {
    hidden(vm, frame, table)?.as_map()?.get(&key.into())
}

/// What follows `prefix` in the name of a hidden slot.
fn name_after<'a>(vm: &'a Vm, frame: Frame, slot: usize, prefix: &str) -> Option<&'a str> {
    let slot = vm.frame_layout(frame).slots.get(slot).filter(|slot| slot.added)?;
    vm.symbol_name(slot.name).strip_prefix(prefix)
}

fn has_notes(vm: &Vm, frame: Frame) -> bool {
    (0..vm.slots(frame).len()).any(|slot| name_after(vm, frame, slot, NOTES).is_some())
}

fn prelude(vm: &Vm, name: &str) -> Value {
    vm.lookup(Space::LIBRARY, name).expect("the prelude declares it").clone()
}

/// False in a prediction or an echo, which leave it to the run that counts.
fn may_note(world: &mut World, call: &mut Call<'_>) -> Result<Value> {
    let Some(frame) = call.arg(0).as_frame() else {
        return Err(Error::new(format!("expected a frame, not {}", call.vm.brief(call.arg(0)))));
    };
    if !world.run.has_voice() || world.run.is_replay {
        return Ok(false.into());
    }
    call.vm.living(frame)?;
    let Some(tag) = world.held(call.vm, call.arg(0)) else {
        return Err(Error::new(format!(
            "{} is not shared, so the world cannot know it",
            call.vm.describe(frame)
        ))
        .with_hint("make it with `spawn` or `object`, outside a private run"));
    };
    if !world.frames[tag].is_mine() || world.run.kind == Kind::Private {
        return Err(world.not_yours(call.vm, tag, "change its symbols, aspects, events or actions"));
    }
    Ok(true.into())
}

/// Calls a function before the caller goes on, with this peer's authority whatever the caller's run.
fn react(
    world: &mut World,
    call: &mut Call<'_>,
    function: &Value,
    args: &[Value],
    subject: Option<u32>,
) -> Result<Flow> {
    if world.run.is_replay {
        return Ok(Flow::Return(Value::NIL));
    }
    let run = Run {
        subject,
        recurs: true,
        is_preludes: true,
        ..world.run_within(world.own_run(world.run.in_charge()))?
    };
    let id = call.vm.start(function, args)?;
    Ok(world.run_first(call, id, run))
}

impl World {
    /// `run`, as one that the running task waits for. It takes nothing from that task's chance, which copies
    /// must be able to repeat without it.
    fn run_within(&mut self, run: Run) -> Result<Run> {
        let outer = self.run;
        let depth = self.nested_run()?.depth;
        self.run = outer;
        Ok(Run { depth, time: outer.time, seed: self.token(), ..run })
    }

    /// Differs from every other, of any session.
    pub(crate) fn token(&mut self) -> u64 {
        self.components.tokens += 1;
        mix(!self.config.session, self.components.tokens)
    }

    pub(crate) fn held(&self, vm: &Vm, frame: &Value) -> Option<u32> {
        vm.tag(frame.as_frame()?).filter(|&tag| self.frames[tag].standing == Standing::Held)
    }

    /// The owner of a frame that is held here, if it is present.
    fn attendant(&self, vm: &Vm, frame: &Value) -> Option<u32> {
        let owner = self.frames[self.held(vm, frame)?].owner;
        self.members[owner as usize].present.then_some(owner)
    }

    fn note(&mut self, vm: &mut Vm, frame: Frame, table: &str, notes: Value) -> Result<()> {
        let name = vm.symbol(&[NOTES, table].concat());
        if hidden(vm, frame, name).is_none() && notes.as_map().is_some_and(Map::is_empty) {
            return Ok(());
        }
        let (slot, tag) =
            (vm.ensure_slot(frame, name)?, vm.tag(frame).filter(|_| name == self.components.lent));
        let before = tag.map(|tag| self.loans(vm, tag));
        vm.store(self, frame, slot, &[], Change::Set(notes))?;
        self.components.in_use = true;
        tag.zip(before).into_iter().for_each(|(tag, before)| self.take_back(vm, tag, before));
        Ok(())
    }

    fn queue_prelude(&mut self, vm: &mut Vm, name: &str, args: &[Value]) {
        self.components.in_use = true;
        self.call_prelude_later(vm, Run { recurs: true, ..self.own_run(0) }, name, args);
    }

    pub(crate) fn notes_changed_hands(&mut self, vm: &mut Vm, tag: u32) {
        let frame = self.frames[tag].frame;
        if has_notes(vm, frame) {
            self.queue_prelude(vm, "_follow-notes", &[frame.into()]);
        }
    }

    /// These slots of a copy have come from its owner.
    pub(crate) fn follow_notes(&mut self, vm: &mut Vm, tag: u32, slots: impl Iterator<Item = usize>) {
        let (frame, mut any) = (self.frames[tag].frame, false);
        for slot in slots {
            any |= name_after(vm, frame, slot, NOTES).is_some();
            self.mirror_now(vm, tag, slot);
        }
        if any {
            self.queue_prelude(vm, "_follow-notes", &[frame.into()]);
        }
    }

    /// A frame is about to be let go of.
    pub(crate) fn release_notes(&mut self, vm: &mut Vm, tag: u32) {
        let frame = self.frames[tag].frame;
        if self.components.in_use && has_notes(vm, frame) {
            self.release_parts(vm, frame);
            self.queue_prelude(vm, "_follow-notes", &[frame.into()]);
        }
    }

    /// A peer has left, or all that a newcomer owns is here.
    pub(crate) fn follow_peers(&mut self, vm: &mut Vm) {
        if self.components.in_use {
            self.queue_prelude(vm, "_follow-peers", &[]);
        }
    }

    /// The task of a `.` send. That of an action first asks whether the sender is allowed it.
    pub(crate) fn start_input(
        &self,
        vm: &mut Vm,
        frame: Frame,
        method: Symbol,
        args: &Value,
    ) -> Result<TaskId> {
        let name = vm.symbol_name(method);
        if self.components.in_use && noted(vm, frame, self.components.actions, name).is_some() {
            let args = [frame.into(), name.into(), args.clone()];
            return vm.start(&prelude(vm, "_act"), &args);
        }
        vm.start_send(frame, method, args.as_list().unwrap_or_default(), Some(false))
    }
}
