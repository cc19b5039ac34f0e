//! Encoding. A method that adds a chunk says whether it fitted, and adds nothing otherwise.

use std::collections::BTreeMap;

use super::*;
use crate::limits::{MAX_NAME, MAX_PACKET};

/// A piece's kind, its serial, a key or else a total and an offset, and its length.
pub(crate) const MAX_PIECE_HEAD: usize = 1 + MAX_NUMBER_SIZE + 8 + 2;

pub(crate) struct Builder {
    bytes: Vec<u8>,
    header: usize,
}

impl Builder {
    pub(crate) fn cast(origin: Origin, lane: LaneId, crowd: usize, roll: Roll, head: Head) -> Self {
        let mut bytes = begin(origin, CAST);
        put(&mut bytes, [lane.0, crowd as u64]);
        bytes.extend([roll.departures, roll.last].map(u16::to_le_bytes).as_flattened());
        Self::with_head(bytes, head)
    }

    pub(crate) fn link(origin: Origin, epoch: u64, verdict: Reception, departures: u16, head: Head) -> Self {
        let mut bytes = begin(origin, LINK);
        bytes.extend(epoch.to_le_bytes());
        bytes.push(verdict.percent_lost | if verdict.is_poor { IS_POOR } else { 0 });
        bytes.extend(departures.to_le_bytes());
        Self::with_head(bytes, head)
    }

    pub(crate) fn hello(origin: Origin, hello: &Hello) -> Vec<u8> {
        let mut bytes = begin(origin, HELLO);
        bytes.extend(hello.to.0.to_le_bytes());
        bytes.extend(hello.peer.0);
        bytes.extend([hello.nonce, hello.epoch, hello.echo].map(u64::to_le_bytes).as_flattened());
        bytes.extend([hello.stamp.0, hello.echoed_stamp.0].map(u32::to_le_bytes).as_flattened());
        put(&mut bytes, [hello.uptime]);
        bytes.push(hello.start.map_or(0, |_| HAS_START) | if hello.complete { COMPLETE } else { 0 });
        if let Some(start) = hello.start {
            put(&mut bytes, [start.pair.0, start.serial]);
            bytes.extend(start.departures.to_le_bytes());
            put(&mut bytes, [start.packet, start.datagram]);
            put(&mut bytes, start.segments);
        }
        let name = &hello.name[..hello.name.floor_char_boundary(MAX_NAME)];
        bytes.push(name.len() as u8);
        bytes.extend(name.as_bytes());
        with_checksum(bytes)
    }

    pub(crate) fn goodbye(origin: Origin) -> Vec<u8> {
        with_checksum(begin(origin, GOODBYE))
    }

    pub(crate) fn beacon(origin: Origin) -> Vec<u8> {
        with_checksum(begin(origin, BEACON))
    }

    pub(crate) fn segment(&mut self, stream: StreamId, number: u64, pieces: &[u8]) -> bool {
        self.chunk(SEGMENT, [number_of(stream), number, pieces.len() as u64], pieces)
    }

    pub(crate) fn datagram(&mut self, stream: StreamId, number: u64, bytes: &[u8]) -> bool {
        self.chunk(DATAGRAM, [number_of(stream), number, bytes.len() as u64], bytes)
    }

    pub(crate) fn ack(&mut self, stream: StreamId, ack: &Ack) -> bool {
        let (mut gaps, mut end) = (Vec::new(), ack.received);
        for gap in &ack.gaps {
            put(&mut gaps, [gap.start - end, gap.end - gap.start]);
            end = gap.end;
        }
        let numbers = [number_of(stream), ack.received, ack.limit - ack.received, ack.gaps.len() as u64];
        self.chunk(if ack.answers_probe { ANSWER } else { ACK }, numbers, &gaps)
    }

    pub(crate) fn probe(&mut self, stream: StreamId, sent: u64) -> bool {
        self.chunk(PROBE, [number_of(stream), sent], &[])
    }

    pub(crate) fn tally(&mut self, lane: Option<LaneId>, tally: Tally) -> bool {
        let numbers = [lane.map_or(0, |lane| lane.0 + 1), tally.expected, tally.packets, tally.bytes];
        self.chunk(TALLY, numbers, &tally.echoed_stamp.0.to_le_bytes())
    }

    pub(crate) fn ping(&mut self) -> bool {
        self.chunk(PING, [], &[])
    }

