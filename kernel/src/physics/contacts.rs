//! `on contact(other)`. The peer that moves one of the two sends it to both, so that it comes once.
//!
//! The dynamics find a body's contacts. Those of plain Solids and avatars are looked for only once some Thing
//! handles the event.

use std::collections::VecDeque;

use goal_lang::{FastMap, Frame, OrderedMap, OrderedSet, Value, Vm};
use orbi_space::{Contact, Dynamics, Stamp};
use smallvec::SmallVec;

use crate::clock::{SECOND, TICK, Time, tick_of};
use crate::frames::{News, Standing};
use crate::limits::STEP_FUEL;
use crate::run::{Kind, Run};
use crate::solids::BODY_COST;
use crate::world::World;

/// An avatar, as an upright cylinder: a little wider than the one that walks, so that it reaches what stops that.
const AVATAR: [f64; 3] = [0.8, 1.7, 0.8];

/// How far above its feet an avatar pushes, so that it leaves alone what it stands on; and how far below it touches.
const ANKLE: f64 = 0.1;

/// Others that one plain Solid or avatar is known to touch.
const MAX_TOUCHED: usize = 64;

/// Events that may wait. Past that they are dropped.
const MAX_EVENTS: usize = 65_536;

/// A body that is older than this when it comes to be stepped here has had its contacts, unless it is this fast.
const YOUNG: Time = SECOND / 4;
const FAST: f64 = 0.5;

#[derive(Default)]
pub(super) struct Contacts {
    has_listener: bool,
    /// The Thing that handles it, and the other.
    events: VecDeque<(u32, Frame, u32, Frame)>,
    /// What has changed since its contacts were looked for.
    moved: OrderedSet<u32>,
    /// Each pair is under both of its tags.
    touches: FastMap<u32, SmallVec<[u32; 4]>>,
    /// Where the middle of each avatar is that stands by itself.
    avatars: OrderedMap<u32, [f64; 3]>,
}

impl Contacts {
    #[inline]
    pub(super) fn note_move(&mut self, tag: u32) {
        if self.has_listener {
            self.moved.insert(tag);
        }
    }

    pub(super) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub(super) fn are_due(&self) -> bool {
        self.has_events() || !self.moved.is_empty()
    }

    pub(super) fn raise_pillars(&self, dynamics: &mut Dynamics) {
        self.avatars.iter().for_each(|(&tag, &middle)| dynamics.lead_pillar(tag, middle, AVATAR));
    }

    /// Gives those that it did not touch before.
    fn set_touches(&mut self, tag: u32, mut now: Vec<u32>) -> Vec<u32> {
        let before = self.touches.remove(&tag).unwrap_or_default();
        for other in before.iter().filter(|other| !now.contains(other)) {
            if let Some(theirs) = self.touches.get_mut(other) {
                theirs.retain(|it| *it != tag);
            }
        }
        if !now.is_empty() {
            self.touches.insert(tag, now.as_slice().into());
        }
        now.retain(|other| !before.contains(other));
        now.iter().for_each(|&other| self.touches.entry(other).or_default().push(tag));
        now
    }
}

impl World {
    /// A Thing has been gained, or its class has changed.
    pub(crate) fn read_listener(&mut self, vm: &Vm, tag: u32) {
        let (shared, physics) = (&self.frames[tag], &mut self.physics);
        physics.contacts.has_listener |=
            shared.is_thing && vm.frame_layout(shared.frame).handles(physics.names.contact, false);
    }

    /// The nearest of a thing and its parents that handles the event.
    fn listener(&self, vm: &Vm, tag: u32) -> Option<u32> {
        let parent = |&tag: &u32| self.solids.ledger.last(tag)?.1.parent();
        let mut chain = std::iter::successors(Some(tag), parent).take(crate::solids::MAX_CARRIERS);
        chain.find(|&tag| {
            let shared = &self.frames[tag];
            shared.standing == Standing::Held
                && vm.frame_layout(shared.frame).handles(self.physics.names.contact, false)
        })
    }

    fn announce_contact(&mut self, vm: &Vm, [a, b]: [u32; 2]) {
        for (tag, other) in [(a, b), (b, a)] {
            if self.physics.contacts.has_listener
                && self.physics.contacts.events.len() < MAX_EVENTS
                && let Some(tag) = self.listener(vm, tag)
            {
                self.physics.contacts.events.push_back((
                    tag,
                    self.frames[tag].frame,
                    other,
                    self.frames[other].frame,
                ));
            }
        }
    }

    pub(super) fn send_contacts(&mut self, vm: &mut Vm) {
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some((tag, frame, other_tag, other)) =
            self.physics.contacts.events.pop_front_if(|_| self.tasks.spent < limit)
        {
            let is_here = |tag: u32, frame| {
                self.frames[tag].frame == frame && self.frames[tag].standing == Standing::Held
            };
            if is_here(tag, frame) && is_here(other_tag, other) {
                let run =
                    Run { kind: Kind::Authority, recurs: true, ..self.own_run(self.frames[tag].kingdom) };
                self.call_prelude(vm, run, "_send-contact", &[frame.into(), other.into()]);
            }
        }
    }

