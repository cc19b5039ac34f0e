//! Where a dragged thing goes.

use glam::DVec3;

use crate::shape::Ray;

/// How far from the user one drag can carry a thing, in metres, unless it was farther to begin with.
/// Near the horizon a pixel spans miles.
const REACH: f64 = 40.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Slide,
    Lift,
}

/// All its points are the world's.
pub(crate) struct Drag {
    motion: Motion,
    /// The grabbed point, and where the pointer aimed, when this motion began.
    start: DVec3,
    first_aim: DVec3,
    /// The grabbed point now.
    grip: DVec3,
    /// From the grabbed point to the thing's own position.
    offset: DVec3,
    /// Lifting stops here on the way down.
    floor: f64,
    reach: f64,
}

impl Drag {
    /// Takes hold of the thing at `position` by the point `grip`, which `ray` picked. Its
    /// lowest point is `clearance` above the ground.
    pub(crate) fn new(position: DVec3, grip: DVec3, clearance: f64, ray: &Ray) -> Self {
        let reach = REACH.max(grip.distance(ray.from) * 1.5);
        let (offset, floor) = (position - grip, position.y - clearance.max(0.0));
        let mut drag =
            Self { motion: Motion::Slide, start: grip, first_aim: grip, grip, offset, floor, reach };
        drag.first_aim = drag.aim(ray);
        drag
    }

    /// Goes on with `motion` from where the thing and the pointer are, so that it does not jump.
    pub(crate) fn switch(&mut self, motion: Motion, ray: &Ray) {
        if motion != self.motion {
            (self.motion, self.start) = (motion, self.grip);
            self.first_aim = self.aim(ray);
        }
    }

    /// Follows the pointer, and gives the thing's position.
    pub(crate) fn follow(&mut self, ray: &Ray) -> DVec3 {
        let moved = self.aim(ray) - self.first_aim;
        self.grip = match self.motion {
            Motion::Slide => self.start + moved.with_y(0.0),
            Motion::Lift => self.start.with_y((self.start.y + moved.y).max(self.floor - self.offset.y)),
        };
        self.grip + self.offset
    }

    /// Where `ray` meets the plane of the motion, or the end of its reach.
    fn aim(&self, ray: &Ray) -> DVec3 {
        let normal = match self.motion {
            Motion::Slide => DVec3::Y,
            Motion::Lift => (self.start - ray.from).with_y(0.0).normalize_or(DVec3::Z),
        };
        ray.at(ray.meets_plane(self.start, normal).map_or(self.reach, |t| t.min(self.reach)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EYE: DVec3 = DVec3::new(0.0, 1.6, 5.0);

    fn towards(x: f64, y: f64, z: f64) -> Ray {
        Ray { from: EYE, along: (DVec3::new(x, y, z) - EYE).normalize() }
    }

    /// A thing at the origin, held by a point half a metre above it.
    fn held() -> Drag {
        Drag::new(DVec3::ZERO, DVec3::Y * 0.5, 0.0, &towards(0.0, 0.5, 0.0))
    }

    #[test]
    fn the_grabbed_point_stays_under_the_pointer() {
        assert!(held().follow(&towards(2.0, 0.5, -3.0)).abs_diff_eq(DVec3::new(2.0, 0.0, -3.0), 1e-9));
    }

    #[test]
    fn the_horizon_and_the_sky_are_within_reach() {
        for y in [1.599, 1.6, 1.7, 30.0] {
            let position = held().follow(&towards(0.0, y, 0.0));
            assert!(position.y == 0.0 && position.distance(EYE) < REACH + 1.0, "{position}");
        }
    }

    #[test]
    fn lifting_is_vertical_and_stops_at_the_ground() {
        let mut drag = held();
        drag.switch(Motion::Lift, &towards(0.0, 0.5, 0.0));
        assert!(drag.follow(&towards(3.0, 2.5, 0.0)).abs_diff_eq(DVec3::Y * 2.0, 1e-9));
        assert_eq!(drag.follow(&towards(0.0, -4.0, 0.0)), DVec3::ZERO);
    }

    #[test]
    fn changing_the_motion_does_not_move_the_thing() {
        let mut drag = held();
        drag.switch(Motion::Lift, &towards(0.0, 0.5, 0.0));
        let aside = towards(3.0, 1.0, 0.0);
        let lifted = drag.follow(&aside);
        drag.switch(Motion::Slide, &aside);
        assert!(drag.follow(&aside).abs_diff_eq(lifted, 1e-9));
    }
}
