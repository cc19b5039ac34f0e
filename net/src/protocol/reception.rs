//! From a packet to whatever it concerns.

use std::net::SocketAddr;
use std::time::Duration;

use super::{Phase, Protocol};
use crate::receive::{Arrival, Violation};
use crate::wire::{self, Ack, Chunk, Head, LaneId, Packet, Reception, Reject, Roll, StreamId, Tag, Tally};

/// A packet with chunks, as it came.
struct Envelope {
    now: Duration,
    source: SocketAddr,
    from: Tag,
    head: Head,
    size: usize,
    has_cargo: bool,
}

impl Protocol {
    /// Takes any bytes at all, our own packets included. `source` is where their sender can be reached.
    pub fn handle_packet(&mut self, now: Duration, source: SocketAddr, bytes: &[u8]) {
        let now = self.clock.advance(now);
        let (from, packet) = match wire::decode(self.origin.world, bytes) {
            Ok((from, _)) if from == self.origin.tag || matches!(self.phase, Phase::Gone { .. }) => return,
            Ok(decoded) => decoded,
            Err(Reject::Foreign) => return,
            Err(Reject::Version(version)) => return self.handle_other_version(source, version),
        };
        self.traffic_in.count(bytes);
        let envelope = |head, chunks: &[Chunk]| {
            let has_cargo =
                chunks.iter().any(|it| matches!(it, Chunk::Segment { .. } | Chunk::Datagram { .. }));
            Envelope { now, source, from, head, size: bytes.len(), has_cargo }
        };
        let is_member = self.channel(from).is_some();
        let admitted = match packet {
            Packet::Cast { lane, crowd, roll, head, chunks } if is_member => {
                self.admit_cast(&envelope(head, &chunks), lane, crowd, roll).map(|how| (how, chunks))
            }
            Packet::Link { epoch, verdict, departures, head, chunks } if is_member => {
                self.admit_link(&envelope(head, &chunks), epoch, verdict, departures).map(|how| (how, chunks))
            }
            // A beacon has no number, so it is no sign of a member's life.
            Packet::Beacon if is_member => return,
            Packet::Goodbye => return self.forget(now, from),
            Packet::Hello(hello) => {
                self.handle_hello(now, source, from, &hello);
                None
            }
            Packet::Cast { .. } | Packet::Link { .. } | Packet::Beacon => {
                self.meet(now, source, from);
                None
            }
        };
        if let Some((how, chunks)) = admitted
            && chunks.into_iter().try_for_each(|chunk| self.handle_chunk(how, source, from, chunk)).is_err()
        {
            self.evict(now, from);
        }
        self.review_link(now, from);
    }

    /// `None` unless this is the first arrival of a packet that is meant for this membership.
    fn admit_cast(&mut self, packet: &Envelope, lane: LaneId, crowd: usize, roll: Roll) -> Option<Arrival> {
        let link = self.links.get_mut(&packet.from)?;
        let channel = link.channel.as_mut()?;
        if !channel.inbox.as_mut()?.is_on(roll) {
            channel.doubt(packet.now);
            return None;
        }
        let how = Arrival { now: packet.now, crowd, trip: channel.trip.get() };
        let skipped = channel.inbox.as_mut()?.admit(how, lane, packet.head, packet.size, packet.has_cargo);
        if let Some(skipped) = skipped {
            channel.hearing.note_cast(packet.now, skipped, !packet.has_cargo);
        }
        link.hear(packet.now, packet.source, skipped.is_some());
        skipped.map(|_| how)
    }

    fn admit_link(
        &mut self,
        packet: &Envelope,
        epoch: u64,
        verdict: Reception,
        departures: u16,
    ) -> Option<Arrival> {
        let link = self.links.get_mut(&packet.from).filter(|link| link.epoch == epoch)?;
        let skipped = link.channel.as_mut()?.meter.admit(packet.now, packet.head, packet.size);
        link.hear(packet.now, packet.source, skipped.is_some());
        let (channel, skipped) = (link.channel.as_mut()?, skipped?);
        channel.inbox.iter_mut().for_each(|inbox| inbox.note_departures(departures));
        channel.hearing.note_link(skipped);
        channel.is_tally_owed |= packet.has_cargo;
        channel.is_tally_due |= packet.has_cargo && channel.meter.is_tally_due(1);
        let how = Arrival { now: packet.now, crowd: 1, trip: channel.trip.get() };
        if skipped >= 0 && std::mem::replace(&mut channel.reception, verdict).is_poor != verdict.is_poor {
            for lane in self.lanes_of(packet.from) {
                self.reseat(packet.now, lane, packet.from, |seat| seat.hears_poorly = verdict.is_poor);
            }
        }
        Some(how)
    }

    fn handle_chunk(
        &mut self,
        how: Arrival,
        source: SocketAddr,
        from: Tag,
        chunk: Chunk,
    ) -> Result<(), Violation> {
        let channel = self.links.get_mut(&from).and_then(|link| link.channel.as_mut()).ok_or(Violation)?;
        match (chunk, &mut channel.inbox) {
            (Chunk::Segment { stream, number, pieces }, Some(inbox)) => {
                for control in inbox.handle_segment(how, stream, number, &pieces, &mut self.events)? {
                    self.handle_control(how.now, from, control)?;
                }
            }
            (Chunk::Datagram { stream, number, bytes }, Some(inbox)) => {
                inbox.handle_datagram(stream, number, bytes, &mut self.events);
            }
            (Chunk::Probe { stream, sent }, Some(inbox)) => {
                inbox.handle_probe(how, stream, sent);
                channel.is_tally_owed = true;
            }
            (Chunk::Segment { .. } | Chunk::Datagram { .. } | Chunk::Probe { .. }, None) => {}
            (Chunk::Ping, _) => channel.is_tally_due = true,
            (Chunk::Ack { stream, ack }, _) => self.handle_ack(how.now, from, stream, &ack),
            (Chunk::Tally { lane, tally }, _) => self.handle_tally(how.now, from, lane, tally),
            (Chunk::Introduction { tag, address }, _) => self.handle_introduction(source, tag, address),
        }
        Ok(())
    }

    fn handle_ack(&mut self, now: Duration, from: Tag, stream: StreamId, ack: &Ack) {
        if let Some(channel) = self.links.get_mut(&from).and_then(|link| link.channel.as_mut())
            && let Some(outbound) =
                self.lanes.get_mut(&stream.lane).and_then(|it| it.stream_mut(stream.priority))
        {
            if outbound.handle_ack(now, from, ack, channel.trip.get()) {
                channel.moved_at = now;
            }
            self.review_follower(now, from, stream);
            self.review_lane(now, stream.lane);
        }
    }

    fn handle_tally(&mut self, now: Duration, from: Tag, lane: Option<LaneId>, tally: Tally) {
        let Some(channel) = self.links.get_mut(&from).and_then(|link| link.channel.as_mut()) else { return };
        channel.trip.measure(tally.echoed_stamp.age(now));
        let gauge = match lane {
            None => &mut channel.gauge,
            Some(lane) => match self.lanes.get_mut(&lane).and_then(|lane| lane.seats.get_mut(&from)) {
                Some(seat) if seat.listens() => &mut seat.gauge,
                _ => return,
            },
        };
        channel.rate.handle_tally(now, gauge, tally, channel.trip.get());
    }
}
