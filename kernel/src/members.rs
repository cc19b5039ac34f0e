//! Who is in the world, and the snapshot that each newcomer gets of what this peer owns.

use std::collections::VecDeque;

use goal_lang::{Frame, OrderedMap, Value, Vm};
use goal_low::{FrameId, PeerId};

use crate::clock::{Time, tick_of};
use crate::frames::{News, Shared, Standing};
use crate::inbox::Inbox;
use crate::limits::LEAP;
use crate::wire::{Message, hash};
use crate::world::World;

/// This peer's position among the members.
pub(crate) const ME: u32 = 0;

pub(crate) struct Member {
    pub(crate) id: PeerId,
    pub(crate) name: String,
    pub(crate) session: u64,
    /// Its `Peer`, as scripts see it.
    pub(crate) frame: Frame,
    pub(crate) present: bool,
    /// The last of its inputs that this peer has dealt with, or that came before they met.
    pub(crate) inputs: u64,
    /// The last of them whose commit was applied here without waiting any longer for it.
    pub(crate) overtaken: u64,
    pub(crate) inbox: Inbox,
    /// It has said where its kingdoms lie since it heard this peer's clock.
    pub(crate) has_claimed: bool,
    /// While its snapshot arrives: the versions that it has sent of frames that were not here yet.
    pub(crate) arriving: Option<OrderedMap<FrameId, u64>>,
    /// While this peer's snapshot goes to it: the frames left to send.
    unsent: Option<VecDeque<u32>>,
}

impl World {
    pub(crate) fn member_of(&self, id: Option<PeerId>) -> Option<u32> {
        let id = id?;
        self.members.iter().position(|member| member.id == id).map(|at| at as u32)
    }

    pub(crate) fn avatar(&self, vm: &Vm) -> Option<Frame> {
        let me = self.members[ME as usize].frame;
        vm.slots(me).get(vm.frame_layout(me).slot(vm.known_symbol("avatar")?)?)?.as_frame()
    }

    /// Makes a peer a member, with a `Peer` that has its name before its own state comes.
    pub(crate) fn meet(&mut self, vm: &mut Vm, id: PeerId, name: String, session: u64) -> Option<u32> {
        let at = self.member_of(Some(id)).unwrap_or(self.members.len() as u32);
        let tag = self.frames.entry(vm, FrameId(hash(&id.0))).ok()?;
        let frame = self.frames[tag].frame;
        if !vm.is_alive(frame) {
            vm.embody(frame, self.prelude.peer);
            for (slot, value) in [("name", Value::from(name.as_str())), ("id", id.to_string().into())] {
                let slot = vm.symbol(slot);
                vm.poke(frame, vm.frame_layout(frame).slot(slot)?, value);
            }
        }
        let member = Member {
            id,
            name,
            session,
            frame,
            present: true,
            inputs: 0,
            overtaken: 0,
            inbox: Inbox::default(),
            has_claimed: false,
            arriving: None,
            unsent: None,
        };
        match self.members.get_mut(at as usize) {
            Some(known) => *known = member,
            None => self.members.push(member),
        }
        if at == ME {
            self.frames[tag].standing = Standing::Held;
            self.make_own(vm, tag);
        } else if self.frames[tag].standing != Standing::Held {
            (self.frames[tag].standing, self.frames[tag].owner) = (Standing::Held, at);
        }
        Some(at)
    }

    pub(crate) fn joined(&mut self, vm: &mut Vm, id: PeerId, name: String, session: u64) {
        self.left(vm, id);
        let Some(member) = (id != self.config.peer).then(|| self.meet(vm, id, name, session)).flatten()
        else {
            return;
        };
        self.out.notice(format!("{} is here", self.members[member as usize].name));
        self.audience += 1;
        // What is still held from an earlier meeting gives way to the snapshot.
        for tag in self.frames.tags(|shared| shared.owner == member) {
            self.frames[tag].version = 0;
        }
        self.members[member as usize].arriving = Some(OrderedMap::default());
        self.members[member as usize].unsent = Some(self.frames.tags(Shared::is_mine).into());
        self.send_to(member, &Message::Welcome { inputs: self.members[ME as usize].inputs });
        self.introduce_kingdoms(vm, member);
    }

    pub(crate) fn left(&mut self, vm: &mut Vm, id: PeerId) {
        let Some(at) = self.member_of(Some(id)).filter(|&at| at != ME && self.members[at as usize].present)
        else {
            return;
        };
        self.drain_inbox(vm, at);
        let member = &mut self.members[at as usize];
        (member.present, member.arriving, member.unsent) = (false, None, None);
        self.out.notice(format!("{} has left", member.name));
        self.audience -= 1;
        self.withdraw_inputs(vm, at);
        self.follow_peers(vm);
        for frame in self.frames.instances(|class| vm.inherits(class, self.prelude.avatar)) {
            if let Some(tag) = vm.tag(frame).filter(|&tag| self.frames[tag].is_copy_from(at)) {
                self.release(vm, tag, false);
            }
        }
    }

    /// Sends one more frame to each newcomer. False if none is waiting.
    pub(crate) fn stream_snapshots(&mut self, vm: &Vm) -> bool {
        let mut any = false;
        for member in 0..self.members.len() as u32 {
            let Some(unsent) = &mut self.members[member as usize].unsent else { continue };
            any = true;
            self.tasks.spent += 200;
            match unsent.pop_front() {
                Some(tag) if self.frames[tag].is_mine() => {
                    self.send_to(member, &Message::Commit(self.state(vm, tag, true)))
                }
                Some(_) => {}
                None => {
                    self.members[member as usize].unsent = None;
                    self.send_to(member, &Message::Welcomed);
                }
            }
        }
        any
    }

    /// A commit could not be applied. During a snapshot the frame may yet come new enough.
    pub(crate) fn miss(&mut self, owner: u32, frame: FrameId, version: u64) {
        match &mut self.members[owner as usize].arriving {
            Some(missed) => drop(missed.insert(frame, version)),
            None => self.send_to(owner, &Message::Want { frame }),
        }
    }

    pub(crate) fn welcomed(&mut self, vm: &mut Vm, owner: u32) {
        let Some(missed) = self.members[owner as usize].arriving.take() else { return };
        for tag in self.frames.tags(|shared| shared.is_copy_from(owner) && shared.version == 0) {
            self.release(vm, tag, false);
        }
        self.follow_peers(vm);
        for (frame, version) in missed {
            if self.frames.find(frame).is_none_or(|tag| self.frames[tag].version < version) {
                self.send_to(owner, &Message::Want { frame });
            }
        }
    }

    /// The world's clock is the furthest that any member's has come.
    pub(crate) fn follow_clock(&mut self, vm: &Vm, time: Time) {
        let behind = time.saturating_sub(self.clock.now);
        self.clock.advance(behind);
        if self.members.iter().any(|member| member.arriving.is_some()) {
            self.kingdoms.postpone(self.config.peer, behind);
        }
        if behind <= LEAP {
            return;
        }
        // What this peer had begun goes on from where it was.
        let leap = tick_of(behind);
        self.tasks.postpone(leap);
        for tag in self.frames.tags(|shared| shared.owner == ME && shared.is_present()) {
            let shared = &mut self.frames[tag];
            (shared.born, shared.beat) = (shared.born + leap, shared.beat + leap);
            self.follow_mode(vm, tag);
            if !vm.frame_layout(self.frames[tag].frame).behaviours.is_empty() {
                self.have_news(tag, News::Whole);
            }
        }
    }
}
