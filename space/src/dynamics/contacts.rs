//! When two things begin to touch: once, however many of their pieces do and however they tremble.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

use rapier3d_f64::prelude::{
    ColliderHandle, ColliderSet, CollisionEvent, ContactPair, EventHandler, RigidBodySet, SoftBodySet,
    SoftBodyTearEvent,
};

use super::{Drive, Dynamics, GROUND};
use crate::Key;

/// Steps that two things must have been apart for their next touch to be a new one.
const APART: u64 = 6;

/// A free body, and what it has begun to touch: another, a solid or a pillar.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    pub keys: [Key; 2],
    /// Those of the two that were not free here before this step, and so may have touched the other for long.
    pub are_new: [bool; 2],
}

#[derive(Default)]
pub(super) struct Contacts {
    pub(super) news: News,
    /// The things of each two colliders that touch.
    colliders: BTreeMap<[(u32, u32); 2], [Key; 2]>,
    /// For two things: how many of their colliders touch, and the step in which the last two parted.
    things: BTreeMap<[Key; 2], (u32, u64)>,
    parted: VecDeque<(u64, [Key; 2])>,
}

/// Rapier wants a listener that threads can share.
#[derive(Default)]
pub(super) struct News(Mutex<Vec<CollisionEvent>>);

impl EventHandler for News {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        _: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        self.0.lock().into_iter().for_each(|mut events| events.push(event));
    }

    fn handle_contact_force_event(&self, _: f64, _: &RigidBodySet, _: &ColliderSet, _: &ContactPair, _: f64) {
    }

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

fn in_order<T: Ord>([a, b]: [T; 2]) -> [T; 2] {
    if a <= b { [a, b] } else { [b, a] }
}

impl Dynamics {
    pub(super) fn take_contacts(&mut self) -> Vec<Contact> {
        let (mut begun, now) = (Vec::new(), self.steps);
        for event in self.contacts.news.0.get_mut().map(std::mem::take).unwrap_or_default() {
            let handles = [event.collider1(), event.collider2()];
            let pair = in_order(handles.map(ColliderHandle::into_raw_parts));
            if event.stopped() {
                let Some(keys) = self.contacts.colliders.remove(&pair) else { continue };
                self.contacts.things.entry(keys).and_modify(|touch| *touch = (touch.0 - 1, now));
                self.contacts.parted.push_back((now, keys));
                self.count_touch(keys, -1);
            } else if let [Some(a), Some(b)] = handles.map(|it| self.world.colliders.get(it)) {
                let keys = in_order([a.user_data as Key, b.user_data as Key]);
                if self.contacts.colliders.insert(pair, keys).is_some() {
                    continue;
                }
                if !self.contacts.things.contains_key(&keys) {
                    begun.push(keys);
                }
                self.contacts.things.entry(keys).or_default().0 += 1;
                self.count_touch(keys, 1);
            }
        }
        while let Some((step, keys)) = self.contacts.parted.pop_front_if(|it| it.0 + APART <= now) {
            if self.contacts.things.get(&keys) == Some(&(0, step)) {
                self.contacts.things.remove(&keys);
            }
        }
        // The peer that comes to step both will find that contact.
        let is_foreign = |key| self.rigid(key).is_some_and(|it| matches!(it.drive, Drive::Foreign(_)));
        begun.retain(|&keys| keys[1] != GROUND && !keys.into_iter().any(is_foreign));
        let is_new = |key| self.rigid(key).is_some_and(|it| it.is_free() && it.since + 1 == now);
        begun.into_iter().map(|keys| Contact { keys, are_new: keys.map(is_new) }).collect()
    }

    fn count_touch(&mut self, keys: [Key; 2], by: i32) {
        for key in keys {
            if let Some(Some(rigid)) = self.rigids.get_mut(key as usize) {
                rigid.touches = rigid.touches.saturating_add_signed(by);
            }
        }
    }
}
