//! A process's own clock, which need not run at the true rate.

use std::time::Duration;

const MILLION: u128 = 1_000_000;

pub(crate) struct Clock {
    started: Duration,
    /// Its microseconds in a true second.
    rate: u128,
}

impl Clock {
    pub(crate) fn new(started: Duration, drift: f64) -> Self {
        Self { started, rate: ((1.0 + drift) * MILLION as f64).max(1.0) as u128 }
    }

    pub(crate) fn uptime(&self, now: Duration) -> Duration {
        let elapsed = now - self.started;
        if self.rate == MILLION { elapsed } else { nanos(elapsed.as_nanos() * self.rate / MILLION) }
    }

    /// The first true time at which it reads `uptime`.
    pub(crate) fn when(&self, uptime: Duration) -> Duration {
        if self.rate == MILLION {
            return self.started.saturating_add(uptime);
        }
        self.started + nanos((uptime.as_nanos() * MILLION).div_ceil(self.rate))
    }
}

fn nanos(count: u128) -> Duration {
    Duration::from_nanos(count.try_into().unwrap_or(u64::MAX))
}
