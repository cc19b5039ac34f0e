//! Inputs, which are `.` sends and forwarded writes: numbered, multicast, predicted on copies, and taken once by the owner.

use goal_lang::{Call, Change, Error, Flow, Frame, Result, Symbol, TaskId, Value, Vm};
use goal_low::{Datum, PeerId};

use crate::clock::Time;
use crate::frames::{News, Standing};
use crate::inbox::Hold;
use crate::limits::{MAX_SEND_DEPTH, NET_BACKLOG, TURN_COST, UNANSWERED};
use crate::members::{ME, Member};
use crate::run::{Kind, Run};
use crate::schedule::{Pause, Role};
use crate::wire::{self, Act, Message, mix};
use crate::world::World;

/// An input, as this peer's machine can run it.
pub(crate) struct Pending {
    /// The member that sent it, its session, and its number there.
    pub(crate) from: u32,
    pub(crate) session: u64,
    pub(crate) number: u64,
    pub(crate) sender: u32,
    pub(crate) time: Time,
    pub(crate) deed: Deed,
}

pub(crate) enum Deed {
    /// With the list of its arguments.
    Send(Symbol, Value),
    Write(Symbol, Vec<Value>, Change),
}

impl World {
    /// `. frame <- method(args)`.
    pub(crate) fn broadcast(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let (frame, method, args) = self.message(call)?;
        let vm = &mut *call.vm;
        let mut run = self.nested_run()?;
        let Some(tag) = vm.tag(frame).filter(|&tag| self.frames[tag].standing != Standing::Private) else {
            // Nobody else has this frame, so there is only the run here.
            let id = vm.start_send(frame, method, args.as_list().unwrap_or_default(), Some(false))?;
            return Ok(if self.run.is_replay { self.abandon(vm, id) } else { self.run_first(call, id, run) });
        };
        if !self.run.has_voice() {
            return Ok(Flow::Return(Value::NIL));
        }
        self.check_reachable(vm, tag)?;
        self.mind_variations(vm, frame);
        self.measure(vm, &args).map_err(|why| why.in_send(vm, method))?;
        let id = self.start_input(vm, frame, method, &args)?;
        let act = (self.audience > 0)
            .then(|| Act::Send { method: vm.symbol_name(method).into(), args: self.pack(vm, &args) });
        let pending = self.issue(vm, tag, act, Deed::Send(method, args));
        run = Run {
            depth: run.depth,
            recurs: run.recurs,
            is_walk: run.is_walk,
            ..self.input_run(tag, &pending)
        };
        self.record(tag, pending);
        Ok(self.run_first(call, id, run))
    }

    /// `@ frame <- method(args)`. Of an event's handlers, the private ones take it if there are any.
    pub(crate) fn send_local(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let (frame, method, args) = self.message(call)?;
        let run = Run { kind: Kind::Private, ..self.nested_run()? };
        let id = start_private(call.vm, frame, method, &args)?;
        Ok(if self.run.is_replay { self.abandon(call.vm, id) } else { self.run_first(call, id, run) })
    }

    /// `tell(peer, frame, method, args)`.
    pub(crate) fn tell(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let peer = call
            .arg(0)
            .as_frame()
            .and_then(|frame| self.members.iter().position(|member| member.frame == frame));
        let peer = peer.ok_or_else(|| call.refuse(0, "a peer"))? as u32;
        let (frame, method) = (call.frame(1)?, call.symbol(2)?);
        let args =
            if call.has(3) { call.list(3).map(|_| call.arg(3).clone())? } else { Value::from_iter([0.0; 0]) };
        call.vm.check_send(frame, method, args.as_list().map_or(0, <[Value]>::len), Some(call.space()))?;
        let run = Run { kind: Kind::Private, ..self.nested_run()? };
        if !self.run.has_voice() {
            return Ok(Flow::Return(Value::NIL));
        } else if peer == ME {
            let id = start_private(call.vm, frame, method, &args)?;
            return Ok(self.run_first(call, id, run));
        } else if !self.members[peer as usize].present {
            return Err(Error::new(format!("{} has left", self.members[peer as usize].name)));
        }
        let vm = &mut *call.vm;
        for value in [&frame.into(), &args] {
            self.measure(vm, value).map_err(|why| why.in_send(vm, method))?;
        }
        self.check_backlog()?;
        if let Some(tag) = vm.tag(frame) {
            self.flush(vm, News::Commit);
            let (frame, sender, method) =
                (self.frames[tag].id, self.chain_sender(), vm.symbol_name(method).into());
            self.members[ME as usize].inputs += 1;
            let number = self.members[ME as usize].inputs;
            self.send_all(&Message::Mark { number });
            self.send_to(peer, &Message::Tell { number, frame, sender, method, args: self.pack(vm, &args) });
        }
        Ok(Flow::Return(Value::NIL))
    }

