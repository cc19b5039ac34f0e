//! The scene at one instant, in the world's coordinates: what is drawn, and what the pointer picks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use glam::{DAffine3, DQuat, DVec3, EulerRot, Mat4, Vec2, Vec3, Vec4};
use goal_low::FrameId;
use orbi_content::{Material, Mesh};

use crate::figure;
use crate::scene::{Node, Scene};
use crate::shape::{Ray, Shape};
use crate::slots::Form;

/// The gap between a thing's top and its label, in metres.
const LABEL_GAP: f64 = 0.12;

/// An `Arc`'s address is the identity of what it holds, for as long as a cache keeps a `Weak` of it.
#[derive(Clone)]
pub(crate) enum Geometry {
    Basic(Shape),
    Mesh(Arc<Mesh>),
}

pub(crate) struct Solid {
    pub(crate) frame: FrameId,
    /// The frame that dragging this moves.
    pub(crate) handle: Option<FrameId>,
    pub(crate) geometry: Geometry,
    /// Finite and invertible. Only a mesh's may mirror.
    pub(crate) place: DAffine3,
    /// Linear RGB and opacity, which multiply the material's.
    pub(crate) color: Vec4,
    /// How much of its colour it gives off as light of its own.
    pub(crate) glow: f32,
    /// From 0, matt, to 1, polished. The greater of this and the material's counts.
    pub(crate) gloss: f32,
    pub(crate) material: Option<Arc<Material>>,
    /// Multiplies the texture's coordinates.
    pub(crate) tiling: Vec2,
    /// A skin's matrices, which apply before `place`.
    pub(crate) joints: Option<Arc<[Mat4]>>,
    /// The least and the greatest corner of a box about it, before `place`.
    pub(crate) bounds: [Vec3; 2],
}

/// A particle: a soft disc that faces the eye.
pub(crate) struct Spark {
    pub(crate) at: DVec3,
    pub(crate) radius: f32,
    /// Linear RGB and opacity.
    pub(crate) color: Vec4,
    /// It adds its light to what is behind it, and needs none from the sun.
    pub(crate) glows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sky {
    /// Of length 1. At night it points below the horizon.
    pub(crate) to_sun: Vec3,
    /// How many metres one sees.
    pub(crate) fog: f32,
    /// The part of the sky that they cover, from 0 to 1.
    pub(crate) clouds: f32,
    /// Linear RGB.
    pub(crate) ground: Vec3,
}

impl Default for Sky {
    fn default() -> Self {
        let to_sun = Vec3::new(-0.66, 0.62, 0.42).normalize();
        Self { to_sun, fog: 900.0, clouds: 0.4, ground: Vec3::new(0.13, 0.26, 0.05) }
    }
}

pub(crate) struct Label {
    pub(crate) at: DVec3,
    pub(crate) text: String,
}

pub(crate) struct Light {
    pub(crate) at: DVec3,
    pub(crate) range: f64,
    pub(crate) color: Vec3,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub(crate) frame: FrameId,
    pub(crate) handle: Option<FrameId>,
    pub(crate) point: DVec3,
    /// Of length 1, out of the surface.
    pub(crate) normal: DVec3,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) solids: Vec<Solid>,
    pub(crate) labels: Vec<Label>,
    pub(crate) lights: Vec<Light>,
    pub(crate) sparks: Vec<Spark>,
    pub(crate) sky: Sky,
}

/// What a frame hands down to its children.
#[derive(Clone, Copy)]
struct Heritage {
    space: DAffine3,
    visible: bool,
    handle: Option<FrameId>,
}

impl Heritage {
    fn of_kingdom(node: &Node) -> Self {
        Self { space: DAffine3::from_translation(node.slots.origin), visible: true, handle: None }
    }

    fn through(self, node: &Node, now: Duration) -> Self {
        let pose = node.pose(now);
        Self {
            space: self.space
                * DAffine3::from_scale_rotation_translation(node.slots.scale, pose.rot, pose.pos),
            visible: self.visible && node.slots.visible,
            handle: if node.slots.movable { Some(node.frame) } else { self.handle },
        }
    }
}

