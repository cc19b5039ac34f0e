//! A frame's state as others get it, whole or as what has changed, and the way back from that into slots.

use goal_lang::{Class, Edit, Frame, Layout, Map, Symbol, Value, Vm, Walk, diff};
use goal_low::{Coarse, Datum};

use crate::frames::{Shared, SlotSet, Standing};
use crate::inbox::Hold;
use crate::limits::LARGE_VALUE;
use crate::wire::{Delta, Origin, Update, Whole};
use crate::world::World;

/// The hidden slot of a frame's values that its class no longer allows, by their slots' names.
pub(crate) const ASIDE: &str = "~aside";

/// There, this comes before the name of a slot that was secret, and still is not sent.
const SECRET: &str = "secret ";

/// A `Whole`, as this peer's machine has it.
pub(crate) struct Contents {
    pub(crate) class: Class,
    pub(crate) kingdom: u32,
    slots: Vec<(Symbol, Origin, Value)>,
}

/// An `Update`, likewise.
pub(crate) enum Fresh {
    Value(Value),
    Edits(Vec<Edit<Value>>),
}

/// Whose word on a frame's class counts, where it and a state disagree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fill {
    /// The sender's, whose code may be newer or older.
    Copy,
    /// This peer's, which will own the frame.
    Own,
    /// And what neither side has written stays as this peer's top level has it.
    Merge,
}

impl World {
    /// As other peers may have it.
    pub(crate) fn whole(&self, vm: &Vm, tag: u32) -> Whole {
        self.whole_for(vm, tag, false)
    }

    pub(crate) fn whole_for(&self, vm: &Vm, tag: u32, is_for_save: bool) -> Whole {
        let shared = &self.frames[tag];
        let slots = self.pack_slots(
            vm,
            vm.frame_layout(shared.frame),
            shared.settled(vm).0,
            shared.written,
            is_for_save,
        );
        Whole { slots, ..self.portrait(vm, tag) }
    }

    /// All but the slots.
    pub(crate) fn portrait(&self, vm: &Vm, tag: u32) -> Whole {
        let shared = &self.frames[tag];
        let Shared { id, rank, born, version, epoch, tenure, is_sourced, place, .. } = *shared;
        Whole {
            frame: id,
            class: self.class_name(vm, vm.declared_class(shared.frame)),
            kingdom: self.kingdoms[shared.kingdom].id,
            rank,
            born,
            beat: shared.settled(vm).1,
            version,
            epoch,
            tenure,
            is_sourced,
            maker: shared.maker.as_deref().copied(),
            place,
            taken: shared.taken.entries().into(),
            acts: shared.acts.entries().into(),
            causes: shared.causes.entries().into(),
            slots: Vec::new(),
        }
    }

    pub(crate) fn pack_slots(
        &self,
        vm: &Vm,
        layout: &Layout,
        values: &[Value],
        written: SlotSet,
        is_for_save: bool,
    ) -> Vec<(String, Origin, Datum)> {
        let slots = layout.slots.iter().zip(values).enumerate().filter(|(_, (slot, _))| !slot.prefixes.local);
        let packed = slots.filter_map(|(at, (slot, value))| {
            let origin = match () {
                () if slot.prefixes.secret && !is_for_save => return None,
                () if slot.prefixes.secret && written.has(at) => Origin::Secret,
                () if slot.added => Origin::Added,
                () if written.has(at) => Origin::Written,
                () if Walk::default().same(value, &layout.defaults[at]).unwrap_or(false) => return None,
                () => Origin::Source,
            };
            let (name, mut value) = (vm.symbol_name(slot.name), self.pack(vm, value));
            if let (ASIDE, false, Datum::Map(entries)) = (name, is_for_save, &mut value) {
                entries.retain(|(key, _)| !matches!(key, Datum::Text(key) if key.starts_with(SECRET)));
            }
            Some((name.into(), origin, value))
        });
        packed.collect()
    }

