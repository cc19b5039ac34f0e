//! Walking, flying and being carried, and keeping the user's avatar where the camera is.

use std::mem;
use std::time::Duration;

use glam::{DAffine3, DVec3};
use goal_low::{Datum, FrameId, Reach};
use orbi_space::{Footing, Gait, Wish};

use super::eye::Eye;
use super::stage::{Stage, text, tidy};
use super::surroundings::Surroundings;
use crate::camera::Camera;

/// In metres a second. Flight is faster by a factor.
const WALK: f64 = 3.5;
const RUN: f64 = 9.0;
const FLIGHT: f64 = 2.0;

/// A follower stays this many metres behind, and closes a wider gap at this rate.
const FOLLOWING_GAP: f64 = 3.0;
const EAGERNESS: f64 = 3.0;

/// Just under 30 reports a second.
const REPORT_PERIOD: Duration = Duration::from_micros(33_334);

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

/// The avatar's `pos`, unless a seat has it, and its `rot`.
type Report = (Option<Datum>, Datum);

#[derive(Default)]
pub(super) struct Walker {
    pub(super) eye: Eye,
    surroundings: Surroundings,
    gait: Gait,
    /// What the user stands or sits on, and where that was when last looked at.
    carrier: Option<(FrameId, DAffine3)>,
    is_seated: bool,
    is_flying: bool,
    /// An author holds the user in place.
    pub(super) is_held: bool,
    pub(super) leader: Option<FrameId>,
    /// Nothing has happened since the last stride that could move the user.
    is_resting: bool,
    /// `None` until the avatar has been shown.
    reported: Option<Report>,
    next_report: Duration,
    keys: Vec<(u32, Step)>,
    /// A tap may be over before the next stride.
    wants_to_jump: bool,
}

fn yaw_of(direction: DVec3) -> f64 {
    (-direction.x).atan2(-direction.z)
}

fn flies(stage: &Stage, avatar: FrameId) -> bool {
    stage.scene.slots(avatar).is_some_and(|slots| *slots.other("posture") == text("flying"))
}

impl Walker {
    pub(super) fn inhabit(&mut self, avatar: FrameId, stage: &mut Stage) {
        (stage.avatar, self.reported) = (Some(avatar), None);
        // A step from before the move would undo it.
        stage.outbox.cancel(&["walk", "look"]);
        self.arrive(stage);
    }

    /// Puts the camera at a newly inhabited avatar, as soon as that has been shown.
    pub(super) fn arrive(&mut self, stage: &mut Stage) {
        let Some(avatar) = stage.avatar.filter(|_| self.reported.is_none()) else { return };
        let Some((pos, rot, seat)) = stage.scene.slots(avatar).map(|it| (it.pos, it.rot, it.parent)) else {
            return;
        };
        stage.scene.snap(avatar);
        self.carrier = seat.and_then(|seat| Some((seat, stage.place(seat)?)));
        (self.is_seated, self.is_flying) = (seat.is_some(), flies(stage, avatar));
        let feet = self.carrier.map_or(pos, |(_, place)| place.transform_point3(pos));
        stage.camera = Camera::new(feet, rot.x, rot.y + self.seats_yaw());
        (self.gait, self.reported) = (Gait::at(feet.into()), Some(self.report(stage)));
        self.note_change(true);
        self.aim_eye(stage);
    }

    fn seats_yaw(&self) -> f64 {
        self.carrier.filter(|_| self.is_seated).map_or(0.0, |(_, place)| yaw_of(-place.matrix3.z_axis))
    }

    /// The scene has changed. It `is_urgent` if there may be a new Solid underfoot.
    pub(super) fn note_change(&mut self, is_urgent: bool) {
        self.is_resting = false;
        self.surroundings.note_change(is_urgent);
    }

    pub(super) fn key(&mut self, key: u32, step: Step, down: bool, stage: &mut Stage) {
        self.keys.retain(|&(held, _)| held != key);
        self.is_resting = false;
        match step {
            _ if !down => {}
            Step::View => self.eye.switch(),
            Step::Up if self.is_seated => stage.command("stand", Vec::new()),
            _ if self.is_seated || self.is_held => {}
            _ => {
                if self.leader.take().is_some() {
                    stage.command("follow", vec![Datum::Nil]);
                }
                match step {
                    Step::Fly => self.fly(!self.is_flying, stage),
                    _ => self.keys.push((key, step)),
                }
                self.wants_to_jump |= step == Step::Up;
            }
        }
    }

