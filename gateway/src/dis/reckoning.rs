//! An entity's motion, and where that has taken it since. All is in the earth's axes.

use dis_rs::entity_state::model::EntityState;
use dis_rs::model::{Location, Orientation, VectorF32};
use glam::{DMat3, DQuat, DVec3, EulerRot};

#[derive(Clone, Copy, Default)]
pub(super) struct Motion {
    pub(super) point: DVec3,
    /// From a Thing's axes.
    pub(super) turn: DQuat,
    pub(super) velocity: DVec3,
    acceleration: DVec3,
    /// Radians a second about each axis; and whether the velocity, and the entity, turn with that.
    spin: DVec3,
    steers: bool,
    turns: bool,
}

/// From a Thing's axes to an entity's, which point ahead, right and down.
fn to_entity() -> DQuat {
    DQuat::from_mat3(&DMat3::from_cols(DVec3::Y, DVec3::NEG_Z, DVec3::NEG_X))
}

pub(super) fn point_of(it: Location) -> DVec3 {
    DVec3::new(it.x_coordinate, it.y_coordinate, it.z_coordinate)
}

fn vector_of(it: VectorF32) -> DVec3 {
    let parts = [it.first_vector_component, it.second_vector_component, it.third_vector_component];
    parts.map(|it| if it.is_finite() { it.into() } else { 0.0 }).into()
}

impl Motion {
    pub(super) fn steady(point: DVec3, turn: DQuat, velocity: DVec3) -> Self {
        Self { point, turn, velocity, ..Self::default() }
    }

    /// The standard's algorithms: 1 stands still, 2 to 5 have the earth's axes, and 6 to 9 the entity's.
    pub(super) fn of(state: &EntityState, is_frozen: bool) -> Self {
        let (Orientation { psi, theta, phi }, reckoning) =
            (state.entity_orientation, &state.dead_reckoning_parameters);
        let angles = vector_of(VectorF32::new(psi, theta, phi));
        let own = DQuat::from_euler(EulerRot::ZYX, angles.x, angles.y, angles.z);
        let algorithm = if is_frozen { 1 } else { u8::from(reckoning.algorithm) };
        let (steers, turns) = (matches!(algorithm, 6..=9), matches!(algorithm, 3 | 4 | 7 | 8));
        let axes = if steers { own } else { DQuat::IDENTITY };
        let used = |is_used, it| if is_used { vector_of(it) } else { DVec3::ZERO };
        let (velocity, spin) = (
            axes * used(matches!(algorithm, 2..=9), state.entity_linear_velocity),
            own * used(turns || steers, reckoning.angular_velocity),
        );
        // In an entity's axes it is given without the centripetal part.
        let acceleration = axes * used(matches!(algorithm, 4 | 5 | 8 | 9), reckoning.linear_acceleration);
        Self {
            point: point_of(state.entity_location),
            turn: own * to_entity(),
            velocity,
            acceleration,
            spin,
            steers,
            turns,
        }
    }

    pub(super) fn is_still(&self) -> bool {
        [self.velocity, self.acceleration, self.spin] == [DVec3::ZERO; 3]
    }

    pub(super) fn after(&self, seconds: f64) -> Self {
        let turned = |time: f64| DQuat::from_scaled_axis(self.spin * time);
        let straight = |time: f64| self.velocity + self.acceleration * time;
        let velocity = |time: f64| if self.steers { turned(time) * straight(time) } else { straight(time) };
        // Simpson's rule, which is exact for a straight course.
        let steps = if self.steers { 16 } else { 1 };
        let step = seconds / f64::from(steps);
        let way =
            |at: f64| (velocity(at) + 4.0 * velocity(at + step / 2.0) + velocity(at + step)) * step / 6.0;
        Self {
            point: self.point + (0..steps).map(|at| way(f64::from(at) * step)).sum::<DVec3>(),
            turn: if self.turns { turned(seconds) * self.turn } else { self.turn },
            velocity: velocity(seconds),
            ..*self
        }
    }

    pub(super) fn orientation(&self) -> Orientation {
        let (psi, theta, phi) = (self.turn * to_entity().inverse()).to_euler(EulerRot::ZYX);
        Orientation::new(psi as f32, theta as f32, phi as f32)
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::FRAC_PI_2;

    use dis_rs::BodyRaw;
    use dis_rs::entity_state::model::DrParameters;

    use super::*;

    #[test]
    fn each_algorithm_uses_what_the_standard_gives_it() {
        let after_a_second = |algorithm: u8, acceleration: f32| {
            let reckoning = DrParameters::default()
                .with_algorithm(algorithm.into())
                .with_linear_acceleration(VectorF32::new(acceleration, 0.0, 0.0))
                .with_angular_velocity(VectorF32::new(0.0, 0.0, FRAC_PI_2));
            let state = EntityState::builder()
                .with_velocity(VectorF32::new(FRAC_PI_2, 0.0, 0.0))
                .with_dead_reckoning_parameters(reckoning);
            let now = Motion::of(&state.build(), false).after(1.0);
            [now.point.x, now.point.y, now.orientation().psi.into()].map(|it| (it * 100.0).round())
        };
        assert_eq!(after_a_second(1, 2.0), [0.0; 3]);
        assert_eq!(after_a_second(2, 2.0), [157.0, 0.0, 0.0]);
        assert_eq!(after_a_second(3, 2.0), [157.0, 0.0, 157.0]);
        assert_eq!(after_a_second(4, 2.0), [257.0, 0.0, 157.0]);
        assert_eq!(after_a_second(5, 2.0), [257.0, 0.0, 0.0]);
        // A quarter of a circle of radius 1.
        assert_eq!(after_a_second(7, 2.0), [100.0, 100.0, 157.0]);
        assert_eq!(after_a_second(9, 0.0), [100.0, 100.0, 0.0]);
    }
}
