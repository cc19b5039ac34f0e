//! From frames and their slots to the ledger's changes, each with its stamp.

use goal_lang::{Symbol, Value, Vm};
use orbi_space::{Change, Form, Kind as How, Pose, Role, Shape, Stamp, vector};

use super::{BODY_COST, MAX_CARRIERS, WINDOW};
use crate::clock::{SECOND, Time};
use crate::frames::Standing;
use crate::members::ME;
use crate::run::Kind;
use crate::schedule::State;
use crate::world::World;

/// A copy's change is put down to its last behaviour if that ran within this time.
const FRESH_BEAT: Time = SECOND / 4;

/// Fuel for deciding a move that nothing stops.
const MOVE_COST: i64 = 8 * BODY_COST as i64;

impl World {
    /// A frame has been gained, or its class or its owner has changed.
    pub(crate) fn read_solid(&mut self, vm: &Vm, tag: u32) {
        let class = vm.declared_class(self.frames[tag].frame);
        if self.solids.ledger.last(tag).is_some() {
            self.doubt_surface(vm, tag);
            self.guess(vm, tag, self.arrival_stamp(tag));
            self.disturb(tag);
            if self.steers(vm, tag) {
                self.solids.ledger.review(tag);
                self.stir(tag, Some(Stamp::default()));
            }
        } else if self.frames[tag].is_thing
            && (self.solids.ledger.follows(tag) || vm.inherits(class, self.solids.class))
        {
            self.take_in(vm, Some(tag));
            // The tag may have been that of a parent which is long gone.
            for child in self.solids.ledger.children(tag) {
                self.guess(vm, child, self.arrival_stamp(child));
                self.disturb(child);
            }
        }
    }

    /// A frame is about to be let go.
    pub(crate) fn release_solid(&mut self, tag: u32) {
        if self.solids.ledger.last(tag).is_some() {
            let stamp = self.stamp(tag, self.clock.now, ME, self.own_order());
            self.solids.ledger.record(tag, placing(stamp, None, Form::GONE));
            self.solids.restless.swap_remove(&tag);
            self.solids.newborn.remove(&tag);
            self.solids.surfaces.remove(&tag);
            self.solids.stale_surfaces.swap_remove(&tag);
            self.disturb(tag);
        }
    }

    /// A run here has changed a slot.
    #[inline]
    pub(crate) fn solid_written(&mut self, vm: &Vm, tag: u32, slot: usize) {
        if self.solids.ledger.follows(tag) && !self.run.is_replay {
            self.note_write(vm, tag, slot);
            self.disturb_by_run(tag);
        }
    }

    /// A slot has come from elsewhere.
    #[inline]
    pub(crate) fn solid_arrived(&mut self, vm: &Vm, tag: u32, slot: usize) {
        if self.solids.ledger.last(tag).is_some() {
            let slot = vm.frame_layout(self.frames[tag].frame).slots.get(slot);
            if slot.is_some_and(|slot| slot.name == self.solids.names.trail) {
                self.read_trail(vm, tag);
            } else if slot.is_some_and(|slot| self.solids.names.surface.contains(&slot.name)) {
                self.doubt_surface(vm, tag);
            }
            self.guess(vm, tag, self.arrival_stamp(tag));
            self.disturb(tag);
        }
    }

    fn note_write(&mut self, vm: &Vm, tag: u32, slot: usize) {
        let (name, names) = (vm.frame_layout(self.frames[tag].frame).slots[slot].name, &self.solids.names);
        let (is_pos, is_rot) = (name == names.pos, name == names.rot);
        let (is_form, is_surface) = (names.form.contains(&name), names.surface.contains(&name));
        let last = self.solids.ledger.last(tag).filter(|_| is_pos || is_rot || is_form || is_surface);
        let Some((last, last_form)) = last.map(|(pose, form)| (pose, form.clone())) else { return };
        if is_surface {
            self.doubt_surface(vm, tag);
        }
        if is_pos || is_rot {
            self.note_hand(tag);
        }
        if !self.steers(vm, tag) {
            return self.guess(vm, tag, self.run_stamp(tag));
        }
        let pose = self.pose_of(vm, tag);
        let form = if is_pos || is_rot { last_form.clone() } else { self.form_of(vm, tag) };
        let pos = Some(pose.pos).filter(|&pos| is_pos && pos != last.pos);
        let rot = Some(pose.rot).filter(|&rot| is_rot && rot != last.rot);
        if pos.is_none() && rot.is_none() && form == last_form {
            return;
        }
        self.take_in(vm, form.parent());
        if self.is_being_made(tag) || form.parent() != last_form.parent() {
            self.note_own(tag, How::Placed, Some(pose.pos), Some(pose.rot), Some(form));
        } else if form != last_form {
            self.note_own(tag, How::Placed, None, None, Some(form));
        } else {
            self.note_own(tag, self.how_moved(tag), pos, rot, None);
        }
    }

