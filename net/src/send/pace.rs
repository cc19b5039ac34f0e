//! Congestion control: how fast one member can be sent to.
//!
//! Loss alone cannot tell a full queue from a bad radio. So loss above the usual cuts the rate to just
//! under what got through, and the loss that remains after the cut becomes the usual, unless a longer
//! round trip shows that others still fill the queue.

use std::time::Duration;

use crate::limits::{FIRST_RATE, LONGEST_TRIP, MAX_RANDOM_LOSS, PROBE_DELAY, QUEUE_DELAY, RATES, SAMPLE};
use crate::wire::Tally;

#[derive(Clone, Copy)]
pub(crate) struct RoundTrip(Duration);

impl RoundTrip {
    pub(crate) fn new(sample: Duration) -> Self {
        Self(sample.min(LONGEST_TRIP))
    }

    pub(crate) fn measure(&mut self, sample: Duration) {
        // One answer from a thread that was held up must not slow every later repair.
        let sample = sample.min(4 * (self.0 + PROBE_DELAY)).min(LONGEST_TRIP);
        self.0 = (self.0 * 3 + sample) / 4;
    }

    pub(crate) fn get(self) -> Duration {
        self.0
    }
}

/// Where the present sample of one series of packets began.
#[derive(Default)]
pub(crate) struct Gauge(Option<(Duration, Tally)>);

pub(crate) struct Rate {
    bytes_per_second: f32,
    usual_loss: f32,
    /// The round trip with empty queues.
    least_trip: Duration,
    /// Samples since the last cut, if there has been one.
    calm: Option<u32>,
    /// The last cut went below what got through, so the next sample's loss is not of our making.
    is_testing: bool,
    /// Tallies before this time count packets that left before the last cut.
    fence: Duration,
}

impl Default for Rate {
    fn default() -> Self {
        Self {
            bytes_per_second: FIRST_RATE,
            usual_loss: 0.0,
            least_trip: LONGEST_TRIP,
            calm: None,
            is_testing: false,
            fence: Duration::ZERO,
        }
    }
}

impl Rate {
    /// An outage loses everything, and must not leave a crawl behind.
    const DEEPEST_CUT: f32 = 0.35;

    pub(crate) fn get(&self) -> f32 {
        self.bytes_per_second
    }

    pub(crate) fn handle_tally(&mut self, now: Duration, gauge: &mut Gauge, tally: Tally, trip: Duration) {
        self.least_trip = self.least_trip.min(trip);
        let Some((since, before)) = gauge.0.filter(|(since, _)| *since >= self.fence) else {
            gauge.0 = Some((now, tally));
            return;
        };
        let expected = tally.expected.saturating_sub(before.expected);
        if expected < SAMPLE || now <= since + trip {
            return;
        }
        gauge.0 = Some((now, tally));
        let kept = (tally.packets.saturating_sub(before.packets) as f32 / expected as f32).clamp(0.01, 1.0);
        let sent = tally.bytes.saturating_sub(before.bytes) as f32 / kept / (now - since).as_secs_f32();
        if self.judge(1.0 - kept, expected as f32, sent, trip) {
            self.fence = now + trip;
        }
        self.bytes_per_second = self.bytes_per_second.clamp(RATES.start, RATES.end);
    }

    /// True for a cut.
    fn judge(&mut self, loss: f32, count: f32, sent: f32, trip: Duration) -> bool {
        let is_queued = trip > self.least_trip * 3 / 2 + QUEUE_DELAY;
        let (target, weight) = match std::mem::take(&mut self.is_testing) {
            true if is_queued => {
                // If no cut shortens the trip, it is the link that has grown longer.
                self.least_trip += (trip - self.least_trip) / 8;
                (0.0, 0.25)
            }
            true => (loss, 0.5),
            false => (loss.min(self.usual_loss), 0.0625),
        };
        let usual = MAX_RANDOM_LOSS.min(self.usual_loss + weight * (target - self.usual_loss));
        self.usual_loss = usual;
        let deviation = (usual * (1.0 - usual) / count).sqrt();
        if loss > usual + 0.04 + 2.5 * deviation {
            let factor = 0.9 * (1.0 - loss) / (1.0 - usual);
            let in_use = self.bytes_per_second.min(sent.max(FIRST_RATE));
            self.bytes_per_second = in_use * factor.max(Self::DEEPEST_CUT);
            (self.calm, self.is_testing) = (Some(0), factor >= Self::DEEPEST_CUT);
            return true;
        }
        self.calm = self.calm.map(|calm| calm.saturating_add(1));
        // A rate that is not used has not been proved.
        if sent > 0.4 * self.bytes_per_second || self.bytes_per_second < FIRST_RATE {
            self.bytes_per_second *= match self.calm {
                None => 2.0,
                Some(5..) if !is_queued => 1.25,
                Some(_) => 1.08,
            };
        }
        false
    }
}
