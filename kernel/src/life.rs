//! A shared frame's life on this peer: how it is made, gained, let go of and destroyed.

use goal_lang::{Birth, Class, Error, Frame, Host, Reshaped, Result, Space, Value, Vm};
use goal_low::FrameId;

use crate::clock::tick_of;
use crate::frames::{News, Shared, SlotSet, Standing};
use crate::history::{Epoch, Ledger, Tenure};
use crate::limits::LIKENESS_LIFE;
use crate::members::ME;
use crate::remake::BY_HAND;
use crate::run::{Kind, Run};
use crate::send::Deed;
use crate::world::World;

impl World {
    /// The frame `id`, as an absent or a destroyed one if it is new here.
    pub(crate) fn entry(&mut self, vm: &mut Vm, id: FrameId) -> Result<u32> {
        if let Some(tag) = self.frames.revive(vm, id) {
            return Ok(tag);
        }
        let tag = self.frames.fresh(vm, id, None)?;
        if let Some(grave) = self.graves.find(id) {
            let shared = &mut self.frames[tag];
            (shared.standing, shared.epoch.life) = (Standing::Destroyed, grave.life);
            vm.destroy(shared.frame);
        }
        Ok(tag)
    }

    /// Frees the entries that the collector has found unused.
    pub(crate) fn forget_frames(&mut self, vm: &mut Vm) {
        vm.tidy(self);
        for tag in vm.take_freed_tags() {
            self.forget_followers(tag);
            self.frames.forget(tag);
        }
    }

    /// Decides what a `spawn` or an `object` of the running task makes.
    pub(crate) fn conceive(
        &mut self,
        vm: &mut Vm,
        class: Class,
        space: Space,
        object: Option<Frame>,
        given: &[(usize, Value)],
    ) -> Result<Birth> {
        let mut id = FrameId(self.run.beget());
        let kingdom = self.kingdoms.of_space(space).unwrap_or(self.run.in_charge());
        self.check_room_for_frame(kingdom)?;
        if self.run.kind == Kind::Authority && kingdom != 0 && !self.kingdoms[kingdom].is_home {
            self.check_may_make(vm, class, kingdom)?;
        }
        let is_sourced = self.is_top_level_running();
        if is_sourced && object.is_none() {
            id = self.next_source_id(vm, class);
        }
        let (tag, standing) = match (self.run.kind, object.and_then(|frame| vm.tag(frame))) {
            (Kind::Echo, _) => return Ok(Birth::Likeness(vm.absent_frame()?)),
            (Kind::Prediction, _) => (self.entry(vm, id)?, Standing::Likeness),
            (Kind::Private, _) => (self.frames.fresh(vm, id, None)?, Standing::Private),
            (Kind::Authority, Some(tag)) => (tag, Standing::Held),
            (Kind::Authority, None) if object.is_some() => {
                (self.frames.fresh(vm, id, object)?, Standing::Held)
            }
            (Kind::Authority, None) if is_sourced => (self.entry(vm, id)?, Standing::Held),
            (Kind::Authority, None) => (self.entry_for_spawn(vm, id)?, Standing::Held),
        };
        let maker = vm.initialised().and_then(|frame| vm.tag(frame)).map(|tag| &self.frames[tag]);
        let maker = maker.filter(|it| it.is_sourced).map(|it| (it.id, it.epoch.life));
        let shared = &mut self.frames[tag];
        match shared.standing {
            Standing::Held if is_sourced => return Ok(self.find_again(vm, tag)),
            Standing::Unknown | Standing::Likeness => {}
            Standing::Destroyed if is_sourced || object.is_some() => {}
            _ => return Ok(Birth::Known(shared.frame)),
        }
        let last_life = (shared.standing == Standing::Destroyed).then_some(shared.epoch.life);
        (shared.standing, shared.kingdom, shared.owner, shared.place) = (standing, kingdom, ME, None);
        (shared.is_sourced, shared.is_remade, shared.is_restored) = (is_sourced, is_sourced, is_sourced);
        let Run { by_hand, subject, in_init, .. } = self.run;
        shared.maker = maker.or((by_hand && subject.is_none() && !in_init).then_some(BY_HAND)).map(Box::new);
        shared.builder =
            if is_sourced || standing == Standing::Private { self.run.builder() as u8 } else { 0 };
        self.makers.extend(maker);
        (shared.taken, shared.written, shared.is_made_anew) =
            (Ledger::default(), SlotSet::default(), is_sourced);
        given.iter().for_each(|(at, _)| shared.written.add_if(*at, !is_sourced));
        if standing == Standing::Likeness {
            return Ok(Birth::Likeness(shared.frame));
        }
        let id = shared.id;
        let life = self.exhume(id).max(last_life).map_or(0, |life| life.saturating_add(1));
        let life = life.max(self.kingdoms[kingdom].era);
        self.frames[tag].epoch = Epoch { life, count: 0, by: 0 };
        Ok(Birth::Whole(self.frames[tag].frame))
    }

