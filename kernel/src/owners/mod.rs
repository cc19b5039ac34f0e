//! Frames changing hands: to a claimer, to an heir, back to their author, and between two who both own one.
//!
//! Of two owners one gives way, and offers its state. The other alone chooses between the two states, so they
//! cannot choose differently.

mod claims;
mod graves;
mod losses;
mod orphans;

use std::collections::VecDeque;

pub(crate) use claims::BUILTINS;
use goal_lang::Vm;
use goal_low::FrameId;
pub(crate) use graves::Graves;
pub(crate) use losses::Losses;
pub(crate) use orphans::Orphans;

use crate::clock::tick_of;
use crate::frames::{News, Shared, SlotSet};
use crate::history::{Epoch, Ledger, Tenure};
use crate::inbox::Hold;
use crate::limits::{RETURNING, STEP_FUEL};
use crate::members::{ME, Member};
use crate::send::Pending;
use crate::state::Fill;
use crate::view::Topic;
use crate::wire::{Message, Terms, Whole};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Owners {
    /// Frames that this peer has come to own away from their home: to be announced, and perhaps sent there.
    unannounced: Vec<u32>,
    homeward: VecDeque<u32>,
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
        let shared = &mut self.frames[tag];
        (shared.owner, shared.departures, shared.is_restored, shared.is_contested) = (ME, 0, false, false);
        (shared.committed, shared.changed, shared.news) = (shared.version, SlotSet::default(), News::None);
        self.raise_epoch(tag, above);
        self.follow_mode(vm, tag);
        self.read_solid(vm, tag);
        self.own(vm, tag, tenure);
        pending
    }

    /// Goes on with what the last owner of a frame left undone.
    pub(crate) fn carry_on(&mut self, vm: &mut Vm, tag: u32, pending: VecDeque<Pending>) {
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
        self.notes_changed_hands(vm, tag);
    }

    fn hand(&mut self, vm: &mut Vm, tag: u32, to: u32, terms: Terms) {
        // Before any commit, or a claimer would see its claim answered and the frame still another's.
        self.send_to(to, &Message::Hand { whole: self.whole(vm, tag), terms });
        let others: Vec<_> = self.holders(tag).iter().copied().filter(|&member| member != to).collect();
        let (frames, heir) = (vec![self.frames[tag].id], self.members[to as usize].id);
        self.send_among(&others, &Message::Passed { frames, to: Some(heir) });
        self.give_up(vm, tag, to);
        self.orphans.vouch_for(tag);
    }

    /// Whether nothing but its own save has ever spoken for the frame, and that only just.
    fn is_returning(&self, tag: u32) -> bool {
        self.frames[tag].is_restored && self.departures == 1 && self.clock.uptime() < RETURNING
    }

    /// `rival` owns a frame that this peer owns too.
    pub(crate) fn meet_rival(&mut self, vm: &mut Vm, rival: u32, tag: u32, epoch: Epoch, tenure: Tenure) {
        let shared = &self.frames[tag];
        let gives_way = match (shared.tenure, tenure) {
            _ if shared.is_personal => return,
            _ if shared.epoch.life != epoch.life => shared.epoch < epoch,
            (Tenure::Home, Tenure::Heir) => false,
            (Tenure::Heir, Tenure::Home) => true,
            // One epoch has two owners if one of them saved it as a copy. The one that began it has gone on from there.
            _ => {
                let rank = |epoch: Epoch, member: &Member| (epoch, epoch.by == member.mark, member.id);
                rank(shared.epoch, &self.members[ME as usize]) < rank(epoch, &self.members[rival as usize])
            }
        };
        if gives_way {
            let (is_authors, is_returning) = (shared.tenure == Tenure::Home, self.is_returning(tag));
            self.hand(vm, tag, rival, Terms::Offer { is_authors, is_returning });
        } else {
            self.send_to(rival, &Message::Holding { frames: vec![(shared.id, shared.epoch, shared.tenure)] });
        }
    }

    pub(crate) fn take_holding(&mut self, vm: &mut Vm, from: u32, frames: &[(FrameId, Epoch, Tenure)]) {
        self.tasks.spent += 5 * frames.len() as i64;
        for &(frame, epoch, tenure) in frames {
            if let Some(tag) = self.frames.held(frame).filter(|&tag| self.frames[tag].is_mine()) {
                self.meet_rival(vm, from, tag, epoch, tenure);
            } else {
                self.tell_of_grave(from, frame, epoch.life);
            }
        }
    }

    /// An orphan that has what a new owner's state lacks is offered to that owner, and waits for its choice.
    pub(crate) fn offer_if_ahead(&mut self, vm: &Vm, owner: u32, tag: u32, whole: &Whole) -> bool {
        let shared = &mut self.frames[tag];
        let is_ahead = shared.epoch > whole.epoch
            || shared.acts.exceeds(&Ledger::of(&whole.acts))
            || shared.epoch == whole.epoch && shared.taken.exceeds(&Ledger::of(&whole.taken));
        if is_ahead {
            shared.owner = owner;
            self.orphan(tag);
            let terms = Terms::Offer { is_authors: false, is_returning: false };
            self.send_to(owner, &Message::Hand { whole: self.whole(vm, tag), terms });
        }
        is_ahead
    }

    pub(crate) fn take_hand(
        &mut self,
        vm: &mut Vm,
        from: u32,
        whole: &Whole,
        terms: Terms,
    ) -> Result<(), Hold> {
        let held = self.frames.held(whole.frame);
        let own = held.filter(|&tag| self.frames[tag].is_mine());
        if self.refuse_dead(from, whole) || held.is_some_and(|tag| self.frames[tag].is_personal) {
            return Ok(());
        }
        let tenure = match (terms, own) {
            // The claim that this answers has been given up, or was answered in another past.
            (Terms::Gift(Tenure::Claim), _) if !self.is_claiming(whole.frame) => Tenure::Heir,
            (Terms::Gift(tenure), _) => tenure,
            (Terms::Offer { .. }, Some(tag)) => self.frames[tag].tenure,
            // Its sender will go on seeking an owner.
            (Terms::Offer { .. }, None) => return Ok(()),
        };
        let is_home = self.kingdoms.find(whole.class.0).is_some_and(|at| self.kingdoms[at].is_home);
        if is_home && self.find_class(vm, whole.class.0, &whole.class.1).is_none() {
            self.keep_classless(vm, whole.clone());
            if !self.tell_of_grave(from, whole.frame, whole.epoch.life) {
                self.send_to(from, &Message::Lapse { frames: vec![whole.frame] });
            }
            return Ok(());
        }
        if let Some(tag) = held.filter(|_| own.is_none()) {
            self.await_inputs(from, tag, &whole.taken)?;
        }
        let contents = self.read_whole(vm, from, whole)?;
        let Ok(tag) = self.entry(vm, whole.frame) else { return Ok(()) };
        let (epoch, offered) = (self.frames[tag].epoch, Ledger::of(&whole.acts));
        let mut acts = std::mem::take(&mut self.frames[tag].acts);
        let is_taken = own.is_none() || self.prefers_offer(tag, &acts, whole, terms);
        if own.is_some() {
            let (ours, theirs) =
                ((&acts, &self.frames[tag].taken.clone()), (&offered, &Ledger::of(&whole.taken)));
            self.overrule(vm, tag, if is_taken { [ours, theirs] } else { [theirs, ours] });
        }
        let is_news = offered.exceeds(&acts) || whole.epoch >= epoch || tenure != self.frames[tag].tenure;
        // Whatever else has the losing past will now find this state no older.
        acts = if own.is_some() { acts } else { Ledger::default() };
        acts.absorb(offered.entries());
        if is_taken {
            let Shared { version, site, .. } = self.frames[tag];
            own.into_iter().for_each(|tag| self.give_up(vm, tag, from));
            let keeps_source = own.is_some() && self.frames[tag].is_remade;
            self.hold(vm, tag, from, whole, contents, if keeps_source { Fill::Merge } else { Fill::Own });
            if !self.frames[tag].is_copy() {
                return Ok(());
            }
            (self.frames[tag].acts, self.frames[tag].version) =
                (acts, version.max(whole.version).min(u64::MAX / 2));
            let pending = self.take_over(vm, tag, tenure, epoch);
            // Those who hold the losing state must hear of it, wherever the other one is.
            site.into_iter().for_each(|site| self.set_site(tag, Some(site)));
            self.send_state(vm, tag, News::Whole);
            self.carry_on(vm, tag, pending);
        } else {
            (self.frames[tag].acts, self.frames[tag].is_restored) = (acts, false);
            if is_news {
                self.raise_epoch(tag, whole.epoch);
                self.set_tenure(tag, if tenure == Tenure::Claim { tenure } else { self.frames[tag].tenure });
            }
        }
        let is_shown = (is_taken || is_news) && self.holders(tag).contains(&from);
        if self.frames[tag].is_mine() && !is_shown {
            self.show_to(vm, from, tag);
        }
        Ok(())
    }

    /// A side where people have acted beats one where only scripts have run, and otherwise the author's wins.
    /// A state that has only lain in a save is no side.
    fn prefers_offer(&self, tag: u32, acts: &Ledger, whole: &Whole, terms: Terms) -> bool {
        let (shared, offered) = (&self.frames[tag], Ledger::of(&whole.acts));
        let (is_authors, is_returning) = match terms {
            Terms::Offer { is_authors, is_returning } => (is_authors, is_returning),
            Terms::Gift(_) => (whole.tenure == Tenure::Home, false),
        };
        match (acts.exceeds(&offered), offered.exceeds(acts)) {
            _ if shared.epoch.life != whole.epoch.life => shared.epoch < whole.epoch,
            (true, true) if shared.tenure == Tenure::Home || is_authors => is_authors,
            (true, true) => offered.total() > acts.total(),
            (false, false) if self.is_returning(tag) => shared.epoch <= whole.epoch,
            (false, false) => is_authors && !is_returning,
            (_, is_ahead) => is_ahead,
        }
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
            if let Some(host) = self.host_of(self.frames[tag].kingdom).filter(|_| self.is_homeward(tag)) {
                self.tasks.spent += 200;
                self.hand(vm, tag, host, Terms::Gift(Tenure::Home));
            }
        }
        !self.owners.homeward.is_empty() && !self.out.is_net_congested()
    }

    /// No time has passed for a frame that nobody ran.
    fn wake(&mut self, tag: u32) {
        let shared = &mut self.frames[tag];
        if !shared.replicated {
            shared.beat = shared.beat.max(tick_of(self.clock.now));
        }
    }
}
