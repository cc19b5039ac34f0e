//! Which packet leaves next. Packets are built when they are polled, so whatever has been queued by then
//! shares them, and nothing ever waits for company.

use std::collections::VecDeque;
use std::iter;
use std::time::Duration;

use super::{Destination, Phase, Protocol, Transmit};
use crate::limits::GOODBYES;
use crate::link::Link;
use crate::wire::{Builder, Hello, Tag};

/// Which links need attention, so that a packet does not cost a look at every link.
#[derive(Default)]
pub(super) struct Agenda {
    /// Links with something to send. Each sends one packet and goes to the back.
    line: VecDeque<Tag>,
    /// The group and the line take turns, so that bulk on one does not starve the other.
    is_groups_turn: bool,
    /// No link's timer is earlier.
    deadline: Option<Duration>,
}

impl Agenda {
    pub(super) fn note(&mut self, tag: Tag, link: &mut Link) {
        let deadline = link.deadline();
        self.deadline = Some(self.deadline.map_or(deadline, |at| at.min(deadline)));
        if !link.is_in_line && link.has_output() {
            link.is_in_line = true;
            self.line.push_back(tag);
        }
    }

    pub(super) fn remove(&mut self, tag: Tag) {
        self.line.retain(|&other| other != tag);
    }

    pub(super) fn deadline(&self) -> Option<Duration> {
        self.deadline
    }

    pub(super) fn clear_deadline(&mut self) {
        self.deadline = None;
    }
}

impl Protocol {
    /// The next packet to send, of at most [`MAX_PACKET`](crate::MAX_PACKET) bytes.
    pub fn poll_transmit(&mut self, now: Duration) -> Option<Transmit> {
        let now = self.clock.advance(now);
        let transmit = self.next_packet(now).or_else(|| self.next_goodbye())?;
        self.traffic_out.count(&transmit.bytes);
        Some(transmit)
    }

    /// Brings a link's timers and its place in the line up to date. Called after anything has touched it.
    pub(super) fn review(&mut self, now: Duration, tag: Tag) {
        if let Some(link) = self.links.get_mut(&tag) {
            if let Some(channel) = &mut link.channel {
                channel.watch(now, &self.group.stream);
            }
            self.agenda.note(tag, link);
        }
    }

    /// Frees what every member has of the world's stream, and finds how far it may go.
    pub(super) fn settle_group(&mut self) {
        let (mut received, mut limit) = (self.group.stream.written(), u64::MAX);
        for channel in self.channels() {
            received = received.min(channel.world_follower.received());
            limit = limit.min(channel.world_follower.limit());
        }
        self.group.stream.release(received);
        self.group.limit = limit;
    }

    pub(super) fn say_goodbye(&mut self) {
        let members = self.links.values().filter(|link| link.channel.is_some());
        let destinations = iter::repeat_n(Destination::Group(crate::group_of(&self.config.world)), GOODBYES)
            .chain(members.map(|link| Destination::Unicast(link.address)));
        let bytes = Builder::goodbye(self.origin);
        let goodbyes = destinations.map(|to| Transmit { to, bytes: bytes.clone() }).collect();
        self.phase = Phase::Gone { goodbyes };
        self.links.clear();
        self.members.clear();
    }

    fn next_packet(&mut self, now: Duration) -> Option<Transmit> {
        if matches!(self.phase, Phase::Gone { .. }) {
            return None;
        }
        let transmit = match self.agenda.is_groups_turn {
            true => self.next_for_group(now).or_else(|| self.next_for_link(now)),
            false => self.next_for_link(now).or_else(|| self.next_for_group(now)),
        };
        self.agenda.is_groups_turn =
            transmit.as_ref().is_some_and(|sent| matches!(sent.to, Destination::Unicast(_)));
        transmit
    }

    fn next_for_group(&mut self, now: Duration) -> Option<Transmit> {
        let group = &mut self.group;
        let has_news = group.stream.has_news(group.limit);
        if !has_news && !group.heartbeat_due {
            self.watch_group(now);
            return None;
        }
        let mut packet = Builder::group(self.origin, group.next_number);
        group.stream.write_news(group.limit, &mut packet);
        group.next_number += 1;
        group.has_moved |= has_news;
        (group.heartbeat_due, group.heartbeat_at) = (false, now + group.heartbeat_pause);
        Some(Transmit { to: Destination::Group(crate::group_of(&self.config.world)), bytes: packet.finish() })
    }

    /// Sets every member's timers, once at the end of a burst.
    fn watch_group(&mut self, now: Duration) {
        if !std::mem::take(&mut self.group.has_moved) {
            return;
        }
        for (&tag, link) in &mut self.links {
            if let Some(channel) = &mut link.channel {
                channel.watch(now, &self.group.stream);
                self.agenda.note(tag, link);
            }
        }
    }

    fn next_for_link(&mut self, now: Duration) -> Option<Transmit> {
        while let Some(tag) = self.agenda.line.pop_front() {
            let Some(link) = self.links.get_mut(&tag) else { continue };
            link.is_in_line = false;
            let bytes = if std::mem::take(&mut link.hello_due) {
                let hello = Hello {
                    to: tag,
                    peer: self.config.peer,
                    session: self.config.session,
                    name: &self.config.name,
                    uptime: self.clock.uptime(),
                    epoch: link.epoch,
                    echo: if link.is_welcome { link.their_epoch } else { 0 },
                    start: link.channel.as_ref().map(|channel| channel.start),
                    complete: link.is_complete(),
                };
                Some(Builder::hello(self.origin, &hello))
            } else {
                link.channel
                    .as_mut()
                    .and_then(|channel| channel.next_packet(now, self.origin, &self.group.stream))
            };
            let to = Destination::Unicast(link.address);
            self.review(now, tag);
            if let Some(bytes) = bytes {
                return Some(Transmit { to, bytes });
            }
        }
        None
    }

    fn next_goodbye(&mut self) -> Option<Transmit> {
        if matches!(self.phase, Phase::Leaving { .. })
            && self.group.stream.is_acknowledged()
            && self.channels().all(|channel| channel.pair().is_acknowledged())
        {
            self.say_goodbye();
        }
        match &mut self.phase {
            Phase::Gone { goodbyes } => goodbyes.pop_front(),
            Phase::Present | Phase::Leaving { .. } => None,
        }
    }
}
