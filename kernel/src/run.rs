//! The four kinds of run, and what each may do to a shared frame.

use std::num::NonZeroU32;

use goal_lang::{
    Birth, Call, Change, Class, Error, Flow, Frame, Global, Host, Permit, Reshaped, Result, Space, Symbol,
    Value, Vm, Write,
};
use goal_low::FrameId;

use crate::builtins;
use crate::clock::Time;
use crate::frames::Standing;
use crate::limits::MAX_SHARED;
use crate::members::ME;
use crate::schedule::Role;
use crate::wire::mix;
use crate::world::World;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The one run that counts.
    #[default]
    Authority,
    /// The same code on a copy, ahead of the owner's word. It writes its own frame only.
    Prediction,
    /// A daemon on a copy, fired by the owner's state. It writes nothing shared.
    Echo,
    /// For this peer's eyes: its writes become variations.
    Private,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Run {
    pub(crate) kind: Kind,
    /// The tag of the frame whose behaviour or input this is.
    pub(crate) subject: Option<u32>,
    /// Of a prediction: the version of its subject that it builds on. Every task has a run, so this and `input`
    /// keep only their low bits.
    pub(crate) version: u32,
    /// The member that the chain of sends began on.
    pub(crate) sender: u32,
    /// It is a message that somebody other than the subject's owner or author sent.
    pub(crate) is_request: bool,
    /// Where what the prelude makes for it belongs.
    pub(crate) kingdom: u32,
    /// The kingdom of the innermost code that is not the prelude's, or 0.
    pub(crate) acting: u32,
    /// Of other people's kingdoms whose code has led here, the nearest and the next, or 0.
    pub(crate) strangers: [u32; 2],
    /// The prelude does it by its own authority, whoever has asked.
    pub(crate) is_preludes: bool,
    /// `sender` is on the word of somebody whom the subject's author has not named.
    pub(crate) is_hearsay: bool,
    pub(crate) time: Time,
    /// Every copy that runs the same input or tick has the same seed, and so the same chance.
    pub(crate) seed: u64,
    pub(crate) draws: u32,
    pub(crate) offspring: u32,
    /// A prediction skips `init`, so what is drawn or begotten within one is counted apart. So is all
    /// else that only the owner's run does.
    pub(crate) in_init: bool,
    pub(crate) inward: u32,
    /// How many sends, and how many `task`s, lead here with no wait between.
    pub(crate) depth: u8,
    pub(crate) lineage: u16,
    pub(crate) is_beat: bool,
    /// Copies run this turn too, so they must not be sent a state from the middle of it.
    pub(crate) is_foreseen: bool,
    /// A behaviour led here, so an error will come again.
    pub(crate) recurs: bool,
    /// The number and the method of the send that led here.
    pub(crate) input: Option<(NonZeroU32, Symbol)>,
    /// The method of the `tell` that it is.
    pub(crate) told: Option<Symbol>,
    /// A typed line or a gesture led here, with no wait between but the line's own.
    pub(crate) by_hand: bool,
    /// This peer has shown the turn's output already, when it only predicted it.
    pub(crate) is_muted: bool,
    pub(crate) has_waited: bool,
    /// The user's own walking led here.
    pub(crate) is_walk: bool,
    /// It has run before, and so has no effects.
    pub(crate) is_replay: bool,
    /// It only shows the user what it would send and write.
    pub(crate) is_dry: bool,
    /// The kingdom whose top level led here, or 0. This peer's own come first, so a byte holds its position.
    pub(crate) builder: u8,
}

impl Run {
    /// Whether its sends leave this peer.
    pub(crate) fn has_voice(&self) -> bool {
        matches!(self.kind, Kind::Authority | Kind::Private)
    }

    /// The kingdom that answers for it, and pays for it.
    #[inline]
    pub(crate) fn in_charge(&self) -> u32 {
        if self.strangers[0] == 0 { self.kingdom } else { self.strangers[0] }
    }

    /// The kingdom whose rights its writes have. 0 has all.
    #[inline]
    pub(crate) fn writer(&self) -> u32 {
        if self.acting != 0 || self.is_preludes { self.acting } else { self.kingdom }
    }

    /// The kingdom whose next reload ends what this run starts, or 0. An `init` does not run again, so it has none.
    #[inline]
    pub(crate) fn builder(&self) -> u32 {
        if self.in_init { 0 } else { self.builder.into() }
    }

    /// The seed or identity of the next thing that it starts or makes.
    pub(crate) fn beget(&mut self) -> u64 {
        if self.in_init {
            return self.draw_inward();
        }
        self.offspring = self.offspring.wrapping_add(1);
        mix(!self.seed, self.offspring.into())
    }

