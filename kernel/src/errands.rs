//! This peer's inputs to others' frames. Each is kept until an owner has taken it, brought to whoever owns the
//! frame meanwhile, and else given up aloud.

use std::collections::VecDeque;

use goal_lang::{Error, OrderedMap, Result, Value, Vm};
use goal_low::FrameId;
use orbi_proc::{Audience, Priority};

use crate::clock::{NEVER, SECOND, Time};
use crate::frames::Standing;
use crate::history::{Epoch, Ledger};
use crate::limits::{GIVE_UP, NUDGE, PAST_SENDERS, UNANSWERED};
use crate::members::ME;
use crate::send::{Deed, Pending};
use crate::view::Place;
use crate::wire::Message;
use crate::world::World;

struct Errand {
    inputs: VecDeque<Pending>,
    /// The last input that has run ahead of these, once the frame is this peer's.
    ahead: u64,
    /// The uptimes at which an owner last answered, and at which one was last asked or sent to again.
    heard: Time,
    asked: Time,
    resent: Option<Time>,
}

#[derive(Default)]
pub(crate) struct Errands {
    all: OrderedMap<u32, Errand>,
    due: Time,
    /// To whom this peer owes an `Answer`, for which frame, and whether an input of theirs is missing.
    owed: OrderedMap<(u32, u32), bool>,
}

impl Errands {
    pub(crate) fn unanswered(&self, tag: u32) -> usize {
        self.all.get(&tag).map_or(0, |errand| errand.inputs.len())
    }

    pub(crate) fn total(&self) -> usize {
        self.all.values().map(|errand| errand.inputs.len()).sum()
    }

    pub(crate) fn owed_for(&self, tag: u32) -> impl Iterator<Item = u32> {
        self.owed.keys().filter(move |key| key.1 == tag).map(|key| key.0)
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = u32> {
        self.all.keys().copied()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        self.all.values().flat_map(|errand| &errand.inputs).flat_map(|input| input.deed.values())
    }
}

impl World {
    pub(crate) fn check_reachable(&mut self, vm: &Vm, tag: u32) -> Result<()> {
        let (shared, unanswered) = (&self.frames[tag], self.errands.unanswered(tag));
        let why = match shared.standing {
            Standing::Likeness => "its owner has not made it yet".into(),
            Standing::Unknown if self.audience == 0 && shared.owner == ME => {
                return vm.living(shared.frame).map(drop);
            }
            _ if unanswered > UNANSWERED[1] => {
                format!("its owner has {} sends to answer first", UNANSWERED[1])
            }
            _ => {
                self.tasks.flooding |= unanswered > UNANSWERED[0];
                return self.check_backlog(Priority::Normal);
            }
        };
        Err(Error::new(format!("cannot reach {}: {why}", vm.describe(shared.frame))))
    }

    /// Whether a task that was held back must stay so.
    pub(crate) fn is_congested(&self) -> bool {
        self.out.is_congested() || self.errands.all.values().any(|errand| errand.inputs.len() > UNANSWERED[0])
    }

    /// The number of this peer's last input to a frame that is, or is to be, in its state.
    pub(crate) fn last_sent(&self, tag: u32) -> u64 {
        match self.errands.all.get(&tag) {
            Some(errand) => errand.inputs.back().map_or(0, |input| input.number).max(errand.ahead),
            None => self.last_taken(tag),
        }
    }

    /// Whether an input to a frame of this peer's runs before earlier ones of its own. It then counts as taken
    /// only after them, or a state that lacks them would pass for one that has them.
    pub(crate) fn runs_ahead(&mut self, tag: u32, input: &Pending) -> bool {
        let Some(errand) = self.errands.all.get_mut(&tag).filter(|_| input.from == ME) else { return false };
        let is_ahead = errand.inputs.front().is_some_and(|first| first.number < input.number);
        if is_ahead {
            errand.ahead = input.number;
        }
        is_ahead
    }

