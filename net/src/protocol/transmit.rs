//! Which packet leaves next. Packets are built when they are polled, so whatever has been queued by then
//! shares them, and nothing ever waits for company.

use std::iter;
use std::time::Duration;

use orbi_proc::Priority;

use super::{Destination, FAR, Phase, Protocol, Transmit};
use crate::agenda::Task;
use crate::limits::{GOODBYES, RATE_REFRESH};
use crate::wire::{Builder, Hello, LaneId, Stamp, Tag};

impl Protocol {
    /// The next packet to send, of at most [`MAX_PACKET`](crate::MAX_PACKET) bytes.
    pub fn poll_transmit(&mut self, now: Duration) -> Option<Transmit> {
        let now = self.clock.advance(now);
        let transmit = self.next_packet(now).or_else(|| self.next_goodbye())?;
        self.traffic_out.count(&transmit.bytes);
        Some(transmit)
    }

    pub(super) fn say_goodbye(&mut self) {
        let bytes = Builder::goodbye(self.origin);
        let to_all = Transmit {
            goes_far: true,
            ..Transmit::new(Destination::Group(self.groups.world), bytes.clone())
        };
        let members = self.links.iter().filter(|(_, link)| link.channel.is_some());
        let to_each = members.map(|(&tag, link)| Transmit::to_process(tag, link.address, bytes.clone()));
        self.phase = Phase::Gone { goodbyes: iter::repeat_n(to_all, GOODBYES).chain(to_each).collect() };
        self.members.clear();
    }

    /// Multicasts what the lane has, or else a heartbeat.
    pub(super) fn cast(&mut self, now: Duration, id: LaneId) -> Option<Transmit> {
        let lane = self.lanes.get_mut(&id)?;
        if lane.path.next_number % RATE_REFRESH == 0 {
            let listeners = lane.seats.iter().filter(|(_, seat)| seat.listens());
            let rates =
                listeners.filter_map(|(tag, _)| Some(self.links.get(tag)?.channel.as_ref()?.rate.get()));
            lane.rate = rates.reduce(f32::min).unwrap_or(lane.rate);
            let is_far = |tag| self.links.get(tag).is_some_and(|link| link.address == FAR);
            lane.goes_far = id == LaneId::WORLD || lane.seats.keys().any(is_far);
        }
        let (to, goes_far) = (Destination::Group(lane.address?), lane.goes_far);
        let transmit =
            Transmit { goes_far, ..Transmit::new(to, lane.next_packet(now, self.origin, self.roll)) };
        if id == LaneId::WORLD {
            self.discovery.note_heartbeat(now);
        }
        self.review_lane(now, id);
        Some(transmit)
    }

    fn next_packet(&mut self, now: Duration) -> Option<Transmit> {
        if matches!(self.phase, Phase::Gone { .. }) {
            return None;
        }
        let mut transmit = self.next_for_strangers(now);
        while transmit.is_none() {
            transmit = match self.agenda.next_in_line()? {
                (Task::Lane(id), line) => self.next_for_lane(now, id, line),
                (Task::Link(tag), line) => self.next_for_link(now, tag, line),
            };
        }
        self.agenda.turn.pass();
        transmit
    }

    fn next_for_lane(&mut self, now: Duration, id: LaneId, line: Priority) -> Option<Transmit> {
        let lane = self.lanes.get_mut(&id)?;
        lane.booking.is_in_line[line as usize] = false;
        if lane.path.is_open(now) && lane.pending().is_some() {
            return self.cast(now, id);
        }
        self.review_lane(now, id);
        None
    }

    fn next_for_link(&mut self, now: Duration, tag: Tag, line: Priority) -> Option<Transmit> {
        let link = self.links.get_mut(&tag)?;
        link.booking.is_in_line[line as usize] = false;
        let address = link.address;
        let bytes = if std::mem::take(&mut link.hello_due) {
            self.hello(now, tag)
        } else {
            self.link_packet(now, tag)
        };
        self.review_link(now, tag);
        Some(Transmit::to_process(tag, address, bytes?))
    }

    fn hello(&self, now: Duration, to: Tag) -> Option<Vec<u8>> {
        let link = self.links.get(&to)?;
        let hello = Hello {
            to,
            peer: self.config.peer,
            nonce: self.config.nonce,
            name: &self.config.name,
            uptime: self.clock.uptime(),
            epoch: link.epoch,
            echo: if link.is_welcome { link.their_epoch } else { 0 },
            stamp: Stamp::of(now),
            echoed_stamp: link.stamp.0.plus(now - link.stamp.1),
            start: link.channel.as_ref().map(|channel| channel.start),
            complete: link.is_complete(),
        };
        Some(Builder::hello(self.origin, &hello))
    }

    fn link_packet(&mut self, now: Duration, tag: Tag) -> Option<Vec<u8>> {
        let link = self.links.get(&tag)?;
        let others = match link.channel.as_ref()?.wants_introductions() {
            true => self.acquaintances(link.address),
            false => Vec::new(),
        };
        let link = self.links.get_mut(&tag)?;
        let channel = link.channel.as_mut()?;
        let mut packet = channel.begin_packet(now, self.origin, link.their_epoch, self.roll);
        channel.write_control(now, &others, &mut packet);
        channel.write_cargo(now, tag, &mut self.lanes, &mut packet);
        channel.path.next_number += u64::from(packet.has_chunks());
        packet.has_chunks().then(|| packet.finish())
    }

    fn next_goodbye(&mut self) -> Option<Transmit> {
        if matches!(self.phase, Phase::Leaving { .. }) && self.load.total() == 0 {
            self.say_goodbye();
        }
        match &mut self.phase {
            Phase::Gone { goodbyes } => goodbyes.pop_front(),
            Phase::Present | Phase::Leaving { .. } => None,
        }
    }
}