    /// Before the step is written, so that a body's speed is that at which it came.
    pub(super) fn note_contacts(&mut self, vm: &Vm, contacts: &[Contact]) {
        for &Contact { keys, are_new } in contacts {
            let is_old = |at: usize| are_new[at] && self.frames[keys[at]].born + YOUNG < self.clock.now;
            let is_fast = |tag| self.motion_of(vm, tag).velocity.iter().any(|part| part.abs() > FAST);
            let is_young = |at: usize| are_new[at] && !is_old(at);
            if (0..2).any(is_old) && !(0..2).any(is_young) && !keys.into_iter().any(is_fast) {
                continue;
            }
            self.announce_contact(vm, keys);
            for (tag, other) in [(keys[0], keys[1]), (keys[1], keys[0])] {
                if let Some(&actor) = self.physics.handled.get(&tag)
                    && self.physics.own.contains(&other)
                    && self.physics.handled.insert(other, actor).is_none()
                {
                    let acts = &mut self.frames[other].acts;
                    acts.set(actor, acts.get(actor).saturating_add(1));
                    self.hold_back(other, News::Glimpse);
                }
            }
        }
    }

    pub(super) fn find_plain_contacts(&mut self, vm: &Vm) {
        if self.physics.contacts.moved.is_empty() || !self.solids.ledger.is_settled() {
            return;
        }
        let (moved, ledger) = (std::mem::take(&mut self.physics.contacts.moved), &self.solids.ledger);
        let is_move = |tag| ledger.trail(tag, Stamp::default(), 1).iter().any(|step| !step.is_placed);
        let mut moved: Vec<_> =
            moved.into_iter().map(|tag| (tag, self.steers(vm, tag) && is_move(tag))).collect();
        // Or what was merely put there would take the contact for an old one.
        moved.sort_by_key(|&(_, is_own_move)| !is_own_move);
        let (limit, mut moved) = (ledger.work() + STEP_FUEL as u64 / BODY_COST, moved.into_iter());
        while self.solids.ledger.work() < limit
            && let Some((tag, is_own_move)) = moved.next()
        {
            for part in self.solids.ledger.parts(tag) {
                if self.physics.contacts.avatars.contains_key(&part) {
                    continue;
                }
                let mut now = self.solids.ledger.neighbours(part, MAX_TOUCHED);
                // An avatar looks for its own.
                let contacts = &self.physics.contacts;
                let before = contacts.touches.get(&part).into_iter().flatten();
                now.extend(before.filter(|&other| contacts.avatars.contains_key(other)));
                self.follow_touches(vm, part, now, is_own_move);
            }
        }
        self.physics.contacts.moved.extend(moved.map(|(tag, _)| tag));
    }

    fn follow_touches(&mut self, vm: &Vm, tag: u32, mut now: Vec<u32>, is_own_move: bool) {
        if !now.is_empty() && self.listener(vm, tag).is_none() {
            now.retain(|&other| self.listener(vm, other).is_some());
        }
        for other in self.physics.contacts.set_touches(tag, now).into_iter().filter(|_| is_own_move) {
            self.announce_contact(vm, [tag, other]);
        }
    }

    /// Avatars are few, and no Solids, so they are looked at rather than heard of.
    pub(super) fn follow_avatars(&mut self, vm: &Vm) {
        if !self.physics.is_in_use && !self.physics.contacts.has_listener {
            return;
        }
        let avatars: SmallVec<[_; 8]> =
            self.members.iter().filter(|it| it.present).filter_map(|it| self.stance(vm, it.frame)).collect();
        for &(tag, middle) in &avatars {
            let before = self.physics.contacts.avatars.insert(tag, middle);
            if before == Some(middle) {
                continue;
            }
            if let Some(dynamics) = &mut self.physics.dynamics {
                dynamics.lead_pillar(tag, middle, AVATAR);
                self.physics.next = self.physics.next.min(tick_of(self.clock.now) + TICK);
            }
            if self.physics.contacts.has_listener && self.frames[tag].is_mine() {
                let ([x, y, z], [width, height, _]) = (middle, AVATAR);
                let size = [width, height + 2.0 * ANKLE, width];
                let now = self.solids.ledger.beside_pillar([x, y - ANKLE, z], size, MAX_TOUCHED);
                self.follow_touches(vm, tag, now, true);
            }
        }
        if self.physics.contacts.avatars.len() > avatars.len() {
            let mut gone: Vec<_> = self.physics.contacts.avatars.keys().copied().collect();
            gone.retain(|&tag| avatars.iter().all(|it| it.0 != tag));
            for tag in gone {
                self.physics.contacts.avatars.swap_remove(&tag);
                self.physics.contacts.set_touches(tag, Vec::new());
                self.physics.dynamics.iter_mut().for_each(|dynamics| dynamics.remove(tag));
                self.disturb(tag);
            }
        }
    }

    /// A peer's avatar, and the middle of its cylinder. One that sits pushes nothing.
    fn stance(&self, vm: &Vm, peer: Frame) -> Option<(u32, [f64; 3])> {
        let names = &self.physics.names;
        let tag = self.held(vm, self.slot_of(vm, self.held(vm, &peer.into())?, names.avatar)?)?;
        let is_avatar = vm.inherits(vm.declared_class(self.frames[tag].frame), self.prelude.avatar);
        let stands = self.slot_of(vm, tag, names.parent).is_none_or(Value::is_nil);
        let [x, y, z] = self.pose_of(vm, tag).pos;
        (is_avatar && stands).then_some((tag, [x, y + ANKLE + AVATAR[1] / 2.0, z]))
    }
}
