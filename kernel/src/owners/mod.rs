//! Frames changing hands: to a claimer, to an heir, to the host of a sector, and back to their author.

mod claims;
mod graves;
mod islands;
mod losses;
mod orphans;
mod rivals;
mod sectors;

use std::collections::VecDeque;

pub(crate) use claims::BUILTINS;
use goal_lang::{FastMap, Vm};

pub(crate) use graves::{Company, Graves, START};
pub(crate) use losses::Losses;
pub(crate) use orphans::Orphans;
pub(crate) use sectors::{BUILTINS as SECTOR_BUILTINS, Sectors};

use crate::clock::tick_of;
use crate::frames::{News, Shared, SlotSet};
use crate::history::{Epoch, Tenure};

use crate::limits::STEP_FUEL;
use crate::members::ME;
use crate::send::Pending;

use crate::view::Topic;
use crate::wire::{Message, Terms};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Owners {
    /// Frames that this peer has come to own away from their home: to be announced, and perhaps sent there.
    unannounced: Vec<u32>,
    homeward: VecDeque<u32>,
    /// By kingdom: all the bodies that the convoy which is being taken hands over, against this peer's.
    scales: FastMap<u32, rivals::Scales>,
}

impl Owners {
    pub(crate) fn forget_scales(&mut self) {
        self.scales.clear();
    }
}

impl World {
    /// The member that runs a kingdom, if it is present.
    pub(crate) fn host_of(&self, kingdom: u32) -> Option<u32> {
        let (kingdom, author) = (&self.kingdoms[kingdom], self.member_of(self.kingdoms[kingdom].author)?);
        let member = &self.members[author as usize];
        (member.present && member.interest.has(Topic::Home(kingdom.id))).then_some(author)
    }

    /// Whether a frame's mutators obey a member though it is not `movable`.
    pub(crate) fn is_master(&self, member: u32, tag: u32) -> bool {
        member == self.frames[tag].owner || self.may_write(member, tag)
    }

    /// Begins this peer's tenure of a frame that it has made, restored or taken over.
    pub(crate) fn own(&mut self, vm: &Vm, tag: u32, tenure: Tenure) {
        let (kingdom, is_personal) = (self.frames[tag].kingdom, self.frames[tag].is_personal);
        let is_home = is_personal || self.kingdoms[kingdom].is_home && tenure != Tenure::Claim;
        self.set_tenure(tag, if is_home { Tenure::Home } else { tenure });
        if !is_home && self.wish(Topic::Estate(self.kingdoms[kingdom].id), true) {
            self.amend_charter(kingdom, true);
        }
        if self.frames[tag].place.is_some() {
            self.refile(tag);
        }
        self.locate(vm, tag);
        self.touch(tag);
    }

    fn set_tenure(&mut self, tag: u32, tenure: Tenure) {
        self.frames[tag].tenure = tenure;
        if tenure != Tenure::Home && self.audience > 0 {
            self.owners.unannounced.push(tag);
            self.owners.homeward.push_back(tag);
        }
    }

    fn raise_epoch(&mut self, tag: u32, above: Epoch) {
        let epoch = &mut self.frames[tag].epoch;
        *epoch = Epoch {
            life: epoch.life,
            count: epoch.count.max(above.count).saturating_add(1),
            by: self.members[ME as usize].mark,
        };
        self.have_news(tag, News::Whole);
        self.touch(tag);
    }

    /// Makes a copy this peer's own. Gives the inputs that it had only predicted, for `carry_on`.
    fn take_over(&mut self, vm: &mut Vm, tag: u32, tenure: Tenure, above: Epoch) -> VecDeque<Pending> {
        let pending = self.strip_overlay(vm, tag);
        self.end_orphanhood(tag);
        self.frames[tag].departures = self.witnessed_since(tag);
        let shared = &mut self.frames[tag];
        (shared.owner, shared.is_restored, shared.is_contested) = (ME, false, false);
        (shared.committed, shared.changed, shared.news) = (shared.version, SlotSet::default(), News::None);
        self.raise_epoch(tag, above);
        self.follow_mode(vm, tag);
        self.read_solid(vm, tag);
        self.own(vm, tag, tenure);
        self.take_over_body(vm, tag);
        pending
    }

    /// Goes on with what the last owner of a frame left undone.
    pub(crate) fn carry_on(&mut self, vm: &mut Vm, tag: u32, pending: VecDeque<Pending>) {
        self.confirm_doubt(self.frames[tag].id);
        for input in pending {
            self.shown.add(&input);
            if input.from != ME && self.frames[tag].is_mine() {
                self.take_input(vm, tag, input);
            }
        }
        self.run_errand(vm, tag);
        let Shared { id, epoch, .. } = self.frames[tag];
        if self.frames[tag].is_mine() && self.graves.find(id).is_some_and(|grave| epoch.life <= grave.life) {
            self.bury(vm, tag);
        } else if self.frames[tag].is_mine() {
            self.drop_dead_relations(vm, self.frames[tag].frame);
            self.resume_timers(vm, tag);
            self.notes_changed_hands(vm, tag);
            self.unmake_if_unsourced(vm, tag);
        }
    }

