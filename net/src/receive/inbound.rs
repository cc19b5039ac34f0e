//! The receiving end of one stream: which segments have come, and the window.

use std::collections::BTreeSet;

use super::assembly::Assembly;
use crate::limits::{MAX_GAPS, MAX_SEGMENT, WINDOW, WINDOW_STEP};
use crate::wire::Ack;

pub(super) struct Inbound {
    /// Every segment below this has come.
    received: u64,
    /// Those that have come behind a gap.
    ahead: BTreeSet<u64>,
    /// The sender is known to have sent this far.
    highest: u64,
    /// The cost of the messages that the kernel has yet to take. It comes out of the window. An unfinished
    /// one does not, or one larger than the window could never arrive.
    waiting: usize,
    limit: u64,
    announced_limit: u64,
    is_probed: bool,
    pub(super) assembly: Assembly,
}

impl Inbound {
    pub(super) fn starting_at(number: u64) -> Self {
        Self {
            received: number,
            ahead: BTreeSet::new(),
            highest: number,
            waiting: 0,
            limit: number + WINDOW,
            announced_limit: number + WINDOW,
            is_probed: false,
            assembly: Assembly::default(),
        }
    }

    /// True at most once for each segment.
    pub(super) fn admit(&mut self, number: u64) -> bool {
        if !(self.received..self.limit).contains(&number) || !self.ahead.insert(number) {
            return false;
        }
        self.highest = self.highest.max(number + 1);
        while self.ahead.remove(&self.received) {
            self.received += 1;
        }
        true
    }

    pub(super) fn handle_probe(&mut self, sent: u64) {
        self.highest = self.highest.max(sent.min(self.limit));
        self.is_probed = true;
    }

    pub(super) fn charge(&mut self, cost: usize) {
        self.waiting += cost;
    }

    pub(super) fn credit(&mut self, cost: usize) {
        // A member that closes a lane and opens it again is credited for what the old one held.
        self.waiting = self.waiting.saturating_sub(cost);
    }

    /// True if it has moved so far that the sender should hear at once.
    pub(super) fn move_window(&mut self) -> bool {
        let free = WINDOW.saturating_sub((self.waiting / MAX_SEGMENT) as u64);
        self.limit = self.limit.max(self.received + free);
        self.limit - self.announced_limit >= WINDOW_STEP
    }

    /// Whether the sender may soon stop at a limit that no longer holds.
    pub(super) fn is_cramped(&self) -> bool {
        self.announced_limit < self.limit && self.announced_limit < self.highest + WINDOW_STEP
    }

    pub(super) fn has_gaps(&self) -> bool {
        self.received < self.highest
    }

    pub(super) fn ack(&self) -> Ack {
        let mut covered = self.received;
        let gaps = self.ahead.iter().chain([&self.highest]).filter_map(|&number| {
            let gap = covered..number;
            covered = number + 1;
            (!gap.is_empty()).then_some(gap)
        });
        let gaps = gaps.take(MAX_GAPS).collect();
        Ack { received: self.received, limit: self.limit, answers_probe: self.is_probed, gaps }
    }

    pub(super) fn acknowledged(&mut self) {
        (self.announced_limit, self.is_probed) = (self.limit, false);
    }
}
