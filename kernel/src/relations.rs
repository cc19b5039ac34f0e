//! The conceptual graph. A frame's relations of one name are a hidden slot of it, a map from each target
//! to when it was related, so they are shared, predicted and varied as any slot is.

use goal_lang::{Call, Change, FastMap, Frame, Map, OrderedSet, Result, Symbol, Value, Vm};

use crate::members::ME;
use crate::run::Kind;
use crate::world::World;

pub(crate) const PREFIX: &str = "~=";

#[derive(Default)]
pub(crate) struct Relations {
    /// For each target and hidden slot, the frames that may be related to it. Their slots say which are.
    subjects: FastMap<Frame, FastMap<Symbol, OrderedSet<Frame>>>,
    /// Plain frames that have relations, which keep them alive.
    plain: OrderedSet<Frame>,
    last_stamp: f64,
}

impl Relations {
    pub(crate) fn plain_frames(&self) -> impl Iterator<Item = Frame> {
        self.plain.iter().copied()
    }

    /// The frames that may be related to `target` by the hidden `slot`.
    pub(crate) fn subjects(&self, target: Frame, slot: Symbol) -> Option<&OrderedSet<Frame>> {
        self.subjects.get(&target)?.get(&slot)
    }

    fn add(&mut self, subject: Frame, slot: Symbol, target: Frame) {
        self.subjects.entry(target).or_default().entry(slot).or_default().insert(subject);
    }

    fn remove(&mut self, subject: Frame, slot: Symbol, target: Frame) {
        let Some(slots) = self.subjects.get_mut(&target) else { return };
        if slots.get_mut(&slot).is_some_and(|subjects| subjects.swap_remove(&subject) && subjects.is_empty())
        {
            slots.remove(&slot);
        }
        if slots.is_empty() {
            self.subjects.remove(&target);
        }
    }
}

/// The hidden slot that holds a relation.
pub(crate) fn slot_for(vm: &mut Vm, relation: &str) -> Symbol {
    vm.symbol(&[PREFIX, relation].concat())
}

fn hidden_slot(call: &mut Call<'_>) -> Result<Symbol> {
    call.symbol(1)?;
    let relation = call.text(1)?;
    Ok(slot_for(call.vm, relation))
}

/// The targets of a frame, as the caller sees them.
fn targets<'a>(call: &'a Call<'_>, subject: Frame, slot: Symbol) -> Option<&'a Map> {
    call.read(subject, call.vm.living(subject).ok()?.slot(slot)?).as_map()
}

impl World {
    pub(crate) fn relate(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (subject, slot, target) = (call.frame(0)?, hidden_slot(call)?, call.frame(2)?);
        if call.vm.is_destroyed(target) {
            call.vm.living(target)?;
        }
        if self.only_shows(call) {
            return Ok(Value::NIL);
        }
        let at = call.vm.ensure_slot(subject, slot)?;
        match targets(call, subject, slot).map(|known| known.get(call.arg(2)).is_some()) {
            Some(true) => return Ok(Value::NIL),
            Some(false) => {}
            None => _ = call.vm.store(self, subject, at, &[], Change::Set(Map::default().into()))?,
        }
        self.relations.last_stamp += 1.0;
        let stamp = self.relations.last_stamp.into();
        call.vm.store(self, subject, at, &[], Change::Insert(target.into(), stamp))?;
        self.relations.add(subject, slot, target);
        self.rules.relation_changed(subject, slot, target);
        if call.vm.tag(subject).is_none() {
            self.relations.plain.insert(subject);
        }
        Ok(Value::NIL)
    }

    pub(crate) fn unrelate(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (subject, slot, target) = (call.frame(0)?, hidden_slot(call)?, call.frame(2)?);
        let at = call.vm.living(subject)?.slot(slot);
        let Some(at) =
            at.filter(|_| targets(call, subject, slot).is_some_and(|it| it.get(call.arg(2)).is_some()))
        else {
            return Ok(false.into());
        };
        if self.only_shows(call) {
            return Ok(true.into());
        }
        let vm = &mut *call.vm;
        vm.store(self, subject, at, &[], Change::Remove(target.into()))?;
        self.rules.relation_changed(subject, slot, target);
        let is_final = self.run.kind == Kind::Authority && vm.variations(subject).is_empty();
        if is_final && vm.tag(subject).is_none_or(|tag| self.frames[tag].owner == ME) {
            self.relations.remove(subject, slot, target);
            if relation_slots(vm, subject).all(|(_, targets)| targets.is_empty()) {
                self.relations.plain.swap_remove(&subject);
            }
        }
        Ok(true.into())
    }

