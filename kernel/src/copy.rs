//! A copy of another peer's frame: the owner's last state, and over it what this peer has predicted.
//!
//! When the owner speaks, the copy goes back to that state, takes the news, and replays without effects
//! the ticks and the inputs that the owner has not reached. Daemons echo only what then differs.

use std::collections::VecDeque;

use goal_lang::{Change, Exit, Frame, Layout, TaskId, Value, Vm, Walk};
use goal_low::FrameId;

use crate::clock::{TICK, Time, tick_of};
use crate::frames::{Shared, Standing};
use crate::inbox::Hold;
use crate::limits::SLICE;
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::send::{Deed, Pending};
use crate::wire::{Check, Extent, Message, State, Taken};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Overlay {
    /// The owner's last state and its tick, once a prediction has written over it.
    base: Option<(Vec<Value>, Time)>,
    pub(crate) pending: VecDeque<Pending>,
    /// The last checksum of this copy's own, and of the owner's.
    checks: [Option<Check>; 2],
}

impl Overlay {
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        let deeds = self.pending.iter().flat_map(|input| match &input.deed {
            Deed::Send(_, args) => [Some(args), None],
            Deed::Write(_, _, Change::Insert(a, b)) => [Some(a), Some(b)],
            Deed::Write(_, _, Change::Set(a) | Change::Push(a) | Change::Remove(a)) => [Some(a), None],
            Deed::Write(_, _, Change::Pop) => [None, None],
        });
        self.base.iter().flat_map(|(values, _)| values).chain(deeds.flatten())
    }
}

impl Shared {
    /// Must come before a prediction's write.
    #[inline]
    pub(crate) fn keep_base(&mut self, vm: &Vm, in_beat: bool) {
        let overlay = self.overlay.get_or_insert_default();
        if overlay.base.is_none() {
            // A behaviour has moved `beat` on before it writes.
            overlay.base =
                Some((vm.slots(self.frame).to_vec(), self.beat.saturating_sub(TICK * Time::from(in_beat))));
        }
    }

    pub(crate) fn reshape_base(&mut self, vm: &Vm, old: &Layout) {
        let Some((values, _)) = self.overlay.as_mut().and_then(|overlay| overlay.base.as_mut()) else {
            return;
        };
        let now = vm.frame_layout(self.frame).slots.iter().zip(vm.slots(self.frame));
        *values = now
            .map(|(slot, now)| old.slot(slot.name).and_then(|at| values.get(at)).unwrap_or(now).clone())
            .collect();
    }

    /// Keeps a rewind from undoing a value that has come from elsewhere than the owner.
    pub(crate) fn rebase(&mut self, slot: usize, value: &Value) {
        let base = self.overlay.as_mut().and_then(|overlay| overlay.base.as_mut());
        base.and_then(|(values, _)| values.get_mut(slot)).into_iter().for_each(|it| *it = value.clone());
    }

    pub(crate) fn unanswered(&self) -> usize {
        self.overlay.as_ref().map_or(0, |overlay| overlay.pending.len())
    }
}

impl World {
    /// The owner's word on a frame.
    pub(crate) fn take_state(
        &mut self,
        vm: &mut Vm,
        from: u32,
        state: &State,
        reliable: bool,
    ) -> Result<(), Hold> {
        let known = self.frames.find(state.frame).map(|tag| &self.frames[tag]);
        let held = known.filter(|shared| shared.standing == Standing::Held);
        let is_contested =
            |shared: &Shared| shared.owner != from && self.members[shared.owner as usize].present;
        let is_buried =
            known.is_some_and(|it| it.standing == Standing::Destroyed && it.version >= state.version);
        if is_buried
            || held.is_some_and(|shared| {
                is_contested(shared) || shared.owner == from && shared.version >= state.version
            })
        {
            return Ok(());
        }
        if let Extent::Since(since) = state.extent
            && held.is_none_or(|shared| shared.owner != from || shared.version < since.max(1))
        {
            if reliable {
                self.miss(from, state.frame, state.version);
            }
            return Ok(());
        }
        if held.is_some() {
            self.await_inputs(from, &state.taken)?;
        }
        let whole = match state.extent {
            Extent::Whole { ref class, kingdom, rank, born } => {
                let found = self.find_class(vm, class.0, &class.1).zip(self.kingdoms.find(kingdom));
                Some((found.ok_or(Hold::Code)?, rank.min(u64::MAX / 2), tick_of(born.min(self.clock.now))))
            }
            Extent::Since(_) => None,
        };
        let values = state.slots.iter().map(|(name, value)| Ok((name, self.unpack(vm, from, value)?)));
        let values: Vec<_> = values.collect::<Result<_, Hold>>()?;
        let Ok(tag) = self.frames.entry(vm, state.frame) else { return Ok(()) };
        let (frame, beat) = (self.frames[tag].frame, tick_of(state.beat.min(self.clock.now + TICK)));

        let mut is_new = false;
        if let Some(((class, kingdom), rank, born)) = whole {
            let shared = &self.frames[tag];
            is_new =
                shared.standing != Standing::Held || vm.declared_class(frame) != class || shared.rank != rank;
            if is_new {
                self.release(vm, tag, false);
                vm.embody(frame, class);
            }
            let shared = &mut self.frames[tag];
            (shared.standing, shared.owner, shared.kingdom, shared.rank, shared.born) =
                (Standing::Held, from, kingdom, rank, born);
        }
        if is_new {
            self.frames[tag].beat = beat;
        } else if self.frames[tag].version > 0 {
            // Ticks that the owner has passed still have their effects here.
            self.catch_up(vm, tag, beat, false);
        }
        let shared = &mut self.frames[tag];
        (shared.version, shared.taken) = (state.version, state.taken.clone());
        let old = self.rewind(vm, tag).0;
        let loans = self.loans(vm, tag);
        if whole.is_some() {
            let layout = vm.frame_layout(frame).clone();
            restore(vm, frame, layout.defaults.iter().cloned());
        }
        for (name, value) in values {
            let name = vm.symbol(name);
            // A value that the slot's type forbids comes from a class that is newer or older than ours.
            let fits = |vm: &Vm, at: usize| {
                let slot = &vm.frame_layout(frame).slots[at];
                !slot.prefixes.local && (value.as_frame().is_some() || vm.check_fit(slot, &value).is_ok())
            };
            if let Some(at) = vm.ensure_slot(frame, name).ok().filter(|&at| fits(vm, at)) {
                vm.poke(frame, at, value);
            }
        }
        self.keep_loans(vm, tag, loans);
        if is_new {
            self.welcome_copy(vm, tag);
        } else {
            self.roll_forward(vm, tag, beat, old);
        }
        Ok(())
    }

