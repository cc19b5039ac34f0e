//! The owner's side of a frame's state.
//!
//! What behaviours and `transient` slots change goes out as glimpses, which are never resent: each holds
//! all that has changed since the last commit, so any one of them repairs the loss of the others.
//! Everything else is a reliable commit, and so is a frame that has had only glimpses for a while.

use std::collections::VecDeque;

use goal_lang::{FastMap, Symbol, Value, Vm};
use orbi_proc::{Audience, MAX_MESSAGE, Priority, Quality, Route};

use crate::clock::{NEVER, Time};
use crate::frames::{News, SlotSet};
use crate::history::Ledger;
use crate::limits::{SETTLE, STEP_FUEL};
use crate::wire::{self, Check, Delta, HEADER, Message};
use crate::world::World;

/// The largest buffer that is kept for the next message.
const SCRATCH: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Publishing {
    scratch: Vec<u8>,
    /// The frames with news, oldest first.
    news: VecDeque<u32>,
    /// The frames that have had glimpses, with the commit that those build on, and when they must settle.
    unsettled: VecDeque<(Time, u32, u64)>,
    /// By frame: its large slots as they were last committed.
    pub(crate) bases: FastMap<u32, Vec<(Symbol, Value)>>,
}

impl World {
    pub(crate) fn send_all(&mut self, message: &Message) {
        self.send_on((self.audience > 0).then_some(Audience::World), message);
    }

    pub(crate) fn send_to(&mut self, member: u32, message: &Message) {
        let member = &self.members[member as usize];
        self.send_on(member.present.then_some(Audience::Peer(member.id)), message);
    }

    /// `members` are present, and in order.
    pub(crate) fn send_among(&mut self, members: &[u32], message: &Message) {
        let audience = self.audience_of(members);
        self.send_on(audience, message);
    }

    pub(crate) fn send_on(&mut self, to: Option<Audience>, message: &Message) {
        to.iter().for_each(|to| self.begin_convoy_for(to, message));
        let route = to.map(|to| Route { to, quality: Quality::Ordered, priority: Priority::Normal });
        if route.is_some_and(|route| !self.post(route, message)) {
            let what = match message {
                Message::Whole(whole) | Message::Hand { whole, .. } => {
                    format!("a frame of `{}`", whole.class.1)
                }
                _ => "a frame's change".into(),
            };
            let most = MAX_MESSAGE >> 20;
            self.out.notice(format!("{what} was not shared: all its slots together may hold {most} MiB"));
        }
    }

    /// False if it is too large for its route.
    pub(crate) fn post(&mut self, route: Route, message: &Message) -> bool {
        let bytes = wire::encode_into(std::mem::take(&mut self.publishing.scratch), message);
        self.tasks.spent += bytes.len() as i64 / 4;
        let is_sent = bytes.len() + HEADER <= MAX_MESSAGE && self.out.send(route, &bytes, self.clock.now);
        self.count_traffic(message, if is_sent { bytes.len() } else { 0 }, true);
        if bytes.capacity() <= SCRATCH {
            self.publishing.scratch = bytes;
        }
        is_sent
    }

    fn post_unreliably(&mut self, to: Audience, message: &Message) -> bool {
        self.post(Route { to, quality: Quality::Unreliable, priority: Priority::Normal }, message)
    }

    fn post_glimpse(&mut self, tag: u32, to: Audience, delta: Delta) -> bool {
        if !self.is_body(tag) {
            return self.post_unreliably(to, &Message::Glimpse(delta));
        }
        self.convoy.add_glimpse(tag, to, delta);
        true
    }

    #[inline]
    pub(crate) fn have_news(&mut self, tag: u32, news: News) {
        let shared = &mut self.frames[tag];
        if self.audience > 0
            && shared.is_mine()
            && shared.news < news
            && std::mem::replace(&mut shared.news, news) == News::None
        {
            self.publishing.news.push_back(tag);
        }
    }

