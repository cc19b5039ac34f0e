//! Counts what comes of a member's packets, and judges its multicast.

use std::time::Duration;

use crate::limits::{DEAFNESS, POOR_AFTER, POOR_LOSS, tally_step};
use crate::replay::Replay;
use crate::wire::{Head, Reception, Stamp, Tally};

/// One series of packets.
pub(crate) struct Meter {
    replay: Replay,
    first: u64,
    packets: u64,
    bytes: u64,
    /// The last packet's stamp, and when it came.
    stamp: (Stamp, Duration),
    /// `expected`, as it was last told.
    told: u64,
}

impl Meter {
    pub(crate) fn starting_at(first: u64) -> Self {
        let (packets, bytes, stamp, told) = Default::default();
        Self { replay: Replay::starting_at(first), first, packets, bytes, stamp, told }
    }

    /// For a packet's first arrival, how many it skips: -1 for one that was itself skipped.
    pub(crate) fn admit(&mut self, now: Duration, head: Head, size: usize) -> Option<i64> {
        let skipped = (head.number as i64 - self.replay.next() as i64).max(-1);
        self.replay.admit(head.number).then(|| {
            (self.packets, self.bytes, self.stamp) =
                (self.packets + 1, self.bytes + size as u64, (head.stamp, now));
            skipped
        })
    }

    pub(crate) fn is_tally_due(&self, crowd: usize) -> bool {
        self.expected() - self.told >= tally_step(crowd)
    }

    pub(crate) fn tally(&mut self, now: Duration) -> Tally {
        self.told = self.expected();
        let echoed_stamp = self.stamp.0.plus(now - self.stamp.1);
        Tally { expected: self.told, packets: self.packets, bytes: self.bytes, echoed_stamp }
    }

    fn expected(&self) -> u64 {
        self.replay.next() - self.first
    }
}

/// The share of recent packets that was lost.
#[derive(Clone, Copy, Default)]
struct Loss(f32);

impl Loss {
    /// A longer run is an outage or a full buffer, and says nothing of the link.
    const LONGEST_RUN: i64 = 4;

    fn note(&mut self, skipped: i64, weight: f32) {
        for _ in 0..skipped.min(Self::LONGEST_RUN) {
            self.0 += weight * (1.0 - self.0);
        }
        self.0 = if skipped < 0 { (self.0 - weight).max(0.0) } else { self.0 * (1.0 - weight) };
    }
}

/// How well one member is heard.
pub(crate) struct Hearing {
    cast: Loss,
    link: Loss,
    cast_at: Duration,
    is_deaf: bool,
    is_lossy: bool,
    /// Since when the loss has been over the bar.
    worse_since: Option<Duration>,
}

impl Hearing {
    const WEIGHT: f32 = 1.0 / 32.0;

    pub(crate) fn new(now: Duration) -> Self {
        Self {
            cast: Loss::default(),
            link: Loss::default(),
            cast_at: now,
            is_deaf: false,
            is_lossy: false,
            worse_since: None,
        }
    }

    /// Heartbeats are few, so each counts double.
    pub(crate) fn note_cast(&mut self, now: Duration, skipped: i64, is_heartbeat: bool) {
        self.cast.note(skipped, if is_heartbeat { 2.0 * Self::WEIGHT } else { Self::WEIGHT });
        (self.cast_at, self.is_deaf) = (now, false);
        // Unicast is no cure for loss that it shares.
        let bar = if self.is_lossy { POOR_LOSS.start } else { POOR_LOSS.end };
        let is_worse = self.cast.0 > bar + self.link.0 * (1.0 - bar);
        self.worse_since = is_worse.then(|| self.worse_since.unwrap_or(now));
        let has_lasted = skipped > 0 && self.worse_since.is_some_and(|since| since + POOR_AFTER <= now);
        self.is_lossy = is_worse && (self.is_lossy || has_lasted);
    }

    pub(crate) fn note_link(&mut self, skipped: i64) {
        self.link.note(skipped, Self::WEIGHT);
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration) {
        self.is_deaf = self.cast_at + DEAFNESS <= now;
    }

    /// Whole tenths of a second, so that the timer does not move with every packet.
    pub(crate) fn deadline(&self) -> Option<Duration> {
        let tenths = (self.cast_at + DEAFNESS).as_millis() as u64 / 100 + 1;
        (!self.is_deaf).then(|| Duration::from_millis(100 * tenths))
    }

    pub(crate) fn is_poor(&self) -> bool {
        self.is_deaf || self.is_lossy
    }

    pub(crate) fn verdict(&self) -> Reception {
        let percent_lost = if self.is_deaf { 100 } else { (100.0 * self.cast.0) as u8 };
        Reception { percent_lost, is_poor: self.is_poor() }
    }

    pub(crate) fn percent_lost_on_link(&self) -> u8 {
        (100.0 * self.link.0) as u8
    }
}
