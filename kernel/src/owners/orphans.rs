//! Copies whose owner has left or let go, until another speaks for them or this peer inherits them.
//!
//! Nobody inherits while a member that it sees still sees the owner. Then the holder that heard the owner last
//! does so at once, and if it does not, the others in their turn.

use goal_lang::{FastMap, OrderedMap, Vm};
use goal_low::{FrameId, PeerId};

use crate::clock::{NEVER, Time};
use crate::history::Tenure;
use crate::limits::{HEIR_WAIT, MOURNING, SEEK, STEP_FUEL};
use crate::members::ME;
use crate::view::{ANY_KIND, Place};
use crate::wire::Message;
use crate::world::World;

#[derive(Default)]
struct Orphan {
    /// The uptime of the next `Seek`, and how many there have been.
    seek: Time,
    asked: u32,
    /// Its owner is present, and has said that it does not own it.
    is_disowned: bool,
    /// This peer has handed it to that owner, so it knows better than anybody where it is. With the serial of
    /// its last `Seek` before that.
    handed: Option<u64>,
    /// Since when it has been there for the taking.
    free: Option<Time>,
}

#[derive(Default)]
pub(crate) struct Orphans {
    all: OrderedMap<u32, Orphan>,
    due: Time,
    serial: u64,
    /// By their last owner: when one last found another. While an heir is still sending, the rest wait.
    progress: FastMap<u32, Time>,
    /// For a peer that has gone and a member that has said so: what it last heard of it, and when it said so.
    mourning: FastMap<(u32, u32), (Time, Time)>,
}

impl Orphans {
    /// The uptime of the next look at them.
    pub(crate) fn due(&self) -> Time {
        self.due
    }

    pub(super) fn vouch_for(&mut self, tag: u32) {
        self.all[&tag].handed = Some(self.serial);
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}

impl World {
    pub(super) fn orphan(&mut self, tag: u32) {
        let (shared, now) = (&mut self.frames[tag], self.clock.uptime());
        // If a rival has spoken for it already, it will not do so again unasked.
        let seek = if std::mem::take(&mut shared.is_contested) { now } else { now + SEEK };
        shared.is_orphan = true;
        self.orphans.all.insert(tag, Orphan { seek, ..Orphan::default() });
        self.orphans.due = self.orphans.due.min(seek);
    }

    pub(crate) fn end_orphanhood(&mut self, tag: u32) {
        if std::mem::take(&mut self.frames[tag].is_orphan) {
            self.orphans.all.swap_remove(&tag);
            self.orphans.progress.insert(self.frames[tag].owner, self.clock.uptime());
        }
    }

    /// A member has left, or begins again: nothing that it has sent so far will be kept up.
    pub(crate) fn orphan_copies(&mut self, vm: &mut Vm, owner: u32) {
        for tag in self.frames.tags(|shared| shared.is_copy_from(owner)) {
            if self.frames[tag].frame == self.members[owner as usize].frame {
                self.frames[tag].version = 0;
            } else if !self.frames[tag].is_copy() {
                // It went with one before it.
            } else if self.frames[tag].is_personal {
                self.release(vm, tag, false);
            } else {
                self.orphan(tag);
            }
        }
        self.orphans.mourning.retain(|&(gone, member), _| {
            member != owner && (gone != owner || !self.members[gone as usize].present)
        });
        self.orphans.due = self.clock.uptime();
    }

    /// A copy's owner has lost the right to it. The author takes it back, and the others wait for that.
    pub(crate) fn recall(&mut self, vm: &mut Vm, tag: u32) {
        let kingdom = self.frames[tag].kingdom;
        if self.kingdoms[kingdom].is_home {
            let pending = self.take_over(vm, tag, Tenure::Home, self.frames[tag].epoch);
            self.carry_on(vm, tag, pending);
        } else if let Some(author) = self.member_of(self.kingdoms[kingdom].author).filter(|&it| it != ME) {
            self.frames[tag].owner = author;
            self.orphan(tag);
        }
    }

