//! Private runs on other peers: on one by `tell`, and on the members of a `Group` by `.`.

use goal_lang::{Call, Error, Flow, Frame, Result, Space, Symbol, TaskId, Value, Vm};
use goal_low::{Datum, FrameId, PeerId};
use orbi_proc::{MAX_UNRELIABLE, Priority, Quality, Route};

use crate::builtins::Body::{Gives, Steers};
use crate::builtins::Builtins;
use crate::frames::News;
use crate::inbox::Hold;
use crate::members::ME;
use crate::run::{Kind, Run};
use crate::trust::Voice;
use crate::view::Topic;
use crate::wire::{Message, hash, mix};
use crate::world::World;

#[rustfmt::skip]
pub(crate) const BUILTINS: Builtins = &[
    ("People", "tell(peer, frame, method, args?)", "Runs a method privately, on that peer alone.", Steers(|world, call| world.tell(call, call.space()))),
    ("", "_tell(peer, frame, method, args)", "", Steers(|world, call| world.tell(call, Space::LIBRARY))),
    ("", "_belong(group, is-member)", "", Gives(|world, call| {
        let tag = group(world, call)?;
        if world.run.has_voice() && !world.run.is_replay {
            world.wish(Topic::Group(world.frames[tag].id), call.arg(1).is_true());
            // Before anything else that this turn sends, so that an answer to that reaches it.
            world.announce_wishes();
        }
        Ok(Value::NIL)
    })),
    ("", "_members(group)", "", Gives(|world, call| {
        let id = world.frames[group(world, call)?].id;
        Ok(world.members_of(id).map(|at| world.members[at as usize].frame).collect())
    })),
];

fn group(world: &World, call: &Call<'_>) -> Result<u32> {
    let frame = call.frame(0)?;
    call.vm.living(frame)?;
    world.held(call.vm, call.arg(0)).ok_or_else(|| {
        Error::new(format!("{} is not shared, so it can have no members", call.vm.describe(frame)))
            .with_hint("make a group with `spawn` or `object`, outside a private run")
    })
}

impl World {
    /// `tell(peer, frame, method, args)`, which reaches the private methods of `space`.
    fn tell(&mut self, call: &mut Call<'_>, space: Space) -> Result<Flow> {
        let peer = call
            .arg(0)
            .as_frame()
            .and_then(|frame| self.members.iter().position(|member| member.frame == frame));
        let peer = peer.ok_or_else(|| call.refuse(0, "a peer"))? as u32;
        let (frame, method) = (call.frame(1)?, call.symbol(2)?);
        let args =
            if call.has(3) { call.list(3).map(|_| call.arg(3).clone())? } else { Value::from_iter([0.0; 0]) };
        call.vm.check_send(frame, method, args.as_list().map_or(0, <[Value]>::len), Some(space))?;
        let run = Run { kind: Kind::Private, ..self.nested_run()? };
        if !self.run.has_voice() {
            return Ok(Flow::Return(Value::NIL));
        } else if peer == ME {
            let run = if self.is_open_to_all(method) { Run { sender: ME, ..run } } else { run };
            let id = start_private(call.vm, frame, method, &args)?;
            return Ok(self.run_first(call, id, run));
        } else if !self.members[peer as usize].present {
            return Err(Error::new(format!("{} has left", self.members[peer as usize].name)));
        }
        let vm = &mut *call.vm;
        self.measure(vm, &frame.into()).map_err(|why| why.in_send(vm, method))?;
        let size = self.measure(vm, &args).map_err(|why| why.in_send(vm, method))?;
        self.charge_send(size)?;
        self.witness(self.run.sender, peer);
        self.check_backlog(Priority::Normal)?;
        if let Some(tag) = vm.tag(frame) {
            self.place_beside(tag);
            self.flush(vm, News::Commit);
            self.hasten(vm, peer, tag);
            self.send_to(peer, &self.tell_message(vm, tag, method, &args, None));
        }
        Ok(Flow::Return(Value::NIL))
    }

    fn tell_message(
        &self,
        vm: &Vm,
        tag: u32,
        method: Symbol,
        args: &Value,
        cast: Option<Priority>,
    ) -> Message {
        Message::Tell {
            frame: self.frames[tag].id,
            sender: self.sender_id(self.run.sender),
            voice: self.voice_toward(vm, tag),
            method: vm.symbol_name(method).into(),
            args: self.pack(vm, args),
            is_cast: cast.is_some(),
            is_urgent: cast == Some(Priority::Urgent),
        }
    }

    /// The members of a group that are present, in order.
    pub(crate) fn members_of(&self, group: FrameId) -> impl Iterator<Item = u32> {
        let members = [ME].into_iter().chain(self.others());
        members.filter(move |&at| self.members[at as usize].interest.has(Topic::Group(group)))
    }

    pub(crate) fn leave_group(&mut self, group: FrameId) {
        self.wish(Topic::Group(group), false);
    }