    /// The run of a task or a send that this one starts.
    pub(crate) fn child(&mut self) -> Self {
        Self {
            seed: self.beget(),
            draws: 0,
            offspring: 0,
            inward: 0,
            is_beat: false,
            is_foreseen: false,
            is_request: false,
            builder: self.builder() as u8,
            kingdom: self.in_charge(),
            acting: 0,
            strangers: [0; 2],
            is_preludes: self.is_preludes && self.acting == 0,
            is_hearsay: self.is_hearsay || self.strangers[1] != 0,
            ..*self
        }
    }

    /// From 0 up to 1.
    pub(crate) fn random(&mut self) -> f64 {
        let bits = if self.in_init {
            self.draw_inward()
        } else {
            self.draws = self.draws.wrapping_add(1);
            self.seed = self.seed.wrapping_add((self.draws == 0).into());
            mix(self.seed, self.draws.into())
        };
        (bits >> 11) as f64 / (1u64 << 53) as f64
    }

    fn draw_inward(&mut self) -> u64 {
        self.inward = self.inward.wrapping_add(1);
        mix(self.seed, u64::from(self.inward) << 32)
    }
}

impl World {
    /// A run with authority that starts on this peer.
    pub(crate) fn own_run(&self, kingdom: u32) -> Run {
        let seed = mix(self.config.session, self.tasks.spent as u64);
        Run { kingdom, time: self.clock.now, seed, ..Run::default() }
    }

    /// A run of another kind that starts on this peer, for one frame.
    pub(crate) fn run_for(&self, tag: u32, kind: Kind) -> Run {
        let shared = &self.frames[tag];
        let own = self.own_run(shared.kingdom);
        Run {
            kind,
            subject: Some(tag),
            version: shared.version as u32,
            seed: mix(own.seed, shared.id.0),
            ..own
        }
    }

    /// A prediction that the owner's state has passed while it was preempted is of no more use. Nor is a task
    /// that waited while its frame went to another owner, unless it can still write that frame.
    #[inline]
    pub(crate) fn is_overtaken(&self) -> bool {
        self.run.subject.map(|tag| &self.frames[tag]).is_some_and(|shared| match self.run.kind {
            Kind::Prediction => shared.version as u32 != self.run.version || shared.owner == ME,
            Kind::Authority => {
                self.run.has_waited
                    && shared.owner != ME
                    && shared.standing != Standing::Destroyed
                    && !self.kingdoms[shared.kingdom].is_home
            }
            Kind::Echo | Kind::Private => false,
        })
    }

    pub(crate) fn queue_task(&mut self, vm: &mut Vm, run: Run, started: Result<Option<goal_lang::TaskId>>) {
        match started {
            Ok(Some(id)) => {
                let ticket = self.tasks.add(vm, id, run, Role::Plain);
                self.tasks.queue(ticket);
            }
            Ok(None) => {}
            Err(error) => self.report(&run, &error),
        }
    }

    /// Refuses what cannot stand in a shared slot, and a write to one that is another aspect's.
    #[inline]
    fn check_write(&mut self, vm: &mut Vm, tag: u32, write: &Write<'_>) -> Result<()> {
        if !self.frames[tag].lent.is_empty() {
            self.check_not_lent(vm, tag, write.slot)?;
        }
        if self.run.subject.is_some_and(|subject| subject != tag) {
            self.check_aspect(vm, write.frame, write.slot)?;
        }
        let name = vm.frame_layout(write.frame).slots[write.slot].name;
        let parts: &[&Value] = match write.change {
            Change::Set(value) | Change::Push(value) => &[value],
            Change::Insert(key, value) => &[key, value],
            Change::Pop | Change::Remove(_) => return Ok(()),
        };
        let mut size = 0;
        for value in parts.iter().copied().chain(write.path) {
            size += self.measure(vm, value).map_err(|why| why.in_slot(vm, name))?;
        }
        if write.path.is_empty() && matches!(write.change, Change::Set(_)) {
            if name == self.prelude.mode && self.frames[tag].is_thing {
                check_mode(vm, parts[0])?;
            }
            return Ok(());
        }
        // A slot that grows in place is measured whole only now and then.
        let grown = self.frames[tag].grown as usize + size;
        self.frames[tag].grown = grown as u32;
        if grown > MAX_SHARED / 16 {
            let whole = vm.slots(write.frame)[write.slot].clone();
            self.measure_with(vm, &whole, size).map_err(|why| why.in_slot(vm, name))?;
            self.frames[tag].grown = 0;
        }
        Ok(())
    }
}

