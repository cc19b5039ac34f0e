//! `new`, `spawn` and `object`: the given slots, then the computed defaults, then `init`.

use std::mem::take;

use super::task::{Task, TaskId};
use super::{Change, Machine, Vm};
use crate::class::Layout;
use crate::code::{MakeSite, Making};
use crate::error::{Error, Result};
use crate::frame::Life;
use crate::host::{Birth, Permit, Write};
use crate::names::Space;
use crate::value::{Class, Frame, Symbol, Value};

impl Machine<'_> {
    pub(super) fn make(&mut self, base: usize, site: &MakeSite, space: Space) -> Result<()> {
        if self.vm.collector.is_due(0) {
            self.vm.collect(self.task, self.host);
        }
        let subject = &self.task.stack[base];
        let object = subject.as_frame().filter(|_| site.making == Making::Object);
        let Some(class) = object.map(|frame| self.vm.data(frame).class).or(subject.as_class()) else {
            return Err(Error::new(format!("a frame is made from a class, not from {}", subject.a_type()))
                .blaming(0, subject));
        };
        let layout = self.vm.layout(class).clone();
        if site.key.get() != layout.key {
            if layout.slots.iter().any(|slot| slot.prefixes.secret && slot.home != space) {
                let name = self.vm.class_name(class);
                return Err(Error::new(format!(
                    "{name} has secrets, so only the kingdom that declares them may make one"
                )));
            }
            self.vm.match_slots(site, class, &layout, space)?;
        }
        self.vm.charge(8 + layout.slots.len());
        let values = &mut self.task.stack[base + 1..][..site.slots.len()];
        for (slot, value) in site.slots.iter().zip(&*values) {
            self.vm.check_fit(&layout.slots[usize::from(slot.get())], value)?;
        }
        let given = site.slots.iter().zip(values).map(|(slot, value)| (usize::from(slot.get()), take(value)));
        let (frame, init) = if site.making == Making::New {
            let mut slots: Box<[Value]> = layout.defaults.as_slice().into();
            given.for_each(|(slot, value)| slots[slot] = value);
            let frame = self.vm.allocate(class, Life::Alive, layout.key, slots)?;
            if !layout.behaviours.is_empty() {
                self.vm.in_init = self.task.initialised(self.vm);
                self.host.animate(self.vm, frame, space)?;
            }
            (frame, layout.init)
        } else {
            let given: Vec<_> = given.collect();
            self.vm.in_init = self.task.initialised(self.vm);
            self.vm.holder = site.holder;
            let birth = self.host.birth(self.vm, class, space, object, &given);
            self.vm.holder = None;
            let (frame, init) = match birth? {
                Birth::Whole(frame) => (frame, layout.init),
                Birth::Likeness(frame) => (frame, None),
                Birth::Known(frame) => {
                    self.task.stack[base] = frame.into();
                    return Ok(());
                }
            };
            self.vm.embody(frame, class);
            given.into_iter().for_each(|(slot, value)| drop(self.vm.poke(frame, slot, value)));
            self.host.born(self.vm, frame);
            (frame, init)
        };
        self.task.stack[base] = frame.into();
        let mut top = base + 1;
        if let Some(init) = init {
            self.task.stack_call(self.vm, &mut top, init, frame.into(), &[])?;
            if site.making != Making::New {
                self.task.mark_init(self.vm);
            }
        }
        if layout.any_computed {
            let unset =
                (0..layout.slots.len()).filter(|&at| site.slots.iter().all(|it| usize::from(it.get()) != at));
            self.task.stack_defaults(self.vm, top, frame, unset)?;
        }
        Ok(())
    }

    pub(super) fn init_slot(&mut self, frame: Frame, name: Symbol, value: Value) -> Result<()> {
        let layout = self.vm.living(frame)?;
        // The class may have been redefined meanwhile.
        let Some(slot) = layout.slot(name) else { return Ok(()) };
        self.vm.check_fit(&layout.slots[slot], &value)?;
        let tagged = self.vm.tag(frame).is_some();
        let write = Write { frame, slot, path: &[], change: &Change::Set(value.clone()), initial: true };
        if !tagged || self.host.permit(self.vm, &write)? == Permit::Apply {
            self.vm.poke(frame, slot, value);
            if tagged {
                self.host.written(self.vm, frame, slot, Permit::Apply);
            }
        }
        Ok(())
    }
}

impl Task {
    fn stack_defaults(
        &mut self,
        vm: &mut Vm,
        mut top: usize,
        frame: Frame,
        slots: impl DoubleEndedIterator<Item = usize>,
    ) -> Result<()> {
        let layout = vm.frame_layout(frame).clone();
        let mut codes = slots.rev().filter_map(|slot| layout.slots[slot].computed);
        codes.try_for_each(|code| self.stack_call(vm, &mut top, code, frame.into(), &[]))
    }
}

impl Vm {
    /// A task that works out the defaults of those of `slots` that are not constants, if there are any.
    pub fn start_defaults(&mut self, frame: Frame, slots: &[usize]) -> Result<Option<TaskId>> {
        let layout = self.living(frame)?;
        if slots.iter().all(|&slot| layout.slots[slot].computed.is_none()) {
            return Ok(None);
        }
        self.start_with(|vm, task| task.stack_defaults(vm, 0, frame, slots.iter().copied())).map(Some)
    }

    #[cold]
    fn match_slots(&self, site: &MakeSite, class: Class, layout: &Layout, space: Space) -> Result<()> {
        site.key.set(crate::code::NO_KEY);
        for (&name, cache) in site.names.iter().zip(&site.slots) {
            let hidden = |&at: &usize| layout.slots[at].prefixes.private && layout.slots[at].home != space;
            let at = layout.slot(name).filter(|at| !hidden(at));
            cache
                .set(at.ok_or_else(|| self.no_slot(self.class_name(class), layout, self.symbol_name(name)))?
                    as u16);
        }
        site.key.set(layout.key);
        Ok(())
    }
}