    pub(crate) fn introduction(&mut self, tag: Tag, address: SocketAddrV4) -> bool {
        let body = [&tag.0.to_le_bytes()[..], &address.ip().octets(), &address.port().to_le_bytes()].concat();
        self.chunk(INTRODUCTION, [], &body)
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn has_chunks(&self) -> bool {
        self.bytes.len() > self.header
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        with_checksum(self.bytes)
    }

    fn with_head(mut bytes: Vec<u8>, head: Head) -> Self {
        put(&mut bytes, [head.number]);
        bytes.extend(head.stamp.0.to_le_bytes());
        Self { header: bytes.len(), bytes }
    }

    fn chunk<const N: usize>(&mut self, kind: u8, numbers: [u64; N], rest: &[u8]) -> bool {
        let size = 1 + numbers.into_iter().map(size_of_number).sum::<usize>() + rest.len();
        let fits = self.bytes.len() + size <= MAX_PACKET;
        if fits {
            self.bytes.reserve_exact(size);
            self.bytes.push(kind);
            put(&mut self.bytes, numbers);
            self.bytes.extend_from_slice(rest);
        }
        fits
    }
}

/// Begins a piece that holds `part` of a message of `total` bytes. Those bytes must follow.
pub(crate) fn piece_head(out: &mut Vec<u8>, kind: Kind, serial: u64, total: usize, part: Range<usize>) {
    let is_part = part.len() < total;
    let code = match kind {
        Kind::Ordered => ORDERED,
        Kind::Reliable => RELIABLE,
        Kind::Latest(_) => LATEST,
        Kind::Control => CONTROL,
    };
    out.push(code | if is_part { IS_PART } else { 0 });
    put(out, [serial]);
    if let Kind::Latest(key) = kind {
        out.extend(key.to_le_bytes());
    }
    if is_part {
        put(out, [total as u64, part.start as u64]);
    }
    put(out, [part.len() as u64]);
}

pub(crate) fn encode_control(control: Control) -> Vec<u8> {
    let (kind, number, rest) = match control {
        Control::Open { lane, address } => (OPEN, lane.0, address.octets().into()),
        Control::Opened { lane } => (OPENED, lane.0, Vec::new()),
        Control::Refused { lane } => (REFUSED, lane.0, Vec::new()),
        Control::Close { lane } => (CLOSE, lane.0, Vec::new()),
        Control::Bridge { serial, is_open } => (BRIDGE, serial, vec![is_open.into()]),
        Control::Ward { serial, groups } => {
            (WARD, serial, groups.iter().flat_map(Ipv4Addr::octets).collect())
        }
    };
    let mut bytes = vec![kind];
    put(&mut bytes, [number]);
    bytes.extend(rest);
    bytes
}

/// What the ordered message `serial` begins with: for each of these lanes, the message that it follows.
pub(crate) fn encode_precedents(serial: u64, precedents: &BTreeMap<LaneId, u64>) -> Vec<u8> {
    let mut bytes = Vec::new();
    put(&mut bytes, [precedents.len() as u64]);
    precedents.iter().for_each(|(lane, earlier)| put(&mut bytes, [lane.0, serial - earlier]));
    bytes
}

pub(crate) fn with_prefix<const N: usize>(world: u64, parts: [&[u8]; N]) -> Vec<u8> {
    let mut bytes = prefix(world, PREFIX + parts.iter().map(|part| part.len()).sum::<usize>());
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
    with_checksum(bytes)
}

fn prefix(world: u64, capacity: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(capacity);
    bytes.extend(MAGIC);
    bytes.resize(CHECKSUM.end, 0);
    bytes.extend(world.to_le_bytes());
    bytes.push(VERSION);
    bytes
}

fn begin(origin: Origin, kind: u8) -> Vec<u8> {
    let mut bytes = prefix(origin.world, 128);
    bytes.extend(origin.tag.0.to_le_bytes());
    bytes.push(kind);
    bytes
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = crc32fast::hash(&bytes[CHECKSUM.end..]);
    bytes[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn put<const N: usize>(bytes: &mut Vec<u8>, numbers: [u64; N]) {
    for number in numbers {
        let mut rest = number.min(MAX_NUMBER);
        while rest >= 0x80 {
            bytes.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
}

fn size_of_number(number: u64) -> usize {
    (number.min(MAX_NUMBER) | 1).ilog2() as usize / 7 + 1
}

fn number_of(stream: StreamId) -> u64 {
    stream.lane.0 * 3 + stream.priority as u64
}
