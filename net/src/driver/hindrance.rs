//! A worse network than the real one, for authors to try their kingdoms on.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Transmit;

/// About 80 MB. Further packets are lost, as in a router.
const MAX_HELD: usize = 65_536;

/// What is done to each packet that this peer sends.
pub struct Hindrance {
    lag: Duration,
    loss: f64,
    chance: fastrand::Rng,
    held: VecDeque<(Duration, Transmit)>,
}

impl Hindrance {
    /// `loss` is a share, from 0 to 1.
    pub fn new(lag: Duration, loss: f64, seed: u64) -> Self {
        Self { lag, loss, chance: fastrand::Rng::with_seed(seed), held: VecDeque::new() }
    }

    pub fn none() -> Self {
        Self::new(Duration::ZERO, 0.0, 0)
    }

    /// Gives the packet back if it is to go at once.
    pub(super) fn admit(&mut self, now: Duration, transmit: Transmit) -> Option<Transmit> {
        if self.chance.f64() < self.loss || self.held.len() == MAX_HELD {
            return None;
        } else if self.lag.is_zero() {
            return Some(transmit);
        }
        self.held.push_back((now + self.lag, transmit));
        None
    }

    pub(super) fn release(&mut self, now: Duration) -> Option<Transmit> {
        self.held.pop_front_if(|held| held.0 <= now).map(|held| held.1)
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.held.front().map(|held| held.0)
    }
}
