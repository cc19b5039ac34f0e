//! Protocols behind their guards, on a wire in memory that keeps all that it has carried.

use std::time::Duration;

use ed25519_dalek::SigningKey;
use goal_low::PeerId;
use orbi_net::{Config, Destination, Guard, MAX_SEALED, Protocol, Refusal, WorldKey};
use orbi_proc::{Audience, NetEvent, Priority, Quality, Route};

use crate::cluster::{address, ms};

const WORDS: &[u8] = b"the treasure is under the oak";

pub(crate) fn identity(index: usize) -> SigningKey {
    SigningKey::from_bytes(&[index as u8; 32])
}

pub(crate) fn key(index: usize) -> PeerId {
    PeerId(identity(index).verifying_key().to_bytes())
}

struct Node {
    protocol: Protocol,
    guard: Guard,
    events: Vec<NetEvent>,
    refusals: Vec<Refusal>,
}

#[derive(Default)]
struct Wire {
    now: Duration,
    nodes: Vec<Node>,
    /// Each packet, after its sender.
    tape: Vec<(usize, Vec<u8>)>,
    starts: u8,
}

impl Wire {
    /// One peer for each world key, or none.
    fn of(secrets: &[Option<u8>]) -> Self {
        let mut wire = Self::default();
        for (index, &secret) in secrets.iter().enumerate() {
            let node = wire.start(key(index), index, secret);
            wire.nodes.push(node);
        }
        wire.run(1000);
        wire
    }

    fn start(&mut self, peer: PeerId, signer: usize, secret: Option<u8>) -> Node {
        self.starts += 1;
        let config = Config {
            world: "vault".into(),
            peer,
            name: "annabel".into(),
            nonce: self.starts.into(),
            seed: 0,
        };
        let guard = Guard::new(
            &config,
            identity(signer),
            [self.starts; 32],
            secret.map(|it| WorldKey::new([it; 32])),
        );
        Node { protocol: Protocol::new(config, self.now), guard, events: Vec::new(), refusals: Vec::new() }
    }

    /// Everybody overhears everything.
    fn run(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds / 10 {
            self.now += ms(10);
            for from in 0..self.nodes.len() {
                let node = &mut self.nodes[from];
                node.protocol.handle_timeout(self.now);
                let mut transmits = std::iter::from_fn(|| node.protocol.poll_transmit(self.now)).collect();
                node.guard.seal(&mut transmits);
                for transmit in transmits {
                    assert!(transmit.bytes.len() <= MAX_SEALED);
                    let is_for =
                        |&to: &usize| !matches!(transmit.to, Destination::Unicast(it) if it != address(to));
                    (0..self.nodes.len()).filter(is_for).for_each(|to| self.hand(from, to, &transmit.bytes));
                    self.tape.push((from, transmit.bytes));
                }
            }
        }
    }

    fn hand(&mut self, from: usize, to: usize, sealed: &[u8]) {
        let node = &mut self.nodes[to];
        match node.guard.open(self.now, sealed) {
            Ok(packet) => node.protocol.handle_packet(self.now, address(from), &packet),
            Err(refusal) => node.refusals.push(refusal),
        }
        node.events.extend(std::iter::from_fn(|| node.protocol.poll_event()));
    }

    /// Gives the packets that followed.
    fn say(&mut self, to: Audience, quality: Quality) -> Vec<Vec<u8>> {
        let before = self.tape.len();
        self.nodes[0].protocol.send(
            self.now,
            Route { to, quality, priority: Priority::Normal },
            WORDS.into(),
        );
        self.run(100);
        self.tape[before..].iter().filter(|it| it.0 == 0).map(|it| it.1.clone()).collect()
    }

    fn heard(&self, at: usize) -> usize {
        self.nodes[at].events.iter().filter(|it| matches!(it, NetEvent::Message { .. })).count()
    }

    fn has_carried(&self, text: &[u8]) -> bool {
        self.tape.iter().any(|(_, bytes)| bytes.windows(text.len()).any(|it| it == text))
    }
}

