//! Inputs, which are `.` sends, forwarded writes and claims: numbered, sent to all who hold the frame,
//! predicted on copies, and taken once by the owner.

use std::num::NonZeroU32;

use goal_lang::{Call, Change, Error, Flow, Frame, OrderedSet, Result, Symbol, TaskId, Value, Vm};
use goal_low::{PeerId, Reach};
use orbi_proc::Priority;

use crate::clock::Time;
use crate::forward::Forwarded;
use crate::frames::{News, Standing};
use crate::history::Ledger;
use crate::inbox::Hold;
use crate::limits::{GIVE_UP, MAX_CAUSES, MAX_SEND_DEPTH, NET_BACKLOG, TURN_COST, UNANSWERED};
use crate::members::{ME, Member};
use crate::run::{Kind, Run};
use crate::schedule::{Pause, Role};
use crate::tell::start_private;
use crate::trust::Voice;
use crate::wire::{self, Act, Message, mix};
use crate::world::World;

/// An input, as this peer's machine can run it.
#[derive(Clone)]
pub(crate) struct Pending {
    /// The member that sent it, its session, and its number there.
    pub(crate) from: u32,
    pub(crate) session: u64,
    pub(crate) number: u64,
    pub(crate) previous: u64,
    pub(crate) sender: u32,
    pub(crate) time: Time,
    voice: Voice,
    cause: Option<u64>,
    by_hand: bool,
    pub(crate) deed: Deed,
}

#[derive(Clone)]
pub(crate) enum Deed {
    /// With the list of its arguments.
    Send(Symbol, Value),
    Write(Box<Forwarded>),
    Claim,
}

/// The inputs whose predictions have shown their effects and been taken back. Two generations, of which the
/// older is dropped whole.
#[derive(Default)]
pub(crate) struct Shown {
    generations: [OrderedSet<(u64, u64)>; 2],
    /// The uptime at which the newer began.
    since: Time,
}

impl Shown {
    fn has(&self, input: &Pending) -> bool {
        self.generations.iter().any(|generation| generation.contains(&(input.session, input.number)))
    }

    pub(crate) fn add(&mut self, input: &Pending) {
        if self.generations[0].len() == UNANSWERED[1] {
            self.generations[1] = std::mem::take(&mut self.generations[0]);
        }
        self.generations[0].insert((input.session, input.number));
    }

    /// Forgets those whose senders have had an answer by now, or have given up.
    pub(crate) fn age(&mut self, uptime: Time) {
        if self.since + 2 * GIVE_UP < uptime {
            (self.generations[1], self.since) = (std::mem::take(&mut self.generations[0]), uptime);
        }
    }
}

impl Pending {
    pub(crate) fn is_in(&self, taken: &Ledger) -> bool {
        self.number <= taken.get(self.session)
    }
}

impl Deed {
    pub(crate) fn method(&self) -> Option<Symbol> {
        if let Self::Send(method, _) = self { Some(*method) } else { None }
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        let (parts, path) = match self {
            Self::Send(_, args) => ([Some(args), None], &[][..]),
            Self::Write(write) => match &write.change {
                Change::Insert(a, b) => ([Some(a), Some(b)], &write.path[..]),
                Change::Set(a) | Change::Push(a) | Change::Remove(a) => ([Some(a), None], &write.path[..]),
                Change::Pop => ([None, None], &write.path[..]),
            },
            Self::Claim => ([None, None], &[][..]),
        };
        parts.into_iter().flatten().chain(path)
    }
}

