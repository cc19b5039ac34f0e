//! The time for which this peer has been awake. Every timer runs on it.

use std::time::Duration;

use crate::limits::LONGEST_LEAP;

pub(super) struct Clock {
    started: Duration,
    /// The latest time that the caller gave.
    latest: Duration,
    /// How much of the caller's time passed while this peer was stalled or suspended.
    absent: Duration,
}

impl Clock {
    pub(super) fn new(now: Duration) -> Self {
        Self { started: now, latest: now, absent: Duration::ZERO }
    }

    /// Takes the caller's time, and gives ours.
    pub(super) fn advance(&mut self, now: Duration) -> Duration {
        let leap = now.saturating_sub(self.latest);
        self.absent += leap.saturating_sub(LONGEST_LEAP);
        self.latest += leap;
        self.now()
    }

    pub(super) fn now(&self) -> Duration {
        self.latest - self.absent
    }

    pub(super) fn to_caller(&self, time: Duration) -> Duration {
        time + self.absent
    }

    /// In microseconds, absences included.
    pub(super) fn uptime(&self) -> u64 {
        (self.latest - self.started).as_micros() as u64
    }
}
