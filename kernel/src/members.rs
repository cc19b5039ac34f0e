//! Who is in the world, how a meeting begins and ends, and the clock that all keep.

use goal_lang::{Frame, Value, Vm};
use goal_low::{FrameId, PeerId};
use orbi_meter::Account;
use orbi_proc::{Audience, Priority, Quality, Route};

use crate::clock::{NEVER, Time, tick_of};
use crate::frames::{News, Standing};
use crate::inbox::Inbox;
use crate::limits::{CLOCK_WORD, LEAP, MAX_ACQUAINTANCES, MAX_CLOCK, MEMBER_MEMORY};
use crate::trust::Allowance;
use crate::view::{Interest, Snapshot};
use crate::wire::{Message, short};
use crate::world::World;

/// This peer's position among the members.
pub(crate) const ME: u32 = 0;

pub(crate) struct Member {
    pub(crate) id: PeerId,
    /// Its id in short, as frames' histories have it.
    pub(crate) mark: u64,
    pub(crate) name: String,
    pub(crate) session: u64,
    /// Its `Peer`, as scripts see it.
    pub(crate) frame: Frame,
    pub(crate) present: bool,
    /// The uptime at which it last came.
    pub(crate) since: Time,
    /// Its `Welcome` has come. What came before that was meant for an earlier meeting.
    pub(crate) is_greeted: bool,
    /// Its first snapshot is not all here; and the last of this peer's wishes that it has served.
    pub(crate) is_arriving: bool,
    pub(crate) served: u64,
    /// Its clock, in the last state that it sent reliably.
    pub(crate) heard: Time,
    /// The last of its inputs that this peer has dealt with, or that came before they met.
    pub(crate) inputs: u64,
    /// The last of them whose commit was applied here without waiting any longer for it.
    pub(crate) overtaken: u64,
    pub(crate) inbox: Inbox,
    pub(crate) interest: Interest,
    pub(crate) snapshot: Snapshot,
    /// What its messages hold here, from all its meetings, and what it has had this peer's user told.
    pub(crate) memory: Account,
    pub(crate) output: Allowance,
    pub(crate) speech: Allowance,
    /// The user has been told that it passes on forgeries.
    pub(crate) has_forged: bool,
}

fn mark_of(id: PeerId) -> u64 {
    short(blake3::hash(&id.0).as_bytes())
}

impl Member {
    fn absent(id: PeerId, name: String, frame: Frame, memory: Account) -> Self {
        Self {
            id,
            mark: mark_of(id),
            name,
            session: 0,
            frame,
            present: false,
            since: 0,
            is_greeted: false,
            is_arriving: false,
            served: 0,
            heard: 0,
            inputs: 0,
            overtaken: 0,
            inbox: Inbox::default(),
            interest: Interest::default(),
            snapshot: Snapshot::default(),
            memory,
            output: Allowance::default(),
            speech: Allowance::default(),
            has_forged: false,
        }
    }
}

impl World {
    pub(crate) fn member_of(&self, id: Option<PeerId>) -> Option<u32> {
        self.positions.get(&id?).copied()
    }

    pub(crate) fn avatar(&self, vm: &Vm) -> Option<Frame> {
        let me = self.members[ME as usize].frame;
        vm.slots(me).get(vm.frame_layout(me).slot(vm.known_symbol("avatar")?)?)?.as_frame()
    }

    /// The position of a peer, who need not be present. It gets a `Peer` before its own state comes.
    pub(crate) fn acquaint(&mut self, vm: &mut Vm, id: PeerId) -> Option<u32> {
        if let Some(at) = self.member_of(Some(id)) {
            return Some(at);
        }
        let at = Some(self.members.len()).filter(|&count| count < MAX_ACQUAINTANCES)? as u32;
        let tag = self.entry(vm, FrameId(mark_of(id))).ok()?;
        if self.frames[tag].standing != Standing::Unknown {
            self.release(vm, tag, false);
        }
        let shared = &mut self.frames[tag];
        (shared.standing, shared.owner, shared.kingdom, shared.rank) = (Standing::Held, at, 0, 0);
        shared.is_personal = true;
        vm.embody(shared.frame, self.prelude.peer);
        self.members.push(Member::absent(
            id,
            format!("#{}", &id.to_string()[..6]),
            shared.frame,
            Account::open(),
        ));
        self.positions.insert(id, at);
        self.write_name(vm, at);
        Some(at)
    }

    pub(crate) fn rename(&mut self, vm: &mut Vm, at: u32, name: &str) {
        self.members[at as usize].name = self.distinct_name(at, name);
        self.write_name(vm, at);
    }

    /// A `Peer` has these two from the network, whatever its state says.
    pub(crate) fn write_name(&mut self, vm: &mut Vm, at: u32) {
        let member = &self.members[at as usize];
        for (slot, value) in
            [("name", Value::from(member.name.as_str())), ("id", member.id.to_string().into())]
        {
            let slot = vm.symbol(slot);
            if let Some(at) = vm.living(member.frame).ok().and_then(|layout| layout.slot(slot)) {
                vm.poke(member.frame, at, value);
            }
        }
    }

