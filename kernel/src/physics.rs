//! The component "physics". A body's owner steps it, so its state is shared, saved and inherited as any frame's.
//!
//! The ledger knows every Solid's form and place, and `orbi-space`'s dynamics follow the ledger. They exist only
//! while this peer owns a body, and hold nothing that the slots do not.

mod arena;
mod contacts;
mod slots;

use std::collections::VecDeque;

pub(crate) use arena::BUILTINS;
use goal_lang::{FastMap, OrderedSet, Vm};
use orbi_space::{Drive, Dynamics, Moved};

use crate::clock::{NEVER, TICK, Time, tick_of};
use crate::frames::News;
use crate::limits::STEP_FUEL;
use crate::members::ME;
use crate::world::World;

/// Bodies that one peer steps. With all of them awake a step takes some tens of milliseconds, and nothing else
/// happens meanwhile.
const MAX_BODIES: usize = 10_000;

/// How far physics may fall behind the clock. Past that it runs slow, rather than never looking up.
const MAX_LAG: Time = 6 * TICK;

pub(crate) struct Physics {
    dynamics: Option<Box<Dynamics>>,
    names: slots::Names,
    /// Whether any body has been here. Until then, sharing does not look for them.
    is_in_use: bool,
    /// The things whose slots or owners have changed since the last step.
    changed: OrderedSet<u32>,
    /// This peer's bodies, and those of them that somebody holds.
    own: OrderedSet<u32>,
    held: OrderedSet<u32>,
    is_full: bool,
    /// The bodies that a person has set moving, directly or by others, each with that peer's mark.
    handled: FastMap<u32, u64>,
    /// The daemons of the last step. The next waits for them.
    daemons: VecDeque<slots::Written>,
    contacts: contacts::Contacts,
    next: Time,
}

impl Physics {
    pub(crate) fn new(vm: &mut Vm) -> Self {
        Self {
            dynamics: None,
            names: slots::Names::new(vm),
            is_in_use: false,
            changed: OrderedSet::default(),
            own: OrderedSet::default(),
            held: OrderedSet::default(),
            is_full: false,
            handled: FastMap::default(),
            daemons: VecDeque::new(),
            contacts: contacts::Contacts::default(),
            next: NEVER,
        }
    }

    pub(crate) fn next_due(&self, now: Time) -> Time {
        if self.daemons.is_empty() && !self.contacts.are_due() { self.next } else { now }
    }

    pub(crate) fn dynamics(&self) -> Option<&Dynamics> {
        self.dynamics.as_deref()
    }
}

impl World {
    #[inline]
    pub(crate) fn has_met_bodies(&self) -> bool {
        self.physics.is_in_use
    }

    #[inline]
    pub(crate) fn is_body(&self, tag: u32) -> bool {
        self.physics.is_in_use && self.solids.ledger.last(tag).is_some_and(|(_, form)| form.is_loose())
    }

    /// Something that the ledger follows has changed, or has changed hands.
    #[inline]
    pub(crate) fn disturb(&mut self, tag: u32) {
        let is_body = self.solids.ledger.last(tag).is_some_and(|(_, form)| form.is_loose());
        let (is_own_body, physics) = (is_body && self.frames[tag].is_mine(), &mut self.physics);
        physics.is_in_use |= is_body;
        if (is_own_body || physics.dynamics.is_some()) && !self.config.safe {
            physics.changed.insert(tag);
            physics.next = physics.next.min(tick_of(self.clock.now) + TICK);
        }
        if !is_body {
            physics.contacts.note_move(tag);
        }
    }

    /// A run here has written a slot of something that the ledger follows, or has made it.
    #[inline]
    pub(crate) fn disturb_by_run(&mut self, tag: u32) {
        self.disturb(tag);
        if self.run.by_hand && self.is_body(tag) && self.frames[tag].is_mine() {
            self.physics.handled.insert(tag, self.members[self.run.sender as usize].mark);
        }
    }

