//! Destroyed frames stay destroyed, whoever comes back with one.
//!
//! A grave is kept until its news has spread. If a member has left during the frame's life, it is kept until that
//! member has been back; a restart counts as everybody's leaving. If the frame is older than this peer's last meeting,
//! somebody that it never met may have it, and the grave is kept for good.

use std::collections::VecDeque;
use std::ops::Range;

use goal_lang::{FastMap, Vm};
use goal_low::{FrameId, KingdomId, PeerId};
use orbi_proc::Shelf;
use serde::{Deserialize, Serialize};

use crate::clock::Time;
use crate::frames::{News, Standing};
use crate::history::Entry;
use crate::inbox::Hold;
use crate::limits::{GRAVE_LIFE, LASTING_GRAVES, RECENT_GRAVES, UNHEARD};
use crate::wire::{Grave, Message, Whole};
use crate::world::World;

/// The number of the departure that this peer's own start stands for. 0 is for any that it knows nothing of.
pub(crate) const START: u32 = 1;

/// On the shelf of the world: who may lack the news of a saved grave, and the time of the last meeting.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Company {
    peers: Vec<PeerId>,
    met: Time,
}

impl Company {
    pub(crate) const KEY: u64 = 1;
}

#[derive(Default)]
pub(crate) struct Graves {
    /// With each, the departures in its frame's life, by their numbers.
    all: FastMap<FrameId, (Grave, Range<u32>)>,
    /// Oldest first, the recent ones with their uptimes.
    kept: VecDeque<FrameId>,
    recent: VecDeque<(Time, FrameId)>,
    /// The departures whose members have not been back: their numbers, and those members.
    absences: Vec<(u32, PeerId)>,
    /// The time of the last meeting, and the number of the first departure since.
    met: (Time, u32),
    is_company_unsaved: bool,
}

impl Graves {
    pub(crate) fn find(&self, frame: FrameId) -> Option<Grave> {
        self.all.get(&frame).map(|it| it.0)
    }

    fn is_kept(&self, (grave, departures): &(Grave, Range<u32>)) -> bool {
        let next = self.absences.partition_point(|absence| absence.0 < departures.start);
        grave.is_lasting || self.absences.get(next).is_some_and(|absence| departures.contains(&absence.0))
    }
}

impl World {
    /// Destroys a frame of this peer's.
    pub(crate) fn bury(&mut self, vm: &mut Vm, tag: u32) {
        let shared = &self.frames[tag];
        let (kingdom, life, since) = (shared.kingdom, shared.epoch.life, self.mourned_since(tag));
        // Whoever destroyed it first has judged that.
        let is_lasting = since == 0 && self.graves.find(shared.id).is_none();
        let grave = Grave { frame: shared.id, kingdom: self.kingdoms[kingdom].id, life, is_lasting };
        let is_kept = self.graves.is_kept(&(grave, since..self.departures));
        if self.audience > 0 {
            self.flush(vm, News::Commit);
            let (mut members, taken) =
                (self.holders(tag).to_vec(), self.frames[tag].taken.entries().to_vec());
            members.extend(self.errands.owed_for(tag).filter(|&at| self.members[at as usize].present));
            if is_kept {
                members.extend(self.landlords(kingdom));
            }
            members.sort_unstable();
            members.dedup();
            self.send_among(&members, &Message::Destroyed { grave, taken });
        }
        if is_kept || self.audience > 0 {
            self.dig(grave, since);
            // The news may die with this peer.
            self.save_grave(grave.frame);
        }
        self.release(vm, tag, true);
    }

    /// The first departure that may have taken a copy of the frame with it, or 0 for any.
    fn mourned_since(&self, tag: u32) -> u32 {
        let shared = &self.frames[tag];
        if shared.standing == Standing::Held && !shared.is_personal {
            shared.departures
        } else {
            self.departures
        }
    }

    /// The same, for a frame that this peer has come to own.
    pub(crate) fn witnessed_since(&self, tag: u32) -> u32 {
        let (shared, (met, since)) = (&self.frames[tag], self.graves.met);
        if shared.born > met && !shared.is_sourced { since } else { 0 }
    }

    /// A member has come, or has brought a later clock.
    pub(crate) fn note_meeting(&mut self) {
        (self.graves.met, self.graves.is_company_unsaved) = ((self.clock.now, self.departures), true);
    }

    pub(crate) fn recall_company(&mut self, company: Company) {
        self.graves.absences = company.peers.into_iter().map(|peer| (START, peer)).collect();
        self.graves.met = (company.met, START);
    }

    fn save_company(&mut self) {
        let present = self.others().map(|at| self.members[at as usize].id);
        let mut peers: Vec<_> = present.chain(self.graves.absences.iter().map(|it| it.1)).collect();
        peers.sort_unstable();
        peers.dedup();
        self.save(Shelf::World, Company::KEY, &Company { peers, met: self.graves.met.0 });
    }

    fn dig(&mut self, grave: Grave, since: u32) {
        let (known, graves) = (self.graves.all.get(&grave.frame).cloned(), &mut self.graves);
        let (first, departures) = known.clone().unwrap_or((grave, since..since));
        let grave = Grave {
            life: grave.life.max(first.life),
            is_lasting: grave.is_lasting || first.is_lasting,
            ..grave
        };
        let entry = (grave, departures.start.min(since)..self.departures);
        let is_kept = graves.is_kept(&entry);
        match known.map(|known| graves.is_kept(&known)) {
            None if !is_kept => graves.recent.push_back((self.clock.uptime(), grave.frame)),
            None | Some(false) if is_kept => graves.kept.push_back(grave.frame),
            _ => {}
        }
        graves.all.insert(grave.frame, entry);
        if is_kept {
            self.save_grave(grave.frame);
        }
        self.level_graves();
    }