    /// `. group <- method(args)`.
    pub(crate) fn cast(
        &mut self,
        call: &mut Call<'_>,
        tag: u32,
        method: Symbol,
        args: &Value,
        run: Run,
    ) -> Result<Flow> {
        let (vm, frame, id) = (&mut *call.vm, self.frames[tag].frame, self.frames[tag].id);
        vm.living(frame)?;
        let (quality, priority) = service(vm, frame, mix(id.0, hash(vm.symbol_name(method).as_bytes())))?;
        let size = self.measure(vm, args).map_err(|why| why.in_send(vm, method))?;
        self.charge_send(size)?;
        self.check_backlog(priority)?;
        let members: Vec<_> = self.members_of(id).collect();
        let (is_member, others) = members.split_at(usize::from(members.first() == Some(&ME)));
        vm.charge(50 + self.members.len());
        let message = self.tell_message(vm, tag, method, args, Some(priority));
        let is_small = matches!(quality, Quality::Unreliable | Quality::Latest(_));
        if is_small && crate::wire::encode(&message).len() + crate::wire::HEADER > MAX_UNRELIABLE {
            let (method, group) = (vm.symbol_name(method), vm.describe(frame));
            return Err(Error::new(format!(
                "`{method}` is too large for {group}, whose sends must fit {MAX_UNRELIABLE} bytes"
            ))
            .with_hint("a \"reliable\" or \"ordered\" group takes 16 MiB"));
        }
        if let Some(to) = self.audience_of(others) {
            if (quality, priority) == (Quality::Ordered, Priority::Normal) {
                self.place_beside(tag);
                self.flush(vm, News::Commit);
            }
            self.post(Route { to, quality, priority }, &message);
        }
        if is_member.is_empty() {
            return Ok(Flow::Return(Value::NIL));
        }
        let id = start_private(vm, frame, method, args)?;
        Ok(self.run_first(call, id, Run { kind: Kind::Private, ..run }))
    }

    pub(crate) fn told(
        &mut self,
        vm: &mut Vm,
        from: u32,
        (frame, is_cast): (FrameId, bool),
        (sender, voice): (Option<PeerId>, Voice),
        method: &str,
        args: &Datum,
    ) -> std::result::Result<(), Hold> {
        if is_cast && !self.members[ME as usize].interest.has(Topic::Group(frame)) || self.is_muted(from) {
            return Ok(());
        }
        let args = self.unpack(vm, from, args)?;
        let Some(tag) = self.frames.held(frame) else {
            let text = format!("`{method}` failed: it was told to a frame that is not held there");
            self.send_to(from, &Message::Failed { text });
            return Ok(());
        };
        let (frame, method) = (self.frames[tag].frame, vm.symbol(method));
        if self.is_open_to_all(method) && !self.may_speak(from, "") {
            return Ok(());
        }
        let (sender, voice) = self.judge_sender(from, (self.member_of(sender), voice), (tag, Some(method)));
        if let Err(error) = self.check_message(vm, [from, sender], tag, Some(method)) {
            self.send_to(from, &Message::Failed { text: error.render(false) });
            return Ok(());
        }
        let run = Run {
            sender,
            is_hearsay: voice != Voice::Own,
            is_request: !is_cast && (!self.is_master(from, tag) || voice == Voice::Stranger),
            told: Some(method),
            ..self.run_for(tag, Kind::Private)
        };
        self.trace_send(vm, run, "@ ", frame, method, args.as_list().unwrap_or_default());
        self.run_now(vm, run, |vm| start_private(vm, frame, method, &args).map(Some));
        Ok(())
    }
}

/// What a group's slots ask of the network. Of the sends with one `key`, a "latest" group keeps the last.
fn service(vm: &Vm, group: Frame, key: u64) -> Result<(Quality, Priority)> {
    fn choose<T: Copy>(vm: &Vm, group: Frame, slot: &str, choices: &[(&str, T)]) -> Result<T> {
        let at = vm.known_symbol(slot).and_then(|name| vm.frame_layout(group).slot(name));
        let value = at.map_or(Value::NIL, |at| vm.slots(group)[at].clone());
        let chosen = choices.iter().find(|choice| value.as_text() == Some(choice.0));
        chosen.map(|choice| choice.1).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|choice| format!("{:?}", choice.0)).collect();
            Error::new(format!("the `{slot}` of {} is {}", vm.describe(group), vm.brief(&value)))
                .with_hint(format!("it must be one of {}", names.join(", ")))
        })
    }
    let qualities = [
        ("unreliable", Quality::Unreliable),
        ("latest", Quality::Latest(key)),
        ("reliable", Quality::Reliable),
        ("ordered", Quality::Ordered),
    ];
    let priorities = [("bulk", Priority::Bulk), ("normal", Priority::Normal), ("urgent", Priority::Urgent)];
    Ok((choose(vm, group, "quality", &qualities)?, choose(vm, group, "priority", &priorities)?))
}

/// Of an event's handlers, the private ones take it if there are any.
pub(crate) fn start_private(vm: &mut Vm, frame: Frame, method: Symbol, args: &Value) -> Result<TaskId> {
    let private = vm.frame_layout(frame).handles(method, true).then_some(true);
    vm.start_send(frame, method, args.as_list().unwrap_or_default(), private)
}
