use super::*;
use crate::limits::{MAX_GAPS, MAX_MESSAGE, MAX_NAME, MAX_SEGMENT, MAX_UNRELIABLE, WINDOW};

const PEER: PeerId = PeerId([7; 32]);
const FAR: StreamId = StreamId { lane: LaneId(MAX_NUMBER / 4), priority: Priority::Urgent };

fn origin() -> Origin {
    Origin { world: 0x0807_0605_0403_0201, tag: Tag::of(PEER, 9) }
}

#[test]
fn a_heartbeat_has_the_documented_layout() {
    let head = Head { number: 300, stamp: Stamp(5) };
    let bytes = Builder::cast(
        Origin { tag: Tag(0xaa), ..origin() },
        LaneId::WORLD,
        9,
        Roll { departures: 3, last: 4 },
        head,
    )
    .finish();
    assert_eq!(bytes[..4], *b"orbi");
    assert_eq!(bytes[4..8], crc32fast::hash(&bytes[8..]).to_le_bytes());
    assert_eq!(bytes[8..26], [1, 2, 3, 4, 5, 6, 7, 8, 1, 0xaa, 0, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(bytes[26..], [0, 9, 3, 0, 4, 0, 0xac, 2, 5, 0, 0, 0]);
}

#[test]
fn every_chunk_survives_the_wire() {
    let gaps = (0..MAX_GAPS as u64).map(|i| 5 + 3 * i..7 + 3 * i).collect();
    let ack = Ack { received: 5, limit: 5 + WINDOW, answers_probe: true, gaps };
    let tally = Tally { expected: 9, packets: 8, bytes: 1 << 40, echoed_stamp: Stamp(u32::MAX) };
    let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 258);
    let pieces = vec![
        Piece { kind: Kind::Latest(u64::MAX), serial: 1, total: 2, offset: 0, bytes: b"ab" },
        Piece { kind: Kind::Ordered, serial: 2, total: MAX_MESSAGE, offset: 70_000, bytes: b"cd" },
    ];
    let mut body = Vec::new();
    for piece in &pieces {
        piece_head(&mut body, piece.kind, piece.serial, piece.total, piece.offset..piece.offset + 2);
        body.extend(piece.bytes);
    }
    let (verdict, head) =
        (Reception { percent_lost: 100, is_poor: true }, Head { number: 1, stamp: Stamp(2) });
    let mut packet = Builder::link(origin(), u64::MAX, verdict, 8, head);
    assert!(packet.ack(FAR, &ack) && packet.probe(FAR, 3) && packet.datagram(FAR, 4, b"hi") && packet.ping());
    assert!(packet.tally(Some(LaneId::WORLD), tally) && packet.introduction(Tag(6), address));
    assert!(packet.segment(FAR, 7, &body) && !packet.datagram(FAR, 5, &[0; MAX_UNRELIABLE]));
    let chunks = vec![
        Chunk::Ack { stream: FAR, ack },
        Chunk::Probe { stream: FAR, sent: 3 },
        Chunk::Datagram { stream: FAR, number: 4, bytes: b"hi" },
        Chunk::Ping,
        Chunk::Tally { lane: Some(LaneId::WORLD), tally },
        Chunk::Introduction { tag: Tag(6), address },
        Chunk::Segment { stream: FAR, number: 7, pieces },
    ];
    let expected = Packet::Link { epoch: u64::MAX, verdict, departures: 8, head, chunks };
    assert_eq!(decode(origin().world, &packet.finish()), Ok((origin().tag, expected)));
}

#[test]
fn a_long_name_is_cut_between_characters() {
    let name = "é".repeat(MAX_NAME);
    let hello = |name| Hello {
        to: Tag(1),
        peer: PEER,
        nonce: 9,
        name,
        uptime: 77,
        epoch: 2,
        echo: 3,
        stamp: Stamp(4),
        echoed_stamp: Stamp(5),
        start: Some(Start {
            pair: LaneId(6),
            serial: 1 << 33,
            departures: 4,
            packet: 12,
            datagram: 13,
            segments: [1, 2, 3],
        }),
        complete: true,
    };
    let bytes = Builder::hello(origin(), &hello(&name));
    assert_eq!(decode(origin().world, &bytes), Ok((origin().tag, Packet::Hello(hello(&name[..254])))));
}

#[test]
fn the_largest_segment_fits_under_the_largest_header() {
    const { assert!(MAX_PIECE_HEAD + MAX_UNRELIABLE <= MAX_SEGMENT) };
    let last = StreamId { lane: LaneId(1 << 40), ..FAR };
    let head = Head { number: MAX_NUMBER, stamp: Stamp(0) };
    assert!(Builder::link(origin(), 1, Reception::default(), 0, head).segment(
        last,
        MAX_NUMBER,
        &[0; MAX_SEGMENT]
    ));
    assert!(Builder::cast(origin(), last.lane, 1024, Roll::default(), head).segment(
        last,
        MAX_NUMBER,
        &[0; MAX_SEGMENT]
    ));
}
