//! What the kernel knows of each shared frame, beside its slots.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Index, IndexMut};

use goal_lang::{Class, Error, FastMap, Frame, Host, OrderedSet, Reshaped, Result, Vm};
use goal_low::FrameId;

use crate::clock::{Time, tick_of};
use crate::copy::Overlay;
use crate::limits::{LIKENESS_LIFE, MAX_SHARED_FRAMES, TOMBSTONES};
use crate::members::ME;
use crate::run::Kind;
use crate::wire::{Taken, mix};
use crate::world::World;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Named by a reference, and not held.
    Unknown,
    /// Made by a prediction, until the owner makes the real one.
    Likeness,
    /// Made by a private run, or by `new` with behaviours: animated, but never sent.
    Private,
    /// This peer's own, or a copy.
    Held,
    Destroyed,
}

/// A set of slots. The last bit stands for all from there on.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct SlotSet(u64);

impl SlotSet {
    pub(crate) const ALL: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn add(&mut self, slot: usize) {
        self.0 |= 1 << slot.min(63);
    }

    pub(crate) fn has(self, slot: usize) -> bool {
        self.0 & 1 << slot.min(63) != 0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// How a frame's changes must next be published.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum News {
    None,
    Glimpse,
    Commit,
    Whole,
}

pub(crate) struct Shared {
    pub(crate) frame: Frame,
    pub(crate) id: FrameId,
    /// With `id`, the order of identities: that in which frames were made.
    pub(crate) rank: u64,
    pub(crate) standing: Standing,
    /// If `new` made it: the kind of run that its behaviours are. It is neither drawn nor listed.
    pub(crate) plain: Option<Kind>,
    /// A member, and a kingdom, by position.
    pub(crate) owner: u32,
    pub(crate) kingdom: u32,
    pub(crate) is_thing: bool,
    pub(crate) mode_slot: Option<u16>,
    pub(crate) replicated: bool,

    /// The tick of its making, the last whose behaviours have run, and the next that has any.
    pub(crate) born: Time,
    pub(crate) beat: Time,
    pub(crate) due: Time,
    pub(crate) in_beats: bool,
    /// A behaviour has been preempted. The next waits for it.
    pub(crate) beating: bool,

    /// Rises with each state that the owner sends. 0 for a copy that awaits a whole one.
    pub(crate) version: u64,
    pub(crate) taken: Vec<Taken>,
    /// At the owner: the last version that was sent reliably, and the slots changed since.
    pub(crate) committed: u64,
    pub(crate) changed: SlotSet,
    pub(crate) news: News,
    /// Bytes added in place since a slot was last measured.
    pub(crate) grown: u32,
    pub(crate) overlay: Option<Box<Overlay>>,
    pub(crate) undrawn: SlotSet,
    /// The slots that a component provides, and that are not the owner's meanwhile.
    pub(crate) lent: SlotSet,
}

#[derive(Default)]
pub(crate) struct Frames {
    /// By tag.
    table: Vec<Shared>,
    free: Vec<u32>,
    ids: FastMap<FrameId, u32>,
    /// The frames that are alive, by declared class and identity.
    instances: FastMap<Class, BTreeMap<(u64, FrameId), Frame>>,
    last_rank: u64,
    tombstones: VecDeque<u32>,
    pub(crate) likenesses: VecDeque<(Time, Frame)>,
    /// The copies that have an overlay, or had one.
    pub(crate) overlaid: OrderedSet<u32>,
}

impl Index<u32> for Frames {
    type Output = Shared;

    #[inline]
    fn index(&self, tag: u32) -> &Shared {
        &self.table[tag as usize]
    }
}

impl IndexMut<u32> for Frames {
    #[inline]
    fn index_mut(&mut self, tag: u32) -> &mut Shared {
        &mut self.table[tag as usize]
    }
}

impl Shared {
    pub(crate) fn is_mine(&self) -> bool {
        self.owner == ME && self.standing == Standing::Held
    }

    /// Whether every slot of it is this peer's to write.
    #[inline]
    pub(crate) fn is_wholly_mine(&self) -> bool {
        self.is_mine() && self.lent.is_empty()
    }

    pub(crate) fn is_copy_from(&self, owner: u32) -> bool {
        self.owner == owner && owner != ME && self.standing == Standing::Held
    }