    fn save_grave(&mut self, frame: FrameId) {
        if let Some(grave) = self.graves.find(frame) {
            self.save(Shelf::Grave, frame.0, &grave);
            self.erase(Shelf::Frame, frame.0);
        }
    }

    /// One out of the save.
    pub(crate) fn recall_grave(&mut self, grave: Grave) {
        if grave.kingdom == KingdomId(0) {
            return self.erase(Shelf::Grave, grave.frame.0);
        }
        self.graves.all.insert(grave.frame, (grave, 0..START + 1));
        match self.graves.is_kept(&(grave, 0..START + 1)) {
            true => self.graves.kept.push_back(grave.frame),
            false => self.graves.recent.push_back((self.clock.uptime(), grave.frame)),
        }
    }

    /// Forgets the graves that are no longer needed, and the oldest if there are too many.
    pub(crate) fn level_graves(&mut self) {
        let now = self.clock.uptime();
        let is_back = |&mut (_, peer): &mut (u32, PeerId)| {
            let member = self.positions.get(&peer).map(|&at| &self.members[at as usize]);
            member.is_some_and(|it| it.present && !it.is_arriving && it.since + GRAVE_LIFE < now)
        };
        if self.graves.absences.extract_if(.., is_back).count() > 0 {
            for frame in std::mem::take(&mut self.graves.kept) {
                if self.graves.all.get(&frame).is_some_and(|entry| self.graves.is_kept(entry)) {
                    self.graves.kept.push_back(frame);
                } else {
                    self.graves.recent.push_back((now, frame));
                    // Its news is old, or another's to spread: short visits must not pile such graves up.
                    if self.graves.all.get(&frame).is_some_and(|entry| entry.1.start == 0) {
                        self.erase(Shelf::Grave, frame.0);
                    }
                }
            }
        }
        if std::mem::take(&mut self.graves.is_company_unsaved) && self.config.saves {
            self.save_company();
        }
        while let Some(frame) =
            (self.graves.kept.len() > LASTING_GRAVES).then(|| self.graves.kept.pop_front()).flatten()
        {
            self.exhume(frame);
        }
        loop {
            let is_full = self.graves.recent.len() > RECENT_GRAVES;
            let Some((_, frame)) = self.graves.recent.pop_front_if(|it| is_full || it.0 + GRAVE_LIFE < now)
            else {
                return;
            };
            if self.graves.all.get(&frame).is_some_and(|entry| !self.graves.is_kept(entry)) {
                self.exhume(frame);
            }
        }
    }

    /// Forgets a grave, and gives its life.
    pub(crate) fn exhume(&mut self, frame: FrameId) -> Option<u32> {
        let (grave, _) = self.graves.all.remove(&frame)?;
        self.erase(Shelf::Grave, frame.0);
        Some(grave.life)
    }

    /// A member has left, perhaps before it heard of the last frames that were destroyed.
    pub(crate) fn note_departure(&mut self, member: u32) {
        let (number, now) = (self.departures, self.clock.uptime());
        self.departures = number.saturating_add(1);
        // Whoever comes and goes without ever staying is taken to have been back.
        self.graves.absences.drain(..self.graves.absences.len().saturating_sub(LASTING_GRAVES));
        let recent: Vec<_> =
            self.graves.recent.iter().filter(|it| now <= it.0 + UNHEARD).map(|it| it.1).collect();
        self.graves.absences.push((number, self.members[member as usize].id));
        for grave in recent.into_iter().filter_map(|frame| self.graves.find(frame)).collect::<Vec<_>>() {
            if grave.kingdom != KingdomId(0) {
                self.dig(grave, number);
            }
        }
    }

    pub(super) fn show_graves(&mut self, member: u32, kingdom: KingdomId) {
        let graves = self.graves.kept.iter().chain(self.graves.recent.iter().map(|it| &it.1));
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
        if !self.admits_grave(vm, from, grave) {
            return Ok(());
        }
        let Some(tag) = self.frames.revive(vm, grave.frame) else {
            self.dig(grave, self.departures);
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
                self.raise_life(tag, grave.life.saturating_add(1));
                self.raise_epoch(tag, self.frames[tag].epoch);
                return Ok(());
            }
            // Only its owner knows which inputs it took, and tells its holders.
            Standing::Held if shared.is_copy() && shared.owner != from && !shared.is_orphan => {
                self.send_to(shared.owner, &Message::Destroyed { grave, taken: Vec::new() });
                self.dig(grave, self.mourned_since(tag));
                return Ok(());
            }
            Standing::Held if shared.is_copy_from(from) => self.await_inputs(from, tag, taken)?,
            _ => {}
        }
        let since = self.mourned_since(tag);
        let shared = &mut self.frames[tag];
        shared.epoch.life = shared.epoch.life.max(grave.life);
        shared.taken.absorb(taken);
        self.retire(tag);
        self.dig(grave, since);
        if self.frames[tag].is_mine() {
            self.bury(vm, tag);
        } else if self.frames[tag].standing != Standing::Destroyed {
            self.release(vm, tag, true);
        }
        Ok(())
    }
}
