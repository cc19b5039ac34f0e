//! Decoding. A packet is taken whole or not at all.

use super::*;
use crate::limits::{MAX_GAPS, MAX_PACKET};

#[derive(Debug, PartialEq)]
pub(crate) enum Reject {
    /// Damaged, of another world, or not orbi's at all.
    Foreign,
    /// A sound packet of this world, in that version of the protocol.
    Version(u8),
}

pub(crate) fn decode(world: u64, bytes: &[u8]) -> Result<(Tag, Packet<'_>), Reject> {
    let mut reader = Reader(bytes);
    match reader.prefix(world).ok_or(Reject::Foreign)? {
        VERSION if bytes.len() <= MAX_PACKET => reader.body().ok_or(Reject::Foreign),
        VERSION => Err(Reject::Foreign),
        other => Err(Reject::Version(other)),
    }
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
            GROUP => Packet::Group { number: self.number()?, chunks: self.chunks()? },
            LINK => Packet::Link { epoch: self.word()?, number: self.number()?, chunks: self.chunks()? },
            HELLO => Packet::Hello(self.hello().filter(|hello| Tag::of(hello.peer, hello.session) == from)?),
            GOODBYE => Packet::Goodbye,
            _ => return None,
        };
        self.0.is_empty().then_some((from, packet))
    }

    fn hello(&mut self) -> Option<Hello<'a>> {
        let (to, peer, session) = (Tag(self.word()?), PeerId(self.array()?), self.word()?);
        let (epoch, echo, uptime, flags) = (self.word()?, self.word()?, self.number()?, self.byte()?);
        let start = match flags & HAS_START {
            0 => None,
            _ => Some(Start { offset: self.number()?, number: self.number()? }),
        };
        let length = self.byte()?;
        let name = str::from_utf8(self.take(length.into())?).ok()?;
        Some(Hello { to, peer, session, name, uptime, epoch, echo, start, complete: flags & COMPLETE != 0 })
    }

    fn chunks(&mut self) -> Option<Vec<Chunk<'a>>> {
        let mut chunks = Vec::new();
        while let Some(kind) = self.byte() {
            let stream = StreamId(self.number()?);
            chunks.push(match kind {
                DATA => Chunk::Data { stream, offset: self.number()?, bytes: self.bytes()? },
                DATAGRAM => Chunk::Datagram { stream, bytes: self.bytes()? },
                ACK => Chunk::Ack { stream, ack: self.ack()? },
                PROBE => {
                    Chunk::Probe { stream, probe: Probe { sent: self.number()?, stamp: self.number()? } }
                }
                _ => return None,
            });
        }
        Some(chunks)
    }

    fn ack(&mut self) -> Option<Ack> {
        let received = self.number()?;
        let (limit, answers) = (received + self.number()?, self.number()?);
        let count = self.byte().filter(|&count| usize::from(count) <= MAX_GAPS)?;
        let mut end = received;
        let gaps = (0..count).map(|_| {
            let start = end.checked_add(self.number()?)?;
            end = start.checked_add(self.number()?)?;
            Some(start..end)
        });
        Some(Ack { received, limit, answers, gaps: gaps.collect::<Option<_>>()? })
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

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.number()?.try_into().ok()?;
        self.take(length)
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
