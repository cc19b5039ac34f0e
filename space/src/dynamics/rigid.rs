//! One of rapier's bodies, and what it was last told or last told us.

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::glamx::{DPose3, DVec3};
use parry3d_f64::partitioning::Bvh;
use parry3d_f64::shape::SharedShape;
use rapier3d_f64::prelude::{
    ActiveEvents, CoefficientCombineRule, ColliderBuilder, Group, InteractionGroups, InteractionTestMode,
    QueryFilter, RigidBody, RigidBodyBuilder, RigidBodyHandle, RigidBodyType,
};

use super::matter::GRIPPIEST;
use super::pieces::{Piece, Plan};
use super::{Drive, Dynamics, Matter, Motion, Moved, RATE};
use crate::{Key, Pose};

/// The ground meets everything, and a body with no shape of its own meets only the ground.
pub(super) const EARTH: InteractionGroups = groups(Group::GROUP_1, Group::ALL);
const SOLID: InteractionGroups = groups(Group::GROUP_2, Group::GROUP_1.union(Group::GROUP_2));
const PHANTOM: InteractionGroups = groups(Group::GROUP_3, Group::GROUP_1);

const fn groups(own: Group, met: Group) -> InteractionGroups {
    InteractionGroups::new(own, met, InteractionTestMode::And)
}

/// Metres in one step beyond which what is led has leapt, and flings nothing aside.
const LEAP: f64 = 2.0;

/// Metres a second from which a body stops short of what it strikes, and by how many metres.
const BULLET: f64 = 20.0;
const STANDOFF: f64 = 0.01;

/// The rate at which touching anything slows a spin, each second. Without it a ball would never come to rest.
const ROLLING: f64 = 1.5;

/// A body that is put amid this many others goes to the nearest room: a thousand at one point would be half a
/// million contacts. It looks ever further, this many times.
const CROWD: usize = 6;
const TRIES: u32 = 48;

/// Metres within which rapier takes two shapes for a pair.
const NEAR: f64 = 0.05;

pub(super) struct Rigid {
    pub(super) handle: RigidBodyHandle,
    pieces: Vec<Piece>,
    pub(super) drive: Drive,
    /// Of a loose thing: as in its plan.
    loose: Option<(Pose, DVec3, f64)>,
    /// The step before which it became free here.
    pub(super) since: u64,
    /// How many things it touches.
    pub(super) touches: u32,
}

/// The bodies that have been put somewhere since the last step, which rapier's broad phase has not seen.
#[derive(Default)]
pub(super) struct Crowd(Bvh);

impl Rigid {
    pub(super) fn is_free(&self) -> bool {
        matches!(self.drive, Drive::Free(..))
    }

    pub(super) fn is_pillar(&self) -> bool {
        self.pieces.is_empty() && self.loose.is_none()
    }

    fn matter(&self) -> Option<Matter> {
        if let Drive::Free(matter, _) = self.drive { Some(matter) } else { None }
    }
}

impl Dynamics {
    pub(super) fn shape_up(&mut self, key: Key, plan: Plan, drive: Drive, crowd: &mut Crowd) {
        let Plan { position, pieces, loose } = plan;
        let is_same_kind = |old: &Rigid| !old.is_pillar() && old.loose.is_some() == loose.is_some();
        let is_new = !self.rigid(key).is_some_and(is_same_kind);
        if is_new {
            self.add(key, position);
        }
        let old = self.rigids[key as usize].take().expect("it has just been added, if it was not there");
        let since = if old.is_free() { old.since } else { self.steps };
        let now = Rigid { pieces, drive, loose, since, ..*old };
        let is_reshaped = is_new
            || now.matter() != old.matter()
            || now.pieces.len() != old.pieces.len()
            || now.pieces.iter().zip(&old.pieces).any(|(now, old)| !now.is_like(old))
            || now.pieces.is_empty() && loose.map(|it| it.2) != old.loose.map(|it| it.2);
        let is_moved = match drive {
            Drive::Free(..) => loose != old.loose || !old.is_free(),
            _ => position != *self.world.bodies[now.handle].next_position(),
        };
        if is_reshaped {
            self.clothe(key, &now);
        }
        if let Drive::Free(_, motion) = drive {
            if is_moved || is_reshaped {
                self.wake_about(now.handle);
                let position = self.find_room(key, now.handle, position, crowd);
                let body = &mut self.world.bodies[now.handle];
                body.set_body_type(RigidBodyType::Dynamic, true);
                body.set_position(position, true);
            }
            if is_moved || drive != old.drive {
                let body = &mut self.world.bodies[now.handle];
                body.set_linvel(motion.velocity.into(), true);
                body.set_angvel(motion.spin.into(), true);
                aim(body, &now);
                self.world.wake_up(now.handle, true);
            }
        } else if is_moved || old.is_free() {
            self.lead(now.handle, position);
        }
        if is_moved || is_reshaped || drive != old.drive {
            self.owed = 2;
        }
        if matches!(drive, Drive::Foreign(_)) {
            self.foreign.insert(key)
        } else {
            self.foreign.remove(&key)
        };
        self.rigids[key as usize] = Some(Box::new(now));
    }

