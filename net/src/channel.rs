//! What lasts from a member's `Joined` to its `Left`: the unicast to it, and all that comes from it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddrV4;
use std::time::Duration;

use goal_low::PeerId;
use orbi_proc::Priority;

use crate::limits::{HEARTBEAT, PING_RETRY};
use crate::protocol::Standing;
use crate::receive::{Hearing, Inbox, Meter};
use crate::send::{Gauge, Lane, Path, Rate, RoundTrip};
use crate::wire::{Builder, LaneId, Origin, Reception, Roll, Start, StreamId, Tag};

pub(crate) struct Channel {
    pub(crate) peer: PeerId,
    pub(crate) name: String,
    /// Where our traffic began for this member.
    pub(crate) start: Start,
    pub(crate) trip: RoundTrip,
    pub(crate) rate: Rate,
    pub(crate) gauge: Gauge,
    pub(crate) path: Path,
    /// By priority, the lanes that may have a segment to send it directly, and the one that last did.
    ready: [(BTreeSet<LaneId>, LaneId); 3],
    pub(crate) probes: BTreeMap<StreamId, u64>,
    /// By priority, the lane and the serial of the last ordered message to it.
    pub(crate) last_ordered: [Option<(LaneId, u64)>; 3],
    /// Its last progress on any stream.
    pub(crate) moved_at: Duration,
    /// How it hears our multicast, and how we hear it.
    pub(crate) reception: Reception,
    pub(crate) hearing: Hearing,
    /// While either is poor, pings stand in for heartbeats and carry the verdicts.
    keepalive_at: Duration,
    is_ping_due: bool,
    pub(crate) meter: Meter,
    /// The link has brought cargo since its last tally; and one should go now.
    pub(crate) is_tally_owed: bool,
    pub(crate) is_tally_due: bool,
    /// `None` until the member has said where its traffic begins for us.
    pub(crate) inbox: Option<Inbox>,
    pub(crate) standing: Standing,
}

impl Channel {
    pub(crate) fn new(now: Duration, peer: PeerId, name: String, start: Start, trip: Duration) -> Self {
        Self {
            peer,
            name,
            start,
            trip: RoundTrip::new(trip),
            rate: Rate::default(),
            gauge: Gauge::default(),
            path: Path::default(),
            ready: [(); 3].map(|()| (BTreeSet::new(), LaneId::WORLD)),
            probes: BTreeMap::new(),
            last_ordered: [None; 3],
            moved_at: now,
            reception: Reception::default(),
            hearing: Hearing::new(now),
            keepalive_at: now,
            is_ping_due: false,
            meter: Meter::starting_at(0),
            is_tally_owed: false,
            is_tally_due: false,
            inbox: None,
            standing: Standing::default(),
        }
    }

    /// Asks for a sign of life.
    pub(crate) fn ping(&mut self) {
        self.is_ping_due = true;
    }

    /// Asks whether this peer is still a member there. Any link packet says so.
    pub(crate) fn doubt(&mut self, now: Duration) {
        if self.keepalive_at <= now {
            (self.is_ping_due, self.keepalive_at) = (true, now + PING_RETRY);
        }
    }

    pub(crate) fn wants_introductions(&self) -> bool {
        self.is_ping_due && self.has_poor_multicast()
    }

    pub(crate) fn mark_ready(&mut self, stream: StreamId) {
        self.ready[stream.priority as usize].0.insert(stream.lane);
    }

    /// The priority of what it could send now. Only cargo is paced.
    pub(crate) fn output(&self, now: Duration) -> Option<Priority> {
        let has_control = self.is_ping_due || self.has_feedback() || !self.probes.is_empty();
        if has_control { Some(Priority::Urgent) } else { self.cargo().filter(|_| self.path.is_open(now)) }
    }

    pub(crate) fn deadline(&self, now: Duration) -> Duration {
        let paced = (!self.path.is_open(now) && self.cargo().is_some()).then(|| self.path.opens_at());
        let keepalive = self.has_poor_multicast().then_some(self.keepalive_at);
        let feedback = self.inbox.as_ref().and_then(Inbox::deadline);
        [paced, keepalive, feedback, self.hearing.deadline()]
            .into_iter()
            .flatten()
            .min()
            .unwrap_or(Duration::MAX)
    }

    pub(crate) fn handle_timeout(&mut self, now: Duration) {
        self.hearing.handle_timeout(now);
        if self.has_poor_multicast() && self.keepalive_at <= now {
            (self.is_ping_due, self.keepalive_at) = (true, now + HEARTBEAT);
        }
        if let Some(inbox) = &mut self.inbox {
            inbox.handle_timeout(now, self.trip.get());
        }
    }

    pub(crate) fn begin_packet(
        &self,
        now: Duration,
        origin: Origin,
        their_epoch: u64,
        roll: Roll,
    ) -> Builder {
        Builder::link(origin, their_epoch, self.hearing.verdict(), roll.departures, self.path.head(now))
    }

    pub(crate) fn write_control(
        &mut self,
        now: Duration,
        others: &[(Tag, SocketAddrV4)],
        packet: &mut Builder,
    ) {
        if std::mem::take(&mut self.is_ping_due) {
            packet.ping();
            others.iter().for_each(|&(tag, address)| _ = packet.introduction(tag, address));
        }
        if self.has_feedback() {
            if self.is_tally_due || self.is_tally_owed {
                packet.tally(None, self.meter.tally(now));
            }
            (self.is_tally_due, self.is_tally_owed) = (false, false);
            if let Some(inbox) = &mut self.inbox {
                inbox.write_feedback(now, packet);
            }
        }
        self.probes.retain(|&stream, &mut sent| !packet.probe(stream, sent));
    }

    pub(crate) fn write_cargo(
        &mut self,
        now: Duration,
        tag: Tag,
        lanes: &mut BTreeMap<LaneId, Lane>,
        packet: &mut Builder,
    ) {
        if !self.path.is_open(now) {
            return;
        }
        let before = packet.len();
        self.path.fill(packet, |priority, packet| {
            let (ready, last) = &mut self.ready[priority as usize];
            while let Some(&lane) = ready.range(LaneId(last.0 + 1)..).next().or(ready.first()) {
                if let Some(stream) = lanes.get_mut(&lane).and_then(|lane| lane.stream_mut(priority)) {
                    let before = packet.len();
                    stream.write_direct(now, tag, packet);
                    if packet.len() > before {
                        *last = lane;
                    }
                    if stream.has_direct(tag) {
                        return;
                    }
                }
                ready.remove(&lane);
            }
        });
        if packet.len() > before {
            self.path.charge(now, packet.len(), self.rate.get());
        }
    }

    fn has_poor_multicast(&self) -> bool {
        self.reception.is_poor || self.hearing.is_poor()
    }

    fn has_feedback(&self) -> bool {
        self.is_tally_due || self.inbox.as_ref().is_some_and(Inbox::has_feedback)
    }

    fn cargo(&self) -> Option<Priority> {
        self.path.highest(|priority| !self.ready[priority as usize].0.is_empty())
    }
}
