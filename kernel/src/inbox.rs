//! Messages from peers, taken in each sender's order. One that needs something not yet here holds back
//! its sender's others, for a while.

use std::collections::VecDeque;

use goal_lang::Vm;
use goal_low::UnitId;
use orbi_proc::NetEvent;

use crate::clock::{NEVER, Time};
use crate::frames::News;
use crate::limits::{INBOX, STEP_FUEL, TURN_COST, WAIT_FOR_CODE, WAIT_FOR_INPUT};
use crate::members::{ME, Member};
use crate::wire::{self, Message, Taken, Unreadable};
use crate::world::World;

/// What a message waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hold {
    /// A class or a function that this peer has not compiled.
    Code,
    /// A send that the commit answers. Its prediction must come first, or its effects would never show.
    Input,
}

#[derive(Default)]
pub(crate) struct Inbox {
    messages: VecDeque<Message>,
    /// `Tell`s that came before their marks, or before the end of the snapshot.
    early: VecDeque<Message>,
    /// What the first message waits for, and until when.
    held: Option<(Hold, Time)>,
    /// The first message has waited enough, and is to make do without.
    gave_up: Option<Hold>,
    /// The unit of the last function from this sender that could not be read.
    pub(crate) missing: Option<UnitId>,
    /// How many units were compiled here when this sender was last asked for code, and what was missing.
    asked_with: Option<(usize, Option<UnitId>)>,
    /// How many of those questions it has yet to answer.
    unanswered: u32,
    warned: bool,
}

impl Inbox {
    pub(crate) fn may_ask(&mut self, units: usize) -> bool {
        let is_new = self.asked_with.replace((units, self.missing)) != Some((units, self.missing));
        self.unanswered += u32::from(is_new);
        is_new
    }

    pub(crate) fn gave_up(&self, hold: Hold) -> bool {
        self.gave_up.is_some_and(|given_up| given_up == hold || given_up == Hold::Code)
    }
}

impl Member {
    fn is_early(&self, message: &Message) -> bool {
        matches!(message, Message::Tell { number, .. } if *number > self.inputs || self.arriving.is_some())
    }
}

impl World {
    pub(crate) fn hear(&mut self, vm: &mut Vm, event: NetEvent) {
        match event {
            NetEvent::Joined { peer, session, name } => self.joined(vm, peer, name, session),
            NetEvent::Left { peer } => self.left(vm, peer),
            NetEvent::Report(lines) => self.net_reported(lines),
            NetEvent::Message { from, payload } => {
                if let Some(from) =
                    self.member_of(Some(from)).filter(|&at| at != ME && self.members[at as usize].present)
                {
                    self.receive(vm, from, &payload);
                }
            }
        }
    }

    fn receive(&mut self, vm: &mut Vm, from: u32, payload: &[u8]) {
        let (time, messages) = match wire::decode(payload) {
            Ok(decoded) => decoded,
            Err(why) => {
                let member = &mut self.members[from as usize];
                let why = match why {
                    Unreadable::Version(version) => format!(
                        "it speaks version {version} of orbi's messages, and this peer {}",
                        wire::VERSION
                    ),
                    Unreadable::Malformed => "it sent a malformed message".into(),
                };
                if !std::mem::replace(&mut member.inbox.warned, true) {
                    self.out.notice(format!("cannot understand {}: {why}", member.name));
                }
                return;
            }
        };
        self.follow_clock(vm, time);
        for message in messages {
            // Code is what others wait for, so it passes them.
            match message {
                Message::Code { unit, answers } => {
                    unit.into_iter().for_each(|unit| self.take_unit(vm, from, unit));
                    let inbox = &mut self.members[from as usize].inbox;
                    inbox.unanswered = inbox.unanswered.saturating_sub(answers.into());
                }
                Message::WantCode { held, missing } => self.send_code(vm, from, &held, missing),
                Message::Relic { chain } => self.take_relic(vm, chain),
                message => self.members[from as usize].inbox.messages.push_back(message),
            }
        }
    }

    pub(crate) fn inbox_has_room(&self) -> bool {
        // What a held message waits for must be let in.
        let waiting = |held: bool| {
            let inboxes =
                self.members.iter().map(|member| &member.inbox).filter(|inbox| inbox.held.is_some() == held);
            inboxes.map(|inbox| inbox.messages.len()).sum::<usize>()
        };
        let early: usize = self.members.iter().map(|member| member.inbox.early.len()).sum();
        waiting(false) < INBOX && waiting(true) + early < 16 * INBOX
    }

    /// Takes a step's worth of messages, an equal share from each. Gives when to look again.
    pub(crate) fn serve_inboxes(&mut self, vm: &mut Vm) -> Time {
        let busy = self.members.iter().filter(|member| !member.inbox.messages.is_empty()).count();
        let mut served = false;
        for from in 0..self.members.len() as u32 {
            let limit = self.tasks.spent + STEP_FUEL / busy.max(1) as i64;
            while self.tasks.spent < limit && self.serve(vm, from) {
                served = true;
            }
        }
        self.tasks.hurry |= served;
        let inboxes =
            self.members.iter().map(|member| &member.inbox).filter(|inbox| !inbox.messages.is_empty());
        // One sender's message may be what another's waits for.
        inboxes
            .map(|inbox| inbox.held.filter(|_| !served).map_or(self.clock.now, |held| held.1))
            .min()
            .unwrap_or(NEVER)
    }

