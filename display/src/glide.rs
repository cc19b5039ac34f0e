//! Where a frame is on its way between two updates.

use std::time::Duration;

use glam::{DQuat, DVec3};

/// A move by itself takes this long: a lag that is still not felt.
const LONE_GLIDE: Duration = Duration::from_millis(120);

/// Updates that are further apart than this are not one motion.
const SLOWEST_PACE: Duration = Duration::from_millis(250);

/// One tick, and the most that a motion may trail its updates.
const SHORTEST_GLIDE: Duration = Duration::from_millis(16);
const LONGEST_GLIDE: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pose {
    pub(crate) pos: DVec3,
    pub(crate) rot: DQuat,
}

/// In a motion, each glide is planned for two and a half of the usual waits between updates. So it is
/// far from done when the next is due, and one that is late or early hardly changes the speed.
#[derive(Default)]
pub(crate) struct Glide {
    from: Pose,
    to: Pose,
    start: Duration,
    span: Duration,
    /// The usual wait, while the frame is in motion.
    pace: Option<Duration>,
}

impl Glide {
    pub(crate) fn resting(pose: Pose, now: Duration) -> Self {
        Self { from: pose, to: pose, start: now, span: Duration::ZERO, pace: None }
    }

    pub(crate) fn goal(&self) -> Pose {
        self.to
    }

    pub(crate) fn end(&self) -> Duration {
        self.start + self.span
    }

    pub(crate) fn head_for(&mut self, to: Pose, now: Duration) {
        let from = self.pose(now);
        match now.saturating_sub(self.start) {
            // Updates that are served together say nothing of their pace.
            Duration::ZERO => {}
            wait if wait > SLOWEST_PACE => (self.pace, self.span) = (None, LONE_GLIDE),
            wait => {
                let pace = self.pace.map_or(wait, |pace| (pace * 7 + wait) / 8);
                // One wait does not yet make a motion.
                let span = if self.pace.is_some() { pace * 5 / 2 } else { wait.min(LONE_GLIDE) };
                (self.pace, self.span) = (Some(pace), span.clamp(SHORTEST_GLIDE, LONGEST_GLIDE));
            }
        }
        (self.from, self.to, self.start) = (from, to, now);
    }

    pub(crate) fn snap(&mut self) {
        self.span = Duration::ZERO;
    }

    pub(crate) fn pose(&self, now: Duration) -> Pose {
        let Self { from, to, start, span, .. } = *self;
        let elapsed = now.saturating_sub(start);
        if elapsed >= span {
            return to;
        }
        let part = elapsed.div_duration_f64(span);
        let rot = if from.rot == to.rot { to.rot } else { from.rot.lerp(to.rot, part) };
        Pose { pos: from.pos.lerp(to.pos, part), rot }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::ms;

    fn at(x: f64) -> Pose {
        Pose { pos: DVec3::X * x, ..Pose::default() }
    }

    #[test]
    fn a_lone_move_is_soon_over() {
        let mut glide = Glide::resting(at(2.0), ms(0));
        glide.head_for(at(4.0), ms(1000));
        assert_eq!([1000, 1060, 1120, 9000].map(|time| glide.pose(ms(time)).pos.x), [2.0, 3.0, 4.0, 4.0]);
    }

    #[test]
    fn a_steady_motion_keeps_its_speed_under_jitter() {
        for period in [17, 33, 50] {
            // Each update is late by up to two thirds of the period.
            let arrival = |update: u64| update * period + update * update * 7919 % 11 * period / 15;
            let (mut glide, mut next, mut last) = (Glide::default(), 1, 0.0);
            for time in (0..4000).step_by(16) {
                while arrival(next) <= time {
                    glide.head_for(at((next * period) as f64), ms(arrival(next)));
                    next += 1;
                }
                let x = glide.pose(ms(time)).pos.x;
                let speed = (x - std::mem::replace(&mut last, x)) / 16.0;
                assert!(time < 1000 || (0.65..1.3).contains(&speed), "{speed} at {time} ms, every {period}");
            }
        }
    }
}