    fn welcome_copy(&mut self, vm: &mut Vm, tag: u32) {
        let frame = self.frames[tag].frame;
        self.enlist(vm, tag);
        let layout = vm.frame_layout(frame).clone();
        (0..layout.slots.len()).for_each(|slot| self.index_relations(vm, frame, slot));
        let local: Vec<_> = (0..layout.slots.len()).filter(|&at| layout.slots[at].prefixes.local).collect();
        self.run_now(vm, self.run_for(tag, Kind::Private), |vm| vm.start_defaults(frame, &local));
        // A late joiner gets results, not a replay of effects.
        vm.begin_rehearsal();
        self.catch_up(vm, tag, tick_of(self.clock.now).saturating_sub(TICK), true);
        vm.end_rehearsal();
        self.follow_notes(vm, tag, 0..layout.slots.len());
        self.appear(vm, tag);
    }

    /// A slot has been changed by no run of this peer's.
    pub(crate) fn slot_arrived(&mut self, vm: &mut Vm, tag: u32, slot: usize) {
        let frame = self.frames[tag].frame;
        self.redraw(tag, slot);
        self.solid_arrived(vm, tag, slot);
        self.index_relations(vm, frame, slot);
    }

    /// Takes the predictions off a copy. Gives the slots as they were, and the tick that it is back at.
    fn rewind(&mut self, vm: &mut Vm, tag: u32) -> (Vec<Value>, Time) {
        let shared = &mut self.frames[tag];
        let old = vm.slots(shared.frame).to_vec();
        let Some((base, beat)) = shared.overlay.as_mut().and_then(|overlay| overlay.base.take()) else {
            return (old, shared.beat);
        };
        // Slots that a prediction added were nil before.
        restore(vm, shared.frame, base.into_iter().chain(std::iter::repeat(Value::NIL)));
        (old, beat)
    }

    /// From the owner's state at tick `beat`, back to the present.
    fn roll_forward(&mut self, vm: &mut Vm, tag: u32, beat: Time, old: Vec<Value>) {
        let shared = &mut self.frames[tag];
        let (frame, reached) = (shared.frame, std::mem::replace(&mut shared.beat, beat));
        let mut pending =
            shared.overlay.as_mut().map(|overlay| std::mem::take(&mut overlay.pending)).unwrap_or_default();
        pending.retain(|input| !is_taken(&shared.taken, input));
        self.follow_mode(vm, tag);
        vm.begin_rehearsal();
        self.catch_up(vm, tag, reached, true);
        pending.iter().for_each(|input| self.replay_input(vm, tag, input));
        vm.end_rehearsal();
        if pending.is_empty() {
            self.frames.overlaid.swap_remove(&tag);
        } else {
            self.frames[tag].overlay.get_or_insert_default().pending = pending;
        }

        let mut walk = Walk::default();
        let mut old = old.into_iter();
        let changes: Vec<_> =
            (vm.slots(frame).iter().map(|now| (old.next().unwrap_or_default(), now)).enumerate())
                .filter_map(|(slot, (old, now))| {
                    (!walk.same(&old, now).unwrap_or(false)).then_some((slot, old))
                })
                .collect();
        self.tasks.spent += walk.steps as i64;
        self.follow_notes(vm, tag, changes.iter().map(|change| change.0));
        for (slot, old) in changes {
            self.slot_arrived(vm, tag, slot);
            let run = Run { sender: self.frames[tag].owner, recurs: true, ..self.run_for(tag, Kind::Echo) };
            self.run_now(vm, run, |vm| {
                if slot < vm.slots(frame).len() { vm.start_daemons(frame, slot, old) } else { Ok(None) }
            });
        }
    }