impl World {
    /// `. frame <- method(args)`.
    pub(crate) fn broadcast(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let (frame, method, args) = self.message(call)?;
        let vm = &mut *call.vm;
        if self.run.is_dry {
            return Ok(self.show_dry_send(vm, Reach::Broadcast, frame, method, &args));
        }
        let nested = self.nested_run()?;
        let Some(tag) = vm.tag(frame).filter(|&tag| self.frames[tag].standing != Standing::Private) else {
            // Nobody else has this frame, so there is only the run here.
            let id = vm.start_send(frame, method, args.as_list().unwrap_or_default(), Some(false))?;
            return Ok(if self.run.is_replay {
                self.abandon(vm, id)
            } else {
                self.run_first(call, id, nested)
            });
        };
        if !self.run.has_voice() {
            return Ok(Flow::Return(Value::NIL));
        }
        let is_secret = self.is_secret_send(vm, tag, method)?;
        if vm.inherits(vm.declared_class(frame), self.prelude.group) {
            return self.cast(call, tag, method, &args, nested);
        }
        self.check_reachable(vm, tag)?;
        self.mind_variations(vm, frame);
        let size = self.measure(vm, &args).map_err(|why| why.in_send(vm, method))?;
        self.charge_send(size)?;
        let is_here =
            self.frames[tag].standing == Standing::Held && (!is_secret || self.frames[tag].is_mine());
        let started = is_here.then(|| self.start_input(vm, frame, method, &args)).transpose()?;
        let pending = self.issue(vm, tag, Deed::Send(method, args), self.run.input.map(|_| nested.seed));
        let Some(id) = started else { return Ok(Flow::Return(Value::NIL)) };
        let Run { depth, recurs, is_walk, builder, .. } = nested;
        let run = Run { depth, recurs, is_walk, builder, ..self.input_run(tag, &pending) };
        Ok(if self.admit(vm, tag, pending) { self.run_first(call, id, run) } else { self.abandon(vm, id) })
    }

    /// `@ frame <- method(args)`. Of an event's handlers, the private ones take it if there are any.
    pub(crate) fn send_local(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let (frame, method, args) = self.message(call)?;
        if self.run.is_dry {
            return Ok(self.show_dry_send(call.vm, Reach::Local, frame, method, &args));
        }
        let run = Run { kind: Kind::Private, ..self.nested_run()? };
        self.trace_send(call.vm, run, "@ ", frame, method, args.as_list().unwrap_or_default());
        let id = start_private(call.vm, frame, method, &args)?;
        Ok(if self.run.is_replay { self.abandon(call.vm, id) } else { self.run_first(call, id, run) })
    }

    fn message(&self, call: &mut Call<'_>) -> Result<(Frame, Symbol, Value)> {
        let method = call.symbol(1)?;
        let Some(frame) = call.arg(0).as_frame() else {
            let error = Error::new(format!("cannot send `{}` to {}", call.text(1)?, call.arg(0).a_type()));
            return Err(error.with_hint("`.` and `@` send to a frame"));
        };
        call.vm.check_send(frame, method, call.list(2)?.len(), Some(call.space()))?;
        Ok((frame, method, call.arg(2).clone()))
    }

    pub(crate) fn nested_run(&mut self) -> Result<Run> {
        if self.run.depth == MAX_SEND_DEPTH {
            return Err(Error::new(format!("`.` and `@` sends are nested more than {MAX_SEND_DEPTH} deep"))
                .with_hint("do two methods send to each other without end?"));
        }
        Ok(Run { depth: self.run.depth + 1, ..self.run.child() })
    }

    /// Pauses the caller for the first turn of the task `id`.
    pub(crate) fn run_first(&mut self, call: &mut Call<'_>, id: TaskId, run: Run) -> Flow {
        call.vm.set_origin(id, call.place());
        self.tasks.pause = Pause::For(self.tasks.add(call.vm, id, run, Role::Plain));
        Flow::Pause
    }

    fn abandon(&self, vm: &mut Vm, id: TaskId) -> Flow {
        vm.kill(id);
        Flow::Return(Value::NIL)
    }

    pub(crate) fn sender_id(&self, sender: u32) -> Option<PeerId> {
        (sender != ME).then(|| self.members[sender as usize].id)
    }

    pub(crate) fn check_backlog(&mut self, priority: Priority) -> Result<()> {
        let backlog = self.out.backlog(priority);
        self.tasks.flooding |= backlog > NET_BACKLOG[0];
        if backlog > NET_BACKLOG[1] {
            return Err(Error::new(format!(
                "not sent: {} MiB already wait for the network",
                NET_BACKLOG[1] >> 20
            )));
        }
        Ok(())
    }

