//! The room that a solid takes up in the world: a convex body, or a surface.

use std::cell::Cell;

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::glamx::{DAffine3, DPose3, DVec3};
use parry3d_f64::query::details::intersection_test_support_map_support_map;
use parry3d_f64::shape::{SupportMap, Triangle};

use crate::body::Body;
use crate::{Shape, Surface};

/// The least extent of the box about a flat surface, in the surface's own measure.
const FLAT: f64 = 1e-4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outline {
    Convex(Shape),
    Surface(Surface),
}

#[derive(Clone)]
pub(crate) struct Bulk {
    /// The solid itself, or the box about its surface.
    body: Body,
    surface: Option<Box<(Surface, DAffine3)>>,
}

/// From the unit cube to the box about a surface.
pub(crate) fn box_about(surface: &Surface) -> DAffine3 {
    let bounds = surface.shape().compute_local_aabb();
    DAffine3::from_translation(bounds.center()) * DAffine3::from_scale(bounds.extents() + FLAT)
}

impl Bulk {
    pub(crate) fn new(outline: Outline, place: DAffine3) -> Option<Self> {
        Some(match outline {
            Outline::Convex(shape) => Self { body: Body::new(shape, place)?, surface: None },
            Outline::Surface(surface) => Self {
                body: Body::new(Shape::Box, place * box_about(&surface))?,
                surface: Some(Box::new((surface, place))),
            },
        })
    }

    pub(crate) fn bounds(&self) -> Aabb {
        self.body.bounds
    }

    /// The height of its lowest point, to a tenth of a millimetre.
    pub(crate) fn depth(&self) -> f64 {
        ((self.bounds().center().y + self.body.local_support_point(-DVec3::Y).y) * 1e4).round() / 1e4
    }

    /// Of two surfaces, the smaller counts as its box. Each triangle that is tested adds to `work`.
    pub(crate) fn overlaps(&self, other: &Self, work: &Cell<u64>) -> bool {
        self.meets(other, |body| *body, work)
    }

    /// Whether they overlap, or have no more than a hair between them.
    pub(crate) fn touches(&self, other: &Self, work: &Cell<u64>) -> bool {
        self.meets(other, Body::aura, work)
    }

    fn meets(&self, other: &Self, widen: fn(&Body) -> Body, work: &Cell<u64>) -> bool {
        let size = |bulk: &Self| bulk.surface.as_ref().map(|_| bulk.bounds().extents().length_squared());
        let (small, large) = if size(self) <= size(other) { (self, other) } else { (other, self) };
        let body = widen(&small.body);
        let Some((surface, place)) = large.surface.as_deref() else { return body.overlaps(&large.body) };
        let (centre, mut is_met) = (body.bounds.center(), false);
        if body.bounds.intersects(&large.bounds()) {
            surface.triangles_within(place, &body.bounds, |Triangle { a, b, c }| {
                work.update(|work| work + 1);
                let triangle = Triangle::new(a - centre, b - centre, c - centre);
                is_met =
                    is_met || intersection_test_support_map_support_map(&DPose3::IDENTITY, &body, &triangle);
            });
        }
        is_met
    }
}
