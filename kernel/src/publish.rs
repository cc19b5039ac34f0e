//! The owner's side of a frame's state.
//!
//! What behaviours and `transient` slots change goes out as glimpses, which are never resent: each holds
//! all that has changed since the last commit, so any one of them repairs the loss of the others.
//! Everything else is a reliable commit, and so is a frame that has had only glimpses for a while.

use std::collections::VecDeque;

use goal_lang::{Vm, Walk};
use orbi_proc::{Audience, MAX_MESSAGE, Quality};

use crate::clock::{NEVER, Time};
use crate::frames::{News, Shared, SlotSet};
use crate::limits::{SETTLE, STEP_FUEL};
use crate::wire::{Check, Extent, HEADER, Message, State};
use crate::world::World;

#[derive(Default)]
pub(crate) struct Publishing {
    /// The frames with news, oldest first.
    news: VecDeque<u32>,
    /// The frames that have had glimpses, with the commit that those build on, and when they must settle.
    unsettled: VecDeque<(Time, u32, u64)>,
}

impl World {
    pub(crate) fn send_all(&mut self, message: &Message) {
        if self.audience > 0 {
            self.post(Audience::World, message.encode());
        }
    }

    pub(crate) fn send_to(&mut self, member: u32, message: &Message) {
        let member = &self.members[member as usize];
        if member.present {
            self.post(Audience::Peer(member.id), message.encode());
        }
    }

    fn post(&mut self, to: Audience, bytes: Vec<u8>) {
        if bytes.len() + HEADER > MAX_MESSAGE {
            return self.out.notice(format!(
                "a frame was not shared: all its slots together may hold {} MiB",
                MAX_MESSAGE >> 20
            ));
        }
        self.tasks.spent += bytes.len() as i64 / 4;
        self.out.send(to, Quality::Ordered, &bytes, self.clock.now);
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
        if !self.frames[tag].is_mine() || slots[slot].prefixes.local {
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
                self.have_news(tag, News::Glimpse)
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
            if self.frames[tag].committed == committed {
                self.have_news(tag, News::Commit);
            }
        }
        let limit = self.tasks.spent + STEP_FUEL;
        while self.tasks.spent < limit && (self.quitting || !self.out.is_net_congested()) {
            match self.publishing.news.pop_front() {
                Some(tag) => self.send_state(vm, tag, News::Glimpse),
                None if !self.quitting && self.stream_snapshots(vm) => {}
                None => break,
            }
        }
        if self.tasks.spent >= limit {
            now
        } else {
            self.publishing.unsettled.front().map_or(NEVER, |it| it.0)
        }
    }

    fn send_state(&mut self, vm: &Vm, tag: u32, least: News) {
        let shared = &mut self.frames[tag];
        let news = std::mem::replace(&mut shared.news, News::None);
        if news == News::None || !shared.is_mine() {
            return;
        }
        let members = &self.members;
        shared.taken.retain(|taken| members.iter().any(|member| member.session == taken.0));
        let is_first_glimpse = shared.version == shared.committed;
        shared.version += 1;
        let mut state = self.state(vm, tag, news == News::Whole);
        self.tasks.spent += 100;
        if news.max(least) == News::Glimpse {
            let glimpse = Message::Glimpse(state);
            if self.out.send(Audience::World, Quality::Unreliable, &glimpse.encode(), self.clock.now) {
                if is_first_glimpse {
                    self.publishing.unsettled.push_back((
                        self.clock.now + SETTLE,
                        tag,
                        self.frames[tag].committed,
                    ));
                }
                return;
            }
            let Message::Glimpse(too_large) = glimpse else { return };
            state = too_large;
        }
        let shared = &mut self.frames[tag];
        (shared.committed, shared.changed) = (shared.version, SlotSet::default());
        self.send_all(&Message::Commit(state));
    }

    pub(crate) fn state(&self, vm: &Vm, tag: u32, whole: bool) -> State {
        let Shared { frame, id, version, beat, rank, born, committed, changed, kingdom, ref taken, .. } =
            self.frames[tag];
        let layout = vm.frame_layout(frame);
        let is_default = |at: usize| {
            !layout.slots[at].added
                && Walk::default().same(&vm.slots(frame)[at], &layout.defaults[at]).unwrap_or(false)
        };
        let wanted = (0..layout.slots.len()).filter(|&at| {
            !layout.slots[at].prefixes.local && if whole { !is_default(at) } else { changed.has(at) }
        });
        let slots = wanted
            .map(|at| (vm.symbol_name(layout.slots[at].name).into(), self.pack(vm, &vm.slots(frame)[at])));
        let extent = match whole {
            true => Extent::Whole {
                class: self.class_name(vm, vm.declared_class(frame)),
                kingdom: self.kingdoms[kingdom].id,
                rank,
                born,
            },
            false => Extent::Since(committed),
        };
        State { frame: id, version, extent, beat, taken: taken.clone(), slots: slots.collect() }
    }

    pub(crate) fn announce_destroyed(&mut self, vm: &Vm, tag: u32) {
        self.flush(vm, News::Commit);
        let shared = &self.frames[tag];
        self.send_all(&Message::Destroyed { frame: shared.id, taken: shared.taken.clone() });
    }

    /// The owner of a replicated frame sends its checksum; a copy compares its own.
    pub(crate) fn check_replica(&mut self, vm: &Vm, tag: u32) {
        let shared = &self.frames[tag];
        if shared.news != News::None || shared.beating || shared.unanswered() > 0 {
            return;
        }
        let slots = vm.frame_layout(shared.frame).slots.iter().zip(vm.slots(shared.frame));
        let owned = slots.enumerate().filter(|(at, (slot, _))| {
            !slot.prefixes.local && !slot.added && self.grant(vm, tag, *at).is_none()
        });
        let sum = self.checksum(vm, owned.map(|(_, (_, value))| value));
        let check = Check { version: shared.version, beat: shared.beat, sum };
        if shared.is_mine() {
            let message = Message::Check { frame: shared.id, check };
            self.out.send(Audience::World, Quality::Unreliable, &message.encode(), self.clock.now);
        } else {
            self.compare_replica(tag, check, false);
        }
    }
}
