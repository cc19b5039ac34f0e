//! Expressions.

use std::cell::Cell;

use goal_syntax::ast::{BinaryOp, Block, Expr, ExprKind, Function, Name, Span, Stmt, StmtKind};

use super::Compiler;
use super::emit::about;
use super::scope::Mutability;
use super::walk::has_edit;
use crate::code::{NO_KEY, Op, R};
use crate::error::Error;
use crate::names::{Global, Kind, Space};
use crate::value::{Items, Map, Symbol, Value};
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

    pub(super) fn register_of(&self, expr: &Expr) -> Option<R> {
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
            return match global.and_then(|global| self.own_call_of(global, expr)) {
                Some(call) => self.expr(&call, to),
                None => self.global_to(global, to, span),
            };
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

    /// `fn(a) { name(a) }`, in place of a library function that would have the rights of whoever came to call it.
    fn own_call_of(&self, global: Global, name: &Expr) -> Option<Expr> {
        if self.context.space == Space::LIBRARY || !self.vm.uses_rights(global) {
            return None;
        }
        let count = match *self.kind(global) {
            Kind::Builtin(builtin) => self.vm.natives[builtin.0 as usize].least,
            Kind::Function { params } => params,
            _ => return None,
        };
        let span = name.span;
        let params: Vec<_> =
            (0..count).map(|at| Name { text: format!("argument {at}").into(), span }).collect();
        let args = params.iter().map(|param| Expr { kind: ExprKind::Name(param.clone()), span }).collect();
        let callee = match &name.kind {
            ExprKind::Slot(kingdom, name) if let ExprKind::Name(kingdom) = &kingdom.kind => {
                ExprKind::Slot(Box::new(Expr { kind: ExprKind::Name(kingdom.clone()), span }), name.clone())
            }
            ExprKind::Name(name) => ExprKind::Name(name.clone()),
            _ => return None,
        };
        let call = Expr { kind: ExprKind::Call(Box::new(Expr { kind: callee, span }), args), span };
        let body = Block { body: vec![Stmt { kind: StmtKind::Return(Some(call)), span }], span };
        Some(Expr { kind: ExprKind::Function(Function { params, body }), span })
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
            _ => {
                let global = self.present(global);
                self.result(self.function.free, to, span, |to| Op::GetGlobal { to, global })
            }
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
}

pub(super) fn get_slot(to: R, from: R, name: Symbol) -> Op {
    let (slot, key) = (Cell::new(0), Cell::new(NO_KEY));
    match name.axis() {
        Some(axis) => Op::GetAxis { slot, to, from, axis: axis as u8, key },
        None => Op::GetSlot { slot, to, from, key },
    }
}
