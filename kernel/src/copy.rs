//! A copy of another peer's frame, and the owner's word on it.

use std::collections::VecDeque;

use goal_lang::{Symbol, Value, Vm, patch};
use goal_low::FrameId;

use crate::clock::{TICK, Time, tick_of};
use crate::frames::Standing;
use crate::history::Ledger;
use crate::inbox::Hold;
use crate::limits::MAX_CAUSES;
use crate::members::ME;
use crate::run::Kind;
use crate::state::{Contents, Fill, Fresh, fits};
use crate::wire::{Delta, Message, Whole};
use crate::world::World;

impl World {
    pub(crate) fn take_whole(&mut self, vm: &mut Vm, from: u32, whole: &Whole) -> Result<(), Hold> {
        if !self.admits_state(vm, from, whole, false) || self.refuse_dead(from, whole) {
            return Ok(());
        }
        if let Some(tag) = self.frames.held(whole.frame).filter(|&tag| self.frames[tag].rank > 0) {
            let shared = &mut self.frames[tag];
            if shared.is_mine() {
                self.meet_rival(vm, from, tag, whole.epoch, whole.tenure);
                if self.frames[tag].is_mine() || self.frames[tag].epoch.life >= whole.epoch.life {
                    return Ok(());
                }
            } else if shared.epoch.life < whole.epoch.life {
            } else if shared.is_orphan {
                if self.offer_if_ahead(vm, from, tag, whole) {
                    return Ok(());
                }
            } else if shared.owner != from {
                // The two settle it between them, and the one that gives way says so.
                shared.is_contested = true;
                return Ok(());
            } else if shared.epoch == whole.epoch && shared.version > whole.version {
                return Ok(());
            }
            self.await_inputs(from, tag, &whole.taken)?;
        }
        let contents = self.read_whole(vm, from, whole)?;
        if let Ok(tag) = self.entry(vm, whole.frame) {
            let shared = &self.frames[tag];
            let has_changed_hands = shared.is_orphan || (shared.owner, shared.epoch) != (from, whole.epoch);
            self.hold(vm, tag, from, whole, contents, Fill::Copy);
            if has_changed_hands {
                self.resend(vm, tag);
            }
        }
        Ok(())
    }

    /// Makes a frame a copy of `owner`'s, in this state.
    pub(crate) fn hold(
        &mut self,
        vm: &mut Vm,
        tag: u32,
        owner: u32,
        whole: &Whole,
        contents: Contents,
        how: Fill,
    ) {
        let (shared, beat) = (&self.frames[tag], self.beat_of(whole.beat));
        let (frame, rank) =
            (shared.frame, if how == Fill::Merge { shared.rank } else { whole.rank.min(u64::MAX / 2) });
        let is_new = shared.standing != Standing::Held
            || vm.declared_class(frame) != contents.class
            || (shared.rank, shared.epoch.life) != (rank, whole.epoch.life);
        let is_new_reign = shared.is_orphan || (shared.owner, shared.epoch) != (owner, whole.epoch);
        // A frame that comes into view may come first from an owner that has just handed it on.
        let is_late = shared.standing == Standing::Unknown
            && whole.epoch < shared.epoch
            && shared.owner != owner
            && self.members[shared.owner as usize].present;
        if is_new {
            if shared.standing != Standing::Unknown {
                self.release(vm, tag, false);
            }
            vm.embody(frame, contents.class);
            self.exhume(whole.frame);
        } else if !is_new_reign && shared.version > 0 {
            // Ticks that the owner has passed still have their effects here.
            self.catch_up(vm, tag, beat, false);
        }
        self.end_orphanhood(tag);
        let shared = &mut self.frames[tag];
        (shared.standing, shared.owner, shared.kingdom, shared.rank) =
            (Standing::Held, owner, contents.kingdom, rank);
        (shared.epoch, shared.tenure, shared.version) = (whole.epoch, whole.tenure, whole.version);
        (shared.born, shared.acts) = (tick_of(whole.born.min(self.clock.now)), Ledger::of(&whole.acts));
        (shared.causes, shared.maker) = (Ledger::of(&whole.causes), whole.maker.map(Box::new));
        (shared.is_sourced, shared.is_restored) = (whole.is_sourced || shared.is_remade, false);
        if is_new {
            (shared.beat, shared.departures) = (beat, self.departures);
        } else if let Some(overlay) = shared.overlay.as_mut().filter(|_| is_new_reign && how == Fill::Copy) {
            // Their senders bring these to the new owner, or give them up.
            let others;
            (overlay.pending, others) =
                std::mem::take(&mut overlay.pending).into_iter().partition(|it| it.from == ME);
            VecDeque::iter(&others).for_each(|input| self.shown.add(input));
        }
        if is_late {
            self.doubt(vm, tag);
        }
        self.replace_taken(vm, tag, Ledger::of(&whole.taken));
        let old = self.rewind(vm, tag).0;
        let loans = self.loans(vm, tag);
        self.fill(vm, tag, contents, if is_new && how == Fill::Merge { Fill::Own } else { how });
        self.keep_loans(vm, tag, loans);
        if frame == self.members[owner as usize].frame {
            self.write_name(vm, owner);
        }
        whole.place.into_iter().for_each(|place| self.set_place(tag, place));
        if is_new {
            self.welcome_copy(vm, tag);
        } else {
            self.roll_forward(vm, tag, beat, old);
        }
        self.follow_owner(tag);
    }

    fn beat_of(&self, owners: Time) -> Time {
        tick_of(owners.min(self.clock.now + TICK))
    }

