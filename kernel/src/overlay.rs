//! What this peer has predicted of a copy, over the owner's last state.
//!
//! When the owner speaks, the copy goes back to that state, takes the news, and replays without effects
//! the ticks and the inputs that the owner has not reached. Daemons echo only what then differs.

use std::collections::VecDeque;

use goal_lang::{Exit, Frame, Layout, TaskId, Value, Vm, Walk};

use crate::clock::{NEVER, TICK, Time};
use crate::frames::Shared;
use crate::limits::{EAGER_REPLAY, GIVE_UP, LAZY_REPLAY, MAX_LAG, SLICE, UNANSWERED};
use crate::run::{Kind, Run};
use crate::send::{Deed, Pending};
use crate::wire::{Check, Message};
use crate::world::World;

/// A frame's slots after the behaviours of a tick.
type Still = (Vec<Value>, Time);

#[derive(Default)]
pub(crate) struct Overlay {
    /// The owner's last state, once a prediction has written over it.
    base: Option<Still>,
    /// Of a replicated frame, whose base may be hours old: its state before the first pending input.
    calm: Option<Still>,
    pub(crate) pending: VecDeque<Pending>,
    /// The base has moved on beneath the predictions.
    is_stale: bool,
    /// The last checksum of this copy's own, and of the owner's.
    checks: [Option<Check>; 2],
}

impl Overlay {
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        let stills = self.base.iter().chain(&self.calm).flat_map(|(values, _)| values);
        stills.chain(self.pending.iter().flat_map(|input| input.deed.values()))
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

    /// Its slots without the inputs that its owner has not taken, and their tick.
    pub(crate) fn settled<'a>(&'a self, vm: &'a Vm) -> (&'a [Value], Time) {
        let overlay = self.overlay.as_ref().filter(|overlay| !overlay.pending.is_empty());
        let still = overlay.and_then(|overlay| overlay.calm.as_ref().or(overlay.base.as_ref()));
        still.map_or((vm.slots(self.frame), self.beat), |(values, beat)| (values, *beat))
    }

    fn stills(&mut self) -> impl Iterator<Item = &mut Vec<Value>> {
        let overlay = self.overlay.iter_mut();
        overlay.flat_map(|it| it.base.iter_mut().chain(&mut it.calm)).map(|(values, _)| values)
    }

    pub(crate) fn reshape_overlay(&mut self, vm: &Vm, old: &Layout) {
        let frame = self.frame;
        for values in self.stills() {
            let now = vm.frame_layout(frame).slots.iter().zip(vm.slots(frame));
            *values = now
                .map(|(slot, now)| old.slot(slot.name).and_then(|at| values.get(at)).unwrap_or(now).clone())
                .collect();
        }
    }

    /// Keeps a rewind from undoing a value that has come from elsewhere than the owner.
    pub(crate) fn rebase(&mut self, slot: usize, value: &Value) {
        self.stills().filter_map(|values| values.get_mut(slot)).for_each(|it| *it = value.clone());
    }

    pub(crate) fn unanswered(&self) -> usize {
        self.overlay.as_ref().map_or(0, |overlay| overlay.pending.len())
    }

    /// The owner's state, to be changed in place, if so many inputs are still pending that to replay them
    /// for each commit would cost more than to run them.
    pub(crate) fn lazy_base(&mut self, vm: &Vm) -> Option<&mut [Value]> {
        let overlay = self.overlay.as_mut().filter(|_| !self.replicated && self.lent.is_empty())?;
        while overlay.pending.pop_front_if(|input| input.is_in(&self.taken)).is_some() {}
        let is_lazy = overlay.pending.len() > EAGER_REPLAY && overlay.calm.is_none();
        let (base, _) =
            overlay.base.as_mut().filter(|it| is_lazy && it.0.len() == vm.slots(self.frame).len())?;
        overlay.is_stale = true;
        Some(base)
    }
}

