//! The streams between this peer and one member. A channel lasts from `Joined` to `Left`.

use std::iter;
use std::time::Duration;

use goal_low::PeerId;
use orbi_proc::Quality;

use crate::events::{Events, Receipt};
use crate::replay::Replay;
use crate::stream::{Follower, Inbound, Outbound, Oversized, RoundTrip};
use crate::wire::{Builder, Chunk, Origin, Start, StreamId, Tag};

pub(crate) struct Channel {
    pub(crate) peer: PeerId,
    pub(crate) name: String,
    tag: Tag,
    epoch: u64,
    their_epoch: u64,
    /// Where our multicast began for this member.
    pub(crate) start: Start,
    next_number: u64,
    round_trip: RoundTrip,
    pair: Outbound,
    pair_follower: Follower,
    pub(crate) world_follower: Follower,
    from_link: Reception,
    /// `None` until the member has said where its multicast begins for us.
    from_group: Option<Reception>,
}

/// One of a member's two series of packets, and the stream that it carries.
struct Reception {
    replay: Replay,
    stream: Inbound,
}

impl Reception {
    fn new(id: StreamId, start: Start) -> Self {
        Self { replay: Replay::starting_at(start.number), stream: Inbound::starting_at(id, start.offset) }
    }
}

impl Channel {
    pub(crate) fn new(peer: PeerId, name: String, tag: Tag, epochs: (u64, u64), start: Start) -> Self {
        Self {
            peer,
            name,
            tag,
            epoch: epochs.0,
            their_epoch: epochs.1,
            start,
            next_number: 0,
            round_trip: RoundTrip::default(),
            pair: Outbound::new(StreamId::PAIR),
            pair_follower: Follower::starting_at(0),
            world_follower: Follower::starting_at(start.offset),
            from_link: Reception::new(StreamId::PAIR, Start { offset: 0, number: 0 }),
            from_group: None,
        }
    }

    pub(crate) fn follows_group(&self) -> bool {
        self.from_group.is_some()
    }

    pub(crate) fn follow_group(&mut self, start: Start) {
        self.from_group.get_or_insert_with(|| Reception::new(StreamId::WORLD, start));
    }

    /// Whether this is the first arrival of a packet that is meant for this channel. A packet sent to
    /// the group has no epoch.
    pub(crate) fn admit(&mut self, epoch: Option<u64>, number: u64) -> bool {
        match epoch {
            Some(epoch) => epoch == self.epoch && self.from_link.replay.admit(number),
            None => self.from_group.as_mut().is_some_and(|group| group.replay.admit(number)),
        }
    }

    pub(crate) fn handle_chunk(
        &mut self,
        now: Duration,
        chunk: Chunk,
        world: &Outbound,
        events: &mut Events,
    ) -> Result<(), Oversized> {
        match chunk {
            Chunk::Data { stream, offset, bytes } => {
                let (from, receipt) = (self.peer, Receipt { tag: self.tag, epoch: self.epoch, stream });
                if let Some(inbound) = self.inbound(stream) {
                    inbound
                        .handle_data(now, offset, bytes, |message| events.reliable(from, message, receipt))?;
                }
            }
            Chunk::Datagram { stream, bytes } => {
                if self.inbound(stream).is_some() {
                    events.unreliable(self.peer, bytes);
                }
            }
            Chunk::Probe { stream, probe } => {
                if let Some(inbound) = self.inbound(stream) {
                    inbound.handle_probe(probe);
                }
            }
            Chunk::Ack { stream: StreamId::PAIR, ack } => {
                self.pair_follower.handle_ack(now, ack, &self.pair, &mut self.round_trip);
                self.pair.release(self.pair_follower.received());
            }
            Chunk::Ack { stream: StreamId::WORLD, ack } => {
                self.world_follower.handle_ack(now, ack, world, &mut self.round_trip);
            }
            Chunk::Ack { .. } => {}
        }
        Ok(())
    }

    pub(crate) fn credit(&mut self, receipt: Receipt, message: &[u8]) {
        if receipt.epoch == self.epoch
            && let Some(inbound) = self.inbound(receipt.stream)
        {
            inbound.credit(message);
        }
    }

    pub(crate) fn send(&mut self, quality: Quality, payload: Vec<u8>) {
        self.pair.push(quality, payload);
    }

    pub(crate) fn pair(&self) -> &Outbound {
        &self.pair
    }

    /// Asks for a sign of life.
    pub(crate) fn ping(&mut self) {
        self.pair_follower.probe();
    }

    pub(crate) fn watch(&mut self, now: Duration, world: &Outbound) {
        self.pair_follower.watch(now, &self.pair, self.round_trip);
        self.world_follower.watch(now, world, self.round_trip);
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        let sending = [self.pair_follower.deadline(), self.world_follower.deadline()];
        sending.into_iter().chain(self.inbounds().map(Inbound::deadline)).flatten().min()
    }

    pub(crate) fn has_stalled(&self, now: Duration) -> bool {
        self.pair_follower.has_stalled(now) || self.world_follower.has_stalled(now)
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration) {
        self.pair_follower.handle_timeout(now, self.round_trip);
        self.world_follower.handle_timeout(now, self.round_trip);
        self.inbounds_mut().for_each(|inbound| inbound.handle_timeout(now));
    }

    pub(crate) fn has_output(&self) -> bool {
        self.pair.has_news(self.pair_follower.limit())
            || self.pair_follower.has_output()
            || self.world_follower.has_output()
            || self.inbounds().any(Inbound::has_output)
    }

    pub(crate) fn next_packet(&mut self, now: Duration, origin: Origin, world: &Outbound) -> Option<Vec<u8>> {
        let mut packet = Builder::link(origin, self.their_epoch, self.next_number);
        self.inbounds_mut().for_each(|inbound| inbound.write(&mut packet));
        self.world_follower.write(now, world, &mut packet);
        self.pair_follower.write(now, &self.pair, &mut packet);
        self.pair.write_news(self.pair_follower.limit(), &mut packet);
        packet.has_chunks().then(|| {
            self.next_number += 1;
            packet.finish()
        })
    }

    pub(crate) fn describe(&self, world: &Outbound) -> String {
        let round_trip = self.round_trip.0.map_or(String::new(), |trip| format!("round trip {trip:.1?}, "));
        let unacknowledged = (self.pair.written() - self.pair_follower.received())
            + (world.written() - self.world_follower.received());
        let resent = self.pair_follower.repaired_bytes() + self.world_follower.repaired_bytes();
        format!("{round_trip}{unacknowledged} B unacknowledged, {resent} B resent")
    }

    fn inbound(&mut self, stream: StreamId) -> Option<&mut Inbound> {
        match stream {
            StreamId::PAIR => Some(&mut self.from_link.stream),
            StreamId::WORLD => self.from_group.as_mut().map(|group| &mut group.stream),
            _ => None,
        }
    }

    fn inbounds(&self) -> impl Iterator<Item = &Inbound> {
        iter::once(&self.from_link).chain(&self.from_group).map(|reception| &reception.stream)
    }

    fn inbounds_mut(&mut self) -> impl Iterator<Item = &mut Inbound> {
        iter::once(&mut self.from_link).chain(&mut self.from_group).map(|reception| &mut reception.stream)
    }
}
