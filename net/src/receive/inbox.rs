//! The lanes that one member has open to this peer, and the one order across them.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use goal_low::PeerId;

use super::feedback::Feedback;
use super::inbound::Inbound;
use super::{Meter, Violation};
use crate::events::{Events, Receipt};
use crate::limits::{MAX_FOLLOWED_LANES, MAX_HELD, MESSAGE_OVERHEAD};
use crate::replay::Replay;
use crate::wire::{
    self, Builder, Control, Head, Kind, LaneId, PRIORITIES, Piece, Roll, Start, StreamId, Tag,
};

pub(crate) struct Inbox {
    peer: PeerId,
    tag: Tag,
    epoch: u64,
    /// Messages up to this serial were for others.
    before: u64,
    pair: LaneId,
    /// None of the sender's departures up to this count was ours.
    departures: u16,
    /// Boxed, since a map takes room for eleven and most members have two.
    lanes: BTreeMap<LaneId, Box<Followed>>,
    /// By priority.
    orders: [Order; 3],
    feedback: Feedback,
    /// The bytes of its messages that the kernel has yet to take, finished or not.
    held: usize,
}

struct Followed {
    /// The address that has been joined for it.
    group: Option<Ipv4Addr>,
    meter: Meter,
    datagrams: Replay,
    starts: [u64; 3],
    streams: [Option<Box<Inbound>>; 3],
}

impl Followed {
    fn new(group: Option<Ipv4Addr>, packet: u64, datagram: u64, starts: [u64; 3]) -> Box<Self> {
        let (meter, datagrams) = (Meter::starting_at(packet), Replay::starting_at(datagram));
        Box::new(Self { group, meter, datagrams, starts, streams: Default::default() })
    }
}

/// Ordered messages leave by serial, each once the one before it has. A sender names no precedent that has
/// been acknowledged: that one is here already, and has the lower serial.
#[derive(Default)]
struct Order {
    delivered: u64,
    /// By serial: the precedent's serial, and the message.
    held: BTreeMap<u64, (u64, Vec<u8>, Receipt)>,
}

/// How a chunk came.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub(crate) now: Duration,
    /// How many it was sent to.
    pub(crate) crowd: usize,
    pub(crate) trip: Duration,
}

impl Inbox {
    pub(crate) fn new(peer: PeerId, tag: Tag, epoch: u64, start: Start) -> Self {
        let world = Followed::new(None, start.packet, start.datagram, start.segments);
        Self {
            peer,
            tag,
            epoch,
            before: start.serial,
            pair: start.pair,
            departures: start.departures,
            lanes: [(LaneId::WORLD, world), (start.pair, Followed::new(None, 0, 0, [0; 3]))].into(),
            orders: PRIORITIES.map(|_| Order { delivered: start.serial, ..Order::default() }),
            feedback: Feedback::new(epoch ^ tag.0),
            held: 0,
        }
    }

    /// Whether a multicast packet is known to have left while this peer was a member there.
    pub(crate) fn is_on(&mut self, roll: Roll) -> bool {
        let unseen = roll.departures.wrapping_sub(self.departures).cast_signed();
        let is_on = unseen <= 0 || (unseen == 1 && roll.last != self.pair.0 as u16);
        if is_on {
            self.note_departures(roll.departures);
        }
        is_on
    }

    pub(crate) fn note_departures(&mut self, departures: u16) {
        if departures.wrapping_sub(self.departures).cast_signed() > 0 {
            self.departures = departures;
        }
    }

    pub(crate) fn may_open(&self, lane: LaneId) -> bool {
        self.lanes.len() < MAX_FOLLOWED_LANES && !self.lanes.contains_key(&lane)
    }

    pub(crate) fn open(&mut self, lane: LaneId, group: Option<Ipv4Addr>) {
        self.lanes.insert(lane, Followed::new(group, 0, 0, [0; 3]));
    }

