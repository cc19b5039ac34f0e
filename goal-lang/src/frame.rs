//! The table of frames, and what a host may do to one directly.

use std::rc::Rc;

use crate::class::{Behaviour, Layout, Role};
use crate::error::{Error, Result};
use crate::limits::MAX_FRAMES;
use crate::names::Space;
use crate::value::{Class, Frame, Symbol, Value};
use crate::vm::Vm;

/// The key of a frame that no cache may serve.
const UNCACHED: u32 = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    /// The cell is unused.
    Free,
    /// Known by name or by a reference, but not made yet or not held here.
    Absent,
    Alive,
    Destroyed,
}

pub(crate) struct FrameData {
    /// The layout's key while a plain read of `slots` is right.
    pub(crate) key: u32,
    /// The layout's key while nobody needs to hear of a write.
    pub(crate) write_key: u32,
    pub(crate) slots: Box<[Value]>,
    pub(crate) class: Class,
    /// The host's own number for a frame that it shares, or `NO_TAG`.
    tag: u32,
    pub(crate) generation: u16,
    pub(crate) life: Life,
    pub(crate) has_extras: bool,
    /// Its secret slots are kept elsewhere.
    pub(crate) is_veiled: bool,
    /// The parity of the last collection that scanned it.
    pub(crate) mark: bool,
}

const NO_TAG: u32 = u32::MAX;

/// What few frames have.
#[derive(Default)]
pub(crate) struct Extras {
    pub(crate) variations: Vec<(Symbol, Value)>,
    pub(crate) watchers: Vec<Watcher>,
    /// The host hears of each send to it.
    pub(crate) is_traced: bool,
}

pub(crate) struct Watcher {
    pub(crate) id: u64,
    pub(crate) patron: u32,
    pub(crate) slot: Symbol,
    pub(crate) function: Value,
    /// Whose it is, if it runs in a task of its own.
    pub(crate) apart: Option<Space>,
}

impl FrameData {
    #[inline]
    pub(crate) fn tag(&self) -> Option<u32> {
        (self.tag != NO_TAG).then_some(self.tag)
    }

    pub(crate) fn take_tag(&mut self) -> Option<u32> {
        self.tag().inspect(|_| self.tag = NO_TAG)
    }
}

impl Class {
    /// The class of a frame that nothing is known of, and the parent of none.
    pub(crate) const UNKNOWN: Self = Self(0);
}

impl Vm {
    #[inline(always)]
    pub(crate) fn data(&self, frame: Frame) -> &FrameData {
        &self.frames[frame.index as usize]
    }

    #[inline(always)]
    pub(crate) fn data_mut(&mut self, frame: Frame) -> &mut FrameData {
        &mut self.frames[frame.index as usize]
    }

    /// A frame that is known of but not here.
    pub fn absent_frame(&mut self) -> Result<Frame> {
        self.allocate(Class::UNKNOWN, Life::Absent, UNCACHED, Box::default())
    }

    #[inline]
    pub(crate) fn allocate(
        &mut self,
        class: Class,
        life: Life,
        key: u32,
        slots: Box<[Value]>,
    ) -> Result<Frame> {
        let mark = self.collector.allocated();
        let mut data = FrameData {
            key,
            write_key: key,
            slots,
            class,
            tag: NO_TAG,
            generation: 0,
            life,
            has_extras: false,
            is_veiled: false,
            mark,
        };
        if let Some(index) = self.free_frames.pop() {
            let cell = &mut self.frames[index as usize];
            data.generation = cell.generation;
            *cell = data;
            return Ok(Frame { index, generation: cell.generation });
        }
        if self.frames.len() == self.frames.capacity().min(MAX_FRAMES) {
            self.grow_frames()?;
        }
        self.frames.push(data);
        Ok(Frame { index: self.frames.len() as u32 - 1, generation: 0 })
    }

    /// Copying a large table would be a long pause. So one that is no longer small leaps to a size that
    /// allocators grow by remapping, and whose pages cost nothing until they are used.
    #[cold]
    fn grow_frames(&mut self) -> Result<()> {
        const SMALL: usize = 1 << 15;
        const REMAPPED: usize = 1 << 20;
        let len = self.frames.len();
        if len == MAX_FRAMES {
            return Err(Error::new(format!("at most {MAX_FRAMES} frames may be alive")));
        }
        self.frames.reserve(if len < SMALL { 1 } else { REMAPPED - SMALL });
        // It is empty now, and will never have to grow while a sweep fills it.
        self.free_frames = Vec::with_capacity(self.frames.capacity());
        Ok(())
    }