impl Layout {
    /// Lays out the scene anew for someone at `eye`. `viewer` is left out: it is the user's avatar in
    /// the first person, and `None` in the third.
    pub(crate) fn update(&mut self, scene: &Scene, now: Duration, viewer: Option<FrameId>, _eye: DVec3) {
        *self = Self::new(scene, now, viewer);
    }

    /// True if a later instant would look different, though the scene stayed as it is.
    pub(crate) fn is_animated(&self) -> bool {
        !self.sparks.is_empty()
    }

    /// Lays out everything but `viewer`, the avatar that the user sees through.
    pub(crate) fn new(scene: &Scene, now: Duration, viewer: Option<FrameId>) -> Self {
        let nodes = scene.nodes();
        let lineage = lineage(scene);
        let mut layout = Self::default();
        let mut heritages: Vec<Option<Heritage>> = vec![None; nodes.len()];
        let mut tops = vec![f64::NEG_INFINITY; nodes.len()];
        for &(index, parent) in &lineage {
            let node = &nodes[index];
            let above =
                parent.and_then(|parent| heritages[parent]).unwrap_or_else(|| Heritage::of_kingdom(node));
            let mut own = above.through(node, now);
            // A part of something that has gone, or has not come yet, has no place to be drawn.
            own.visible &= node.slots.parent.is_none_or(|parent| scene.index_of(parent).is_some());
            heritages[index] = Some(own);
            if own.visible && own.space.is_finite() {
                if let Some(range) = node.slots.light {
                    layout.lights.push(Light { at: own.space.translation, range, color: node.slots.color });
                }
                if Some(node.frame) != viewer {
                    let first = layout.solids.len();
                    layout.add_form(node, &above, &own, now);
                    tops[index] =
                        layout.solids[first..].iter().map(top).fold(own.space.translation.y, f64::max);
                }
            }
        }
        // Children come first here, so that a compound thing's label clears all its parts.
        for &(index, parent) in lineage.iter().rev() {
            let (node, Some(own)) = (&nodes[index], heritages[index]) else { continue };
            if let Some(parent) = parent {
                tops[parent] = tops[parent].max(tops[index]);
            }
            if let Some(text) = &node.slots.label
                && own.visible
                && tops[index].is_finite()
                && Some(node.frame) != viewer
            {
                let at = own.space.translation.with_y(tops[index] + LABEL_GAP);
                layout.labels.push(Label { at, text: text.clone() });
            }
        }
        layout
    }

    fn add_form(&mut self, node: &Node, above: &Heritage, own: &Heritage, now: Duration) {
        let slots = &node.slots;
        let mut add = |shape, mut place: DAffine3, color: Vec3| {
            let volume = place.matrix3.determinant();
            // Every shape is its own mirror image, and a mirrored one would be drawn inside out.
            place.matrix3.x_axis *= volume.signum();
            if volume.is_normal() && place.is_finite() {
                self.solids.push(Solid {
                    frame: node.frame,
                    handle: own.handle,
                    geometry: Geometry::Basic(shape),
                    place,
                    color: color.extend(1.0),
                    glow: 0.0,
                    gloss: 0.0,
                    material: None,
                    tiling: Vec2::ONE,
                    joints: None,
                    bounds: [Vec3::splat(-0.5), Vec3::splat(0.5)],
                });
            }
        };
        match slots.form {
            None => {}
            Some(Form::Basic(shape)) => add(shape, own.space * DAffine3::from_scale(slots.size), slots.color),
            Some(Form::Avatar) => {
                let pose = node.pose(now);
                let (yaw, pitch, roll) = pose.rot.to_euler(EulerRot::YXZ);
                let upright = DQuat::from_euler(EulerRot::YXZ, yaw, 0.0, roll);
                let body =
                    DAffine3::from_scale_rotation_translation(slots.scale * slots.size, upright, pose.pos);
                for (shape, place, color) in figure::parts(pitch, slots.color) {
                    add(shape, above.space * body * place, color);
                }
            }
        }
    }