    /// Whether this is the turn that made it. A turn that was preempted goes on at a later time.
    fn is_being_made(&mut self, tag: u32) -> bool {
        let Some(&(seed, time)) = self.solids.newborn.get(&tag) else { return false };
        let task = self.tasks.running.and_then(|ticket| self.tasks.get(ticket));
        let was_preempted = task.is_some_and(|task| matches!(task.state, State::Busy | State::Held));
        seed == self.run.seed && (time == self.run.time || was_preempted)
    }

    /// A change that the present run makes to a frame of this peer's. Those that it makes in a row are one.
    pub(super) fn note_own(
        &mut self,
        tag: u32,
        kind: How,
        pos: Option<[f64; 3]>,
        rot: Option<[f64; 3]>,
        form: Option<Form>,
    ) {
        let (run, solids) = (self.run, &mut self.solids);
        solids.serial += 1;
        let change = Change { stamp: self.run_stamp(tag), kind, pos, rot, form, mover: run.sender };
        let solids = &mut self.solids;
        let open = solids.open.filter(|open| (open.0, open.1, open.2) == (run.seed, run.time, tag));
        let amended =
            open.map(|open| open.3).filter(|&stamp| solids.ledger.amend(tag, stamp, change.clone()));
        let stamp = amended.unwrap_or_else(|| solids.ledger.record(tag, change));
        solids.open = Some((run.seed, run.time, tag, stamp));
        // Behaviours pay ahead, so that a step's worth of them makes no more moves than a step decides.
        self.tasks.spent += if run.is_beat { MOVE_COST } else { 0 };
        if kind != How::Placed {
            solids.newborn.remove(&tag);
            let is_foreseen = self.frames[tag].replicated && run.is_beat && run.subject == Some(tag);
            let unrest = solids.restless.entry(tag).or_default();
            (unrest.is_beat, unrest.is_reaction) = (run.is_beat, solids.is_correcting);
            self.stir(tag, (!is_foreseen).then_some(stamp));
        }
    }

    /// Begins to follow a Thing, and the parents that carry it. They go first, so that it is never without them.
    fn take_in(&mut self, vm: &Vm, mut next: Option<u32>) {
        let mut chain = Vec::new();
        while let Some(tag) =
            next.filter(|&tag| self.solids.ledger.last(tag).is_none() && !chain.contains(&tag))
            && self.frames[tag].standing == Standing::Held
            && self.frames[tag].is_thing
            && chain.len() < MAX_CARRIERS
        {
            chain.push(tag);
            next = self.form_of(vm, tag).parent();
        }
        for tag in chain.into_iter().rev() {
            self.give_origin(tag);
            self.solids.serial += 1;
            let (shared, pose, form) = (&self.frames[tag], self.pose_of(vm, tag), self.form_of(vm, tag));
            let is_new =
                shared.is_mine() && self.run.kind == Kind::Authority && self.open_runs().next().is_some();
            let stamp =
                if is_new { self.run_stamp(tag) } else { self.stamp(tag, shared.born, shared.owner, 0) };
            self.read_trail(vm, tag);
            if self.solids.ledger.last(tag) != Some((pose, &form)) {
                let stamp = self.solids.ledger.record(tag, placing(stamp, Some(pose), form));
                self.solids.open = Some((self.run.seed, self.run.time, tag, stamp));
            }
            if is_new && self.frames[tag].born + WINDOW > self.run.time {
                self.solids.newborn.insert(tag, (self.run.seed, self.run.time));
            }
            self.doubt_surface(vm, tag);
            if is_new { self.disturb_by_run(tag) } else { self.disturb(tag) }
        }
    }

