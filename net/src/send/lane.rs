//! One audience: its members, its streams, and its multicast.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use orbi_proc::Priority;

use super::outbound::Outbound;
use super::{Datagram, Finding, Gauge, Message, Path};
use crate::agenda::Booking;
use crate::limits::{FIRST_RATE, PROBE_DELAY, ack_delay};
use crate::wire::{Builder, LaneId, Origin, PRIORITIES, Roll, Start, StreamId, Tag};

pub(crate) struct Lane {
    id: LaneId,
    /// A lane to one member has none.
    pub(crate) address: Option<Ipv4Addr>,
    pub(crate) seats: BTreeMap<Tag, Seat>,
    streams: [Option<Box<Outbound>>; 3],
    pub(crate) path: Path,
    /// The lowest of its listeners' rates.
    pub(crate) rate: f32,
    /// Whether one of them is beyond a link.
    pub(crate) goes_far: bool,
    next_datagram: u64,
    /// By priority.
    pub(crate) datagram_bytes: [u64; 3],
    look_at: Option<Duration>,
    /// What the protocol's total holds for this lane.
    pub(crate) load: Load,
    pub(crate) booking: Booking,
}

#[derive(Default)]
pub(crate) struct Seat {
    /// The member knows the lane.
    pub(crate) is_ready: bool,
    /// It could not join the address.
    pub(crate) has_refused: bool,
    pub(crate) hears_poorly: bool,
    pub(crate) gauge: Gauge,
}

impl Seat {
    pub(crate) fn listens(&self) -> bool {
        !self.has_refused && !self.hears_poorly
    }
}

/// Unacknowledged weight.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Load {
    pub(crate) live: u64,
    pub(crate) bulk: u64,
    /// What only those lack who lag.
    pub(crate) lagging: u64,
}

impl Load {
    pub(crate) fn replace(&mut self, old: Self, new: Self) {
        self.live = self.live - old.live + new.live;
        self.bulk = self.bulk - old.bulk + new.bulk;
        self.lagging = self.lagging - old.lagging + new.lagging;
    }

    pub(crate) fn total(self) -> u64 {
        self.live + self.bulk + self.lagging
    }
}

impl Lane {
    pub(crate) fn new(id: LaneId, address: Option<Ipv4Addr>) -> Self {
        let (seats, streams, path, next_datagram, datagram_bytes, look_at, load, booking) =
            Default::default();
        let rate = FIRST_RATE;
        Self {
            id,
            address,
            seats,
            streams,
            path,
            rate,
            goes_far: false,
            next_datagram,
            datagram_bytes,
            look_at,
            load,
            booking,
        }
    }

    /// Where the lane begins for a member that is seated now.
    pub(crate) fn start(&self, pair: LaneId, serial: u64, departures: u16) -> Start {
        let segments = PRIORITIES.map(|priority| self.stream(priority).map_or(0, Outbound::next));
        Start {
            pair,
            serial,
            departures,
            packet: self.path.next_number,
            datagram: self.next_datagram,
            segments,
        }
    }

    /// Adds a member, or changes its seat.
    pub(crate) fn seat(&mut self, now: Duration, tag: Tag, change: impl FnOnce(&mut Seat)) {
        let seat = self.seats.entry(tag).or_default();
        change(seat);
        for stream in self.streams.iter_mut().flatten() {
            stream.seat(now, tag, seat.is_ready, self.address.is_some() && seat.listens());
        }
    }

    pub(crate) fn unseat(&mut self, tag: Tag) {
        self.seats.remove(&tag);
        self.streams.iter_mut().flatten().for_each(|stream| stream.unseat(tag));
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.seats.values().all(|seat| seat.is_ready)
    }

    pub(crate) fn stream(&self, priority: Priority) -> Option<&Outbound> {
        self.streams[priority as usize].as_deref()
    }