    /// How high above the ground the lowest part is that `handle` moves.
    pub(crate) fn clearance(&self, handle: FrameId) -> f64 {
        let parts = self.solids.iter().filter(|solid| solid.handle == Some(handle));
        parts.map(|solid| 2.0 * solid.place.translation.y - top(solid)).reduce(f64::min).unwrap_or(0.0)
    }

    /// The first thing on `ray`, unless the ground comes before it.
    pub(crate) fn pick(&self, ray: &Ray) -> Option<Hit> {
        let ground = ray.meets_plane(DVec3::ZERO, DVec3::Y).unwrap_or(f64::INFINITY);
        let hits = self.solids.iter().filter_map(|solid| match solid.geometry {
            Geometry::Basic(shape) => Some((shape.hit(&solid.place, ray)?, solid)),
            Geometry::Mesh(_) => None,
        });
        let (t, solid) = hits.filter(|(t, _)| *t <= ground).min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Hit {
            frame: solid.frame,
            handle: solid.handle,
            point: ray.at(t),
            normal: -ray.along.normalize(),
        })
    }
}

/// The space that a frame's `pos` counts in, as last shown.
pub(crate) fn space_of(scene: &Scene, frame: FrameId) -> Option<DAffine3> {
    let nodes = scene.nodes();
    let mut chain = vec![scene.index_of(frame)?];
    let mut depths = HashMap::from([(chain[0], 0)]);
    while let Some(parent) = parent_index(scene, *chain.last()?) {
        // As in `lineage`, the members of a cycle have no parent.
        if let Some(entry) = depths.insert(parent, chain.len()) {
            chain.truncate(entry + 1);
            break;
        }
        chain.push(parent);
    }
    let root = Heritage::of_kingdom(&nodes[*chain.last()?]);
    Some(chain[1..].iter().rfold(root, |above, &index| above.through(&nodes[index], Duration::MAX)).space)
}

fn parent_index(scene: &Scene, index: usize) -> Option<usize> {
    scene.index_of(scene.nodes()[index].slots.parent?)
}

/// Every node with its parent, parents first. A parent that is unknown, or that leads back to the
/// node, counts as none. It does not recurse, since scripts choose the depth.
fn lineage(scene: &Scene) -> Vec<(usize, Option<usize>)> {
    let count = scene.nodes().len();
    let mut lineage = Vec::with_capacity(count);
    let mut seen = vec![false; count];
    let mut chain = Vec::new();
    for start in 0..count {
        let mut next = Some(start);
        while let Some(index) = next.filter(|&index| !seen[index]) {
            seen[index] = true;
            next = parent_index(scene, index);
            chain.push((index, next));
        }
        if let Some(cycle) = chain.iter().position(|&(index, _)| Some(index) == next) {
            chain[cycle..].iter_mut().for_each(|(_, parent)| *parent = None);
        }
        lineage.extend(chain.drain(..).rev());
    }
    lineage
}

fn top(solid: &Solid) -> f64 {
    solid.place.translation.y + solid.place.matrix3.row(1).abs().element_sum() / 2.0
}

#[cfg(test)]
mod tests {
    use std::f64::consts::FRAC_PI_2;

    use goal_low::Datum;

    use super::*;
    use crate::testing::{Slot, ms, pos, slots, text};

    fn scene(frames: impl IntoIterator<Item = (u64, Vec<Slot>)>) -> Scene {
        let mut scene = Scene::default();
        for (id, own) in frames {
            scene.show(FrameId(id), &slots([("shape", text("box"))].into_iter().chain(own)), ms(0));
        }
        scene
    }

    fn parent(id: u64) -> Slot {
        ("parent", Datum::Frame(FrameId(id)))
    }

    fn place(scene: &Scene, id: u64) -> Option<DAffine3> {
        let layout = Layout::new(scene, ms(0), None);
        layout.solids.iter().find(|solid| solid.frame == FrameId(id)).map(|solid| solid.place)
    }