    fn fly(&mut self, is_flying: bool, stage: &mut Stage) {
        if let Some(avatar) = stage.avatar.filter(|_| is_flying != self.is_flying) {
            (self.is_flying, self.is_resting) = (is_flying, false);
            // Off the ground, so that the user sees something happen.
            self.gait.feet[1] += f64::from(is_flying && self.gait.footing != Footing::Air) * 0.4;
            self.eye.trail(self.gait.feet[1] - stage.camera.feet.y);
            stage.camera.feet = self.gait.feet.into();
            stage.send(Reach::Broadcast, avatar, "fly", vec![Datum::Bool(is_flying)]);
        }
    }

    pub(super) fn release_keys(&mut self) {
        self.keys.clear();
        self.is_resting = false;
    }

    pub(super) fn is_busy(&self, stage: &Stage) -> bool {
        let may_move = !self.is_resting || !self.keys.is_empty() || self.surroundings.is_outdated();
        self.reported.is_some() && (may_move || self.eye.is_busy() || self.owes_report(stage))
    }

    /// What the user holds is no obstacle: nobody flies by lifting what they stand on.
    pub(super) fn advance(&mut self, elapsed: Duration, in_hand: Option<FrameId>, stage: &mut Stage) {
        if self.reported.is_none() {
            return;
        }
        let seconds = elapsed.as_secs_f64();
        self.eye.advance(seconds);
        if self.surroundings.survey(stage) || !self.is_resting || self.wants_to_jump || !self.keys.is_empty()
        {
            let before = stage.camera.feet;
            self.carrier.take_if(|(frame, _)| {
                stage.lineage(*frame).any(|it| Some(it.frame) == in_hand) && !self.is_seated
            });
            self.ride(stage);
            if !self.is_seated {
                self.stride(seconds, in_hand, stage);
            }
            let is_falling = self.gait.footing == Footing::Air && !self.is_flying && !self.is_seated;
            self.is_resting =
                stage.camera.feet == before && !is_falling && stage.now >= stage.scene.still_at();
        }
        self.aim_eye(stage);
        if self.owes_report(stage) && stage.now >= self.next_report {
            (self.reported, self.next_report) = (Some(self.report(stage)), stage.now + REPORT_PERIOD);
            match (stage.avatar, self.report(stage)) {
                (Some(avatar), (Some(pos), rot)) => {
                    stage.send(Reach::Broadcast, avatar, "walk", vec![pos, rot])
                }
                (Some(avatar), (None, rot)) => stage.send(Reach::Broadcast, avatar, "look", vec![rot]),
                (None, _) => {}
            }
        }
    }

    /// Gets out of whatever the user has been put in, for a picture with no time before it.
    pub(super) fn settle(&mut self, stage: &mut Stage) {
        self.note_change(true);
        self.advance(Duration::ZERO, None, stage);
        self.eye.advance(f64::INFINITY);
        self.aim_eye(stage);
    }

    /// Moves and turns with what the user stands or sits on.
    fn ride(&mut self, stage: &mut Stage) {
        let Some((frame, before)) = &mut self.carrier else { return };
        let Some(place) = stage.place(*frame).filter(|place| place != before) else { return };
        let camera = stage.camera;
        let turn = place.matrix3 * before.matrix3.inverse();
        let feet = place.translation + turn * (camera.feet - before.translation);
        let is_upright = self.is_seated || turn.y_axis.normalize().y > 0.9999;
        let yaw = match is_upright {
            true => camera.yaw + yaw_of(-place.matrix3.z_axis) - yaw_of(-before.matrix3.z_axis),
            false => camera.yaw,
        };
        (*before, stage.camera) = (place, Camera::new(feet, camera.pitch, yaw));
    }

