//! How an avatar moves its limbs, worked out from how it moves. Nothing of this crosses the network.

use std::f64::consts::TAU;

use glam::DVec3;

/// In metres a second.
const WALK: f64 = 3.5;
const SLOWEST: f64 = 0.15;

/// What is faster than this, in metres a second, has been put somewhere else.
const FASTEST: f64 = 60.0;

/// How fast one pose gives way to another, in parts a second.
const EASING: f64 = 9.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Posture {
    Standing,
    Flying,
    Sitting,
}

/// How much there is of each pose, from 0 to 1. With none of them, it stands at ease.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stance {
    /// 1 at a walk, and more at a run.
    pub(super) stride: f64,
    pub(super) leap: f64,
    pub(super) flight: f64,
    pub(super) seat: f64,
}

#[derive(Default)]
pub(super) struct Gait {
    pub(super) stance: Stance,
    /// Through a pair of steps, in radians.
    pub(super) phase: f64,
    velocity: DVec3,
    last: Option<(f64, DVec3)>,
}

impl Gait {
    /// `now` is in seconds, and `facing` is level. True until it has come to rest.
    pub(super) fn advance(&mut self, pos: DVec3, facing: DVec3, posture: Posture, now: f64) -> bool {
        let (then, there) = self.last.replace((now, pos)).unwrap_or((f64::NEG_INFINITY, pos));
        let elapsed = (now - then).max(0.0);
        let part = 1.0 - (-EASING * elapsed).exp();
        let velocity = Some((pos - there) / elapsed).filter(|velocity| velocity.length() < FASTEST);
        self.velocity = self.velocity.lerp(velocity.unwrap_or_default(), part);

        let speed = self.velocity.with_y(0.0).length();
        let stride = if speed > SLOWEST { (speed / WALK).sqrt().min(1.4) } else { 0.0 };
        let goal = match posture {
            Posture::Sitting => Stance { seat: 1.0, ..Stance::default() },
            Posture::Flying => Stance { flight: 1.0, stride, ..Stance::default() },
            // No slope that can be walked is this steep.
            Posture::Standing if self.velocity.y.abs() > 1.2 + 0.35 * speed => {
                Stance { leap: 1.0, ..Stance::default() }
            }
            Posture::Standing => Stance { stride, ..Stance::default() },
        };
        let ease = |from: f64, to: f64, part: f64| {
            if (to - from).abs() < 0.01 { to } else { from + (to - from) * part }
        };
        let was = self.stance;
        self.stance = Stance {
            stride: ease(was.stride, goal.stride, part),
            // It outlasts the top of a jump, where nothing rises or falls.
            leap: ease(was.leap, goal.leap, if goal.leap < was.leap { part * part.max(0.5) } else { part }),
            flight: ease(was.flight, goal.flight, part),
            seat: ease(was.seat, goal.seat, part),
        };
        let forwards = if self.velocity.dot(facing) < -0.3 * speed { -1.0 } else { 1.0 };
        self.phase = (self.phase + forwards * 1.9 * TAU * stride * elapsed.min(1.0)).rem_euclid(TAU);
        self.stance != goal || self.velocity.length() > SLOWEST
    }
}
