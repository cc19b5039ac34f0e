//! From a send to the lanes that carry it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use orbi_proc::{Audience, Priority, Quality, Route};

use super::Protocol;
use crate::limits::{MAX_MESSAGE, MAX_UNRELIABLE};
use crate::send::{Message, weight_of};
use crate::wire::{self, Control, Kind, LaneId, StreamId, Tag};

pub(super) enum Way {
    Lane(LaneId),
    /// On each member's own lane.
    Copies(Arc<[Tag]>),
}

impl Protocol {
    /// Queues a message for those of its audience who are members now. One beyond its quality's limit of
    /// size is dropped with a notice. No other is refused: the caller keeps the bound, by [`Self::has_room`].
    pub fn send(&mut self, now: Duration, route: Route, payload: Vec<u8>) {
        let now = self.clock.advance(now);
        let (kind, name, limit) = match route.quality {
            Quality::Ordered => (Some(Kind::Ordered), "an ordered", MAX_MESSAGE),
            Quality::Reliable => (Some(Kind::Reliable), "a reliable", MAX_MESSAGE),
            Quality::Latest(key) => (Some(Kind::Latest(key)), "a latest-only", MAX_UNRELIABLE),
            Quality::Unreliable => (None, "an unreliable", MAX_UNRELIABLE),
        };
        if payload.len() > limit {
            let size = payload.len();
            return self
                .events
                .notice(format!("{name} message of {size} bytes was not sent: the limit is {limit}"));
        }
        let way = match route.to {
            Audience::World if self.members.len() > 1 => Way::Lane(LaneId::WORLD),
            Audience::World => Way::Copies(self.members.values().copied().collect()),
            Audience::Peer(peer) => Way::Copies(self.members.get(&peer).copied().into_iter().collect()),
            Audience::Group(peers) => self.way_to(now, peers, weight_of(&payload), kind.is_some()),
        };
        let lanes = match way {
            Way::Lane(lane) => vec![lane],
            Way::Copies(tags) => tags.iter().filter_map(|&tag| Some(self.channel(tag)?.start.pair)).collect(),
        };
        let payload = Arc::new(payload);
        self.last_serial += 1;
        for lane in lanes {
            let stream = StreamId { lane, priority: route.priority };
            match kind {
                Some(kind) => self.push_message(now, stream, kind, payload.clone()),
                None => self.push_datagram(now, stream, payload.clone()),
            }
        }
    }

    pub(super) fn send_control(&mut self, now: Duration, to: Tag, control: Control) {
        if let Some(channel) = self.channel(to) {
            let stream = StreamId { lane: channel.start.pair, priority: Priority::Urgent };
            self.last_serial += 1;
            self.push_message(now, stream, Kind::Control, Arc::new(wire::encode_control(control)));
        }
    }

    fn push_message(&mut self, now: Duration, stream: StreamId, kind: Kind, payload: Arc<Vec<u8>>) {
        let serial = self.last_serial;
        let head = match kind {
            Kind::Ordered => wire::encode_precedents(serial, &self.precedents(stream, serial)),
            _ => Vec::new(),
        };
        let Some(lane) = self.lanes.get_mut(&stream.lane) else { return };
        let outbound = lane.push(now, stream.priority, Message { kind, serial, head, payload });
        for tag in outbound.direct_followers().collect::<Vec<_>>() {
            self.review_follower(now, tag, stream);
        }
        self.review_lane(now, stream.lane);
    }

    fn push_datagram(&mut self, now: Duration, stream: StreamId, payload: Arc<Vec<u8>>) {
        let Some(lane) = self.lanes.get_mut(&stream.lane) else { return };
        let (datagram, others) = lane.push_datagram(stream.priority, payload);
        for tag in others {
            if let Some(channel) = self.channel_mut(tag) {
                channel.path.push(datagram.clone());
            }
            self.review_link(now, tag);
        }
        self.review_lane(now, stream.lane);
    }

    /// What each receiver of the ordered message `serial` was sent last, and may still lack. A receiver
    /// heeds the lanes that it follows: all that went on those went to it, so the latest is its own.
    fn precedents(&mut self, stream: StreamId, serial: u64) -> BTreeMap<LaneId, u64> {
        let mut precedents = BTreeMap::new();
        for tag in self.lanes.get(&stream.lane).into_iter().flat_map(|lane| lane.seats.keys()) {
            let Some(channel) = self.links.get_mut(tag).and_then(|link| link.channel.as_mut()) else {
                continue;
            };
            let last = channel.last_ordered[stream.priority as usize].replace((stream.lane, serial));
            if let Some((id, earlier)) = last
                && let Some(lane) = self.lanes.get(&id)
                && lane.stream(stream.priority).is_some_and(|outbound| !outbound.has_released(earlier))
            {
                // One that may not know that lane yet is told under the name of its own.
                let knows = id == stream.lane || lane.seats.get(tag).is_some_and(|seat| seat.is_ready);
                precedents.insert(if knows { id } else { channel.start.pair }, earlier);
            }
        }
        precedents
    }
}
