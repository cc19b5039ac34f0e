//! Where each packet goes: through the guard, and between the protocol, the site's network and its links.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use super::network::Network;
use crate::limits::{HEARTBEAT, PEER_RATE, READS_PER_TURN, STANDBY};
use crate::protocol::{FAR, somebody_at};
use crate::wire::{self, Builder, Origin, Tag, Topic, Way};
use crate::{Config, Destination, Guard, Protocol, Refusal, Transmit};

/// Links to other sites, which carry a packet to those who listen to its topic. Nothing here may wait.
pub trait Wan: Send {
    /// `wake` is to be called whenever there is something to poll.
    fn on_arrival(&mut self, wake: Box<dyn Fn() + Send + Sync>);

    fn listen_to(&mut self, topics: BTreeSet<Topic>);

    /// Packets may be lost.
    fn put(&mut self, packets: Vec<(Topic, Vec<u8>)>);

    fn poll_packet(&mut self) -> Option<(Topic, Vec<u8>)>;

    fn poll_notice(&mut self) -> Option<String>;

    /// Whether any link is up.
    fn is_up(&self) -> bool;

    /// A line for `:net`.
    fn describe(&self) -> String;
}

pub(super) struct Exchange {
    origin: Origin,
    pub(super) protocol: Protocol,
    pub(super) network: Network,
    guard: Guard,
    pub(super) wan: Option<Box<dyn Wan>>,
    /// What waits for the link, and when this peer next says there that it has one.
    outgoing: Vec<(Topic, Vec<u8>)>,
    announce_at: Duration,
    /// Another bridge of this site leads to the same places, so this peer uses that one.
    standby_until: Duration,
    is_standing_by: bool,
    /// The refusals that the user has been told of, and those that it is yet to be.
    told: BTreeSet<Refusal>,
    notices: Vec<String>,
}

impl Exchange {
    pub(super) fn new(config: Config, guard: Guard, network: Network, wan: Option<Box<dyn Wan>>) -> Self {
        let (origin, mut protocol) = (config.origin(), Protocol::new(config, Duration::ZERO));
        if network.reaches_lan() {
            protocol.use_bridges();
        }
        let (outgoing, announce_at, standby_until, is_standing_by, told, notices) = Default::default();
        Self {
            origin,
            protocol,
            network,
            guard,
            wan,
            outgoing,
            announce_at,
            standby_until,
            is_standing_by,
            told,
            notices,
        }
    }

    /// True if there may be more.
    pub(super) fn receive(&mut self, now: Duration) -> bool {
        let mut datagrams = Vec::new();
        let has_more = self.network.receive(|source, bytes| datagrams.push((source, bytes.to_vec())));
        datagrams.into_iter().for_each(|(source, datagram)| self.take_from_site(now, source, &datagram));
        for _ in 0..READS_PER_TURN {
            let Some((topic, datagram)) = self.wan.as_mut().and_then(|wan| wan.poll_packet()) else {
                return has_more;
            };
            self.take_from_link(now, topic, &datagram);
        }
        true
    }

    fn take_from_site(&mut self, now: Duration, source: SocketAddr, datagram: &[u8]) {
        match self.unwrap(now, source, datagram) {
            Some((Way::Direct, sealed)) => _ = self.take(now, source, sealed),
            Some((Way::Down, sealed)) if self.protocol.bridges().next().is_some() => {
                _ = self.take(now, FAR, sealed)
            }
            Some((Way::Up(topic), sealed)) if self.is_bridge() && self.guard.unlock(sealed).is_ok() => {
                self.outgoing.push((topic, wire::wrap(self.origin.world, Way::Direct, sealed)));
            }
            _ => {}
        }
    }

    fn take_from_link(&mut self, now: Duration, topic: Topic, datagram: &[u8]) {
        let Some((_, sealed)) = self.unwrap(now, FAR, datagram) else { return };
        let (is_ours, to) = match topic {
            Topic::Sites => return self.hear_site(now, sealed),
            Topic::Group(group) => (self.protocol.listens_to(group), Some(Destination::Group(group))),
            Topic::Session(tag) => {
                (tag == self.origin.tag.0, self.protocol.address_of(Tag(tag)).map(Destination::Unicast))
            }
        };
        let is_taken = is_ours && self.take(now, FAR, sealed).is_some();
        if let Some(to) = to.filter(|_| self.protocol.is_wanted_by_wards(topic))
            && (is_taken || self.guard.unlock(sealed).is_ok())
        {
            self.network.send(to, &wire::wrap(self.origin.world, Way::Down, sealed));
        }
    }

    fn hear_site(&mut self, now: Duration, sealed: &[u8]) {
        let packet = self.take(now, FAR, sealed).unwrap_or_default();
        if let Ok((tag, _)) = wire::decode(self.origin.world, &packet)
            && self.protocol.bridges().any(|(bridge, _)| bridge == tag && tag < self.origin.tag)
        {
            self.standby_until = now + STANDBY;
        }
    }

