use super::*;
use crate::limits::{MAX_GAPS, MAX_NAME, MAX_PACKET, MAX_UNRELIABLE, WINDOW};

const PEER: PeerId = PeerId([7; 32]);

fn origin() -> Origin {
    Origin { world: 0x0807_0605_0403_0201, tag: Tag::of(PEER, 9) }
}

#[test]
fn a_heartbeat_has_the_documented_layout() {
    let bytes = Builder::group(Origin { tag: Tag(0xaa), ..origin() }, 300).finish();
    assert_eq!(bytes[..4], *b"orbi");
    assert_eq!(bytes[4..8], crc32fast::hash(&bytes[8..]).to_le_bytes());
    assert_eq!(bytes[8..], [1, 2, 3, 4, 5, 6, 7, 8, 1, 0xaa, 0, 0, 0, 0, 0, 0, 0, 0, 0xac, 2]);
}

#[test]
fn every_chunk_survives_the_wire() {
    let stream = StreamId(MAX_NUMBER);
    let step = WINDOW / MAX_GAPS as u64;
    let ack = || Ack {
        received: 5,
        limit: 5 + WINDOW,
        answers: MAX_NUMBER,
        gaps: (0..MAX_GAPS as u64).map(|i| 5 + i * step..500 + i * step).collect(),
    };
    let probe = Probe { sent: 1 << 40, stamp: 3 };
    let mut packet = Builder::link(origin(), u64::MAX, 1);
    packet.ack(stream, ack);
    assert!(packet.probe(stream, probe) && packet.datagram(stream, b"hi"));
    let fill = |range: Range<u64>, out: &mut Vec<u8>| out.extend(range.map(|_| 4));
    let data = vec![4; packet.data(stream, 100..9000, fill) as usize - 100];
    let bytes = packet.finish();
    assert_eq!(bytes.len(), MAX_PACKET);
    let chunks = vec![
        Chunk::Ack { stream, ack: ack() },
        Chunk::Probe { stream, probe },
        Chunk::Datagram { stream, bytes: b"hi" },
        Chunk::Data { stream, offset: 100, bytes: &data },
    ];
    let expected = Packet::Link { epoch: u64::MAX, number: 1, chunks };
    assert_eq!(decode(origin().world, &bytes), Ok((origin().tag, expected)));
}

#[test]
fn a_long_name_is_cut_between_characters() {
    let name = "é".repeat(MAX_NAME);
    let start = Some(Start { offset: 1 << 33, number: 12 });
    let hello = |name| Hello {
        to: Tag(1),
        peer: PEER,
        session: 9,
        name,
        uptime: 77,
        epoch: 2,
        echo: 3,
        start,
        complete: true,
    };
    let bytes = Builder::hello(origin(), &hello(&name));
    assert_eq!(decode(origin().world, &bytes), Ok((origin().tag, Packet::Hello(hello(&name[..254])))));
}

#[test]
fn the_largest_unreliable_message_fits_under_the_largest_header() {
    assert!(Builder::link(origin(), 1, MAX_NUMBER).datagram(StreamId(MAX_NUMBER), &[0; MAX_UNRELIABLE]));
}