fn check_mode(vm: &Vm, mode: &Value) -> Result<()> {
    match mode.as_text() {
        Some("distributed" | "replicated") => Ok(()),
        _ => Err(Error::new(format!(
            "a Thing's `mode` is \"distributed\" or \"replicated\", not {}",
            vm.brief(mode)
        ))),
    }
}

impl Host for World {
    fn call(&mut self, index: usize, call: &mut Call<'_>) -> Result<Flow> {
        self.run.in_init = call.vm.initialised().is_some();
        builtins::run(self, index, call)
    }

    fn birth(
        &mut self,
        vm: &mut Vm,
        class: Class,
        space: Space,
        object: Option<Frame>,
        given: &[(usize, Value)],
    ) -> Result<Birth> {
        self.run.in_init = vm.initialised().is_some();
        if let Some(frame) = object.filter(|&frame| vm.is_alive(frame) && !self.is_top_level_running()) {
            return Ok(Birth::Known(frame));
        }
        let layout = vm.layout(class).clone();
        if self.run.is_dry {
            self.show_dry_birth(vm, class, given);
        }
        if self.run.kind != Kind::Private {
            for (slot, value) in
                given.iter().map(|(at, value)| (&layout.slots[*at], value)).filter(|it| !it.0.prefixes.local)
            {
                self.measure(vm, value).map_err(|why| why.in_slot(vm, slot.name))?;
            }
        }
        if let Some(mode) = layout.slot(self.prelude.mode).filter(|_| vm.inherits(class, self.prelude.thing))
        {
            check_mode(vm, given.iter().find(|it| it.0 == mode).map_or(&layout.defaults[mode], |it| &it.1))?;
        }
        self.conceive(vm, class, space, object, given)
    }

    fn born(&mut self, vm: &mut Vm, frame: Frame) {
        let Some(tag) = vm.tag(frame) else { return };
        vm.charge(100);
        match (self.kept.take(), self.frames[tag].standing) {
            (Some(kept), _) => self.remake(vm, tag, kept),
            (None, Standing::Likeness) => self.frames.likenesses.push_back((self.clock.now, frame)),
            (None, _) => self.make_own(vm, tag),
        }
    }

    /// A prediction's or an echo's stays still, since the owner's run makes the one that counts.
    fn animate(&mut self, vm: &mut Vm, frame: Frame, space: Space) -> Result<()> {
        if self.run.has_voice() {
            let preludes = if self.run.is_preludes { 0 } else { self.run.in_charge() };
            let kingdom = self.kingdoms.of_space(space).unwrap_or(preludes);
            let tag = self.frames.fresh(vm, FrameId(self.run.draw_inward()), Some(frame))?;
            let shared = &mut self.frames[tag];
            (shared.standing, shared.plain) = (Standing::Private, Some(self.run.kind));
            shared.kingdom = kingdom;
            shared.builder = if vm.initialised().is_some() { 0 } else { self.run.builder };
            self.make_own(vm, tag);
        }
        Ok(())
    }

    fn permit(&mut self, vm: &mut Vm, write: &Write<'_>) -> Result<Permit> {
        let Some(tag) = vm.tag(write.frame) else { return Ok(Permit::Apply) };
        let shared = &self.frames[tag];
        if self.run.is_dry {
            self.show_dry_write(vm, tag, write);
            return Ok(Permit::Drop);
        }
        let slot = &vm.frame_layout(write.frame).slots[write.slot];
        let is_local = shared.standing == Standing::Private || slot.prefixes.local;
        if !write.initial
            && (is_local
                || self.run.has_voice()
                || self.run.kind == Kind::Prediction && self.run.subject == Some(tag))
        {
            self.check_rights(vm, tag, || {
                format!("write its `{}`", vm.symbol_name(slot.name).trim_start_matches(['~', '=']))
            })?;
        }
        if is_local {
            let is_borrowed = self.run.is_replay && shared.standing == Standing::Private;
            return Ok(if is_borrowed { Permit::Drop } else { Permit::Apply });
        }
        let (is_likeness, is_mine) = (shared.standing == Standing::Likeness, shared.owner == ME);
        match self.run.kind {
            _ if is_likeness && self.run.kind != Kind::Authority => Ok(Permit::Apply),
            // A slot that a new definition adds to a frame of this peer's.
            _ if write.initial && !is_mine => Ok(Permit::Drop),
            Kind::Echo => Ok(Permit::Drop),
            Kind::Private => Ok(Permit::Vary),
            Kind::Prediction if self.run.subject != Some(tag) => Ok(Permit::Drop),
            _ if (write.initial || self.run.kind == Kind::Prediction)
                && self.borrower(vm, tag, write.slot).is_some() =>
            {
                Ok(Permit::Drop)
            }
            Kind::Prediction => {
                self.check_write(vm, tag, write)?;
                self.frames[tag].keep_base(vm, self.run.is_beat);
                Ok(Permit::Apply)
            }
            // What was written no longer follows the source.
            Kind::Authority if write.initial && shared.is_sourced && shared.written.has(write.slot) => {
                Ok(Permit::Drop)
            }
            Kind::Authority if self.kingdoms[shared.kingdom].is_replayed => Err(self.unchangeable(vm, tag)),
            Kind::Authority if is_mine && !is_likeness => {
                if shared.is_wholly_mine() && self.open_runs().next().is_some() {
                    vm.trust(write.frame);
                }
                self.check_write(vm, tag, write)?;
                self.is_initial = write.initial;
                Ok(Permit::Apply)
            }
            Kind::Authority => {
                self.check_write(vm, tag, write)?;
                self.forward(vm, tag, write).map(|()| Permit::Quiet)
            }
        }
    }

