//! Tasks: a stack of registers and a stack of calls, both on the heap.

use super::Vm;
use crate::code::{Op, Proto};
use crate::error::{Error, Place, Result};
use crate::limits::{MAX_CALL_DEPTH, MAX_STACK, MAX_TASKS};
use crate::names::Space;
use crate::value::{Code, Frame, Symbol, Value};

/// Reused once its task has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(u32);

impl TaskId {
    /// Small and dense, for a host's own table.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Registers that an ended task may keep for the next.
const SPARE_REGISTERS: usize = 256;

/// Invariant: `stack` reaches past the window of every call.
#[derive(Default)]
pub(crate) struct Task {
    pub(crate) stack: Vec<Value>,
    pub(super) calls: Vec<ActiveCall>,
    pub(super) stretch: Stretch,
    pub(super) extras: Option<Box<TaskExtras>>,
    pub(crate) scanned: u32,
    pub(super) sees_variations: bool,
    in_use: bool,
}

/// The calls from position `first` on, which are all of one space or of the library.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stretch {
    pub(super) space: Space,
    pub(super) first: u32,
}

impl Default for Stretch {
    fn default() -> Self {
        Self { space: Space::LIBRARY, first: 0 }
    }
}

/// What most tasks never need.
#[derive(Default)]
pub(super) struct TaskExtras {
    /// The writes whose daemons are running, outermost first. The last ones may have finished.
    pub(super) cascade: Vec<Firing>,
    /// The stretches beneath the task's own, outermost first, but for one of the library's alone.
    outer: Vec<Stretch>,
    /// Where it was started, to blame when all of its own code is the library's.
    origin: Option<Place>,
    /// The position among the calls of the outermost `init` of a spawned frame, if that has not ended.
    init: usize,
    /// The top level of the typed line whose code it keeps from being freed.
    pub(super) line: Option<Code>,
}

#[derive(Clone, Copy)]
pub(super) struct ActiveCall {
    /// The next instruction: always one of its proto's.
    pub(super) pc: *const Op,
    pub(super) base: u32,
    /// The proto, with `DAEMON` set if a write started the call, and `INIT` if a `spawn` did.
    pub(super) code: u32,
}

pub(super) const DAEMON: u32 = 1 << 31;
const INIT: u32 = 1 << 30;

pub(super) struct Firing {
    /// The position among the calls of the last of its daemons to run.
    pub(super) depth: usize,
    pub(super) frame: Frame,
    pub(super) slot: Symbol,
}

impl ActiveCall {
    #[inline]
    pub(super) fn code(&self) -> Code {
        Code(self.code & !(DAEMON | INIT))
    }

    /// The position of `pc` in `proto`.
    #[inline]
    pub(super) fn next(&self, proto: &Proto) -> usize {
        (self.pc.addr() - proto.ops.as_ptr().addr()) / size_of::<Op>()
    }

    /// The instruction in progress, unless the call has not begun.
    pub(super) fn place(&self, vm: &Vm) -> Option<Place> {
        let proto = vm.proto(self.code());
        Some(proto.place(proto.sites[self.next(proto).checked_sub(1)?].span))
    }
}

impl Task {
    /// Starts a call whose window begins at `base`. It runs before those already there.
    #[inline]
    pub(super) fn enter(&mut self, vm: &mut Vm, code: Code, base: usize) -> Result<()> {
        let entry = vm.entries[code.0 as usize];
        let end = base + usize::from(entry.registers);
        if self.calls.len() >= MAX_CALL_DEPTH || end > MAX_STACK {
            let limit = format!("the limit is {MAX_CALL_DEPTH} calls, holding {MAX_STACK} values");
            let name = vm.proto(code).short_name();
            return Err(Error::new(format!("calls of `{name}` are nested too deep: {limit}"))
                .with_hint("does a recursion lack its last case?"));
        }
        self.reach(end);
        if entry.space != self.stretch.space && entry.space != Space::LIBRARY {
            let stretch = Stretch { space: entry.space, first: self.calls.len() as u32 };
            let outer = std::mem::replace(&mut self.stretch, stretch);
            if outer.space != Space::LIBRARY {
                self.extras.get_or_insert_default().outer.push(outer);
            }
        }
        vm.fuel -= i64::from(entry.cost);
        self.calls.push(ActiveCall { pc: entry.start, base: base as u32, code: code.0 });
        Ok(())
    }

