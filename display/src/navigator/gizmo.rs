//! The handles that move, turn and scale the selected Thing along one axis. They keep their size on the screen.

use std::f64::consts::{PI, TAU};

use glam::{DAffine3, DQuat, DVec3, EulerRot, Vec2, Vec3, Vec4};
use goal_low::{Datum, FrameId};

use super::Tool;
use super::stage::{Stage, affords, tidy};
use crate::layout::{Geometry, Solid, space_of};
use crate::shape::{Ray, Shape};

/// Whose mutators obey this peer.
pub(super) const CHANGEABLE: [&str; 2] = ["movable", "own"];

/// A handle's length, for each metre from the eye: a sixth of the picture's height.
const LENGTH: f64 = 0.15;

/// As parts of that length: how thick a handle is drawn, and how far from it the pointer still takes it.
const THICKNESS: f64 = 0.04;
const CATCH: f64 = 0.11;

const RING_SIDES: u32 = 40;

/// What a change is a multiple of, unless Shift is down: metres, radians, and parts of the scale.
const MOVE_SNAP: f64 = 0.25;
const TURN_SNAP: f64 = PI / 12.0;
const SCALE_SNAP: f64 = 0.1;

/// Handle lengths that one pull can go: near the horizon a pixel spans miles.
const FARTHEST_PULL: f64 = 30.0;

/// X, Y, Z and the middle; then that under the pointer. In linear RGB.
const COLORS: [Vec3; 4] =
    [Vec3::new(0.9, 0.03, 0.03), Vec3::new(0.05, 0.8, 0.02), Vec3::new(0.02, 0.1, 1.0), Vec3::splat(0.9)];
const LIT: Vec3 = Vec3::new(1.0, 0.85, 0.02);

/// The handle that scales along all axes.
const MIDDLE: usize = 3;

pub(super) struct Gizmo {
    pub(super) target: FrameId,
    tool: Tool,
    centre: DVec3,
    /// The world's, or for scaling the Thing's own.
    axes: [DVec3; 3],
    length: f64,
}

/// A handle in use. Each is pulled along a line, which for a ring is its tangent: that works edge on too.
pub(super) struct Pull {
    pub(super) handle: usize,
    tool: Tool,
    centre: DVec3,
    axis: DVec3,
    length: f64,
    line: Ray,
    start: f64,
    rot: DQuat,
    scale: DVec3,
}

/// Where on `line` it passes nearest to `ray`. Both have length 1.
fn nearest(line: &Ray, ray: &Ray) -> f64 {
    let (between, slant) = (ray.from - line.from, line.along.dot(ray.along));
    (line.along.dot(between) - slant * ray.along.dot(between)) / (1.0 - slant * slant).max(0.01)
}

impl Gizmo {
    pub(super) fn of_selection(stage: &Stage) -> Option<Self> {
        let node = stage.node(stage.selection.filter(|_| stage.tool != Tool::Hand)?)?;
        let place = stage.place(node.frame).filter(|_| CHANGEABLE.iter().any(|word| affords(node, word)))?;
        let depth = (stage.camera.rotation() * DVec3::NEG_Z).dot(place.translation - stage.camera.eye());
        let axes = match stage.tool {
            Tool::Scale => [0, 1, 2].map(|axis| place.matrix3.col(axis).normalize()),
            _ => DVec3::AXES,
        };
        (depth > 0.1).then_some(Self {
            target: node.frame,
            tool: stage.tool,
            centre: place.translation,
            axes,
            length: depth * LENGTH,
        })
    }

    /// The straight pieces of a handle.
    fn rods(&self, handle: usize) -> Vec<[DVec3; 2]> {
        let [axis, u, v] = [0, 1, 2].map(|next| self.axes[(handle + next) % 3] * self.length);
        let on_ring = |side: u32| {
            let (sin, cos) = (f64::from(side) * TAU / f64::from(RING_SIDES)).sin_cos();
            self.centre + u * cos + v * sin
        };
        match self.tool {
            Tool::Turn => (0..RING_SIDES).map(|side| [on_ring(side), on_ring(side + 1)]).collect(),
            _ => vec![[self.centre + axis * 0.2, self.centre + axis * 1.1]],
        }
    }

