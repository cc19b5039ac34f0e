//! The sending end of one stream: who has what, and which segment goes next by which way.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::backlog::{Backlog, Message};
use super::follower::{Finding, Follower};
use crate::limits::{NACK_DELAY, WINDOW, ack_delay};
use crate::wire::{Ack, Builder, StreamId, Tag};

pub(crate) struct Outbound {
    id: StreamId,
    backlog: Backlog,
    /// Boxed, since a map takes room for eleven and most lanes have one.
    followers: BTreeMap<Tag, Box<Follower>>,
    /// How far it has been multicast, and what is to be multicast again.
    cast: u64,
    repairs: BTreeSet<u64>,
    census: Census,
    pub(crate) sent_bytes: u64,
    pub(crate) repaired_bytes: u64,
}

/// The followers' figures in order, so that no acknowledgement costs a look at them all.
#[derive(Default)]
struct Census {
    received: BTreeSet<(u64, Tag)>,
    /// The same, without those that lag.
    awaited: BTreeSet<(u64, Tag)>,
    riders_limits: BTreeSet<(u64, Tag)>,
    direct: BTreeSet<Tag>,
}

impl Census {
    fn add(&mut self, tag: Tag, follower: &Follower) {
        self.received.insert((follower.received, tag));
        if !follower.is_lagging {
            self.awaited.insert((follower.received, tag));
        }
        match follower.is_riding {
            true => self.riders_limits.insert((follower.limit, tag)),
            false => self.direct.insert(tag),
        };
    }

    fn remove(&mut self, tag: Tag, follower: &Follower) {
        self.received.remove(&(follower.received, tag));
        self.awaited.remove(&(follower.received, tag));
        self.riders_limits.remove(&(follower.limit, tag));
        self.direct.remove(&tag);
    }
}

impl Outbound {
    pub(super) fn new(id: StreamId) -> Self {
        let (backlog, followers, cast, repairs, census, sent_bytes, repaired_bytes) = Default::default();
        Self { id, backlog, followers, cast, repairs, census, sent_bytes, repaired_bytes }
    }

    pub(super) fn push(&mut self, now: Duration, message: Message) {
        self.backlog.push(now, message);
    }

    pub(super) fn next(&self) -> u64 {
        self.backlog.next()
    }

    pub(crate) fn has_released(&self, serial: u64) -> bool {
        self.backlog.has_released(serial)
    }

    pub(crate) fn direct_followers(&self) -> impl Iterator<Item = Tag> {
        self.census.direct.iter().copied()
    }

    /// The weight that somebody lacks, and the part of it that somebody lacks who does not lag.
    pub(crate) fn weights(&self) -> (u64, u64) {
        let from =
            |set: &BTreeSet<(u64, Tag)>| set.first().map_or(0, |least| self.backlog.weight_from(least.0));
        (from(&self.census.received), from(&self.census.awaited))
    }

    pub(crate) fn weight_for(&self, tag: Tag) -> u64 {
        self.followers.get(&tag).map_or(0, |follower| self.backlog.weight_from(follower.received))
    }

    /// Adds a follower at the next segment, or changes one. Its window is shut until it `is_ready`.
    pub(super) fn seat(&mut self, now: Duration, tag: Tag, is_ready: bool, may_ride: bool) {
        self.followers.entry(tag).or_insert_with(|| Follower::starting_at(now, self.backlog.next()).into());
        self.change(tag, |follower| {
            follower.may_ride = may_ride;
            if is_ready && follower.limit == follower.start {
                (follower.limit, follower.is_lagging) = (follower.start + WINDOW, false);
            }
        });
    }

    pub(super) fn unseat(&mut self, tag: Tag) {
        if let Some(follower) = self.followers.remove(&tag) {
            self.census.remove(tag, &follower);
            self.release();
        }
    }

    /// True if the follower has made progress.
    pub(crate) fn handle_ack(&mut self, now: Duration, tag: Tag, ack: &Ack, trip: Duration) -> bool {
        let Some(follower) = self.followers.get(&tag).filter(|_| ack.received <= self.backlog.next()) else {
            return false;
        };
        let limit = ack.limit.min(ack.received + WINDOW);
        let has_moved = ack.received > follower.received || limit > follower.limit;
        self.change(tag, |follower| {
            (follower.heard_at, follower.unanswered) = (now, 0);
            if has_moved {
                (follower.moved_at, follower.is_lagging) = (now, false);
                follower.received = follower.received.max(ack.received);
                follower.limit = follower.limit.max(limit);
                follower.sent = follower.sent.max(ack.received);
                follower.sent_at = follower.sent_at.split_off(&follower.received);
            }
        });
        self.take_gaps(now, tag, ack, trip);
        has_moved
    }

    /// Looks at each follower that holds the stream up, and says when to look again.
    pub(super) fn look(
        &mut self,
        now: Duration,
        trip_of: impl Fn(Tag) -> Duration,
        findings: &mut Vec<(Tag, StreamId, Finding)>,
    ) -> Option<Duration> {
        let (first, delay) = (findings.len(), ack_delay(self.followers.len()));
        for (&tag, follower) in &mut self.followers {
            let sent = if follower.is_riding { follower.sent.max(self.cast) } else { follower.sent };
            if follower.received < sent || follower.limit <= sent {
                let finding = follower.look(now, &self.backlog, sent, delay, trip_of(tag));
                findings.extend(finding.map(|finding| (tag, self.id, finding)));
            }
        }
        for (tag, ..) in findings[first..].iter().filter(|(.., finding)| finding.is_lagging) {
            self.change(*tag, |follower| follower.is_lagging = true);
        }
        findings[first..].iter().map(|(.., finding)| finding.next_look).min()
    }

