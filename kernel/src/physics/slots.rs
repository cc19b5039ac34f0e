//! A body's slots: what physics reads, and what it writes.

use goal_lang::{Change, Frame, Symbol, Value, Vm};
use orbi_space::{Matter, Motion};

use crate::members::Member;
use crate::run::{Kind, Run};
use crate::world::World;

pub(super) struct Names {
    /// `pos`, `rot`, `velocity` and `spin`.
    provided: [Symbol; 4],
    /// In the order of `Matter::new`.
    matter: [Symbol; 5],
    /// `holder`, and the session in which that took hold.
    hold: [Symbol; 2],
    pub(super) contact: Symbol,
    pub(super) avatar: Symbol,
    pub(super) parent: Symbol,
}

/// A slot that a step has changed.
pub(super) struct Written {
    tag: u32,
    frame: Frame,
    name: Symbol,
    old: Option<[f64; 3]>,
}

impl Names {
    pub(super) fn new(vm: &mut Vm) -> Self {
        Self {
            provided: ["pos", "rot", "velocity", "spin"].map(|name| vm.symbol(name)),
            matter: ["mass", "bounce", "friction", "gravity", "damping"].map(|name| vm.symbol(name)),
            hold: ["holder", "_grip"].map(|name| vm.symbol(name)),
            contact: vm.symbol("contact"),
            avatar: vm.symbol("avatar"),
            parent: vm.symbol("parent"),
        }
    }
}

/// As much of a member's session as a Goal number holds.
pub(super) fn grip(member: &Member) -> f64 {
    (member.session >> 11) as f64
}

impl World {
    pub(super) fn matter_of(&self, vm: &Vm, tag: u32) -> Matter {
        Matter::new(self.physics.names.matter.map(|name| self.slot_of(vm, tag, name)?.as_number()))
    }

    pub(super) fn motion_of(&self, vm: &Vm, tag: u32) -> Motion {
        let [_, _, velocity, spin] = self.physics.names.provided;
        let read = |name| self.slot_of(vm, tag, name)?.as_vector();
        Motion::new(read(velocity), read(spin))
    }

    /// Whether somebody holds a body of this peer's. One who has left, or has started again, lets go.
    pub(super) fn check_grip(&mut self, vm: &mut Vm, tag: u32) -> bool {
        let (frame, [name, session]) = (self.frames[tag].frame, self.physics.names.hold);
        let holder = self.slot_of(vm, tag, name).and_then(Value::as_frame);
        let Some((holder, session)) = holder.zip(self.slot_of(vm, tag, session)) else { return false };
        let holds = |it: &Member| it.present && it.frame == holder && session.as_number() == Some(grip(it));
        let is_held = self.members.iter().any(holds);
        if let Some(slot) = vm.frame_layout(frame).slot(name).filter(|_| !is_held) {
            self.run = self.run_for(tag, Kind::Authority);
            if let Ok((_, Some(old))) = vm.store(self, frame, slot, &[], Change::Set(Value::NIL)) {
                let started = vm.start_daemons(frame, slot, old);
                self.queue_task(vm, self.run, started);
            }
        }
        is_held
    }

    /// As `written`, less all that only a script's write needs.
    pub(super) fn write_step(&mut self, vm: &mut Vm, tag: u32, values: [[f64; 3]; 4]) {
        let frame = self.frames[tag].frame;
        for (name, now) in self.physics.names.provided.into_iter().zip(values) {
            let layout = vm.frame_layout(frame);
            let Some(slot) = layout.slot(name) else { continue };
            let old = vm.slots(frame)[slot].as_vector();
            if old == Some(now) || old.is_none() && vm.check_fit(&layout.slots[slot], &now.into()).is_err() {
                continue;
            }
            vm.poke(frame, slot, now.into());
            self.redraw(tag, slot);
            self.rules.slot_written(vm, frame, slot);
            let shared = &mut self.frames[tag];
            shared.written.add(slot);
            shared.changed.add_if(slot, self.audience > 0);
            if vm.is_observed(frame, slot).0 {
                self.physics.daemons.push_back(Written { tag, frame, name, old });
            }
        }
        self.touch(tag);
    }

    /// They run as a behaviour does, so one that never ends is not started again on every tick.
    pub(super) fn fire_daemons(&mut self, vm: &mut Vm, Written { tag, frame, name, old }: Written) {
        let shared = &self.frames[tag];
        if shared.frame != frame || !shared.is_mine() || shared.beating {
            return;
        }
        let Some(slot) = vm.frame_layout(frame).slot(name) else { return };
        self.run = Run { is_beat: true, recurs: true, ..self.run_for(tag, Kind::Authority) };
        match vm.start_daemons(frame, slot, old.map_or(Value::NIL, Value::from)) {
            Ok(Some(id)) => self.beat_turn(vm, id, tag),
            Ok(None) => {}
            Err(error) => self.report(&self.run.clone(), &error),
        }
    }
}
