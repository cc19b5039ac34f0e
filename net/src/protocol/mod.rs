//! The protocol as a pure state machine.

mod clock;
mod membership;
mod transmit;

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use goal_low::PeerId;
use orbi_proc::{Audience, NetEvent, Quality, Route};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::clock::Clock;
use self::transmit::Agenda;
use crate::channel::Channel;
use crate::events::Events;
use crate::limits::{FIRST_RETRY, HEARTBEAT, LINGER, MAX_MESSAGE, MAX_UNRELIABLE, SEND_BACKLOG};
use crate::link::Link;
use crate::stream::Outbound;
use crate::wire::{self, Chunk, Origin, Packet, Reject, StreamId, Tag, VERSION};
use crate::world;

#[derive(Clone, Debug)]
pub struct Config {
    pub world: String,
    pub peer: PeerId,
    /// What others call this peer. They see its first 255 bytes.
    pub name: String,
    /// Must differ at each start of the peer. It need not rise.
    pub session: u64,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A multicast address: for those peers that [`Protocol::listens_to`] it.
    Group(Ipv4Addr),
    /// Every peer on the subnet, even where multicast is lost.
    Broadcast,
    /// An address that a packet came from.
    Unicast(SocketAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transmit {
    pub to: Destination,
    pub bytes: Vec<u8>,
}

/// One peer's end of a world's network.
///
/// After any input, drain [`poll_event`](Self::poll_event) as far as the kernel has room and
/// [`poll_notice`](Self::poll_notice), then [`poll_transmit`](Self::poll_transmit), and then ask
/// [`poll_timeout`](Self::poll_timeout). Sleeping well past that time counts as having been suspended.
pub struct Protocol {
    config: Config,
    origin: Origin,
    clock: Clock,
    phase: Phase,
    links: BTreeMap<Tag, Link>,
    /// The links that have a channel.
    members: BTreeMap<PeerId, Tag>,
    last_epoch: u64,
    group: Group,
    agenda: Agenda,
    events: Events,
    has_noticed_version: bool,
    traffic_in: Traffic,
    traffic_out: Traffic,
}

enum Phase {
    Present,
    Leaving { until: Duration },
    Gone { goodbyes: VecDeque<Transmit> },
}

/// What this peer multicasts.
struct Group {
    stream: Outbound,
    /// The lowest of the members' windows.
    limit: u64,
    /// The stream has moved since its followers' timers were set.
    has_moved: bool,
    next_number: u64,
    heartbeat_due: bool,
    heartbeat_at: Duration,
    heartbeat_pause: Duration,
}

#[derive(Default)]
struct Traffic {
    packets: u64,
    bytes: u64,
}

impl Traffic {
    fn count(&mut self, packet: &[u8]) {
        self.packets += 1;
        self.bytes += packet.len() as u64;
    }
}

impl Protocol {
    pub fn new(config: Config, now: Duration) -> Self {
        let tag = Tag::of(config.peer, config.session);
        Self {
            origin: Origin { world: world::hash_of(&config.world), tag },
            clock: Clock::new(now),
            phase: Phase::Present,
            links: BTreeMap::new(),
            members: BTreeMap::new(),
            // A random base keeps out packets meant for an earlier process at this address.
            last_epoch: xxh3_64_with_seed(&tag.0.to_le_bytes(), config.seed) >> 1,
            group: Group {
                stream: Outbound::new(StreamId::WORLD),
                limit: u64::MAX,
                has_moved: false,
                next_number: 0,
                heartbeat_due: true,
                heartbeat_at: now + FIRST_RETRY,
                heartbeat_pause: FIRST_RETRY,
            },
            agenda: Agenda::default(),
            events: Events::default(),
            has_noticed_version: false,
            traffic_in: Traffic::default(),
            traffic_out: Traffic::default(),
            config,
        }
    }

    /// Takes any bytes at all, our own packets included. `source` is where their sender can be reached.
    pub fn handle_packet(&mut self, now: Duration, source: SocketAddr, bytes: &[u8]) {
        let now = self.clock.advance(now);
        let (from, packet) = match wire::decode(self.origin.world, bytes) {
            Ok((from, _)) if from == self.origin.tag || matches!(self.phase, Phase::Gone { .. }) => return,
            Ok(decoded) => decoded,
            Err(Reject::Foreign) => return,
            Err(Reject::Version(version)) => return self.notice_version(source, version),
        };
        self.traffic_in.count(bytes);
        match packet {
            Packet::Group { number, chunks } => self.handle_chunks(now, source, from, None, number, chunks),
            Packet::Link { epoch, number, chunks } => {
                self.handle_chunks(now, source, from, Some(epoch), number, chunks);
            }
            Packet::Hello(hello) => self.handle_hello(now, source, from, &hello),
            Packet::Goodbye => self.forget(from),
        }
        self.review(now, from);
    }

    /// May be called early or more often than asked.
    pub fn handle_timeout(&mut self, now: Duration) {
        let now = self.clock.advance(now);
        if self.group.heartbeat_at <= now {
            self.group.heartbeat_pause = HEARTBEAT.min(2 * self.group.heartbeat_pause);
            self.group.heartbeat_at = now + self.group.heartbeat_pause;
            self.group.heartbeat_due = true;
        }
        if self.agenda.deadline().is_some_and(|at| at <= now) {
            self.run_link_timers(now);
        }
        if matches!(self.phase, Phase::Leaving { until } if until <= now) {
            self.say_goodbye();
        }
    }

    /// Queues a message for those of `to` who are members now. One beyond its quality's limit of size is
    /// dropped with a notice. No other is refused: the caller keeps the bound, by [`Self::has_room`].
    pub fn send(&mut self, now: Duration, route: Route, payload: Vec<u8>) {
        let Route { to, quality, .. } = route;
        let now = self.clock.advance(now);
        let (kind, limit) = match quality {
            Quality::Reliable | Quality::Ordered => ("a reliable", MAX_MESSAGE),
            Quality::Unreliable | Quality::Latest(_) => ("an unreliable", MAX_UNRELIABLE),
        };
        if payload.len() > limit {
            let size = payload.len();
            return self
                .events
                .notice(format!("{kind} message of {size} bytes was not sent: the limit is {limit}"));
        }
        let peers = match to {
            Audience::World if quality == Quality::Unreliable && !self.members.is_empty() => {
                self.group.stream.push(quality, payload);
                self.group.has_moved = true;
                return;
            }
            Audience::World => self.members.keys().copied().collect(),
            Audience::Peer(peer) => vec![peer],
            Audience::Group(peers) => peers.to_vec(),
        };
        for peer in peers {
            if let Some(&tag) = self.members.get(&peer)
                && let Some(channel) = self.channel_mut(tag)
            {
                channel.send(quality, payload.clone());
                self.review(now, tag);
            }
        }
    }

    /// Whether what is multicast to `group` should be handed to this peer.
    pub fn listens_to(&self, group: Ipv4Addr) -> bool {
        group == world::group_of(&self.config.world)
    }

    /// False while too much is unacknowledged. Room returns, if need be by dropping who holds it up.
    pub fn has_room(&self) -> bool {
        self.backlog() < SEND_BACKLOG
    }

    /// Events may be left here for as long as the kernel is busy: their senders are slowed down.
    pub fn poll_event(&mut self) -> Option<NetEvent> {
        let (event, receipt) = self.events.pop()?;
        if let (NetEvent::Message { payload, .. }, Some(receipt)) = (&event, receipt)
            && let Some(channel) = self.channel_mut(receipt.tag)
        {
            channel.credit(receipt, payload);
            self.review(self.clock.now(), receipt.tag);
        }
        Some(event)
    }

    /// Something that the user should know.
    pub fn poll_notice(&mut self) -> Option<String> {
        self.events.pop_notice()
    }

    /// When to call [`Self::handle_timeout`]. `None` only after the goodbye.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let own = match self.phase {
            Phase::Present => self.group.heartbeat_at,
            Phase::Leaving { until } => self.group.heartbeat_at.min(until),
            Phase::Gone { .. } => return None,
        };
        Some(self.clock.to_caller(self.agenda.deadline().map_or(own, |at| at.min(own))))
    }