    /// Returns the address that was joined for it.
    pub(crate) fn close(&mut self, lane: LaneId) -> Option<Ipv4Addr> {
        PRIORITIES.into_iter().for_each(|priority| self.feedback.forget_gaps(StreamId { lane, priority }));
        let lane = self.lanes.remove(&lane)?;
        // What is finished is credited as it is taken.
        self.held -= lane.streams.iter().flatten().map(|it| it.assembly.cost).sum::<usize>();
        lane.group
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = Ipv4Addr> {
        self.lanes.values().filter_map(|lane| lane.group)
    }

    /// Returns the lanes that relied on the address.
    pub(crate) fn lose_group(&mut self, group: Ipv4Addr) -> Vec<LaneId> {
        self.lanes
            .iter_mut()
            .filter_map(|(&id, lane)| lane.group.take_if(|it| *it == group).map(|_| id))
            .collect()
    }

    /// As [`Meter::admit`], for a multicast packet.
    pub(crate) fn admit(
        &mut self,
        how: Arrival,
        lane: LaneId,
        head: Head,
        size: usize,
        has_cargo: bool,
    ) -> Option<i64> {
        let meter = &mut self.lanes.get_mut(&lane)?.meter;
        let skipped = meter.admit(how.now, head, size)?;
        if has_cargo {
            self.feedback.tallies.insert(lane);
            self.feedback.is_due |= meter.is_tally_due(how.crowd);
        }
        Some(skipped)
    }

    pub(crate) fn handle_datagram(
        &mut self,
        stream: StreamId,
        number: u64,
        bytes: &[u8],
        events: &mut Events,
    ) {
        if self.lanes.get_mut(&stream.lane).is_some_and(|lane| lane.datagrams.admit(number)) {
            events.unreliable(self.peer, bytes, stream.priority);
        }
    }

    /// Returns the controls that it completes.
    pub(crate) fn handle_segment(
        &mut self,
        how: Arrival,
        stream: StreamId,
        number: u64,
        pieces: &[Piece],
        events: &mut Events,
    ) -> Result<Vec<Control>, Violation> {
        let (mut controls, before) = (Vec::new(), self.before);
        if !self.inbound(stream).is_some_and(|inbound| inbound.admit(number)) {
            return Ok(controls);
        }
        for piece in pieces.iter().filter(|piece| piece.serial > before) {
            let has_room = self.held + piece.bytes.len() <= MAX_HELD;
            let inbound = self.inbound(stream).filter(|_| has_room).ok_or(Violation)?;
            let before = inbound.assembly.cost;
            let message = inbound.assembly.add(piece)?;
            let cost = message
                .as_ref()
                .filter(|_| piece.kind != Kind::Control)
                .map_or(0, |it| it.len() + MESSAGE_OVERHEAD);
            inbound.charge(cost);
            let after = inbound.assembly.cost + cost;
            self.held = self.held + after - before;
            let Some(message) = message else { continue };
            if piece.kind == Kind::Control {
                controls.push(wire::decode_control(&message).ok_or(Violation)?);
                continue;
            }
            let receipt = Receipt { tag: self.tag, epoch: self.epoch, stream, cost };
            match piece.kind {
                Kind::Ordered => self.order(piece.serial, message, receipt, events)?,
                Kind::Latest(key) => events.reliable(self.peer, message, receipt, Some((key, piece.serial))),
                _ => events.reliable(self.peer, message, receipt, None),
            }
        }
        let inbound = self.inbound(stream).ok_or(Violation)?;
        let (has_moved_far, has_gaps) = (inbound.move_window(), inbound.has_gaps());
        self.feedback.is_due |= has_moved_far;
        self.feedback.owe_ack(how.now, stream, how.crowd);
        self.feedback.note_gaps(how.now, stream, has_gaps, how.crowd, how.trip);
        Ok(controls)
    }

    pub(crate) fn handle_probe(&mut self, how: Arrival, stream: StreamId, sent: u64) {
        let Some(inbound) = self.inbound(stream) else { return };
        inbound.handle_probe(sent);
        let has_gaps = inbound.has_gaps();
        self.feedback.acks.insert(stream);
        self.feedback.is_due = true;
        // The answer is the first report, so the next is a round trip away.
        self.feedback.note_gaps(how.now + how.trip, stream, has_gaps, how.crowd, how.trip);
    }

    /// The kernel has taken a message.
    pub(crate) fn credit(&mut self, now: Duration, receipt: Receipt) {
        if receipt.epoch != self.epoch {
            return;
        }
        self.held -= receipt.cost;
        let Some(inbound) = self.inbound(receipt.stream) else { return };
        inbound.credit(receipt.cost);
        let (has_moved_far, is_cramped) = (inbound.move_window(), inbound.is_cramped());
        if has_moved_far || is_cramped {
            self.feedback.owe_ack(now, receipt.stream, 1);
            self.feedback.is_due |= has_moved_far;
        }
    }

    pub(crate) fn deadline(&self) -> Option<Duration> {
        self.feedback.deadline()
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration, trip: Duration) {
        self.feedback.handle_timeout(now, trip);
    }

    pub(crate) fn has_feedback(&self) -> bool {
        self.feedback.is_due
    }

    /// What has no room stays due.
    pub(crate) fn write_feedback(&mut self, now: Duration, packet: &mut Builder) {
        while let Some(&id) = self.feedback.tallies.first() {
            if self.lanes.get_mut(&id).is_some_and(|lane| !packet.tally(Some(id), lane.meter.tally(now))) {
                return;
            }
            self.feedback.tallies.pop_first();
        }
        while let Some(&stream) = self.feedback.acks.first() {
            if let Some(inbound) = self.inbound(stream) {
                if !packet.ack(stream, &inbound.ack()) {
                    return;
                }
                inbound.acknowledged();
            }
            self.feedback.acks.pop_first();
        }
        self.feedback.settled();
    }

    fn order(
        &mut self,
        serial: u64,
        mut message: Vec<u8>,
        receipt: Receipt,
        events: &mut Events,
    ) -> Result<(), Violation> {
        let mut precedent = 0;
        let head = wire::decode_precedents(serial, &message, |lane, earlier| {
            if self.lanes.contains_key(&lane) {
                precedent = precedent.max(earlier);
            }
        });
        message.drain(..head.ok_or(Violation)?);
        let order = &mut self.orders[receipt.stream.priority as usize];
        if serial <= order.delivered || order.held.insert(serial, (precedent, message, receipt)).is_some() {
            return Err(Violation);
        }
        while let Some(first) = order.held.first_entry().filter(|first| first.get().0 <= order.delivered) {
            let (serial, (_, message, receipt)) = first.remove_entry();
            order.delivered = serial;
            events.reliable(self.peer, message, receipt, None);
        }
        if order.held.is_empty() {
            // It would keep a node, for each member of a crowd.
            order.held = BTreeMap::new();
        }
        Ok(())
    }

    fn inbound(&mut self, stream: StreamId) -> Option<&mut Inbound> {
        let (lane, index) = (self.lanes.get_mut(&stream.lane)?, stream.priority as usize);
        Some(lane.streams[index].get_or_insert_with(|| Box::new(Inbound::starting_at(lane.starts[index]))))
    }
}