    /// A glimpse rounds what has a precision. A commit sends the edits to what was large at the last one.
    pub(crate) fn delta(&mut self, vm: &Vm, tag: u32, is_commit: bool) -> Delta {
        let Shared { frame, changed, .. } = self.frames[tag];
        let layout = vm.frame_layout(frame);
        let mut slots = Vec::new();
        for (at, slot) in layout
            .slots
            .iter()
            .enumerate()
            .filter(|(at, it)| changed.has(*at) && !it.prefixes.local && !it.prefixes.secret)
        {
            let value = &vm.slots(frame)[at];
            let base = self.swap_base(vm, tag, slot.name, is_commit.then_some(value));
            let update = match base.filter(|_| is_commit).and_then(|base| diff(&base, value)) {
                Some(edits) => {
                    Update::Edits(edits.iter().map(|it| it.map(|part| self.pack(vm, part))).collect())
                }
                None => {
                    let datum = self.pack(vm, value);
                    let coarse = slot.precision.filter(|_| !is_commit).and_then(|it| Coarse::new(&datum, it));
                    coarse.map_or(Update::Value(datum), Update::Coarse)
                }
            };
            slots.push((vm.symbol_name(slot.name).into(), update));
        }
        let shared = &self.frames[tag];
        Delta {
            frame: shared.id,
            version: shared.version,
            since: shared.committed,
            beat: shared.beat,
            place: shared.place.filter(|_| shared.place != shared.site),
            taken: shared.taken.recent().into(),
            acts: shared.acts.recent().into(),
            causes: shared.causes.recent().into(),
            slots,
        }
    }

    /// Takes the value that every holder is known to have of a large slot, and keeps `now` in its place.
    fn swap_base(&mut self, vm: &Vm, tag: u32, slot: Symbol, now: Option<&Value>) -> Option<Value> {
        let base = self.publishing.bases.get_mut(&tag).and_then(|bases| {
            let at = bases.iter().position(|base| base.0 == slot)?;
            Some(bases.swap_remove(at).1)
        });
        // A lent slot changes on the copies by another way.
        let is_plain = self.frames[tag].lent.is_empty();
        if let Some(now) =
            now.filter(|now| is_plain && (base.is_some() || self.is_larger(vm, now, LARGE_VALUE)))
        {
            self.publishing.bases.entry(tag).or_default().push((slot, now.clone()));
        }
        base.filter(|_| is_plain)
    }

    pub(crate) fn forget_bases(&mut self, tag: u32) {
        if !self.publishing.bases.is_empty() {
            self.publishing.bases.remove(&tag);
        }
    }

    pub(crate) fn read_whole(&mut self, vm: &mut Vm, from: u32, whole: &Whole) -> Result<Contents, Hold> {
        let found = self.find_class(vm, whole.class.0, &whole.class.1).zip(self.kingdoms.find(whole.kingdom));
        let (class, kingdom) = found.ok_or(Hold::Code)?;
        let slots = (whole.slots.iter())
            .map(|(name, origin, value)| Ok((vm.symbol(name), *origin, self.unpack(vm, from, value)?)));
        Ok(Contents { class, kingdom, slots: slots.collect::<Result<_, _>>()? })
    }

    pub(crate) fn read_delta(
        &mut self,
        vm: &mut Vm,
        from: u32,
        frame: Frame,
        delta: &Delta,
    ) -> Result<Vec<(Symbol, Fresh)>, Hold> {
        let mut slots = Vec::with_capacity(delta.slots.len());
        for (name, update) in &delta.slots {
            let name = vm.symbol(name);
            let fresh = match update {
                Update::Value(datum) => Fresh::Value(self.unpack(vm, from, datum)?),
                Update::Coarse(coarse) => {
                    let layout = vm.frame_layout(frame);
                    // Until this peer has the same class, it makes do with the commits.
                    let Some(precision) = layout.slot(name).and_then(|at| layout.slots[at].precision) else {
                        continue;
                    };
                    Fresh::Value(self.unpack(vm, from, &coarse.restore(precision))?)
                }
                Update::Edits(edits) => {
                    let edits = edits.iter().map(|edit| edit.try_map(|part| self.unpack(vm, from, part)));
                    Fresh::Edits(edits.collect::<Result<_, _>>()?)
                }
            };
            slots.push((name, fresh));
        }
        Ok(slots)
    }

