//! Peers on a faulty network in virtual time. Every run checks the order that `NetEvent` promises.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use goal_low::PeerId;
use orbi_net::{Config, Destination, MAX_PACKET, Protocol, Transmit};
use orbi_proc::{Audience, NetEvent, Priority, Quality, Route};

pub(crate) const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub(crate) fn key(index: usize) -> PeerId {
    PeerId([index as u8; 32])
}

pub(crate) fn group(indices: impl IntoIterator<Item = usize>) -> Audience {
    Audience::Group(indices.into_iter().map(key).collect())
}

pub(crate) fn address(index: usize) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], 1000 + index as u16))
}

/// Bytes that show any shift or swap.
pub(crate) fn payload(number: usize, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(number as u64).fill(&mut bytes);
    bytes
}

#[derive(Clone, Copy)]
pub(crate) struct Faults {
    pub(crate) loss: f64,
    pub(crate) duplication: f64,
    pub(crate) delay: Duration,
    pub(crate) jitter: Duration,
    pub(crate) has_multicast: bool,
    /// Each sender's link carries this many bytes a second, and queues 20 ms of them.
    pub(crate) bottleneck: Option<f64>,
}

pub(crate) const CLEAN: Faults = Faults {
    loss: 0.0,
    duplication: 0.0,
    delay: ms(1),
    jitter: ms(0),
    has_multicast: true,
    bottleneck: None,
};
pub(crate) const ROUGH: Faults = Faults { loss: 0.4, duplication: 0.1, jitter: ms(5), ..CLEAN };

pub(crate) struct Node {
    pub(crate) protocol: Protocol,
    /// False while crashed or suspended: packets for it are lost.
    pub(crate) is_running: bool,
    /// False while its kernel takes no events.
    pub(crate) is_reading: bool,
    pub(crate) members: BTreeSet<PeerId>,
    pub(crate) events: Vec<NetEvent>,
    pub(crate) notices: Vec<String>,
    pub(crate) sent_packets: usize,
    pub(crate) sent_bytes: usize,
    pub(crate) unicast_bytes: usize,
    pub(crate) received_bytes: usize,
    /// On top of the cluster's loss, for what is multicast to it.
    pub(crate) multicast_loss: f64,
    pub(crate) hears_broadcast: bool,
    link_free_at: Duration,
    timer: Option<Duration>,
}

impl Node {
    pub(crate) fn messages_from(&self, peer: PeerId) -> Vec<&[u8]> {
        let messages = self.events.iter().filter_map(|event| match event {
            NetEvent::Message { from, payload } if *from == peer => Some(&payload[..]),
            _ => None,
        });
        messages.collect()
    }

    /// A `J` for each time that `of` joined, and an `L` for each time that it left.
    pub(crate) fn history(&self, of: PeerId) -> String {
        let letters = self.events.iter().filter_map(|event| match event {
            NetEvent::Joined { peer, .. } if *peer == of => Some('J'),
            NetEvent::Left { peer } if *peer == of => Some('L'),
            _ => None,
        });
        letters.collect()
    }

    pub(crate) fn report(&mut self) -> Vec<String> {
        self.protocol.report();
        self.read();
        match self.events.pop() {
            Some(NetEvent::Report(lines)) => lines,
            _ => panic!("no report"),
        }
    }

    fn read(&mut self) {
        self.notices.extend(std::iter::from_fn(|| self.protocol.poll_notice()));
        while self.is_reading
            && let Some(event) = self.protocol.poll_event()
        {
            match &event {
                NetEvent::Joined { peer, .. } => assert!(self.members.insert(*peer), "joined twice"),
                NetEvent::Left { peer } => assert!(self.members.remove(peer), "left without joining"),
                NetEvent::Message { from, .. } => assert!(self.members.contains(from), "from no member"),
                NetEvent::Report(_) => {}
            }
            self.events.push(event);
        }
    }
}

pub(crate) struct Cluster {
    pub(crate) now: Duration,
    pub(crate) rng: fastrand::Rng,
    pub(crate) faults: Faults,
    pub(crate) nodes: Vec<Node>,
    /// (from, to): nothing passes that way.
    pub(crate) cuts: BTreeSet<(usize, usize)>,
    /// If present, it gets every packet with its sender.
    pub(crate) tape: Option<Vec<(usize, Vec<u8>)>>,
    /// (from, to, bytes), by arrival and then by departure.
    flying: BTreeMap<(Duration, u64), (usize, usize, Vec<u8>)>,
    departures: u64,
    timers: BTreeSet<(Duration, usize)>,
}

impl Cluster {
    pub(crate) fn new(seed: u64, faults: Faults) -> Self {
        // The harness shows this only when the test fails.
        println!("seed {seed}");
        let (now, nodes, cuts, tape, flying, departures, timers) = Default::default();
        Self {
            now,
            rng: fastrand::Rng::with_seed(seed),
            faults,
            nodes,
            cuts,
            tape,
            flying,
            departures,
            timers,
        }
    }

    /// `count` peers that have all met, with nothing on the way.
    pub(crate) fn joined(seed: u64, faults: Faults, count: usize) -> Self {
        let mut cluster = Self::new(seed, faults);
        for index in 0..count {
            cluster.start("meadow", key(index));
        }
        cluster.expect(ms(10_000), "all meet", Self::have_all_met);
        cluster.run_for(ms(1000));
        cluster
    }