    fn written(&mut self, vm: &mut Vm, frame: Frame, slot: usize, permit: Permit) {
        let Some(tag) = vm.tag(frame) else { return };
        self.redraw(tag, slot);
        if !self.traces.is_empty() {
            self.trace_write(vm, frame, slot, Some(permit));
        }
        if permit == Permit::Vary {
            return;
        }
        self.log_write(vm, tag, slot);
        self.rules.slot_written(vm, frame, slot);
        self.solid_written(vm, tag, slot);
        let (shared, is_initial) = (&mut self.frames[tag], std::mem::take(&mut self.is_initial));
        shared.written.add_if(slot, !(is_initial && shared.is_sourced));
        let is_mode = shared.mode_slot == Some(slot as u16);
        if self.run.by_hand
            && shared.is_mine()
            && !shared.is_personal
            && !vm.frame_layout(frame).slots[slot].prefixes.local
        {
            let actor = self.members[self.run.sender as usize].mark;
            shared.acts.set(actor, shared.acts.get(actor).saturating_add(1));
        }
        self.touch_slot(vm, tag, slot);
        if is_initial {
            self.locate(vm, tag);
        }
        if self.audience > 0 {
            self.note_change(vm, tag, slot, is_mode);
        }
        if is_mode {
            self.follow_mode(vm, tag);
        }
    }

    fn sent(&mut self, vm: &mut Vm, frame: Frame, name: Symbol, args: &[Value]) {
        self.trace_send(vm, self.run, "", frame, name, args);
    }

    fn defined(&mut self, vm: &mut Vm, global: Global) {
        self.announce_global(vm, global);
    }

    #[inline]
    fn crossed(&mut self, vm: &mut Vm, space: Space, callers: &[Space]) {
        self.cross_to(vm, space, callers);
    }

    fn may_extend(&mut self, call: &Call<'_>) -> Result<bool> {
        if let Some(tag) = call.arg(0).as_frame().and_then(|frame| call.vm.tag(frame)) {
            self.check_rights(call.vm, tag, || "give it a slot".into())?;
        }
        Ok(!self.only_shows(call))
    }

    fn watches_apart(&mut self, vm: &Vm, frame: Frame) -> Option<Space> {
        self.watcher_apart(vm, vm.tag(frame)?)
    }

    fn reshaped(&mut self, vm: &mut Vm, frames: Vec<Reshaped>) {
        frames.into_iter().for_each(|reshaped| self.follow_class(vm, reshaped, false));
    }

    fn roots(&self, visit: &mut dyn FnMut(&Value)) {
        self.rules.roots(visit);
        self.traces.frames().for_each(|frame| visit(&frame.into()));
        self.relations.plain_frames().for_each(|frame| visit(&frame.into()));
        self.frames.overlays().for_each(|overlay| overlay.values().for_each(&mut *visit));
        self.errands.values().chain(self.saving.values()).for_each(&mut *visit);
        let subjects = self.tasks.iter().filter_map(|task| task.run.subject).chain(self.run.subject);
        let awaited = self.errands.tags().chain(self.receipts.tags());
        subjects.chain(awaited).for_each(|tag| visit(&self.frames[tag].frame.into()));
    }

    fn forgets(&self) -> bool {
        true
    }
}