    /// The handle under the pointer, taken where the pointer is.
    pub(super) fn pull(&self, ray: &Ray, stage: &Stage) -> Option<Pull> {
        let miss = |point: DVec3| (point - ray.from).cross(ray.along).length();
        let rods = (0..3).flat_map(|handle| self.rods(handle).into_iter().map(move |rod| (handle, rod)));
        let grips = rods.map(|(handle, [from, to])| {
            let rod = Ray { from, along: (to - from).normalize() };
            (handle, Ray { from: rod.at(nearest(&rod, ray).clamp(0.0, from.distance(to))), ..rod })
        });
        let up_and_right = stage.camera.rotation() * DVec3::new(1.0, 1.0, 0.0).normalize();
        let middle =
            (self.tool == Tool::Scale).then_some((MIDDLE, Ray { from: self.centre, along: up_and_right }));
        // Of a ring that is seen edge on, the near side is meant.
        let badness = |line: &Ray| miss(line.from) + 0.03 * line.from.distance(ray.from);
        let caught =
            middle.into_iter().chain(grips).filter(|(_, line)| miss(line.from) < CATCH * self.length);
        let (handle, line) = caught.min_by(|a, b| badness(&a.1).total_cmp(&badness(&b.1)))?;
        let slots = stage.scene.slots(self.target)?;
        Some(Pull {
            handle,
            tool: self.tool,
            centre: self.centre,
            axis: self.axes[handle % 3],
            length: self.length,
            line,
            start: nearest(&line, ray),
            rot: slots.rotation(),
            scale: slots.scale,
        })
    }

    pub(super) fn draw(&self, lit: Option<usize>, solids: &mut Vec<Solid>) {
        let mut add = |handle: usize, shape, centre, along: DVec3, size: DVec3| {
            let turn = DQuat::from_rotation_arc(DVec3::Y, along);
            solids.push(Solid {
                is_piece: false,
                frame: self.target,
                handle: None,
                geometry: Geometry::Basic(shape),
                place: DAffine3::from_scale_rotation_translation(size * self.length, turn, centre),
                color: Vec4::from((if lit == Some(handle) { LIT } else { COLORS[handle] }, 1.0)),
                glow: 0.0,
                gloss: 0.0,
                material: None,
                tiling: Vec2::ONE,
                joints: None,
                bounds: [Vec3::splat(-0.5), Vec3::splat(0.5)],
            });
        };
        for (handle, axis) in self.axes.into_iter().enumerate() {
            for [from, to] in self.rods(handle) {
                let size = DVec3::new(THICKNESS, from.distance(to) / self.length * 1.02, THICKNESS);
                add(handle, Shape::Cylinder, from.midpoint(to), (to - from).normalize(), size);
            }
            let tip = self.centre + axis * self.length * 1.1;
            match self.tool {
                Tool::Move => add(handle, Shape::Cone, tip, axis, DVec3::new(0.16, 0.26, 0.16)),
                Tool::Scale => add(handle, Shape::Box, tip, axis, DVec3::splat(0.15)),
                Tool::Turn | Tool::Hand => {}
            }
        }
        if self.tool == Tool::Scale {
            add(MIDDLE, Shape::Sphere, self.centre, DVec3::Y, DVec3::splat(0.22));
        }
    }
}

impl Pull {
    /// The mutator and the value that the pointer asks for.
    pub(super) fn follow(&self, target: FrameId, ray: &Ray, stage: &Stage) -> Option<(&'static str, Datum)> {
        let pulled =
            ((nearest(&self.line, ray) - self.start) / self.length).clamp(-FARTHEST_PULL, FARTHEST_PULL);
        let snap =
            |value: f64, step: f64| if stage.modifiers.shift { value } else { (value / step).round() * step };
        Some(match self.tool {
            Tool::Move | Tool::Hand => {
                let point = self.centre + self.axis * snap(pulled * self.length, MOVE_SNAP);
                ("set-position", tidy(stage.own_coordinates(target, point)?))
            }
            Tool::Turn => {
                let axis = (space_of(&stage.scene, target)?.matrix3.inverse() * self.axis).try_normalize()?;
                let turned = DQuat::from_axis_angle(axis, snap(pulled, TURN_SNAP)) * self.rot;
                let (yaw, pitch, roll) = turned.to_euler(EulerRot::YXZ);
                ("set-rotation", tidy(DVec3::new(pitch, yaw, roll)))
            }
            Tool::Scale => {
                let factor = snap(1.0 + pulled, SCALE_SNAP).max(SCALE_SNAP);
                let mut scale = self.scale;
                if self.handle == MIDDLE {
                    scale *= factor
                } else {
                    scale[self.handle] *= factor
                }
                let is_even = scale == DVec3::splat(scale.x);
                (
                    "set-scale",
                    if is_even { Datum::Number((scale.x * 1e4).round() / 1e4) } else { tidy(scale) },
                )
            }
        })
    }
}
