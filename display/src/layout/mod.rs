//! The scene at one instant, in the world's coordinates: what is drawn, and what the pointer picks.

mod figure;
mod forms;
mod gait;
mod lineage;
mod particles;
mod sky;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use forms::{Forms, Memory};
use glam::{DAffine3, DVec3, Mat4, Vec2, Vec3, Vec4};
use goal_low::FrameId;
pub(crate) use lineage::space_of;
use lineage::{Heritage, lineage};
use orbi_content::{Material, Mesh};
pub(crate) use particles::Spark;
pub(crate) use sky::Sky;

use crate::geometry::{Tree, hit_mesh};
use crate::scene::Scene;
use crate::shape::{Ray, Shape};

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
    /// The frame that dragging this moves, or else the outermost that takes clicks or drags of it.
    pub(crate) handle: Option<FrameId>,
    pub(crate) geometry: Geometry,
    /// It is part of a model, and not built by a script.
    pub(crate) is_piece: bool,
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
    pub(crate) point: DVec3,
    /// Of length 1, out of the surface.
    pub(crate) normal: DVec3,
}

impl Solid {
    /// The heights of its lowest and its highest corner.
    fn span(&self) -> (f64, f64) {
        let [low, high] = self.bounds.map(|corner| corner.as_dvec3());
        let rise = self.place.matrix3.row(1);
        let (middle, half) =
            (self.place.translation.y + rise.dot(low + high) / 2.0, rise.abs().dot(high - low) / 2.0);
        (middle - half, middle + half)
    }
}

/// It keeps its lists from one instant to the next, so that laying out allocates nothing for most things.
#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) solids: Vec<Solid>,
    pub(crate) labels: Vec<Label>,
    pub(crate) lights: Vec<Light>,
    pub(crate) sparks: Vec<Spark>,
    pub(crate) sky: Sky,
    /// For picking, by the solid's place in `solids`.
    trees: Vec<(usize, Arc<Tree>)>,
    is_animated: bool,
    memory: Memory,
    /// As of this count of the scene's `kinship`.
    lineage: (u64, Vec<(usize, Option<usize>)>),
    /// By node: what it hands down, and how high it reaches with its parts.
    heritages: Vec<Heritage>,
    tops: Vec<f64>,
}

impl Layout {
    #[cfg(test)]
    pub(crate) fn new(scene: &Scene, now: Duration, viewer: Option<FrameId>) -> Self {
        let mut layout = Self::default();
        layout.update(scene, now, viewer, DVec3::Z);
        layout
    }

    /// Lays out the scene anew for someone at `eye`. `viewer` is left out: it is the user's avatar in
    /// the first person, and `None` in the third.
    pub(crate) fn update(&mut self, scene: &Scene, now: Duration, viewer: Option<FrameId>, eye: DVec3) {
        let nodes = scene.nodes();
        if self.lineage.0 != scene.kinship() {
            self.lineage = (scene.kinship(), lineage(scene));
            self.heritages.clear();
            self.heritages.extend(nodes.iter().map(Heritage::of_kingdom));
            self.tops.resize(nodes.len(), 0.0);
            self.memory.keep_to(scene);
        }
        self.solids.clear();
        self.trees.clear();
        self.sparks.clear();
        self.lights.clear();
        let mut forms = Forms {
            solids: &mut self.solids,
            trees: &mut self.trees,
            sparks: &mut self.sparks,
            memory: &mut self.memory,
            skies: sky::Blend::default(),
            is_animated: false,
            scene,
            now,
            eye,
        };
        for &(index, parent) in &self.lineage.1 {
            let node = &nodes[index];
            let above = parent.map_or_else(|| Heritage::of_kingdom(node), |parent| self.heritages[parent]);
            let mut own = above.through(node, now);
            // A part of something that has gone, or has not come yet, has no place to be drawn.
            own.visible &=
                parent.is_some() || node.slots.parent.is_none_or(|parent| scene.index_of(parent).is_some());
            own.visible &= own.space.is_finite();
            (self.heritages[index], self.tops[index]) = (own, f64::NEG_INFINITY);
            if let Some(range) = node.slots.light.filter(|_| own.visible) {
                self.lights.push(Light { at: own.space.translation, range, color: node.slots.color });
            }
            if own.visible && Some(node.frame) != viewer {
                let first = forms.solids.len();
                forms.add(node, &above, &own);
                let tops = forms.solids[first..].iter().map(|solid| solid.span().1);
                self.tops[index] = tops.fold(own.space.translation.y, f64::max);
            }
        }
        (self.sky, self.is_animated) = (forms.skies.sky(), forms.is_animated);
        self.memory.note_bursts(scene);
        self.add_labels(scene, viewer);
    }

