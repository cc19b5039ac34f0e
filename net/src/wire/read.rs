//! Decoding. A packet is taken whole or not at all.

use super::*;
use crate::limits::{MAX_GAPS, MAX_GROUPS, MAX_MEMBERS, MAX_MESSAGE, MAX_PACKET, MAX_PRECEDENTS_SIZE};

#[derive(Debug, PartialEq)]
pub(crate) enum Reject {
    /// Damaged, of another world, or not orbi's at all.
    Foreign,
    /// A sound packet of this world, in that version of the protocol.
    Version(u8),
}

pub(crate) fn decode(world: u64, bytes: &[u8]) -> Result<(Tag, Packet<'_>), Reject> {
    check_prefix(world, bytes)?;
    (bytes.len() <= MAX_PACKET).then(|| Reader(&bytes[PREFIX..]).body()).flatten().ok_or(Reject::Foreign)
}

pub(super) fn check_prefix(world: u64, bytes: &[u8]) -> Result<(), Reject> {
    match Reader(bytes).prefix(world).ok_or(Reject::Foreign)? {
        VERSION => Ok(()),
        other => Err(Reject::Version(other)),
    }
}

pub(crate) fn decode_control(bytes: &[u8]) -> Option<Control> {
    let mut reader = Reader(bytes);
    let (kind, number) = (reader.byte()?, reader.number()?);
    let lane = LaneId(number);
    let control = match kind {
        OPEN => Control::Open { lane, address: reader.address()? },
        OPENED => Control::Opened { lane },
        REFUSED => Control::Refused { lane },
        CLOSE => Control::Close { lane },
        BRIDGE => Control::Bridge { serial: number, is_open: reader.byte()? != 0 },
        WARD if reader.0.len() <= 4 * MAX_GROUPS => {
            Control::Ward { serial: number, groups: reader.all(Reader::address)? }
        }
        _ => return None,
    };
    reader.0.is_empty().then_some(control)
}