    /// Brings the ledger up to what the slots of a copy, or of a body, show.
    pub(super) fn guess(&mut self, vm: &Vm, tag: u32, stamp: Stamp) {
        let (pose, form) = (self.pose_of(vm, tag), self.form_of(vm, tag));
        let Some((last, last_form)) = self.solids.ledger.last(tag) else { return };
        if form != *last_form {
            self.take_in(vm, form.parent());
            self.solids.ledger.record(tag, placing(stamp, Some(pose), form));
        } else if pose != last && form.is_loose() {
            self.solids.ledger.drift(tag, pose);
        } else if pose != last {
            let kind = if self.frames[tag].replicated { How::Foreseen } else { How::Guessed };
            let change = Change { kind, form: None, ..placing(stamp, Some(pose), form) };
            self.solids.ledger.record(tag, change);
        }
    }

    pub(super) fn stamp(&self, tag: u32, time: Time, member: u32, order: u64) -> Stamp {
        // As much of the id as a Goal number holds.
        let peer =
            self.members[member as usize].id.0[..6].iter().fold(0, |peer, &byte| peer << 8 | u64::from(byte));
        let time = time.clamp(self.clock.now.saturating_sub(WINDOW), self.clock.now);
        Stamp { time, peer, order, serial: self.solids.serial, thing: self.frames[tag].id.0 }
    }

    fn run_stamp(&self, tag: u32) -> Stamp {
        let run = &self.run;
        let is_others = run.is_foreseen && (run.is_request || run.kind == Kind::Prediction);
        let order = run.input.filter(|_| is_others).map(|(number, _)| 2 * u64::from(number.get()));
        self.stamp(tag, run.time, run.sender, order.unwrap_or(self.own_order()))
    }

    /// A send that others run is ordered by twice its number. What this peer does itself falls between.
    fn own_order(&self) -> u64 {
        2 * u64::from(self.members[ME as usize].inputs as u32) + 1
    }

    fn arrival_stamp(&self, tag: u32) -> Stamp {
        let (shared, now) = (&self.frames[tag], self.clock.now);
        let is_beat = shared.beat > shared.born && shared.beat + FRESH_BEAT > now;
        self.stamp(tag, if is_beat { shared.beat } else { now }, shared.owner, 0)
    }

    pub(crate) fn slot_of<'a>(&self, vm: &'a Vm, tag: u32, name: Symbol) -> Option<&'a Value> {
        let frame = self.frames[tag].frame;
        vm.slots(frame).get(vm.frame_layout(frame).slot(name)?)
    }

    pub(crate) fn pose_of(&self, vm: &Vm, tag: u32) -> Pose {
        let read = |name| vector(self.slot_of(vm, tag, name).and_then(Value::as_vector));
        Pose { pos: read(self.solids.names.pos), rot: read(self.solids.names.rot) }
    }

    pub(super) fn form_of(&self, vm: &Vm, tag: u32) -> Form {
        let [shape, collides, parent, scale, size, aspects] =
            self.solids.names.form.map(|name| self.slot_of(vm, tag, name));
        let extent =
            |value: &Value| value.as_number().map(|number| [number; 3]).or_else(|| value.as_vector());
        let parent = parent.and_then(Value::as_frame).map(|parent| vm.tag(parent));
        let (class, mut surface, mut is_loose) = (vm.declared_class(self.frames[tag].frame), None, false);
        let role = if !self.frames[tag].is_thing {
            return Form::GONE;
        } else if parent == Some(None) {
            // Its parent is long gone, so it is not drawn. It is still followed, as it may get another.
            Role::Solid(None)
        } else if vm.inherits(class, self.solids.class) {
            let shape = shape.filter(|_| collides.is_some_and(Value::is_true));
            surface = self.solids.surfaces.get(&tag).filter(|_| shape.is_some()).cloned();
            let noted = aspects.and_then(Value::as_map).and_then(|aspects| aspects.get(&"physics".into()));
            is_loose = noted.map_or_else(|| vm.inherits(class, self.solids.body), Value::is_true);
            Role::Solid(shape.and_then(Value::as_text).and_then(Shape::named))
        } else {
            Role::Carrier
        };
        Form::new(role, parent.flatten(), scale.and_then(extent), size.and_then(extent))
            .with_surface(surface)
            .loose(is_loose)
    }
}

fn placing(stamp: Stamp, pose: Option<Pose>, form: Form) -> Change {
    let (pos, rot) = (pose.map(|pose| pose.pos), pose.map(|pose| pose.rot));
    Change { stamp, kind: How::Placed, pos, rot, form: Some(form), mover: ME }
}
