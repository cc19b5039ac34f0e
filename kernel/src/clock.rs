//! The world clock.

use std::time::Duration;

/// In thirds of a microsecond, so that both a tick and a decimal fraction of a second are exact.
pub(crate) type Time = u64;

pub(crate) const SECOND: Time = 3_000_000;
pub(crate) const TICK: Time = SECOND / 60;

/// Some thousands of years: far enough to mean never, near enough that sums cannot overflow.
pub(crate) const NEVER: Time = 1 << 60;

#[derive(Default)]
pub(crate) struct Clock {
    pub(crate) now: Time,
    /// How far the world's time is ahead of this peer's own.
    ahead: Time,
}

impl Clock {
    pub(crate) fn read(&mut self, uptime: Duration) {
        self.now = self.now.max((uptime.as_nanos() * 3 / 1_000) as Time + self.ahead);
    }

    pub(crate) fn uptime(&self) -> Time {
        self.now - self.ahead
    }

    /// The world's time when this peer has been up for `uptime`.
    pub(crate) fn after_start(&self, uptime: Time) -> Time {
        uptime + self.ahead
    }

    pub(crate) fn uptime_at(&self, time: Time) -> Duration {
        Duration::from_micros(time.saturating_sub(self.ahead).div_ceil(3))
    }

    pub(crate) fn advance(&mut self, by: Time) {
        self.ahead += by;
        self.now += by;
    }
}

pub(crate) fn from_seconds(seconds: f64) -> Time {
    ((seconds * SECOND as f64 + 0.5) as Time).min(NEVER)
}

pub(crate) fn to_seconds(time: Time) -> f64 {
    time as f64 / SECOND as f64
}

/// The tick that `time` is in.
pub(crate) fn tick_of(time: Time) -> Time {
    time - time % TICK
}
