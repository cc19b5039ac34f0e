//! The wire format, as `docs/protocol.md` gives it.

mod read;
#[cfg(test)]
mod tests;
mod way;
mod write;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::ops::Range;
use std::time::Duration;

use goal_low::PeerId;
use orbi_proc::Priority;

pub(crate) use read::{Reject, decode, decode_control, decode_precedents};
pub use way::Topic;
pub(crate) use way::{Way, unwrap, wrap};
pub(crate) use write::{Builder, MAX_PIECE_HEAD, encode_control, encode_precedents, piece_head, with_prefix};

pub(crate) const VERSION: u8 = 1;

// The magic, the checksum, the world and the version keep their places in every version, so that any two
// can tell that they differ.
const MAGIC: [u8; 4] = *b"orbi";
const CHECKSUM: Range<usize> = 4..8;
pub(crate) const PREFIX: usize = 17;

/// No number on the wire is larger, so sums of a few cannot overflow.
const MAX_NUMBER: u64 = (1 << 56) - 1;
const MAX_NUMBER_SIZE: usize = 8;

// Packets.
const CAST: u8 = 0;
pub(crate) const LINK: u8 = 1;
pub(crate) const HELLO: u8 = 2;
const GOODBYE: u8 = 3;
pub(crate) const BEACON: u8 = 4;

// Chunks.
const SEGMENT: u8 = 0;
const DATAGRAM: u8 = 1;
const ACK: u8 = 2;
const ANSWER: u8 = 3;
const PROBE: u8 = 4;
const TALLY: u8 = 5;
const PING: u8 = 6;
const INTRODUCTION: u8 = 7;

// Pieces.
const ORDERED: u8 = 0;
const RELIABLE: u8 = 1;
const LATEST: u8 = 2;
const CONTROL: u8 = 3;
const IS_PART: u8 = 0x80;

// Controls.
const OPEN: u8 = 0;
const OPENED: u8 = 1;
const REFUSED: u8 = 2;
const CLOSE: u8 = 3;
const BRIDGE: u8 = 4;
const WARD: u8 = 5;

// A hello's flags, and a link packet's.
const HAS_START: u8 = 1;
const COMPLETE: u8 = 2;
const IS_POOR: u8 = 0x80;

/// In the order of their numbers, on the wire and as indices.
pub(crate) const PRIORITIES: [Priority; 3] = [Priority::Bulk, Priority::Normal, Priority::Urgent];

/// One run of one peer's process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag(pub(crate) u64);

impl Tag {
    /// Nobody can choose a nonce that gives another's tag.
    pub(crate) fn of(peer: PeerId, nonce: u64) -> Self {
        let hash = blake3::Hasher::new().update(&peer.0).update(&nonce.to_le_bytes()).finalize();
        Self(u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at])))
    }
}

/// One of a sender's audiences: the world, one member, or a group. No number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LaneId(pub(crate) u64);

impl LaneId {
    pub(crate) const WORLD: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StreamId {
    pub(crate) lane: LaneId,
    pub(crate) priority: Priority,
}

/// A clock's microseconds, wrapping. It comes back later by as much as it was held: the rest is the trip.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp(u32);

impl Stamp {
    pub(crate) fn of(time: Duration) -> Self {
        Self(time.as_micros() as u32)
    }

    pub(crate) fn plus(self, held: Duration) -> Self {
        Self(self.0.wrapping_add(Self::of(held).0))
    }

