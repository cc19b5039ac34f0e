//! When one of a frame's two states wins, those whose changes were in the other are told.

use std::collections::VecDeque;

use goal_lang::{OrderedMap, OrderedSet, Vm};
use goal_low::FrameId;

use crate::clock::{NEVER, SECOND, Time};
use crate::history::Ledger;
use crate::members::ME;
use crate::wire::Message;
use crate::world::World;

/// Frames that one notice names. A partition can lose changes to thousands at once.
const NAMED: usize = 8;

/// Losses that wait for peers who are away. The oldest go untold.
const UNTOLD: usize = 4_096;

/// For this long, one loss that is heard of in two ways is reported once.
const ECHO: Time = 2 * SECOND;

/// How long a newer state has to bring back what an older one lacks.
const DOUBT: Time = 2 * SECOND;

struct Loss {
    /// A peer's mark, or one of its sessions.
    whose: u64,
    frame: FrameId,
    name: String,
    kept: u64,
}

#[derive(Default)]
pub(crate) struct Losses {
    untold: VecDeque<Loss>,
    /// Frames whose state lacks this peer's inputs up to a number, and may only be late: with their names, and
    /// the uptimes at which that counts as a loss.
    doubts: OrderedMap<FrameId, (u64, String, Time)>,
    /// The names of the frames that have lost this peer's changes; how many of them the user has been told of,
    /// when, and how many inputs this peer had made by then.
    own: OrderedSet<String>,
    told: (usize, Time, u64),
}

impl World {
    /// Each state is its acts and its taken inputs.
    pub(super) fn overrule(&mut self, vm: &Vm, tag: u32, [loser, winner]: [(&Ledger, &Ledger); 2]) {
        let (frame, name) = (self.frames[tag].id, vm.describe(self.frames[tag].frame));
        for whose in loser.0.beyond(winner.0).chain(loser.1.beyond(winner.1)) {
            let member = self.members.iter().position(|it| it.mark == whose || it.session == whose);
            let kept = winner.1.get(member.map_or(whose, |at| self.members[at].session));
            match member.filter(|&at| self.members[at].present).map(|at| at as u32) {
                Some(ME) => self.take_overruled(frame, &name, kept),
                Some(member) => self.send_to(member, &Message::Overruled { frame, name: name.clone(), kept }),
                None => {
                    let is_full = self.losses.untold.len() == UNTOLD;
                    self.losses.untold.pop_front_if(|_| is_full);
                    self.losses.untold.push_back(Loss { whose, frame, name: name.clone(), kept });
                }
            }
        }
    }

    /// A member has come, who may have been away when its changes were lost.
    pub(crate) fn tell_losses(&mut self, member: u32) {
        let keys = [self.members[member as usize].mark, self.members[member as usize].session];
        let theirs: VecDeque<_>;
        (theirs, self.losses.untold) =
            std::mem::take(&mut self.losses.untold).into_iter().partition(|it| keys.contains(&it.whose));
        for Loss { frame, name, kept, .. } in theirs {
            self.send_to(member, &Message::Overruled { frame, name, kept });
        }
    }

    pub(crate) fn take_overruled(&mut self, frame: FrameId, name: &str, kept: u64) {
        if self.frames.find(frame).is_none_or(|tag| !self.will_resend_after(tag, kept)) {
            self.note_lost(name);
        }
        if self.losses.doubts.get(&frame).is_some_and(|it| kept < it.0) {
            self.confirm_doubt(frame);
        }
    }

    /// A frame is about to have an older state than this peer has known it in.
    pub(crate) fn doubt(&mut self, vm: &Vm, tag: u32) {
        let shared = &mut self.frames[tag];
        let last = std::mem::take(&mut shared.taken).get(self.config.session);
        self.losses.doubts.entry(shared.id).or_insert((
            last,
            vm.describe(shared.frame),
            self.clock.uptime() + DOUBT,
        ));
    }

    /// This peer's last input that an owner has taken. The next follows one that is in doubt too, or a state that
    /// lacks that one could take the next, and pass for a state that has both.
    pub(crate) fn last_taken(&self, tag: u32) -> u64 {
        let shared = &self.frames[tag];
        shared.taken.get(self.config.session).max(self.losses.doubts.get(&shared.id).map_or(0, |it| it.0))
    }

    /// What is in doubt is lost, and later inputs go on without it.
    pub(super) fn confirm_doubt(&mut self, frame: FrameId) {
        let Some((_, name, _)) = self.losses.doubts.shift_remove(&frame) else { return };
        self.note_lost(&name);
        if let Some(tag) = self.frames.find(frame) {
            self.receipts.forget(tag);
            self.retire(tag);
        }
    }

    pub(crate) fn dispel_doubt(&mut self, tag: u32) {
        let shared = &self.frames[tag];
        if self.losses.doubts.get(&shared.id).is_some_and(|it| it.0 <= shared.taken.get(self.config.session))
        {
            self.losses.doubts.shift_remove(&shared.id);
        }
    }

    pub(crate) fn note_loss(&mut self, vm: &Vm, tag: u32) {
        self.note_lost(&vm.describe(self.frames[tag].frame));
    }

    fn note_lost(&mut self, name: &str) {
        let Losses { own, told: (count, when, inputs), .. } = &mut self.losses;
        if *when + ECHO < self.clock.uptime() || *inputs != self.members[ME as usize].inputs {
            own.drain(..std::mem::take(count));
        }
        own.insert(name.into());
    }

    /// Gives the uptime at which there may be more.
    pub(crate) fn report_losses(&mut self) -> Time {
        while let Some((&frame, _)) = self.losses.doubts.first().filter(|(_, it)| it.2 <= self.clock.uptime())
        {
            self.confirm_doubt(frame);
        }
        let Losses { own, told, doubts, .. } = &mut self.losses;
        let (count, next) = (own.len() - told.0, doubts.first().map_or(NEVER, |(_, it)| it.2));
        if count == 0 {
            return next;
        }
        let names: Vec<_> = own.iter().skip(told.0).take(NAMED).map(String::as_str).collect();
        let more = if count > NAMED { format!(" and {} more", count - NAMED) } else { String::new() };
        self.out.notice(format!(
            "changes that you made to {}{more} were lost: the world was split, and another state has won",
            names.join(", ")
        ));
        *told = (own.len(), self.clock.uptime(), self.members[ME as usize].inputs);
        next
    }
}
