//! What a sender has for one audience.

use std::collections::VecDeque;
use std::ops::Range;

use orbi_proc::Quality;

use super::{PREFIX, span_of};
use crate::limits::{MESSAGE_OVERHEAD, UNRELIABLE_BACKLOG};
use crate::wire::{Builder, StreamId};

pub(crate) struct Outbound {
    id: StreamId,
    /// Messages that some follower still lacks, each with its offset.
    messages: VecDeque<(u64, Vec<u8>)>,
    /// Everything below this has been sent once.
    sent: u64,
    written: u64,
    datagrams: VecDeque<Vec<u8>>,
    datagram_cost: usize,
}

impl Outbound {
    pub(crate) fn new(id: StreamId) -> Self {
        let (messages, datagrams) = Default::default();
        Self { id, messages, sent: 0, written: 0, datagrams, datagram_cost: 0 }
    }

    pub(crate) fn id(&self) -> StreamId {
        self.id
    }

    pub(crate) fn sent(&self) -> u64 {
        self.sent
    }

    /// Where the next message will begin.
    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    pub(crate) fn is_acknowledged(&self) -> bool {
        self.messages.is_empty()
    }

    /// The memory held for messages behind the first.
    pub(crate) fn backlog(&self) -> usize {
        let bytes = self.messages.get(1).map_or(0, |(offset, _)| self.written - offset);
        bytes as usize + self.messages.len() * MESSAGE_OVERHEAD
    }

    pub(crate) fn push(&mut self, quality: Quality, payload: Vec<u8>) {
        match quality {
            Quality::Reliable | Quality::Ordered | Quality::Latest(_) => {
                let offset = self.written;
                self.written += span_of(&payload);
                self.messages.push_back((offset, payload));
            }
            Quality::Unreliable => {
                self.datagram_cost += payload.len() + MESSAGE_OVERHEAD;
                self.datagrams.push_back(payload);
                while self.datagram_cost > UNRELIABLE_BACKLOG {
                    self.pop_datagram();
                }
            }
        }
    }

    /// No follower needs anything below `offset`, whether or not it has been sent.
    pub(crate) fn release(&mut self, offset: u64) {
        self.sent = self.sent.max(offset);
        while self.messages.pop_front_if(|(start, message)| *start + span_of(message) <= offset).is_some() {}
    }

    pub(crate) fn has_news(&self, limit: u64) -> bool {
        self.sent < self.written.min(limit) || !self.datagrams.is_empty()
    }

    /// Fills `packet` with what has never been sent. Reliable bytes stop at `limit`.
    pub(crate) fn write_news(&mut self, limit: u64, packet: &mut Builder) {
        self.sent = self.write_range(self.sent..self.written.min(limit), packet);
        while self.datagrams.front().is_some_and(|datagram| packet.datagram(self.id, datagram)) {
            self.pop_datagram();
        }
    }

    /// Writes as much as fits of `range`, which has not been released. Returns where that ends.
    pub(crate) fn write_range(&self, range: Range<u64>, packet: &mut Builder) -> u64 {
        packet.data(self.id, range, |range, out| {
            let first = self.messages.partition_point(|(offset, _)| *offset <= range.start) - 1;
            for (offset, message) in self.messages.range(first..).take_while(|(at, _)| *at < range.end) {
                out.extend_from_slice(overlap(&(message.len() as u32).to_le_bytes(), *offset, &range));
                out.extend_from_slice(overlap(message, offset + PREFIX as u64, &range));
            }
        })
    }

    fn pop_datagram(&mut self) {
        if let Some(datagram) = self.datagrams.pop_front() {
            self.datagram_cost -= datagram.len() + MESSAGE_OVERHEAD;
        }
    }
}

/// The part of `bytes`, which lie at `offset`, that is within `range`.
fn overlap<'a>(bytes: &'a [u8], offset: u64, range: &Range<u64>) -> &'a [u8] {
    let index = |at: u64| at.saturating_sub(offset).min(bytes.len() as u64) as usize;
    &bytes[index(range.start)..index(range.end)]
}