    fn add(&mut self, key: Key, position: DPose3) -> RigidBodyHandle {
        self.remove(key);
        let handle = self.world.insert_body(RigidBodyBuilder::fixed().pose(position).user_data(key.into()));
        if self.rigids.len() <= key as usize {
            self.rigids.resize_with(key as usize + 1, || None);
        }
        let rigid =
            Rigid { handle, pieces: Vec::new(), drive: Drive::Led, loose: None, since: 0, touches: 0 };
        self.rigids[key as usize] = Some(Box::new(rigid));
        self.owed = 2;
        handle
    }

    pub fn remove(&mut self, key: Key) {
        if let Some(rigid) = self.rigids.get_mut(key as usize).and_then(Option::take) {
            self.wake_about(rigid.handle);
            self.world.remove_body(rigid.handle);
            self.foreign.remove(&key);
            self.owed = 2;
        }
    }

    /// Leads an upright cylinder that is no solid of the ledger's, and that pushes bodies aside.
    pub fn lead_pillar(&mut self, key: Key, centre: [f64; 3], [width, height, _]: [f64; 3]) {
        let position = DPose3::from_translation(centre.into());
        if let Some(rigid) = self.rigid(key).filter(|rigid| rigid.is_pillar()) {
            self.lead(rigid.handle, position);
        } else {
            let handle = self.add(key, position);
            let collider = ColliderBuilder::cylinder(height / 2.0, width / 2.0).friction(0.0);
            self.world.insert_collider(collider.collision_groups(SOLID).user_data(key.into()), Some(handle));
        }
        self.owed = 2;
    }

    fn lead(&mut self, handle: RigidBodyHandle, position: DPose3) {
        self.wake_about(handle);
        let body = &mut self.world.bodies[handle];
        body.set_body_type(RigidBodyType::KinematicPositionBased, true);
        if body.translation().distance(position.translation) > LEAP {
            body.set_position(position, true);
        }
        body.set_next_kinematic_position(position);
    }

    fn wake_about(&mut self, handle: RigidBodyHandle) {
        for other in self.touched_by(handle).collect::<Vec<_>>() {
            self.world.wake_up(other, true);
        }
    }

    /// Gives a body its colliders anew.
    fn clothe(&mut self, key: Key, rigid: &Rigid) {
        self.wake_about(rigid.handle);
        for collider in self.world.bodies[rigid.handle].colliders().to_vec() {
            self.world.remove_collider(collider);
        }
        let mut shapes: Vec<_> =
            rigid.pieces.iter().map(|piece| piece.shape(rigid.loose.is_some())).collect();
        let groups = if shapes.is_empty() { PHANTOM } else { SOLID };
        if let Some((_, _, extent)) = rigid.loose.filter(|_| shapes.is_empty()) {
            shapes.push((DPose3::IDENTITY, SharedShape::ball(extent / 2.0)));
        }
        let volume = || shapes.iter().map(|(_, shape)| shape.mass_properties(1.0).mass()).sum::<f64>();
        let stuff = rigid.matter().map(|matter| (matter, matter.mass / volume()));
        for (position, shape) in shapes {
            let collider =
                ColliderBuilder::new(shape).position(position).collision_groups(groups).user_data(key.into());
            let collider = match stuff {
                None => collider.friction(GRIPPIEST).density(0.0),
                Some((matter, density)) => collider
                    .density(density)
                    .friction(matter.friction)
                    .friction_combine_rule(CoefficientCombineRule::Min)
                    .restitution(matter.bounce)
                    .restitution_combine_rule(CoefficientCombineRule::Max)
                    .active_events(ActiveEvents::COLLISION_EVENTS),
            };
            self.world.insert_collider(collider, Some(rigid.handle));
        }
        if let Some((matter, _)) = stuff {
            let body = &mut self.world.bodies[rigid.handle];
            body.set_gravity_scale(matter.gravity, true);
            body.set_linear_damping(matter.damping);
        }
    }