    /// Drops the stretches whose calls have all ended.
    #[inline]
    pub(super) fn leave_stretches(&mut self) {
        while self.stretch.first as usize >= self.calls.len().max(1) {
            self.stretch = self.extras.as_mut().and_then(|extras| extras.outer.pop()).unwrap_or_default();
        }
    }

    /// The spaces whose calls have led to the present stretch, innermost first. A daemon that waits its turn has not.
    #[inline]
    pub(super) fn callers(&self, vm: &Vm) -> Vec<Space> {
        let mut end = self.stretch.first;
        let has_begun = |stretch: &&Stretch| {
            let calls =
                &self.calls[stretch.first as usize..std::mem::replace(&mut end, stretch.first) as usize];
            calls.iter().any(|call| call.next(vm.proto(call.code())) > 0)
        };
        match self.extras.as_ref().filter(|extras| !extras.outer.is_empty()) {
            Some(extras) => {
                extras.outer.iter().rev().filter(has_begun).map(|stretch| stretch.space).collect()
            }
            None => Vec::new(),
        }
    }

    #[inline]
    pub(super) fn reach(&mut self, end: usize) {
        if self.stack.len() < end {
            self.stack.resize_with(end, Value::default);
        }
    }

    /// Starts a call of `code` on `this` at `*top`, with as many of `args` as it takes, and moves `top`
    /// past it. Calls stacked this way run last first, and their results are dropped.
    #[inline]
    pub(super) fn stack_call(
        &mut self,
        vm: &mut Vm,
        top: &mut usize,
        code: Code,
        this: Value,
        args: &[Value],
    ) -> Result<()> {
        self.enter(vm, code, *top)?;
        let params = usize::from(vm.entries[code.0 as usize].params);
        self.stack[*top] = this;
        for at in 0..params {
            self.stack[*top + 1 + at] = args.get(at).cloned().unwrap_or_default();
        }
        *top += 1 + params;
        Ok(())
    }

    /// Drops the values in dead registers, between two instructions.
    pub(super) fn forget_dead(&mut self, vm: &Vm) {
        if let Some(call) = self.calls.last() {
            let proto = vm.proto(call.code());
            self.forget_from(vm, call.base as usize + usize::from(proto.sites[call.next(proto)].live));
        }
    }

    /// Within an instruction that would copy a list: drops whatever may hold it and is not needed again.
    pub(super) fn let_go(&mut self, vm: &Vm, live: usize) {
        const CALLS: usize = 4;
        const VARIABLES: usize = 256;
        self.forget_from(vm, live);
        for call in self.calls.iter().rev().take(CALLS) {
            let proto = vm.proto(call.code());
            let Some(now) = (call.next(proto) as u32).checked_sub(1) else { continue };
            for (register, _) in
                proto.spent.iter().take(VARIABLES).filter(|(_, unneeded)| unneeded.contains(&now))
            {
                self.stack[call.base as usize + usize::from(*register)] = Value::NIL;
            }
        }
    }

    fn forget_from(&mut self, vm: &Vm, live: usize) {
        // No call starts above the last, so `widest` bounds them all without a walk down a deep stack.
        let end = match self.calls.as_slice() {
            [.., last] if self.calls.len() > 16 => last.base as usize + vm.widest,
            calls => {
                let end =
                    |call: &ActiveCall| call.base as usize + usize::from(vm.proto(call.code()).registers);
                calls.iter().map(end).max().unwrap_or(0)
            }
        };
        self.stack.truncate(end);
        self.stack.iter_mut().skip(live).for_each(|value| *value = Value::NIL);
    }

    /// Notes that the last call is the `init` of a spawned frame.
    pub(super) fn mark_init(&mut self, vm: &Vm) {
        let (is_within, depth) = (self.is_in_init(vm), self.calls.len());
        if let Some(call) = self.calls.last_mut().filter(|_| !is_within) {
            call.code |= INIT;
            self.extras.get_or_insert_default().init = depth - 1;
        }
    }

    #[inline]
    pub(crate) fn is_in_init(&self, vm: &Vm) -> bool {
        let call = self.extras.as_ref().and_then(|extras| self.calls.get(extras.init));
        call.is_some_and(|call| call.code & INIT != 0 && call.next(vm.proto(call.code())) > 0)
    }