    pub(super) fn has_cast(&self) -> bool {
        let limit = self.census.riders_limits.first().map_or(0, |least| least.0);
        !self.repairs.is_empty() || (self.cast < limit && self.backlog.reaches(self.cast))
    }

    pub(super) fn write_cast(&mut self, now: Duration, packet: &mut Builder) {
        while self.has_cast() {
            let repair = self.repairs.first().copied();
            let number = repair.unwrap_or(self.cast);
            if !self.write(now, number, repair.is_some(), packet) {
                return;
            }
            self.repairs.remove(&number);
            self.cast += u64::from(repair.is_none());
            match (self.backlog.get_mut(number), repair) {
                (Some(segment), Some(_)) => segment.repaired_at = Some(now),
                (Some(segment), None) => segment.sent_at = now,
                (None, _) => {}
            }
        }
    }

    pub(crate) fn has_direct(&self, tag: Tag) -> bool {
        self.followers.get(&tag).is_some_and(|follower| self.next_direct(follower).is_some())
    }

    pub(crate) fn write_direct(&mut self, now: Duration, tag: Tag, packet: &mut Builder) {
        while let Some((number, is_repair)) = self.followers.get(&tag).and_then(|it| self.next_direct(it))
            && self.write(now, number, is_repair, packet)
            && let Some(follower) = self.followers.get_mut(&tag)
        {
            follower.repairs.remove(&number);
            follower.sent_at.insert(number, now);
            if !is_repair {
                // Until now the wait was ours.
                if follower.sent == follower.received {
                    follower.moved_at = now;
                }
                follower.sent += 1;
            }
        }
    }

    /// A segment's number, and whether it is a repair.
    fn next_direct(&self, follower: &Follower) -> Option<(u64, bool)> {
        let is_open = !follower.is_riding && follower.sent < follower.limit;
        let news = (is_open && self.backlog.reaches(follower.sent)).then_some((follower.sent, false));
        follower.repairs.first().map(|&number| (number, true)).or(news)
    }

    /// False if there is no room.
    fn write(&mut self, now: Duration, number: u64, is_repair: bool, packet: &mut Builder) -> bool {
        let Some(pieces) = self.backlog.read(now, number) else { return true };
        let size = if packet.segment(self.id, number, &pieces) { pieces.len() as u64 } else { return false };
        self.sent_bytes += size;
        self.repaired_bytes += if is_repair { size } else { 0 };
        true
    }

    /// A report that crossed a repair on its way asks for nothing new.
    fn take_gaps(&mut self, now: Duration, tag: Tag, ack: &Ack, trip: Duration) {
        let Some(follower) = self.followers.get_mut(&tag) else { return };
        let sent = if follower.is_riding { follower.sent.max(self.cast) } else { follower.sent };
        let wanted = follower.received..sent.min(follower.limit);
        // One that had to be probed, or lags, may not hear multicast at all.
        let is_shared = follower.is_riding && !follower.is_lagging && !ack.answers_probe;
        for number in ack.gaps.iter().flat_map(|gap| gap.start.max(wanted.start)..gap.end.min(wanted.end)) {
            let cast_at = self.backlog.get(number).and_then(|segment| segment.repaired_at);
            let is_on_its_way = follower.sent_at.get(&number).is_some_and(|&at| now < at + trip + trip / 8)
                || (is_shared && cast_at.is_some_and(|at| now < at + trip + trip / 2 + NACK_DELAY));
            if !is_on_its_way {
                if is_shared { &mut self.repairs } else { &mut follower.repairs }.insert(number);
            }
        }
    }

    /// Changes a follower, and then decides anew whether it rides.
    fn change(&mut self, tag: Tag, change: impl FnOnce(&mut Follower)) {
        let Some(follower) = self.followers.get_mut(&tag) else { return };
        self.census.remove(tag, follower);
        if follower.is_riding {
            follower.sent = follower.sent.max(self.cast);
        }
        change(follower);
        follower.repairs.retain(|&number| number >= follower.received);
        if follower.may_ride && self.census.riders_limits.is_empty() {
            self.cast = follower.sent;
        }
        let is_in_the_way = follower.is_lagging && follower.limit <= self.cast;
        follower.is_riding = follower.may_ride && follower.sent >= self.cast && !is_in_the_way;
        self.census.add(tag, follower);
        self.release();
    }

    fn release(&mut self) {
        let Some(&(received, _)) = self.census.received.first() else {
            // What was for those who have left is of no use to those who come.
            self.backlog.clear();
            self.repairs.clear();
            self.cast = self.backlog.next();
            return;
        };
        self.backlog.release(received);
        self.cast = self.cast.max(received);
        while self.repairs.first().is_some_and(|&number| number < received) {
            self.repairs.pop_first();
        }
    }
}
