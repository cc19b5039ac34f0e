//! Messages from peers, taken in each sender's order. One that needs something not yet here holds back
//! its sender's others, for a while.

use std::collections::VecDeque;

use goal_lang::Vm;
use goal_low::UnitId;
use orbi_meter::Account;
use orbi_proc::NetEvent;

use crate::clock::{NEVER, Time};
use crate::history::Entry;
use crate::limits::{
    INBOX, INBOXES, MAX_CONVOY, MAX_FAILURE, MAX_NAME, MEMBER_MEMORY, STEP_FUEL, TURN_COST, WAIT_FOR_CODE,
    WAIT_FOR_INPUT,
};
use crate::members::{ME, Member};
use crate::wire::{self, Message, Unreadable};
use crate::world::World;

/// Among more members than this, an empty inbox gives its memory back.
const CROWD: usize = 32;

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
    /// How many at the front are urgent ones that have passed the rest.
    urgent: usize,
    /// `Tell`s that came before the end of the first snapshot.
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
    /// The network keeps the rest back.
    is_withheld: bool,
    /// A convoy that has not all come, and how many `End`s it lacks.
    staged: Vec<Message>,
    depth: usize,
    /// Its first messages have been taken, so the rest must be before anything else happens.
    pub(crate) is_in_convoy: bool,
}

impl Inbox {
    pub(crate) fn len(&self) -> usize {
        self.messages.len() + self.early.len()
    }

    /// What is left of the convoy whose `Begin` has just been taken.
    pub(crate) fn convoy(&self) -> impl Iterator<Item = &Message> {
        self.messages.iter().take_while(|message| !matches!(message, Message::End))
    }

    fn stage(&mut self, message: Message) {
        match message {
            Message::Begin => self.depth += 1,
            Message::End => self.depth = self.depth.saturating_sub(1),
            message if self.depth == 0 => self.messages.push_back(message),
            // They have passed the rest of the convoy, which they may build on.
            Message::Glimpses(_) => {}
            message => self.staged.push(message),
        }
        if self.staged.len() == MAX_CONVOY || self.depth == 0 && !self.staged.is_empty() {
            self.messages.push_back(Message::Begin);
            self.messages.extend(std::mem::take(&mut self.staged));
            self.messages.push_back(Message::End);
        }
    }

    fn push(&mut self, message: Message) {
        if !matches!(message, Message::Tell { is_urgent: true, .. }) {
            return self.stage(message);
        } else if self.urgent == 0 {
            self.held = None;
        }
        self.messages.insert(self.urgent, message);
        self.urgent += 1;
    }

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
        self.is_arriving && matches!(message, Message::Tell { is_cast: false, .. })
    }
}

impl World {
    pub(crate) fn hear(&mut self, vm: &mut Vm, event: NetEvent) {
        match event {
            NetEvent::Joined { peer, session, name } => self.joined(vm, peer, &name, session),
            NetEvent::Left { peer } => self.left(vm, peer),
            NetEvent::Report(lines) => self.net_reported(vm, lines),
            NetEvent::Message { from, payload } => {
                if let Some(from) =
                    self.member_of(Some(from)).filter(|&at| at != ME && self.members[at as usize].present)
                {
                    let memory = self.members[from as usize].memory;
                    while memory.bytes() > MEMBER_MEMORY / 4 && self.serve(vm, from) {}
                    memory.during(|| self.receive(vm, from, &payload));
                    self.bears_with(vm, from);
                }
            }
        }
    }

