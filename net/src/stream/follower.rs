//! A sender's view of one receiver of one stream.
//!
//! The receiver reports each gap once. All that can then go wrong (a lost tail, report, repair or window
//! update) is mended by one timer here: a probe, whose answer lists every gap.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::Outbound;
use crate::limits::{MAX_PROBE_DOUBLINGS, MAX_REPAIRS, PROBE_DELAY, PROBES_PER_DOUBLING, STALL, WINDOW};
use crate::wire::{Ack, Builder, Probe};

/// A link's smoothed round trip, as probes measure it.
#[derive(Clone, Copy, Default)]
pub(crate) struct RoundTrip(pub(crate) Option<Duration>);

impl RoundTrip {
    fn measure(&mut self, sample: Duration) {
        // One answer from a thread that was held up must not slow every later repair.
        let sample = sample.min(2 * self.patience());
        self.0 = Some(self.0.map_or(sample, |smoothed| (smoothed * 3 + sample) / 4));
    }

    fn patience(self) -> Duration {
        PROBE_DELAY + 2 * self.0.unwrap_or_default()
    }
}

pub(crate) struct Follower {
    received: u64,
    limit: u64,
    repairs: VecDeque<Range<u64>>,
    repaired_bytes: u64,
    /// Set while the receiver holds the stream up.
    wait: Option<Wait>,
    probe_due: bool,
    unanswered: u32,
    last_stamp: u64,
    /// Probes up to this stamp left before the last answer's repairs, so their answers would repeat it.
    fence: u64,
}

struct Wait {
    /// The last progress.
    since: Duration,
    probe_at: Duration,
}

impl Follower {
    pub(crate) fn starting_at(offset: u64) -> Self {
        Self {
            received: offset,
            limit: offset + WINDOW,
            repairs: VecDeque::new(),
            repaired_bytes: 0,
            wait: None,
            probe_due: false,
            unanswered: 0,
            last_stamp: 0,
            fence: 0,
        }
    }

    pub(crate) fn received(&self) -> u64 {
        self.received
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit
    }

    pub(crate) fn repaired_bytes(&self) -> u64 {
        self.repaired_bytes
    }

    pub(crate) fn handle_ack(&mut self, now: Duration, ack: Ack, stream: &Outbound, trip: &mut RoundTrip) {
        if ack.received > stream.sent().max(self.received) || ack.answers > self.last_stamp {
            return;
        }
        let limit = ack.limit.min(ack.received + WINDOW);
        if ack.received > self.received || limit > self.limit {
            self.received = self.received.max(ack.received);
            self.limit = self.limit.max(limit);
            self.unanswered = 0;
            self.wait = None;
        }
        if ack.answers != 0 {
            trip.measure(now.saturating_sub(Duration::from_micros(ack.answers)));
            self.unanswered = 0;
            if ack.answers <= self.fence {
                return;
            }
            self.fence = self.last_stamp;
        }
        // A probe right behind the repairs finds the lost ones in a round trip. One is in flight at a time.
        self.probe_due |= !ack.gaps.is_empty() && self.last_stamp == self.fence;
        let room = MAX_REPAIRS - self.repairs.len();
        self.repairs.extend(ack.gaps.into_iter().take(room).map(|gap| gap.start..gap.end.min(stream.sent())));
    }

    /// Starts or stops the timers. Called whenever the stream or this follower has moved.
    pub(crate) fn watch(&mut self, now: Duration, stream: &Outbound, trip: RoundTrip) {
        let is_shut = self.limit <= stream.sent() && stream.sent() < stream.written();
        if self.received < stream.sent() || is_shut {
            self.wait.get_or_insert_with(|| Wait { since: now, probe_at: now + trip.patience() });
        } else {
            self.wait = None;
        }
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.wait.as_ref().map(|wait| wait.probe_at.min(wait.since + STALL))
    }

    pub(crate) fn has_stalled(&self, now: Duration) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.since + STALL <= now)
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration, trip: RoundTrip) {
        if let Some(wait) = self.wait.as_mut().filter(|wait| wait.probe_at <= now) {
            let doublings = (self.unanswered / PROBES_PER_DOUBLING).min(MAX_PROBE_DOUBLINGS);
            wait.probe_at = now + trip.patience() * (1 << doublings);
            self.unanswered += 1;
            self.probe_due = true;
        }
    }

    pub(crate) fn probe(&mut self) {
        self.probe_due = true;
    }

    pub(crate) fn has_output(&self) -> bool {
        self.probe_due || !self.repairs.is_empty()
    }

    /// Writes repairs, and after the last of them a probe if one is due.
    pub(crate) fn write(&mut self, now: Duration, stream: &Outbound, packet: &mut Builder) {
        while let Some(repair) = self.repairs.front_mut() {
            let start = repair.start.max(self.received);
            repair.start = stream.write_range(start..repair.end, packet);
            self.repaired_bytes += repair.start - start;
            if !repair.is_empty() {
                return;
            }
            self.repairs.pop_front();
        }
        let stamp = (now.as_micros() as u64).max(self.last_stamp + 1);
        if self.probe_due && packet.probe(stream.id(), Probe { sent: stream.sent(), stamp }) {
            self.probe_due = false;
            self.last_stamp = stamp;
        }
    }
}