    /// A body that has been handed over goes on counting as the doing of whoever last acted on it.
    pub(crate) fn take_over_body(&mut self, vm: &Vm, tag: u32) {
        if self.is_body(tag) {
            self.hold_back(tag, News::Whole);
            let is_moving = self.motion_of(vm, tag) != Default::default();
            let actor = self.frames[tag].acts.entries().last().filter(|_| is_moving);
            self.physics.handled.extend(actor.map(|actor| (tag, actor.0)));
        }
    }

    /// At most one step, and a step's worth of what follows from it.
    pub(crate) fn keep_physics(&mut self, vm: &mut Vm) {
        self.follow_avatars(vm);
        self.find_plain_contacts(vm);
        let now = self.clock.now;
        if self.physics.next <= now && self.physics.daemons.is_empty() && !self.physics.contacts.has_events()
        {
            let tick = self.physics.next.max(tick_of(now).saturating_sub(MAX_LAG));
            self.follow_ledger(vm);
            self.hand_islands(vm);
            self.follow_ledger(vm);
            self.step_bodies(vm);
            let is_still = self.physics.dynamics().is_none_or(Dynamics::is_at_rest);
            self.physics.next = if is_still && self.physics.changed.is_empty() { NEVER } else { tick + TICK };
        }
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(written) = self.physics.daemons.pop_front_if(|_| self.tasks.spent < limit) {
            self.fire_daemons(vm, written);
        }
        self.send_contacts(vm);
    }

    fn follow_ledger(&mut self, vm: &Vm) {
        let mut changed: Vec<_> = self.physics.changed.drain(..).collect();
        for &tag in &changed {
            self.enrol(vm, tag);
        }
        if self.physics.own.is_empty() {
            self.physics.dynamics = None;
            return;
        }
        let is_new = self.physics.dynamics.is_none();
        let mut dynamics = self.physics.dynamics.take().unwrap_or_default();
        if is_new {
            changed = self.solids.ledger.keys();
        }
        dynamics.follow(&self.solids.ledger, &changed, |tag| {
            if !self.frames[tag].is_mine() {
                Drive::Foreign(self.motion_of(vm, tag))
            } else if self.physics.own.contains(&tag) && !self.physics.held.contains(&tag) {
                Drive::Free(self.matter_of(vm, tag), self.motion_of(vm, tag))
            } else {
                Drive::Led
            }
        });
        if is_new {
            self.physics.contacts.raise_pillars(&mut dynamics);
        }
        self.physics.dynamics = Some(dynamics);
    }

    /// Lists a thing among this peer's bodies, or takes it off.
    fn enrol(&mut self, vm: &Vm, tag: u32) {
        let is_own = self.is_body(tag) && self.frames[tag].is_mine();
        let is_held = is_own && self.is_in_hand(vm, tag);
        let physics = &mut self.physics;
        if is_held {
            physics.held.insert(tag)
        } else {
            physics.held.swap_remove(&tag)
        };
        if !is_own {
            physics.own.swap_remove(&tag);
            physics.handled.remove(&tag);
        } else if physics.own.len() < MAX_BODIES {
            physics.own.insert(tag);
        } else if !physics.own.contains(&tag) && !std::mem::replace(&mut physics.is_full, true) {
            let name = &self.members[ME as usize].name;
            self.out.notice(format!("{name} has more than {MAX_BODIES} bodies, so the others stand still"));
        }
    }

    /// No script runs between its first write and its last, so nothing ever sees half of a step.
    fn step_bodies(&mut self, vm: &mut Vm) {
        let Some(dynamics) = self.physics.dynamics.as_mut().filter(|it| !it.is_at_rest()) else { return };
        let (moved, contacts) = dynamics.step();
        self.note_contacts(vm, &contacts);
        let mut rested = Vec::new();
        for Moved { key: tag, pose, motion, is_asleep } in moved {
            self.solids.ledger.drift(tag, pose);
            self.write_step(vm, tag, [pose.pos, pose.rot, motion.velocity, motion.spin]);
            self.hold_back(tag, if is_asleep { News::Commit } else { News::Glimpse });
            if is_asleep {
                self.physics.handled.remove(&tag);
                rested.push(tag);
            }
        }
        self.release_guests(&rested);
    }
}