    /// A slot has changed while somebody else is present.
    pub(crate) fn note_change(&mut self, vm: &Vm, tag: u32, slot: usize, is_mode: bool) {
        let frame = self.frames[tag].frame;
        let slots = &vm.frame_layout(frame).slots;
        if !self.frames[tag].is_mine() || slots[slot].prefixes.local || slots[slot].prefixes.secret {
            return;
        }
        // What a part provides travels as the slot that it comes from would.
        let info = &slots[self.provided_from(vm, frame, slot).unwrap_or(slot)];
        let shared = &mut self.frames[tag];
        shared.changed.add(slot);
        // Copies cannot work out a mode's switch, nor the order of relations, by themselves.
        let is_plain = !is_mode && !info.added;
        match shared.replicated {
            true if is_plain && self.run.is_beat && self.run.subject == Some(tag) => {}
            false if is_plain && (self.run.is_beat || info.prefixes.transient) => {
                // Whoever comes to hold it begins with a whole state, and whoever only keeps it has a commit due.
                if shared.unheld_in != self.sites.era() {
                    self.have_news(tag, News::Glimpse);
                }
            }
            _ => self.have_news(tag, News::Commit),
        }
    }

    /// Sends all news now, as `least` or better, so that what is sent next follows it. A frame whose
    /// turn the copies have predicted whole keeps its news, or they would step back to half of that turn.
    pub(crate) fn flush(&mut self, vm: &Vm, least: News) {
        for _ in 0..self.publishing.news.len() {
            let Some(tag) = self.publishing.news.pop_front() else { return };
            if self.frames[tag].news < News::Whole
                && self.open_runs().any(|run| run.is_foreseen && run.subject == Some(tag))
            {
                self.publishing.news.push_back(tag);
            } else {
                self.send_state(vm, tag, least);
            }
        }
    }

    pub(crate) fn is_published(&self) -> bool {
        self.publishing.news.is_empty()
    }

    /// Sends a step's worth of news and snapshots. A network that is behind leaves news to merge. Gives
    /// when there will be more to send.
    pub(crate) fn publish(&mut self, vm: &Vm) -> Time {
        let now = self.clock.now;
        while let Some((_, tag, committed)) =
            self.publishing.unsettled.pop_front_if(|it| it.0 <= now || self.quitting)
        {
            let shared = &mut self.frames[tag];
            if shared.committed == committed && self.audience == 0 {
                // Or its next glimpse would not count as a first, and would never settle.
                shared.committed = shared.version;
            } else if shared.committed == committed && self.is_body(tag) {
                self.hold_back(tag, News::Commit);
            } else if self.frames[tag].committed == committed {
                self.have_news(tag, News::Commit);
            }
        }
        self.gather_news();
        let limit = self.tasks.spent + STEP_FUEL;
        while self.tasks.spent < limit && (self.quitting || !self.out.is_net_congested()) {
            match self.publishing.news.pop_front() {
                Some(tag) => self.send_state(vm, tag, News::Glimpse),
                None => break,
            }
        }
        // However much news there is, a newcomer's snapshot moves on.
        let limit = limit.max(self.tasks.spent + STEP_FUEL / 4);
        while !self.quitting
            && self.tasks.spent < limit
            && !self.out.is_net_congested()
            && self.stream_snapshots(vm)
        {}
        if self.tasks.spent >= limit || !self.is_published() && !self.out.is_net_congested() {
            now
        } else {
            self.publishing.unsettled.front().map_or(NEVER, |it| it.0)
        }
    }

    /// Puts a step's worth of news in order of place, so that it shares payloads. New frames go first, since
    /// the rest may mention them.
    fn gather_news(&mut self) {
        const MOST: usize = STEP_FUEL as usize / 100;
        let (frames, news) = (&self.frames, &mut self.publishing.news);
        let count = news.len().min(MOST);
        if self.audience > 1 && count > 2 {
            news.make_contiguous()[..count]
                .sort_by_key(|&tag| (frames[tag].site.is_some(), frames[tag].site));
        }
    }

