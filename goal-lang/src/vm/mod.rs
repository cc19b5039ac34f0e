//! The virtual machine. `step` gives every instruction its meaning; `fast` and `aside` run their
//! plain cases.

mod arith;
mod aside;
mod call;
mod daemon;
mod edit;
mod fast;
mod make;
mod protos;
mod read;
mod step;
mod task;
mod unwind;

use std::collections::VecDeque;
use std::rc::Rc;

pub(crate) use arith::{Arith, remainder};
pub use edit::Change;
pub(crate) use task::Task;
pub use task::TaskId;

use crate::class::{ClassData, Decl, Role};
use crate::code::Proto;
use crate::collect::Collector;
use crate::error::Error;
use crate::frame::{Extras, FrameData};
use crate::host::{Host, Permit};
use crate::library::{self, Native};
use crate::names::{Binding, Global, Names, Space, Symbols};
use crate::value::{Code, Frame, Symbol, Value};
use crate::{FastMap, OrderedSet};

/// Why [`Vm::run`] came back. After `Done` and `Failed` the task is gone.
pub enum Exit {
    Done(Value),
    Failed(Error),
    /// The fuel ran out.
    Preempted,
    /// One of the host's built-ins asked for it.
    Paused,
}

pub struct Vm {
    pub(crate) is_guarded: Option<fn(&str) -> bool>,
    pub(crate) frames: Vec<FrameData>,
    pub(crate) free_frames: Vec<u32>,
    pub(crate) extras: FastMap<u32, Extras>,
    pub(crate) collector: Collector,
    pub(crate) last_watcher: u64,

    pub(crate) classes: Vec<ClassData>,
    pub(crate) last_key: u32,
    pub(crate) secrets: OrderedSet<Symbol>,
    pub(crate) symbols: Symbols,
    pub(crate) spaces: Vec<Names>,
    pub(crate) globals: Vec<Value>,
    pub(crate) bindings: Vec<Binding>,
    pub(crate) natives: Vec<Native>,

    /// A proto stays for as long as a call or a value can name it.
    protos: Vec<Rc<Proto>>,
    entries: Vec<protos::Entry>,
    /// The last is reused first.
    free_codes: Vec<Code>,
    lines: protos::Lines,
    /// The most registers of any proto.
    widest: usize,
    memo: aside::Memo,
    /// The ASCII characters, as strings.
    letters: Vec<Value>,

    /// `None` while the task runs. An ended task's buffers wait there for the next.
    pub(crate) tasks: Vec<Option<Box<Task>>>,
    free_tasks: Vec<u32>,
    apart: VecDeque<(TaskId, Space)>,
    /// Calls of [`Vm::run`] in progress.
    pub(crate) runs: u32,
    fuel: i64,
    /// The error of a built-in that the inner loop called.
    failed: Option<Error>,
    /// See [`Vm::trust`]; and the slots of it that have changed since the host last heard.
    trusted: Option<Frame>,
    touched: u64,
    in_init: Option<Frame>,
    holder: Option<Symbol>,

    /// What a rehearsal has overwritten.
    pub(crate) journal: Option<Vec<Undo>>,
    /// The collector or the journal must hear of each write.
    pub(crate) guarded: bool,
    /// See [`Vm::set_patron`].
    pub(crate) patron: u32,
}

pub(crate) enum Undo {
    Global(Global, Value),
    Slot(Frame, usize, Value),
}

/// One task, running.
struct Machine<'a> {
    vm: &'a mut Vm,
    task: &'a mut Task,
    host: &'a mut dyn Host,
}

impl Vm {
    /// A machine with the standard library.
    pub fn new() -> Self {
        let letters = (0..128).map(|byte| String::from(char::from(byte)).into()).collect();
        #[rustfmt::skip]
        let mut vm = Self {
            letters, in_init: None, holder: None, runs: 0, patron: 0, is_guarded: None,
            frames: <_>::default(), free_frames: <_>::default(), extras: <_>::default(),
            collector: <_>::default(), last_watcher: <_>::default(), classes: <_>::default(),
            last_key: <_>::default(), symbols: <_>::default(), spaces: <_>::default(),
            globals: <_>::default(), bindings: <_>::default(), natives: <_>::default(),
            protos: <_>::default(), entries: <_>::default(), widest: <_>::default(),
            free_codes: <_>::default(), lines: <_>::default(), secrets: <_>::default(), apart: <_>::default(),
            memo: <_>::default(), tasks: <_>::default(), free_tasks: <_>::default(),
            fuel: <_>::default(), failed: <_>::default(), trusted: <_>::default(),
            touched: <_>::default(), journal: <_>::default(), guarded: <_>::default(),
        };
        let space = vm.add_space();
        let unknown =
            Decl { name: "frame".into(), space, role: Role::Class, parent: None, members: Vec::new() };
        let layout = vm.lay_out(&unknown, None, &mut Vec::new());
        vm.add_class(unknown, layout);
        library::install(&mut vm);
        vm
    }