    pub(crate) fn meet(&mut self, vm: &mut Vm, id: PeerId, name: &str, session: u64) -> Option<u32> {
        let at =
            self.acquaint(vm, id).filter(|&at| self.members[at as usize].memory.bytes() <= MEMBER_MEMORY)?;
        self.rename(vm, at, name);
        let member = &mut self.members[at as usize];
        *member = Member {
            session,
            present: true,
            since: self.clock.uptime(),
            is_arriving: at != ME,
            ..Member::absent(id, member.name.clone(), member.frame, member.memory)
        };
        Some(at)
    }

    pub(crate) fn joined(&mut self, vm: &mut Vm, id: PeerId, name: &str, session: u64) {
        self.left(vm, id);
        let Some(member) = (id != self.config.peer).then(|| self.meet(vm, id, name, session)).flatten()
        else {
            return;
        };
        let shown = &self.members[member as usize].name;
        let why = if shown == name.trim() { "" } else { ", under a name that could pass for another's" };
        self.out.notice(format!("{shown} is here{why}"));
        self.trust.stirred = self.clock.uptime();
        self.record_attendance(member, true);
        self.audience += 1;
        self.note_meeting();
        self.clock_due = self.clock_due.min(self.clock.uptime() + CLOCK_WORD[0] * self.audience as Time);
        self.sites.forget_routes();
        self.follow_view(vm);
        self.send_to(member, &Message::Welcome { inputs: self.members[ME as usize].inputs });
        self.introduce_kingdoms(vm, member);
        self.send_to(member, &self.whole_wish());
        self.tell_losses(member);
        self.tell_stock(member);
        self.forget_files_of(member);
        self.list_people(vm);
    }

    pub(crate) fn take_welcome(&mut self, vm: &mut Vm, from: u32, inputs: u64) {
        let member = &mut self.members[from as usize];
        member.inputs = member.inputs.max(inputs);
        self.orphan_copies(vm, from);
        self.claim_plots();
    }

    pub(crate) fn take_served(&mut self, vm: &mut Vm, from: u32, serial: u64) {
        let member = &mut self.members[from as usize];
        member.served = serial;
        if std::mem::take(&mut member.is_arriving) {
            self.follow_peers(vm);
        }
    }

    pub(crate) fn left(&mut self, vm: &mut Vm, id: PeerId) {
        let Some(at) = self.member_of(Some(id)).filter(|&at| at != ME && self.members[at as usize].present)
        else {
            return;
        };
        self.drain_inbox(vm, at);
        if !self.members[at as usize].is_greeted {
            self.claim_plots();
        }
        let member = &mut self.members[at as usize];
        *member = Member {
            session: member.session,
            heard: member.heard,
            ..Member::absent(id, member.name.clone(), member.frame, member.memory)
        };
        self.out.notice(format!("{} has left", member.name));
        self.record_attendance(at, false);
        self.audience -= 1;
        self.trust.stirred = self.clock.uptime();
        self.note_departure(at);
        self.list_people(vm);
        self.review_sites(at);
        self.forget_files_of(at);
        self.break_taps(vm, at);

        // What it sent to its own frames is left for their heir.
        for tag in self.frames.overlaid.clone() {
            if self.frames[tag].owner != at {
                self.withdraw(vm, tag, |input| input.from == at);
            }
        }
        self.follow_peers(vm);
        self.orphan_copies(vm, at);
        self.send_all(&self.mourn(at));
    }

    /// The world's clock is the furthest that any member's has come.
    pub(crate) fn follow_clock(&mut self, vm: &mut Vm, from: u32, time: Time) {
        let behind = time.saturating_sub(self.clock.now);
        if behind == 0 || time > MAX_CLOCK {
            return;
        }
        self.clock.advance(behind);
        if !self.members[from as usize].is_greeted {
            self.kingdoms.postpone(behind);
        }
        if behind <= LEAP {
            return;
        }
        self.note_meeting();
        // What this peer had begun goes on from where it was.
        let leap = tick_of(behind);
        self.tasks.postpone(leap);
        for tag in self.frames.tags(|shared| shared.owner == ME && shared.is_present()) {
            let shared = &mut self.frames[tag];
            (shared.born, shared.beat) = (shared.born + leap, shared.beat + leap);
            self.follow_mode(vm, tag);
            if !vm.frame_layout(self.frames[tag].frame).behaviours.is_empty() || self.has_timers(vm, tag) {
                self.have_news(tag, News::Whole);
                self.touch(tag);
            }
        }
    }

    /// Lets all hear this peer's clock now and then. Gives the uptime of the next time.
    pub(crate) fn tell_time(&mut self) -> Time {
        let now = self.clock.uptime();
        if self.audience == 0 {
            return NEVER;
        } else if self.clock_due <= now {
            // A clock is as far behind as the quickest payload was late, and the first few may all have been resent.
            // In a crowd, some other's will have been quick.
            let met = self.others().map(|at| self.members[at as usize].since).max().unwrap_or(0);
            self.clock_due =
                now + ((now - met) / 2).max(CLOCK_WORD[0] * self.audience as Time).min(CLOCK_WORD[1]);
            let route =
                Route { to: Audience::World, quality: Quality::Unreliable, priority: Priority::Normal };
            self.out.send(route, &[], self.clock.now);
        }
        self.clock_due
    }
}
