//! Changing classes under their living frames: redefinition, and slots added at run time.

use std::rc::Rc;

use goal_syntax::ast::Prefixes;

use crate::FastMap;
use crate::class::{ClassData, Decl, Initial, Layout, Member, Role};
use crate::error::{Error, Result};
use crate::frame::Life;
use crate::value::{Class, Frame, Symbol, Value, Walk};
use crate::vm::Vm;

/// A living frame whose class has changed.
pub struct Reshaped {
    pub frame: Frame,
    /// The slots that it had, by which the host can move what it keeps per slot.
    pub old: Rc<Layout>,
    /// And their values.
    pub values: Box<[Value]>,
    /// New slots whose defaults need code to run: see [`Vm::start_defaults`].
    pub unset: Vec<usize>,
    /// Values that no longer fit their slot's type, and have given way to its default.
    pub misfits: Vec<(Symbol, Value)>,
}

impl Vm {
    pub(crate) fn add_class(&mut self, decl: Decl, layout: Layout) -> Class {
        self.classes.push(ClassData { decl, layout: Rc::new(layout), extensions: FastMap::default() });
        Class(self.classes.len() as u32 - 1)
    }

    /// Lays out again the classes whose declarations have changed and their descendants, and moves the
    /// frames of all of them to their new layouts.
    pub(crate) fn relink(&mut self, changed: &[Class]) -> Vec<Reshaped> {
        if changed.is_empty() {
            return Vec::new();
        }
        let all = (0..self.classes.len() as u32).map(Class);
        let mut stale: Vec<_> =
            all.filter(|&class| self.lineage(class).any(|it| changed.contains(&it))).collect();
        stale.sort_by_cached_key(|&class| self.lineage(class).count());
        let mut old = FastMap::default();
        for class in stale {
            let decl = self.decl(class).clone();
            let parent = decl.parent.map(|parent| self.layout(parent).clone());
            // A descendant's member that names a slot now gone lies dormant.
            let layout = self.lay_out(&decl, parent.as_deref(), &mut Vec::new());
            old.insert(class, std::mem::replace(&mut self.classes[class.0 as usize].layout, Rc::new(layout)));
        }
        let mut reshaped = Vec::new();
        for index in 0..self.frames.len() {
            let data = &self.frames[index];
            if let Some(old) = old.get(&data.class).filter(|_| data.life == Life::Alive) {
                reshaped.push(self.reshape(Frame { index: index as u32, generation: data.generation }, old));
            }
        }
        reshaped
    }

    /// Slots match by name. One still at its old default follows the new one.
    fn reshape(&mut self, frame: Frame, old: &Rc<Layout>) -> Reshaped {
        self.shade(frame);
        let layout = self.frame_layout(frame).clone();
        let values = std::mem::take(&mut self.data_mut(frame).slots);
        let mut reshaped = Reshaped {
            frame,
            old: old.clone(),
            values: Box::default(),
            unset: Vec::new(),
            misfits: Vec::new(),
        };
        let mut slots: Box<[Value]> = layout.defaults.as_slice().into();
        for (at, slot) in layout.slots.iter().enumerate() {
            let untouched = |was: usize| {
                old.slots[was].computed.is_none()
                    && Walk::default().same(&values[was], &old.defaults[was]).unwrap_or(false)
            };
            if let Some(was) = old.slot(slot.name).filter(|&was| !untouched(was)) {
                let value = values[was].clone();
                if self.check_fit(slot, &value).is_ok() {
                    slots[at] = value;
                    continue;
                }
                reshaped.misfits.push((slot.name, value));
            }
            reshaped.unset.extend(slot.computed.map(|_| at));
        }
        (self.data_mut(frame).slots, reshaped.values) = (slots, values);
        if let Some(mut extras) = self.extras.remove(&frame.index) {
            extras.variations.retain(|(name, value)| {
                layout.slot(*name).is_some_and(|at| self.check_fit(&layout.slots[at], value).is_ok())
            });
            self.extras.insert(frame.index, extras);
        }
        self.rekey(frame);
        reshaped
    }

    /// The slot `name` of a living frame, added to that frame alone, as `nil`, if it has none.
    pub fn ensure_slot(&mut self, frame: Frame, name: Symbol) -> Result<usize> {
        if let Some(slot) = self.living(frame)?.slot(name) {
            return Ok(slot);
        }
        let parent = self.data(frame).class;
        let class = match self.classes[parent.0 as usize].extensions.get(&name) {
            Some(&class) => class,
            None => {
                let members = vec![(added_slot(name, Value::NIL), None)];
                let Decl { name: class_name, space, .. } = self.decl(parent);
                let decl = Decl {
                    name: class_name.clone(),
                    space: *space,
                    role: Role::Extension,
                    parent: Some(parent),
                    members,
                };
                let layout = self.try_lay_out(&decl)?;
                let class = self.add_class(decl, layout);
                self.classes[parent.0 as usize].extensions.insert(name, class);
                class
            }
        };
        let data = self.data_mut(frame);
        let mut slots = std::mem::take(&mut data.slots).into_vec();
        slots.push(Value::NIL);
        (data.class, data.slots) = (class, slots.into());
        self.rekey(frame);
        Ok(self.slots(frame).len() - 1)
    }

    /// Adds a slot to a class, and so to all its frames, present and future.
    pub(crate) fn add_class_slot(
        &mut self,
        class: Class,
        name: Symbol,
        value: Value,
    ) -> Result<Vec<Reshaped>> {
        let mut decl = self.decl(class).clone();
        decl.members.push((added_slot(name, value), None));
        self.try_lay_out(&decl)?;
        self.classes[class.0 as usize].decl = decl;
        self.charge(self.frames.len());
        Ok(self.relink(&[class]))
    }

    fn try_lay_out(&mut self, decl: &Decl) -> Result<Layout> {
        let parent = decl.parent.map(|parent| self.layout(parent).clone());
        let mut errors: Vec<Error> = Vec::new();
        let layout = self.lay_out(decl, parent.as_deref(), &mut errors);
        self.charge(layout.slots.len() * 16);
        // Only the new member, which has no place, can be the caller's fault.
        errors.into_iter().find(|error| error.place().is_none()).map_or(Ok(layout), Err)
    }
}

fn added_slot(name: Symbol, value: Value) -> Member {
    Member::Slot {
        name,
        prefixes: Prefixes::default(),
        precision: None,
        kind: None,
        initial: Some(Initial::Constant(value)),
        added: true,
    }
}
