//! A step that depends on its bodies alone, so that whoever has them gets the same bits, from any tick on.

use parry3d_f64::glamx::{DPose3, DVec3};
use parry3d_f64::shape::SharedShape;
use rapier3d_f64::prelude::{
    CoefficientCombineRule, ColliderBuilder, PhysicsWorld, RigidBodyBuilder, SphericalJointBuilder,
};

use super::matter::{FASTEST, GRIPPIEST};
use super::pieces::EXTENTS;
use super::{Matter, Motion, RATE};
use crate::{Pose, Shape, vector};

pub struct Lone {
    pub pose: Pose,
    pub motion: Motion,
    /// A round one is as wide as its X.
    pub shape: Shape,
    pub size: [f64; 3],
    /// With none it is fixed.
    pub matter: Option<Matter>,
    /// A point of the world that it hangs from, and where that is in its own space.
    pub pivot: Option<[[f64; 3]; 2]>,
}

/// A sixtieth of a second, above a ground at 0.
pub fn step_alone(bodies: &mut [Lone]) {
    let mut world = PhysicsWorld::new();
    world.integration_parameters.dt = 1.0 / RATE;
    world.integration_parameters.normalized_max_linear_velocity = FASTEST;
    let (earth, _) = world.insert(
        RigidBodyBuilder::fixed(),
        ColliderBuilder::new(SharedShape::halfspace(DVec3::Y)).friction(GRIPPIEST),
    );
    let add = |it: &Lone| {
        let [x, y, z] = vector(Some(it.size)).map(|it| it.abs().clamp(EXTENTS[0], EXTENTS[1]) / 2.0);
        let collider = match it.shape {
            Shape::Box => ColliderBuilder::cuboid(x, y, z),
            Shape::Sphere => ColliderBuilder::ball(x),
            Shape::Cylinder => ColliderBuilder::cylinder(y, x),
            Shape::Cone => ColliderBuilder::cone(y, x),
        };
        let pose = Pose { pos: vector(Some(it.pose.pos)), rot: vector(Some(it.pose.rot)) };
        let position = DPose3::from_parts(pose.pos.into(), pose.turn());
        let Some(matter) = it.matter else {
            world.insert(RigidBodyBuilder::fixed().pose(position), collider.friction(GRIPPIEST));
            return None;
        };
        let body = RigidBodyBuilder::dynamic()
            .pose(position)
            .linvel(it.motion.velocity.into())
            .angvel(it.motion.spin.into())
            .gravity_scale(matter.gravity)
            .linear_damping(matter.damping)
            .angular_damping(matter.damping);
        let collider = collider
            .mass(matter.mass)
            .friction(matter.friction)
            .friction_combine_rule(CoefficientCombineRule::Min)
            .restitution(matter.bounce)
            .restitution_combine_rule(CoefficientCombineRule::Max);
        let (handle, _) = world.insert(body, collider);
        if let Some([outer, own]) = it.pivot.map(|it| it.map(|it| DVec3::from(vector(Some(it))))) {
            world.insert_impulse_joint(
                earth,
                handle,
                SphericalJointBuilder::new().local_anchor1(outer).local_anchor2(own),
            );
        }
        Some(handle)
    };
    let handles: Vec<_> = bodies.iter().map(add).collect();
    world.step();
    for (it, handle) in bodies.iter_mut().zip(handles) {
        let Some(body) = handle.map(|handle| &world.bodies[handle]) else { continue };
        let pose = Pose::new(body.translation(), *body.rotation());
        it.pose = Pose { pos: vector(Some(pose.pos)), rot: vector(Some(pose.rot)) };
        it.motion = Motion::new(Some(body.linvel().into()), Some(body.angvel().into()));
    }
}
