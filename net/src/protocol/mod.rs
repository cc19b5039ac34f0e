//! The protocol as a pure state machine.

mod bridging;
mod clock;
mod discovery;
mod groups;
mod membership;
mod reception;
mod report;
mod routing;
mod transmit;
mod upkeep;

use std::collections::{BTreeMap, VecDeque};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use goal_low::PeerId;
use orbi_proc::NetEvent;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::bridging::Bridging;
pub(crate) use self::bridging::Standing;
use self::clock::Clock;
use self::discovery::Discovery;
pub(crate) use self::discovery::somebody_at;
use self::groups::Groups;
use self::report::Traffic;
use crate::agenda::{Agenda, Task};
use crate::channel::Channel;
use crate::events::Events;
use crate::limits::{BULK_BACKLOG, LAGGARD_BACKLOG, LINGER, SEND_BACKLOG};
use crate::link::Link;
use crate::send::{Lane, Load};
use crate::wire::{LaneId, Origin, Roll, Tag};
use crate::world;

/// The address of every peer that is beyond a link. Its tag finds it there.
pub(crate) const FAR: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::UNSPECIFIED), 0);

#[derive(Clone, Debug)]
pub struct Config {
    pub world: String,
    pub peer: PeerId,
    /// What others call this peer. They see its first 255 bytes.
    pub name: String,
    /// Must differ at each start of the peer. It need not rise.
    pub nonce: u64,
    pub seed: u64,
}

impl Config {
    /// As the others' `Joined` will give it. No other peer can have the same.
    pub fn session(&self) -> u64 {
        self.origin().tag.0
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin { world: world::hash_of(&self.world), tag: Tag::of(self.peer, self.nonce) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// A multicast address: for each peer that [`Protocol::listens_to`] it.
    Group(Ipv4Addr),
    /// Every peer on the subnet, even where multicast is lost.
    Broadcast,
    /// An address that a packet came from, here or at a member.
    Unicast(SocketAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transmit {
    pub to: Destination,
    pub bytes: Vec<u8>,
    /// The process that a unicast is for, unless it is a stranger.
    pub(crate) receiver: Option<Tag>,
    /// Whether somebody beyond a link may want it.
    pub(crate) goes_far: bool,
}

impl Transmit {
    pub(crate) fn new(to: Destination, bytes: Vec<u8>) -> Self {
        Self { to, bytes, receiver: None, goes_far: to == Destination::Unicast(FAR) }
    }

    fn to_process(tag: Tag, address: SocketAddr, bytes: Vec<u8>) -> Self {
        Self { receiver: Some(tag), ..Self::new(Destination::Unicast(address), bytes) }
    }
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
    roll: Roll,
    /// The world's, one for each member, and the open groups'.
    lanes: BTreeMap<LaneId, Lane>,
    last_lane: LaneId,
    last_serial: u64,
    load: Load,
    groups: Groups,
    bridging: Bridging,
    discovery: Discovery,
    agenda: Agenda,
    events: Events,
    traffic_in: Traffic,
    traffic_out: Traffic,
}

enum Phase {
    Present,
    Leaving { until: Duration },
    Gone { goodbyes: VecDeque<Transmit> },
}

impl Protocol {
    pub fn new(config: Config, now: Duration) -> Self {
        let origin = config.origin();
        let address = world::group_of(&config.world);
        let seed = xxh3_64_with_seed(&origin.tag.0.to_le_bytes(), config.seed);
        Self {
            origin,
            clock: Clock::new(now),
            phase: Phase::Present,
            links: BTreeMap::new(),
            members: BTreeMap::new(),
            // A random base keeps out packets meant for an earlier process at this address.
            last_epoch: seed >> 1,
            roll: Roll::default(),
            lanes: [(LaneId::WORLD, Lane::new(LaneId::WORLD, Some(address)))].into(),
            last_lane: LaneId::WORLD,
            last_serial: 0,
            load: Load::default(),
            groups: Groups::new(address),
            bridging: Bridging::default(),
            discovery: Discovery::new(now, seed),
            agenda: Agenda::default(),
            events: Events::default(),
            traffic_in: Traffic::default(),
            traffic_out: Traffic::default(),
            config,
        }
    }

    /// May be called early or more often than asked.
    pub fn handle_timeout(&mut self, now: Duration) {
        let now = self.clock.advance(now);
        if matches!(self.phase, Phase::Gone { .. }) {
            return;
        }
        if self.run_discovery_timers(now) {
            self.sweep_groups(now);
            // A member's address may have changed between near and far.
            self.bridging.is_stale = true;
        }
        for task in self.agenda.due(now) {
            match task {
                Task::Link(tag) => self.run_link_timers(now, tag),
                Task::Lane(lane) => self.run_lane_timers(now, lane),
            }
        }
        if matches!(self.phase, Phase::Leaving { until } if until <= now) {
            self.say_goodbye();
        }
    }

    /// False while too much is unacknowledged. Room returns, if need be by dropping who holds it up.
    pub fn has_room(&self) -> bool {
        self.excess() == 0
    }

    /// Events may be left here for as long as the kernel is busy: their senders are slowed down.
    pub fn poll_event(&mut self) -> Option<NetEvent> {
        loop {
            let (now, (event, receipt)) = (self.clock.now(), self.events.pop()?);
            if let Some(receipt) = receipt
                && let Some(inbox) = self.channel_mut(receipt.tag).and_then(|channel| channel.inbox.as_mut())
            {
                inbox.credit(now, receipt);
                self.review_link(now, receipt.tag);
            }
            if event.is_some() {
                return event;
            }
        }
    }

    /// Keeps a member's messages here, which slows it alone, or lets them through again.
    pub fn withhold(&mut self, peer: PeerId, is_withheld: bool) {
        self.events.withhold(peer, is_withheld && self.members.contains_key(&peer));
    }

    pub(crate) fn knows(&self, tag: Tag) -> bool {
        self.links.contains_key(&tag)
    }

    /// Something that the user should know.
    pub fn poll_notice(&mut self) -> Option<String> {
        self.events.pop_notice()
    }

    /// The members, with this peer.
    pub(crate) fn head_count(&self) -> usize {
        self.members.len() + 1
    }

    /// When to call [`Self::handle_timeout`]. `None` only after the goodbye.
    pub fn poll_timeout(&self) -> Option<Duration> {
        let own = match self.phase {
            Phase::Present => self.discovery.deadline(),
            Phase::Leaving { until } => self.discovery.deadline().min(until),
            Phase::Gone { .. } => return None,
        };
        Some(self.clock.to_caller(self.agenda.deadline().map_or(own, |at| at.min(own)).max(self.clock.now())))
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

    /// The unacknowledged weight beyond what there is room for.
    pub(crate) fn excess(&self) -> u64 {
        let Load { live, bulk, lagging } = self.load;
        // Going on without a member that lags is for the sake of others.
        let live = if self.members.len() > 1 { live } else { live + lagging };
        live.saturating_sub(SEND_BACKLOG)
            + bulk.saturating_sub(BULK_BACKLOG)
            + lagging.saturating_sub(LAGGARD_BACKLOG)
    }

    fn next_lane(&mut self) -> LaneId {
        self.last_lane.0 += 1;
        self.last_lane
    }

    fn channel(&self, tag: Tag) -> Option<&Channel> {
        self.links.get(&tag)?.channel.as_deref()
    }

    fn channel_mut(&mut self, tag: Tag) -> Option<&mut Channel> {
        self.links.get_mut(&tag)?.channel.as_deref_mut()
    }
}
