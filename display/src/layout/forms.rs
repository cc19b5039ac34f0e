//! What each kind of thing adds to a layout.

use std::collections::HashMap;
use std::f64::consts::PI;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use glam::{DAffine3, DQuat, DVec2, DVec3, EulerRot, Vec2, Vec3};
use goal_low::{Datum, FrameId};
use orbi_content::{Content, Image, Material, Model, Playing};

use super::gait::{Gait, Posture};
use super::lineage::Heritage;
use super::particles::{MOST_SPARKS, Stream};
use super::{Geometry, Solid, Spark, figure, sky};
use crate::geometry::Tree;
use crate::scene::{Node, Scene};
use crate::shape::Shape;
use crate::slots::Form;

/// Further than this many metres from the eye, particles and clips rest, and so keep no window drawing.
const LIVELY_RANGE: f64 = 150.0;

/// Many things may each name a model of many pieces.
const MOST_PIECES: usize = 200_000;

/// In metres. It keeps a level stretch of terrain from flickering with the ground.
const TERRAIN_LIFT: f64 = 0.004;

/// The radius and the height within which an eye is inside an avatar.
const INSIDE: DVec2 = DVec2::new(0.4, 2.0);

/// What stands in for an asset that is on its way.
const COMING: Vec3 = Vec3::new(0.55, 0.7, 0.9);
const COMING_OPACITY: f32 = 0.45;

/// What stands in for one that has failed: squares of magenta and black.
static FAILED: LazyLock<Arc<Material>> = LazyLock::new(|| {
    let texel = |at: u32| {
        if (at / 16 + at / 1024).is_multiple_of(2) { [230, 40, 200, 255] } else { [35, 30, 40, 255] }
    };
    let image = Image { width: 64, height: 64, rgba: (0..64 * 64).flat_map(texel).collect() };
    Arc::new(Material { texture: Some(Arc::new(image)), ..Material::default() })
});

/// For scripts' meshes, so that a face shows whichever way round it was listed.
static TWO_SIDED: LazyLock<Arc<Material>> =
    LazyLock::new(|| Arc::new(Material { is_two_sided: true, ..Material::default() }));

/// What the viewer alone knows of things, from one layout to the next.
#[derive(Default)]
pub(super) struct Memory {
    gaits: HashMap<FrameId, Gait>,
    streams: HashMap<FrameId, Stream>,
    last_burst: u64,
}

impl Memory {
    pub(super) fn keep_to(&mut self, scene: &Scene) {
        self.gaits.retain(|&frame, _| scene.index_of(frame).is_some());
        self.streams.retain(|&frame, _| scene.index_of(frame).is_some());
    }

    pub(super) fn note_bursts(&mut self, scene: &Scene) {
        self.last_burst = scene.bursts().back().map_or(0, |burst| burst.serial);
    }
}

pub(super) struct Forms<'a> {
    pub(super) solids: &'a mut Vec<Solid>,
    pub(super) trees: &'a mut Vec<(usize, Arc<Tree>)>,
    pub(super) sparks: &'a mut Vec<Spark>,
    pub(super) memory: &'a mut Memory,
    pub(super) skies: sky::Blend,
    pub(super) is_animated: bool,
    pub(super) scene: &'a Scene,
    pub(super) now: Duration,
    pub(super) eye: DVec3,
}