    /// Makes a frame of this peer's a copy that awaits `to`'s word.
    fn give_up(&mut self, vm: &mut Vm, tag: u32, to: u32) {
        self.stop_beating(vm, tag);
        self.unlocate(tag);
        self.forget_bases(tag);
        (self.frames[tag].owner, self.frames[tag].news) = (to, News::None);
        self.follow_mode(vm, tag);
        self.orphan(tag);
        self.disturb(tag);
        self.notes_changed_hands(vm, tag);
    }

    fn hand(&mut self, vm: &mut Vm, tag: u32, to: u32, terms: Terms) {
        // Before any commit, or a claimer would see its claim answered and the frame still another's.
        self.send_to(to, &Message::Hand { whole: self.whole(vm, tag), terms });
        let others: Vec<_> = self.holders(tag).iter().copied().filter(|&member| member != to).collect();
        let (frames, heir) = (vec![self.frames[tag].id], self.members[to as usize].id);
        self.send_among(&others, &Message::Passed { frames, to: Some(heir), serial: 0 });
        self.give_up(vm, tag, to);
        self.orphans.vouch_for(tag);
    }

    /// A member has said that it runs a kingdom, or owns some of it. It may own what this peer owns or has buried.
    pub(crate) fn meet_topic(&mut self, member: u32, topic: Topic) {
        let (Topic::Home(id) | Topic::Estate(id)) = topic else { return };
        let kingdom =
            self.kingdoms.find(id).filter(|_| self.members[ME as usize].interest.has(Topic::Estate(id)));
        let away = kingdom
            .map(|at| self.frames.tags(|it| it.is_mine() && it.kingdom == at && it.tenure != Tenure::Home));
        if matches!(topic, Topic::Home(_)) {
            return self.owners.homeward.extend(away.into_iter().flatten());
        }
        self.show_graves(member, id);
        let mut away = away.unwrap_or_default();
        away.retain(|&tag| !self.is_homeward(tag));
        self.announce_holding(&[member], &away);
    }

    fn is_homeward(&self, tag: u32) -> bool {
        let shared = &self.frames[tag];
        shared.is_mine()
            && shared.tenure == Tenure::Heir
            && self.host_of(shared.kingdom).is_some_and(|it| it != ME)
    }

    fn announce_holding(&mut self, members: &[u32], tags: &[u32]) {
        let frames: Vec<_> =
            tags.iter().map(|&tag| &self.frames[tag]).map(|it| (it.id, it.epoch, it.tenure)).collect();
        if !frames.is_empty() {
            self.send_among(members, &Message::Holding { frames });
        }
    }

    /// The members that own some of a kingdom.
    pub(crate) fn landlords(&self, kingdom: u32) -> Vec<u32> {
        let topic = Topic::Estate(self.kingdoms[kingdom].id);
        self.others().filter(|&at| self.members[at as usize].interest.has(topic)).collect()
    }

    /// Sends a step's worth of frames home, and announces the others. True if more can be sent now.
    pub(crate) fn tend_tenures(&mut self, vm: &mut Vm) -> bool {
        let mut away = std::mem::take(&mut self.owners.unannounced);
        away.retain(|&tag| self.frames[tag].is_mine() && !self.is_homeward(tag));
        away.sort_by_key(|&tag| self.frames[tag].kingdom);
        let kingdoms: Vec<_> =
            away.chunk_by(|&a, &b| self.frames[a].kingdom == self.frames[b].kingdom).collect();
        for tags in kingdoms {
            self.announce_holding(&self.landlords(self.frames[tags[0]].kingdom), tags);
        }
        let limit = self.tasks.spent + STEP_FUEL;
        while let Some(tag) =
            self.owners.homeward.pop_front_if(|_| self.tasks.spent < limit && !self.out.is_net_congested())
        {
            self.send_home(vm, tag);
        }
        self.send_bodies_home(vm);
        !self.owners.homeward.is_empty() && !self.out.is_net_congested()
    }

    fn send_home(&mut self, vm: &mut Vm, tag: u32) {
        if let Some(host) = self.host_of(self.frames[tag].kingdom).filter(|_| self.is_homeward(tag)) {
            self.tasks.spent += 200;
            self.hand(vm, tag, host, Terms::Gift(Tenure::Home));
        }
    }

    /// No time has passed for a frame that nobody ran.
    fn wake(&mut self, tag: u32) {
        let shared = &mut self.frames[tag];
        if !shared.replicated {
            shared.beat = shared.beat.max(tick_of(self.clock.now));
        }
    }
}
