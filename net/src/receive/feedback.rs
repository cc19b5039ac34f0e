//! When a member is told what has come from it, and what has not.
//!
//! Acknowledgements are slow, and only free the sender's memory. A gap is reported sooner, but after a
//! random wait: in a crowd few speak early, and the repair that they bring silences the rest.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

use crate::limits::{LONGEST_RETRY, NACK_DELAY, NACK_SLOT, ack_delay};
use crate::wire::{LaneId, StreamId};

pub(super) struct Feedback {
    rng: Rng,
    pub(super) acks: BTreeSet<StreamId>,
    pub(super) tallies: BTreeSet<LaneId>,
    ack_at: Option<Duration>,
    /// The streams that have gaps now, and the largest crowd among them.
    gapped: BTreeSet<StreamId>,
    crowd: usize,
    nack_at: Option<Duration>,
    /// Reports since a gap was last filled.
    tries: u32,
    pub(super) is_due: bool,
}

impl Feedback {
    pub(super) fn new(seed: u64) -> Self {
        let (acks, tallies, ack_at, gapped, crowd, nack_at, tries, is_due) = Default::default();
        Self { rng: Rng::with_seed(seed), acks, tallies, ack_at, gapped, crowd, nack_at, tries, is_due }
    }

    pub(super) fn owe_ack(&mut self, now: Duration, stream: StreamId, crowd: usize) {
        self.acks.insert(stream);
        let longest = ack_delay(crowd);
        if self.ack_at.is_none_or(|at| at > now + longest) {
            self.ack_at = Some(now + longest / 8 * self.rng.u32(5..=8));
        }
    }

    /// A segment or a probe has come.
    pub(super) fn note_gaps(
        &mut self,
        now: Duration,
        stream: StreamId,
        any: bool,
        crowd: usize,
        trip: Duration,
    ) {
        self.tries = 0;
        if !any {
            return self.forget_gaps(stream);
        }
        self.gapped.insert(stream);
        self.crowd = self.crowd.max(crowd);
        if self.nack_at.is_none() {
            self.nack_at = Some(now + self.backoff(trip));
        }
    }

    pub(super) fn forget_gaps(&mut self, stream: StreamId) {
        if self.gapped.remove(&stream) && self.gapped.is_empty() {
            (self.nack_at, self.crowd) = (None, 0);
        }
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.ack_at.into_iter().chain(self.nack_at).min()
    }

    pub(super) fn handle_timeout(&mut self, now: Duration, trip: Duration) {
        self.is_due |= self.ack_at.take_if(|at| *at <= now).is_some();
        if self.nack_at.is_some_and(|at| at <= now) {
            self.acks.extend(&self.gapped);
            self.is_due = true;
            self.tries += 1;
            let pause = trip + trip / 4 + NACK_DELAY * self.tries * self.tries / 2;
            self.nack_at = Some(now + LONGEST_RETRY.min(pause) + self.backoff(trip));
        }
    }

    pub(super) fn settled(&mut self) {
        (self.is_due, self.ack_at) = (false, None);
    }

    /// Each slot of a round trip draws twice as many of the crowd as the one before, and the first about one.
    fn backoff(&mut self, trip: Duration) -> Duration {
        if self.crowd < 2 {
            return NACK_DELAY;
        }
        let slot = NACK_SLOT.min(trip + NACK_DELAY);
        NACK_DELAY + slot * self.rng.usize(1..=self.crowd).ilog2() + slot / 16 * self.rng.u32(..16)
    }
}