    /// Nobody else would take such a frame from this peer.
    fn check_may_make(&self, vm: &Vm, class: Class, kingdom: u32) -> Result<()> {
        let why = match () {
            () if vm.layout(class).has_secrets => "it has secrets",
            () if !self.may_inherit(ME, kingdom) => "this peer is not among its heirs",
            () => return Ok(()),
        };
        let (class, title) = (vm.class_name(class), self.title(kingdom));
        Err(Error::new(format!("cannot spawn a {class} here for {title}: {why}"))
            .with_hint("use `.` to ask one of its frames to"))
    }

    /// Whether a frame of this class goes with its peer.
    pub(crate) fn is_personal_class(&self, vm: &Vm, class: Class, is_sourced: bool) -> bool {
        vm.inherits(class, self.prelude.part)
            || !is_sourced
                && [self.prelude.avatar, self.prelude.proxy].iter().any(|&it| vm.inherits(class, it))
    }

    /// The entry `id`, or if that is in use, another. But an owner that runs an input again finds what the last one
    /// made of it; and if that has been destroyed since, the method has a frame for this turn alone.
    fn entry_for_spawn(&mut self, vm: &mut Vm, id: FrameId) -> Result<u32> {
        let tag = self.entry(vm, id)?;
        match (self.frames[tag].standing, self.run.input) {
            (Standing::Unknown | Standing::Likeness, _) | (Standing::Held, Some(_)) => Ok(tag),
            (Standing::Destroyed, Some(_)) => {
                let doomed = self.frames.fresh(vm, id, None)?;
                self.frames.doomed.push(self.frames[doomed].id);
                Ok(doomed)
            }
            _ => self.frames.fresh(vm, id, None),
        }
    }

    /// Takes in a frame that has just been made here.
    pub(crate) fn make_own(&mut self, vm: &mut Vm, tag: u32) {
        let rank = self.frames.next_rank();
        let (shared, tick) = (&mut self.frames[tag], tick_of(self.run.time));
        (shared.rank, shared.born, shared.beat, shared.version, shared.committed) = (rank, tick, tick, 1, 1);
        if shared.plain.is_some() {
            return self.follow_mode(vm, tag);
        }
        // An input that was predicted here may have been run by another owner too.
        shared.departures = if shared.is_sourced || self.run.is_muted { 0 } else { self.departures };
        self.enlist(vm, tag);
        if self.frames[tag].is_mine() {
            // What an heir's frames make is the author's too. What a visitor has a kingdom make is the visitor's.
            let kingdom = self.frames[tag].kingdom;
            let is_inherited = self.run.subject.is_some_and(|it| self.frames[it].tenure.is_standing_in());
            let is_guests = !is_inherited && self.host_of(kingdom).is_some_and(|host| host != ME);
            self.own(vm, tag, if is_guests { Tenure::Claim } else { self.heirs_tenure(kingdom) });
        }
        self.appear(vm, tag);
    }

    /// Indexes, animates and draws a frame that this peer has gained.
    pub(crate) fn enlist(&mut self, vm: &mut Vm, tag: u32) {
        self.frames[tag].gained = self.clock.uptime();
        self.frames.list(vm, tag);
        self.read_class(vm, tag);
    }

    /// Whether a frame's own code runs here.
    pub(crate) fn is_live(&self, tag: u32) -> bool {
        !self.config.safe && !self.kingdoms[self.frames[tag].kingdom].is_replayed
    }

