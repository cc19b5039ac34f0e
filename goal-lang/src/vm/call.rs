//! Calls and sends, from a running task or as the start of a new one.

use super::step::Next;
use super::task::{Task, TaskId};
use super::{Change, Machine, Vm};
use crate::class::Layout;
use crate::error::{Error, Result, wrong_count};
use crate::library::{Body, Call, Flow};
use crate::limits::MAX_ARGUMENTS;
use crate::names::Space;
use crate::value::{Builtin, Class, Code, Frame, Symbol, Value, View};

impl Machine<'_> {
    /// Calls what is at `base` with the `count` values after it.
    pub(super) fn call_value(&mut self, base: usize, count: usize) -> Result<Next> {
        let callee = &self.task.stack[base];
        match callee.view() {
            View::Function(code, _) => self.task.call(self.vm, code, base, count).map(|()| Next::Go),
            View::Builtin(builtin) => {
                self.vm.check_count(builtin, count)?;
                // This instruction's operands are not the built-in's arguments.
                self.call_builtin(builtin, base, count).map_err(Error::unblamed)
            }
            View::Class(class) => {
                let name = self.vm.class_name(class);
                Err(Error::new(format!("{name} is a class, not a function"))
                    .with_hint(format!("write `new {name}(...)`, or `spawn {name}(...)` to share it")))
            }
            _ => Err(Error::new(format!("cannot call {}", callee.a_type())).blaming(0, callee)),
        }
    }

    #[inline]
    pub(super) fn announce_send(&mut self, base: usize, count: usize, name: Symbol) {
        if let Some(frame) = self.task.stack[base].as_frame().filter(|&frame| self.vm.is_traced(frame)) {
            self.host.sent(self.vm, frame, name, &self.task.stack[base + 1..][..count]);
        }
    }

    #[inline]
    pub(super) fn call_pure(&mut self, builtin: Builtin, first: usize, count: usize) -> Result<Value> {
        match self.vm.natives[builtin.0 as usize].body {
            Body::Pure(body) => body(&mut Call { vm: self.vm, task: self.task, builtin, first, count }),
            _ => unreachable!("only pure built-ins have instructions of their own"),
        }
    }

    #[inline]
    pub(super) fn call_builtin(&mut self, builtin: Builtin, base: usize, count: usize) -> Result<Next> {
        let body = self.vm.natives[builtin.0 as usize].body;
        let mut call = Call { vm: self.vm, task: self.task, builtin, first: base + 1, count };
        let flow = match body {
            Body::Pure(body) => {
                self.task.stack[base] = body(&mut call)?;
                return Ok(Next::Go);
            }
            Body::Control(body) => body(&mut call, self.host)?,
            Body::Host(index) => {
                call.vm.in_init = call.task.initialised(call.vm);
                let flow = self.host.call(index, &mut call);
                self.vm.trusted = None;
                flow?
            }
        };
        self.task.stack[base] = Value::NIL;
        match flow {
            Flow::Return(value) => self.task.stack[base] = value,
            Flow::Pause => return Ok(Next::Pause),
            Flow::Call(function, args) => {
                let Some(code) = function.as_function() else {
                    return Err(Error::new(format!(
                        "expected a function written in Goal, not {}",
                        self.vm.brief(&function)
                    )));
                };
                self.task.lay(base, function, &args)?;
                self.task.call(self.vm, code, base, args.len())?;
            }
            Flow::Send(target, name, args) => {
                self.task.lay(base, target.into(), &args)?;
                self.announce_send(base, args.len(), name);
                self.task.send(self.vm, base, args.len(), name, self.task.space(), None)?;
            }
            Flow::Write(frame, slot, value) => {
                drop(self.write_slot(base + 1, frame, slot, &[], Change::Set(value))?)
            }
        }
        Ok(Next::Go)
    }
}

impl Task {
    #[inline]
    fn call(&mut self, vm: &mut Vm, code: Code, base: usize, count: usize) -> Result<()> {
        vm.check_params(code, count)?;
        self.enter(vm, code, base)
    }

    /// Puts a callee and its arguments at `base`.
    fn lay(&mut self, base: usize, callee: Value, args: &[Value]) -> Result<()> {
        if args.len() > MAX_ARGUMENTS {
            return Err(Error::new(format!("a call may have at most {MAX_ARGUMENTS} arguments")));
        }
        self.reach(base + 1 + args.len());
        self.stack[base] = callee;
        self.stack[base + 1..][..args.len()].clone_from_slice(args);
        Ok(())
    }

    /// Sends `name` to the frame at `base`, for code of `space`; with `above`, to its part above that
    /// class. Gives the layout's key and the method, for a cache.
    #[inline]
    pub(super) fn send(
        &mut self,
        vm: &mut Vm,
        base: usize,
        count: usize,
        name: Symbol,
        space: Space,
        above: Option<Class>,
    ) -> Result<Option<(u32, Code)>> {
        let Some(frame) = self.stack[base].as_frame() else {
            return Err(vm.no_receiver(&self.stack[base], name, count));
        };
        let layout = match above {
            None => vm.living(frame)?,
            Some(class) => vm.layout(vm.decl(class).parent.unwrap_or(Class::UNKNOWN)),
        };
        if let Some(code) = vm.find_method(frame, layout, name, Some(space))? {
            let key = layout.key;
            self.call(vm, code, base, count)?;
            return Ok(Some((key, code)));
        }
        // Each ancestor's `on` runs anyway, and not every ancestor has an `init`.
        let is_event = vm.frame_layout(frame).handlers.contains_key(&name);
        if above.is_none() && is_event {
            let args = self.stack[base + 1..][..count].to_vec();
            self.stack_handlers(vm, base + 1, frame, name, &args, None)?;
        } else if above.is_none() || !is_event && name != Symbol::INIT {
            return Err(vm.no_method(frame, layout, name));
        }
        self.stack[base] = Value::NIL;
        Ok(None)
    }

