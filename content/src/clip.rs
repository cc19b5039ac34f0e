//! Key frames, and where they put a node at a moment.

use std::sync::Arc;

use glam::{Mat4, Quat, Vec3, Vec4};

/// A node's place in its parent.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Local {
    /// It may shear, and no clip moves it.
    Fixed(Mat4),
    Parts {
        translation: Vec3,
        rotation: Quat,
        scale: Vec3,
    },
}

impl Local {
    pub(crate) fn matrix(self) -> Mat4 {
        match self {
            Self::Fixed(matrix) => matrix,
            Self::Parts { translation, rotation, scale } => {
                Mat4::from_scale_rotation_translation(scale, rotation, translation)
            }
        }
    }
}

#[derive(Debug)]
pub(crate) struct Clip {
    pub(crate) name: String,
    pub(crate) seconds: f32,
    pub(crate) tracks: Vec<Track>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Part {
    Translation,
    Rotation,
    Scale,
}

impl Part {
    /// The numbers in a value.
    pub(crate) fn width(self) -> usize {
        if self == Self::Rotation { 4 } else { 3 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    Step,
    Linear,
    /// Each key has three values: the slope before, its own, and the slope after.
    Cubic,
}

#[derive(Debug)]
pub(crate) struct Track {
    pub(crate) node: usize,
    pub(crate) part: Part,
    pub(crate) curve: Curve,
    /// At least one.
    pub(crate) times: Arc<[f32]>,
    pub(crate) values: Arc<[f32]>,
}

impl Track {
    pub(crate) fn apply(&self, seconds: f32, local: &mut Local) {
        let Local::Parts { translation, rotation, scale } = local else { return };
        let value = self.at(seconds);
        match self.part {
            Part::Translation => *translation = value.truncate(),
            Part::Rotation => *rotation = turn(value),
            Part::Scale => *scale = value.truncate(),
        }
    }

    fn at(&self, seconds: f32) -> Vec4 {
        let value = |index: usize| {
            let (mut value, width) = ([0.0; 4], self.part.width());
            value[..width].copy_from_slice(&self.values[index * width..][..width]);
            Vec4::from(value)
        };
        let key = |index| value(if self.curve == Curve::Cubic { 3 * index + 1 } else { index });
        let next = self.times.partition_point(|&time| time <= seconds);
        let last = next.saturating_sub(1);
        if next == 0 || next == self.times.len() {
            return key(last);
        }
        let span = self.times[next] - self.times[last];
        let t = (seconds - self.times[last]) / span;
        match self.curve {
            Curve::Step => key(last),
            Curve::Linear if self.part == Part::Rotation => turn(key(last)).slerp(turn(key(next)), t).into(),
            Curve::Linear => key(last).lerp(key(next), t),
            Curve::Cubic => {
                let slopes = value(3 * last + 2) * (1.0 - t) - value(3 * next) * t;
                key(last).lerp(key(next), t * t * (3.0 - 2.0 * t)) + slopes * (span * t * (1.0 - t))
            }
        }
    }
}

pub(crate) fn turn(value: Vec4) -> Quat {
    Quat::from_vec4(value.normalize_or(Vec4::W))
}