    pub(crate) fn appear(&mut self, vm: &mut Vm, tag: u32) {
        let (frame, event) = (self.frames[tag].frame, self.prelude.appear);
        let layout = vm.frame_layout(frame);
        if (layout.handles(event, false) || layout.handles(event, true)) && self.is_live(tag) {
            let started = vm.start_send(frame, event, &[], None).map(Some);
            self.queue_task(vm, self.run_for(tag, Kind::Private), started);
        }
    }

    pub(crate) fn read_class(&mut self, vm: &mut Vm, tag: u32) {
        self.rules.frame_changed(self.frames[tag].frame);
        let class = vm.declared_class(self.frames[tag].frame);
        let is_personal = self.is_personal_class(vm, class, self.frames[tag].is_sourced);
        self.frames[tag].kind = self.kind_of(vm, tag);
        let (was_thing, shared) = (self.frames[tag].is_thing, &mut self.frames[tag]);
        shared.is_thing = shared.plain.is_none() && vm.inherits(class, self.prelude.thing);
        shared.has_secrets = vm.frame_layout(shared.frame).has_secrets;
        shared.is_personal = shared.kingdom == 0 || is_personal;
        shared.mode_slot = vm
            .frame_layout(shared.frame)
            .slot(self.prelude.mode)
            .filter(|_| shared.is_thing)
            .map(|at| at as u16);
        if was_thing && !shared.is_thing {
            self.scene.hide(shared.id);
        }
        self.resume_trace(vm, tag);
        self.read_loans(vm, tag);
        self.read_listener(vm, tag);
        if !self.kingdoms[self.frames[tag].kingdom].is_replayed {
            self.read_solid(vm, tag);
            self.heed_approach(vm, tag);
        }
        self.follow_mode(vm, tag);
        self.redraw_all(tag);
    }

    /// A frame's class has changed under it: by a typed line, or with a new edition of its files.
    pub(crate) fn follow_class(&mut self, vm: &mut Vm, reshaped: Reshaped, is_edition: bool) {
        let Reshaped { frame, old, values, mut unset, misfits } = reshaped;
        if vm.is_destroyed(frame) {
            return;
        }
        if vm.tag(frame).is_none() && !vm.frame_layout(frame).behaviours.is_empty() {
            let run = self.own_run(0);
            let interrupted = std::mem::replace(&mut self.run, run);
            // It cannot fail for a frame that exists already.
            let _ = self.animate(vm, frame, vm.class_space(vm.declared_class(frame)));
            self.run = interrupted;
        }
        let tag = vm.tag(frame).filter(|&tag| self.frames[tag].is_present());
        let is_copy = tag.is_some_and(|tag| self.frames[tag].owner != ME);
        for (slot, value) in misfits.iter().filter(|_| !is_copy) {
            let (frame, slot, value) = (vm.describe(frame), vm.symbol_name(*slot), vm.excerpt(value, 1_000));
            self.out.notice(format!(
                "{frame}.{slot} held {value}, which its new type does not allow; it has its default now"
            ));
        }
        if let Some(tag) = tag {
            self.frames[tag].reshape_overlay(vm, &old);
            self.keep_written(vm, tag, &old, values.into(), is_edition);
            unset.retain(|&at| !self.frames[tag].written.has(at));
            self.read_class(vm, tag);
            self.have_news(tag, News::Whole);
            self.locate(vm, tag);
            self.touch(tag);
        }
        let started = vm.start_defaults(frame, &unset);
        let run = tag.map_or(self.own_run(0), |tag| {
            self.run_for(tag, if is_copy { Kind::Echo } else { Kind::Authority })
        });
        self.queue_task(vm, run, started);
    }