    pub(crate) fn mourn(&self, gone: u32) -> Message {
        let member = &self.members[gone as usize];
        Message::Lost { peer: member.id, heard: member.heard }
    }

    pub(crate) fn take_lost(&mut self, from: u32, peer: PeerId, heard: Time) {
        let Some(gone) = self.member_of(Some(peer)).filter(|&gone| gone != ME) else { return };
        let now = self.clock.uptime();
        self.orphans.mourning.insert((gone, from), (heard, now));
        if self.is_mourned(gone) {
            self.orphans.due = now;
        }
    }

    fn is_mourned(&self, gone: u32) -> bool {
        let has_said = |member| {
            self.orphans.mourning.get(&(gone, member)).is_some_and(|it| self.clock.uptime() < it.1 + MOURNING)
        };
        !self.members[gone as usize].present && self.others().all(has_said)
    }

    /// How many holders of a place come before this peer as heirs of `gone`.
    fn place_in_line(&self, gone: u32, place: Place, kingdom: u32) -> Time {
        let standby = self.host_after(gone, kingdom);
        let own =
            (standby == Some(ME), self.members[gone as usize].heard, std::cmp::Reverse(self.config.peer));
        let claim = |member: u32| {
            let heard = self.orphans.mourning.get(&(gone, member)).map_or(own.1, |it| it.0);
            (standby == Some(member), heard, std::cmp::Reverse(self.members[member as usize].id))
        };
        self.others()
            .filter(|&at| {
                at != gone
                    && claim(at) > own
                    && (standby == Some(at) || self.wants(at, (place, kingdom, ANY_KIND)))
                    && self.may_inherit(at, kingdom)
            })
            .count() as Time
    }

    pub(crate) fn take_seek(&mut self, vm: &Vm, from: u32, owner: PeerId, frames: &[FrameId], serial: u64) {
        self.tasks.spent += 5 * frames.len() as i64;
        match self.member_of(Some(owner)) {
            Some(known) if self.members[known as usize].present => {}
            Some(gone) => self.send_to(from, &self.mourn(gone)),
            None => self.send_to(from, &Message::Lost { peer: owner, heard: 0 }),
        }
        let mut passed = OrderedMap::<_, Vec<_>>::default();
        for &frame in frames {
            let held = self.frames.held(frame);
            if let Some(tag) = held.filter(|&tag| self.frames[tag].is_mine()) {
                self.show_to(vm, from, tag);
            } else if !self.tell_of_grave(from, frame, 0) {
                let orphan = held.and_then(|tag| self.orphans.all.get(&tag));
                let heir =
                    held.map(|tag| &self.members[self.frames[tag].owner as usize]).filter(|it| it.present);
                let heir = heir.filter(|_| orphan.is_none_or(|it| it.handed.is_some() && !it.is_disowned));
                if owner == self.config.peer || heir.is_some() && orphan.is_some() {
                    passed.entry(heir.map(|it| it.id)).or_default().push(frame);
                }
            }
        }
        passed
            .into_iter()
            .for_each(|(to, frames)| self.send_to(from, &Message::Passed { frames, to, serial }));
    }

    pub(crate) fn take_passed(
        &mut self,
        vm: &mut Vm,
        from: u32,
        frames: &[FrameId],
        to: Option<PeerId>,
        serial: u64,
    ) {
        let heir = to.filter(|&to| to != self.config.peer).and_then(|to| self.acquaint(vm, to));
        for &frame in frames {
            self.drop_dispute(from, frame);
            let is_heeded = |&tag: &u32| {
                let shared = &self.frames[tag];
                let is_owners = shared.is_copy_from(from) && !shared.is_personal;
                match self.orphans.all.get(&tag).and_then(|orphan| orphan.handed) {
                    // A hander heeds only the receiver, and only what that has said since it got the frame.
                    Some(before) => is_owners && serial > before,
                    None => is_owners || shared.is_orphan && heir.is_some(),
                }
            };
            let Some(tag) = self.frames.held(frame).filter(is_heeded) else { continue };
            if heir.is_some() || !self.frames[tag].is_orphan {
                self.frames[tag].owner = heir.unwrap_or(from);
                self.orphan(tag);
            }
            self.orphans.all[&tag].is_disowned = heir.is_none();
        }
    }