    pub(crate) fn have_all_met(&self) -> bool {
        self.nodes.iter().all(|node| node.members.len() == self.nodes.len() - 1)
    }

    pub(crate) fn start(&mut self, world: &str, peer: PeerId) -> usize {
        let name = format!("peer {}", peer.0[0]);
        let config = Config { world: world.into(), peer, name, nonce: self.rng.u64(..), seed: 0 };
        let protocol = Protocol::new(config, self.now);
        let (members, events, notices, sent_packets, sent_bytes) = Default::default();
        let (is_running, is_reading) = (true, true);
        self.nodes.push(Node {
            protocol,
            is_running,
            is_reading,
            members,
            events,
            notices,
            sent_packets,
            sent_bytes,
            unicast_bytes: 0,
            received_bytes: 0,
            multicast_loss: 0.0,
            hears_broadcast: true,
            link_free_at: self.now,
            timer: None,
        });
        self.nodes.len() - 1
    }

    /// Kills a peer and starts it again at the same address.
    pub(crate) fn restart(&mut self, index: usize) {
        self.start("meadow", key(index));
        self.nodes.swap_remove(index);
    }

    pub(crate) fn send(&mut self, from: usize, to: Audience, quality: Quality, payload: Vec<u8>) {
        self.send_at(from, Priority::Normal, to, quality, payload);
    }

    pub(crate) fn send_at(
        &mut self,
        from: usize,
        priority: Priority,
        to: Audience,
        quality: Quality,
        payload: Vec<u8>,
    ) {
        self.nodes[from].protocol.send(self.now, Route { to, quality, priority }, payload);
    }

    pub(crate) fn run_for(&mut self, time: Duration) {
        self.run_until(time, |_| false);
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, within: Duration, what: &str, holds: impl Fn(&Self) -> bool) {
        assert!(self.run_until(within, holds), "not within {within:?}: {what}");
    }

    fn run_until(&mut self, time: Duration, holds: impl Fn(&Self) -> bool) -> bool {
        let end = self.now + time;
        self.timers.clear();
        (0..self.nodes.len()).for_each(|index| self.drain(index));
        while !holds(self) {
            let (timer_at, sleeper) = self.timers.first().copied().unwrap_or((Duration::MAX, 0));
            if let Some(packet) = self.flying.first_entry().filter(|first| first.key().0 <= timer_at.min(end))
            {
                let ((at, _), (from, to, bytes)) = packet.remove_entry();
                self.now = at;
                if self.nodes[to].is_running {
                    self.nodes[to].received_bytes += bytes.len();
                    self.nodes[to].protocol.handle_packet(at, address(from), &bytes);
                    self.drain(to);
                }
            } else if timer_at <= end {
                self.now = self.now.max(timer_at);
                self.nodes[sleeper].protocol.handle_timeout(self.now);
                self.drain(sleeper);
                assert!(
                    self.nodes[sleeper].protocol.poll_timeout().is_none_or(|at| at > self.now),
                    "it spins"
                );
            } else {
                self.now = end;
                return false;
            }
        }
        true
    }

    fn drain(&mut self, from: usize) {
        if !self.nodes[from].is_running {
            return;
        }
        self.nodes[from].read();
        while let Some(transmit) = self.nodes[from].protocol.poll_transmit(self.now) {
            assert!(transmit.bytes.len() <= MAX_PACKET);
            self.carry(from, &transmit);
            if let Some(tape) = &mut self.tape {
                tape.push((from, transmit.bytes));
            }
        }
        let node = &mut self.nodes[from];
        if let Some(at) = std::mem::replace(&mut node.timer, node.protocol.poll_timeout()) {
            self.timers.remove(&(at, from));
        }
        self.timers.extend(node.timer.map(|at| (at, from)));
    }

    fn carry(&mut self, from: usize, Transmit { to, bytes, .. }: &Transmit) {
        let node = &mut self.nodes[from];
        node.sent_packets += 1;
        node.sent_bytes += bytes.len();
        node.link_free_at = node.link_free_at.max(self.now);
        if let Some(rate) = self.faults.bottleneck {
            if node.link_free_at > self.now + ms(20) {
                return;
            }
            node.link_free_at += Duration::from_secs_f64(bytes.len() as f64 / rate);
        }
        let receivers = match to {
            Destination::Unicast(to) => {
                node.unicast_bytes += bytes.len();
                let index = usize::from(to.port().wrapping_sub(1000));
                index..self.nodes.len().min(index + 1)
            }
            _ => 0..self.nodes.len(),
        };
        for index in receivers {
            let node = &self.nodes[index];
            let is_heard = match *to {
                Destination::Group(group) => {
                    self.faults.has_multicast
                        && node.protocol.listens_to(group)
                        && self.rng.f64() >= node.multicast_loss
                }
                Destination::Broadcast => node.hears_broadcast,
                Destination::Unicast(_) => true,
            };
            if is_heard && !self.cuts.contains(&(from, index)) {
                self.launch(from, index, bytes);
            }
        }
    }

    fn launch(&mut self, from: usize, to: usize, bytes: &[u8]) {
        for _ in 0..1 + usize::from(self.rng.f64() < self.faults.duplication) {
            if self.rng.f64() >= self.faults.loss {
                let at = self.nodes[from].link_free_at
                    + self.faults.delay
                    + self.faults.jitter.mul_f64(self.rng.f64());
                self.departures += 1;
                self.flying.insert((at, self.departures), (from, to, bytes.to_vec()));
            }
        }
    }
}
