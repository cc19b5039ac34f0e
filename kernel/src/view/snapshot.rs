//! The frames that a member has come to want, on their way to it between live updates.

use goal_lang::{OrderedSet, Vm};
use goal_low::FrameId;
use orbi_proc::Priority;

use crate::frames::News;
use crate::limits::{SNAPSHOT_BATCH, SNAPSHOT_STRETCH};
use crate::wire::Message;
use crate::world::World;

/// Stretches that may be on their way at once, so that the link never idles while one is acknowledged.
const IN_FLIGHT: u8 = 2;

#[derive(Default)]
pub(crate) struct Snapshot {
    /// The next is the last.
    pub(super) unsent: OrderedSet<u32>,
    /// The wish that asked to be told when nothing is left.
    pub(super) owed: Option<u64>,
    /// Bytes since the last `Pause`, and the pauses that have no `Resume` yet.
    stretch: usize,
    pauses: u8,
}

impl Snapshot {
    pub(crate) fn len(&self) -> usize {
        self.unsent.len()
    }
}

impl World {
    /// Sends each waiting member a few more frames. False if none can take any.
    pub(crate) fn stream_snapshots(&mut self, vm: &Vm) -> bool {
        let Some(member) = self.sites.streaming.shift_remove_index(0) else { return false };
        for _ in 0..SNAPSHOT_BATCH {
            let snapshot = &mut self.members[member as usize].snapshot;
            if snapshot.pauses >= IN_FLIGHT {
                return true;
            }
            let Some(tag) = snapshot.unsent.pop() else {
                if let Some(serial) = snapshot.owed.take() {
                    self.send_to(member, &Message::Served { serial });
                }
                return true;
            };
            self.tasks.spent += 200;
            if self.frames[tag].is_mine() && self.holders(tag).contains(&member) {
                let before = self.out.backlog(Priority::Normal);
                self.show_to(vm, member, tag);
                if self.is_body(tag) {
                    self.hasten_bodies(vm, member);
                }
                let snapshot = &mut self.members[member as usize].snapshot;
                snapshot.stretch += self.out.backlog(Priority::Normal).saturating_sub(before);
                if snapshot.stretch >= SNAPSHOT_STRETCH {
                    (snapshot.stretch, snapshot.pauses) = (0, snapshot.pauses + 1);
                    self.send_to(member, &Message::Pause);
                }
            }
        }
        self.sites.streaming.insert(member);
        true
    }

    /// A member gets all its bodies in one convoy.
    fn hasten_bodies(&mut self, vm: &Vm, member: u32) {
        let unsent = std::mem::take(&mut self.members[member as usize].snapshot.unsent);
        let (bodies, others): (OrderedSet<_>, _) = unsent.into_iter().partition(|&tag| self.is_body(tag));
        self.members[member as usize].snapshot.unsent = others;
        for tag in bodies.into_iter().rev() {
            if self.frames[tag].is_mine() && self.holders(tag).contains(&member) {
                self.show_to(vm, member, tag);
            }
        }
    }

    pub(crate) fn resume_snapshot(&mut self, member: u32) {
        let snapshot = &mut self.members[member as usize].snapshot;
        snapshot.pauses = snapshot.pauses.saturating_sub(1);
        self.sites.streaming.insert(member);
    }

    pub(crate) fn take_want(&mut self, member: u32, frame: FrameId) {
        if let Some(tag) = self.frames.held(frame).filter(|&tag| self.holders(tag).contains(&member)) {
            self.members[member as usize].snapshot.unsent.insert(tag);
            self.sites.streaming.insert(member);
        }
    }

    /// Sends a frame now if a member's snapshot still lacks it.
    pub(crate) fn hasten(&mut self, vm: &Vm, member: u32, tag: u32) {
        if self.members[member as usize].snapshot.unsent.swap_remove(&tag) && self.frames[tag].is_mine() {
            self.show_to(vm, member, tag);
        }
    }

    /// Sends one member the whole of a frame of this peer's, and takes it back unless it holds that place.
    pub(crate) fn show_to(&mut self, vm: &Vm, member: u32, tag: u32) {
        self.send_state(vm, tag, News::Glimpse);
        self.forget_bases(tag);
        let whole = Message::Whole(self.whole(vm, tag));
        self.send_to(member, &whole);
        if !self.holders(tag).contains(&member) {
            self.send_to(member, &Message::Lapse { frames: vec![self.frames[tag].id] });
        }
    }
}