    fn unwrap<'a>(
        &mut self,
        now: Duration,
        source: SocketAddr,
        datagram: &'a [u8],
    ) -> Option<(Way, &'a [u8])> {
        let unwrapped = wire::unwrap(self.origin.world, datagram);
        if let Err(wire::Reject::Version(_)) = unwrapped {
            self.protocol.handle_packet(now, source, datagram);
        }
        unwrapped.ok()
    }

    fn take(&mut self, now: Duration, source: SocketAddr, sealed: &[u8]) -> Option<Vec<u8>> {
        let packet = self.guard.open(now, sealed).map_err(|refusal| self.tell(refusal, source)).ok()?;
        self.protocol.handle_packet(now, source, &packet);
        Some(packet)
    }

    fn tell(&mut self, refusal: Refusal, source: SocketAddr) {
        if refusal == Refusal::Unsound || !self.told.insert(refusal) {
            return;
        }
        let why = match refusal {
            Refusal::NeedsKey => {
                "is in a private world of this name: to join it, get its key and pass --key FILE".into()
            }
            Refusal::LacksKey => {
                "is in a world of this name with no key, and is kept out of this private one".into()
            }
            Refusal::TooFast(_) => {
                format!("sends over {} MiB a second; the rest is dropped", PEER_RATE as u64 >> 20)
            }
            _ => {
                "has a different key for this world, so they cannot meet: one of the two has the wrong --key"
                    .into()
            }
        };
        self.notices.push(format!("{} {why}", somebody_at(source)));
    }

    fn is_bridge(&self) -> bool {
        self.network.reaches_lan() && !self.is_standing_by && self.wan.as_ref().is_some_and(|wan| wan.is_up())
    }

    /// Brings what is listened to up to date. It comes before sending, so that no answer passes it.
    pub(super) fn tend(&mut self, now: Duration) {
        if let Some(groups) = self.protocol.poll_groups() {
            self.network.listen_to(groups);
        }
        while let Some(group) = self.network.poll_refused_group() {
            self.protocol.cannot_listen_to(group);
        }
        let (was_standing_by, has_bridge) = (self.is_standing_by, self.protocol.bridges().next().is_some());
        self.is_standing_by = now < self.standby_until && has_bridge;
        self.protocol.set_bridge(self.is_bridge());
        let topics = self.protocol.poll_topics();
        let Some(wan) = &mut self.wan else { return };
        if let Some(topics) = topics.or((self.is_standing_by && !was_standing_by).then(BTreeSet::new)) {
            wan.listen_to(
                topics.into_iter().filter(|_| !self.is_standing_by).chain([Topic::Sites]).collect(),
            );
        }
        if self.announce_at <= now && !self.protocol.has_left() {
            self.announce_at = now + HEARTBEAT / 2;
            self.send(vec![Transmit::new(Destination::Unicast(FAR), Builder::beacon(self.origin))]);
        }
    }

    pub(super) fn forget_strangers(&mut self) {
        self.guard.retain(|tag| self.protocol.knows(tag));
    }

    pub(super) fn send(&mut self, mut transmits: Vec<Transmit>) {
        self.guard.seal(&mut transmits);
        let world = self.origin.world;
        for Transmit { to, bytes, receiver, goes_far } in transmits {
            let direct = wire::wrap(world, Way::Direct, &bytes);
            if to != Destination::Unicast(FAR) {
                self.network.send(to, &direct);
            }
            let topic = match to {
                _ if !goes_far => continue,
                Destination::Group(group) => Topic::Group(group),
                _ => receiver.map_or(Topic::Sites, Topic::from),
            };
            for (_, bridge) in self.protocol.bridges().filter(|_| topic != Topic::Sites) {
                self.network.send(Destination::Unicast(bridge), &wire::wrap(world, Way::Up(topic), &bytes));
            }
            if self.wan.is_some() && (!self.is_standing_by || topic == Topic::Sites) {
                self.outgoing.push((topic, direct));
            }
        }
        if let Some(wan) = self.wan.as_mut().filter(|_| !self.outgoing.is_empty()) {
            wan.put(std::mem::take(&mut self.outgoing));
        }
    }

    pub(super) fn poll_notice(&mut self) -> Option<String> {
        let notice = self.notices.pop().or_else(|| self.wan.as_mut()?.poll_notice());
        notice.or_else(|| self.network.poll_notice()).or_else(|| self.protocol.poll_notice())
    }

    /// Lines for `:net`.
    pub(super) fn describe(&self) -> impl Iterator<Item = String> {
        let privacy = if self.guard.is_private() { ", private" } else { "" };
        let role = match () {
            () if self.is_bridge() => "; the bridge of this site",
            () if self.is_standing_by => "; standing by for another bridge",
            () => "",
        };
        let links = self.wan.iter().map(move |wan| wan.describe() + role);
        let bridges = self.protocol.bridges().map(|(_, address)| format!("bridged by {address}"));
        [self.network.describe() + privacy].into_iter().chain(links).chain(bridges)
    }
}