    /// Gives a frame its class and that class's constant defaults. No code runs. Like `vacate`, `destroy` and
    /// `set_tag`, it [revives](Vm::revive) the frame, and does nothing if that fails.
    pub fn embody(&mut self, frame: Frame, class: Class) {
        if !self.revive(frame) {
            return;
        }
        let slots = self.layout(class).defaults.as_slice().into();
        let data = self.data_mut(frame);
        (data.class, data.slots, data.life, data.is_veiled) = (class, slots, Life::Alive, false);
        self.rekey(frame);
    }

    /// Empties a frame that this peer no longer holds. [`Vm::embody`] brings it back.
    pub fn vacate(&mut self, frame: Frame) {
        self.end_life(frame, Life::Absent);
    }

    pub fn destroy(&mut self, frame: Frame) {
        self.end_life(frame, Life::Destroyed);
    }

    fn end_life(&mut self, frame: Frame, life: Life) {
        if !self.revive(frame) {
            return;
        } else if self.data(frame).tag().is_some() {
            self.collector.lapsed();
        }
        self.extras.remove(&frame.index);
        let data = self.data_mut(frame);
        (data.slots, data.life) = (Box::default(), life);
        self.rekey(frame);
    }

    /// Marks a frame as the host's: the host hears of each write to it, and it is not collected while it
    /// is alive, nor afterwards unless the host [forgets](crate::Host::forgets).
    pub fn set_tag(&mut self, frame: Frame, tag: Option<u32>) {
        if !self.revive(frame) {
            return;
        }
        if let Some(tag) = tag {
            self.collector.freed_tags.swap_remove(&tag);
            self.collector.spare();
        }
        self.data_mut(frame).tag = tag.unwrap_or(NO_TAG);
        self.rekey(frame);
    }

    #[inline]
    pub fn tag(&self, frame: Frame) -> Option<u32> {
        Some(self.data(frame)).filter(|data| data.generation == frame.generation)?.tag()
    }

    /// Works out again which caches may serve `frame`.
    pub(crate) fn rekey(&mut self, frame: Frame) {
        let extras = self.extras.get(&frame.index);
        let varied = extras.is_some_and(|it| !it.variations.is_empty() || it.is_traced);
        let watched = extras.is_some_and(|it| !it.watchers.is_empty());
        if extras.is_some() && !varied && !watched {
            self.extras.remove(&frame.index);
        }
        let key = self.layout(self.data(frame).class).key;
        let data = self.data_mut(frame);
        data.has_extras = varied || watched;
        data.key = if data.life == Life::Alive && !varied { key } else { UNCACHED };
        data.write_key = if data.tag().is_none() && !watched { data.key } else { UNCACHED };
    }

    /// While a frame is veiled, to use one of its secret slots is an error.
    #[inline]
    pub fn set_veiled(&mut self, frame: Frame, is_veiled: bool) {
        self.data_mut(frame).is_veiled = is_veiled;
    }

    /// Says whom the watches that are made from now on are for, except those of an `init`. 0 is nobody.
    #[inline]
    pub fn set_patron(&mut self, patron: u32) {
        self.patron = patron;
    }

    pub fn end_watches_of(&mut self, patron: u32) {
        for index in self.extras.keys().copied().collect::<Vec<_>>() {
            let frame = Frame { index, generation: self.frames[index as usize].generation };
            self.shade(frame);
            self.extras.entry(index).and_modify(|it| it.watchers.retain(|watcher| watcher.patron != patron));
            self.rekey(frame);
        }
    }

    /// Whether the host [hears](crate::Host::sent) of each plain send to a living frame.
    pub fn set_traced(&mut self, frame: Frame, is_traced: bool) {
        if self.is_alive(frame) {
            self.extras.entry(frame.index).or_default().is_traced = is_traced;
            self.rekey(frame);
        }
    }

    #[inline]
    pub(crate) fn is_traced(&self, frame: Frame) -> bool {
        self.data(frame).has_extras && self.extras.get(&frame.index).is_some_and(|it| it.is_traced)
    }

    pub fn is_alive(&self, frame: Frame) -> bool {
        let data = self.data(frame);
        data.life == Life::Alive && data.generation == frame.generation
    }

    pub fn is_destroyed(&self, frame: Frame) -> bool {
        let data = self.data(frame);
        matches!(data.life, Life::Destroyed | Life::Free) || data.generation != frame.generation
    }

