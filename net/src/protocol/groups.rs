//! Lanes for sets of members: opened when a set is in use, closed when it is idle, and followed when
//! somebody else opens one.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use goal_low::PeerId;

use super::Protocol;
use super::routing::Way;
use crate::limits::{COPY_WEIGHT, MAX_GROUPS, MAX_LANES, MAX_SETS, OPEN_AT_WEIGHT, REOPEN_AFTER, SET_IDLE};
use crate::receive::Violation;
use crate::send::Lane;
use crate::wire::{Control, LaneId, Tag};
use crate::world;

pub(super) struct Groups {
    pub(super) world: Ipv4Addr,
    sets: BTreeMap<Arc<[PeerId]>, Set>,
    /// Lanes that take no more messages, and close once everybody has the last.
    retired: BTreeSet<LaneId>,
    /// The addresses that this peer has joined, with how many lanes use each.
    pub(super) joined: BTreeMap<Ipv4Addr, usize>,
    has_changed: bool,
}

struct Set {
    /// Those of it who are members.
    tags: Arc<[Tag]>,
    lane: Option<LaneId>,
    weight: u64,
    made_at: Duration,
    used_at: Duration,
}

impl Groups {
    pub(super) fn new(world: Ipv4Addr) -> Self {
        let (sets, retired, joined, has_changed) = Default::default();
        Self { world, sets, retired, joined, has_changed }
    }

    /// A lane's members are fixed when it opens, so the sets that name a new member start afresh.
    pub(super) fn note_joined(&mut self, peer: PeerId) {
        let stale = self.sets.extract_if(.., |peers, _| peers.contains(&peer));
        self.retired.extend(stale.filter_map(|(_, set)| set.lane));
    }

    pub(super) fn note_left(&mut self, tag: Tag) {
        for set in self.sets.values_mut().filter(|set| set.tags.contains(&tag)) {
            set.tags = set.tags.iter().copied().filter(|&other| other != tag).collect();
        }
    }

    pub(super) fn leave(&mut self, address: Ipv4Addr) {
        if let Some(users) = self.joined.get_mut(&address) {
            *users -= 1;
            if *users == 0 {
                self.joined.remove(&address);
                self.has_changed = true;
            }
        }
    }

    fn join(&mut self, address: Ipv4Addr) -> bool {
        let is_new = !self.joined.contains_key(&address);
        let can_join = world::is_group(address) && (!is_new || self.joined.len() < MAX_GROUPS);
        if can_join {
            *self.joined.entry(address).or_default() += 1;
            self.has_changed |= is_new;
        }
        can_join
    }
}

impl Protocol {
    /// Whether what is multicast to `group` should be handed to this peer.
    pub fn listens_to(&self, group: Ipv4Addr) -> bool {
        group == self.groups.world || self.groups.joined.contains_key(&group)
    }

    /// The addresses to listen to besides the world's, if they have changed. Join them before transmitting.
    pub fn poll_groups(&mut self) -> Option<BTreeSet<Ipv4Addr>> {
        let others = self.groups.joined.keys().copied().filter(|&group| group != self.groups.world);
        self.bridging.is_stale |= self.groups.has_changed;
        std::mem::take(&mut self.groups.has_changed).then(|| others.collect())
    }

    /// The system would not join `group`, so its senders are asked for unicast.
    pub fn cannot_listen_to(&mut self, group: Ipv4Addr) {
        let now = self.clock.now();
        self.groups.has_changed |= self.groups.joined.remove(&group).is_some();
        for tag in self.members.values().copied().collect::<Vec<_>>() {
            let inbox = self.channel_mut(tag).and_then(|channel| channel.inbox.as_mut());
            for lane in inbox.map(|inbox| inbox.lose_group(group)).unwrap_or_default() {
                self.send_control(now, tag, Control::Refused { lane });
            }
        }
    }