    /// The box about a body, if it were at `position`.
    pub(super) fn bounds(&self, handle: RigidBodyHandle, position: &DPose3) -> Aabb {
        let colliders = self.world.bodies[handle].colliders().iter().map(|&it| &self.world.colliders[it]);
        colliders.fold(Aabb::new(position.translation, position.translation), |bounds, collider| {
            let local = collider.position_wrt_parent().copied().unwrap_or(DPose3::IDENTITY);
            bounds.merged(&collider.shape().compute_aabb(&(*position * local)))
        })
    }

    fn find_room(&self, key: Key, handle: RigidBodyHandle, wanted: DPose3, crowd: &mut Crowd) -> DPose3 {
        let bounds = self.bounds(handle, &wanted);
        let is_roomy = |offset: &DVec3| {
            let middle = Aabb::from_half_extents(bounds.center() + *offset, DVec3::splat(NEAR / 2.0));
            let known = self.world.intersect_aabb_conservative(middle, QueryFilter::only_dynamic());
            let known = known
                .filter(|(_, it)| it.compute_aabb().intersects(&middle))
                .map(|(_, it)| it.user_data as Key);
            let known = known.filter(|&other| other != key && crowd.0.leaf_node(other).is_none());
            known.chain(crowd.0.intersect_aabb(&middle)).nth(CROWD - 1).is_none()
        };
        let mut reach = bounds.extents() + NEAR;
        let further = (1..=TRIES).map(|attempt| {
            // Irrational strides, which spread evenly and are the same everywhere.
            let spread = (DVec3::new(0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9)
                * f64::from((key % 65_521) * TRIES + attempt))
            .fract();
            reach *= 1.15;
            (spread - DVec3::new(0.5, 0.0, 0.5)) * reach
        });
        let offset = [DVec3::ZERO].into_iter().chain(further).find(is_roomy).unwrap_or(reach.y * DVec3::Y);
        crowd.0.insert(bounds.translated(offset), key);
        DPose3::from_parts(wanted.translation + offset, wanted.rotation)
    }

    /// Where a free body is now.
    pub(super) fn read(&mut self, key: Key) -> Option<Moved> {
        let rigid = self.rigids.get_mut(key as usize)?.as_deref_mut()?;
        let (Drive::Free(_, motion), Some((pose, origin, _))) = (&mut rigid.drive, &mut rigid.loose) else {
            return None;
        };
        let body = &self.world.bodies[rigid.handle];
        // Rapier puts away a body whose sums have gone wrong. It is made anew when it is next changed.
        let is_lost = !body.is_enabled();
        let is_asleep = is_lost || body.is_sleeping();
        let back = overshoot(body, *origin + DVec3::from(pose.pos), motion.velocity.into());
        if !is_lost {
            *pose = Pose::new(body.translation() - back - *origin, *body.rotation());
        }
        *motion = if is_asleep {
            Motion::default()
        } else {
            Motion::new(Some(body.linvel().into()), Some(body.angvel().into()))
        };
        let moved = Moved { key, pose: *pose, motion: *motion, is_asleep };
        if is_lost {
            self.remove(key);
        } else if back != DVec3::ZERO {
            let body = &mut self.world.bodies[rigid.handle];
            body.set_translation(body.translation() - back, true);
        } else if !is_asleep && aims(body, rigid) != (body.is_ccd_enabled(), body.angular_damping()) {
            aim(&mut self.world.bodies[rigid.handle], rigid);
        }
        Some(moved)
    }
}

/// Rapier ends a fast body's step a little inside what it would have passed, where the contact is soft: a bullet
/// would sink through a thin wall. From just outside, the contact is hard.
fn overshoot(body: &RigidBody, from: DVec3, velocity: DVec3) -> DVec3 {
    let (speed, gone) = (velocity.length(), body.translation().distance(from));
    let is_unhindered = body.linvel().dot(velocity) > 0.8 * speed * speed;
    let is_cut_short =
        speed > BULLET && is_unhindered && gone < 0.999 * body.linvel().length().min(speed) / RATE;
    if is_cut_short { velocity / speed * STANDOFF.min(gone) } else { DVec3::ZERO }
}

/// Whether a body is so fast that it must look ahead for other moving things, and how its spin is damped.
fn aims(body: &RigidBody, rigid: &Rigid) -> (bool, f64) {
    let is_fast = rigid.loose.is_some_and(|(_, _, extent)| body.linvel().length() / RATE > extent / 2.0);
    (is_fast, body.linear_damping() + if rigid.touches > 0 { ROLLING } else { 0.0 })
}

fn aim(body: &mut RigidBody, rigid: &Rigid) {
    let (is_fast, damping) = aims(body, rigid);
    body.enable_ccd(is_fast);
    body.set_angular_damping(damping);
}
