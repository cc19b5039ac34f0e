//! Walking, and keeping the user's avatar where the camera is.

use std::time::Duration;

use glam::DVec3;
use goal_low::{Datum, FrameId, Instruction, Reach};
use orbi_proc::Input;

use super::Stage;
use crate::camera::Camera;
use crate::layout::space_of;

/// In metres a second.
const WALK: f64 = 3.5;
const RUN: f64 = 9.0;

/// The most time that one stride makes up for: a hitch must not fling the user across the world.
const LONGEST_STRIDE: Duration = Duration::from_millis(250);

/// Just under 30 reports a second.
const REPORT_PERIOD: Duration = Duration::from_micros(33_334);

const METHOD: &str = "walk";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Forward,
    Back,
    Left,
    Right,
    /// Space: jump, or rise in flight.
    Up,
    /// C: sink in flight.
    Down,
    /// F: take off or land.
    Fly,
    /// V: first or third person.
    View,
}

#[derive(Default)]
pub(super) struct Walker {
    avatar: Option<FrameId>,
    /// The camera that the avatar stands at. `None` until the avatar has been shown.
    reported: Option<Camera>,
    next_report: Duration,
    keys: Vec<(u32, Step)>,
}

impl Walker {
    pub(super) fn avatar(&self) -> Option<FrameId> {
        self.avatar
    }

    pub(super) fn inhabit(&mut self, avatar: FrameId, stage: &mut Stage) {
        (self.avatar, self.reported) = (Some(avatar), None);
        // A step from before the move would undo it.
        stage.outbox.cancel(METHOD);
        self.arrive(stage);
    }

    /// Puts the camera at a newly inhabited avatar, as soon as that has been shown.
    pub(super) fn arrive(&mut self, stage: &mut Stage) {
        if let (Some(avatar), None) = (self.avatar, self.reported)
            && let (Some(slots), Some(space)) = (stage.scene.slots(avatar), space_of(&stage.scene, avatar))
        {
            let feet = Some(space.transform_point3(slots.pos)).filter(|feet| feet.is_finite());
            stage.camera = Camera::new(feet.unwrap_or_default(), slots.rot.x, slots.rot.y);
            self.reported = Some(stage.camera);
        }
    }

    pub(super) fn key(&mut self, key: u32, step: Step, down: bool) {
        self.keys.retain(|&(held, _)| held != key);
        if down {
            self.keys.push((key, step));
        }
    }

    pub(super) fn release_keys(&mut self) {
        self.keys.clear();
    }

    pub(super) fn is_busy(&self, stage: &Stage) -> bool {
        !self.keys.is_empty() || self.owes_report(stage)
    }

    pub(super) fn advance(&mut self, now: Duration, elapsed: Duration, stage: &mut Stage) {
        let held = |step| f64::from(self.keys.iter().any(|&(_, held)| held == step));
        let way =
            DVec3::new(held(Step::Right) - held(Step::Left), 0.0, held(Step::Back) - held(Step::Forward));
        let stride =
            elapsed.min(LONGEST_STRIDE).as_secs_f64() * if stage.modifiers.shift { RUN } else { WALK };
        stage.camera.feet += stage.camera.heading() * way.normalize_or_zero() * stride;
        if self.owes_report(stage) && now >= self.next_report {
            (self.reported, self.next_report) = (Some(stage.camera), now + REPORT_PERIOD);
            if let Some(report) = self.report(stage) {
                stage.outbox.push(Input::Instruction(report));
            }
        }
    }

    fn owes_report(&self, stage: &Stage) -> bool {
        self.reported.is_some_and(|reported| reported != stage.camera)
    }

    fn report(&self, stage: &Stage) -> Option<Instruction> {
        let (target, camera) = (self.avatar?, stage.camera);
        let pos = stage.own_coordinates(target, camera.feet)?;
        let args = vec![Datum::vector(pos.into()), Datum::vector([camera.pitch, camera.yaw, 0.0])];
        Some(Instruction::Send { reach: Reach::Broadcast, target, method: METHOD.into(), args })
    }
}
