//! How loud a sound is in each ear.

use std::f64::consts::FRAC_PI_4;

use glam::{DQuat, DVec3};

/// Within this many metres a sound moves to the middle, so that walking through it does not flip it.
const HEAD: f64 = 1.0;

/// A sound from one side still reaches the other ear, as it does in life.
const WIDTH: f64 = 0.8;

/// A script may make a faint recording louder, but not much.
const LOUDEST: f64 = 4.0;

/// Unturned, it faces -Z, with +X on its right.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listener {
    pub at: DVec3,
    pub facing: DQuat,
}

/// Where a sound comes from and how far it carries. The numbers may be a stranger's.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub at: DVec3,
    pub volume: f64,
    /// The metres at which it has faded away.
    pub range: f64,
}

impl Listener {
    /// Left and right. Their squares add up to the same whichever way it faces.
    pub(crate) fn gains(&self, reach: &Reach) -> [f32; 2] {
        let offset = self.facing.inverse() * (reach.at - self.at);
        let distance = offset.length();
        let gain = reach.volume.clamp(0.0, LOUDEST) * (1.0 - distance / reach.range).powi(2);
        let angle = (1.0 + WIDTH * offset.x / distance.max(HEAD)) * FRAC_PI_4;
        let is_heard = distance < reach.range && gain > 0.0;
        if is_heard { [angle.cos(), angle.sin()].map(|share| (gain * share) as f32) } else { [0.0; 2] }
    }
}
