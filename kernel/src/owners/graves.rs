//! Destroyed frames stay destroyed, whoever comes back with one.

use std::collections::VecDeque;

use goal_lang::{FastMap, Vm};
use goal_low::{FrameId, KingdomId};
use orbi_proc::Shelf;

use crate::clock::Time;
use crate::frames::{News, Standing};
use crate::history::Entry;
use crate::inbox::Hold;
use crate::limits::{GRAVE_LIFE, LASTING_GRAVES, RECENT_GRAVES};
use crate::wire::{Grave, Message, Whole};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Graves {
    all: FastMap<FrameId, Grave>,
    /// Oldest first, the recent ones with their uptimes.
    lasting: VecDeque<FrameId>,
    recent: VecDeque<(Time, FrameId)>,
}

impl Graves {
    pub(crate) fn find(&self, frame: FrameId) -> Option<Grave> {
        self.all.get(&frame).copied()
    }
}

impl World {
    /// Destroys a frame of this peer's.
    pub(crate) fn bury(&mut self, vm: &mut Vm, tag: u32) {
        let shared = &self.frames[tag];
        let is_lasting = shared.departures != self.departures && !shared.is_personal;
        let (kingdom, life) = (shared.kingdom, shared.epoch.life);
        let grave = Grave { frame: shared.id, kingdom: self.kingdoms[kingdom].id, life, is_lasting };
        if self.audience > 0 {
            self.flush(vm, News::Commit);
            let (mut members, taken) =
                (self.holders(tag).to_vec(), self.frames[tag].taken.entries().to_vec());
            members.extend(self.errands.owed_for(tag).filter(|&at| self.members[at as usize].present));
            if is_lasting {
                members.extend(self.landlords(kingdom));
            }
            members.sort_unstable();
            members.dedup();
            self.send_among(&members, &Message::Destroyed { grave, taken });
        }
        if is_lasting || self.audience > 0 {
            self.dig(grave, true);
        }
        self.release(vm, tag, true);
    }

    /// A recent grave is saved only by the one that destroyed the frame, since the news may die with that peer.
    pub(crate) fn dig(&mut self, grave: Grave, is_own: bool) {
        let known = self.graves.find(grave.frame);
        let was_lasting = known.is_some_and(|it| it.is_lasting);
        let life = known.map_or(grave.life, |it| it.life.max(grave.life));
        let grave = Grave { life, is_lasting: grave.is_lasting || was_lasting, ..grave };
        if known.is_some_and(|it| (it.life, it.is_lasting) == (grave.life, grave.is_lasting)) {
            return;
        }
        self.graves.all.insert(grave.frame, grave);
        if !grave.is_lasting {
            self.graves.recent.push_back((self.clock.uptime(), grave.frame));
        } else if !was_lasting {
            self.graves.lasting.push_back(grave.frame);
        }
        if grave.is_lasting || is_own {
            self.save(Shelf::Grave, grave.frame.0, &grave);
            self.erase(Shelf::Frame, grave.frame.0);
        }
        self.level_graves();
    }

    /// One out of the save. Anybody may have missed it meanwhile.
    pub(crate) fn recall_grave(&mut self, grave: Grave) {
        if grave.kingdom == KingdomId(0) {
            return self.erase(Shelf::Grave, grave.frame.0);
        }
        self.graves.all.insert(grave.frame, Grave { is_lasting: true, ..grave });
        self.graves.lasting.push_back(grave.frame);
        self.level_graves();
    }

    pub(crate) fn level_graves(&mut self) {
        let now = self.clock.uptime();
        loop {
            let Graves { all, lasting, recent } = &mut self.graves;
            let is_full = recent.len() > RECENT_GRAVES;
            let (frame, is_lasting) = match recent.pop_front_if(|it| is_full || it.0 + GRAVE_LIFE < now) {
                Some((_, frame)) => (frame, false),
                None if lasting.len() > LASTING_GRAVES => {
                    (lasting.pop_front().expect("there are many"), true)
                }
                None => return,
            };
            if all.get(&frame).is_some_and(|grave| grave.is_lasting == is_lasting) {
                self.exhume(frame);
            }
        }
    }