    fn add_labels(&mut self, scene: &Scene, viewer: Option<FrameId>) {
        let mut count = 0;
        // Children come first here, so that a compound thing's label clears all its parts.
        for &(index, parent) in self.lineage.1.iter().rev() {
            let (node, own, top) = (&scene.nodes()[index], &self.heritages[index], self.tops[index]);
            if let Some(parent) = parent {
                self.tops[parent] = self.tops[parent].max(top);
            }
            if let Some(text) = &node.slots.label
                && top.is_finite()
                && Some(node.frame) != viewer
            {
                if count == self.labels.len() {
                    self.labels.push(Label { at: DVec3::ZERO, text: String::new() });
                }
                self.labels[count].at = own.space.translation.with_y(top + LABEL_GAP);
                self.labels[count].text.clone_from(text);
                count += 1;
            }
        }
        self.labels.truncate(count);
    }

    /// True if a later instant would look different, though the scene stayed as it is.
    pub(crate) fn is_animated(&self) -> bool {
        self.is_animated
    }

    /// How high above the ground the lowest part is that `handle` moves.
    pub(crate) fn clearance(&self, handle: FrameId) -> f64 {
        let parts = self.solids.iter().filter(|solid| solid.handle == Some(handle));
        parts.map(|solid| solid.span().0).reduce(f64::min).unwrap_or(0.0)
    }

    /// The first solid on `ray` of those that `count`, unless the ground comes before it.
    pub(crate) fn pick(&self, ray: &Ray, counts: impl Fn(&Solid) -> bool) -> Option<Hit> {
        let ground = ray.meets_plane(DVec3::ZERO, DVec3::Y).unwrap_or(f64::INFINITY);
        let solids = self.solids.iter().enumerate().filter(|(_, solid)| counts(solid));
        let hits = solids.filter_map(|(index, solid)| Some((self.hit(index, ray)?, solid)));
        let ((t, normal), solid) =
            hits.filter(|((t, _), _)| *t <= ground).min_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
        let normal = (solid.place.matrix3.inverse().transpose() * normal).normalize_or(DVec3::Y);
        Some(Hit { frame: solid.frame, point: ray.at(t), normal })
    }

    /// How far along `ray` a solid is, and its normal there in its own space.
    fn hit(&self, index: usize, ray: &Ray) -> Option<(f64, DVec3)> {
        let Solid { geometry, place, bounds, joints, .. } = &self.solids[index];
        let own_ray = || {
            let inverse = place.matrix3.inverse();
            Ray { from: inverse * (ray.from - place.translation), along: inverse * ray.along }
        };
        match geometry {
            Geometry::Basic(shape) => shape.hit(place, ray).map(|t| (t, shape.normal(own_ray().at(t)))),
            Geometry::Mesh(mesh) => {
                let tree = self.trees.binary_search_by_key(&index, |(index, _)| *index).ok();
                hit_mesh(mesh, *bounds, joints.as_deref(), tree.map(|at| &*self.trees[at].1), &own_ray())
            }
        }
    }
}