impl World {
    /// Keeps an input that is about to be predicted. False if there is no room.
    pub(crate) fn foresee(&mut self, vm: &Vm, tag: u32, input: Pending) -> bool {
        let shared = &mut self.frames[tag];
        let overlay = shared.overlay.get_or_insert_default();
        if overlay.pending.len() > 2 * UNANSWERED[1] {
            return false;
        } else if overlay.pending.is_empty() {
            overlay.calm = shared.replicated.then(|| (vm.slots(shared.frame).to_vec(), shared.beat));
            self.frames.overlaid.insert(tag);
            self.overlays_due = self.overlays_due.min(self.clock.uptime() + GIVE_UP);
        }
        self.frames[tag].overlay.get_or_insert_default().pending.push_back(input);
        true
    }

    /// Takes the predictions off a copy. Gives the slots as they were, and the tick that it is back at.
    pub(crate) fn rewind(&mut self, vm: &mut Vm, tag: u32) -> Still {
        let shared = &mut self.frames[tag];
        let old = vm.slots(shared.frame).to_vec();
        let base = shared.overlay.as_mut().and_then(|overlay| {
            (overlay.calm, overlay.is_stale) = (None, false);
            overlay.base.take()
        });
        let Some((base, beat)) = base else { return (old, shared.beat) };
        restore(vm, shared.frame, base);
        (old, beat)
    }

    /// As `rewind`, but a replicated frame keeps the ticks before its first pending input.
    fn rewind_inputs(&mut self, vm: &mut Vm, tag: u32) -> Still {
        let shared = &mut self.frames[tag];
        let Some((calm, beat)) = shared.overlay.as_mut().and_then(|overlay| overlay.calm.take()) else {
            return self.rewind(vm, tag);
        };
        let old = vm.slots(shared.frame).to_vec();
        restore(vm, shared.frame, calm);
        (old, beat)
    }

    /// A copy is to be this peer's own. Gives the inputs that it had predicted, whose writes are undone.
    pub(crate) fn strip_overlay(&mut self, vm: &mut Vm, tag: u32) -> VecDeque<Pending> {
        if self.frames[tag].unanswered() > 0 {
            self.frames[tag].beat = self.rewind_inputs(vm, tag).1;
            (0..vm.slots(self.frames[tag].frame).len()).for_each(|slot| self.slot_arrived(vm, tag, slot));
        }
        self.frames.overlaid.swap_remove(&tag);
        self.frames[tag].overlay.take().map(|overlay| overlay.pending).unwrap_or_default()
    }