    fn welcome_copy(&mut self, vm: &mut Vm, tag: u32) {
        let frame = self.frames[tag].frame;
        self.enlist(vm, tag);
        let layout = vm.frame_layout(frame).clone();
        (0..layout.slots.len()).for_each(|slot| self.index_relations(vm, frame, slot));
        if self.config.safe {
            return;
        }
        let local: Vec<_> = (0..layout.slots.len()).filter(|&at| layout.slots[at].prefixes.local).collect();
        self.run_now(vm, self.run_for(tag, Kind::Private), |vm| vm.start_defaults(frame, &local));
        if self.frames[tag].is_copy() {
            // A late joiner gets results, not a replay of effects.
            vm.begin_rehearsal();
            self.catch_up(vm, tag, tick_of(self.clock.now).saturating_sub(TICK), true);
            vm.end_rehearsal();
        }
        self.follow_notes(vm, tag, 0..layout.slots.len());
        self.appear(vm, tag);
    }

    pub(crate) fn take_delta(
        &mut self,
        vm: &mut Vm,
        from: u32,
        delta: &Delta,
        reliable: bool,
    ) -> Result<(), Hold> {
        let held = self.frames.held(delta.frame).filter(|&tag| self.frames[tag].rank > 0);
        let Some(tag) =
            held.filter(|&tag| self.frames[tag].is_copy_from(from) && !self.frames[tag].is_orphan)
        else {
            let is_awaited =
                self.members[from as usize].is_arriving || self.trust.mutes.has_refused(delta.frame);
            if held.is_none() && reliable && !is_awaited {
                self.send_to(from, &Message::Want { frame: delta.frame });
            }
            return Ok(());
        };
        let (frame, version, beat) =
            (self.frames[tag].frame, self.frames[tag].version, self.beat_of(delta.beat));
        if version >= delta.version {
            return Ok(());
        } else if version < delta.since.max(1) {
            if reliable {
                self.send_to(from, &Message::Want { frame: delta.frame });
            }
            return Ok(());
        }
        self.await_inputs(from, tag, &delta.taken)?;
        let slots = self.read_delta(vm, from, frame, delta)?;
        // Ticks that the owner has passed still have their effects here.
        self.catch_up(vm, tag, beat, false);
        let slots: Vec<_> =
            slots.into_iter().filter_map(|(name, fresh)| self.aim(vm, tag, name, fresh)).collect();
        let shared = &mut self.frames[tag];
        shared.version = delta.version;
        shared.taken.absorb(&delta.taken);
        shared.acts.absorb(&delta.acts);
        shared.causes.absorb(&delta.causes);
        shared.causes.truncate(MAX_CAUSES);
        self.prune_taken(tag);
        self.retire(tag);
        delta.place.into_iter().for_each(|place| self.set_place(tag, place));
        self.touch(tag);

        let mut is_sound = true;
        let mut update = |value: &mut Value, fresh| match fresh {
            Fresh::Value(now) => *value = now,
            Fresh::Edits(edits) => is_sound &= patch(value, edits),
        };
        if let Some(base) = self.frames[tag].lazy_base(vm) {
            slots.into_iter().for_each(|(at, fresh)| update(&mut base[at], fresh));
            self.replay_soon();
        } else {
            let old = self.rewind(vm, tag).0;
            let loans = self.loans(vm, tag);
            for (at, fresh) in slots {
                let mut value = vm.poke(frame, at, Value::NIL);
                update(&mut value, fresh);
                vm.poke(frame, at, value);
            }
            self.keep_loans(vm, tag, loans);
            self.roll_forward(vm, tag, beat, old);
        }
        if !is_sound {
            self.frames[tag].version = 0;
            self.send_to(from, &Message::Want { frame: delta.frame });
        }
        Ok(())
    }

    /// The slot that an update is for. A value that its type forbids comes from a class that is newer or older than ours.
    fn aim(&mut self, vm: &mut Vm, tag: u32, name: Symbol, fresh: Fresh) -> Option<(usize, Fresh)> {
        let frame = self.frames[tag].frame;
        if frame == self.members[self.frames[tag].owner as usize].frame
            && matches!(vm.symbol_name(name), "name" | "id")
        {
            return None;
        }
        let at = vm.ensure_slot(frame, name).ok()?;
        let is_allowed = match &fresh {
            Fresh::Value(value) => fits(vm, frame, at, value),
            // No vector is large, and edits keep a value's kind.
            Fresh::Edits(_) => {
                !vm.frame_layout(frame).slots[at].prefixes.local && vm.slots(frame)[at].as_vector().is_none()
            }
        };
        self.frames[tag].written.add_if(at, is_allowed);
        is_allowed.then_some((at, fresh))
    }

    /// A slot has been changed by no run of this peer's.
    pub(crate) fn slot_arrived(&mut self, vm: &mut Vm, tag: u32, slot: usize) {
        let frame = self.frames[tag].frame;
        self.redraw(tag, slot);
        if !self.traces.is_empty() {
            self.trace_write(vm, frame, slot, None);
        }
        self.log_write(vm, tag, slot);
        self.solid_arrived(vm, tag, slot);
        self.index_relations(vm, frame, slot);
        self.touch(tag);
    }

    pub(crate) fn take_lapse(&mut self, vm: &mut Vm, from: u32, frames: &[FrameId]) {
        self.tasks.spent += 50 * frames.len() as i64;
        for &frame in frames {
            self.drop_dispute(from, frame);
            let is_theirs = |&tag: &u32| {
                self.frames[tag].is_copy_from(from)
                    && self.frames[tag].frame != self.members[from as usize].frame
            };
            if let Some(tag) = self.frames.find(frame).filter(is_theirs) {
                self.release(vm, tag, false);
            }
        }
    }
}