    #[inline]
    pub(crate) fn is_present(&self) -> bool {
        matches!(self.standing, Standing::Held | Standing::Private)
    }
}

impl Frames {
    pub(crate) fn find(&self, id: FrameId) -> Option<u32> {
        self.ids.get(&id).copied()
    }

    /// The frame `id`, as an absent one if it is new here.
    pub(crate) fn entry(&mut self, vm: &mut Vm, id: FrameId) -> Result<u32> {
        self.find(id).map_or_else(|| self.fresh(vm, id, None), Ok)
    }

    /// A new entry for `frame` or an absent one, as `id` or, if that is taken, the next that is not.
    pub(crate) fn fresh(&mut self, vm: &mut Vm, mut id: FrameId, frame: Option<Frame>) -> Result<u32> {
        if self.ids.len() == MAX_SHARED_FRAMES {
            return Err(Error::new(format!("a peer may hold at most {MAX_SHARED_FRAMES} shared frames")));
        }
        while self.ids.contains_key(&id) {
            id = FrameId(mix(id.0, self.last_rank));
        }
        let frame = frame.map_or_else(|| vm.absent_frame(), Ok)?;
        let shared = Shared {
            frame,
            id,
            rank: 0,
            standing: Standing::Unknown,
            plain: None,
            owner: ME,
            kingdom: 0,
            is_thing: false,
            mode_slot: None,
            replicated: false,
            born: 0,
            beat: 0,
            due: 0,
            in_beats: false,
            beating: false,
            version: 0,
            taken: Vec::new(),
            committed: 0,
            changed: SlotSet::default(),
            news: News::None,
            grown: 0,
            overlay: None,
            undrawn: SlotSet::default(),
            lent: SlotSet::default(),
        };
        let tag = self.free.pop().unwrap_or(self.table.len() as u32);
        match self.table.get_mut(tag as usize) {
            Some(cell) => *cell = shared,
            None => self.table.push(shared),
        }
        self.ids.insert(id, tag);
        vm.set_tag(frame, Some(tag));
        Ok(tag)
    }

    /// The tags of the frames that pass `test`, in the order of their identities.
    pub(crate) fn tags(&self, test: impl Fn(&Shared) -> bool) -> Vec<u32> {
        let mut tags: Vec<_> = (0..self.table.len() as u32).filter(|&tag| test(&self[tag])).collect();
        tags.sort_by_key(|&tag| (self[tag].rank, self[tag].id));
        tags
    }

    /// The living frames whose declared class passes `test`, in the order of their identities.
    pub(crate) fn instances(&self, test: impl Fn(Class) -> bool) -> Vec<Frame> {
        let classes = self.instances.iter().filter(|(class, _)| test(**class));
        let mut frames: Vec<_> = classes.flat_map(|(_, frames)| frames).collect();
        frames.sort_by_key(|(order, _)| **order);
        frames.into_iter().map(|(_, frame)| *frame).collect()
    }

    /// The living frames of each declared class.
    pub(crate) fn by_class(&self) -> impl Iterator<Item = (Class, impl ExactSizeIterator<Item = Frame>)> {
        self.instances.iter().map(|(class, frames)| (*class, frames.values().copied()))
    }

    /// Every tag is below this.
    pub(crate) fn tag_count(&self) -> u32 {
        self.table.len() as u32
    }

    pub(crate) fn overlays(&self) -> impl Iterator<Item = &Overlay> {
        self.overlaid.iter().filter_map(|&tag| self[tag].overlay.as_deref())
    }
}

impl World {
    /// Takes in a frame that has just been made here.
    pub(crate) fn make_own(&mut self, vm: &mut Vm, tag: u32) {
        let rank = self.frames.last_rank + 1;
        let (shared, tick) = (&mut self.frames[tag], tick_of(self.run.time));
        (shared.rank, shared.born, shared.beat, shared.version, shared.committed) = (rank, tick, tick, 1, 1);
        if shared.plain.is_some() {
            self.frames.last_rank = rank;
            return self.follow_mode(vm, tag);
        }
        self.enlist(vm, tag);
        self.have_news(tag, News::Whole);
        self.appear(vm, tag);
    }