    /// Numbers an input of this peer's, and sends it after the writes that came before it.
    pub(crate) fn issue(&mut self, vm: &mut Vm, tag: u32, deed: Deed, cause: Option<u64>) -> Pending {
        let (previous, method) = (self.last_sent(tag), deed.method());
        let (sender, voice) =
            self.judge_sender(ME, (Some(self.run.sender), self.voice_toward(vm, tag)), (tag, method));
        let me = &mut self.members[ME as usize];
        me.inputs += 1;
        let Run { time, by_hand, .. } = self.run;
        let pending = Pending {
            from: ME,
            session: me.session,
            number: me.inputs,
            previous,
            sender,
            time,
            voice,
            cause,
            by_hand,
            deed,
        };
        if self.audience > 0 {
            vm.charge(TURN_COST as usize);
            self.place_beside(tag);
            self.flush(vm, News::Commit);
            if let Some(audience) = self.audience_for(tag) {
                let mut message = self.input_message(vm, tag, &pending);
                if method.is_some_and(|method| self.is_secret_send(vm, tag, method).unwrap_or(true)) {
                    let owner = self.frames[tag].owner;
                    (owner != ME).then(|| self.send_to(owner, &message));
                    // The holders would wait for it when the owner answers.
                    let Message::Input(input) = &mut message else { unreachable!("it has just been made") };
                    input.act = Act::Hidden;
                }
                self.send_on(Some(audience), &message);
            }
        }
        if !self.frames[tag].is_mine() {
            self.begin_errand(tag, pending.clone());
        }
        pending
    }

    pub(crate) fn input_message(&self, vm: &Vm, tag: u32, input: &Pending) -> Message {
        let act = match &input.deed {
            Deed::Send(method, args) => {
                Act::Send { method: vm.symbol_name(*method).into(), args: self.pack(vm, args) }
            }
            Deed::Write(write) => self.pack_write(vm, write),
            Deed::Claim => Act::Claim,
        };
        let Pending { number, previous, time, voice, cause, by_hand, .. } = *input;
        let (frame, sender) = (self.frames[tag].id, self.sender_id(input.sender));
        Message::Input(wire::Input { frame, number, previous, time, sender, voice, cause, by_hand, act })
    }

    pub(crate) fn input_run(&self, tag: u32, input: &Pending) -> Run {
        let shared = &self.frames[tag];
        Run {
            kind: if shared.owner == ME { Kind::Authority } else { Kind::Prediction },
            subject: Some(tag),
            version: shared.version as u32,
            sender: input.sender,
            is_request: !self.is_master(input.from, tag) || input.voice == Voice::Stranger,
            is_hearsay: input.voice != Voice::Own,
            input: if let Deed::Send(method, _) = input.deed {
                Some((NonZeroU32::new(input.number as u32).unwrap_or(NonZeroU32::MIN), method))
            } else {
                None
            },
            kingdom: shared.kingdom,
            time: input.time,
            seed: input.cause.unwrap_or_else(|| mix(input.session, input.number)),

            by_hand: input.by_hand,
            is_foreseen: matches!(input.deed, Deed::Send(..)),
            ..Run::default()
        }
    }

    /// The owner notes that it has taken an input; a copy keeps it until then. False if it is not to run.
    pub(crate) fn admit(&mut self, vm: &Vm, tag: u32, input: Pending) -> bool {
        if let Deed::Send(method, args) = &input.deed
            && !self.traces.is_empty()
        {
            let run = Run { sender: input.sender, ..Run::default() };
            self.trace_send(
                vm,
                run,
                ". ",
                self.frames[tag].frame,
                *method,
                args.as_list().unwrap_or_default(),
            );
        }
        // The send that led to this one may have been run twice, by two owners.
        let is_new = input.cause.is_none_or(|cause| self.frames[tag].causes.get(cause) == 0);
        if let (Deed::Send(method, args), true) = (&input.deed, is_new && !self.shown.has(&input)) {
            self.log_send(vm, tag, input.sender, *method, args);
        }
        if !self.frames[tag].is_mine() {
            return is_new && self.foresee(vm, tag, input);
        }
        if !self.runs_ahead(tag, &input) {
            self.frames[tag].taken.absorb(&[(input.session, input.number)]);
        }
        let shared = &mut self.frames[tag];
        if let Some(cause) = input.cause.filter(|_| is_new) {
            shared.causes.set(cause, 1);
            shared.causes.truncate(MAX_CAUSES);
        }
        self.prune_taken(tag);
        self.have_news(tag, News::Commit);
        self.touch(tag);
        is_new
    }

