//! One function's instructions and registers.
//!
//! Registers are taken and given back as a stack, and only after the instruction that reads them has
//! been emitted: each instruction's site records how many are alive, and the machine drops the rest.

use goal_syntax::ast::{Block, Name, Span};

use super::Compiler;
use super::scope::{Local, Mutability};
use crate::code::{Handler, MakeSite, Op, Proto, R, Site};
use crate::error::Error;
use crate::limits::{MAX_ARGUMENTS, MAX_REGISTERS};
use crate::value::{Code, Symbol, Value};

#[derive(Default)]
pub(super) struct Function {
    pub(super) ops: Vec<Op>,
    sites: Vec<Site>,
    pub(super) handlers: Vec<Handler>,
    pub(super) makes: Vec<MakeSite>,
    pub(super) spent: Vec<(R, std::ops::Range<u32>)>,
    /// The positions in `locals` of those mentioned since the last statement or condition ended.
    pub(super) mentioned: std::cell::RefCell<Vec<usize>>,
    pub(super) locals: Vec<Local>,
    /// How many of `locals` belong to the blocks around the current one.
    pub(super) block_start: usize,
    pub(super) captures: Vec<String>,
    pub(super) loops: Vec<Loop>,
    /// How many `try` blocks are open.
    pub(super) tries: usize,
    /// Mentions of variables that are never read again.
    pub(super) last_uses: Vec<Span>,
    pub(super) typed: bool,
    /// The first register not in use.
    pub(super) free: R,
    registers: R,
    params: u8,
}

/// Jumps that wait for their target.
#[derive(Default)]
pub(super) struct Loop {
    pub(super) breaks: Vec<usize>,
    pub(super) continues: Vec<usize>,
}

/// What an instruction's site says besides its own place.
#[derive(Clone, Copy)]
pub(super) struct About {
    span: Span,
    operands: [Span; 2],
    name: Symbol,
}

impl From<Span> for About {
    fn from(span: Span) -> Self {
        about(span, span, span)
    }
}

pub(super) fn about(span: Span, first: Span, second: Span) -> About {
    About { span, operands: [first, second], name: Symbol::INIT }
}

impl About {
    pub(super) fn named(self, name: Symbol) -> Self {
        Self { name, ..self }
    }
}