    /// Stacks the `on` handlers of an event, so that the parent's run first: the private ones, the others, or all.
    fn stack_handlers(
        &mut self,
        vm: &mut Vm,
        mut top: usize,
        frame: Frame,
        event: Symbol,
        args: &[Value],
        private: Option<bool>,
    ) -> Result<()> {
        let layout = vm.frame_layout(frame).clone();
        let handlers = layout.handlers.get(&event).into_iter().flatten().rev();
        for on in handlers.filter(|on| private.is_none_or(|private| private == on.private)) {
            if usize::from(vm.proto(on.code).params) > args.len() {
                vm.check_params(on.code, args.len())?;
            }
            self.stack_call(vm, &mut top, on.code, frame.into(), args)?;
        }
        Ok(())
    }
}

impl Vm {
    /// A task that calls a function written in Goal.
    pub fn start(&mut self, function: &Value, args: &[Value]) -> Result<TaskId> {
        let code = function
            .as_function()
            .ok_or_else(|| Error::new(format!("a task cannot start with {}", self.brief(function))))?;
        self.start_code(code, function.clone(), args)
    }

    /// A task that runs a top level, or a behaviour of the frame `this`.
    #[inline]
    pub fn start_code(&mut self, code: Code, this: Value, args: &[Value]) -> Result<TaskId> {
        self.check_params(code, args.len())?;
        self.start_with(|vm, task| {
            if vm.entries[code.0 as usize].is_line {
                task.extras.get_or_insert_default().line = vm.enter_line(code);
            }
            task.stack_call(vm, &mut 0, code, this, args)
        })
    }

    /// A task that sends a message: to the method `name`, or else to that event's handlers. With
    /// `private`, it goes only to those that are private, or only to those that are not.
    pub fn start_send(
        &mut self,
        frame: Frame,
        name: Symbol,
        args: &[Value],
        private: Option<bool>,
    ) -> Result<TaskId> {
        self.living(frame)?;
        match self.check_send(frame, name, args.len(), None)? {
            Some(code) => self.start_code(code, frame.into(), args),
            None => self.start_with(|vm, task| task.stack_handlers(vm, 0, frame, name, args, private)),
        }
    }

    /// Whether code of `space` could send this. Gives the method, if it is one and not an event. An absent
    /// frame is checked against its class, and passes if that is unknown.
    pub fn check_send(
        &self,
        frame: Frame,
        name: Symbol,
        count: usize,
        space: Option<Space>,
    ) -> Result<Option<Code>> {
        let layout = match self.exact_class(frame) {
            _ if self.is_destroyed(frame) => self.living(frame)?,
            Some(class) => self.layout(class),
            None => return Ok(None),
        };
        match self.find_method(frame, layout, name, space)? {
            Some(code) => self.check_params(code, count).map(|()| Some(code)),
            None if layout.handlers.contains_key(&name) => Ok(None),
            None => Err(self.no_method(frame, layout, name)),
        }
    }

    #[inline]
    fn check_params(&self, code: Code, count: usize) -> Result<()> {
        let params = usize::from(self.entries[code.0 as usize].params);
        if params == count { Ok(()) } else { Err(self.miscount(code, count)) }
    }

    #[cold]
    fn miscount(&self, code: Code, count: usize) -> Error {
        let proto = self.proto(code);
        let error = wrong_count(proto.short_name(), proto.params.into(), proto.params.into(), count);
        // A function with no name is known by its place alone.
        if proto.name == "fn" {
            error.with_hint(format!("this is the `fn` at {}", proto.place(proto.sites[0].span)))
        } else {
            error
        }
    }

    #[inline]
    fn find_method(
        &self,
        frame: Frame,
        layout: &Layout,
        name: Symbol,
        space: Option<Space>,
    ) -> Result<Option<Code>> {
        let Some(method) = layout.methods.get(&name) else { return Ok(None) };
        if method.private.zip(space).is_some_and(|(home, space)| home != space) {
            let (name, frame) = (self.symbol_name(name), self.describe(frame));
            return Err(Error::new(format!("method `{name}` of {frame} is private to its kingdom")));
        }
        Ok(Some(method.code))
    }

    #[cold]
    fn no_method(&self, frame: Frame, layout: &Layout, name: Symbol) -> Error {
        let text = self.symbol_name(name);
        let error = Error::new(format!("{} has no method `{text}`", self.describe(frame)));
        if layout.slot(name).is_some() {
            return error.with_hint(format!("`{text}` is a slot: read it with `.{text}`"));
        }
        error.suggesting(text, layout.messages().map(|name| self.symbol_name(name)))
    }

    #[cold]
    fn no_receiver(&self, target: &Value, name: Symbol, count: usize) -> Error {
        let name = self.symbol_name(name);
        let error = Error::new(format!("cannot send `{name}` to {}", target.a_type())).blaming(0, target);
        let verb = crate::code::Verb::MESSAGES.into_iter().find(|verb| verb.name() == name);
        match (target.view(), verb) {
            (View::List(_) | View::Map(_), Some(verb)) => {
                wrong_count(name, verb.arguments(), verb.arguments(), count)
            }
            _ if self.global(Space::LIBRARY, name).is_some() && !target.is_nil() => {
                error.with_hint(format!("`{name}` is a function: write `{name}(value, ...)`"))
            }
            (View::List(_) | View::Map(_), None) => {
                error.with_hint("its messages are `push`, `pop`, `insert` and `remove`")
            }
            _ => error,
        }
    }
}
