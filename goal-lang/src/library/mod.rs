//! The standard library. Each built-in is described once, beside its code.

mod basics;
mod bits;
mod curves;
mod format;
mod frames;
mod json;
pub(crate) mod limits;
mod lists;
mod maps;
mod maths;
mod noise;
mod numbers;
mod pattern;
mod regex;
mod rotations;
mod sequences;
mod strings;
mod support;
mod vectors;

use std::rc::Rc;

use crate::compile::Load;
use crate::error::{Error, Place, Result, Source, wrong_count};
use crate::host::Host;
use crate::names::{Help, Kind, Space};
use crate::value::{Builtin, Class, Frame, Map, Symbol, Value};
use crate::vm::{Task, Vm};

/// What a built-in that may steer its task does next.
pub enum Flow {
    Return(Value),
    /// Leaves [`Vm::run`]. When the task is run again, the call gives `nil`.
    Pause,
    /// Gives what this function, written in Goal, gives.
    Call(Value, Vec<Value>),
    Send(Frame, Symbol, Vec<Value>),
    /// Sets a slot of a living frame, and fires its daemons.
    Write(Frame, usize, Value),
}

pub(crate) type Pure = fn(&mut Call<'_>) -> Result<Value>;
type Control = fn(&mut Call<'_>, &mut dyn Host) -> Result<Flow>;

#[derive(Clone, Copy)]
pub(crate) enum Body {
    Pure(Pure),
    Control(Control),
    Host(usize),
}

pub(crate) struct Native {
    usage: &'static str,
    pub(crate) least: usize,
    most: usize,
    pub(crate) body: Body,
}

impl Native {
    fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    fn params(&self) -> impl Iterator<Item = &'static str> {
        let list = self.usage.split_once('(').map_or("", |(_, list)| list.trim_end_matches(')'));
        list.split(", ").filter(|param| !param.is_empty())
    }
}

pub(crate) fn install(vm: &mut Vm) {
    basics::install(vm);
    maths::install(vm);
    bits::install(vm);
    numbers::install(vm);
    sequences::install(vm);
    strings::install(vm);
    format::install(vm);
    regex::install(vm);
    lists::install(vm);
    maps::install(vm);
    json::install(vm);
    vectors::install(vm);
    rotations::install(vm);
    curves::install(vm);
    noise::install(vm);
    frames::install(vm);
    vm.load_library("Lists", "lists.goal", include_str!("lists.goal"));
}

impl Vm {
    /// Adds a function to the library. In `usage`, such as `"round(x, digits?)"`, a parameter that ends in
    /// `?` may be left out, and `...` stands for any number more. With no brackets, mentioning the name
    /// calls it. `body` must [charge](Vm::charge) for work that grows with its arguments.
    pub fn define(
        &mut self,
        topic: &str,
        usage: &'static str,
        text: &str,
        body: fn(&mut Call<'_>) -> Result<Value>,
    ) {
        self.define_native(topic, usage, text, Body::Pure(body));
    }

    /// As [`Vm::define`], for a function that [`Host::call`] runs by its `index`.
    pub fn define_host(&mut self, topic: &str, usage: &'static str, text: &str, index: usize) {
        self.define_native(topic, usage, text, Body::Host(index));
    }

    fn define_control(&mut self, topic: &str, usage: &'static str, text: &str, body: Control) {
        self.define_native(topic, usage, text, Body::Control(body));
    }

    fn define_native(&mut self, topic: &str, usage: &'static str, text: &str, body: Body) {
        let mut native = Native { usage, least: 0, most: 0, body };
        native.least = native.params().filter(|param| !param.ends_with(['?', '.'])).count();
        native.most = if usage.ends_with("...)") { usize::MAX } else { native.params().count() };
        let builtin = Builtin(self.natives.len() as u32);
        let kind = if usage.contains('(') { Kind::Builtin(builtin) } else { Kind::Getter(builtin) };
        let help = Help { topic: topic.into(), usage: usage.into(), text: text.into() };
        let global = self.declare(Space::LIBRARY, native.name(), kind, Some(help));
        self.set(global, builtin.into());
        self.natives.push(native);
    }

    /// Adds declarations written in Goal to the library. The comment above each is its description.
    ///
    /// # Panics
    /// If the text has an error: it is part of the program, not input.
    pub fn load_library(&mut self, topic: &str, name: &str, text: &str) -> crate::Loaded {
        let sources: [Rc<Source>; 1] = [Source::new(name, text)];
        let load = Load { topic, ..Load::new(Space::LIBRARY, &sources) };
        self.load(load, &mut ()).unwrap_or_else(|errors| panic!("{errors:#?}"))
    }

    pub fn builtin_name(&self, builtin: Builtin) -> &'static str {
        self.natives[builtin.0 as usize].name()
    }

    pub(crate) fn check_count(&self, builtin: Builtin, count: usize) -> Result<()> {
        let native = &self.natives[builtin.0 as usize];
        if (native.least..=native.most).contains(&count) {
            return Ok(());
        }
        Err(wrong_count(native.name(), native.least, native.most, count)
            .with_hint(format!("write `{}`", native.usage)))
    }
}

/// A call of a built-in. The typed getters fail with a message that names the function and the parameter.
pub struct Call<'a> {
    pub vm: &'a mut Vm,
    pub(crate) task: &'a Task,
    pub(crate) builtin: Builtin,
    pub(crate) first: usize,
    pub(crate) count: usize,
}