    fn stride(&mut self, seconds: f64, in_hand: Option<FrameId>, stage: &mut Stage) {
        let jumps = mem::take(&mut self.wants_to_jump) || self.keys.iter().any(|key| key.1 == Step::Up);
        let velocity = match self.leader {
            _ if self.is_held => DVec3::ZERO,
            Some(leader) => self.pursue(leader, seconds, stage),
            None => self.steer(stage),
        };
        let wish = Wish { velocity: velocity.into(), jumps: jumps && !self.is_held, flies: self.is_flying };
        let (frames, obstacles) = self.surroundings.obstacles(stage, [in_hand, stage.avatar]);
        let (from, stood) = (stage.camera.feet, self.gait.footing != Footing::Air);
        self.gait.feet = from.into();
        self.gait.stride(&obstacles, wish, seconds);
        stage.camera.feet = self.gait.feet.into();
        if stood && self.gait.footing != Footing::Air {
            self.eye.trail(stage.camera.feet.y - from.y);
        }
        self.carrier = match self.gait.footing {
            Footing::Obstacle(at) => stage.place(frames[at]).map(|place| (frames[at], place)),
            Footing::Air | Footing::Ground => None,
        };
    }

    fn steer(&self, stage: &Stage) -> DVec3 {
        let held = |step| f64::from(self.keys.iter().any(|&(_, held)| held == step));
        let up = if self.is_flying { held(Step::Up) - held(Step::Down) } else { 0.0 };
        let way =
            DVec3::new(held(Step::Right) - held(Step::Left), up, held(Step::Back) - held(Step::Forward));
        let speed =
            if stage.modifiers.shift { RUN } else { WALK } * if self.is_flying { FLIGHT } else { 1.0 };
        stage.camera.heading() * way.normalize_or_zero() * speed
    }

    /// Turns to the leader, and gives the velocity that keeps up.
    fn pursue(&mut self, leader: FrameId, seconds: f64, stage: &mut Stage) -> DVec3 {
        let Some(place) = stage.place(leader) else { return DVec3::ZERO };
        self.fly(flies(stage, leader), stage);
        let way = place.translation - stage.camera.feet;
        let way = if self.is_flying { way } else { way.with_y(0.0) };
        let gap = way.length() - FOLLOWING_GAP;
        if gap < 0.1 {
            return DVec3::ZERO;
        }
        let Camera { feet, pitch, yaw, .. } = stage.camera;
        let turn = Camera::new(feet, pitch, yaw_of(way) - yaw).yaw;
        stage.camera = Camera::new(feet, pitch, yaw + turn * (EAGERNESS * seconds).min(1.0));
        way.normalize() * (gap * EAGERNESS).min(RUN * FLIGHT)
    }

    /// After each change to the camera.
    pub(super) fn aim_eye(&self, stage: &mut Stage) {
        let vehicle = stage.avatar.and_then(|avatar| Some(stage.lineage(avatar).last()?.frame));
        let obstacles = || self.surroundings.obstacles(stage, [vehicle, None]).1;
        stage.camera.boom = self.eye.boom(&stage.camera, self.is_seated, obstacles);
    }

    /// The kernel's word on the avatar lags by a few frames, which would show from behind it.
    pub(super) fn pose_avatar(&self, stage: &mut Stage) {
        let (Some(avatar), (pos, rot)) = (stage.avatar, self.report(stage)) else { return };
        if self.reported.is_some() && stage.node(avatar).is_some() {
            let slots: Vec<_> =
                pos.map(|pos| ("pos".into(), pos)).into_iter().chain([("rot".into(), rot)]).collect();
            stage.scene.show(avatar, &slots, stage.now);
            stage.scene.snap(avatar);
        }
    }

    fn owes_report(&self, stage: &Stage) -> bool {
        self.reported.as_ref().is_some_and(|reported| *reported != self.report(stage))
    }

    fn report(&self, stage: &Stage) -> Report {
        let Camera { feet, pitch, yaw, .. } = stage.camera;
        let yaw = Camera::new(feet, pitch, yaw - self.seats_yaw()).yaw;
        ((!self.is_seated).then(|| tidy(feet)), tidy(DVec3::new(pitch, yaw, 0.0)))
    }
}