    /// Says goodbye once all is acknowledged, or after 0.7 s. Keep driving it until [`Self::has_left`].
    pub fn leave(&mut self, now: Duration) {
        let now = self.clock.advance(now);
        if matches!(self.phase, Phase::Present) {
            self.phase = Phase::Leaving { until: now + LINGER };
        }
    }

    /// True once the last goodbye has been polled.
    pub fn has_left(&self) -> bool {
        matches!(&self.phase, Phase::Gone { goodbyes } if goodbyes.is_empty())
    }

    /// Queues a [`NetEvent::Report`]: two lines of totals, and one for each member.
    pub fn report(&mut self) {
        let (sent, received) = (&self.traffic_out, &self.traffic_in);
        let mut lines = vec![
            format!(
                "world {:?}: {} other member(s), {} B waiting to be acknowledged, {} event(s) waiting to be read",
                self.config.world,
                self.members.len(),
                self.backlog(),
                self.events.len()
            ),
            format!(
                "sent {} packets ({} B), received {} packets ({} B)",
                sent.packets, sent.bytes, received.packets, received.bytes
            ),
        ];
        lines.extend(self.members.values().filter_map(|tag| {
            let link = self.links.get(tag)?;
            let channel = link.channel.as_ref()?;
            let state = channel.describe(&self.group.stream);
            Some(format!("{:?} ({:?}) at {}: {state}", channel.name, channel.peer, link.address))
        }));
        self.events.report(lines);
    }

    /// A packet that was sent to the group has no `epoch`.
    fn handle_chunks(
        &mut self,
        now: Duration,
        source: SocketAddr,
        from: Tag,
        epoch: Option<u64>,
        number: u64,
        chunks: Vec<Chunk>,
    ) {
        let Some(link) = self.links.get_mut(&from) else { return self.meet(now, source, from) };
        let is_new = link.channel.as_mut().is_none_or(|channel| channel.admit(epoch, number));
        link.hear(now, source, is_new);
        let Some(channel) = link.channel.as_mut().filter(|_| is_new) else { return };
        let progress =
            |channel: &Channel| (channel.world_follower.received(), channel.world_follower.limit());
        let before = progress(channel);
        let handled = chunks
            .into_iter()
            .try_for_each(|chunk| channel.handle_chunk(now, chunk, &self.group.stream, &mut self.events));
        if handled.is_err() {
            self.evict(now, from);
        } else if progress(channel) != before {
            self.settle_group();
        }
    }

    fn notice_version(&mut self, source: SocketAddr, version: u8) {
        if !std::mem::replace(&mut self.has_noticed_version, true) {
            self.events.notice(format!(
                "a peer at {} speaks version {version} of orbi's protocol and this one speaks version \
                 {VERSION}, so they cannot meet: update the older one",
                source.ip()
            ));
        }
    }

    fn backlog(&self) -> usize {
        self.group.stream.backlog() + self.channels().map(|channel| channel.pair().backlog()).sum::<usize>()
    }

    fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.links.values().filter_map(|link| link.channel.as_deref())
    }

    fn channel_mut(&mut self, tag: Tag) -> Option<&mut Channel> {
        self.links.get_mut(&tag)?.channel.as_deref_mut()
    }
}