impl Forms<'_> {
    pub(super) fn add(&mut self, node: &Node, above: &Heritage, own: &Heritage) {
        let slots = &node.slots;
        let sized = || own.space * DAffine3::from_scale(slots.size);
        match (slots.form, &slots.model) {
            (Some(Form::Avatar), _) => self.add_avatar(node, above, own),
            (Some(Form::Particles), _) => self.add_particles(node, &own.space),
            (Some(Form::Sky), _) => self.skies.add(slots, own.space.translation - self.eye),
            (_, Some(key)) => {
                let tint = if slots.is_painted { slots.color } else { Vec3::ONE };
                if !self.add_model(node, own, &own.space, tint, None) {
                    let library = self.scene.library();
                    let has_failed = library.has_failed(key) || library.get(key).is_some();
                    self.add_placeholder(node, own, sized(), has_failed);
                }
            }
            (Some(Form::Basic(shape)), None) => {
                let solid = self.textured(node, plain(node, own, shape, sized()), false);
                self.push(solid, None);
            }
            (Some(Form::Mesh | Form::Terrain | Form::Text), None) => self.add_built(node, own, sized()),
            (None, None) => {}
        }
    }

    fn push(&mut self, mut solid: Solid, tree: Option<&Arc<Tree>>) {
        let volume = solid.place.matrix3.determinant();
        if let Geometry::Basic(_) = solid.geometry {
            // Every shape is its own mirror image, and a mirrored one would be drawn inside out.
            solid.place.matrix3.x_axis *= volume.signum();
        }
        if volume.is_normal() && solid.place.is_finite() {
            self.trees.extend(tree.map(|tree| (self.solids.len(), tree.clone())));
            self.solids.push(solid);
        }
    }

    fn is_near(&self, space: &DAffine3) -> bool {
        space.translation.distance(self.eye) < LIVELY_RANGE * space.matrix3.y_axis.length().max(1.0)
    }

    /// Until its texture has come, a thing has its plain colour.
    fn textured(&self, node: &Node, mut solid: Solid, is_two_sided: bool) -> Solid {
        let Some(key) = &node.slots.texture else { return solid };
        let library = self.scene.library();
        let material = match library.prepared(key).map(|prepared| &prepared.materials) {
            Some(Some(materials)) => &materials[usize::from(is_two_sided)],
            None if !library.has_failed(key) => return solid,
            _ => &*FAILED,
        };
        if !node.slots.is_painted {
            solid.color = Vec3::ONE.extend(solid.color.w);
        }
        Solid { material: Some(material.clone()), tiling: node.slots.tiling, ..solid }
    }

    fn add_placeholder(&mut self, node: &Node, own: &Heritage, place: DAffine3, has_failed: bool) {
        let color = if has_failed { Vec3::ONE.extend(1.0) } else { COMING.extend(COMING_OPACITY) };
        let material = has_failed.then(|| FAILED.clone());
        self.push(Solid { color, material, ..plain(node, own, Shape::Box, place) }, None);
    }

    fn add_built(&mut self, node: &Node, own: &Heritage, mut place: DAffine3) {
        let Some(site) = &node.site else { return };
        let Some(built) = &site.built else {
            if site.has_failed {
                self.add_placeholder(node, own, own.space, true);
            }
            return;
        };
        let form = node.slots.form;
        if form == Some(Form::Terrain) {
            place.translation.y += TERRAIN_LIFT;
        }
        let mut solid = Solid {
            geometry: Geometry::Mesh(built.mesh.clone()),
            bounds: built.mesh.bounds,
            material: (form == Some(Form::Mesh)).then(|| TWO_SIDED.clone()),
            ..plain(node, own, Shape::Box, place)
        };
        if !node.slots.is_painted && !built.mesh.colors.is_empty() {
            solid.color = Vec3::ONE.extend(solid.color.w);
        }
        let solid = self.textured(node, solid, form == Some(Form::Mesh));
        self.push(solid, Some(&built.tree));
    }

    /// False if there is no model to add. `habit` names a clip for when the thing names none.
    fn add_model(
        &mut self,
        node: &Node,
        own: &Heritage,
        space: &DAffine3,
        tint: Vec3,
        habit: Option<&str>,
    ) -> bool {
        let scene = self.scene;
        let Some(prepared) = node.slots.model.as_ref().and_then(|key| scene.library().prepared(key)) else {
            return false;
        };
        let Content::Model(model) = &prepared.content else { return false };
        if self.solids.len() + prepared.rest.len() > MOST_PIECES {
            return false;
        }
        let playing = self.is_near(space).then(|| self.playing(node, model, habit)).flatten();
        let posed = playing.map(|playing| model.pose(Some(playing)));
        for piece in posed.as_ref().unwrap_or(&prepared.rest) {
            let solid = Solid {
                geometry: Geometry::Mesh(piece.mesh.clone()),
                is_piece: true,
                color: tint.extend(node.slots.opacity),
                material: Some(piece.material.clone()),
                joints: piece.joints.clone(),
                bounds: piece.bounds,
                ..plain(node, own, Shape::Box, *space * DAffine3::from_mat4(piece.place.as_dmat4()))
            };
            let solid = self.textured(node, solid, piece.material.is_two_sided);
            self.push(solid, prepared.tree(&piece.mesh));
        }
        true
    }

    fn playing(&mut self, node: &Node, model: &Model, habit: Option<&str>) -> Option<Playing> {
        let (clip, (_, length)) =
            model.clips().enumerate().find(|(_, (name, _))| match &node.slots.clip {
                Some(clip) => name == clip,
                None => habit.is_some_and(|habit| name.eq_ignore_ascii_case(habit)),
            })?;
        self.is_animated |= length > 0.0;
        let elapsed = self.now.saturating_sub(node.clip_start).as_secs_f64();
        Some(Playing { clip, seconds: if length > 0.0 { (elapsed % f64::from(length)) as f32 } else { 0.0 } })
    }

    fn add_avatar(&mut self, node: &Node, above: &Heritage, own: &Heritage) {
        let (slots, pose) = (&node.slots, node.pose(self.now));
        let (yaw, pitch, roll) = pose.rot.to_euler(EulerRot::YXZ);
        let upright = DQuat::from_euler(EulerRot::YXZ, yaw, 0.0, roll);
        let body = above.space
            * DAffine3::from_scale_rotation_translation(slots.scale * slots.size, upright, pose.pos);
        // Somebody who walks through the user would fill the picture with the inside of their head.
        let eye = body.inverse().transform_point3(self.eye);
        if eye.x.hypot(eye.z) < INSIDE.x && (0.0..INSIDE.y).contains(&eye.y) {
            return;
        }
        let posture = match slots.other("posture") {
            Datum::Text(name) if name == "sitting" => Posture::Sitting,
            Datum::Text(name) if name == "flying" => Posture::Flying,
            _ => Posture::Standing,
        };
        let mut gait = self.memory.gaits.remove(&node.frame).unwrap_or_default();
        self.is_animated |= gait.advance(pose.pos, upright * DVec3::NEG_Z, posture, self.now.as_secs_f64());
        let habit = if gait.stance.stride > 0.2 && posture == Posture::Standing { "walk" } else { "idle" };
        // A model faces +Z, by glTF's rule. Everyone's avatar has a colour, which is for the figure alone.
        if !self.add_model(node, own, &(body * DAffine3::from_rotation_y(PI)), Vec3::ONE, Some(habit)) {
            figure::pose(&gait, pitch, slots.color, |shape, place, color| {
                self.push(
                    Solid { color: color.extend(slots.opacity), ..plain(node, own, shape, body * place) },
                    None,
                );
            });
        }
        self.memory.gaits.insert(node.frame, gait);
    }

    fn add_particles(&mut self, node: &Node, space: &DAffine3) {
        if !self.is_near(space) {
            self.memory.streams.remove(&node.frame);
            return;
        }
        let stream = self.memory.streams.entry(node.frame).or_insert_with(|| Stream::new(node.frame.0));
        let bursts =
            self.scene.bursts().iter().rev().take_while(|burst| burst.serial > self.memory.last_burst);
        for burst in bursts.filter(|burst| burst.frame == node.frame && self.sparks.len() < MOST_SPARKS) {
            stream.burst(&node.slots, space, burst.count, burst.at.as_secs_f64());
        }
        self.is_animated |= stream.flow(&node.slots, space, self.now.as_secs_f64(), self.sparks);
    }
}

/// A basic shape in the thing's own colour and finish.
fn plain(node: &Node, own: &Heritage, shape: Shape, place: DAffine3) -> Solid {
    let slots = &node.slots;
    Solid {
        frame: node.frame,
        handle: own.handle,
        geometry: Geometry::Basic(shape),
        is_piece: false,
        place,
        color: slots.color.extend(slots.opacity),
        glow: slots.glow,
        gloss: slots.gloss,
        material: None,
        tiling: Vec2::ONE,
        joints: None,
        bounds: [Vec3::splat(-0.5), Vec3::splat(0.5)],
    }
}
