//! Who is a member. Membership is between pairs: each side gives a link an epoch, and a channel stands on
//! one pair of epochs. Whoever ends a channel moves to a higher epoch, which ends it at the other side too.

use std::mem;
use std::net::SocketAddr;
use std::time::Duration;

use super::{Phase, Protocol};
use crate::agenda::Task;
use crate::channel::Channel;
use crate::limits::{MAX_LINKS, MAX_MEMBERS};
use crate::link::{Link, Verdict};
use crate::receive::Inbox;
use crate::send::Lane;
use crate::wire::{Hello, LaneId, Roll, Tag};

impl Protocol {
    /// Starts a handshake with a process that is no member, or keeps it going.
    pub(super) fn meet(&mut self, now: Duration, source: SocketAddr, tag: Tag) {
        if let Some(link) = self.links.get_mut(&tag) {
            link.hear(now, source, true);
        } else if matches!(self.phase, Phase::Present) && self.links.len() < MAX_LINKS {
            let epoch = self.next_epoch();
            self.links.insert(tag, Link::new(now, source, epoch));
        }
    }

    pub(super) fn handle_hello(&mut self, now: Duration, source: SocketAddr, from: Tag, hello: &Hello) {
        if hello.to != self.origin.tag {
            return;
        }
        match self.links.get(&from) {
            None => self.meet(now, source, from),
            Some(link) if hello.epoch < link.their_epoch => return,
            Some(link) if hello.epoch > link.their_epoch && link.channel.is_some() => self.evict(now, from),
            Some(_) => {}
        }
        if self.links.get(&from).is_some_and(|link| link.channel.is_none()) {
            self.consider(now, source, from, hello);
        }
        let Some(link) = self.links.get_mut(&from) else { return };
        link.stamp = (hello.stamp, now);
        if hello.echo == link.epoch
            && let (Some(channel), Some(start)) = (&mut link.channel, hello.start)
        {
            channel.inbox.get_or_insert_with(|| Inbox::new(hello.peer, from, link.epoch, start));
        }
        // Other hellos are answered only when they bring news, or two sides could trade them without end.
        link.hello_due |= link.is_complete() && !hello.complete;
    }

    /// Takes a hello from a process that is no member.
    fn consider(&mut self, now: Duration, source: SocketAddr, from: Tag, hello: &Hello) {
        let holder = self.members.get(&hello.peer).copied();
        let holder_started = holder.and_then(|tag| self.links.get(&tag)).map(|link| link.started);
        let Some(link) = self.links.get_mut(&from) else { return };
        link.address = source;
        link.hear(now, source, true);
        link.started = link.started.min(self.clock.uptime() as i64 - hello.uptime as i64);
        let is_echo = hello.echo == link.epoch;

        // Of two processes with one key the later is the member. That serves a restart at once, and cannot
        // flap if the earlier one turns out to be alive.
        let is_our_twin = hello.peer == self.config.peer;
        let is_displaced = holder_started.is_some_and(|started| link.started <= started);
        if (is_our_twin || (is_displaced && is_echo)) && !mem::replace(&mut link.is_known_twin, true) {
            let whose = if is_our_twin { "this peer".into() } else { format!("{:?}", hello.name) };
            self.events.notice(format!(
                "two running peers have the key of {whose}, and others see only the one that started later: \
                 give one of them another --data folder"
            ));
        }
        let is_full = holder.is_none() && self.members.len() >= MAX_MEMBERS;
        if is_full && link.their_epoch == 0 {
            self.events
                .notice(format!("a peer cannot join: this world is at its limit of {MAX_MEMBERS} others"));
        }

        let is_welcome = !(is_our_twin || is_displaced || is_full)
            && matches!(self.phase, Phase::Present)
            && self.events.has_room_to_join(hello.peer);
        if (link.their_epoch, link.is_welcome) != (hello.epoch, is_welcome) {
            (link.their_epoch, link.is_welcome) = (hello.epoch, is_welcome);
            link.greet(now);
        }
        if !(is_welcome && is_echo) {
            return;
        }
        if let Some(holder) = holder {
            self.evict(now, holder);
        }
        self.admit(now, from, hello);
    }

    fn admit(&mut self, now: Duration, tag: Tag, hello: &Hello) {
        let pair = self.next_lane();
        let (Some(link), Some(world)) = (self.links.get_mut(&tag), self.lanes.get_mut(&LaneId::WORLD)) else {
            return;
        };
        let (start, trip) =
            (world.start(pair, self.last_serial, self.roll.departures), hello.echoed_stamp.age(now));
        link.channel = Some(Box::new(Channel::new(now, hello.peer, hello.name.into(), start, trip)));
        link.greet(now);
        world.seat(now, tag, |seat| seat.is_ready = true);
        self.lanes.entry(pair).or_insert(Lane::new(pair, None)).seat(now, tag, |seat| seat.is_ready = true);
        self.review_lane(now, LaneId::WORLD);
        self.members.insert(hello.peer, tag);
        self.groups.note_joined(hello.peer);
        self.events.joined(hello.peer, tag.0, hello.name.into());
        self.offer_bridge(now, tag);
    }

    pub(super) fn run_link_timers(&mut self, now: Duration, tag: Tag) {
        match self.links.get_mut(&tag).map(|link| link.handle_timeout(now)) {
            Some(Verdict::Keep) => self.review_link(now, tag),
            Some(Verdict::Silent) => self.evict(now, tag),
            Some(Verdict::Forget) => self.forget(now, tag),
            None => {}
        }
    }

    /// Ends a membership, and offers a new one.
    pub(super) fn evict(&mut self, now: Duration, tag: Tag) {
        let epoch = self.next_epoch();
        if let Some(channel) = self.links.get_mut(&tag).and_then(|link| link.reset(now, epoch)) {
            self.part_with(now, tag, &channel);
        }
        self.review_link(now, tag);
    }

    pub(super) fn forget(&mut self, now: Duration, tag: Tag) {
        if let Some(link) = self.links.remove(&tag) {
            self.agenda.cancel(Task::Link(tag), link.booking);
            if let Some(channel) = link.channel {
                self.part_with(now, tag, &channel);
            }
        }
    }

    fn part_with(&mut self, now: Duration, tag: Tag, channel: &Channel) {
        self.members.remove(&channel.peer);
        self.roll =
            Roll { departures: self.roll.departures.wrapping_add(1), last: channel.start.pair.0 as u16 };
        self.events.left(channel.peer);
        self.groups.note_left(tag);
        self.bridging.is_stale = true;
        channel.inbox.iter().flat_map(Inbox::groups).for_each(|group| self.groups.leave(group));
        self.remove_lane(channel.start.pair);
        for id in self.lanes_of(tag) {
            self.lanes.entry(id).and_modify(|lane| lane.unseat(tag));
            self.review_lane(now, id);
        }
    }

    fn next_epoch(&mut self) -> u64 {
        self.last_epoch += 1;
        self.last_epoch
    }
}
