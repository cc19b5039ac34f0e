//! What a ray meets first.

use std::cell::Cell;

use parry3d_f64::glamx::{DAffine3, DVec3};
use parry3d_f64::query::{Ray, RayCast};
use parry3d_f64::shape::{Ball, Cone, Cuboid, Cylinder};

use crate::bulk::Outline;
use crate::pose::FARTHEST;
use crate::{Key, Ledger, Shape};

/// A ray that starts this near a surface, in metres, has left it already.
const START: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// None for the ground.
    pub key: Option<Key>,
    pub distance: f64,
    pub point: [f64; 3],
    /// Of length 1, on the side that the ray came from.
    pub normal: [f64; 3],
}

impl Ledger {
    /// The first solid within `reach`, or the ground. It passes out of the solids that it starts in.
    pub fn cast(&mut self, from: [f64; 3], direction: [f64; 3], reach: f64) -> Option<Hit> {
        self.follow_drift();
        let (from, direction) = (DVec3::from(from), DVec3::from(direction));
        let ray = Ray::new(from, (direction / direction.abs().max_element()).try_normalize()?);
        let reach = reach.min(FARTHEST);
        let to_ground = Some(from.y / -ray.dir.y).filter(|&far| from.y > 0.0 && (0.0..=reach).contains(&far));
        let best = Cell::new(to_ground.map(|distance| (None, distance, DVec3::Y)));
        self.reaches.present().cast_ray(&ray, to_ground.unwrap_or(reach) + START, |key, _| {
            let (outline, place) = self.placed(key)?;
            let limit = best.get().map_or(reach, |(_, distance, _)| distance);
            let (distance, normal) = meet(&outline, &place, &ray, limit + START)?;
            // A floor that lies level with the ground is what is met there.
            if best.get().is_none_or(|(best, far, _)| best.is_none() || distance < far) {
                best.set(Some((Some(key), distance, normal)));
            }
            Some(distance)
        });
        let (key, distance, normal) = best.get()?;
        let point = if key.is_some() { ray.point_at(distance) } else { ray.point_at(distance).with_y(0.0) };
        Some(Hit { key, distance, point: (point + 0.0).into(), normal: (normal + 0.0).into() })
    }
}

fn meet(outline: &Outline, place: &DAffine3, ray: &Ray, reach: f64) -> Option<(f64, DVec3)> {
    let inward = place.matrix3.inverse();
    let (direction, stretch) = (inward * ray.dir).normalize_and_length();
    let local = Ray::new(inward * (ray.origin - place.translation), direction);
    if !local.origin.is_finite() || !stretch.is_normal() {
        return None;
    }
    let cast = |shape: &dyn RayCast| shape.cast_local_ray_and_get_normal(&local, reach * stretch, true);
    let hit = match outline {
        Outline::Convex(Shape::Box) => cast(&Cuboid::new(DVec3::splat(0.5))),
        Outline::Convex(Shape::Sphere) => cast(&Ball::new(0.5)),
        Outline::Convex(Shape::Cylinder) => cast(&Cylinder::new(0.5, 0.5)),
        Outline::Convex(Shape::Cone) => cast(&Cone::new(0.5, 0.5)),
        Outline::Surface(surface) => cast(surface.shape()),
    }?;
    let distance = Some(hit.time_of_impact / stretch).filter(|&distance| distance > START)?;
    let normal = (inward.transpose() * hit.normal).normalize_or(-ray.dir);
    Some((distance, if normal.dot(ray.dir) > 0.0 { -normal } else { normal }))
}