#[test]
fn a_private_world_shows_nothing_and_admits_nobody_without_its_key() {
    let mut wire = Wire::of(&[Some(1), Some(1), Some(2), None]);
    wire.tape.retain(|it| it.0 < 2);
    wire.say(Audience::World, Quality::Ordered);
    assert_eq!(wire.nodes.iter().map(|it| it.events.len()).collect::<Vec<_>>(), [1, 2, 0, 0]);
    assert!(![WORDS, b"annabel", &key(0).0, b"vault"].iter().any(|text| wire.has_carried(text)));
    for (at, refusal) in
        [(0, Refusal::LacksKey), (0, Refusal::WrongKey), (2, Refusal::WrongKey), (3, Refusal::NeedsKey)]
    {
        assert!(wire.nodes[at].refusals.contains(&refusal), "{at}: {refusal:?}");
    }
}

#[test]
fn what_is_for_one_member_is_hidden_from_the_others_with_no_world_key() {
    let mut wire = Wire::of(&[None; 3]);
    let packets = wire.say(Audience::Peer(key(1)), Quality::Ordered);
    assert!(!wire.has_carried(WORDS));
    packets.iter().for_each(|packet| wire.hand(0, 2, packet));
    assert_eq!([wire.heard(1), wire.heard(2)], [1, 0]);
    wire.say(Audience::World, Quality::Ordered);
    assert!(wire.has_carried(WORDS));
}

#[test]
fn a_peer_cannot_join_under_a_key_that_it_does_not_have() {
    let mut wire = Wire::of(&[None]);
    let impostor = wire.start(key(7), 1, None);
    wire.nodes.push(impostor);
    wire.run(3000);
    assert_eq!(wire.nodes[0].events, []);
    wire.nodes[1] = wire.start(key(7), 7, None);
    wire.run(1000);
    assert!(matches!(wire.nodes[0].events[..], [NetEvent::Joined { peer, .. }] if peer == key(7)));
}

#[test]
fn no_changed_or_cut_packet_is_taken() {
    for secret in [None, Some(1)] {
        for to in [Audience::World, Audience::Peer(key(1))] {
            let mut wire = Wire::of(&[secret; 3]);
            // The second misses the true packets, and gets only spoilt ones.
            let second = wire.nodes.remove(1);
            let packets = wire.say(to, Quality::Unreliable);
            wire.nodes.insert(1, second);
            for packet in &packets {
                for at in 0..packet.len() {
                    let mut spoilt = packet.clone();
                    spoilt[at] ^= 1;
                    wire.hand(0, 1, &spoilt);
                    wire.hand(0, 1, &packet[..at]);
                }
            }
            assert_eq!(wire.nodes[1].events.len(), 2);
            packets.iter().for_each(|packet| wire.hand(0, 1, packet));
            assert_eq!(wire.heard(1), 1);
        }
    }
}

#[test]
fn a_replay_changes_nothing_in_this_run_or_the_next() {
    for secret in [None, Some(1)] {
        let mut wire = Wire::of(&[secret; 3]);
        for quality in [Quality::Ordered, Quality::Reliable, Quality::Latest(1), Quality::Unreliable] {
            wire.say(Audience::World, quality);
            wire.say(Audience::Peer(key(1)), quality);
        }
        let tape = std::mem::take(&mut wire.tape);
        let replay = |wire: &mut Wire| {
            let before = wire.nodes[1].events.len();
            for (from, packet) in &tape {
                wire.hand(*from, 1, packet);
                wire.run(10);
            }
            assert_eq!(wire.nodes[1].events[before..], []);
        };
        assert_eq!(wire.heard(1), 8);
        replay(&mut wire);
        wire.nodes[1] = wire.start(key(1), 1, secret);
        wire.run(5000);
        assert_eq!(wire.nodes[1].events.len(), 2);
        replay(&mut wire);
    }
}

#[test]
fn a_member_past_its_rate_is_refused_until_it_has_paused() {
    let mut wire = Wire::of(&[None; 2]);
    let packet = wire.say(Audience::Peer(key(1)), Quality::Unreliable).remove(0);
    let (now, guard) = (wire.now, &mut wire.nodes[1].guard);
    assert_eq!((0..1_000_000).find_map(|_| guard.open(now, &packet).err()), Some(Refusal::TooFast(key(0))));
    assert!(guard.open(now + ms(100), &packet).is_ok());
}
