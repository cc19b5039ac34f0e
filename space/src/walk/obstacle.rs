//! What a person bumps into, cut into convex pieces about where they are.

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::glamx::{DAffine3, DPose3, DVec3};
use parry3d_f64::query::details::contact_support_map_support_map;
use parry3d_f64::query::{Ray, RayCast};
use parry3d_f64::shape::{Ball, Cone, Cuboid, Cylinder, Segment, Triangle};

use crate::Shape;
use crate::body::Body;

/// Triangles under one box of a [`MeshIndex`].
const RUN: usize = 32;

/// Triangles about one person that are heeded. A mesh that is finer than that has gaps.
const MAX_PIECES: usize = 8192;

/// Metres that no hill is higher than, and no mesh wider.
const FAR: f64 = 1e4;

#[derive(Clone, Copy)]
pub enum Hull<'a> {
    Basic(Shape),
    /// There is no being under one that `is_land`.
    Mesh {
        points: &'a [[f32; 3]],
        triangles: &'a [[u32; 3]],
        index: &'a MeshIndex,
        is_land: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Obstacle<'a> {
    pub hull: Hull<'a>,
    /// The columns of its transform into the world.
    pub place: [f64; 12],
}

/// A box about each run of a mesh's triangles. Neighbours in the list are mostly neighbours in space, and unlike a tree
/// this takes no time to build that a frame would show.
pub struct MeshIndex(Vec<Aabb>);

impl MeshIndex {
    pub fn new(points: &[[f32; 3]], triangles: &[[u32; 3]]) -> Self {
        let bounds =
            |run: &[[u32; 3]]| Aabb::from_points(run.as_flattened().iter().map(|&at| point(points, at)));
        Self(triangles.chunks(RUN).map(bounds).collect())
    }
}

fn point(points: &[[f32; 3]], at: u32) -> DVec3 {
    points[at as usize].map(f64::from).into()
}

impl Obstacle<'_> {
    fn place_from(&self, origin: DVec3) -> Option<DAffine3> {
        let mut place = DAffine3::from_cols_array(&self.place);
        place.translation -= origin;
        (place.is_finite() && place.matrix3.determinant().is_normal()).then_some(place)
    }

    /// The height of this land's surface, if the feet are buried deeper than `depth` in it.
    pub(super) fn land_above(&self, feet: DVec3, depth: f64) -> Option<f64> {
        let Hull::Mesh { is_land: true, .. } = self.hull else { return None };
        // Land that floats overhead is a roof.
        self.place_from(feet).filter(|place| place.translation.y <= 2.0)?;
        let column = Pieces::new(&[*self], feet, Aabb::new(DVec3::Y * depth, DVec3::Y * FAR));
        column.cast(DVec3::Y * depth, DVec3::Y, FAR).map(|(height, ..)| feet.y + depth + height)
    }

    /// Whether this is a mesh that shows the point the backs of its triangles on all sides.
    pub(super) fn encloses(&self, point: DVec3) -> bool {
        let sees_a_back = |along: DVec3| {
            let mut line = Pieces::new(&[*self], point, Aabb::from_points([DVec3::ZERO, along * FAR]));
            let nearest = line.cast(DVec3::ZERO, along, FAR).map(|hit| hit.0);
            line.drop_backs(DVec3::ZERO);
            nearest != line.cast(DVec3::ZERO, along, FAR).map(|hit| hit.0)
        };
        matches!(self.hull, Hull::Mesh { is_land: false, .. })
            && DVec3::AXES.into_iter().all(|axis| sees_a_back(axis) && sees_a_back(-axis))
    }
}

enum Convex {
    Basic(Shape, DAffine3, Body),
    Triangle(Triangle),
}