    pub(crate) fn stream_mut(&mut self, priority: Priority) -> Option<&mut Outbound> {
        self.streams[priority as usize].as_deref_mut()
    }

    pub(crate) fn push(&mut self, now: Duration, priority: Priority, message: Message) -> &Outbound {
        let stream = self.streams[priority as usize].get_or_insert_with(|| {
            let mut stream = Box::new(Outbound::new(StreamId { lane: self.id, priority }));
            for (&tag, seat) in &self.seats {
                stream.seat(now, tag, seat.is_ready, self.address.is_some() && seat.listens());
            }
            stream
        });
        stream.push(now, message);
        stream
    }

    /// Queues it for the listeners. The caller copies it to the members that are returned.
    pub(crate) fn push_datagram(
        &mut self,
        priority: Priority,
        payload: Arc<Vec<u8>>,
    ) -> (Datagram, Vec<Tag>) {
        self.datagram_bytes[priority as usize] += payload.len() as u64;
        let stream = StreamId { lane: self.id, priority };
        let datagram = Datagram { stream, number: self.next_datagram, payload };
        self.next_datagram += 1;
        let others = self.seats.iter().filter(|(_, seat)| self.address.is_none() || !seat.listens());
        let others: Vec<_> = others.map(|(&tag, _)| tag).collect();
        if others.len() < self.seats.len() {
            self.path.push(datagram.clone());
        }
        (datagram, others)
    }

    /// The highest priority that waits to be multicast.
    pub(crate) fn pending(&self) -> Option<Priority> {
        self.path.highest(|priority| self.stream(priority).is_some_and(Outbound::has_cast))
    }

    /// With nothing pending, or no leave to send it yet, this is a heartbeat.
    pub(crate) fn next_packet(&mut self, now: Duration, origin: Origin, roll: Roll) -> Vec<u8> {
        let mut packet = Builder::cast(origin, self.id, self.seats.len(), roll, self.path.head(now));
        if self.path.is_open(now) && self.pending().is_some() {
            self.path.fill(&mut packet, |priority, packet| {
                if let Some(stream) = &mut self.streams[priority as usize] {
                    stream.write_cast(now, packet);
                }
            });
            self.path.charge(now, packet.len(), self.rate);
        }
        self.path.next_number += 1;
        packet.finish()
    }

    /// Weighs the streams, and keeps a timer running while they hold anything.
    pub(crate) fn weigh(&mut self, now: Duration) -> Load {
        let mut load = Load::default();
        for (priority, stream) in PRIORITIES.into_iter().zip(&self.streams) {
            let (all, awaited) = stream.as_ref().map_or((0, 0), |stream| stream.weights());
            load.lagging += all - awaited;
            *if priority == Priority::Bulk { &mut load.bulk } else { &mut load.live } += awaited;
        }
        self.look_at = (load.total() > 0).then(|| self.look_at.unwrap_or_else(|| self.latest_look(now)));
        load
    }

    pub(crate) fn look_at(&self) -> Option<Duration> {
        self.look_at
    }

    /// Finds the followers that hold a stream up, if it is time to.
    pub(crate) fn look(
        &mut self,
        now: Duration,
        trip_of: impl Fn(Tag) -> Duration,
    ) -> Vec<(Tag, StreamId, Finding)> {
        let mut findings = Vec::new();
        if self.look_at.is_some_and(|at| at <= now) {
            let streams = self.streams.iter_mut().flatten();
            let wanted = streams.filter_map(|stream| stream.look(now, &trip_of, &mut findings)).min();
            // A look costs as much as the lane has members, so a crowd gets few.
            let (soonest, latest) = (now + ack_delay(self.seats.len()) / 8, self.latest_look(now));
            self.look_at = Some(wanted.unwrap_or(latest).clamp(soonest, latest));
        }
        findings
    }

    fn latest_look(&self, now: Duration) -> Duration {
        now + ack_delay(self.seats.len()) + PROBE_DELAY
    }
}