    pub(crate) fn told(
        &mut self,
        vm: &mut Vm,
        from: u32,
        frame: goal_low::FrameId,
        sender: Option<PeerId>,
        method: &str,
        args: &Datum,
    ) -> std::result::Result<(), Hold> {
        let args = self.unpack(vm, from, args)?;
        let run =
            |tag| Run { sender: self.member_of(sender).unwrap_or(from), ..self.run_for(tag, Kind::Private) };
        match self.frames.find(frame).filter(|&tag| self.frames[tag].standing == Standing::Held) {
            Some(tag) => {
                let (frame, method) = (self.frames[tag].frame, vm.symbol(method));
                self.run_now(vm, run(tag), |vm| start_private(vm, frame, method, &args).map(Some));
            }
            None => self.send_to(
                from,
                &Message::Failed { text: format!("`{method}` was told to a frame that is not held there") },
            ),
        }
        Ok(())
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

    fn chain_sender(&self) -> Option<PeerId> {
        (self.run.sender != ME).then(|| self.members[self.run.sender as usize].id)
    }

    fn check_backlog(&mut self) -> Result<()> {
        let backlog = self.out.net_backlog();
        self.tasks.flooding |= backlog > NET_BACKLOG[0];
        if backlog > NET_BACKLOG[1] {
            return Err(Error::new(format!(
                "not sent: {} MiB already wait for the network",
                NET_BACKLOG[1] >> 20
            )));
        }
        Ok(())
    }

    pub(crate) fn check_reachable(&mut self, vm: &Vm, tag: u32) -> Result<()> {
        let shared = &self.frames[tag];
        let (owner, unanswered) = (&self.members[shared.owner as usize], shared.unanswered());
        let why = if shared.standing == Standing::Likeness {
            "its owner has not made it yet".into()
        } else if !owner.present {
            format!("its owner, {}, has left", owner.name)
        } else if unanswered > UNANSWERED[1] {
            format!("its owner, {}, has {} sends to answer first", owner.name, UNANSWERED[1])
        } else {
            self.tasks.flooding |= unanswered > UNANSWERED[0];
            return self.check_backlog();
        };
        Err(Error::new(format!("cannot reach {}: {why}", vm.describe(shared.frame))))
    }

    /// Whether a task that was held back must stay so.
    pub(crate) fn is_congested(&self) -> bool {
        let mut overlaid = self.frames.overlaid.iter();
        self.out.is_congested() || overlaid.any(|&tag| self.frames[tag].unanswered() > UNANSWERED[0])
    }

    /// Numbers an input of this peer's, and sends it to all after the writes that came before it.
    pub(crate) fn issue(&mut self, vm: &mut Vm, tag: u32, act: Option<Act>, deed: Deed) -> Pending {
        let me = &mut self.members[ME as usize];
        me.inputs += 1;
        let pending = Pending {
            from: ME,
            session: me.session,
            number: me.inputs,
            sender: self.run.sender,
            time: self.run.time,
            deed,
        };
        if let Some(act) = act {
            vm.charge(TURN_COST as usize);
            self.flush(vm, News::Commit);
            let (frame, sender) = (self.frames[tag].id, self.chain_sender());
            self.send_all(&Message::Input(wire::Input {
                frame,
                number: pending.number,
                time: pending.time,
                sender,
                act,
            }));
        }
        pending
    }

    pub(crate) fn input_run(&self, tag: u32, input: &Pending) -> Run {
        let shared = &self.frames[tag];
        Run {
            kind: if shared.owner == ME { Kind::Authority } else { Kind::Prediction },
            subject: Some(tag),
            version: shared.version,
            sender: input.sender,
            request: match input.deed {
                Deed::Send(method, _) if input.from != shared.owner => Some(method),
                _ => None,
            },
            input: if let Deed::Send(method, _) = input.deed { Some((input.number, method)) } else { None },
            kingdom: shared.kingdom,
            time: input.time,
            seed: mix(input.session, input.number),
            is_foreseen: matches!(input.deed, Deed::Send(..)),
            ..Run::default()
        }
    }

    /// The owner notes that it has taken an input; a copy keeps it until then.
    pub(crate) fn record(&mut self, tag: u32, input: Pending) {
        let shared = &mut self.frames[tag];
        if shared.owner != ME {
            shared.overlay.get_or_insert_default().pending.push_back(input);
            self.frames.overlaid.insert(tag);
            return;
        }
        match shared.taken.iter_mut().find(|taken| taken.0 == input.session) {
            Some(taken) => taken.1 = input.number,
            None => shared.taken.push((input.session, input.number)),
        }
        self.have_news(tag, News::Commit);
    }

    /// Another peer's input: the owner's run, or a copy's prediction.
    pub(crate) fn deliver(
        &mut self,
        vm: &mut Vm,
        from: u32,
        input: &wire::Input,
    ) -> std::result::Result<(), Hold> {
        let Member { session, overtaken, .. } = self.members[from as usize];
        let held = self.frames.find(input.frame).filter(|&tag| self.frames[tag].standing == Standing::Held);
        let is_taken = held.is_some_and(|tag| {
            self.frames[tag].taken.iter().any(|taken| taken.0 == session && taken.1 >= input.number)
        });
        let is_due = |&tag: &u32| !is_taken || input.number <= overtaken && self.frames[tag].owner != ME;
        if let Some(tag) = held.filter(is_due) {
            let deed = self.unpack_deed(vm, from, &input.act)?;
            let sender = self.member_of(input.sender).unwrap_or(from);
            let pending = Pending {
                from,
                session,
                number: input.number,
                sender,
                time: input.time.min(self.clock.now),
                deed,
            };
            let (frame, mut run) = (self.frames[tag].frame, self.input_run(tag, &pending));
            // The copy has its result already. With no subject it writes nothing, and only its effects show.
            run.subject.take_if(|_| is_taken);
            let started = match (&pending.deed, &input.act) {
                (Deed::Send(method, args), _) => self.start_input(vm, frame, *method, args).map(Some),
                (Deed::Write(slot, path, change), &Act::Write { seen, .. })
                    if run.kind == Kind::Authority =>
                {
                    self.run = run;
                    self.accept_write(vm, (from, tag), seen, *slot, path, change.clone())
                }
                _ => Ok(None),
            };
            if !is_taken && (matches!(pending.deed, Deed::Send(..)) || run.kind == Kind::Authority) {
                self.record(tag, pending);
            }
            self.run_now(vm, run, |_| started);
        }
        let member = &mut self.members[from as usize];
        member.inputs = member.inputs.max(input.number);
        Ok(())
    }

    fn unpack_deed(&mut self, vm: &mut Vm, from: u32, act: &Act) -> std::result::Result<Deed, Hold> {
        let mut unpack = |datum| self.unpack(vm, from, datum);
        Ok(match act {
            Act::Send { method, args } => {
                let args = unpack(args)?;
                Deed::Send(vm.symbol(method), args)
            }
            Act::Write { slot, path, change, .. } => {
                let change = match change {
                    wire::Change::Set(value) => Change::Set(unpack(value)?),
                    wire::Change::Push(value) => Change::Push(unpack(value)?),
                    wire::Change::Pop => Change::Pop,
                    wire::Change::Insert(key, value) => Change::Insert(unpack(key)?, unpack(value)?),
                    wire::Change::Remove(key) => Change::Remove(unpack(key)?),
                };
                let path = path.iter().map(unpack).collect::<std::result::Result<_, _>>()?;
                Deed::Write(vm.symbol(slot), path, change)
            }
        })
    }
}

fn start_private(vm: &mut Vm, frame: Frame, method: Symbol, args: &Value) -> Result<TaskId> {
    let private = vm.frame_layout(frame).handles(method, true).then_some(true);
    vm.start_send(frame, method, args.as_list().unwrap_or_default(), private)
}