    fn replay_input(&mut self, vm: &mut Vm, tag: u32, input: &Pending) {
        let (frame, run) = (self.frames[tag].frame, self.input_run(tag, input));
        match &input.deed {
            Deed::Send(method, args) => {
                if let Ok(id) = self.start_input(vm, frame, *method, args) {
                    self.replay(vm, id, run);
                }
            }
            Deed::Write(slot, path, change) => {
                self.run = Run { is_replay: true, ..run };
                // If it no longer fits, the owner refuses it too, and says so.
                let _ = vm
                    .ensure_slot(frame, *slot)
                    .and_then(|slot| vm.store(self, frame, slot, path, change.clone()));
            }
        }
    }

    /// Runs a prediction again, for one slice at most and with no effects.
    pub(crate) fn replay(&mut self, vm: &mut Vm, id: TaskId, run: Run) {
        self.run = Run { is_replay: true, ..run };
        if matches!(self.run_slice(vm, id, SLICE), Exit::Preempted | Exit::Paused) {
            vm.kill(id);
        }
    }

    /// A member has left. What it sent may never be taken, and what was sent to it will not be answered.
    pub(crate) fn withdraw_inputs(&mut self, vm: &mut Vm, member: u32) {
        for tag in self.frames.overlaid.clone() {
            let shared = &self.frames[tag];
            let pending = shared.overlay.iter().flat_map(|overlay| &overlay.pending);
            let own = pending.filter(|input| input.from == ME).count();
            if shared.owner == member && own > 0 {
                let (frame, owner) = (vm.describe(shared.frame), &self.members[member as usize].name);
                self.out.notice(format!(
                    "{} to {frame} may have been lost: {owner} left without answering",
                    sends(own)
                ));
                self.send_all(&Message::Withdrawn { frame: shared.id });
            }
            self.withdraw(vm, tag, member);
        }
    }

    /// Takes back the predictions of a member's inputs or, if it is the owner, of everybody's.
    pub(crate) fn withdraw(&mut self, vm: &mut Vm, tag: u32, member: u32) {
        let shared = &mut self.frames[tag];
        let Some(overlay) = shared.overlay.as_mut() else { return };
        let before = overlay.pending.len();
        overlay.pending.retain(|input| input.from != member && shared.owner != member);
        if overlay.pending.len() < before {
            let (old, beat) = self.rewind(vm, tag);
            self.roll_forward(vm, tag, beat, old);
        }
    }

    pub(crate) fn take_destroyed(
        &mut self,
        vm: &mut Vm,
        from: u32,
        frame: FrameId,
        taken: &[Taken],
    ) -> Result<(), Hold> {
        let Ok(tag) = self.frames.entry(vm, frame) else { return Ok(()) };
        if self.frames[tag].is_copy_from(from) {
            self.await_inputs(from, taken)?;
            let shared = &self.frames[tag];
            let pending = shared.overlay.iter().flat_map(|overlay| &overlay.pending);
            match pending.filter(|input| input.from == ME && !is_taken(taken, input)).count() {
                0 => {}
                lost => self.out.notice(format!(
                    "{} to {} failed: it has been destroyed",
                    sends(lost),
                    vm.describe(shared.frame)
                )),
            }
        } else if !matches!(self.frames[tag].standing, Standing::Unknown | Standing::Likeness) {
            return Ok(());
        }
        self.release(vm, tag, true);
        // No state of this session's can bring it back.
        (self.frames[tag].owner, self.frames[tag].version) = (from, u64::MAX);
        Ok(())
    }

    /// Keeps one side's checksum, and asks for repair if the other's, for the same tick, differs.
    pub(crate) fn compare_replica(&mut self, tag: u32, check: Check, is_owners: bool) {
        let shared = &mut self.frames[tag];
        let checks = &mut shared.overlay.get_or_insert_default().checks;
        checks[usize::from(is_owners)] = Some(check);
        if let [Some(own), Some(owners)] = *checks
            && (own.version, own.beat) == (owners.version, owners.beat)
            && own.sum != owners.sum
        {
            *checks = [None; 2];
            let (owner, frame) = (shared.owner, shared.id);
            self.send_to(owner, &Message::Want { frame });
        }
    }
}

/// Puts `values` in the frame's shared slots.
fn restore(vm: &mut Vm, frame: Frame, values: impl Iterator<Item = Value>) {
    let layout = vm.frame_layout(frame).clone();
    for ((at, _), value) in
        layout.slots.iter().enumerate().zip(values).filter(|((_, slot), _)| !slot.prefixes.local)
    {
        vm.poke(frame, at, value);
    }
}

fn is_taken(taken: &[Taken], input: &Pending) -> bool {
    taken.iter().any(|&(session, number)| session == input.session && number >= input.number)
}

fn sends(count: usize) -> String {
    if count == 1 { "a send".into() } else { format!("{count} sends") }
}
