//! Encoding. A method that adds a chunk says whether, or how much of it, fitted.

use super::*;
use crate::limits::{MAX_GAPS, MAX_NAME, MAX_PACKET};

/// A chunk's kind, and its stream.
const CHUNK_HEAD: usize = 1 + MAX_NUMBER_SIZE;

/// The size of any length within a packet.
const LENGTH_SIZE: usize = 2;

/// A gap lies within a window, so its two numbers take three bytes each.
const MAX_ACK_SIZE: usize = CHUNK_HEAD + 3 * MAX_NUMBER_SIZE + 1 + 6 * MAX_GAPS;

pub(crate) struct Builder {
    bytes: Vec<u8>,
    header: usize,
}

impl Builder {
    pub(crate) fn group(origin: Origin, number: u64) -> Self {
        let mut packet = Self::new(origin, GROUP);
        packet.number(number);
        packet.header = packet.bytes.len();
        packet
    }

    pub(crate) fn link(origin: Origin, epoch: u64, number: u64) -> Self {
        let mut packet = Self::new(origin, LINK);
        packet.word(epoch);
        packet.number(number);
        packet.header = packet.bytes.len();
        packet
    }

    pub(crate) fn hello(origin: Origin, hello: &Hello) -> Vec<u8> {
        let mut packet = Self::new(origin, HELLO);
        packet.word(hello.to.0);
        packet.bytes.extend(hello.peer.0);
        for word in [hello.session, hello.epoch, hello.echo] {
            packet.word(word);
        }
        packet.number(hello.uptime);
        packet.bytes.push(hello.start.map_or(0, |_| HAS_START) | if hello.complete { COMPLETE } else { 0 });
        if let Some(start) = hello.start {
            packet.number(start.offset);
            packet.number(start.number);
        }
        let name = &hello.name[..hello.name.floor_char_boundary(MAX_NAME)];
        packet.bytes.push(name.len() as u8);
        packet.bytes.extend(name.as_bytes());
        packet.finish()
    }

    pub(crate) fn goodbye(origin: Origin) -> Vec<u8> {
        Self::new(origin, GOODBYE).finish()
    }

    /// Adds as much of `range` as fits, and returns where that ends. `read` appends a range's bytes.
    pub(crate) fn data(
        &mut self,
        stream: StreamId,
        range: Range<u64>,
        read: impl FnOnce(Range<u64>, &mut Vec<u8>),
    ) -> u64 {
        let head = 1 + size_of_number(stream.0) + size_of_number(range.start) + LENGTH_SIZE;
        let length = range.end.saturating_sub(range.start).min(self.room().saturating_sub(head) as u64);
        if length > 0 {
            self.chunk(DATA, stream, [range.start, length]);
            read(range.start..range.start + length, &mut self.bytes);
        }
        range.start + length
    }

    pub(crate) fn datagram(&mut self, stream: StreamId, bytes: &[u8]) -> bool {
        let fits = CHUNK_HEAD + LENGTH_SIZE + bytes.len() <= self.room();
        if fits {
            self.chunk(DATAGRAM, stream, [bytes.len() as u64]);
            self.bytes.extend(bytes);
        }
        fits
    }

    /// Calls `make` only if there is room for any acknowledgement.
    pub(crate) fn ack(&mut self, stream: StreamId, make: impl FnOnce() -> Ack) {
        if MAX_ACK_SIZE <= self.room() {
            let ack = make();
            self.chunk(ACK, stream, [ack.received, ack.limit.saturating_sub(ack.received), ack.answers]);
            self.bytes.push(ack.gaps.len() as u8);
            let mut end = ack.received;
            for gap in ack.gaps {
                self.number(gap.start - end);
                self.number(gap.end - gap.start);
                end = gap.end;
            }
        }
    }

    pub(crate) fn probe(&mut self, stream: StreamId, probe: Probe) -> bool {
        let fits = CHUNK_HEAD + 2 * MAX_NUMBER_SIZE <= self.room();
        if fits {
            self.chunk(PROBE, stream, [probe.sent, probe.stamp]);
        }
        fits
    }

    pub(crate) fn has_chunks(&self) -> bool {
        self.bytes.len() > self.header
    }

    pub(crate) fn finish(mut self) -> Vec<u8> {
        debug_assert!(self.bytes.len() <= MAX_PACKET);
        seal(&mut self.bytes);
        self.bytes
    }

    fn new(origin: Origin, kind: u8) -> Self {
        let mut packet = Self { bytes: Vec::with_capacity(MAX_PACKET), header: 0 };
        packet.bytes.extend(MAGIC);
        packet.bytes.resize(CHECKSUM.end, 0);
        packet.word(origin.world);
        packet.bytes.push(VERSION);
        packet.word(origin.tag.0);
        packet.bytes.push(kind);
        packet
    }

    fn room(&self) -> usize {
        MAX_PACKET - self.bytes.len()
    }

    fn chunk<const N: usize>(&mut self, kind: u8, stream: StreamId, numbers: [u64; N]) {
        self.bytes.push(kind);
        self.number(stream.0);
        numbers.into_iter().for_each(|number| self.number(number));
    }

    fn word(&mut self, word: u64) {
        self.bytes.extend(word.to_le_bytes());
    }

    fn number(&mut self, number: u64) {
        let mut rest = number.min(MAX_NUMBER);
        while rest >= 0x80 {
            self.bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.bytes.push(rest as u8);
    }
}

fn size_of_number(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

fn seal(bytes: &mut [u8]) {
    let checksum = crc32fast::hash(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
}