    /// Indexes, animates and draws a frame that this peer has gained.
    pub(crate) fn enlist(&mut self, vm: &mut Vm, tag: u32) {
        let Shared { frame, rank, id, .. } = self.frames[tag];
        self.frames.last_rank = self.frames.last_rank.max(rank);
        self.frames.instances.entry(vm.declared_class(frame)).or_default().insert((rank, id), frame);
        self.read_class(vm, tag);
    }

    pub(crate) fn appear(&mut self, vm: &mut Vm, tag: u32) {
        let (frame, event) = (self.frames[tag].frame, self.prelude.appear);
        let layout = vm.frame_layout(frame);
        if layout.handles(event, false) || layout.handles(event, true) {
            let started = vm.start_send(frame, event, &[], None).map(Some);
            self.queue_task(vm, self.run_for(tag, Kind::Private), started);
        }
    }

    fn read_class(&mut self, vm: &mut Vm, tag: u32) {
        self.rules.frame_changed(self.frames[tag].frame);
        let shared = &mut self.frames[tag];
        let was_thing = shared.is_thing;
        shared.is_thing =
            shared.plain.is_none() && vm.inherits(vm.declared_class(shared.frame), self.prelude.thing);
        shared.mode_slot = vm
            .frame_layout(shared.frame)
            .slot(self.prelude.mode)
            .filter(|_| shared.is_thing)
            .map(|at| at as u16);
        if was_thing && !shared.is_thing {
            self.scene.hide(shared.id);
        }
        self.read_loans(vm, tag);
        self.follow_mode(vm, tag);
        self.read_solid(vm, tag);
        self.redraw_all(tag);
    }

    /// A frame's class has changed under it.
    pub(crate) fn follow_class(&mut self, vm: &mut Vm, Reshaped { frame, old, unset, misfits }: Reshaped) {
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
            self.frames[tag].reshape_base(vm, &old);
            self.read_class(vm, tag);
            self.have_news(tag, News::Whole);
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
        let Shared { frame, rank, id, is_thing, .. } = self.frames[tag];
        self.rules.frame_changed(frame);
        if let Some(instances) = self.frames.instances.get_mut(&vm.declared_class(frame)) {
            instances.remove(&(rank, id));
        }
        if is_thing {
            self.scene.hide(id);
        }
        self.stop_beating(vm, tag);
        let shared = &mut self.frames[tag];
        (shared.version, shared.overlay, shared.taken, shared.is_thing) = (0, None, Vec::new(), false);
        shared.lent = SlotSet::default();
        shared.standing = if destroyed { Standing::Destroyed } else { Standing::Unknown };
        self.frames.overlaid.swap_remove(&tag);
        if !destroyed {
            return vm.vacate(frame);
        }
        self.end_relations(vm, frame);
        vm.destroy(frame);
        self.frames.tombstones.push_back(tag);
        if self.frames.tombstones.len() > TOMBSTONES
            && let Some(oldest) = self
                .frames
                .tombstones
                .pop_front()
                .filter(|&it| self.frames[it].standing == Standing::Destroyed)
            && self.frames.ids.remove(&self.frames.table[oldest as usize].id).is_some()
        {
            vm.set_tag(self.frames[oldest].frame, None);
            self.frames.free.push(oldest);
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
        if shared.standing != Standing::Private {
            if !self.run.has_voice() {
                return Ok(());
            } else if self.members.iter().any(|member| member.frame == frame)
                || self.avatar(vm) == Some(frame)
            {
                return Err(Error::new(format!("{} goes only when its peer leaves", vm.describe(frame))));
            } else if self.entity_of(vm, frame).is_some() {
                return Err(Error::new(format!("{} goes only with its aspect", vm.describe(frame)))
                    .with_hint("`remove-aspect` ends one"));
            } else if !shared.is_mine() || self.run.kind == Kind::Private {
                return Err(self.not_yours(vm, tag, "destroy it"));
            }
            self.announce_destroyed(vm, tag);
        }
        self.release(vm, tag, true);
        Ok(())
    }

    pub(crate) fn expire_likenesses(&mut self, vm: &mut Vm) {
        let now = self.clock.now;
        while let Some((_, frame)) =
            self.frames.likenesses.pop_front_if(|(made, _)| *made + LIKENESS_LIFE < now)
        {
            if let Some(tag) = vm.tag(frame).filter(|&tag| self.frames[tag].standing == Standing::Likeness) {
                self.release(vm, tag, true);
            }
        }
    }
}