    /// Takes fuel for work done outside the bytecode. A unit is about one instruction.
    #[inline]
    pub fn charge(&mut self, fuel: usize) {
        self.fuel = self.fuel.saturating_sub_unsigned(fuel as u64);
    }

    /// In [`Host::call`], [`Host::birth`] and [`Host::animate`]: the outermost spawned frame whose `init` the task is
    /// within, which a [`Birth::Likeness`](crate::Birth::Likeness) skips.
    pub fn initialised(&self) -> Option<Frame> {
        self.in_init
    }

    /// In [`Host::birth`]: the `b` of a top-level `let b = spawn ...`.
    pub fn holder(&self) -> Option<Symbol> {
        self.holder
    }

    /// What is left of the last run's fuel. It is below zero after an overrun.
    pub fn fuel(&self) -> i64 {
        self.fuel
    }

    /// Lets the run in progress, or else the next, put numbers, bools and vectors in this frame's slots without asking
    /// [`Host::permit`]. The host still hears of each slot that changes, before it is asked anything else,
    /// and the trust ends when one of its built-ins is called, or another space's code.
    #[inline]
    pub fn trust(&mut self, frame: Frame) {
        self.trusted = Some(frame);
    }

    pub fn distrust(&mut self) {
        self.trusted = None;
    }

    /// Runs a task until it ends, pauses, or has used up `fuel`.
    pub fn run(&mut self, id: TaskId, fuel: i64, host: &mut dyn Host) -> Exit {
        let Some(mut task) = self.check_out(id) else {
            return Exit::Failed(Error::new("this task has ended"));
        };
        self.fuel = fuel;
        self.collector.scan_task(&mut task);
        self.runs += 1;
        let exit = Machine { vm: self, task: &mut task, host }.run();
        self.runs -= 1;
        self.trusted = None;
        match exit {
            Exit::Preempted | Exit::Paused => task.forget_dead(self),
            Exit::Done(_) | Exit::Failed(_) => {}
        }
        if self.collector.is_due(fuel.saturating_sub(self.fuel) as usize) {
            self.collect(&mut task, host);
        }
        self.check_in(id, task, matches!(exit, Exit::Done(_) | Exit::Failed(_)));
        exit
    }

    /// From now until [`Vm::end_rehearsal`], changes to top-level variables, plain frames and `local`
    /// slots are only borrowed.
    pub fn begin_rehearsal(&mut self) {
        self.journal.get_or_insert_default();
        self.guarded = true;
    }

    pub fn end_rehearsal(&mut self) {
        for undo in self.journal.take().into_iter().flatten().rev() {
            match undo {
                Undo::Global(global, value) => self.set(global, value),
                Undo::Slot(frame, slot, value) if slot < self.slots(frame).len() => {
                    drop(self.poke(frame, slot, value))
                }
                Undo::Slot(..) => {}
            }
        }
        self.guarded = self.collector.is_marking();
    }
}

impl Default for Vm {
    fn default() -> Self {
        Self::new()
    }
}

impl Machine<'_> {
    fn run(&mut self) -> Exit {
        let mut stretch = self.task.stretch;
        self.tell_of_crossing();
        loop {
            fast::run(self.vm, self.task);
            while let Some(frame) = self.vm.trusted.filter(|_| self.vm.touched != 0) {
                let slot = self.vm.touched.trailing_zeros() as usize;
                self.vm.touched &= self.vm.touched - 1;
                self.host.written(self.vm, frame, slot, Permit::Apply);
            }
            if self.task.calls.is_empty() {
                return Exit::Done(self.task.stack.first_mut().map(std::mem::take).unwrap_or_default());
            } else if self.task.calls.len() == stretch.first as usize {
                self.task.leave_stretches();
            } else if self.vm.fuel <= 0 && self.vm.failed.is_none() {
                return Exit::Preempted;
            } else {
                match self.step().or_else(|error| self.unwind(error).map(|()| step::Next::Go)) {
                    Ok(step::Next::Go) => {}
                    Ok(step::Next::Pause) => return Exit::Paused,
                    Err(error) => return Exit::Failed(error),
                }
            }
            if self.task.stretch != stretch {
                (stretch, self.vm.trusted) = (self.task.stretch, None);
                self.tell_of_crossing();
            }
            if self.vm.fuel <= 0 && !self.task.calls.is_empty() {
                return Exit::Preempted;
            }
        }
    }

    #[inline]
    fn tell_of_crossing(&mut self) {
        let callers = self.task.callers(self.vm);
        self.vm.charge(callers.len());
        self.host.crossed(self.vm, self.task.stretch.space, &callers);
    }
}
