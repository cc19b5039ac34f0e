//! Keeps the agenda and the load true. Whatever touches a link, a lane or a follower reviews it afterwards.

use std::time::Duration;

use super::Protocol;
use crate::agenda::Task;
use crate::limits::LAGGARD_BACKLOG;
use crate::send::{Load, Seat};
use crate::wire::{LaneId, PRIORITIES, StreamId, Tag};

impl Protocol {
    pub(super) fn review_link(&mut self, now: Duration, tag: Tag) {
        if let Some(link) = self.links.get_mut(&tag) {
            let (deadline, output) = (link.deadline(now), link.output(now));
            self.agenda.book(Task::Link(tag), &mut link.booking, Some(deadline), output);
        }
    }

    pub(super) fn review_lane(&mut self, now: Duration, id: LaneId) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        let load = lane.weigh(now);
        self.load.replace(std::mem::replace(&mut lane.load, load), load);
        let (pending, is_open) = (lane.pending(), lane.path.is_open(now));
        let paced = pending.filter(|_| !is_open).map(|_| lane.path.opens_at());
        let deadline = paced.into_iter().chain(lane.look_at()).min();
        self.agenda.book(Task::Lane(id), &mut lane.booking, deadline, pending.filter(|_| is_open));
    }

    pub(super) fn review_follower(&mut self, now: Duration, tag: Tag, stream: StreamId) {
        let outbound = self.lanes.get(&stream.lane).and_then(|lane| lane.stream(stream.priority));
        if outbound.is_some_and(|outbound| outbound.has_direct(tag))
            && let Some(channel) = self.channel_mut(tag)
        {
            channel.mark_ready(stream);
            self.review_link(now, tag);
        }
    }

    /// Changes a member's seat, if it has one in that lane.
    pub(super) fn reseat(&mut self, now: Duration, id: LaneId, tag: Tag, change: impl FnOnce(&mut Seat)) {
        if let Some(lane) = self.lanes.get_mut(&id).filter(|lane| lane.seats.contains_key(&tag)) {
            lane.seat(now, tag, change);
            for priority in PRIORITIES {
                self.review_follower(now, tag, StreamId { lane: id, priority });
            }
            self.review_lane(now, id);
        }
    }

    pub(super) fn lanes_of(&self, tag: Tag) -> Vec<LaneId> {
        self.lanes.iter().filter(|(_, lane)| lane.seats.contains_key(&tag)).map(|(&id, _)| id).collect()
    }

    /// Returns its members.
    pub(super) fn remove_lane(&mut self, id: LaneId) -> Vec<Tag> {
        let Some(lane) = self.lanes.remove(&id) else { return Vec::new() };
        self.load.replace(lane.load, Load::default());
        self.agenda.cancel(Task::Lane(id), lane.booking);
        lane.seats.into_keys().collect()
    }

    /// Probes the followers that are late, and drops those that there is no more waiting for.
    pub(super) fn run_lane_timers(&mut self, now: Duration, id: LaneId) {
        let Some(lane) = self.lanes.get_mut(&id) else { return };
        let trip_of = |tag| Some(self.links.get(&tag)?.channel.as_ref()?.trip.get());
        for (tag, stream, finding) in lane.look(now, |tag| trip_of(tag).unwrap_or_default()) {
            let Some(link) = self.links.get_mut(&tag) else { continue };
            let is_quiet = link.is_quiet(now);
            let Some(channel) = &mut link.channel else { continue };
            // Its order may hold this stream up for one that is still moving.
            if let Some(stall) = finding.stall.filter(|&stall| channel.moved_at + stall <= now) {
                let name = &channel.name;
                self.events.notice(format!("{name:?} took no messages for {stall:?}, and has to join again"));
                self.evict(now, tag);
            } else if finding.is_lagging && is_quiet && self.load.lagging > LAGGARD_BACKLOG {
                self.evict(now, tag);
            } else if let Some(sent) = finding.probe {
                channel.probes.insert(stream, sent);
                self.review_link(now, tag);
            }
        }
        self.review_lane(now, id);
    }
}