    fn receive(&mut self, vm: &mut Vm, from: u32, payload: &[u8]) {
        let memory = self.members[from as usize].memory;
        let (time, messages) = match wire::decode(payload, || memory.bytes() <= MEMBER_MEMORY) {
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
        self.follow_clock(vm, from, time);
        for (message, size) in messages {
            self.count_traffic(&message, size, false);
            let member = &mut self.members[from as usize];
            member.is_greeted |= matches!(message, Message::Welcome { .. });
            if matches!(message, Message::Whole(_) | Message::Commit(_)) {
                member.heard = time;
            }
            // Code is what others wait for, so it passes them.
            match message {
                _ if !member.is_greeted => {}
                Message::Code { unit, edition, index, seal } => {
                    self.take_unit(vm, from, unit, (edition, index, seal))
                }
                Message::WantCode { .. } if self.out.is_overflowing() => {}
                Message::WantCode { held, missing } => self.send_code(vm, from, &held, missing),
                Message::CodeSent { relics } => {
                    member.inbox.unanswered = member.inbox.unanswered.saturating_sub(1);
                    relics.into_iter().for_each(|unit| self.take_relic(vm, from, unit));
                }
                message => member.inbox.push(message),
            }
        }
        self.speakers.insert(from);
    }

    pub(crate) fn inbox_has_room(&self) -> bool {
        self.speakers.iter().map(|&at| self.members[at as usize].inbox.len()).sum::<usize>() < INBOXES
    }

    /// Has the network keep a member's messages back while many wait here, so that a flood slows only its sender.
    fn pace(&mut self, from: u32) {
        let Member { id, inbox, is_arriving, .. } = &mut self.members[from as usize];
        if inbox.len() > INBOXES / 4 {
            // What they wait for cannot be let in, behind so many.
            inbox.held = inbox.held.map(|(hold, _)| (hold, 0));
            *is_arriving &= inbox.early.is_empty();
        }
        let most = if inbox.held.is_some() {
            INBOXES / 4
        } else if inbox.is_withheld {
            INBOX / 2
        } else {
            INBOX
        };
        let is_withheld = inbox.messages.len() > most;
        if std::mem::replace(&mut inbox.is_withheld, is_withheld) != is_withheld {
            self.out.withhold(*id, is_withheld);
        }
    }

    /// Takes a step's worth of messages, an equal share from each. Gives when to look again.
    pub(crate) fn serve_inboxes(&mut self, vm: &mut Vm) -> Time {
        let mut served = false;
        for at in 0..self.speakers.len() {
            let limit = self.tasks.spent + STEP_FUEL / self.speakers.len() as i64;
            let from = self.speakers[at];
            while (self.tasks.spent < limit || self.members[from as usize].inbox.is_in_convoy)
                && self.serve(vm, from)
            {
                served = true;
            }
            self.pace(from);
            self.bears_with(vm, from);
        }
        self.tasks.hurry |= served;
        let is_crowded = self.audience > CROWD;
        self.speakers.retain(|&at| {
            let inbox = &mut self.members[at as usize].inbox;
            if is_crowded && inbox.messages.is_empty() {
                inbox.messages = VecDeque::new();
            }
            inbox.len() > 0
        });
        let inboxes = self.speakers.iter().map(|&at| &self.members[at as usize].inbox);
        // One sender's message may be what another's waits for.
        inboxes
            .filter(|inbox| !inbox.messages.is_empty())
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
            member.inbox.urgent = member.inbox.urgent.saturating_sub(1);
            member.inbox.early.push_back(message);
            return true;
        }
        let inbox = &mut member.inbox;
        inbox.gave_up = inbox.held.filter(|held| held.1 <= now).map(|held| held.0);
        self.tasks.spent += TURN_COST;
        let outcome = self.account_for(from, &message).during(|| self.dispatch(vm, from, &message));
        let member = &mut self.members[from as usize];
        match outcome {
            Ok(()) => {}
            Err(hold) if member.inbox.gave_up(hold) => {
                let text =
                    format!("{} shares something whose code nobody here has; it is left out", member.name);
                self.pass_on(from, text);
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
        let member = &mut self.members[from as usize];
        (member.inbox.held, member.inbox.gave_up) = (None, None);
        member.inbox.urgent = member.inbox.urgent.saturating_sub(1);
        let due = member.inbox.early.iter().take_while(|tell| !member.is_early(tell)).count();
        let Inbox { messages, early, .. } = &mut member.inbox;
        early.drain(..due).rev().for_each(|tell| messages.push_front(tell));
        true
    }

    /// A kingdom pays for the state that its authors send, and a member for all else that it does.
    #[inline]
    fn account_for(&self, from: u32, message: &Message) -> Account {
        let member = &self.members[from as usize];
        let kingdom = match message {
            Message::Input(_) | Message::Tell { .. } => None,
            _ => self.kingdom_of(message),
        };
        let theirs = kingdom.filter(|&at| !self.kingdoms[at].is_home && self.is_entrusted(member.id, at));
        theirs.map_or(member.memory, |at| self.kingdoms[at].quota.memory)
    }

    /// Tells the user what a member has said, or caused, unless that says too much.
    fn pass_on(&mut self, from: u32, text: String) {
        if self.may_speak(from, &text) {
            self.out.notice(text);
        }
    }

    /// Holds a state of the copy `tag` that answers an input which has not been dealt with here.
    pub(crate) fn await_inputs(&mut self, owner: u32, tag: u32, taken: &[Entry]) -> Result<(), Hold> {
        let (shared, member) = (&self.frames[tag], &self.members[owner as usize]);
        if member.is_arriving {
            return Ok(());
        }
        // For a while, senders may not know that the frame is held here, or who owns it.
        let is_impatient = member.inbox.gave_up(Hold::Input)
            || shared.is_orphan
            || self.clock.uptime() < shared.gained + WAIT_FOR_INPUT / 2;
        for &(session, number) in
            taken.iter().filter(|&&(session, number)| shared.taken.get(session) < number)
        {
            let mut senders = (0..).zip(&mut self.members);
            if let Some((at, member)) = senders.find(|(_, it)| it.session == session && it.present)
                && at != owner
                && number > member.inputs.max(member.overtaken)
            {
                member.overtaken = if is_impatient { number } else { return Err(Hold::Input) };
            }
        }
        Ok(())
    }

    /// Does nothing if it must wait.
    fn dispatch(&mut self, vm: &mut Vm, from: u32, message: &Message) -> Result<(), Hold> {
        let copy = |frame| self.frames.find(frame).filter(|&tag| self.frames[tag].is_copy());
        match *message {
            Message::Welcome { inputs } => self.take_welcome(vm, from, inputs),
            Message::Wish(ref wish) => self.take_wish(from, wish),
            Message::Served { serial } => self.take_served(vm, from, serial),
            Message::Pause => self.send_to(from, &Message::Resume),
            Message::Resume => self.resume_snapshot(from),

            Message::Code { .. } | Message::WantCode { .. } | Message::CodeSent { .. } => {}
            Message::Charter(ref charter) => _ = self.take_charter(vm, from, charter),
            Message::Global { kingdom, edition, ref name, serial, ref value } => {
                self.take_global(vm, from, (kingdom, edition), name, serial, value)?
            }

            Message::Input(ref input) => self.deliver(vm, from, input)?,
            Message::Answer { frame, epoch, place, taken, has_gap } => {
                self.take_answer(vm, from, frame, (epoch, place), (taken, has_gap))
            }
            Message::Nudge { frame, last } => self.take_nudge(from, frame, last),
            Message::Withdrawn { frame, last } => {
                if let Some(tag) = copy(frame) {
                    self.withdraw(vm, tag, |input| input.from == from && input.number <= last);
                }
            }
            Message::Tell { frame, sender, voice, ref method, ref args, is_cast, .. } => {
                self.told(vm, from, (frame, is_cast), (sender, voice), method, args)?
            }
            Message::Failed { ref text } => {
                let text = &text[..text.floor_char_boundary(MAX_FAILURE)];
                self.pass_on(from, format!("at {}: {text}", self.members[from as usize].name))
            }

            Message::Whole(ref whole) => self.take_whole(vm, from, whole)?,
            Message::Glimpse(ref delta) => self.take_delta(vm, from, delta, false)?,
            Message::Glimpses(ref deltas) => self.take_glimpses(vm, from, deltas)?,
            Message::Begin => self.begin_taking_convoy(from)?,
            Message::End => self.end_taking_convoy(from),
            Message::Commit(ref delta) => self.take_delta(vm, from, delta, true)?,
            Message::Check { frame, check } => {
                if let Some(tag) = copy(frame).filter(|&tag| self.frames[tag].owner == from) {
                    self.compare_replica(tag, check, true);
                }
            }
            Message::Want { frame } => self.take_want(from, frame),
            Message::Lapse { ref frames } => self.take_lapse(vm, from, frames),
            Message::Destroyed { grave, ref taken } => self.take_destroyed(vm, from, grave, taken)?,

            Message::Lost { peer, heard } => self.take_lost(from, peer, heard),
            Message::Seek { owner, ref frames, serial } => self.take_seek(vm, from, owner, frames, serial),
            Message::Passed { ref frames, to, serial } => self.take_passed(vm, from, frames, to, serial),
            Message::Hand { ref whole, terms } => self.take_hand(vm, from, whole, terms)?,
            Message::Holding { ref frames } => self.take_holding(vm, from, frames),
            Message::Overruled { frame, ref name, kept } => {
                self.take_overruled(frame, &name[..name.floor_char_boundary(MAX_NAME)], kept)
            }

            Message::Binding { kingdom, ref name, binding } => {
                self.take_binding(from, kingdom, name, binding)
            }
            Message::WantFile { kingdom, ref name } => self.take_want_file(from, kingdom, name),
            Message::NoFile { kingdom, ref name, ref why } => self.take_no_file(from, kingdom, name, why),
            Message::Stock { ref marks } => self.take_stock(from, marks),
            Message::WantBytes { file, start, end } => self.take_want_bytes(from, file, start, end),
            Message::Bytes { file, start, ref bytes } => self.take_bytes(from, file, start, bytes),
            Message::NoBytes { file } => self.take_no_bytes(from, file),

            Message::WantAll if self.out.is_overflowing() => {}
            Message::WantAll => {
                self.introduce_kingdoms(vm, from);
                self.restart_snapshot(from);
            }
            Message::Amend { kingdom, ref line } => self.take_amendment(vm, from, kingdom, line),

            Message::Post { ref message } => self.take_post(vm, from, message)?,
            Message::Stream(ref stream) => self.take_stream(vm, from, stream),

            Message::Load { kingdom, load, ref marks } => self.take_load(from, kingdom, load, marks),
            Message::Borders { kingdom, ref borders } => self.take_borders(from, kingdom, borders),
            Message::Voice { frame, serial, ref packet } => self.take_voice(from, frame, serial, packet),
        }
        Ok(())
    }
}