/// Shows each precedent of the ordered message `serial`, and returns where its payload begins.
pub(crate) fn decode_precedents(
    serial: u64,
    bytes: &[u8],
    mut take: impl FnMut(LaneId, u64),
) -> Option<usize> {
    let mut reader = Reader(bytes);
    for _ in 0..reader.size(MAX_MEMBERS)? {
        let lane = LaneId(reader.number()?);
        take(lane, serial.checked_sub(reader.number()?)?);
    }
    Some(bytes.len() - reader.0.len())
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// The version, if all before it is right.
    fn prefix(&mut self, world: u64) -> Option<u8> {
        let (magic, checksum) = (self.array()?, u32::from_le_bytes(self.array()?));
        let summed = self.0;
        let is_ours = magic == MAGIC && self.word()? == world && crc32fast::hash(summed) == checksum;
        self.byte().filter(|_| is_ours)
    }

    fn body(&mut self) -> Option<(Tag, Packet<'a>)> {
        let (from, kind) = (Tag(self.word()?), self.byte()?);
        let packet = match kind {
            CAST => Packet::Cast {
                lane: LaneId(self.number()?),
                crowd: self.size(MAX_MEMBERS)?,
                roll: Roll { departures: self.short()?, last: self.short()? },
                head: self.head()?,
                chunks: self.all(Self::cargo)?,
            },
            LINK => Packet::Link {
                epoch: self.word()?,
                verdict: self
                    .byte()
                    .map(|byte| Reception { percent_lost: byte & !IS_POOR, is_poor: byte & IS_POOR != 0 })?,
                departures: self.short()?,
                head: self.head()?,
                chunks: self.all(Self::chunk)?,
            },
            HELLO => Packet::Hello(self.hello().filter(|hello| Tag::of(hello.peer, hello.nonce) == from)?),
            GOODBYE => Packet::Goodbye,
            BEACON => Packet::Beacon,
            _ => return None,
        };
        self.0.is_empty().then_some((from, packet))
    }

    fn head(&mut self) -> Option<Head> {
        Some(Head { number: self.number()?, stamp: self.stamp()? })
    }

    fn hello(&mut self) -> Option<Hello<'a>> {
        let (to, peer, nonce) = (Tag(self.word()?), PeerId(self.array()?), self.word()?);
        let (epoch, echo, stamp, echoed_stamp) = (self.word()?, self.word()?, self.stamp()?, self.stamp()?);
        let (uptime, flags) = (self.number()?, self.byte()?);
        let start = match flags & HAS_START {
            0 => None,
            _ => Some(Start {
                pair: LaneId(self.number().filter(|&lane| lane != LaneId::WORLD.0)?),
                serial: self.number()?,
                departures: self.short()?,
                packet: self.number()?,
                datagram: self.number()?,
                segments: [self.number()?, self.number()?, self.number()?],
            }),
        };
        let length = self.byte()?;
        let name = str::from_utf8(self.take(length.into())?).ok()?;
        let complete = flags & COMPLETE != 0;
        Some(Hello { to, peer, nonce, name, uptime, epoch, echo, stamp, echoed_stamp, start, complete })
    }

    fn all<T>(&mut self, one: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut all = Vec::new();
        while !self.0.is_empty() {
            all.push(one(self)?);
        }
        Some(all)
    }

    /// A chunk that may be multicast.
    fn cargo(&mut self) -> Option<Chunk<'a>> {
        self.chunk().filter(|chunk| matches!(chunk, Chunk::Segment { .. } | Chunk::Datagram { .. }))
    }

    fn chunk(&mut self) -> Option<Chunk<'a>> {
        Some(match self.byte()? {
            SEGMENT => Chunk::Segment {
                stream: self.stream()?,
                number: self.number()?,
                pieces: Reader(self.bytes()?).all(Self::piece)?,
            },
            DATAGRAM => {
                Chunk::Datagram { stream: self.stream()?, number: self.number()?, bytes: self.bytes()? }
            }
            kind @ (ACK | ANSWER) => Chunk::Ack { stream: self.stream()?, ack: self.ack(kind == ANSWER)? },
            PROBE => Chunk::Probe { stream: self.stream()?, sent: self.number()? },
            TALLY => Chunk::Tally {
                lane: self.number()?.checked_sub(1).map(LaneId),
                tally: Tally {
                    expected: self.number()?,
                    packets: self.number()?,
                    bytes: self.number()?,
                    echoed_stamp: self.stamp()?,
                },
            },
            PING => Chunk::Ping,
            INTRODUCTION => Chunk::Introduction {
                tag: Tag(self.word()?),
                address: SocketAddrV4::new(self.address()?, self.short()?),
            },
            _ => return None,
        })
    }

    fn piece(&mut self) -> Option<Piece<'a>> {
        const LARGEST: usize = MAX_MESSAGE + MAX_PRECEDENTS_SIZE;
        let (flags, serial) = (self.byte()?, self.number()?);
        let kind = match flags & !IS_PART {
            ORDERED => Kind::Ordered,
            RELIABLE => Kind::Reliable,
            LATEST => Kind::Latest(self.word()?),
            CONTROL => Kind::Control,
            _ => return None,
        };
        let place =
            if flags & IS_PART == 0 { None } else { Some((self.size(LARGEST)?, self.size(LARGEST)?)) };
        let bytes = self.bytes()?;
        let (total, offset) = place.unwrap_or((bytes.len(), 0));
        (offset + bytes.len() <= total).then_some(Piece { kind, serial, total, offset, bytes })
    }

    fn ack(&mut self, answers_probe: bool) -> Option<Ack> {
        let received = self.number()?;
        let (limit, count) = (received + self.number()?, self.size(MAX_GAPS)?);
        let mut end = received;
        let gaps = (0..count).map(|_| {
            let start = end.checked_add(self.number()?)?;
            end = start.checked_add(self.number()?)?;
            Some(start..end)
        });
        Some(Ack { received, limit, answers_probe, gaps: gaps.collect::<Option<_>>()? })
    }

    fn stream(&mut self) -> Option<StreamId> {
        let number = self.number()?;
        Some(StreamId { lane: LaneId(number / 3), priority: PRIORITIES[(number % 3) as usize] })
    }

    /// LEB128.
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for place in 0..MAX_NUMBER_SIZE {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << (7 * place);
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    fn size(&mut self, most: usize) -> Option<usize> {
        self.number()?.try_into().ok().filter(|&size| size <= most)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.size(MAX_PACKET)?;
        self.take(length)
    }

    fn address(&mut self) -> Option<Ipv4Addr> {
        self.array::<4>().map(Ipv4Addr::from)
    }

    fn stamp(&mut self) -> Option<Stamp> {
        self.array().map(u32::from_le_bytes).map(Stamp)
    }

    fn short(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    fn word(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }
}
