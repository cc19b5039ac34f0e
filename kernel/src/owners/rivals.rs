//! Two owners of one frame, and states that are handed over.
//!
//! Of two owners one gives way, and offers its state. The other alone chooses between the two states, so they
//! cannot choose differently.

use goal_lang::Vm;
use goal_low::FrameId;

use crate::frames::{News, Shared};
use crate::history::{Epoch, Ledger, Tenure};
use crate::inbox::Hold;
use crate::limits::RETURNING;
use crate::members::{ME, Member};
use crate::state::{Contents, Fill};
use crate::wire::{Message, Terms, Whole};
use crate::world::World;

/// How two states compare, this peer's first: whether each has acts that the other lacks, and how many it has.
#[derive(Clone, Copy, Default)]
pub(super) struct Scales {
    are_ahead: (bool, bool),
    totals: (u64, u64),
}

impl Scales {
    pub(super) fn of(ours: &Ledger, theirs: &Ledger) -> Self {
        Self {
            are_ahead: (ours.exceeds(theirs), theirs.exceeds(ours)),
            totals: (ours.total(), theirs.total()),
        }
    }

    pub(super) fn add(&mut self, Self { are_ahead, totals }: Self) {
        self.are_ahead = (self.are_ahead.0 || are_ahead.0, self.are_ahead.1 || are_ahead.1);
        self.totals = (self.totals.0.saturating_add(totals.0), self.totals.1.saturating_add(totals.1));
    }
}

impl World {
    /// Whether nothing but its own save has ever spoken for the frame, and that only just.
    pub(super) fn is_returning(&self, tag: u32) -> bool {
        self.frames[tag].is_restored && self.departures == super::START + 1 && self.clock.uptime() < RETURNING
    }

