//! The basic shapes. Each fills the cube from -0.5 to 0.5, with its axis along Y.

use glam::{DAffine3, DVec3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Box,
    Sphere,
    Cylinder,
    /// Its tip is up.
    Cone,
}

/// The points `from + t * along`, for positive `t`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub(crate) from: DVec3,
    pub(crate) along: DVec3,
}

impl Ray {
    pub(crate) fn at(&self, t: f64) -> DVec3 {
        self.from + self.along * t
    }

    /// Where it meets the plane through `point`, if that lies ahead.
    pub(crate) fn meets_plane(&self, point: DVec3, normal: DVec3) -> Option<f64> {
        let t = (point - self.from).dot(normal) / self.along.dot(normal);
        (t.is_finite() && t > 0.0).then_some(t)
    }
}

impl Shape {
    pub(crate) const ALL: [Self; 4] = [Self::Box, Self::Sphere, Self::Cylinder, Self::Cone];

    /// Where `ray` enters this shape, set in the world by `place`. From inside, a shape is neither
    /// seen nor hit.
    pub(crate) fn hit(self, place: &DAffine3, ray: &Ray) -> Option<f64> {
        let inverse = place.matrix3.inverse();
        let (p, d) = (inverse * (ray.from - place.translation), inverse * ray.along);
        let slab = |p: f64, d: f64| {
            let (a, b) = ((-0.5 - p) / d, (0.5 - p) / d);
            (a.min(b), a.max(b))
        };
        let flat = DVec3::new(1.0, 0.0, 1.0);
        let (enter, leave) = match self {
            Self::Box => overlap(overlap(slab(p.x, d.x), slab(p.y, d.y)), slab(p.z, d.z)),
            Self::Sphere => roots(d.dot(d), p.dot(d), p.dot(p) - 0.25)?,
            Self::Cylinder => {
                let (p2, d2) = (p * flat, d * flat);
                overlap(roots(d2.dot(d2), p2.dot(d2), p2.dot(p2) - 0.25)?, slab(p.y, d.y))
            }
            Self::Cone => {
                let (form, q) = (DVec3::new(1.0, -0.25, 1.0), p - DVec3::Y * 0.5);
                let a = d.dot(d * form);
                let (first, second) = roots(a, q.dot(d * form), q.dot(q * form))?;
                // A steep ray is inside the double cone beyond its roots. The lower half is ours.
                let inside = match (a < 0.0, d.y < 0.0) {
                    (false, _) => (first, second),
                    (true, true) => (second, f64::INFINITY),
                    (true, false) => (f64::NEG_INFINITY, first),
                };
                overlap(inside, slab(p.y, d.y))
            }
        };
        (enter > 0.0 && enter <= leave && enter.is_finite()).then_some(enter)
    }

    /// Out of the surface at `point`, in the shape's own space, and of any length.
    pub(crate) fn normal(self, point: DVec3) -> DVec3 {
        let (out, is_on_end) = (point.with_y(0.0), point.y.abs() > 0.5 - 1e-7);
        match self {
            Self::Box => DVec3::AXES[point.abs().max_position()] * point,
            Self::Sphere => point,
            Self::Cylinder | Self::Cone if is_on_end => DVec3::Y * point.y,
            Self::Cylinder => out,
            Self::Cone => out.with_y(out.length() / 2.0),
        }
    }
}

fn overlap(a: (f64, f64), b: (f64, f64)) -> (f64, f64) {
    (a.0.max(b.0), a.1.min(b.1))
}

/// The roots of `a t² + 2 b t + c`, in order. Where it is constant and negative, the whole line.
fn roots(a: f64, b: f64, c: f64) -> Option<(f64, f64)> {
    if a == 0.0 && b == 0.0 {
        return (c <= 0.0).then_some((f64::NEG_INFINITY, f64::INFINITY));
    }
    let discriminant = b * b - a * c;
    let q = -(b + discriminant.sqrt().copysign(b));
    (discriminant >= 0.0).then(|| ((q / a).min(c / q), (q / a).max(c / q)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit(shape: Shape, from: [f64; 3], along: DVec3) -> Option<f64> {
        let t = shape.hit(&DAffine3::IDENTITY, &Ray { from: from.into(), along })?;
        Some((t * 1e6).round() / 1e6)
    }

    #[test]
    fn every_shape_is_hit_on_its_own_surface() {
        let level = Shape::ALL.map(|shape| hit(shape, [0.0, 0.3, 5.0], DVec3::NEG_Z));
        assert_eq!(level, [Some(4.5), Some(4.6), Some(4.5), Some(4.9)]);
        let falling = Shape::ALL.map(|shape| hit(shape, [0.3, 5.0, 0.0], DVec3::NEG_Y));
        assert_eq!(falling, [Some(4.5), Some(4.6), Some(4.5), Some(5.1)]);
        let rising = Shape::ALL.map(|shape| hit(shape, [0.3, -5.0, 0.0], DVec3::Y));
        assert_eq!(rising, [Some(4.5), Some(4.6), Some(4.5), Some(4.5)]);
    }

    #[test]
    fn only_the_box_fills_its_corners() {
        let corner = Shape::ALL.map(|shape| hit(shape, [0.45, 5.0, 0.45], DVec3::NEG_Y));
        assert_eq!(corner, [Some(4.5), None, None, None]);
    }

    #[test]
    fn nothing_is_hit_from_inside_behind_or_above() {
        for shape in Shape::ALL {
            for from in [[0.0, 0.0, 0.0], [0.0, 0.0, -5.0], [0.0, 0.8, 5.0]] {
                assert_eq!(hit(shape, from, DVec3::NEG_Z), None, "{shape:?} from {from:?}");
            }
        }
    }
}