    pub(crate) fn age(self, now: Duration) -> Duration {
        let micros = Self::of(now).0.wrapping_sub(self.0).cast_signed();
        Duration::from_micros(micros.max(0) as u64)
    }
}

/// What every packet of ours begins with.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub(crate) world: u64,
    pub(crate) tag: Tag,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Packet<'a> {
    /// Multicast to the `crowd` members of a lane. On the world's with no chunks, a heartbeat.
    Cast {
        lane: LaneId,
        crowd: usize,
        roll: Roll,
        head: Head,
        chunks: Vec<Chunk<'a>>,
    },
    /// Sent to one member, for the link to which that member gave `epoch`.
    Link {
        epoch: u64,
        verdict: Reception,
        departures: u16,
        head: Head,
        chunks: Vec<Chunk<'a>>,
    },
    Hello(Hello<'a>),
    Goodbye,
    /// Asks strangers for a hello, where multicast may not reach them.
    Beacon,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Head {
    pub(crate) number: u64,
    pub(crate) stamp: Stamp,
}

/// Who has left the sender. Multicast still reaches one that it has dropped, and must not be taken there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Roll {
    /// How many memberships have ended, wrapping.
    pub(crate) departures: u16,
    /// The low bits of the last one's pair lane.
    pub(crate) last: u16,
}

/// How the sender of a link packet hears its receiver's multicast.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reception {
    pub(crate) percent_lost: u8,
    /// Asks for everything by unicast.
    pub(crate) is_poor: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Hello<'a> {
    pub(crate) to: Tag,
    pub(crate) peer: PeerId,
    pub(crate) nonce: u64,
    pub(crate) name: &'a str,
    /// In microseconds. It tells which of two processes with one key is the later.
    pub(crate) uptime: u64,
    /// The sender's number for this link. A higher one means that it has given up the earlier link.
    pub(crate) epoch: u64,
    /// The receiver's epoch, or 0. An echo cannot be an old packet, so it alone makes a member.
    pub(crate) echo: u64,
    pub(crate) stamp: Stamp,
    /// The stamp of the receiver's last hello.
    pub(crate) echoed_stamp: Stamp,
    /// Present once the sender counts the receiver as a member.
    pub(crate) start: Option<Start>,
    /// The sender has the receiver's `start`, and needs no answer.
    pub(crate) complete: bool,
}

/// Where a sender's traffic begins for a new member.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Start {
    /// The lane to this member alone.
    pub(crate) pair: LaneId,
    /// Messages up to this one were for others.
    pub(crate) serial: u64,
    pub(crate) departures: u16,
    /// The world lane's next numbers.
    pub(crate) packet: u64,
    pub(crate) datagram: u64,
    pub(crate) segments: [u64; 3],
}

#[derive(Debug, PartialEq)]
pub(crate) enum Chunk<'a> {
    Segment {
        stream: StreamId,
        number: u64,
        pieces: Vec<Piece<'a>>,
    },
    /// An unreliable message. Its number tells a multicast copy from a unicast one.
    Datagram {
        stream: StreamId,
        number: u64,
        bytes: &'a [u8],
    },
    Ack {
        stream: StreamId,
        ack: Ack,
    },
    /// Asks for an acknowledgement with every gap below `sent`.
    Probe {
        stream: StreamId,
        sent: u64,
    },
    /// Of a lane's multicast, or with no lane of the link.
    Tally {
        lane: Option<LaneId>,
        tally: Tally,
    },
    /// Asks for the link's tally.
    Ping,
    Introduction {
        tag: Tag,
        address: SocketAddrV4,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// The message begins with its precedents.
    Ordered,
    Reliable,
    Latest(u64),
    Control,
}

/// A message, or a part of one.
#[derive(Debug, PartialEq)]
pub(crate) struct Piece<'a> {
    pub(crate) kind: Kind,
    /// Counts all of the sender's messages, whatever their audience.
    pub(crate) serial: u64,
    pub(crate) total: usize,
    pub(crate) offset: usize,
    pub(crate) bytes: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub(crate) struct Ack {
    /// Every segment below this has arrived.
    pub(crate) received: u64,
    /// The sender may send the segments below this.
    pub(crate) limit: u64,
    pub(crate) answers_probe: bool,
    /// Segments to send again, ascending from `received`.
    pub(crate) gaps: Vec<Range<u64>>,
}

/// What has come of one series of packets so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub(crate) expected: u64,
    pub(crate) packets: u64,
    pub(crate) bytes: u64,
    pub(crate) echoed_stamp: Stamp,
}

/// A message between two protocols, on the pair's urgent stream.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Control {
    Open {
        lane: LaneId,
        address: Ipv4Addr,
    },
    Opened {
        lane: LaneId,
    },
    /// The lane is open, but its address cannot be joined.
    Refused {
        lane: LaneId,
    },
    Close {
        lane: LaneId,
    },
    /// Whether the sender carries its site's packets over a link. Of these and the next, the highest `serial` counts.
    Bridge {
        serial: u64,
        is_open: bool,
    },
    /// The sender uses the receiver's bridge, and listens to these addresses besides the world's.
    Ward {
        serial: u64,
        groups: Vec<Ipv4Addr>,
    },
}
