//! What the pointer and the walker act on, and what they ask of it.

use std::iter::successors;
use std::time::Duration;

use glam::{DAffine3, DVec2, DVec3};
use goal_low::{Datum, FrameId, Instruction, Reach};
use orbi_proc::Input;

use super::{Modifiers, Tool};
use crate::camera::Camera;
use crate::layout::{Hit, Layout, space_of};
use crate::outbox::Outbox;
use crate::scene::{Node, Scene};
use crate::shape::Ray;

/// Parents that are followed from a Thing, as in the prelude, so that a cycle ends.
const DEEPEST: usize = 64;

#[derive(Default)]
pub(super) struct Stage {
    pub(super) scene: Scene,
    /// As last drawn, which is what the user aims at.
    pub(super) layout: Layout,
    pub(super) camera: Camera,
    /// The picture's size in pixels.
    pub(super) size: DVec2,
    pub(super) now: Duration,
    pub(super) avatar: Option<FrameId>,
    pub(super) modifiers: Modifiers,
    pub(super) outbox: Outbox,
    pub(super) tool: Tool,
    pub(super) selection: Option<FrameId>,
}

/// People read these numbers, and a hand is no finer than this.
pub(super) fn tidy(vector: DVec3) -> Datum {
    Datum::vector(((vector * 1e4).round() / 1e4 + 0.0).into())
}

pub(super) fn text(text: &str) -> Datum {
    Datum::Text(text.into())
}

impl Stage {
    pub(super) fn node(&self, frame: FrameId) -> Option<&Node> {
        self.scene.index_of(frame).map(|index| &self.scene.nodes()[index])
    }

    /// The frame and its parents.
    pub(super) fn lineage(&self, frame: FrameId) -> impl Iterator<Item = &Node> {
        successors(self.node(frame), |node| self.node(node.slots.parent?)).take(DEEPEST)
    }

    /// From a frame's own space to the world, as it is drawn now. None while one of its parents is missing.
    pub(super) fn place(&self, frame: FrameId) -> Option<DAffine3> {
        let mut place = DAffine3::IDENTITY;
        for node in self.lineage(frame) {
            let pose = node.pose(self.now);
            place = DAffine3::from_scale_rotation_translation(node.slots.scale, pose.rot, pose.pos) * place;
            if node.slots.parent.is_none() {
                place.translation += node.slots.origin;
                return Some(place).filter(|it| it.is_finite() && it.matrix3.determinant().is_normal());
            }
        }
        None
    }

    /// The `pos` that would put `frame` at the world's `point`.
    pub(super) fn own_coordinates(&self, frame: FrameId, point: DVec3) -> Option<DVec3> {
        let space = space_of(&self.scene, frame).filter(|space| space.matrix3.determinant().is_normal())?;
        Some(space.matrix3.inverse() * (point - space.translation)).filter(|pos| pos.is_finite())
    }

    pub(super) fn ray(&self, pixel: DVec2) -> Ray {
        self.camera.ray(pixel, self.size)
    }

    /// The first thing on `ray`, other than the user.
    pub(super) fn pick(&self, ray: &Ray) -> Option<Hit> {
        self.layout.pick(ray, |solid| Some(solid.frame) != self.avatar)
    }

    /// The nearest of a frame and its parents that the kernel has said one of these words of.
    pub(super) fn affording(&self, frame: FrameId, words: &[&str]) -> Option<FrameId> {
        self.lineage(frame).find(|node| words.iter().any(|word| affords(node, word))).map(|node| node.frame)
    }

    pub(super) fn send(&mut self, reach: Reach, target: FrameId, method: &str, args: Vec<Datum>) {
        self.outbox.push(Input::Instruction(Instruction::Send {
            reach,
            target,
            method: method.into(),
            args,
        }));
    }

    pub(super) fn raise(&mut self, target: FrameId, name: &str, args: Vec<Datum>) {
        self.outbox.push(Input::Instruction(Instruction::Event { target, name: name.into(), args }));
    }

    /// An event that is about no Thing goes to the user's avatar.
    pub(super) fn command(&mut self, name: &str, args: Vec<Datum>) {
        if let Some(avatar) = self.avatar {
            self.raise(avatar, name, args);
        }
    }
}

/// The words are the events that it handles, "movable", and "own" for what this peer is the author of.
pub(super) fn affords(node: &Node, word: &str) -> bool {
    let is_listed = || match node.slots.other("affords") {
        Datum::List(words) => words.iter().any(|it| matches!(it, Datum::Text(it) if it == word)),
        _ => false,
    };
    word == "movable" && node.slots.movable || is_listed()
}
