//! A frame's last moves with their stamps, in a hidden slot: so they are shared, saved and inherited.
//!
//! It is a list of steps, oldest first. Each is `[time, peer, order, serial, standing, pos, rot]`, where
//! `standing` is 0 for a move, 1 for one that is rightly inside another Solid, and 2 for a placing.

use goal_lang::{Change, Value, Vm};
use orbi_space::{Pose, Stamp, Step, vector};

use crate::clock::{NEVER, SECOND, Time};
use crate::run::Kind;
use crate::world::World;

/// How long a frame is still before it is at rest: longer than the gaps in a drag, or in a behaviour's motion.
const REST: Time = SECOND / 10;
const BEHAVIOUR_REST: Time = SECOND / 2;

/// Steps in a trail. Before those of a long motion, copies keep their guesses.
const MAX_STEPS: usize = 8;

impl World {
    /// A frame of this peer's has changed. From `untold` on, copies need its word.
    pub(super) fn stir(&mut self, tag: u32, untold: Option<Stamp>) {
        let unrest = self.solids.restless.entry(tag).or_default();
        unrest.untold = unrest.untold.into_iter().chain(untold).min();
        unrest.rests = self.clock.now + if unrest.is_beat { BEHAVIOUR_REST } else { REST };
        self.solids.next_rest = self.solids.next_rest.min(unrest.rests);
    }

    pub(super) fn leave_trails(&mut self, vm: &mut Vm) {
        let now = self.clock.now;
        if now < self.solids.next_rest {
            return;
        }
        let mut rested = Vec::new();
        self.solids.restless.retain(|&tag, unrest| {
            let steps = if unrest.is_beat { 1 } else { MAX_STEPS };
            rested.extend(unrest.untold.filter(|_| unrest.rests <= now).map(|since| (tag, since, steps)));
            unrest.rests > now
        });
        self.solids.next_rest = self.solids.restless.values().map(|it| it.rests).min().unwrap_or(NEVER);
        for (tag, since, most) in rested {
            let (frame, steps) = (self.frames[tag].frame, self.solids.ledger.trail(tag, since, most));
            if self.steers(vm, tag)
                && steps.iter().any(|step| !step.is_placed)
                && let Ok(slot) = vm.ensure_slot(frame, self.solids.names.trail)
            {
                self.run = self.run_for(tag, Kind::Authority);
                // A few numbers always fit a slot of one's own.
                let _ = vm.store(self, frame, slot, &[], Change::Set(steps.iter().map(pack).collect()));
            }
        }
    }

    pub(super) fn read_trail(&mut self, vm: &Vm, tag: u32) {
        let steps =
            self.slot_of(vm, tag, self.solids.names.trail).and_then(Value::as_list).unwrap_or_default();
        let unpack = |step| unpack(step, self.frames[tag].id.0, self.clock.now);
        let steps: Vec<_> = steps.iter().take(MAX_STEPS).filter_map(unpack).collect();
        let form = self.form_of(vm, tag);
        self.solids.ledger.splice(tag, &steps, form);
    }
}

fn pack(&Step { stamp, pose, is_placed, is_inside }: &Step) -> Value {
    let standing = if is_placed { 2 } else { is_inside.into() };
    let numbers =
        [stamp.time, stamp.peer, stamp.order, stamp.serial, standing].map(|it| Value::from(it as f64));
    numbers.into_iter().chain([pose.pos.into(), pose.rot.into()]).collect()
}

fn unpack(step: &Value, thing: u64, now: Time) -> Option<Step> {
    let [time, peer, order, serial, standing, pos, rot] = step.as_list()? else { return None };
    // Bounded, so that there is always a next stamp.
    let whole = |value: &Value| value.as_number().map(|number| (number as u64).min(1 << 53));
    let stamp = Stamp {
        time: whole(time)?.min(now),
        peer: whole(peer)?,
        order: whole(order)?,
        serial: whole(serial)?,
        thing,
    };
    let pose = Pose { pos: vector(pos.as_vector()), rot: vector(rot.as_vector()) };
    Some(Step { stamp, pose, is_placed: whole(standing)? == 2, is_inside: whole(standing)? > 0 })
}
