//! Expressions.

use std::cell::Cell;

use goal_syntax::ast::{BinaryOp, Expr, ExprKind, Name, Path, Span};

use super::Compiler;
use super::emit::about;
use super::scope::Mutability;
use super::walk::{has_call, has_edit, verb};
use crate::code::{MakeSite, Making, NO_KEY, Op, R};
use crate::error::{Error, wrong_count};
use crate::limits::MAX_ARGUMENTS;
use crate::names::{Global, Kind, Space};
use crate::value::{Code, Items, Map, Symbol, Value};
use crate::vm::Arith;

/// Items of a list that one instruction takes from registers.
const PIECE: usize = 64;

pub(super) fn arith(op: BinaryOp) -> Option<Arith> {
    match op {
        BinaryOp::Add => Some(Arith::Add),
        BinaryOp::Subtract => Some(Arith::Subtract),
        BinaryOp::Multiply => Some(Arith::Multiply),
        BinaryOp::Divide => Some(Arith::Divide),
        BinaryOp::Remainder => Some(Arith::Remainder),
        _ => None,
    }
}

impl Compiler<'_> {
    /// Works `expr` out into the next free register.
    pub(super) fn push(&mut self, expr: &Expr) -> R {
        self.expr(expr, None)
    }

    /// A register that holds `expr`: a variable's own, or else the next free one.
    pub(super) fn operand(&mut self, expr: &Expr) -> R {
        self.register_of(expr).unwrap_or_else(|| self.push(expr))
    }

    /// As `operand`, for one that must keep its value while `later` is worked out.
    pub(super) fn operand_before(&mut self, expr: &Expr, later: &Expr) -> R {
        let is_variable = matches!(&expr.kind, ExprKind::Name(name)
            if self.local(&name.text).is_some_and(|local| local.mutability != Mutability::Constant));
        if is_variable && has_edit(later) { self.push(expr) } else { self.operand(expr) }
    }

    fn register_of(&self, expr: &Expr) -> Option<R> {
        let local = match &expr.kind {
            ExprKind::Name(name) => self.local(&name.text),
            ExprKind::This => self.local("self"),
            _ => None,
        };
        local.map(|local| local.register)
    }

    /// The value of an expression that needs no running.
    pub(super) fn constant(&mut self, expr: &Expr) -> Option<Value> {
        Some(match &expr.kind {
            ExprKind::Nil | ExprKind::Error => Value::NIL,
            ExprKind::Bool(truth) => (*truth).into(),
            ExprKind::Number(number) => (*number).into(),
            ExprKind::Text(text) => self.text(text),
            ExprKind::List(items) => {
                items.iter().map(|item| self.constant(item)).collect::<Option<Items>>()?.into()
            }
            ExprKind::Map(entries) => {
                let mut map = Map::default();
                for (key, value) in entries {
                    map.insert(&self.constant(key)?, self.constant(value)?).ok()?;
                }
                map.into()
            }
            ExprKind::Name(name) if !self.is_local(&name.text) => {
                if let Some((_, slot)) = self.context.renames.iter().find(|(param, _)| *param == name.text) {
                    return Some(slot.as_str().into());
                }
                let in_library = self
                    .vm
                    .global(Space::LIBRARY, &name.text)
                    .filter(|&it| matches!(self.kind(it), Kind::Constant))?;
                self.find_global(name, false)
                    .filter(|&global| global == in_library)
                    .and_then(|it| self.vm.get(it))?
                    .clone()
            }
            ExprKind::Negate(a) => (-self.number(a)?).into(),
            ExprKind::Binary(op, a, b) => {
                let (op, b) = (arith(*op)?, self.number(b)?);
                op.on(self.number(a)?, b).into()
            }
            _ => return None,
        })
    }

    /// Equal literals are one string, so that comparing them is comparing addresses.
    fn text(&mut self, text: &str) -> Value {
        self.texts
            .get(text)
            .cloned()
            .unwrap_or_else(|| self.texts.entry(text.into()).or_insert(text.into()).clone())
    }

    pub(super) fn number(&mut self, expr: &Expr) -> Option<f64> {
        let could_be = matches!(
            expr.kind,
            ExprKind::Number(_) | ExprKind::Name(_) | ExprKind::Negate(_) | ExprKind::Binary(..)
        );
        could_be.then(|| self.constant(expr)?.as_number()).flatten()
    }

    /// Works `expr` out into the variable `to`, which only its last instruction writes, or else into the
    /// next free register.
    pub(super) fn expr(&mut self, expr: &Expr, to: Option<R>) -> R {
        let (mark, span) = (self.function.free, expr.span);
        if let Some(value) = self.constant(expr) {
            return self.constant_to(value, to, span);
        }
        if let Some(global) = self.as_global(expr, false) {
            return self.global_to(global, to, span);
        }
        match &expr.kind {
            ExprKind::Name(name) => self.local_to(&name.text, to, name.span),
            ExprKind::This => self.this_to(to, span),
            ExprKind::Interpolation(parts) => {
                self.gather(parts, to, span, |to, first, count| Op::Text { to, first, count })
            }
            ExprKind::List(items) => self.list(items, to, span),
            ExprKind::Map(entries) => self.map(entries, to, span),
            ExprKind::Function(function) => {
                self.has_functions = true;
                self.closure(None, &function.params, &function.body, to)
            }
            ExprKind::Task(body) => {
                self.host_call("_start-task", to, span, |this| _ = this.closure(None, &[], body, None))
            }
            ExprKind::Negate(inner) => {
                let a = self.operand(inner);
                self.result(mark, to, about(span, inner.span, span), |to| Op::Negate { to, a })
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.push(left);
                let done = self.emit(Op::Test { when: *op == BinaryOp::Or, a: mark, by: 0 }, span);
                self.function.free = mark;
                self.push(right);
                self.land([done]);
                self.result_in(mark, to, span)
            }
            ExprKind::Binary(op, left, right)
                if matches!(op, BinaryOp::Join | BinaryOp::Range) || arith(*op).is_some() =>
            {
                self.binary(*op, left, right, to, span)
            }
            ExprKind::Binary(..) | ExprKind::Not(_) => self.truth(expr, to),
            ExprKind::Index(container, key) => {
                let (from, index) = (self.operand_before(container, key), self.operand(key));
                self.result(mark, to, about(span, container.span, key.span), |to| Op::GetIndex {
                    to,
                    from,
                    index,
                })
            }
            ExprKind::Slot(frame, name) => {
                let (from, name) = (self.operand(frame), self.symbol(name));
                self.result(mark, to, about(span, frame.span, span).named(name), |to| {
                    get_slot(to, from, name)
                })
            }
            ExprKind::Call(callee, args) => self.call(callee, args, to, span),
            ExprKind::Send { target, method, args } => self.send(target, method, args, to, span),
            ExprKind::Super { method, args } => self.send_up(method, args, to, span),
            ExprKind::Make { shared, class, slots } => self.make(*shared, class, slots, to, span),
            ExprKind::Nil | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Error => {
                unreachable!("these are constants")
            }
        }
    }

    pub(super) fn this_to(&mut self, to: Option<R>, span: Span) -> R {
        if self.is_local("self") {
            return self.local_to("self", to, span);
        }
        self.fail(
            span,
            Error::new("there is no `self` here")
                .with_hint("only the members of a class or an object have one"),
        );
        self.constant_to(Value::NIL, to, span)
    }

    pub(super) fn global_to(&mut self, global: Option<Global>, to: Option<R>, span: Span) -> R {
        let Some(global) = global else { return self.constant_to(Value::NIL, to, span) };
        match *self.kind(global) {
            Kind::Getter(builtin) => {
                let base = self.claim();
                self.emit(Op::CallBuiltin { count: 0, base, builtin }, span);
                self.result_in(base, to, span)
            }
            Kind::Aspect(_) => {
                let error =
                    Error::new(format!("`{}` is an aspect, not a value", self.vm.global_name(global).1));
                self.fail(span, error.with_hint("a class `implements` it"));
                self.constant_to(Value::NIL, to, span)
            }
            _ => self.result(self.function.free, to, span, |to| Op::GetGlobal { to, global }),
        }
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, to: Option<R>, span: Span) -> R {
        let mark = self.function.free;
        if let Some((op, k)) =
            arith(op).filter(|&op| op != Arith::Remainder).and_then(|op| Some((op, self.number(left)?)))
        {
            let b = self.operand(right);
            return self.result(mark, to, about(span, left.span, right.span), |to| match op {
                Arith::Add => Op::KAdd { to, b, k },
                Arith::Subtract => Op::KSubtract { to, b, k },
                Arith::Multiply => Op::KMultiply { to, b, k },
                _ => Op::KDivide { to, b, k },
            });
        }
        let a = self.operand_before(left, right);
        self.combine(op, (a, left.span), right, mark, to, span)
    }

    /// `left op right`, where `left` has been worked out and the registers from `mark` on are its.
    pub(super) fn combine(
        &mut self,
        op: BinaryOp,
        left: (R, Span),
        right: &Expr,
        mark: R,
        to: Option<R>,
        span: Span,
    ) -> R {
        let (a, about) = (left.0, about(span, left.1, right.span));
        if let Some((op, k)) = arith(op).and_then(|op| Some((op, self.number(right)?))) {
            return self.result(mark, to, about, |to| match op {
                Arith::Add => Op::AddK { to, a, k },
                Arith::Subtract => Op::SubtractK { to, a, k },
                Arith::Multiply => Op::MultiplyK { to, a, k },
                Arith::Divide => Op::DivideK { to, a, k },
                Arith::Remainder => Op::RemainderK { to, a, k },
            });
        }
        let b = self.operand(right);
        self.result(mark, to, about, |to| match op {
            BinaryOp::Add => Op::Add { to, a, b },
            BinaryOp::Subtract => Op::Subtract { to, a, b },
            BinaryOp::Multiply => Op::Multiply { to, a, b },
            BinaryOp::Divide => Op::Divide { to, a, b },
            BinaryOp::Remainder => Op::Remainder { to, a, b },
            BinaryOp::Range => Op::Range { to, a, b },
            _ => Op::Join { to, a, b },
        })
    }

    pub(super) fn list(&mut self, items: &[Expr], to: Option<R>, span: Span) -> R {
        self.gather(items, to, span, |to, first, count| Op::List { to, first, count })
    }

    /// Builds a list or a string from `parts`, a piece at a time.
    fn gather(&mut self, parts: &[Expr], to: Option<R>, span: Span, op: fn(R, R, u16) -> Op) -> R {
        let first = self.function.free;
        if parts.len() <= PIECE {
            parts.iter().for_each(|part| _ = self.push(part));
            return self.result(first, to, span, |to| op(to, first, parts.len() as u16));
        }
        for piece in parts.chunks(PIECE) {
            let b = self.gather(piece, None, span, op);
            if b != first {
                self.result(first, None, span, |to| Op::Join { to, a: first, b });
            }
        }
        self.result_in(first, to, span)
    }

    fn map(&mut self, entries: &[(Expr, Expr)], to: Option<R>, span: Span) -> R {
        // Copying a map that has the keys already is quicker than growing one.
        let mut template = Map::default();
        for (key, _) in entries {
            if self.constant(key).is_none_or(|key| template.insert(&key, Value::NIL).is_err()) {
                break;
            }
        }
        let variable = self.constant_to(template.into(), None, span);
        for (key, value) in entries {
            let mark = self.function.free;
            let (index, value) = (self.operand_before(key, value), self.operand(value));
            self.emit(Op::SetIndex { variable, index, value }, key.span);
            self.function.free = mark;
        }
        self.result_in(variable, to, span)
    }

    /// Takes the register that a call's instruction fills. What it still holds from earlier must not
    /// stay alive while `args` run other code.
    pub(super) fn claim_base<'e>(&mut self, mut args: impl Iterator<Item = &'e Expr>, span: Span) -> R {
        if args.any(has_call) { self.constant_to(Value::NIL, None, span) } else { self.claim() }
    }

    fn arguments(&mut self, args: &[Expr]) -> u8 {
        if let Some(extra) = args.get(MAX_ARGUMENTS) {
            self.fail(extra.span, Error::new(format!("a call may have at most {MAX_ARGUMENTS} arguments")));
        }
        args.iter().take(MAX_ARGUMENTS).map(|arg| self.push(arg)).count() as u8
    }

    fn call(&mut self, callee: &Expr, args: &[Expr], to: Option<R>, span: Span) -> R {
        let base = self.function.free;
        let global = self.as_global(callee, true);
        match global.flatten().map(|global| (global, self.kind(global).clone())) {
            Some((_, Kind::Builtin(builtin))) => {
                if let Err(error) = self.vm.check_count(builtin, args.len()) {
                    self.fail(span, error);
                }
                let operand = |at: usize| args.get(at).map_or(span, |arg| arg.span);
                let about = about(span, operand(0), operand(1));
                if let (name @ ("len" | "sqrt" | "abs" | "floor"), [arg]) =
                    (self.vm.builtin_name(builtin), args)
                {
                    let a = self.operand(arg);
                    return self.result(base, to, about, |to| match name {
                        "len" => Op::Len { to, a, builtin },
                        "sqrt" => Op::Sqrt { to, a, builtin },
                        "abs" => Op::Abs { to, a, builtin },
                        _ => Op::Floor { to, a, builtin },
                    });
                }
                self.claim_base(args.iter(), span);
                let count = self.arguments(args);
                self.emit(Op::CallBuiltin { count, base, builtin }, about);
            }
            Some((global, Kind::Function { params })) => {
                if params != args.len() {
                    let mut error = wrong_count(self.vm.global_name(global).1, params, params, args.len());
                    if let Some((place, _)) = self.declared.get(&global) {
                        error = error.with_hint(format!("it is declared at {place}"));
                    }
                    self.fail(span, error);
                }
                self.claim_base(args.iter(), span);
                let count = self.arguments(args);
                self.emit(Op::CallGlobal { count, base, global }, about(span, callee.span, span));
            }
            _ => {
                if let ExprKind::Name(Name { text, .. }) = &callee.kind
                    && let Some(params) =
                        self.local(text).or_else(|| self.outer_local(text)).and_then(|it| it.params)
                    && params != args.len()
                {
                    self.fail(span, wrong_count(text, params, params, args.len()));
                }
                match global {
                    Some(global) => self.global_to(global, None, callee.span),
                    None => self.push(callee),
                };
                let count = self.arguments(args);
                self.emit(Op::Call { count, base }, about(span, callee.span, span));
            }
        }
        self.result_in(base, to, span)
    }

    /// Calls one of the library's hidden functions, through which a host gives meaning to syntax.
    pub(super) fn host_call(
        &mut self,
        name: &str,
        to: Option<R>,
        span: Span,
        push_args: impl FnOnce(&mut Self),
    ) -> R {
        let global = self.vm.global(Space::LIBRARY, name);
        if global.is_none() {
            self.fail(
                span,
                Error::new(format!(
                    "this needs `{name}`, which the program that runs Goal here does not define"
                )),
            );
        }
        let base = self.global_to(global, None, span);
        push_args(self);
        self.emit(Op::Call { count: self.function.free.saturating_sub(base + 1) as u8, base }, span);
        self.result_in(base, to, span)
    }

    fn send(&mut self, receiver: &Expr, method: &Name, args: &[Expr], to: Option<R>, span: Span) -> R {
        if let Some(verb) = verb(&method.text, args.len()).filter(|_| receiver.kind != ExprKind::This) {
            return self.edit(receiver, verb, args, to, span);
        }
        let (base, target) = match self.register_of(receiver) {
            Some(target) => (self.claim_base(args.iter(), span), target),
            None => (self.function.free, self.push(receiver)),
        };
        let (count, name) = (self.arguments(args), self.symbol(method));
        let op = Op::Send { count, base, target, key: Cell::new(NO_KEY), code: Cell::new(Code(0)) };
        self.emit(op, about(span, receiver.span, span).named(name));
        self.result_in(base, to, span)
    }

    fn send_up(&mut self, method: &Name, args: &[Expr], to: Option<R>, span: Span) -> R {
        let base = self.this_to(None, span);
        let (count, name) = (self.arguments(args), self.symbol(method));
        if let Some(class) = self.context.class {
            self.emit(Op::Super { count, base, class }, about(span, span, span).named(name));
        }
        self.result_in(base, to, span)
    }

    fn make(&mut self, shared: bool, class: &Path, slots: &[(Name, Expr)], to: Option<R>, span: Span) -> R {
        let base = if class.kingdom.is_none() && self.is_local(&class.name.text) {
            self.local_to(&class.name.text, None, class.name.span)
        } else {
            let global = self.path(class);
            self.global_to(global, None, class.name.span)
        };
        let mut names = Vec::new();
        for (name, value) in slots {
            let symbol = self.symbol(name);
            if names.contains(&symbol) {
                self.fail(name.span, Error::new(format!("slot `{}` is given twice", name.text)));
            }
            names.push(symbol);
            self.push(value);
        }
        self.emit_make(base, if shared { Making::Spawn } else { Making::New }, names, span, class.name.span);
        self.result_in(base, to, span)
    }

    pub(super) fn emit_make(&mut self, base: R, making: Making, names: Vec<Symbol>, span: Span, class: Span) {
        let slots = names.iter().map(|_| Cell::new(0)).collect();
        self.function.makes.push(MakeSite { making, names, slots, key: Cell::new(NO_KEY) });
        self.emit(Op::Make { base, site: self.function.makes.len() as u32 - 1 }, about(span, class, span));
    }
}

pub(super) fn get_slot(to: R, from: R, name: Symbol) -> Op {
    let (slot, key) = (Cell::new(0), Cell::new(NO_KEY));
    match name.axis() {
        Some(axis) => Op::GetAxis { slot, to, from, axis: axis as u8, key },
        None => Op::GetSlot { slot, to, from, key },
    }
}
