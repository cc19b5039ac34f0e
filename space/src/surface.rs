//! Shapes that are triangles and have no inside: terrain and meshes.

use std::fmt;
use std::sync::Arc;

use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::glamx::{DAffine3, DVec3};
use parry3d_f64::shape::{HeightField, HeightFieldFlags, Shape as AnyShape, TriMesh, Triangle};
use parry3d_f64::utils::Array2;

/// Heights of one terrain, and points and triangles of one mesh: what can be taken in within a tenth of a second.
pub const MAX_HEIGHTS: usize = 1025 * 1025;
pub const MAX_TRIANGLES: usize = 1 << 18;

/// The largest height or coordinate, before its thing's size.
const LARGEST: f64 = 1e6;

/// In its thing's own space, before its size. Two are equal only if they were made as one.
#[derive(Clone)]
pub enum Surface {
    Terrain(Arc<HeightField>),
    Mesh(Arc<TriMesh>),
}

fn bounded(number: f64) -> f64 {
    if number.is_finite() { number.clamp(-LARGEST, LARGEST) } else { 0.0 }
}

impl Surface {
    /// Rows along Z of heights along X, spread over the square from -0.5 to 0.5. None for less than two by two.
    pub fn terrain(rows: usize, columns: usize, height: impl Fn(usize, usize) -> f64) -> Option<Self> {
        (rows > 1 && columns > 1 && rows.saturating_mul(columns) <= MAX_HEIGHTS).then(|| {
            let heights = Array2::from_fn(rows, columns, |row, column| bounded(height(row, column)));
            let field = HeightField::with_flags(heights, DVec3::ONE, HeightFieldFlags::FIX_INTERNAL_EDGES);
            Self::Terrain(Arc::new(field))
        })
    }

    /// Triangles that have no area, or name no point, are left out. None if that leaves none.
    pub fn mesh(points: &[[f64; 3]], mut triangles: Vec<[u32; 3]>) -> Option<Self> {
        let points: Vec<_> = points.iter().map(|point| DVec3::from(point.map(bounded))).collect();
        triangles.retain(|corners| match corners.map(|at| points.get(at as usize)) {
            [Some(&a), Some(&b), Some(&c)] => (b - a).cross(c - a).length_squared() > 1e-24,
            _ => false,
        });
        let fits = points.len().max(triangles.len()) <= MAX_TRIANGLES;
        Some(Self::Mesh(Arc::new(fits.then(|| TriMesh::new(points, triangles))?.ok()?)))
    }

    pub(crate) fn shape(&self) -> &dyn AnyShape {
        match self {
            Self::Terrain(field) => &**field,
            Self::Mesh(mesh) => &**mesh,
        }
    }

    /// Visits the triangles that may be within `bounds`, with the surface set at `place`.
    pub fn triangles_within(&self, place: &DAffine3, bounds: &Aabb, mut visit: impl FnMut(Triangle)) {
        let local = moved(bounds, &place.inverse());
        let mut visit = |triangle: &Triangle| {
            let [a, b, c] = triangle.vertices().map(|corner| place.transform_point3(corner));
            visit(Triangle::new(a, b, c));
        };
        match self {
            Self::Terrain(field) => {
                // The field counts its cells in whole numbers, which a box far outside it would overflow.
                let about = field.root_aabb();
                let local = Aabb::new(local.mins.max(about.mins - 1.0), local.maxs.min(about.maxs + 1.0));
                if local.mins.cmple(local.maxs).all() {
                    field.map_elements_in_local_aabb(&local, &mut |_, triangle| visit(triangle));
                }
            }
            Self::Mesh(mesh) => mesh.bvh().intersect_aabb(&local).for_each(|at| visit(&mesh.triangle(at))),
        }
    }
}

/// The box about `bounds` after `place` has moved it.
pub(crate) fn moved(bounds: &Aabb, place: &DAffine3) -> Aabb {
    let (centre, half) =
        (place.transform_point3(bounds.center()), place.matrix3.abs() * bounds.half_extents());
    Aabb::new(centre - half, centre + half)
}

impl PartialEq for Surface {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.shape(), other.shape())
    }
}

impl fmt::Debug for Surface {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if matches!(self, Self::Terrain(_)) { "Terrain" } else { "Mesh" })
    }
}
