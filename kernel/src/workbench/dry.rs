//! A run that only prints, in low Goal, what it would ask of the world.

use goal_lang::{Call, Change, Class, Flow, Frame, Result, Symbol, Value, Vm, Write};
use goal_low::{Datum, Instruction, Reach};

use crate::run::{Kind, Run};
use crate::world::World;

impl World {
    pub(super) fn run_dry(&mut self, call: &mut Call<'_>) -> Result<Flow> {
        let run = Run { kind: Kind::Echo, is_dry: true, ..self.nested_run()? };
        let id = call.vm.start(call.arg(0), &[])?;
        Ok(self.run_first(call, id, run))
    }

    /// For a built-in that changes its first argument. True if that is shared, and the call has been printed in place of that.
    pub(crate) fn only_shows(&mut self, call: &Call<'_>) -> bool {
        let is_plain = call.arg(0).as_frame().is_some_and(|frame| call.vm.tag(frame).is_none());
        let is_shown = self.run.is_dry && !is_plain;
        if is_shown {
            let args: Vec<_> = call.args().iter().map(|arg| self.pack(call.vm, arg).to_string()).collect();
            self.out.print(None, format!("{}({})", call.name(), args.join(", ")));
        }
        is_shown
    }

    pub(crate) fn show_dry_send(
        &mut self,
        vm: &Vm,
        reach: Reach,
        frame: Frame,
        method: Symbol,
        args: &Value,
    ) -> Flow {
        if let (Some(tag), Datum::List(args)) = (vm.tag(frame), self.pack(vm, args)) {
            let (target, method) = (self.frames[tag].id, vm.symbol_name(method).into());
            self.show_dry(vm, Instruction::Send { reach, target, method, args }.to_string(), tag);
        }
        Flow::Return(Value::NIL)
    }

    pub(crate) fn show_dry_write(&mut self, vm: &Vm, tag: u32, write: &Write<'_>) {
        let low = |value| self.pack(vm, value);
        let change = match write.change {
            Change::Set(value) => format!("= {}", low(value)),
            Change::Push(value) => format!("<- push({})", low(value)),
            Change::Pop => "<- pop()".into(),
            Change::Insert(at, value) => format!("<- insert({}, {})", low(at), low(value)),
            Change::Remove(at) => format!("<- remove({})", low(at)),
        };
        let step = |step: &Value| match step.as_symbol() {
            Some(name) => format!(".{}", vm.symbol_name(name)),
            None => format!("[{}]", self.pack(vm, step)),
        };
        let path: String = write.path.iter().map(step).collect();
        let slot = vm.symbol_name(vm.frame_layout(write.frame).slots[write.slot].name);
        self.show_dry(vm, format!("{}.{slot}{path} {change}", self.frames[tag].id), tag);
    }

    pub(crate) fn show_dry_birth(&mut self, vm: &Vm, class: Class, given: &[(usize, Value)]) {
        let slot = |(at, value): &(usize, Value)| {
            format!("{} = {}", vm.symbol_name(vm.layout(class).slots[*at].name), self.pack(vm, value))
        };
        let slots = given.iter().map(slot).collect::<Vec<_>>().join(", ");
        self.out.print(None, format!("spawn {}({slots})", vm.class_name(class)));
    }

    pub(crate) fn show_dry(&mut self, vm: &Vm, low: String, tag: u32) {
        let shared = &self.frames[tag];
        let (name, owner) = (vm.describe(shared.frame), &self.members[shared.owner as usize].name);
        self.out.print(None, format!("{low}    # {name}, owned by {owner}"));
    }
}