impl<'a> Call<'a> {
    pub fn name(&self) -> &'static str {
        self.vm.builtin_name(self.builtin)
    }

    #[inline]
    pub fn args(&self) -> &'a [Value] {
        &self.task.stack[self.first..][..self.count]
    }

    /// `nil` if it was left out.
    #[inline]
    pub fn arg(&self, at: usize) -> &'a Value {
        const NIL: &Value = &Value::NIL;
        self.args().get(at).unwrap_or(NIL)
    }

    /// Whether an argument that may be left out is there, and not `nil`.
    pub fn has(&self, at: usize) -> bool {
        !self.arg(at).is_nil()
    }

    /// The error for an argument that is not `wanted`, such as "a number".
    #[cold]
    pub fn refuse(&self, at: usize, wanted: &str) -> Error {
        let native = &self.vm.natives[self.builtin.0 as usize];
        let param = native.params().nth(at).filter(|param| !param.ends_with('.'));
        let param = param
            .map_or(format!("argument {}", at + 1), |param| format!("`{}`", param.trim_end_matches('?')));
        let error = Error::new(format!(
            "`{}` needs {wanted} for {param}, not {}",
            native.name(),
            self.vm.brief(self.arg(at))
        ));
        let error = error.with_hint(format!("write `{}`", native.usage));
        if at < 2 && self.arg(at).is_nil() { error.blaming(at, self.arg(at)) } else { error }
    }

    #[inline]
    pub fn number(&self, at: usize) -> Result<f64> {
        self.arg(at).as_number().ok_or_else(|| self.refuse(at, "a number"))
    }

    pub fn index(&self, at: usize) -> Result<usize> {
        self.arg(at).as_index().ok_or_else(|| self.refuse(at, "a whole number from 0 up"))
    }

    pub fn text(&self, at: usize) -> Result<&'a str> {
        self.arg(at).as_text().ok_or_else(|| self.refuse(at, "a string"))
    }

    #[inline]
    pub fn list(&self, at: usize) -> Result<&'a [Value]> {
        self.arg(at).as_list().ok_or_else(|| self.refuse(at, "a list"))
    }

    pub fn map(&self, at: usize) -> Result<&'a Map> {
        self.arg(at).as_map().ok_or_else(|| self.refuse(at, "a map"))
    }

    #[inline]
    pub fn vector(&self, at: usize) -> Result<[f64; 3]> {
        self.arg(at).as_vector().ok_or_else(|| self.refuse(at, "a vector of three numbers"))
    }

    pub fn frame(&self, at: usize) -> Result<Frame> {
        self.arg(at).as_frame().ok_or_else(|| self.refuse(at, "a frame"))
    }

    pub fn class(&self, at: usize) -> Result<Class> {
        self.arg(at).as_class().ok_or_else(|| self.refuse(at, "a class"))
    }

    /// A string that names a slot, method or event.
    pub fn symbol(&mut self, at: usize) -> Result<Symbol> {
        const LONGEST: usize = 256;
        let name = self.text(at)?;
        if name.is_empty() || name.len() > LONGEST || name.starts_with('~') {
            return Err(self.refuse(at, &format!("a name of at most {LONGEST} bytes")));
        }
        Ok(self.vm.symbol(name))
    }

    /// The caller's place in its author's own source.
    pub fn place(&self) -> Option<Place> {
        self.task.place(self.vm)
    }

    /// The space of the caller's own source.
    pub fn space(&self) -> Space {
        self.task.space()
    }

    /// Whether the caller sees this peer's variations.
    pub fn reads_variations(&self) -> bool {
        self.task.reads_variations(self.vm)
    }

    /// A living frame's slot, as the caller would read it.
    pub fn read(&self, frame: Frame, slot: usize) -> &Value {
        if self.task.reads_variations(self.vm) {
            self.vm.seen(frame, slot)
        } else {
            &self.vm.slots(frame)[slot]
        }
    }
}
