//! Bodies travel together. All that an owner says of its bodies in one step is a convoy, which a receiver takes
//! in at once or not at all. So no peer holds, draws or saves bodies of one owner from two steps of physics.
//!
//! A few glimpses go as one datagram. Anything else goes in order, between `Begin` and `End`.

use goal_lang::{OrderedMap, OrderedSet, Vm};
use orbi_proc::{Audience, Priority, Quality, Route};

use crate::clock::{NEVER, TICK, Time};
use crate::frames::News;
use crate::inbox::Hold;
use crate::wire::{Delta, Message};
use crate::world::World;

/// For each so many bodies that move, their states are sent a tick less often: 1,000 go 12 times a second.
const BODIES_A_TICK: usize = 250;

/// Bytes waiting for the network beyond which moving bodies wait, so that what is sent of them is fresh.
const BACKLOG: usize = 64 << 10;

/// More glimpses than this never fit a datagram.
const FEW: usize = 32;

#[derive(Default)]
pub(crate) struct Convoy {
    /// The bodies that have moved since they were last sent, and when they next may be.
    unsent: OrderedMap<u32, News>,
    due: Time,
    /// Those whose last state went in a datagram. It may have been lost, so they go with the next convoy too.
    unsure: OrderedSet<u32>,
    /// Those who have been sent `Begin` in this step.
    begun: Vec<Audience>,
    glimpses: Vec<(Audience, Delta)>,
}

impl Convoy {
    /// Whether this step has said anything of a body.
    pub(crate) fn is_open(&self) -> bool {
        !self.begun.is_empty() || !self.glimpses.is_empty()
    }

    pub(crate) fn add_glimpse(&mut self, tag: u32, to: Audience, delta: Delta) {
        self.unsure.swap_remove(&tag);
        if self.unsent.get(&tag) == Some(&News::Glimpse) {
            self.unsent.swap_remove(&tag);
        }
        self.glimpses.push((to, delta));
    }
}

impl World {
    /// A body has news, which goes with the next convoy.
    #[inline]
    pub(crate) fn hold_back(&mut self, tag: u32, news: News) {
        if self.audience > 0 {
            let known = self.convoy.unsent.entry(tag).or_insert(news);
            *known = news.max(*known);
        }
    }

    /// Must come before a message is sent in order.
    #[inline]
    pub(crate) fn begin_convoy_for(&mut self, to: &Audience, message: &Message) {
        let frames = match message {
            Message::Whole(whole) | Message::Hand { whole, .. } => std::slice::from_ref(&whole.frame),
            Message::Commit(delta) | Message::Glimpse(delta) => std::slice::from_ref(&delta.frame),
            // A copy heeds the new owner only after this, so an island's copies must all have it at once.
            Message::Passed { frames, .. } => frames,
            _ => return,
        };
        if self.has_met_bodies()
            && !self.convoy.begun.contains(to)
            && frames.iter().any(|&frame| self.frames.find(frame).is_some_and(|tag| self.is_body(tag)))
        {
            self.convoy.begun.push(to.clone());
            self.send_on(Some(to.clone()), &Message::Begin);
        }
    }

    /// At the end of a step: if any body has been sent, or it is time, so are all that have moved. Gives when to
    /// do so again.
    pub(crate) fn end_convoy(&mut self, vm: &Vm) -> Time {
        let now = self.clock.now;
        let is_due = self.convoy.due <= now && self.out.backlog(Priority::Normal) < BACKLOG;
        if self.convoy.is_open() || !self.convoy.unsent.is_empty() && (is_due || self.quitting) {
            for tag in std::mem::take(&mut self.convoy.unsure) {
                if self.frames[tag].version != self.frames[tag].committed {
                    self.hold_back(tag, News::Glimpse);
                }
            }
            let unsent = std::mem::take(&mut self.convoy.unsent);
            self.convoy.due = now + (unsent.len() / BODIES_A_TICK) as Time * TICK + TICK / 2;
            for (tag, news) in unsent {
                if self.frames[tag].is_mine() {
                    self.frames[tag].news = self.frames[tag].news.max(news);
                    self.send_state(vm, tag, News::Glimpse);
                }
            }
        }
        self.send_glimpses();
        for to in std::mem::take(&mut self.convoy.begun) {
            self.send_on(Some(to), &Message::End);
        }
        if self.convoy.unsent.is_empty() { NEVER } else { self.convoy.due.max(now + TICK / 2) }
    }

    fn send_glimpses(&mut self) {
        let (audiences, mut deltas): (Vec<_>, Vec<_>) = self.convoy.glimpses.drain(..).unzip();
        let Some(first) = audiences.first() else { return };
        if self.convoy.begun.is_empty() && deltas.len() <= FEW && audiences.iter().all(|to| to == first) {
            let route = Route { to: first.clone(), quality: Quality::Unreliable, priority: Priority::Normal };
            let tags: Vec<_> = deltas.iter().filter_map(|delta| self.frames.find(delta.frame)).collect();
            let message = Message::Glimpses(deltas);
            let is_sent = self.post(route, &message);
            let (Message::Glimpses(unsent), false) = (message, is_sent) else {
                return self.convoy.unsure.extend(tags);
            };
            deltas = unsent;
        }
        for (to, delta) in audiences.into_iter().zip(deltas) {
            self.send_on(Some(to), &Message::Glimpse(delta));
        }
    }

    /// If one of them builds on a commit that has not come, or answers an input that has not, none is taken.
    pub(crate) fn take_glimpses(&mut self, vm: &mut Vm, from: u32, deltas: &[Delta]) -> Result<(), Hold> {
        for delta in deltas {
            if let Some(tag) =
                self.frames.held(delta.frame).filter(|&tag| self.frames[tag].is_copy_from(from))
            {
                if self.frames[tag].version < delta.since {
                    return Ok(());
                }
                self.await_inputs(from, tag, &delta.taken)?;
            }
        }
        deltas.iter().try_for_each(|delta| self.take_delta(vm, from, delta, false))
    }

    /// The whole convoy is next in its sender's inbox. Whatever one of its states would wait for, they all do.
    pub(crate) fn begin_taking_convoy(&mut self, from: u32) -> Result<(), Hold> {
        let convoy = self.members[from as usize].inbox.convoy();
        let answers = convoy.filter_map(|message| {
            let taken = match message {
                Message::Whole(whole) | Message::Hand { whole, .. } => &whole.taken,
                Message::Commit(delta) | Message::Glimpse(delta) => &delta.taken,
                _ => return None,
            };
            let tag = self.frames.held(message.frame()?).filter(|&tag| self.frames[tag].is_copy());
            tag.filter(|_| !taken.is_empty()).map(|tag| (tag, taken.clone()))
        });
        for (tag, taken) in answers.collect::<Vec<_>>() {
            self.await_inputs(from, tag, &taken)?;
        }
        self.weigh_bodies(from);
        self.members[from as usize].inbox.is_in_convoy = true;
        Ok(())
    }

    pub(crate) fn end_taking_convoy(&mut self, from: u32) {
        self.members[from as usize].inbox.is_in_convoy = false;
        self.owners.forget_scales();
    }
}
