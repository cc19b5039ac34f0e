//! Loose things under gravity, among the ledger's other solids and on the ground: rapier, kept in line with the ledger.
//!
//! It holds nothing that cannot be made again from poses and motions, so any host can go on from those.

mod contacts;
mod islands;
mod lockstep;
mod matter;
mod pieces;
mod rigid;

use std::collections::{BTreeMap, BTreeSet};

use parry3d_f64::glamx::DVec3;
use parry3d_f64::shape::SharedShape;
use rapier3d_f64::prelude::{ColliderBuilder, PhysicsWorld};

pub use contacts::Contact;
use contacts::Contacts;
pub use lockstep::{Lone, step_alone};
pub use matter::{Drive, Matter, Motion};
use rigid::Rigid;

use crate::{Key, Ledger, Pose};

/// Steps in a second.
const RATE: f64 = 60.0;

/// Stands for the ground where a key must.
const GROUND: Key = Key::MAX;

/// Where a step has left a free body.
pub struct Moved {
    pub key: Key,
    pub pose: Pose,
    pub motion: Motion,
    /// It has come to rest, with all of its island, and will not be heard of until something disturbs it.
    pub is_asleep: bool,
}

pub struct Dynamics {
    world: PhysicsWorld,
    /// By the key of a loose thing, of any other solid, or of a pillar.
    rigids: Vec<Option<Box<Rigid>>>,
    /// For each solid that is a piece of another's body, that one.
    wholes: BTreeMap<Key, Key>,
    foreign: BTreeSet<Key>,
    contacts: Contacts,
    /// The free bodies that the last step moved.
    awake: Vec<Key>,
    /// Steps to take though nothing is awake: one for a change to show, and one for what was led to stop.
    owed: u8,
    steps: u64,
}

impl Default for Dynamics {
    fn default() -> Self {
        let mut world = PhysicsWorld::new();
        world.integration_parameters.dt = 1.0 / RATE;
        world.integration_parameters.normalized_max_linear_velocity = matter::FASTEST;
        let ground = ColliderBuilder::new(SharedShape::halfspace(DVec3::Y))
            .friction(matter::GRIPPIEST)
            .collision_groups(rigid::EARTH)
            .user_data(GROUND.into());
        world.insert_collider(ground, None);
        Self {
            world,
            rigids: Vec::new(),
            wholes: BTreeMap::new(),
            foreign: BTreeSet::new(),
            contacts: Contacts::default(),
            awake: Vec::new(),
            owed: 0,
            steps: 0,
        }
    }
}

impl Dynamics {
    /// Takes in how the ledger has these things now, and all that hangs from them. `drive` is asked of loose ones.
    pub fn follow(&mut self, ledger: &Ledger, changed: &[Key], drive: impl Fn(Key) -> Drive) {
        let (mut due, mut seen) = (Vec::new(), BTreeSet::new());
        for part in changed.iter().flat_map(|&key| ledger.parts(key)) {
            let wholes = [self.wholes.remove(&part), Some(part), Some(ledger.whole_of(part))];
            due.extend(wholes.into_iter().flatten().filter(|&key| seen.insert(key)));
        }
        let mut crowd = rigid::Crowd::default();
        for key in due {
            match ledger.plan(key) {
                Some(plan) => {
                    self.wholes.extend(plan.pieces.iter().map(|it| (it.key, key)).filter(|it| it.0 != key));
                    let drive = if plan.loose.is_some() { drive(key) } else { Drive::Led };
                    self.shape_up(key, plan, drive, &mut crowd);
                }
                None if self.rigid(key).is_some_and(Rigid::is_pillar) => {}
                None => self.remove(key),
            }
        }
    }

    pub fn is_at_rest(&self) -> bool {
        self.awake.is_empty() && self.owed == 0
    }

    /// Whether forces move the thing here.
    pub fn is_free(&self, key: Key) -> bool {
        self.rigid(key).is_some_and(Rigid::is_free)
    }

    /// A sixtieth of a second. Gives the bodies that it has moved, and the contacts that have begun.
    pub fn step(&mut self) -> (Vec<Moved>, Vec<Contact>) {
        (self.steps, self.owed) = (self.steps + 1, self.owed.saturating_sub(1));
        self.world.step_with_events(&(), &self.contacts.news);
        let contacts = self.take_contacts();
        let mut keys: Vec<_> = (self.world.islands.active_bodies().map(|handle| &self.world.bodies[handle]))
            .map(|body| body.user_data as Key)
            .chain(self.awake.drain(..))
            .collect();
        keys.sort_unstable();
        keys.dedup();
        let moved: Vec<_> = keys.into_iter().filter_map(|key| self.read(key)).collect();
        self.awake.extend(moved.iter().filter(|it| !it.is_asleep).map(|it| it.key));
        (moved, contacts)
    }

    fn rigid(&self, key: Key) -> Option<&Rigid> {
        self.rigids.get(key as usize)?.as_deref()
    }
}