    #[test]
    fn a_child_inherits_place_and_scale_but_not_size() {
        let origin = ("origin", Datum::vector([100.0, 0.0, 0.0]));
        let turned = ("rot", Datum::vector([0.0, FRAC_PI_2, 0.0]));
        let sized = [("scale", Datum::Number(2.0)), ("size", Datum::Number(7.0))];
        let scene = scene([
            (2, vec![parent(1), origin.clone(), pos(0.0, 0.0, -1.0)]),
            (1, [origin, turned, pos(0.0, 1.0, 0.0)].into_iter().chain(sized).collect()),
        ]);
        let child = place(&scene, 2).unwrap();
        assert!(child.translation.abs_diff_eq(DVec3::new(98.0, 1.0, 0.0), 1e-9));
        assert!((child.matrix3.determinant() - 8.0).abs() < 1e-9);
        assert_eq!(space_of(&scene, FrameId(2)).unwrap().transform_point3(DVec3::NEG_Z), child.translation);
    }

    #[test]
    fn a_cycle_counts_as_no_parent_and_an_unknown_parent_hides() {
        let scene = scene([
            (4, vec![parent(1), pos(0.5, 0.0, 0.0)]),
            (1, vec![parent(2), pos(1.0, 0.0, 0.0)]),
            (2, vec![parent(1), pos(2.0, 0.0, 0.0)]),
            (3, vec![parent(3), pos(3.0, 0.0, 0.0)]),
            (5, vec![parent(99), pos(5.0, 0.0, 0.0)]),
        ]);
        assert_eq!(place(&scene, 5), None);
        let ids = [1, 2, 3, 4];
        assert_eq!(ids.map(|id| place(&scene, id).unwrap().translation.x), [1.0, 2.0, 3.0, 1.5]);
        assert_eq!(ids.map(|id| space_of(&scene, FrameId(id)).unwrap().translation.x), [0.0, 0.0, 0.0, 1.0]);
    }

    #[test]
    fn a_very_long_chain_needs_no_stack() {
        let links = (0..30_000).map(|id| (id, vec![parent(id + 1), pos(1.0, 0.0, 0.0)]));
        let scene = scene(links.chain([(30_000, vec![])]));
        assert_eq!(place(&scene, 0).unwrap().translation.x, 30_000.0);
    }

    #[test]
    fn what_is_hidden_collapsed_or_overflows_is_left_out() {
        let hidden =
            scene([(1, vec![("visible", Datum::Bool(false))]), (2, vec![parent(1), ("label", text("a"))])]);
        let layout = Layout::new(&hidden, ms(0), None);
        assert!(layout.solids.is_empty() && layout.labels.is_empty());
        assert_eq!(place(&scene([(1, vec![("scale", Datum::Number(0.0))])]), 1), None);
        let links = (0..40).map(|id| (id, vec![parent(id + 1), ("scale", Datum::Number(1e12))]));
        let huge = scene(links.chain([(40, vec![])]));
        assert_eq!(place(&huge, 0), None);
    }

    #[test]
    fn an_avatar_stands_upright_under_its_label_unless_it_is_the_viewer() {
        let scene = scene([(1, vec![("shape", text("avatar")), ("label", text("Ada"))])]);
        let seen = Layout::new(&scene, ms(0), None);
        assert!((seen.labels[0].at.y - LABEL_GAP - 1.8).abs() < 1e-9);
        let own = Layout::new(&scene, ms(0), Some(FrameId(1)));
        assert!(own.solids.is_empty() && own.labels.is_empty());
    }

    #[test]
    fn picking_finds_the_nearest_thing_and_its_movable_ancestor() {
        let scene = scene([
            (1, vec![("movable", Datum::Bool(true)), pos(0.0, 1.0, -5.0)]),
            (2, vec![parent(1), pos(0.0, 0.0, 2.0)]),
            (3, vec![pos(0.0, -3.0, 0.0)]),
        ]);
        let layout = Layout::new(&scene, ms(0), None);
        let hit = layout.pick(&Ray { from: DVec3::Y, along: DVec3::NEG_Z }).unwrap();
        assert_eq!((hit.frame, hit.handle, hit.point.z), (FrameId(2), Some(FrameId(1)), -2.5));
        assert!(layout.pick(&Ray { from: DVec3::Y, along: DVec3::NEG_Y }).is_none(), "it is underground");
    }
}