    /// The last words of a peer that has left, which can wait for nothing.
    pub(crate) fn drain_inbox(&mut self, vm: &mut Vm, from: u32) {
        while !self.members[from as usize].inbox.messages.is_empty() {
            self.members[from as usize].inbox.held = Some((Hold::Code, 0));
            self.serve(vm, from);
        }
    }

    /// False if there is no message, or it must wait.
    fn serve(&mut self, vm: &mut Vm, from: u32) -> bool {
        let now = self.clock.now;
        let member = &mut self.members[from as usize];
        let Some(message) = member.inbox.messages.pop_front() else { return false };
        if member.is_early(&message) {
            member.inbox.early.push_back(message);
            return true;
        }
        let inbox = &mut member.inbox;
        inbox.gave_up = inbox.held.filter(|held| held.1 <= now).map(|held| held.0);
        self.tasks.spent += TURN_COST;
        let outcome = self.dispatch(vm, from, &message);
        let member = &mut self.members[from as usize];
        match outcome {
            Ok(()) => {}
            Err(hold) if member.inbox.gave_up(hold) => {
                self.out.notice(format!(
                    "{} shares something whose code nobody here has; it is left out",
                    member.name
                ));
            }
            Err(hold) => {
                member.inbox.messages.push_front(message);
                if member.inbox.held.is_none_or(|held| held.0 != hold) {
                    member.inbox.held =
                        Some((hold, now + if hold == Hold::Code { WAIT_FOR_CODE } else { WAIT_FOR_INPUT }));
                }
                if hold == Hold::Code {
                    self.ask_for_code(from);
                    let inbox = &mut self.members[from as usize].inbox;
                    if inbox.unanswered == 0 {
                        inbox.held = Some((hold, now));
                    }
                }
                return false;
            }
        }
        (member.inbox.held, member.inbox.gave_up) = (None, None);
        let due = member.inbox.early.iter().take_while(|tell| !member.is_early(tell)).count();
        let Inbox { messages, early, .. } = &mut member.inbox;
        early.drain(..due).rev().for_each(|tell| messages.push_front(tell));
        true
    }

    /// Holds a commit from `owner` that answers an input which has not been dealt with here.
    pub(crate) fn await_inputs(&mut self, owner: u32, taken: &[Taken]) -> Result<(), Hold> {
        let Member { arriving: None, inbox, .. } = &self.members[owner as usize] else { return Ok(()) };
        let gave_up = inbox.gave_up(Hold::Input);
        for (_, member) in (0..).zip(&mut self.members).filter(|(at, it)| *at != owner && it.present) {
            let Some(&(_, number)) = taken.iter().find(|taken| taken.0 == member.session) else { continue };
            if number > member.inputs.max(member.overtaken) {
                member.overtaken = if gave_up { number } else { return Err(Hold::Input) };
            }
        }
        Ok(())
    }

    /// Does nothing if it must wait.
    fn dispatch(&mut self, vm: &mut Vm, from: u32, message: &Message) -> Result<(), Hold> {
        match message {
            Message::Welcome { inputs } => {
                let member = &mut self.members[from as usize];
                member.inputs = member.inputs.max(*inputs);
                self.claim_plots();
            }
            Message::Welcomed => self.welcomed(vm, from),
            Message::Plot { name, origin, founded } => self.take_plot(vm, from, name, *origin, *founded),
            Message::Global { kingdom, edition, name, serial, value } => {
                self.take_global(vm, from, (*kingdom, *edition), name, *serial, value)?
            }
            Message::Input(input) => self.deliver(vm, from, input)?,
            Message::Glimpse(state) => self.take_state(vm, from, state, false)?,
            Message::Commit(state) => self.take_state(vm, from, state, true)?,
            Message::Destroyed { frame, taken } => self.take_destroyed(vm, from, *frame, taken)?,
            Message::Check { frame, check } => {
                if let Some(tag) = self.frames.find(*frame).filter(|&tag| self.frames[tag].is_copy_from(from))
                {
                    self.compare_replica(tag, *check, true);
                }
            }
            Message::Want { frame } => {
                self.frames.find(*frame).into_iter().for_each(|tag| self.have_news(tag, News::Whole))
            }
            Message::Tell { frame, sender, method, args, .. } => {
                self.told(vm, from, *frame, *sender, method, args)?
            }
            Message::Failed { text } => {
                self.out.notice(format!("at {}: {text}", self.members[from as usize].name))
            }
            Message::Mark { number } => {
                let member = &mut self.members[from as usize];
                member.inputs = member.inputs.max(*number);
            }
            Message::Withdrawn { frame } => {
                self.frames.find(*frame).into_iter().for_each(|tag| self.withdraw(vm, tag, from))
            }
            Message::Code { .. } | Message::WantCode { .. } | Message::Relic { .. } => {}
        }
        Ok(())
    }
}