    pub(crate) fn related(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (subject, slot) = (call.frame(0)?, hidden_slot(call)?);
        let all = targets(call, subject, slot)
            .into_iter()
            .flat_map(Map::iter)
            .filter_map(|(target, _)| target.as_frame());
        let found: Vec<_> = all.filter(|&target| !call.vm.is_destroyed(target)).collect();
        call.vm.charge(16 + found.len());
        Ok(found.into_iter().collect())
    }

    pub(crate) fn related_to(&mut self, call: &mut Call<'_>) -> Result<Value> {
        let (target, slot) = (call.frame(0)?, hidden_slot(call)?);
        let subjects = self.relations.subjects(target, slot);
        let stamped =
            |&subject: &Frame| Some((targets(call, subject, slot)?.get(call.arg(0))?.as_number()?, subject));
        let mut found: Vec<_> = subjects.into_iter().flatten().filter_map(stamped).collect();
        // Two owners can choose one stamp, and every peer must break the tie alike.
        let identity = |frame| call.vm.tag(frame).map(|tag| self.frames[tag].id);
        found.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| identity(a.1).cmp(&identity(b.1))));
        call.vm.charge(16 + 16 * subjects.map_or(0, OrderedSet::len));
        Ok(found.into_iter().map(|(_, subject)| subject).collect())
    }

    /// A slot has come from elsewhere.
    pub(crate) fn index_relations(&mut self, vm: &Vm, subject: Frame, at: usize) {
        self.rules.slot_replaced(vm, subject, at);
        let Some((slot, targets)) =
            vm.frame_layout(subject).slots.get(at).zip(vm.slots(subject).get(at).and_then(Value::as_map))
        else {
            return;
        };
        if vm.symbol_name(slot.name).starts_with(PREFIX) {
            for (target, stamp) in
                targets.iter().filter_map(|(target, stamp)| target.as_frame().zip(stamp.as_number()))
            {
                self.relations.add(subject, slot.name, target);
                self.relations.last_stamp = self.relations.last_stamp.max(stamp.min(1e15));
            }
        }
    }

    /// A frame's slots are about to go.
    pub(crate) fn unindex_relations(&mut self, vm: &Vm, frame: Frame) {
        for (slot, targets) in relation_slots(vm, frame) {
            targets
                .iter()
                .filter_map(|(target, _)| target.as_frame())
                .for_each(|target| self.relations.remove(frame, slot, target));
        }
    }

    /// A frame is being destroyed. Each owner takes it out of its own frames' relations.
    pub(crate) fn end_relations(&mut self, vm: &mut Vm, frame: Frame) {
        self.unindex_relations(vm, frame);
        self.relations.plain.swap_remove(&frame);
        let Some(slots) = self.relations.subjects.remove(&frame) else { return };
        for (slot, subject) in
            slots.into_iter().flat_map(|(slot, subjects)| subjects.into_iter().map(move |it| (slot, it)))
        {
            self.cut_relation(vm, subject, slot, frame);
        }
    }

    /// A frame has become this peer's, in a state that may not have heard of some frames' ends.
    pub(crate) fn drop_dead_relations(&mut self, vm: &mut Vm, subject: Frame) {
        let targets = relation_slots(vm, subject).flat_map(|(slot, targets)| {
            targets.iter().filter_map(move |(target, _)| Some((slot, target.as_frame()?)))
        });
        for (slot, target) in targets.filter(|(_, target)| vm.is_destroyed(*target)).collect::<Vec<_>>() {
            self.relations.remove(subject, slot, target);
            self.cut_relation(vm, subject, slot, target);
        }
    }

    fn cut_relation(&mut self, vm: &mut Vm, subject: Frame, slot: Symbol, target: Frame) {
        self.rules.relation_changed(subject, slot, target);
        let is_mine = vm.tag(subject).is_none_or(|tag| self.frames[tag].owner == ME);
        if let Some(at) = vm.living(subject).ok().and_then(|layout| layout.slot(slot)).filter(|_| is_mine) {
            let interrupted = std::mem::take(&mut self.run);
            // Taking a key out of a map of one's own cannot fail.
            let _ = vm.store(self, subject, at, &[], Change::Remove(target.into()));
            self.run = interrupted;
        }
    }
}

fn relation_slots(vm: &Vm, frame: Frame) -> impl Iterator<Item = (Symbol, &Map)> {
    let slots = vm.frame_layout(frame).slots.iter().zip(vm.slots(frame));
    slots
        .filter(|(slot, _)| slot.added && vm.symbol_name(slot.name).starts_with(PREFIX))
        .filter_map(|(slot, value)| Some((slot.name, value.as_map()?)))
}