    pub(crate) fn send_state(&mut self, vm: &Vm, tag: u32, least: News) {
        let shared = &mut self.frames[tag];
        let news = std::mem::replace(&mut shared.news, News::None);
        // One with no place yet has news again when it gets one.
        if news == News::None || !shared.is_mine() || shared.place.is_none() {
            return;
        }
        let is_first_glimpse = shared.version == shared.committed;
        shared.version += 1;
        self.tasks.spent += 10;
        if self.frames[tag].site.is_none() {
            self.set_site(tag, self.frames[tag].place);
        }
        if let Some(audience) = self.audience_for(tag) {
            self.tasks.spent += 90;
            if news.max(least) == News::Glimpse && !self.has_bases(vm, tag) {
                let glimpsers = self.glimpsers_of(tag, &audience);
                self.frames[tag].unheld_in = if glimpsers.is_none() { self.sites.era() } else { 0 };
                // Commits that nobody watches for go in bunches, which share packets and signatures.
                let due = self.clock.now + SETTLE;
                let due = if glimpsers.is_none() { due.next_multiple_of(SETTLE / 4) } else { due };
                let mut post = |to| {
                    let glimpse = self.delta(vm, tag, false);
                    self.post_glimpse(tag, to, glimpse)
                };
                if glimpsers.is_none_or(&mut post) {
                    let settling = (due, tag, self.frames[tag].committed);
                    return self.publishing.unsettled.extend(is_first_glimpse.then_some(settling));
                }
            }
            let message = match news {
                News::Whole => Message::Whole(self.whole(vm, tag)),
                _ => Message::Commit(self.delta(vm, tag, true)),
            };
            self.send_on(Some(audience), &message);
        }
        let is_unheld = self.holders(tag).is_empty();
        if news == News::Whole || is_unheld {
            self.forget_bases(tag);
        }
        let shared = &mut self.frames[tag];
        shared.unheld_in = if is_unheld { self.sites.era() } else { 0 };
        (shared.committed, shared.changed) = (shared.version, SlotSet::default());
        [&mut shared.taken, &mut shared.acts, &mut shared.causes].into_iter().for_each(Ledger::settle);
        if !self.is_filed(tag) {
            self.cross(vm, tag);
        }
    }

    /// Whether a slot that has changed is one that goes as edits, which only commits can carry.
    fn has_bases(&self, vm: &Vm, tag: u32) -> bool {
        let (shared, bases) = (&self.frames[tag], self.publishing.bases.get(&tag));
        let slot = |base: &(Symbol, Value)| vm.frame_layout(shared.frame).slot(base.0);
        bases.is_some_and(|bases| bases.iter().filter_map(slot).any(|at| shared.changed.has(at)))
    }

    /// The old holders have just had the frame's state. Those who do not want its new place let it go.
    fn cross(&mut self, vm: &Vm, tag: u32) {
        let old = self.holders(tag).to_vec();
        self.set_site(tag, self.frames[tag].place);
        let new = self.holders(tag);
        let without = |all: &[u32], these: &[u32]| -> Vec<u32> {
            all.iter().copied().filter(|member| these.binary_search(member).is_err()).collect()
        };
        let (leavers, comers) = (without(&old, new), without(new, &old));
        self.send_among(&leavers, &Message::Lapse { frames: vec![self.frames[tag].id] });
        if !comers.is_empty() {
            self.send_among(&comers, &Message::Whole(self.whole(vm, tag)));
        }
    }

    /// The owner of a replicated frame sends its checksum; a copy compares its own.
    pub(crate) fn check_replica(&mut self, vm: &Vm, tag: u32) {
        let shared = &self.frames[tag];
        if shared.news != News::None || shared.beating.is_some() || shared.unanswered() > 0 {
            return;
        }
        let slots = vm.frame_layout(shared.frame).slots.iter().zip(vm.slots(shared.frame));
        let owned = slots.enumerate().filter(|(at, (slot, _))| {
            !slot.prefixes.local && !slot.prefixes.secret && !slot.added && self.grant(vm, tag, *at).is_none()
        });
        let sum = self.checksum(vm, owned.map(|(_, (_, value))| value));
        let check = Check { version: shared.version, beat: shared.beat, sum };
        if shared.is_mine() {
            let message = Message::Check { frame: shared.id, check };
            self.audience_for(tag).map(|audience| self.post_unreliably(audience, &message));
        } else {
            self.compare_replica(tag, check, false);
        }
    }
}