    /// `rival` owns a frame that this peer owns too.
    pub(crate) fn meet_rival(&mut self, vm: &mut Vm, rival: u32, tag: u32, epoch: Epoch, tenure: Tenure) {
        let shared = &self.frames[tag];
        let is_authors = self.kingdoms[shared.kingdom].is_home;
        let is_host = self.host_of(shared.kingdom) == Some(rival);
        // Only a partition makes rivals, and a claim on either side of one is for what can be claimed.
        let is_credible = self.may_stand_in(rival, shared.kingdom)
            || shared.tenure.is_standing_in() && self.may_inherit(rival, shared.kingdom);
        let may_have_it = || match tenure {
            Tenure::Sector => self.is_sector_host(rival, shared.kingdom),
            _ => self.is_movable(vm, tag) || !shared.is_sourced || self.may_write(rival, tag),
        };
        let gives_way = match (shared.tenure, tenure) {
            _ if shared.is_personal => return,
            (_, Tenure::Home)
                if self.kingdoms[shared.kingdom].author != Some(self.members[rival as usize].id) =>
            {
                return;
            }
            // An heir brings it home unasked.
            (_, Tenure::Heir | Tenure::Guest) if is_authors && epoch.life > shared.epoch.life => return,
            (_, Tenure::Claim | Tenure::Sector)
                if is_authors
                    && !(is_credible && may_have_it() && !vm.frame_layout(shared.frame).has_secrets) =>
            {
                if epoch.life == shared.epoch.life && epoch >= shared.epoch && epoch.count <= u32::MAX / 2 {
                    self.raise_epoch(tag, epoch);
                }
                false
            }
            _ if !is_credible && !is_authors => return,
            _ if shared.epoch.life != epoch.life => shared.epoch < epoch,
            (_, Tenure::Heir | Tenure::Guest) if is_authors => false,
            (Tenure::Heir | Tenure::Guest, _) if tenure == Tenure::Home || is_host => true,
            // One epoch has two owners if one of them saved it as a copy. The one that began it has gone on from there.
            _ => {
                let rank = |epoch: Epoch, member: &Member| (epoch, epoch.by == member.mark, member.id);
                rank(shared.epoch, &self.members[ME as usize]) < rank(epoch, &self.members[rival as usize])
            }
        };
        if gives_way {
            let is_returning = self.is_returning(tag);
            self.hand(vm, tag, rival, Terms::Offer { is_authors, is_returning });
        } else if self.frames[tag].epoch.life >= epoch.life {
            let shared = &self.frames[tag];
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
            || shared.tenure == Tenure::Sector && whole.tenure == Tenure::Home && shared.epoch == whole.epoch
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
        if !self.admits_state(vm, from, whole, true) || self.refuse_dead(from, whole) {
            return Ok(());
        }
        let held = self.frames.held(whole.frame);
        let own = held.filter(|&tag| self.frames[tag].is_mine());
        let is_credible = self.kingdoms.find(whole.kingdom).is_none_or(|at| self.may_stand_in(from, at));
        // What its author has at home was not handed to this peer by another, unless it has only just been claimed.
        let is_firm = |tag| {
            self.is_at_home(Some(tag)) && (own.is_some() || !self.is_movable(vm, tag) && !self.is_body(tag))
        };
        if let Some(tag) = held.filter(|&tag| !is_credible && is_firm(tag)) {
            own.inspect(|_| self.show_to(vm, from, tag));
            return Ok(());
        } else if is_credible && !self.is_settled() && !matches!(terms, Terms::Gift(Tenure::Sector)) {
            // An heir may take long to bring everything home.
            self.trust.stirred = self.clock.uptime();
        }
        let terms = match terms {
            Terms::Offer { is_authors, is_returning } => {
                let author = self.kingdoms.find(whole.kingdom).and_then(|at| self.kingdoms[at].author);
                Terms::Offer {
                    is_authors: is_authors && author == Some(self.members[from as usize].id),
                    is_returning,
                }
            }
            gift => gift,
        };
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
            if own.is_some() || held.is_none() && !is_credible {
                return Ok(());
            }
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
        if self.frames[tag].is_orphan && self.frames[tag].acts.exceeds(&Ledger::of(&whole.acts)) {
            // This peer has offered its own state meanwhile, or has the last of an owner's. That is a side too.
            let pending = self.take_over(vm, tag, Tenure::Heir, whole.epoch);
            self.carry_on(vm, tag, pending);
        }
        if self.refuse_dead(from, whole) {
            return Ok(());
        }
        let is_published = if !self.frames[tag].is_mine() || self.weigh(vm, tag, whole, terms) {
            self.adopt(vm, (from, tag), whole, contents, tenure);
            true
        } else {
            self.prevail(tag, whole, tenure)
        };
        // A sector's giver keeps its copy until it asks, by when this peer's standby has one.
        let can_wait = matches!(terms, Terms::Gift(Tenure::Sector)) || self.holders(tag).contains(&from);
        if self.frames[tag].is_mine() && !(is_published && can_wait) {
            self.show_to(vm, from, tag);
        }
        Ok(())
    }

    /// Whether the state that has come wins over this peer's own. Those who lose by that are told.
    fn weigh(&mut self, vm: &Vm, tag: u32, whole: &Whole, terms: Terms) -> bool {
        let (acts, taken) = (self.frames[tag].acts.clone(), self.frames[tag].taken.clone());
        let (ours, theirs) = ((&acts, &taken), (&Ledger::of(&whole.acts), &Ledger::of(&whole.taken)));
        let wins = self.prefers_offer(tag, whole, terms);
        self.overrule(vm, tag, if wins { [ours, theirs] } else { [theirs, ours] });
        wins
    }

    /// Owns a frame in the state that has come. It keeps the count of both sides' acts, so that whatever else has
    /// the losing past will find this state no older.
    fn adopt(
        &mut self,
        vm: &mut Vm,
        (from, tag): (u32, u32),
        whole: &Whole,
        contents: Contents,
        tenure: Tenure,
    ) {
        let Shared { epoch, version, site, is_remade, .. } = self.frames[tag];
        let was_mine = self.frames[tag].is_mine();
        let mut acts = if was_mine { std::mem::take(&mut self.frames[tag].acts) } else { Ledger::default() };
        acts.absorb(&whole.acts);
        if was_mine {
            self.give_up(vm, tag, from);
        }
        self.hold(
            vm,
            tag,
            from,
            whole,
            contents,
            if was_mine && is_remade { Fill::Merge } else { Fill::Own },
        );
        if self.frames[tag].is_copy() {
            (self.frames[tag].acts, self.frames[tag].version) =
                (acts, version.max(whole.version).min(u64::MAX / 2));
            let pending = self.take_over(vm, tag, tenure, epoch);
            // Those who hold the losing state must hear of it, wherever the other one is.
            site.into_iter().for_each(|site| self.set_site(tag, Some(site)));
            self.send_state(vm, tag, News::Whole);
            self.carry_on(vm, tag, pending);
        }
    }

    /// Keeps this peer's state over the one that has come. Gives whether holders must hear of that.
    fn prevail(&mut self, tag: u32, loser: &Whole, tenure: Tenure) -> bool {
        let shared = &mut self.frames[tag];
        let is_news = Ledger::of(&loser.acts).exceeds(&shared.acts)
            || loser.epoch >= shared.epoch
            || tenure != shared.tenure;
        shared.acts.absorb(&loser.acts);
        shared.is_restored = false;
        if is_news {
            self.raise_epoch(tag, loser.epoch);
            self.set_tenure(tag, if tenure == Tenure::Claim { tenure } else { self.frames[tag].tenure });
        }
        is_news
    }

    /// A side where people have acted beats one where only scripts have run, and otherwise the author's wins.
    /// A state that has only lain in a save is no side.
    fn prefers_offer(&self, tag: u32, whole: &Whole, terms: Terms) -> bool {
        let shared = &self.frames[tag];
        let together = self.owners.scales.get(&shared.kingdom).filter(|_| self.is_body(tag)).copied();
        let Scales { are_ahead, totals } =
            together.unwrap_or_else(|| Scales::of(&shared.acts, &Ledger::of(&whole.acts)));
        let (is_authors, is_returning) = match terms {
            Terms::Offer { is_authors, is_returning } => (is_authors, is_returning),
            Terms::Gift(_) => (whole.tenure == Tenure::Home && !self.kingdoms[shared.kingdom].is_home, false),
        };
        match are_ahead {
            _ if shared.epoch.life != whole.epoch.life => shared.epoch < whole.epoch,
            (true, true) if self.kingdoms[shared.kingdom].is_home || is_authors => is_authors,
            (true, true) => totals.1 > totals.0,
            // The one that has gone on for longer.
            (false, false)
                if shared.tenure == Tenure::Sector
                    && (whole.tenure == Tenure::Sector || matches!(terms, Terms::Gift(_))) =>
            {
                shared.version < whole.version
            }
            (false, false) if self.is_returning(tag) => {
                shared.epoch <= whole.epoch || whole.tenure == Tenure::Sector
            }
            (false, false) => is_authors && !is_returning,
            (_, is_ahead) => is_ahead,
        }
    }
}
