//! Which bodies must be stepped together.

use std::collections::BTreeSet;

use parry3d_f64::bounding_volume::BoundingVolume;
use parry3d_f64::glamx::DVec3;
use rapier3d_f64::prelude::{QueryFilter, RigidBodyHandle};

use super::{Drive, Dynamics};
use crate::Key;

/// Seconds that a body looks ahead: time for an island to change hands before it is struck.
const FORESIGHT: f64 = 0.3;

/// Metres a second under which a body meets only what it touches.
const SLOW: f64 = 0.2;

impl Dynamics {
    pub(super) fn touched_by(&self, handle: RigidBodyHandle) -> impl Iterator<Item = RigidBodyHandle> {
        self.world.bodies[handle].colliders().iter().flat_map(move |&own| {
            let pairs =
                self.world.narrow_phase.contact_pairs_with(own).filter(|it| it.has_any_active_contact());
            let others =
                pairs.map(move |pair| if pair.collider1 == own { pair.collider2 } else { pair.collider1 });
            others.filter_map(|other| self.world.colliders.get(other)?.parent())
        })
    }

    fn touched(&self, key: Key) -> impl Iterator<Item = Key> {
        let others = self.rigid(key).into_iter().flat_map(|rigid| self.touched_by(rigid.handle));
        others.map(|other| self.world.bodies[other].user_data as Key)
    }

    /// A free body, and all the others that it touches, directly or through one another.
    pub fn island(&self, key: Key) -> BTreeSet<Key> {
        let (mut island, mut due) = (BTreeSet::from([key]), vec![key]);
        while let Some(key) = due.pop() {
            due.extend(self.touched(key).filter(|&other| self.is_free(other) && island.insert(other)));
        }
        island
    }

    /// The free bodies that touch a foreign one of which `counts` holds, or soon will, each with that one.
    pub fn encounters(&self, counts: impl Fn(Key) -> bool) -> Vec<(Key, Key)> {
        let foreign: BTreeSet<_> = self.foreign.iter().copied().filter(|&key| counts(key)).collect();
        let mut met = Vec::new();
        for &other in &foreign {
            let near = self.touched(other).chain(self.ahead_of(other));
            met.extend(near.filter(|&own| self.is_free(own)).map(|own| (own, other)));
        }
        for &own in self.awake.iter().take_while(|_| !foreign.is_empty()) {
            met.extend(self.ahead_of(own).find(|other| foreign.contains(other)).map(|other| (own, other)));
        }
        met
    }

    fn ahead_of(&self, key: Key) -> impl Iterator<Item = Key> {
        let path = self.rigid(key).and_then(|rigid| {
            let (Drive::Free(_, motion) | Drive::Foreign(motion)) = rigid.drive else { return None };
            let velocity = Some(DVec3::from(motion.velocity)).filter(|it| it.length() > SLOW)?;
            let bounds = self.bounds(rigid.handle, self.world.bodies[rigid.handle].position());
            Some(bounds.merged(&bounds.translated(velocity * FORESIGHT)))
        });
        let near = path
            .into_iter()
            .flat_map(|path| self.world.intersect_aabb_conservative(path, QueryFilter::default()));
        near.map(|(_, collider)| collider.user_data as Key)
    }
}