struct Piece {
    convex: Convex,
    bounds: Aabb,
    obstacle: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Overlap {
    /// The way out.
    pub(super) normal: DVec3,
    pub(super) depth: f64,
    /// The piece's highest point.
    pub(super) top: f64,
}

pub(super) struct Pieces(Vec<Piece>);

impl Pieces {
    /// Those in a region. It and they count from `origin`.
    pub(super) fn new(obstacles: &[Obstacle<'_>], origin: DVec3, region: Aabb) -> Self {
        let mut pieces = Vec::new();
        for (obstacle, it) in obstacles.iter().enumerate() {
            let Some(place) = it.place_from(origin) else { continue };
            match it.hull {
                Hull::Basic(shape) => {
                    let body = Body::new(shape, place).filter(|body| body.bounds.intersects(&region));
                    pieces.extend(body.map(|body| Piece {
                        bounds: body.bounds,
                        convex: Convex::Basic(shape, place, body),
                        obstacle,
                    }));
                }
                Hull::Mesh { points, triangles, index, .. } => {
                    let (inverse, is_mirrored) = (place.inverse(), place.matrix3.determinant() < 0.0);
                    let within = Aabb::from_points(region.vertices().map(|it| inverse.transform_point3(it)));
                    let runs =
                        triangles.chunks(RUN).zip(&index.0).filter(|(_, bounds)| bounds.intersects(&within));
                    let near = runs.flat_map(|(run, _)| run).filter_map(|corners| {
                        let [a, b, c] = corners.map(|at| place.transform_point3(point(points, at)));
                        let triangle =
                            if is_mirrored { Triangle::new(a, c, b) } else { Triangle::new(a, b, c) };
                        let bounds = triangle.local_aabb();
                        bounds.intersects(&region).then_some(Piece {
                            convex: Convex::Triangle(triangle),
                            bounds,
                            obstacle,
                        })
                    });
                    pieces.extend(near.take(MAX_PIECES));
                }
            }
        }
        Self(pieces)
    }

    /// Forgets the triangles that a point is behind.
    pub(super) fn drop_backs(&mut self, point: DVec3) {
        self.0.retain(|piece| match &piece.convex {
            Convex::Triangle(triangle) => triangle.scaled_normal().dot(point - triangle.a) > 0.0,
            Convex::Basic(..) => true,
        });
    }

    /// The first surface within `reach` along a ray of length 1: its distance, its normal and its obstacle. What the ray
    /// starts in does not count.
    pub(super) fn cast(&self, from: DVec3, along: DVec3, reach: f64) -> Option<(f64, DVec3, usize)> {
        let swept = Aabb::from_points([from, from + along * reach]);
        let hits = self.0.iter().filter(|piece| piece.bounds.intersects(&swept)).filter_map(|piece| {
            let (distance, normal) = match &piece.convex {
                Convex::Triangle(triangle) => {
                    let hit = triangle.cast_local_ray_and_get_normal(&Ray::new(from, along), reach, true)?;
                    (hit.time_of_impact, hit.normal)
                }
                Convex::Basic(shape, place, _) => {
                    let inverse = place.inverse();
                    let ray = Ray::new(inverse.transform_point3(from), inverse.matrix3 * along);
                    let unit: &dyn RayCast = match shape {
                        Shape::Box => &Cuboid::new(DVec3::splat(0.5)),
                        Shape::Sphere => &Ball::new(0.5),
                        Shape::Cylinder => &Cylinder::new(0.5, 0.5),
                        Shape::Cone => &Cone::new(0.5, 0.5),
                    };
                    let hit = unit.cast_local_ray_and_get_normal(&ray, reach, true)?;
                    (hit.time_of_impact, inverse.matrix3.transpose() * hit.normal)
                }
            };
            (distance > 0.0).then_some((distance, normal.try_normalize()?, piece.obstacle))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// Where the capsule about `spine` is deepest in a piece.
    pub(super) fn deepest(&self, spine: &Segment, radius: f64) -> Option<Overlap> {
        let reach = spine.local_aabb().loosened(radius);
        let overlaps = self.0.iter().filter(|piece| piece.bounds.intersects(&reach)).filter_map(|piece| {
            let contact = match &piece.convex {
                Convex::Basic(_, place, body) => contact_support_map_support_map(
                    &DPose3::from_translation(place.translation),
                    spine,
                    body,
                    radius,
                )?,
                Convex::Triangle(triangle) => {
                    contact_support_map_support_map(&DPose3::IDENTITY, spine, triangle, radius)?
                }
            };
            let overlap =
                Overlap { normal: -contact.normal1, depth: radius - contact.dist, top: piece.bounds.maxs.y };
            (overlap.depth > 1e-4 && overlap.normal.is_finite()).then_some(overlap)
        });
        overlaps.max_by(|a, b| a.depth.total_cmp(&b.depth))
    }
}
