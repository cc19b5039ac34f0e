//! Firing the daemons and watchers of a slot that has changed.

use super::Vm;
use super::task::{DAEMON, Firing, Task, TaskId};
use crate::error::{Error, Result};
use crate::limits::MAX_CASCADE;
use crate::value::{Frame, Symbol, Value};

impl Task {
    /// Stacks their calls from `top` on, so that they run before the writer goes on.
    pub(super) fn fire(
        &mut self,
        vm: &mut Vm,
        mut top: usize,
        frame: Frame,
        slot: usize,
        old: Value,
    ) -> Result<()> {
        let layout = vm.frame_layout(frame).clone();
        let name = layout.slots[slot].name;
        let running =
            |firing: &Firing| self.calls.get(firing.depth).is_some_and(|call| call.code & DAEMON != 0);
        let cascade = &mut self.extras.get_or_insert_default().cascade;
        while cascade.pop_if(|firing| !running(firing)).is_some() {}
        if cascade.len() >= MAX_CASCADE {
            return Err(Self::cycle(cascade, vm, frame, name));
        }
        let depth = self.calls.len();
        if vm.data(frame).has_extras {
            let watchers =
                vm.extras[&frame.index].watchers.iter().rev().filter(|watcher| watcher.slot == name);
            let functions: Vec<_> =
                watchers.map(|watcher| (watcher.function.clone(), watcher.apart)).collect();
            let now = if self.sees_variations { vm.seen(frame, slot) } else { &vm.slots(frame)[slot] };
            let args = [old.clone(), now.clone()];
            for (function, apart) in functions {
                let Some(code) = function.as_function() else { continue };
                match apart {
                    None => self.stack_call(vm, &mut top, code, function, &args)?,
                    Some(space) => {
                        let id = vm.start_with(|vm, task| task.stack_call(vm, &mut 0, code, function, &args));
                        vm.apart.extend(id.map(|id| (id, space)));
                    }
                }
            }
        }
        for &daemon in layout.slots[slot].daemons.iter().rev() {
            self.stack_call(vm, &mut top, daemon, frame.into(), std::slice::from_ref(&old))?;
        }
        if let Some(call) = self.calls.get_mut(depth) {
            call.code |= DAEMON;
            self.extras.get_or_insert_default().cascade.push(Firing { depth, frame, slot: name });
        }
        Ok(())
    }

    #[cold]
    fn cycle(cascade: &[Firing], vm: &Vm, frame: Frame, slot: Symbol) -> Error {
        let start = cascade.iter().rposition(|firing| (firing.frame, firing.slot) == (frame, slot));
        let links = cascade[start.unwrap_or(MAX_CASCADE - 3)..].iter().map(|it| (it.frame, it.slot));
        let names: Vec<_> = links
            .take(12)
            .chain([(frame, slot)])
            .map(|(frame, slot)| format!("{}.{}", vm.describe(frame), vm.symbol_name(slot)))
            .collect();
        Error::new(format!("daemons fired one another more than {MAX_CASCADE} deep: {}", names.join(" -> ")))
            .with_hint("a daemon fires only on a change, so let the cycle settle on one value")
    }
}

impl Vm {
    /// A task that runs the daemons of a slot which the host has changed, if it has any.
    pub fn start_daemons(&mut self, frame: Frame, slot: usize, old: Value) -> Result<Option<TaskId>> {
        if !self.is_observed(frame, slot).0 {
            return Ok(None);
        }
        self.start_with(|vm, task| task.fire(vm, 0, frame, slot, old)).map(Some)
    }

    /// Whether a change fires anything, and whether that asks for the old value.
    #[inline]
    pub fn is_observed(&self, frame: Frame, slot: usize) -> (bool, bool) {
        let slot = &self.frame_layout(frame).slots[slot];
        let watched = self.data(frame).has_extras
            && self.extras[&frame.index].watchers.iter().any(|it| it.slot == slot.name);
        (watched || !slot.daemons.is_empty(), watched || slot.wants_old)
    }
}