    /// Forgets a grave, and gives its life.
    pub(crate) fn exhume(&mut self, frame: FrameId) -> Option<u32> {
        let grave = self.graves.all.remove(&frame)?;
        self.erase(Shelf::Grave, frame.0);
        Some(grave.life)
    }

    /// A member has left, perhaps before it heard of the last frames that were destroyed.
    pub(crate) fn keep_recent_graves(&mut self) {
        for (_, frame) in std::mem::take(&mut self.graves.recent) {
            if let Some(grave) = self.graves.find(frame).filter(|it| it.kingdom != KingdomId(0)) {
                self.dig(Grave { is_lasting: true, ..grave }, false);
            } else {
                self.exhume(frame);
            }
        }
    }

    pub(super) fn show_graves(&mut self, member: u32, kingdom: KingdomId) {
        let graves = self.graves.lasting.iter().chain(self.graves.recent.iter().map(|it| &it.1));
        let graves: Vec<_> =
            graves.filter_map(|&it| self.graves.find(it)).filter(|it| it.kingdom == kingdom).collect();
        graves
            .into_iter()
            .for_each(|grave| self.send_to(member, &Message::Destroyed { grave, taken: Vec::new() }));
    }

    /// False unless the frame has been destroyed in this life or a later.
    pub(crate) fn tell_of_grave(&mut self, member: u32, frame: FrameId, life: u32) -> bool {
        let grave = self.graves.find(frame).filter(|grave| life <= grave.life);
        grave
            .inspect(|&grave| self.send_to(member, &Message::Destroyed { grave, taken: Vec::new() }))
            .is_some()
    }

    /// True if a state is of a life that has ended. Its sender is told, if there is a grave to show.
    pub(crate) fn refuse_dead(&mut self, from: u32, whole: &Whole) -> bool {
        let known = self.frames.find(whole.frame).map(|tag| &self.frames[tag]);
        let is_past = known.is_some_and(|it| match it.standing {
            Standing::Destroyed => whole.epoch.life <= it.epoch.life,
            Standing::Held => whole.epoch.life < it.epoch.life && !it.is_mine(),
            _ => false,
        });
        let era = self.kingdoms.find(whole.kingdom).map_or(0, |at| self.kingdoms[at].era);
        self.tell_of_grave(from, whole.frame, whole.epoch.life) || is_past || whole.epoch.life < era
    }

    pub(crate) fn take_destroyed(
        &mut self,
        vm: &mut Vm,
        from: u32,
        grave: Grave,
        taken: &[Entry],
    ) -> Result<(), Hold> {
        let Some(tag) = self.frames.revive(vm, grave.frame) else {
            self.dig(grave, false);
            return Ok(());
        };
        let shared = &self.frames[tag];
        let is_peer = self.members.iter().any(|member| member.frame == shared.frame);
        match shared.standing {
            Standing::Private => return Ok(()),
            Standing::Held if shared.epoch.life > grave.life => return Ok(()),
            Standing::Held if is_peer || shared.is_personal && shared.owner != from => return Ok(()),
            // The top level has made it anew, as it would have if it had known of this grave.
            Standing::Held if shared.is_mine() && shared.is_made_anew && self.is_returning(tag) => {
                self.frames[tag].epoch.life = grave.life.saturating_add(1);
                self.raise_epoch(tag, self.frames[tag].epoch);
                return Ok(());
            }
            // Only its owner knows which inputs it took, and tells its holders.
            Standing::Held if shared.is_copy() && shared.owner != from && !shared.is_orphan => {
                self.send_to(shared.owner, &Message::Destroyed { grave, taken: Vec::new() });
                self.dig(grave, false);
                return Ok(());
            }
            Standing::Held if shared.is_copy_from(from) => self.await_inputs(from, tag, taken)?,
            _ => {}
        }
        let shared = &mut self.frames[tag];
        let is_lasting =
            grave.is_lasting || shared.standing == Standing::Held && shared.departures != self.departures;
        shared.epoch.life = shared.epoch.life.max(grave.life);
        shared.taken.absorb(taken);
        self.retire(tag);
        self.dig(Grave { is_lasting: is_lasting && !self.frames[tag].is_personal, ..grave }, false);
        if self.frames[tag].is_mine() {
            self.bury(vm, tag);
        } else if self.frames[tag].standing != Standing::Destroyed {
            self.release(vm, tag, true);
        }
        Ok(())
    }
}
