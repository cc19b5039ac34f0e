//! Where a ray meets a mesh. A tree of boxes spares it nearly all of the triangles.

use std::ops::Range;

use glam::{DVec3, Mat4, Vec3};
use orbi_content::Mesh;

use crate::shape::Ray;

/// Triangles that are tested one by one rather than halved again.
const LEAF: usize = 16;

/// Box `n` holds a run of `order`, and boxes `2n + 1` and `2n + 2` hold its halves.
pub(crate) struct Tree {
    boxes: Vec<[Vec3; 2]>,
    order: Vec<u32>,
}

impl Tree {
    pub(crate) fn new(mesh: &Mesh) -> Self {
        let corners =
            |triangle: u32| mesh.triangles[triangle as usize].map(|at| Vec3::from(mesh.points[at as usize]));
        let count = mesh.triangles.len();
        let mut items: Vec<_> =
            (0..count as u32).map(|at| (corners(at).into_iter().sum::<Vec3>(), at)).collect();
        let mut boxes = vec![NO_BOX; 2 * count.div_ceil(LEAF).next_power_of_two()];
        split(&mut items, 0, &mut boxes, &corners);
        Self { boxes, order: items.into_iter().map(|(_, at)| at).collect() }
    }

    fn visit(&self, node: usize, run: Range<usize>, ray: &Ray, test: &mut impl FnMut(usize)) {
        if !crosses(self.boxes[node], ray) {
            return;
        }
        if run.len() <= LEAF {
            return self.order[run].iter().for_each(|&triangle| test(triangle as usize));
        }
        let middle = run.start + run.len() / 2;
        self.visit(2 * node + 1, run.start..middle, ray, test);
        self.visit(2 * node + 2, middle..run.end, ray, test);
    }
}

const NO_BOX: [Vec3; 2] = [Vec3::INFINITY, Vec3::NEG_INFINITY];

fn box_of(points: impl Iterator<Item = Vec3>) -> [Vec3; 2] {
    points.fold(NO_BOX, |[low, high], point| [low.min(point), high.max(point)])
}

fn split(
    items: &mut [(Vec3, u32)],
    node: usize,
    boxes: &mut [[Vec3; 2]],
    corners: &impl Fn(u32) -> [Vec3; 3],
) {
    if items.len() <= LEAF {
        boxes[node] = box_of(items.iter().flat_map(|&(_, triangle)| corners(triangle)));
        return;
    }
    let [low, high] = box_of(items.iter().map(|&(centre, _)| centre));
    let (axis, middle) = ((high - low).max_position(), items.len() / 2);
    items.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis]));
    let (first, second) = items.split_at_mut(middle);
    split(first, 2 * node + 1, boxes, corners);
    split(second, 2 * node + 2, boxes, corners);
    boxes[node] = box_of(boxes[2 * node + 1].into_iter().chain(boxes[2 * node + 2]));
}

fn crosses([low, high]: [Vec3; 2], ray: &Ray) -> bool {
    // A little wider, so that a ray along a side is not lost to rounding.
    let [a, b] =
        [low.as_dvec3() - 1e-6, high.as_dvec3() + 1e-6].map(|corner| (corner - ray.from) / ray.along);
    a.min(b).max_element().max(0.0) <= a.max(b).min_element()
}

/// The nearest hit on either side of a triangle, and a normal towards the ray, all in the mesh's space.
pub(crate) fn hit_mesh(
    mesh: &Mesh,
    bounds: [Vec3; 2],
    joints: Option<&[Mat4]>,
    tree: Option<&Tree>,
    ray: &Ray,
) -> Option<(f64, DVec3)> {
    if !crosses(bounds, ray) {
        return None;
    }
    let posed = joints.map(|joints| posed(mesh, joints));
    let points = posed.as_deref().unwrap_or(&mesh.points);
    let mut nearest: Option<(f64, DVec3)> = None;
    let mut test = |triangle: usize| {
        let [a, b, c] = mesh.triangles[triangle].map(|at| Vec3::from(points[at as usize]).as_dvec3());
        let normal = (b - a).cross(c - a);
        let (slant, turn) = (normal.dot(ray.along), (a - ray.from).cross(ray.along));
        let (u, v) = ((c - a).dot(turn) / slant, -(b - a).dot(turn) / slant);
        let t = (a - ray.from).dot(normal) / slant;
        if u >= -1e-9
            && v >= -1e-9
            && u + v <= 1.0 + 1e-9
            && t > 0.0
            && nearest.is_none_or(|(best, _)| t < best)
        {
            nearest = Some((t, normal * -slant.signum()));
        }
    };
    match tree.filter(|_| joints.is_none()) {
        Some(tree) => tree.visit(0, 0..tree.order.len(), ray, &mut test),
        None => (0..mesh.triangles.len()).for_each(test),
    }
    nearest
}

fn posed(mesh: &Mesh, joints: &[Mat4]) -> Vec<[f32; 3]> {
    let mut points = mesh.points.clone();
    for ((point, ids), weights) in points.iter_mut().zip(&mesh.joints).zip(&mesh.weights) {
        let pulls = ids.iter().zip(weights).filter_map(|(&id, &weight)| {
            Some(joints.get(usize::from(id))?.transform_point3((*point).into()) * weight)
        });
        *point = pulls.sum::<Vec3>().into();
    }
    points
}