    /// Replaces all of a frame's shared slots.
    pub(crate) fn fill(&mut self, vm: &mut Vm, tag: u32, contents: Contents, how: Fill) {
        let frame = self.frames[tag].frame;
        let (layout, was_written) = (vm.frame_layout(frame).clone(), self.frames[tag].written);
        let keeps = |at: usize| how == Fill::Merge && !was_written.has(at) && at < layout.slots.len();
        for at in (0..layout.slots.len()).filter(|&at| !layout.slots[at].prefixes.local && !keeps(at)) {
            vm.poke(frame, at, layout.defaults[at].clone());
        }
        let (hidden, mut written, mut aside) = (vm.symbol(ASIDE), SlotSet::default(), Map::default());
        for (name, origin, value) in contents.slots {
            if name == hidden && how != Fill::Copy {
                value
                    .as_map()
                    .into_iter()
                    .flat_map(Map::iter)
                    .for_each(|(name, it)| _ = aside.insert(name, it.clone()));
                continue;
            }
            let at = match how == Fill::Copy || origin == Origin::Added {
                true => vm.ensure_slot(frame, name).ok(),
                false => layout.slot(name),
            };
            match (at.filter(|&at| fits(vm, frame, at, &value)), origin) {
                (Some(at), Origin::Source) if keeps(at) => {}
                (Some(at), _) => {
                    vm.poke(frame, at, value);
                    written.add_if(at, origin != Origin::Source);
                }
                (None, Origin::Source) => {}
                (None, _) if how == Fill::Copy || vm.symbol_name(name).starts_with('~') => {}
                (None, _) => {
                    let (slot, shown) = (vm.symbol_name(name), vm.excerpt(&value, 200));
                    self.out.notice(format!(
                        "{frame}.{slot} held {shown}, which its class no longer allows; `kept-aside({frame})` has it",
                        frame = vm.describe(frame)
                    ));
                    let _ = aside.insert(&aside_key(slot, origin == Origin::Secret), value);
                }
            }
        }
        self.frames[tag].written = written;
        if how != Fill::Copy {
            self.put_aside(vm, tag, aside);
        }
    }

    /// A frame's class has changed, and `values` were its slots. Those that were written stay as they were or,
    /// if they cannot, go aside. But a slot that a typed line has removed is meant to go.
    pub(crate) fn keep_written(
        &mut self,
        vm: &mut Vm,
        tag: u32,
        old: &Layout,
        values: Vec<Value>,
        is_edition: bool,
    ) {
        let (frame, was_written) = (self.frames[tag].frame, std::mem::take(&mut self.frames[tag].written));
        let hidden = vm.known_symbol(ASIDE).and_then(|name| old.slot(name));
        let mut aside = hidden.and_then(|at| values[at].as_map()).cloned().unwrap_or_default();
        for (was, (slot, value)) in old.slots.iter().zip(values).enumerate() {
            let now = vm.frame_layout(frame).slot(slot.name);
            let is_state =
                was_written.has(was) && !slot.prefixes.local && !vm.symbol_name(slot.name).starts_with('~');
            if let Some(at) = now.filter(|&at| is_state && fits(vm, frame, at, &value)) {
                vm.poke(frame, at, value);
                self.frames[tag].written.add(at);
            } else if let Some(at) = now.filter(|_| slot.prefixes.local && was_written.has(was)) {
                let is_local = vm.frame_layout(frame).slots[at].prefixes.local;
                self.frames[tag].written.add_if(at, is_local);
            } else if is_state && (is_edition || now.is_some()) && self.frames[tag].standing == Standing::Held
            {
                let _ = aside.insert(&aside_key(vm.symbol_name(slot.name), slot.prefixes.secret), value);
            }
        }
        self.put_aside(vm, tag, aside);
    }

    /// A value comes back when its class allows it again, unless its slot has been written since.
    fn put_aside(&mut self, vm: &mut Vm, tag: u32, mut aside: Map) {
        let (frame, hidden) = (self.frames[tag].frame, vm.symbol(ASIDE));
        for (name, value) in aside.clone().iter() {
            let slot = name.as_text().map(|name| name.trim_start_matches(SECRET));
            let at = slot.and_then(|name| vm.frame_layout(frame).slot(vm.known_symbol(name)?));
            if let Some(at) = at.filter(|&at| !self.frames[tag].written.has(at) && fits(vm, frame, at, value))
            {
                vm.poke(frame, at, value.clone());
                self.frames[tag].written.add(at);
                aside.remove(name);
            }
        }
        let known = vm.frame_layout(frame).slot(hidden);
        if let Some(at) =
            known.or_else(|| (!aside.is_empty()).then(|| vm.ensure_slot(frame, hidden).ok()).flatten())
        {
            vm.poke(frame, at, aside.into());
        }
    }
}

fn aside_key(slot: &str, is_secret: bool) -> Value {
    [if is_secret { SECRET } else { "" }, slot].concat().into()
}

/// A frame may not be here to show its class.
pub(crate) fn fits(vm: &Vm, frame: Frame, at: usize, value: &Value) -> bool {
    let slot = &vm.frame_layout(frame).slots[at];
    let is_unseen =
        value.as_frame().is_some_and(|it| !vm.is_alive(it)) && vm.check_fit(slot, &Value::NIL).is_ok();
    !slot.prefixes.local && (is_unseen || vm.check_fit(slot, value).is_ok())
}