    /// Lets go of a frame: for good if it is `destroyed`, or else until its owner sends it again.
    pub(crate) fn release(&mut self, vm: &mut Vm, tag: u32, destroyed: bool) {
        self.release_notes(vm, tag);
        self.release_solid(tag);
        self.release_node(tag, destroyed);
        let Shared { frame, id, is_thing, .. } = self.frames[tag];
        self.record_going(tag);
        self.rules.frame_changed(frame);
        self.frames.unlist(vm, tag);
        if is_thing {
            self.scene.hide(id);
        }
        self.stop_beating(vm, tag);
        self.unlocate(tag);
        self.forget_bases(tag);
        self.end_orphanhood(tag);
        self.unsave(tag, destroyed);
        let shared = &mut self.frames[tag];
        // What this peer has sent to it is still its business.
        let own = Some((self.config.session, shared.taken.get(self.config.session))).filter(|it| it.1 > 0);
        (shared.taken, shared.acts, shared.causes) =
            (Ledger::of(own.as_slice()), Ledger::default(), Ledger::default());
        shared
            .overlay
            .take()
            .iter()
            .flat_map(|overlay| &overlay.pending)
            .for_each(|input| self.shown.add(input));
        (shared.version, shared.is_thing) = (0, false);
        (shared.lent, shared.reach, shared.is_restored) = (SlotSet::default(), 0.0, false);
        shared.standing = if destroyed { Standing::Destroyed } else { Standing::Unknown };
        self.frames.overlaid.swap_remove(&tag);
        if destroyed {
            self.frames[tag].taken = Ledger::default();
            self.end_errand(vm, tag, "failed: it has been destroyed");
            self.leave_group(id);
            self.end_relations(vm, frame);
            vm.destroy(frame);
        } else {
            self.unindex_relations(vm, frame);
            vm.vacate(frame);
        }
    }

    /// `destroy(frame)`. Destroying one twice does nothing.
    pub(crate) fn destroy(&mut self, vm: &mut Vm, frame: Frame) -> Result<()> {
        if vm.is_destroyed(frame) || self.run.is_replay {
            return Ok(());
        }
        vm.living(frame)?;
        let Some(tag) = vm.tag(frame) else {
            self.end_relations(vm, frame);
            vm.destroy(frame);
            return Ok(());
        };
        let shared = &self.frames[tag];
        if self.run.has_voice() || shared.standing == Standing::Private {
            self.check_rights(vm, tag, || "destroy it".into())?;
        }
        if self.run.is_dry {
            self.show_dry(vm, format!("destroy({})", shared.id), tag);
        } else if shared.standing == Standing::Private {
            self.release(vm, tag, true);
        } else if !self.run.has_voice() {
        } else if self.members.iter().any(|member| member.frame == frame) || self.avatar(vm) == Some(frame) {
            return Err(Error::new(format!("{} goes only when its peer leaves", vm.describe(frame))));
        } else if self.entity_of(vm, frame).is_some() {
            return Err(Error::new(format!("{} goes only with its aspect", vm.describe(frame)))
                .with_hint("`remove-aspect` ends one"));
        } else if (self.is_body(tag) || shared.is_thing && self.kingdoms[shared.kingdom].allows_hosts())
            && shared.is_copy()
            && self.may_write(ME, tag)
            && self.run.kind == Kind::Authority
        {
            // Its author cannot know when it has rolled into another's island, or sector.
            self.check_reachable(vm, tag)?;
            let deed = Deed::Send(vm.symbol("_vanish"), std::iter::empty::<Value>().collect());
            let sender = std::mem::replace(&mut self.run.sender, ME);
            self.issue(vm, tag, deed, None);
            self.run.sender = sender;
        } else if !shared.is_mine() || self.run.kind == Kind::Private {
            return Err(self.not_yours(vm, tag, "destroy it"));
        } else {
            self.bury(vm, tag);
        }
        Ok(())
    }

    /// Ends the frames that only stood in for others.
    pub(crate) fn expire_likenesses(&mut self, vm: &mut Vm) {
        while let Some(id) = self.frames.doomed.pop() {
            self.frames
                .held(id)
                .filter(|&tag| self.frames[tag].is_mine())
                .into_iter()
                .for_each(|tag| self.bury(vm, tag));
        }
        let now = self.clock.now;
        while let Some((_, frame)) =
            self.frames.likenesses.pop_front_if(|(made, _)| *made + LIKENESS_LIFE < now)
        {
            if let Some(tag) = vm.tag(frame).filter(|&tag| self.frames[tag].standing == Standing::Likeness) {
                self.release(vm, tag, false);
            }
        }
    }
}