    pub(crate) fn begin_errand(&mut self, tag: u32, input: Pending) {
        let now = self.clock.uptime();
        let errand = Errand { inputs: VecDeque::new(), ahead: 0, heard: now, asked: now, resent: None };
        self.errands.all.entry(tag).or_insert(errand).inputs.push_back(input);
        self.errands.due = self.errands.due.min(now + NUDGE);
    }

    /// Lets go of the inputs that the frame's state now has.
    pub(crate) fn retire(&mut self, tag: u32) {
        self.dispel_doubt(tag);
        let previous = self.last_taken(tag);
        let Some(errand) = self.errands.all.get_mut(&tag) else { return };
        let taken = self.frames[tag].taken.get(self.config.session);
        let unanswered = errand.inputs.len();
        while errand.inputs.pop_front_if(|input| input.number <= taken).is_some() {
            (errand.heard, errand.asked) = (self.clock.uptime(), self.clock.uptime());
        }
        let is_answered = errand.inputs.len() < unanswered;
        match errand.inputs.front_mut() {
            // What it waited behind may have been given up, or lost with a state.
            Some(first) => first.previous = previous,
            None => _ = self.errands.all.swap_remove(&tag),
        }
        if is_answered {
            self.keep_receipt(tag, taken, self.frames[tag].epoch);
        }
    }

    /// A frame has a state with another past. If that lacks what this peer had been told was taken, it is lost.
    pub(crate) fn replace_taken(&mut self, vm: &Vm, tag: u32, taken: Ledger) {
        let session = self.config.session;
        let last = std::mem::replace(&mut self.frames[tag].taken, taken).get(session);
        if self.frames[tag].taken.get(session) < last {
            self.note_loss(vm, tag);
            self.receipts.forget(tag);
            self.send_all(&Message::Withdrawn { frame: self.frames[tag].id, last });
        }
        self.retire(tag);
    }

    pub(crate) fn is_claiming(&self, frame: FrameId) -> bool {
        let errand = self.frames.find(frame).and_then(|tag| self.errands.all.get(&tag));
        errand.is_some_and(|errand| errand.inputs.iter().any(|input| matches!(input.deed, Deed::Claim)))
    }

    /// Whether all that this peer has sent to a frame after `kept` is still to be taken.
    pub(crate) fn will_resend_after(&self, tag: u32, kept: u64) -> bool {
        self.errands
            .all
            .get(&tag)
            .and_then(|errand| errand.inputs.front())
            .is_some_and(|first| first.previous <= kept)
    }

    pub(crate) fn prune_taken(&mut self, tag: u32) {
        let members = &self.members;
        self.frames[tag].taken.prune(PAST_SENDERS, |session| members.iter().any(|it| it.session == session));
    }

    /// To the owner, who skips those that it has.
    pub(crate) fn resend(&mut self, vm: &Vm, tag: u32) {
        let Some(errand) = self.errands.all.get_mut(&tag) else { return };
        let now = self.clock.uptime();
        (errand.heard, errand.asked, errand.resent) = (now, now, Some(now));
        for input in errand.inputs.clone() {
            if input.deed.method().is_some_and(|method| self.is_secret_send(vm, tag, method).is_err()) {
                return;
            }
            self.send_to(self.frames[tag].owner, &self.input_message(vm, tag, &input));
        }
    }

    /// A frame has become this peer's, so it takes its own inputs. What they send to it is numbered after them all.
    pub(crate) fn run_errand(&mut self, vm: &mut Vm, tag: u32) {
        while self.frames[tag].is_mine()
            && let Some(errand) = self.errands.all.get_mut(&tag)
            && let Some(input) = errand.inputs.pop_front()
        {
            if errand.inputs.is_empty() {
                self.frames[tag].taken.absorb(&[(self.config.session, errand.ahead)]);
                self.errands.all.swap_remove(&tag);
            }
            self.run_input(vm, tag, input);
        }
    }

    /// Gives up a frame's inputs, and says what has become of them.
    pub(crate) fn end_errand(&mut self, vm: &Vm, tag: u32, fate: &str) {
        if let Some(errand) = self.errands.all.swap_remove(&tag) {
            self.receipts.forget(tag);
            let sends = if errand.inputs.len() == 1 {
                "a send".into()
            } else {
                format!("{} sends", errand.inputs.len())
            };
            self.out.notice(format!("{sends} to {} {fate}", vm.describe(self.frames[tag].frame)));
        }
    }