    /// How a message of `weight` goes to a set. Only one that `can_wait` takes a lane that is still opening.
    pub(super) fn way_to(&mut self, now: Duration, peers: Arc<[PeerId]>, weight: u64, can_wait: bool) -> Way {
        let mut set = self.groups.sets.remove(&peers).unwrap_or_else(|| {
            let tags: BTreeSet<_> = peers.iter().filter_map(|peer| self.members.get(peer).copied()).collect();
            Set { tags: tags.into_iter().collect(), lane: None, weight: 0, made_at: now, used_at: now }
        });
        let has_room = self.groups.sets.len() < MAX_SETS;
        set.used_at = now;
        let way = if set.tags.len() < 2 {
            Way::Copies(set.tags.clone())
        } else if set.tags.len() == self.members.len() {
            Way::Lane(LaneId::WORLD)
        } else {
            set.weight += weight;
            // Besides the groups' lanes there are the world's and each member's.
            let may_open = has_room && self.lanes.len() <= MAX_LANES + self.members.len();
            if set.lane.is_none() && set.weight >= OPEN_AT_WEIGHT && may_open {
                set.lane = Some(self.open_lane(now, &peers, &set.tags));
            }
            let must_wait = can_wait && set.weight > COPY_WEIGHT;
            let lane = set.lane.filter(|lane| must_wait || self.lanes.get(lane).is_some_and(Lane::is_ready));
            lane.map_or_else(|| Way::Copies(set.tags.clone()), Way::Lane)
        };
        if has_room {
            self.groups.sets.insert(peers, set);
        }
        way
    }

    pub(super) fn handle_control(
        &mut self,
        now: Duration,
        from: Tag,
        control: Control,
    ) -> Result<(), Violation> {
        let channel = self.links.get_mut(&from).and_then(|link| link.channel.as_mut());
        let inbox = channel.and_then(|channel| channel.inbox.as_mut()).ok_or(Violation)?;
        match control {
            Control::Open { lane, .. } if !inbox.may_open(lane) => return Err(Violation),
            Control::Open { lane, address } => {
                let has_joined = self.groups.join(address);
                inbox.open(lane, has_joined.then_some(address));
                let answer = if has_joined { Control::Opened { lane } } else { Control::Refused { lane } };
                self.send_control(now, from, answer);
            }
            Control::Close { lane } => {
                inbox.close(lane).into_iter().for_each(|group| self.groups.leave(group))
            }
            Control::Opened { lane } | Control::Refused { lane } => self.reseat(now, lane, from, |seat| {
                seat.is_ready = true;
                seat.has_refused |= matches!(control, Control::Refused { .. });
            }),
            Control::Bridge { .. } | Control::Ward { .. } => self.handle_bridging(from, control),
        }
        Ok(())
    }

    pub(super) fn sweep_groups(&mut self, now: Duration) {
        let is_refused = |lane: &Lane| lane.seats.values().any(|seat| seat.has_refused);
        let spent = self.groups.sets.extract_if(.., |_, set| {
            let lane = set.lane.and_then(|lane| self.lanes.get(&lane));
            set.used_at + SET_IDLE <= now
                || (set.made_at + REOPEN_AFTER <= now && lane.is_some_and(is_refused))
        });
        self.groups.retired.extend(spent.filter_map(|(_, set)| set.lane));

        // A closing that waits for each answer cannot pass its opening.
        let is_done = |lane: &Lane| lane.load.total() == 0 && lane.pending().is_none() && lane.is_ready();
        let done = self.groups.retired.extract_if(.., |lane| self.lanes.get(lane).is_none_or(is_done));
        for lane in done.collect::<Vec<_>>() {
            for tag in self.remove_lane(lane) {
                self.send_control(now, tag, Control::Close { lane });
            }
        }
    }

    fn open_lane(&mut self, now: Duration, peers: &[PeerId], tags: &[Tag]) -> LaneId {
        let address = world::group_of_set(self.origin.world, peers.iter().chain([&self.config.peer]));
        let id = self.next_lane();
        let mut lane = Lane::new(id, Some(address));
        for &tag in tags {
            let hears_poorly = self.channel(tag).is_some_and(|channel| channel.reception.is_poor);
            lane.seat(now, tag, |seat| seat.hears_poorly = hears_poorly);
            self.send_control(now, tag, Control::Open { lane: id, address });
        }
        self.lanes.insert(id, lane);
        id
    }
}
