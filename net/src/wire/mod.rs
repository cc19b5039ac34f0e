//! The wire format, as `docs/protocol.md` gives it.

mod read;
#[cfg(test)]
mod tests;
mod write;

use std::ops::Range;

use goal_low::PeerId;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub(crate) use read::{Reject, decode};
pub(crate) use write::Builder;

pub(crate) const VERSION: u8 = 1;

// The magic, the checksum, the world and the version keep their places in every version, so that any two
// can tell that they differ.
const MAGIC: [u8; 4] = *b"orbi";
const CHECKSUM: Range<usize> = 4..8;

/// No number on the wire is larger, so sums of a few cannot overflow.
const MAX_NUMBER: u64 = (1 << 56) - 1;
const MAX_NUMBER_SIZE: usize = 8;

const GROUP: u8 = 0;
const LINK: u8 = 1;
const HELLO: u8 = 2;
const GOODBYE: u8 = 3;

const DATA: u8 = 0;
const DATAGRAM: u8 = 1;
const ACK: u8 = 2;
const PROBE: u8 = 3;

const HAS_START: u8 = 1;
const COMPLETE: u8 = 2;

/// One run of one peer's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(pub(crate) u64);

impl Tag {
    pub(crate) fn of(peer: PeerId, session: u64) -> Self {
        Self(xxh3_64_with_seed(&peer.0, session))
    }
}

/// One of a sender's streams. Chunks of streams that the receiver does not follow are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamId(u64);

impl StreamId {
    /// To the other end of a link alone.
    pub(crate) const PAIR: Self = Self(0);
    /// To every member.
    pub(crate) const WORLD: Self = Self(1);
}

/// What every packet of ours begins with.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) world: u64,
    pub(crate) tag: Tag,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Packet<'a> {
    /// Sent to the group. With no chunks, a heartbeat.
    Group {
        number: u64,
        chunks: Vec<Chunk<'a>>,
    },
    /// Sent to one member, for the link to which that member gave `epoch`.
    Link {
        epoch: u64,
        number: u64,
        chunks: Vec<Chunk<'a>>,
    },
    Hello(Hello<'a>),
    Goodbye,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Hello<'a> {
    pub(crate) to: Tag,
    pub(crate) peer: PeerId,
    pub(crate) session: u64,
    pub(crate) name: &'a str,
    /// In microseconds. It tells which of two processes with one key is the later.
    pub(crate) uptime: u64,
    /// The sender's number for this link. A higher one means that it has given up the earlier link.
    pub(crate) epoch: u64,
    /// The receiver's epoch, or 0. An echo cannot be an old packet, so it alone makes a member.
    pub(crate) echo: u64,
    /// Present once the sender counts the receiver as a member.
    pub(crate) start: Option<Start>,
    /// The sender has the receiver's `start`, and needs no answer.
    pub(crate) complete: bool,
}

/// Where a sender's multicast begins for a new member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Start {
    pub(crate) offset: u64,
    pub(crate) number: u64,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Chunk<'a> {
    Data { stream: StreamId, offset: u64, bytes: &'a [u8] },
    Datagram { stream: StreamId, bytes: &'a [u8] },
    Ack { stream: StreamId, ack: Ack },
    Probe { stream: StreamId, probe: Probe },
}

#[derive(Debug, PartialEq)]
pub(crate) struct Ack {
    /// Everything below this offset has arrived.
    pub(crate) received: u64,
    /// The sender may send up to this offset.
    pub(crate) limit: u64,
    /// The stamp of the probe that this answers, or 0.
    pub(crate) answers: u64,
    /// Ranges to send again, ascending from `received`.
    pub(crate) gaps: Vec<Range<u64>>,
}

/// Asks for an acknowledgement with every gap below `sent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Probe {
    pub(crate) sent: u64,
    /// The sender's clock in microseconds, rising with each probe.
    pub(crate) stamp: u64,
}
