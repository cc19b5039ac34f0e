//! One series of packets, to an address or to a member: its numbers, its pace, and its unreliable messages.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use orbi_proc::Priority;

use crate::agenda::Turn;
use crate::limits::{BURST, MESSAGE_OVERHEAD, PACE_STEP, UNRELIABLE_BACKLOG};
use crate::wire::{Builder, Head, PRIORITIES, Stamp, StreamId};

#[derive(Clone)]
pub(crate) struct Datagram {
    pub(crate) stream: StreamId,
    pub(crate) number: u64,
    pub(crate) payload: Arc<Vec<u8>>,
}

#[derive(Default)]
pub(crate) struct Path {
    pub(crate) next_number: u64,
    pub(crate) turn: Turn,
    /// When all that has left would have left at an even pace, and when the next may.
    paid_at: Duration,
    open_at: Duration,
    datagrams: [VecDeque<Datagram>; 3],
    costs: [usize; 3],
}

impl Path {
    pub(crate) fn head(&self, now: Duration) -> Head {
        Head { number: self.next_number, stamp: Stamp::of(now) }
    }

    pub(crate) fn is_open(&self, now: Duration) -> bool {
        self.open_at <= now
    }

    pub(crate) fn opens_at(&self) -> Duration {
        self.open_at
    }

    pub(crate) fn charge(&mut self, now: Duration, bytes: usize, rate: f32) {
        let time_for = |bytes: usize| Duration::from_secs_f32(bytes as f32 / rate);
        self.paid_at = self.paid_at.max(now) + time_for(bytes);
        let open_at = self.paid_at.saturating_sub(time_for(BURST.0).max(BURST.1));
        self.open_at = if open_at <= now { now } else { open_at.max(now + PACE_STEP) };
        self.turn.pass();
    }

    pub(crate) fn push(&mut self, datagram: Datagram) {
        let priority = datagram.stream.priority;
        self.costs[priority as usize] += datagram.payload.len() + MESSAGE_OVERHEAD;
        self.datagrams[priority as usize].push_back(datagram);
        while self.costs[priority as usize] > UNRELIABLE_BACKLOG {
            self.pop(priority);
        }
    }

    /// The highest priority that has a datagram, or that `has_segment`.
    pub(crate) fn highest(&self, has_segment: impl Fn(Priority) -> bool) -> Option<Priority> {
        PRIORITIES.into_iter().rfind(|&it| !self.datagrams[it as usize].is_empty() || has_segment(it))
    }

    /// Fills a packet in the order of this turn. Datagrams and segments take turns to go first.
    pub(crate) fn fill(
        &mut self,
        packet: &mut Builder,
        mut write_segments: impl FnMut(Priority, &mut Builder),
    ) {
        // Turns have an even period, so parity alone would give bulk the same order each time.
        let segments_lead = self.next_number.count_ones().is_multiple_of(2);
        for priority in self.turn.order() {
            if segments_lead {
                write_segments(priority, packet);
            }
            while let Some(first) = self.datagrams[priority as usize].front()
                && packet.datagram(first.stream, first.number, &first.payload)
            {
                self.pop(priority);
            }
            if !segments_lead {
                write_segments(priority, packet);
            }
        }
    }

    fn pop(&mut self, priority: Priority) {
        if let Some(datagram) = self.datagrams[priority as usize].pop_front() {
            self.costs[priority as usize] -= datagram.payload.len() + MESSAGE_OVERHEAD;
        }
    }
}
