//! A body's slots: what physics reads, and what it writes.

use goal_lang::{Frame, Symbol, Value, Vm};
use orbi_space::{Matter, Motion};

use crate::relations;
use crate::run::{Kind, Run};
use crate::world::World;

pub(super) struct Names {
    /// `pos`, `rot`, `velocity` and `spin`.
    provided: [Symbol; 4],
    /// In the order of `Matter::new`.
    matter: [Symbol; 5],
    held_by: Symbol,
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
            held_by: relations::slot_for(vm, "held-by"),
            contact: vm.symbol("contact"),
            avatar: vm.symbol("avatar"),
            parent: vm.symbol("parent"),
        }
    }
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

    pub(super) fn is_in_hand(&self, vm: &Vm, tag: u32) -> bool {
        let holders = self.slot_of(vm, tag, self.physics.names.held_by).and_then(Value::as_map);
        holders.is_some_and(|holders| !holders.is_empty())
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
            self.log_write(vm, tag, slot);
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
        if shared.frame != frame || !shared.is_mine() || shared.beating.is_some() {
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
