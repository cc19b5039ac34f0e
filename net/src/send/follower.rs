//! A sender's view of one receiver of one stream.
//!
//! The receiver reports the gaps that it can see, until they are filled. What it cannot see (a lost tail,
//! acknowledgement or window update) is mended from here, by a probe.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::backlog::Backlog;
use crate::limits::{
    BLOCKAGE, LAG, LONGEST_RETRY, MAX_PROBE_DOUBLINGS, PROBE_DELAY, PROBES_PER_DOUBLING, STALL,
};

#[derive(Default)]
pub(super) struct Follower {
    pub(super) start: u64,
    pub(super) received: u64,
    pub(super) limit: u64,
    /// How far it has been sent to directly. A rider has also been sent all that was multicast.
    pub(super) sent: u64,
    pub(super) may_ride: bool,
    pub(super) is_riding: bool,
    /// It has stopped, so nobody waits for it.
    pub(super) is_lagging: bool,
    /// Segments to send again directly, and when each unacknowledged one last went that way.
    pub(super) repairs: BTreeSet<u64>,
    pub(super) sent_at: BTreeMap<u64, Duration>,
    /// Its last progress, and its last acknowledgement.
    pub(super) moved_at: Duration,
    pub(super) heard_at: Duration,
    pub(super) unanswered: u32,
    probed_at: Duration,
}

/// What a look at a follower that holds its stream up has found.
pub(crate) struct Finding {
    /// A probe is due, with how far the follower has been sent to.
    pub(crate) probe: Option<u64>,
    pub(crate) is_lagging: bool,
    /// If it has made no progress for too long: how long that is.
    pub(crate) stall: Option<Duration>,
    pub(super) next_look: Duration,
}

impl Follower {
    pub(super) fn starting_at(now: Duration, number: u64) -> Self {
        Self {
            start: number,
            received: number,
            limit: number,
            sent: number,
            moved_at: now,
            heard_at: now,
            ..Self::default()
        }
    }

    /// `sent` includes what was multicast to it. `delay` is how long it may keep an acknowledgement.
    pub(super) fn look(
        &mut self,
        now: Duration,
        backlog: &Backlog,
        sent: u64,
        delay: Duration,
        trip: Duration,
    ) -> Option<Finding> {
        let is_shut = self.limit <= self.received;
        if self.received == sent && !(is_shut && backlog.reaches(sent)) {
            return None;
        }
        let oldest = backlog.get(self.received).map_or(backlog.filled_at, |segment| segment.sent_at);
        let since = oldest.max(self.moved_at);
        let patience = delay + PROBE_DELAY + 2 * trip;

        // While more follows it sees its own gaps, and its next acknowledgement makes up for a lost one.
        let newest =
            sent.checked_sub(1).and_then(|last| backlog.get(last)).map_or(since, |last| last.sent_at);
        let heard = since.max(self.heard_at);
        let late_at = (heard.max(newest) + patience).min(heard + patience + 3 * delay);
        let retry_at = |follower: &Self| {
            let doublings = (follower.unanswered / PROBES_PER_DOUBLING).min(MAX_PROBE_DOUBLINGS);
            follower.probed_at + LONGEST_RETRY.min((PROBE_DELAY + 2 * trip) * (1 << doublings))
        };
        let is_due = late_at.max(retry_at(self)) <= now;
        if is_due {
            (self.probed_at, self.unanswered) = (now, self.unanswered + 1);
        }
        Some(Finding {
            probe: is_due.then_some(sent),
            is_lagging: since + patience + LAG <= now,
            stall: Some(if is_shut { STALL } else { BLOCKAGE }).filter(|&stall| since + stall <= now),
            next_look: late_at.max(retry_at(self)),
        })
    }
}