    /// From the owner's state at tick `beat`, back to the present.
    pub(crate) fn roll_forward(&mut self, vm: &mut Vm, tag: u32, beat: Time, old: Vec<Value>) {
        let shared = &mut self.frames[tag];
        let (frame, reached) = (shared.frame, std::mem::replace(&mut shared.beat, beat));
        let mut pending =
            shared.overlay.as_mut().map(|overlay| std::mem::take(&mut overlay.pending)).unwrap_or_default();
        pending.retain(|input| !input.is_in(&shared.taken));
        self.follow_mode(vm, tag);
        vm.begin_rehearsal();
        self.catch_up(vm, tag, reached, true);
        let is_coasting = self.coast(vm, tag, reached);
        let shared = &self.frames[tag];
        let calm =
            (shared.replicated && !pending.is_empty()).then(|| (vm.slots(frame).to_vec(), shared.beat));
        pending.iter().for_each(|input| self.replay_input(vm, tag, input));
        vm.end_rehearsal();
        if pending.is_empty() && !is_coasting {
            self.frames.overlaid.swap_remove(&tag);
        } else {
            self.frames.overlaid.insert(tag);
            let overlay = self.frames[tag].overlay.get_or_insert_default();
            (overlay.pending, overlay.calm, overlay.is_stale) = (pending, calm, is_coasting);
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

    /// A replica is ahead of its owner's word. When it stops being one, it stays at the tick that it had `reached`
    /// until that word has caught up, so that it does not jump back.
    fn coast(&mut self, vm: &mut Vm, tag: u32, reached: Time) -> bool {
        let shared = &mut self.frames[tag];
        let is_ahead = shared.beat < reached && self.clock.now < shared.beat + MAX_LAG;
        if !is_ahead || shared.replicated || !shared.is_thing || !shared.is_copy() {
            return false;
        }
        (shared.replicated, shared.due) = (true, shared.beat + TICK);
        self.catch_up(vm, tag, reached, true);
        self.follow_mode(vm, tag);
        self.replay_soon();
        true
    }

    fn replay_input(&mut self, vm: &mut Vm, tag: u32, input: &Pending) {
        let (frame, run) = (self.frames[tag].frame, self.input_run(tag, input));
        match &input.deed {
            Deed::Send(method, args) => {
                if let Ok(id) = self.start_input(vm, frame, *method, args) {
                    self.replay(vm, id, run);
                }
            }
            Deed::Write(write) => {
                self.run = Run { is_replay: true, ..run };
                // If it no longer fits, the owner refuses it too, and says so.
                let _ = vm
                    .ensure_slot(frame, write.slot)
                    .and_then(|slot| vm.store(self, frame, slot, &write.path, write.change.clone()));
            }
            Deed::Claim => {}
        }
    }

    /// Runs a prediction again, for one slice at most and with no effects.
    pub(crate) fn replay(&mut self, vm: &mut Vm, id: TaskId, run: Run) {
        self.run = Run { is_replay: true, ..run };
        if self.debtor(&run).is_some()
            || matches!(self.run_slice(vm, id, SLICE), Exit::Preempted | Exit::Paused)
        {
            vm.distrust();
            vm.kill(id);
        }
    }

    /// Takes back the predictions of some inputs.
    pub(crate) fn withdraw(&mut self, vm: &mut Vm, tag: u32, is_void: impl Fn(&Pending) -> bool) {
        let Some(overlay) = self.frames[tag].overlay.as_mut() else { return };
        let before = overlay.pending.len();
        overlay.pending.iter().filter(|input| is_void(input)).for_each(|input| self.shown.add(input));
        overlay.pending.retain(|input| !is_void(input));
        if overlay.pending.len() < before || overlay.is_stale {
            let (old, beat) = self.rewind_inputs(vm, tag);
            self.roll_forward(vm, tag, beat, old);
        }
    }

    pub(crate) fn replay_soon(&mut self) {
        self.overlays_due = self.overlays_due.min(self.clock.uptime() + LAZY_REPLAY);
    }

    /// Brings stale predictions up to date, and drops those of others' inputs that have had no answer for
    /// longer than their senders wait. Gives the uptime at which to do so again.
    pub(crate) fn tend_overlays(&mut self, vm: &mut Vm) -> Time {
        if self.overlays_due <= self.clock.uptime() {
            self.overlays_due = NEVER;
            let (session, oldest) = (self.config.session, self.clock.now.saturating_sub(2 * GIVE_UP));
            for tag in self.frames.overlaid.clone() {
                self.withdraw(vm, tag, |input| input.session != session && input.time < oldest);
            }
            if !self.frames.overlaid.is_empty() {
                self.overlays_due = self.overlays_due.min(self.clock.uptime() + GIVE_UP);
            }
        }
        self.overlays_due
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

/// Puts `values` in the frame's shared slots. Those that a prediction added were nil before.
fn restore(vm: &mut Vm, frame: Frame, values: Vec<Value>) {
    let (layout, values) =
        (vm.frame_layout(frame).clone(), values.into_iter().chain(std::iter::repeat(Value::NIL)));
    for ((at, _), value) in
        layout.slots.iter().enumerate().zip(values).filter(|((_, slot), _)| !slot.prefixes.local)
    {
        vm.poke(frame, at, value);
    }
}
