//! Repeated timings.

use std::time::{Duration, Instant};

use crate::support::Peer;

#[derive(Default)]
pub(crate) struct Samples(Vec<Duration>);

impl Samples {
    pub(crate) fn push(&mut self, sample: Duration) {
        self.0.push(sample);
    }

    /// Times from entering `line` at one peer until another, or the same, has printed `effect`.
    pub(crate) fn time_line(&mut self, at: &Peer, line: &str, watched: &Peer, effect: &str) {
        let (seen, start) = (watched.out.len(), Instant::now());
        at.enter(line);
        self.push(watched.prints(seen, effect) - start);
    }

    pub(crate) fn median_ms(&self) -> f64 {
        self.percentile_ms(50)
    }

    /// By nearest rank.
    pub(crate) fn percentile_ms(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3
    }
}