    /// The layout of a living frame.
    #[inline]
    pub fn living(&self, frame: Frame) -> Result<&Rc<Layout>> {
        if self.is_alive(frame) { Ok(self.frame_layout(frame)) } else { Err(self.not_alive(frame)) }
    }

    #[cold]
    fn not_alive(&self, frame: Frame) -> Error {
        let name = self.describe(frame);
        let error = match self.is_destroyed(frame) {
            true => Error::new(format!("{name} has been destroyed")),
            false => Error::new(format!("{name} is not here: it is not made yet, or is out of view")),
        };
        error.with_hint("`alive(frame)` tells whether a frame can be used")
    }

    #[inline]
    pub fn frame_layout(&self, frame: Frame) -> &Rc<Layout> {
        self.layout(self.data(frame).class)
    }

    pub(crate) fn exact_class(&self, frame: Frame) -> Option<Class> {
        Some(self.data(frame).class).filter(|&class| class != Class::UNKNOWN)
    }

    /// The class in the source that the frame was made from: for an object, its own.
    pub fn declared_class(&self, frame: Frame) -> Class {
        let class = self.data(frame).class;
        self.lineage(class).find(|&it| self.decl(it).role != Role::Extension).unwrap_or(class)
    }

    /// What `class-of` says.
    pub fn class_of(&self, frame: Frame) -> Option<Class> {
        self.lineage(self.exact_class(frame)?).find(|&it| self.decl(it).role == Role::Class)
    }

    /// The name of an object. A copy of one has its class, but not its name.
    pub fn frame_name(&self, frame: Frame) -> Option<&str> {
        let class = self.declared_class(frame);
        let name = Some(self.decl(class)).filter(|decl| decl.role == Role::Object).map(|decl| &*decl.name)?;
        let bearer = self.lookup(self.class_space(class), name).and_then(Value::as_frame);
        bearer.is_none_or(|bearer| bearer == frame).then_some(name)
    }

    /// The frame as `print` shows it: `anvil`, `<Sheep>`, or with a slot `name`, `<Peer ann>`.
    pub fn describe(&self, frame: Frame) -> String {
        if let Some(name) = self.frame_name(frame) {
            return name.into();
        }
        let class = self.class_name(self.declared_class(frame));
        let slot = self.known_symbol("name").and_then(|name| self.frame_layout(frame).slot(name));
        let slot = slot.filter(|&slot| !self.frame_layout(frame).slots[slot].prefixes.private);
        match slot.and_then(|slot| self.slots(frame).get(slot)?.as_text()) {
            Some(name) if (1..=64).contains(&name.len()) => format!("<{class} {name}>"),
            _ => format!("<{class}>"),
        }
    }

    /// The values of its slots, without variations. Empty unless it is alive.
    #[inline]
    pub fn slots(&self, frame: Frame) -> &[Value] {
        &self.data(frame).slots
    }

    /// Replaces a slot's value with no check, daemon or word to the host, and gives the old one.
    pub fn poke(&mut self, frame: Frame, slot: usize, value: Value) -> Value {
        self.shade(frame);
        std::mem::replace(&mut self.data_mut(frame).slots[slot], value)
    }

    /// The slots that a private run has changed on this peer.
    #[inline]
    pub fn variations(&self, frame: Frame) -> &[(Symbol, Value)] {
        match self.data(frame).has_extras {
            true => self.extras.get(&frame.index).map_or(&[], |extras| &extras.variations),
            false => &[],
        }
    }

    pub fn take_variations(&mut self, frame: Frame) -> Vec<(Symbol, Value)> {
        self.shade(frame);
        let taken = self.extras.get_mut(&frame.index).map(|extras| std::mem::take(&mut extras.variations));
        self.rekey(frame);
        taken.unwrap_or_default()
    }

    /// A living frame's slot as this peer's user sees it: its variation, if it has one.
    pub fn seen(&self, frame: Frame, slot: usize) -> &Value {
        let varied = self
            .variations(frame)
            .iter()
            .find(|(name, _)| *name == self.frame_layout(frame).slots[slot].name);
        varied.map_or(&self.slots(frame)[slot], |(_, value)| value)
    }

    /// The seconds between two runs of one of `frame`'s behaviours.
    #[inline]
    pub fn period(&self, frame: Frame, behaviour: &Behaviour) -> Option<f64> {
        match behaviour.period.as_symbol() {
            Some(name) => self.slots(frame).get(self.frame_layout(frame).slot(name)?)?.as_number(),
            None => behaviour.period.as_number(),
        }
    }
}