impl Compiler<'_> {
    /// `this` names register 0: `self`, or a local function, so that it can call itself.
    pub(super) fn begin_function(&mut self, this: Option<&str>, params: &[Name]) {
        let typed = self.function.typed;
        self.outer.push(std::mem::replace(&mut self.function, Function { typed, ..Function::default() }));
        self.claim();
        if let Some(name) = this {
            self.function.locals.push(Local {
                name: name.into(),
                register: 0,
                mutability: Mutability::Constant,
                params: (name != "self").then_some(params.len()),
                needed_until: None,
            });
            self.function.block_start = 1;
        }
        if let Some(extra) = params.get(MAX_ARGUMENTS) {
            self.fail(
                extra.span,
                Error::new(format!("a function may have at most {MAX_ARGUMENTS} parameters")),
            );
        }
        self.function.params = params.len().min(MAX_ARGUMENTS) as u8;
        for param in params {
            let register = self.claim();
            self.add_local(param, register, Mutability::Parameter);
        }
    }

    /// Gives the proto, and the names that it captures.
    pub(super) fn end_function(&mut self, name: String, end: Span) -> (Proto, Vec<String>) {
        self.emit(Op::ReturnNil, end);
        let function = std::mem::replace(&mut self.function, self.outer.pop().unwrap_or_default());
        if usize::from(function.registers) > MAX_REGISTERS || function.captures.len() > MAX_REGISTERS {
            self.fail(
                end,
                Error::new(format!("{name} needs more than {MAX_REGISTERS} variables and temporaries")),
            );
        }
        let proto = Proto {
            name,
            class: self.context.class,
            is_outermost: self.outer.len() <= 1,
            ops: function.ops.into(),
            sites: function.sites.into(),
            handlers: function.handlers,
            makes: function.makes,
            spent: function.spent,
            params: function.params,
            captures: None,
            registers: function.registers,
            source: self.context.source.clone(),
            space: self.rights(),
            typed: function.typed,
        };
        (proto, function.captures)
    }

    pub(super) fn add_proto(&mut self, proto: Proto) -> Code {
        self.protos.push(Some(proto));
        self.code_at(self.protos.len() - 1)
    }

    /// Compiles what a declaration holds. It sees no local variable, and is shared code even if typed.
    pub(super) fn declared_function(
        &mut self,
        name: String,
        this: Option<&str>,
        params: &[Name],
        span: Span,
        body: impl FnOnce(&mut Self),
    ) -> Code {
        self.begin_function(this, params);
        self.function.typed = false;
        body(self);
        let (mut proto, _) = self.end_function(name, span);
        proto.captures = this.is_none().then_some(0);
        self.add_proto(proto)
    }

    /// Compiles a function that captures, and makes it at run time.
    pub(super) fn closure(&mut self, name: Option<&str>, params: &[Name], body: &Block, to: Option<R>) -> R {
        self.begin_function(name, params);
        self.block(body);
        let (mut proto, captures) =
            self.end_function(name.map_or("fn".into(), |name| format!("fn {name}")), body.span);
        proto.captures = Some(captures.len());
        let (code, first) = (self.add_proto(proto), self.function.free);
        if captures.is_empty() {
            return self.constant_to(Value::function(code, Box::default()), to, body.span);
        }
        for name in &captures {
            self.local_to(name, None, body.span);
        }
        self.result(first, to, body.span, |to| Op::Closure { to, first, count: captures.len() as u16, code })
    }

    /// Takes the next register. Past the limit it gives the same one again, and `end_function` fails.
    pub(super) fn claim(&mut self) -> R {
        let function = &mut self.function;
        let register = function.free;
        function.free += R::from(usize::from(register) <= MAX_REGISTERS);
        function.registers = function.registers.max(register + 1);
        register
    }

    pub(super) fn emit(&mut self, op: Op, about: impl Into<About>) -> usize {
        let About { span, operands, name } = about.into();
        self.function.sites.push(Site { span, operands, name, live: self.function.free });
        self.function.ops.push(op);
        self.function.ops.len() - 1
    }

    /// Emits an instruction whose operands are the registers from `mark` on, and gives those back. Its
    /// result goes `to` a variable, or else into the next free register.
    pub(super) fn result(
        &mut self,
        mark: R,
        to: Option<R>,
        about: impl Into<About>,
        op: impl FnOnce(R) -> Op,
    ) -> R {
        self.emit(op(to.unwrap_or(mark)), about);
        self.function.free = mark;
        to.unwrap_or_else(|| self.claim())
    }

    /// After an instruction that leaves its result in `base`, the last register in use.
    pub(super) fn result_in(&mut self, base: R, to: Option<R>, span: Span) -> R {
        self.function.free = base;
        self.claim();
        if to.is_some() { self.result(base, to, span, |to| Op::Take { to, from: base }) } else { base }
    }

    pub(super) fn constant_to(&mut self, value: Value, to: Option<R>, span: Span) -> R {
        self.result(self.function.free, to, span, |to| Op::Const { to, value })
    }

    pub(super) fn here(&self) -> usize {
        self.function.ops.len()
    }

    /// The distance and the fuel of a jump, about to be emitted, back to `start`.
    pub(super) fn back_to(&self, start: usize) -> (i32, u32) {
        let length = self.here() + 1 - start;
        (-(length as i32), length as u32 + 1)
    }

    /// Points `jumps` at the next instruction.
    pub(super) fn land(&mut self, jumps: impl IntoIterator<Item = usize>) {
        let here = self.here();
        for jump in jumps {
            match &mut self.function.ops[jump] {
                Op::Jump { by }
                | Op::Test { by, .. }
                | Op::Less { by, .. }
                | Op::LessOrEqual { by, .. }
                | Op::Equal { by, .. }
                | Op::LessK { by, .. }
                | Op::LessOrEqualK { by, .. }
                | Op::GreaterK { by, .. }
                | Op::GreaterOrEqualK { by, .. }
                | Op::EqualK { by, .. }
                | Op::Is { by, .. }
                | Op::RangeStart { by, .. } => *by = (here - jump - 1) as i32,
                _ => unreachable!("only jumps wait for a target"),
            }
        }
    }
}
