//! A shape set in the world. A scaled parent can shear it, so parry sees it through its support map.

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::glamx::{DAffine3, DMat3, DPose3, DVec3};
use parry3d_f64::query::details::intersection_test_support_map_support_map;
use parry3d_f64::shape::{Ball, Cone, Cuboid, Cylinder, SupportMap};

use crate::pose::FARTHEST;

/// Metres of each surface that do not count, so that rounding never makes touching into overlapping.
const SKIN: f64 = 1e-5;

/// The widest gap between two bodies that touch, in metres: more than a move that yields leaves.
pub(crate) const TOUCH: f64 = 1e-3;

/// Each fills the cube from -0.5 to 0.5, with its axis along Y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Box,
    Sphere,
    Cylinder,
    /// Its tip is up.
    Cone,
}

#[derive(Clone, Copy)]
pub(crate) struct Body {
    shape: Shape,
    axes: DMat3,
    centre: DVec3,
    pub(crate) bounds: Aabb,
}

impl Shape {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "box" => Some(Self::Box),
            "sphere" => Some(Self::Sphere),
            "cylinder" => Some(Self::Cylinder),
            "cone" => Some(Self::Cone),
            _ => None,
        }
    }
}

impl Body {
    /// None if it has collapsed, or reaches too far for its sums to be trusted.
    pub(crate) fn new(shape: Shape, place: DAffine3) -> Option<Self> {
        let body = Self::with_margin(shape, place.matrix3, place.translation, -SKIN);
        let corners = body.bounds.mins.abs().max(body.bounds.maxs.abs());
        let is_sound = place.is_finite() && place.matrix3.determinant().is_normal();
        (is_sound && corners.max_element() <= 4.0 * FARTHEST).then_some(body)
    }

    fn with_margin(shape: Shape, axes: DMat3, centre: DVec3, margin: f64) -> Self {
        let widen = |axis: DVec3| axis * (1.0 + 2.0 * margin / axis.length()).clamp(0.5, 1.0 / SKIN);
        let axes = DMat3::from_cols(widen(axes.x_axis), widen(axes.y_axis), widen(axes.z_axis));
        let half = (axes.x_axis.abs() + axes.y_axis.abs() + axes.z_axis.abs()) / 2.0;
        Self { shape, axes, centre, bounds: Aabb::new(centre - half, centre + half) }
    }

    /// A body that overlaps whatever this one touches.
    pub(crate) fn aura(&self) -> Self {
        Self::with_margin(self.shape, self.axes, self.centre, TOUCH)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.bounds.intersects(&other.bounds)
            && (self.fills_bounds() && other.fills_bounds() || {
                let offset = DPose3::from_translation(other.centre - self.centre);
                intersection_test_support_map_support_map(&offset, self, other)
            })
    }

    fn fills_bounds(&self) -> bool {
        self.shape == Shape::Box && self.axes == DMat3::from_diagonal(self.axes.diagonal())
    }
}

/// About its centre.
impl SupportMap for Body {
    fn local_support_point(&self, toward: DVec3) -> DVec3 {
        let toward = (self.axes.transpose() * toward).normalize_or(DVec3::X);
        self.axes
            * match self.shape {
                Shape::Box => Cuboid::new(DVec3::splat(0.5)).local_support_point(toward),
                Shape::Sphere => Ball::new(0.5).local_support_point(toward),
                Shape::Cylinder => Cylinder::new(0.5, 0.5).local_support_point(toward),
                Shape::Cone => Cone::new(0.5, 0.5).local_support_point(toward),
            }
    }
}