    /// The outermost frame whose `init` is running. It lies just below that call.
    pub(super) fn initialised(&self, vm: &Vm) -> Option<Frame> {
        let call = self.calls.get(self.extras.as_ref().filter(|_| self.is_in_init(vm))?.init)?;
        self.stack.get((call.base as usize).checked_sub(1)?)?.as_frame()
    }

    /// The innermost place that is not in the library.
    pub(crate) fn place(&self, vm: &Vm) -> Option<Place> {
        let mut own = self.calls.iter().rev().filter(|call| vm.proto(call.code()).space != Space::LIBRARY);
        own.find_map(|call| call.place(vm)).or_else(|| self.extras.as_ref()?.origin.clone())
    }

    /// The space of the innermost call that is not in the library.
    pub(crate) fn space(&self) -> Space {
        self.stretch.space
    }

    pub(crate) fn reads_variations(&self, vm: &Vm) -> bool {
        self.sees_variations || self.calls.last().is_some_and(|call| vm.proto(call.code()).typed)
    }
}

impl Vm {
    /// Makes a task, and lets `prepare` give it its first calls.
    #[inline]
    pub(super) fn start_with(
        &mut self,
        prepare: impl FnOnce(&mut Self, &mut Task) -> Result<()>,
    ) -> Result<TaskId> {
        let id = match self.free_tasks.pop() {
            Some(index) => TaskId(index),
            None if self.tasks.len() == MAX_TASKS => {
                return Err(Error::new(format!("at most {MAX_TASKS} tasks may be alive")));
            }
            None => {
                self.tasks.push(None);
                TaskId(self.tasks.len() as u32 - 1)
            }
        };
        let mut task = self.tasks[id.index()].take().unwrap_or_else(|| {
            // Most tasks never need more, and there may be a great many.
            Box::new(Task { calls: Vec::with_capacity(1), ..Task::default() })
        });
        (task.in_use, task.scanned) = (true, self.collector.cycle());
        let prepared = prepare(self, &mut task);
        self.check_in(id, task, prepared.is_err());
        prepared.map(|()| id)
    }

    #[inline]
    pub(super) fn check_out(&mut self, id: TaskId) -> Option<Box<Task>> {
        self.tasks.get_mut(id.index())?.take_if(|task| task.in_use)
    }

    #[inline]
    pub(super) fn check_in(&mut self, id: TaskId, mut task: Box<Task>, ended: bool) {
        if ended {
            if let Some(main) = task.extras.as_mut().and_then(|extras| extras.line.take()) {
                self.leave_line(main);
            }
            if task.stack.capacity() > SPARE_REGISTERS {
                *task = Task::default();
            }
            task.stack.clear();
            task.calls.clear();
            if let Some(extras) = &mut task.extras {
                extras.cascade.clear();
                extras.outer.clear();
                extras.origin = None;
            }
            (task.sees_variations, task.in_use, task.stretch) = Default::default();
            self.free_tasks.push(id.0);
        }
        self.tasks[id.index()] = Some(task);
    }

    /// A task for a watcher that runs [apart](crate::Host::watches_apart), with its space. The host is to run it.
    #[inline]
    pub fn take_apart(&mut self) -> Option<(TaskId, Space)> {
        self.apart.pop_front()
    }

    /// Ends a task that is not running.
    pub fn kill(&mut self, id: TaskId) {
        if let Some(mut task) = self.check_out(id) {
            self.collector.scan_task(&mut task);
            self.check_in(id, task, true);
        }
    }

    /// Lets a task that has not run yet read this peer's variations.
    pub fn show_variations(&mut self, id: TaskId) {
        if let Some(task) = &mut self.tasks[id.index()] {
            task.sees_variations = true;
        }
    }

    /// Says where a task was started, for errors in code that its author never wrote.
    pub fn set_origin(&mut self, id: TaskId, origin: Option<Place>) {
        if let Some(task) = &mut self.tasks[id.index()] {
            task.extras.get_or_insert_default().origin = origin;
        }
    }

    /// What a task that is not running was started to run.
    pub fn task_code(&self, id: TaskId) -> Option<Code> {
        Some(self.tasks[id.index()].as_ref()?.calls.first()?.code())
    }

    /// Where a task that is not running has got to.
    pub fn task_place(&self, id: TaskId) -> Option<Place> {
        let task = self.tasks[id.index()].as_ref()?;
        task.place(self).or_else(|| {
            let proto = self.proto(task.calls.last()?.code());
            Some(proto.place(proto.sites[0].span))
        })
    }
}