    pub(crate) fn owe_answer(&mut self, member: u32, tag: u32, has_gap: bool) {
        *self.errands.owed.entry((member, tag)).or_default() |= has_gap;
    }

    pub(crate) fn take_nudge(&mut self, from: u32, frame: FrameId, last: u64) {
        match self.frames.held(frame).filter(|&tag| self.frames[tag].is_mine()) {
            // Its inputs came before the question, so one that is not taken never came.
            Some(tag) => self.owe_answer(
                from,
                tag,
                self.frames[tag].taken.get(self.members[from as usize].session) < last,
            ),
            None => _ = self.tell_of_grave(from, frame, 0),
        }
    }

    pub(crate) fn take_answer(
        &mut self,
        vm: &Vm,
        from: u32,
        frame: FrameId,
        (epoch, place): (Epoch, Option<Place>),
        (taken, has_gap): (u64, bool),
    ) {
        let Some(tag) = self.frames.find(frame) else { return };
        self.check_receipt(tag, epoch, taken);
        if !self.errands.all.contains_key(&tag) {
            return;
        }
        let shared = &mut self.frames[tag];
        let is_outranked =
            shared.owner != from && self.members[shared.owner as usize].present && epoch < shared.epoch;
        if shared.standing == Standing::Unknown && (shared.owner == ME || !is_outranked) {
            (shared.owner, shared.epoch, shared.place) = (from, epoch, place);
            self.replace_taken(vm, tag, Ledger::of(&[(self.config.session, taken)]));
        } else if !shared.is_copy_from(from) || shared.is_orphan {
            return;
        }
        let now = self.clock.uptime();
        let Some(errand) = self.errands.all.get_mut(&tag) else { return };
        errand.heard = now;
        // Every input behind a gap reports it.
        if has_gap && errand.resent.is_none_or(|at| at + NUDGE <= now) {
            self.resend(vm, tag);
        }
    }

    /// Answers, asks after and gives up what is due. Gives the uptime of the next.
    pub(crate) fn tend_errands(&mut self, vm: &mut Vm) -> Time {
        for ((member, tag), has_gap) in std::mem::take(&mut self.errands.owed) {
            let shared = &self.frames[tag];
            if shared.is_mine() {
                let (frame, epoch, place) = (shared.id, shared.epoch, shared.place);
                let taken = shared.taken.get(self.members[member as usize].session);
                self.send_to(member, &Message::Answer { frame, epoch, place, taken, has_gap });
            }
        }
        let now = self.clock.uptime();
        if self.errands.due <= now {
            self.errands
                .all
                .keys()
                .copied()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|tag| self.chase(vm, tag));
            self.errands.due = if self.errands.all.is_empty() { NEVER } else { now + NUDGE / 2 };
        }
        self.report_losses().min(self.errands.due).min(self.tend_receipts(vm))
    }

    fn chase(&mut self, vm: &mut Vm, tag: u32) {
        let (now, shared) = (self.clock.uptime(), &self.frames[tag]);
        let Some(errand) = self.errands.all.get_mut(&tag) else { return };
        let (frame, last) = (shared.id, errand.inputs.back().map_or(0, |input| input.number));
        if shared.is_mine() {
            self.run_errand(vm, tag);
        } else if errand.heard + GIVE_UP <= now {
            self.end_errand(
                vm,
                tag,
                &format!("may have been lost: no owner has answered in {} s", GIVE_UP / SECOND),
            );
            self.send_all(&Message::Withdrawn { frame, last });
            self.withdraw(vm, tag, |input| input.from == ME);
        } else if errand.asked + NUDGE <= now && self.audience > 0 {
            errand.asked = now;
            let owner = &self.members[shared.owner as usize];
            let is_known = shared.is_copy() && !shared.is_orphan;
            self.send_on(
                Some(if is_known { Audience::Peer(owner.id) } else { Audience::World }),
                &Message::Nudge { frame, last },
            );
        }
    }
}