    /// Another peer's input: the owner's run, or a copy's prediction.
    pub(crate) fn deliver(
        &mut self,
        vm: &mut Vm,
        from: u32,
        input: &wire::Input,
    ) -> std::result::Result<(), Hold> {
        let Member { session, overtaken, inputs, .. } = self.members[from as usize];
        let wire::Input { number, previous, cause, by_hand, .. } = *input;
        // What is sent again is for the owner alone.
        let is_news = number > inputs && matches!(input.act, Act::Send { .. });
        let is_taken = |tag: u32| number <= self.frames[tag].taken.get(session);
        let is_late = |tag| is_news && is_taken(tag) && number <= overtaken;
        let is_due = |&tag: &u32| self.frames[tag].is_mine() || is_news && !is_taken(tag) || is_late(tag);
        let is_due = |tag: &u32| is_due(tag) && !matches!(input.act, Act::Hidden);
        if let Some((tag, is_late)) =
            self.frames.held(input.frame).filter(is_due).map(|tag| (tag, is_late(tag)))
        {
            let deed = match &input.act {
                Act::Send { method, args } => Deed::Send(vm.symbol(method), self.unpack(vm, from, args)?),
                Act::Write { slot, seen, path, change } => {
                    self.unpack_write(vm, from, (slot, *seen), path, change)?
                }
                Act::Claim | Act::Hidden => Deed::Claim,
            };
            let (sender, voice) =
                self.judge_sender(from, (self.member_of(input.sender), input.voice), (tag, deed.method()));
            let time = input.time.min(self.clock.now);
            let pending =
                Pending { from, session, number, previous, sender, time, voice, cause, by_hand, deed };
            if self.frames[tag].is_mine() && !is_late {
                if is_news && previous > self.frames[tag].taken.get(session) {
                    // It must come again, perhaps to another owner, and copies show it now.
                    self.shown.add(&pending);
                    self.predict(vm, tag, pending.clone(), true);
                }
                self.take_input(vm, tag, pending);
            } else {
                self.predict(vm, tag, pending, is_late);
            }
        }
        self.members[from as usize].inputs = inputs.max(number);
        Ok(())
    }

    /// With `is_idle` it has no subject, so it writes nothing and only its effects show.
    fn predict(&mut self, vm: &mut Vm, tag: u32, input: Pending, is_idle: bool) {
        let Deed::Send(method, args) = input.deed.clone() else { return };
        let (frame, subject) = (self.frames[tag].frame, (!is_idle).then_some(tag));
        if self.check_input(vm, tag, &input).is_err()
            || vm.frame_layout(frame).method(method).is_some_and(|it| it.is_secret)
        {
            return;
        }
        let run = Run { kind: Kind::Prediction, subject, ..self.input_run(tag, &input) };
        if is_idle || self.admit(vm, tag, input) {
            let started = self.start_input(vm, frame, method, &args).map(Some);
            self.run_now(vm, run, |_| started);
        }
    }

    /// Runs another's input to a frame of this peer's, if it is that sender's next.
    pub(crate) fn take_input(&mut self, vm: &mut Vm, tag: u32, input: Pending) {
        let taken = self.frames[tag].taken.get(input.session);
        let has_gap = input.previous > taken;
        if has_gap || self.holders(tag).binary_search(&input.from).is_err() {
            self.owe_answer(input.from, tag, has_gap);
        }
        if !has_gap && input.number > taken {
            self.run_input(vm, tag, input);
        }
    }

    /// The one run of an input that counts.
    pub(crate) fn run_input(&mut self, vm: &mut Vm, tag: u32, input: Pending) {
        let (frame, from) = (self.frames[tag].frame, input.from);
        let is_muted = self.shown.has(&input);
        let (run, deed) = (Run { is_muted, ..self.input_run(tag, &input) }, input.deed.clone());
        let allowed = self.check_input(vm, tag, &input);
        if !self.admit(vm, tag, input) {
            return;
        } else if let Err(error) = allowed {
            return self.send_to(from, &Message::Failed { text: error.render(false) });
        }
        let started = match deed {
            Deed::Send(method, args) => self.start_input(vm, frame, method, &args).map(Some),
            Deed::Write(write) => {
                self.run = run;
                self.accept_write(vm, from, tag, *write)
            }
            Deed::Claim => return self.grant_claim(vm, from, tag),
        };
        self.run_now(vm, run, |_| started);
    }
}
