//! From the ledger's solids, which may be stretched and sheared, to rapier's rigid shapes.

use parry3d_f64::glamx::{DAffine3, DMat3, DPose3, DQuat, DVec3};
use parry3d_f64::shape::{Ball, Cone, Cuboid, Cylinder, SharedShape, TriMeshFlags};

use crate::bulk::{Outline, box_about};
use crate::survey::place;
use crate::{Key, Ledger, Pose, Shape, Stamp, Surface};

/// The least and the largest extent of a body's piece, in metres. Beyond them the solver loses its footing.
pub(super) const EXTENTS: [f64; 2] = [0.01, 1e3];

/// The same for a solid that forces do not move.
const FIXED_EXTENTS: [f64; 2] = [1e-4, 1e7];

/// Solids in one body's shape. Each may touch every other of another body.
const MAX_PIECES: usize = 64;

/// Corners about a stretched round shape, and the most that a mesh's hull is made from.
const ROUNDNESS: u32 = 16;
const MAX_HULL: usize = 1_024;

/// One solid, in the space of the rigid body that it belongs to.
pub(super) struct Piece {
    pub(super) key: Key,
    outline: Outline,
    place: DAffine3,
}

/// What one rigid body should be: a loose thing with all that hangs from it, or any other solid by itself.
pub(super) struct Plan {
    pub(super) position: DPose3,
    pub(super) pieces: Vec<Piece>,
    /// Of a loose thing: its pose, where that counts from, and its least extent.
    pub(super) loose: Option<(Pose, DVec3, f64)>,
}

impl Ledger {
    /// The thing whose rigid body this one belongs to.
    pub(super) fn whole_of(&self, key: Key) -> Key {
        let root = self.chain(key, Stamp::END, None).and_then(|chain| chain.last().copied());
        root.filter(|root| root.form.is_loose).map_or(key, |root| root.key)
    }

    pub(super) fn plan(&self, key: Key) -> Option<Plan> {
        let (pose, form) = self.last(key).filter(|_| self.whole_of(key) == key)?;
        if !form.is_loose {
            let (outline, place) = self.placed(key).filter(|(_, place)| is_sound(place))?;
            let (turn, axes) = upright(place.matrix3);
            let pieces = vec![Piece { key, outline, place: DAffine3::from_mat3(axes) }];
            return Some(Plan { position: DPose3::from_parts(place.translation, turn), pieces, loose: None });
        }
        let piece = |key| {
            let mut chain = self.chain(key, Stamp::END, None)?;
            chain.last_mut()?.pose = Pose::default();
            let (outline, place) = (chain.first()?.form.outline()?, place([0.0; 3], &chain)?);
            (is_sound(&place) && place.translation.length() <= EXTENTS[1]).then_some(Piece {
                key,
                outline,
                place,
            })
        };
        let pieces = self.parts(key).into_iter().filter_map(piece).take(MAX_PIECES).collect();
        let origin = DVec3::from(self.track(key)?.origin);
        let least = (form.transform(&Pose::default()).matrix3 * form.size).abs().min_element();
        Some(Plan {
            position: DPose3::from_parts(origin + DVec3::from(pose.pos), pose.turn()),
            pieces,
            loose: Some((pose, origin, least.clamp(EXTENTS[0], EXTENTS[1]))),
        })
    }
}

fn is_sound(place: &DAffine3) -> bool {
    let lengths = lengths(place.matrix3);
    place.is_finite()
        && place.translation.abs().max_element() < 1e13
        && lengths.is_finite()
        && place.matrix3.determinant().abs() > lengths.element_product() * 1e-6
}

fn lengths(axes: DMat3) -> DVec3 {
    DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length())
}

/// A turn, and the stretch and shear that come before it. Y keeps its sign, since a cone has a tip.
fn upright(axes: DMat3) -> (DQuat, DMat3) {
    let y = axes.y_axis.normalize_or(DVec3::Y);
    let x = axes.x_axis.reject_from_normalized(y).normalize_or(y.any_orthonormal_vector());
    let turn = DMat3::from_cols(x, y, x.cross(y));
    (DQuat::from_mat3(&turn).normalize(), turn.transpose() * axes)
}

