//! Four live protocols that have met, on a wire in memory. The input makes them talk, and rewrites the
//! packets of one under a right checksum. The others must keep every promise to each other.

#![no_main]

use std::collections::{BTreeSet, VecDeque};
use std::net::SocketAddr;
use std::time::Duration;

use goal_low::PeerId;
use orbi_net::{Config, Destination, MAX_PACKET, Protocol};
use orbi_proc::{Audience, NetEvent, Priority, Quality, Route};

const PEERS: u8 = 4;
const LIAR: u8 = 2;

/// Where a packet's kind stands. Its sender's tag, before that, is left true.
const KIND: usize = 25;

struct World {
    now: Duration,
    peers: Vec<(Protocol, BTreeSet<PeerId>)>,
    /// For the liar's next packets: where to write, whether to cut the rest off, and what.
    lies: VecDeque<(usize, bool, Vec<u8>)>,
    losses: u8,
    /// Peer 0 numbers its ordered messages to peer 1.
    sent: u32,
    received: u32,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut world = World::new();
    let mut input = input.iter().copied();
    while let (Some(action), Some(one), Some(other)) = (input.next(), input.next(), input.next()) {
        match action % 8 {
            0..3 => world.send(action / 8 % PEERS, one, other),
            3 => world.pass(Duration::from_millis(one.into()) * u32::from(1 + other / 128)),
            4 => world.losses = one % 4,
            _ => {
                let bytes = input.by_ref().take(other.into()).collect();
                world.lies.push_back((KIND + usize::from(one % 128), one >= 128, bytes));
            }
        }
        world.exchange();
    }
    world.losses = 0;
    // A liar can slow a shared lane to the lowest rate, but not stop it.
    for _ in 0..100 {
        if world.received < world.sent {
            world.pass(Duration::from_millis(500));
        }
    }
    assert_eq!(world.received, world.sent);
});

fn key(index: u8) -> PeerId {
    PeerId([index; 32])
}

fn address(index: u8) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], 1000 + u16::from(index)))
}

impl World {
    fn new() -> Self {
        let peers = (0..PEERS).map(|index| {
            let config =
                Config { world: "fuzz".into(), peer: key(index), name: "p".into(), nonce: 1, seed: 0 };
            (Protocol::new(config, Duration::ZERO), BTreeSet::new())
        });
        let (now, lies, losses, sent, received) = Default::default();
        let mut world = Self { now, peers: peers.collect(), lies, losses, sent, received };
        world.exchange();
        assert!(world.peers.iter().all(|(_, members)| members.len() == usize::from(PEERS) - 1));
        world
    }

    fn send(&mut self, from: u8, how: u8, size: u8) {
        // The last peer is in no group, or a group would be the world.
        let others = (0..PEERS - 1).filter(|&other| other != from).map(key);
        let to = match how % 3 {
            0 => Audience::World,
            1 => Audience::Peer(key(if from == 0 { 1 } else { 0 })),
            _ => Audience::Group(others.collect()),
        };
        let quality = [Quality::Ordered, Quality::Reliable, Quality::Latest(1), Quality::Unreliable];
        let priority = [Priority::Normal, Priority::Bulk, Priority::Urgent];
        let route = Route {
            to,
            quality: quality[usize::from(how / 3 % 4)],
            priority: priority[usize::from(how / 12 % 3)],
        };
        let mut payload = vec![0; 4 + usize::from(size) * 12];
        if from == 0 && (route.quality, route.priority) == (Quality::Ordered, Priority::Normal) {
            self.sent += 1;
            payload[..4].copy_from_slice(&self.sent.to_le_bytes());
        }
        self.peers[usize::from(from)].0.send(self.now, route, payload);
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            let next = self.peers.iter().filter_map(|peer| peer.0.poll_timeout()).fold(end, Duration::min);
            self.now = self.now.max(next);
            for (protocol, _) in &mut self.peers {
                protocol.handle_timeout(self.now);
            }
            self.exchange();
        }
    }

    fn exchange(&mut self) {
        while (0..PEERS).fold(false, |is_busy, from| self.turn(from) | is_busy) {}
    }

    fn turn(&mut self, from: u8) -> bool {
        self.read(from);
        let Some(mut transmit) = self.peers[usize::from(from)].0.poll_transmit(self.now) else {
            return false;
        };
        assert!(transmit.bytes.len() <= MAX_PACKET);
        if from == LIAR && self.losses > 0 {
            self.losses -= 1;
            return true;
        }
        if let Some((at, cuts, lie)) = self.lies.pop_front_if(|_| from == LIAR) {
            let bytes = &mut transmit.bytes;
            let end = if cuts { bytes.len() } else { bytes.len().min(at + lie.len()) };
            bytes.splice(at.min(end)..end, lie);
            let checksum = crc32fast::hash(&bytes[8..]);
            bytes[4..8].copy_from_slice(&checksum.to_le_bytes());
        }
        for (to, (protocol, _)) in (0..).zip(&mut self.peers) {
            let is_for_it = match transmit.to {
                Destination::Group(group) => protocol.listens_to(group),
                Destination::Broadcast => true,
                Destination::Unicast(destination) => destination == address(to),
            };
            if is_for_it {
                protocol.handle_packet(self.now, address(from), &transmit.bytes);
            }
        }
        true
    }

    fn read(&mut self, reader: u8) {
        let (protocol, members) = &mut self.peers[usize::from(reader)];
        while let Some(event) = protocol.poll_event() {
            match event {
                NetEvent::Joined { peer, .. } => assert!(members.insert(peer)),
                NetEvent::Left { peer } => {
                    assert!(members.remove(&peer) && (reader == LIAR || peer == key(LIAR)))
                }
                NetEvent::Message { from, payload } => {
                    assert!(members.contains(&from));
                    if (from, reader) == (key(0), 1) && payload[..4] != [0; 4] {
                        self.received += 1;
                        assert_eq!(payload[..4], self.received.to_le_bytes());
                    }
                }
                NetEvent::Report(_) => {}
            }
        }
    }
}