    /// Asks after orphans, and inherits those whose time has come.
    pub(crate) fn tend_orphans(&mut self, vm: &mut Vm) {
        let now = self.clock.uptime();
        if now < self.orphans.due {
            return;
        }
        let (mut mourned, mut lines) = (FastMap::default(), FastMap::default());
        let (mut sought, mut inherited) = (OrderedMap::<u32, Vec<FrameId>>::default(), Vec::new());
        for at in 0..self.orphans.all.len() {
            let (&tag, orphan) = self.orphans.all.get_index(at).expect("it is in range");
            let (shared, owner) = (&self.frames[tag], self.frames[tag].owner);
            let member = &self.members[owner as usize];
            if member.present && member.is_arriving {
                continue;
            }
            let is_gone = *mourned.entry(owner).or_insert_with(|| self.is_mourned(owner));
            let is_free = (is_gone || member.present && orphan.is_disowned) && self.may_own(vm, ME, tag);
            // A host's frames go to many heirs, who would each hold the next one up.
            let progress = self.orphans.progress.get(&owner).filter(|_| shared.tenure != Tenure::Sector);
            let (is_present, quiet) = (member.present, progress.unwrap_or(&0) + SEEK);
            let line = (owner, shared.place.unwrap_or(Place::Kingdom), shared.kingdom);
            let before = is_free
                .then(|| *lines.entry(line).or_insert_with(|| self.place_in_line(owner, line.1, line.2)));
            let (frame, orphan) = (shared.id, &mut self.orphans.all[at]);
            orphan.free = is_free.then(|| orphan.free.unwrap_or(now));
            let turn = before.zip(orphan.free).map(|(before, free)| match before {
                0 if is_gone => now,
                _ => free.max(quiet - SEEK) + HEIR_WAIT[0] + HEIR_WAIT[1] * before.min(10),
            });
            if turn.is_some_and(|turn| turn <= now) {
                inherited.push(tag);
            } else if orphan.seek <= now && (quiet <= now || orphan.asked == 0 && is_present) {
                (orphan.seek, orphan.asked) = (now + SEEK, orphan.asked + 1);
                // While others still see its owner, the question is only whether they do.
                sought
                    .entry(owner)
                    .or_default()
                    .extend((is_free || is_present || orphan.asked < 3).then_some(frame));
            }
        }
        self.tasks.spent += 5 * self.orphans.all.len() as i64;
        for (owner, frames) in sought {
            self.orphans.serial += 1;
            let (owner, serial) = (self.members[owner as usize].id, self.orphans.serial);
            self.send_all(&Message::Seek { owner, frames, serial });
        }
        // All at once, since what is run on one may write another.
        inherited.sort_by_key(|&tag| (self.frames[tag].rank, self.frames[tag].id));
        let mut undone = Vec::new();
        for tag in inherited {
            self.wake(tag);
            let is_restored = self.frames[tag].is_restored;
            undone.push((
                tag,
                self.take_over(vm, tag, self.heirs_tenure(self.frames[tag].kingdom), self.frames[tag].epoch),
            ));
            self.frames[tag].is_restored = is_restored;
        }
        self.tasks.spent += (100 * undone.len() as i64).min(STEP_FUEL);
        undone.into_iter().for_each(|(tag, pending)| self.carry_on(vm, tag, pending));
        self.orphans.mourning.retain(|_, said| now < said.1 + MOURNING);
        self.orphans.due = if self.orphans.all.is_empty() { NEVER } else { now + HEIR_WAIT[1] };
    }
}