impl Piece {
    /// But for rounding, which turning a solid brings.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let slack = lengths(self.place.matrix3).max_element() * 1e-9;
        self.key == other.key && self.outline == other.outline && self.place.abs_diff_eq(other.place, slack)
    }

    /// A loose thing needs an inside, so there a surface counts as its convex hull.
    pub(super) fn shape(&self, is_loose: bool) -> (DPose3, SharedShape) {
        let [least, most] = if is_loose { EXTENTS } else { FIXED_EXTENTS };
        let (turn, axes) = upright(self.place.matrix3);
        let size = lengths(axes).clamp(DVec3::splat(least), DVec3::splat(most));
        let axes = axes * DMat3::from_diagonal(size / lengths(axes));
        let position = DPose3::from_parts(self.place.translation, turn);
        let shape = match &self.outline {
            Outline::Convex(shape) => convex(*shape, axes),
            Outline::Surface(Surface::Terrain(field)) if !is_loose => {
                Some(SharedShape::new((**field).clone().scaled(size)))
            }
            Outline::Surface(Surface::Mesh(mesh)) => {
                let points = mesh.vertices().iter().map(|&point| axes * point);
                if is_loose {
                    hull(points.step_by(mesh.vertices().len().div_ceil(MAX_HULL)).collect())
                } else {
                    let flags = TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED
                        | TriMeshFlags::DELETE_DEGENERATE_TRIANGLES;
                    SharedShape::trimesh_with_flags(points.collect(), mesh.indices().to_vec(), flags).ok()
                }
            }
            Outline::Surface(_) => None,
        };
        let Some(shape) = shape else {
            let about = if let Outline::Surface(surface) = &self.outline {
                box_about(surface)
            } else {
                DAffine3::IDENTITY
            };
            let size = lengths(axes * about.matrix3).clamp(DVec3::splat(least), DVec3::splat(most));
            let middle = DPose3::from_translation((axes * about.translation).clamp_length_max(most));
            return (position * middle, SharedShape::new(Cuboid::new(size / 2.0)));
        };
        (position, shape)
    }
}

fn convex(shape: Shape, axes: DMat3) -> Option<SharedShape> {
    let half = axes.diagonal().abs() / 2.0;
    let slack = half.max_element() * 1e-6;
    let is_square = axes.abs_diff_eq(DMat3::from_diagonal(axes.diagonal()), slack);
    let is_round = is_square && (half.x - half.z).abs() < slack;
    let (ball, cylinder, cone) = (Ball::new(0.5), Cylinder::new(0.5, 0.5), Cone::new(0.5, 0.5));
    let points = match shape {
        Shape::Box if is_square => return Some(SharedShape::new(Cuboid::new(half))),
        Shape::Sphere if is_round && (half.x - half.y).abs() < slack => {
            return Some(SharedShape::ball(half.x));
        }
        Shape::Cylinder if is_round => return Some(SharedShape::cylinder(half.y, half.x)),
        Shape::Cone if is_round => return Some(SharedShape::cone(half.y, half.x)),
        Shape::Box => Cuboid::new(DVec3::splat(0.5)).to_trimesh(),
        Shape::Sphere => ball.to_trimesh(ROUNDNESS, ROUNDNESS / 2),
        Shape::Cylinder => cylinder.to_trimesh(ROUNDNESS),
        Shape::Cone => cone.to_trimesh(ROUNDNESS),
    };
    hull(points.0.into_iter().map(|point| axes * point).collect())
}

/// None if it is too flat or too large to be a body.
fn hull(points: Vec<DVec3>) -> Option<SharedShape> {
    let fits = points.iter().all(|point| point.length() <= FIXED_EXTENTS[1]);
    let volume = |shape: &SharedShape| shape.mass_properties(1.0).mass();
    fits.then(|| SharedShape::convex_hull(&points))?.filter(|shape| volume(shape) > 1e-7)
}
