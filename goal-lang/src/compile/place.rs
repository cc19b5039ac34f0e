//! Assignments, and the messages that change a list or map where it stands.

use std::cell::Cell;

use goal_syntax::ast::{BinaryOp, Expr, ExprKind, Span};

use super::Compiler;
use super::emit::about;
use super::expr::get_slot;
use super::scope::{Local, Mutability};
use super::walk::{appended, has_edit, single_mentions};
use crate::code::{NO_KEY, Op, R, Root, Verb};
use crate::error::Error;
use crate::names::Kind;
use crate::value::Symbol;

#[derive(Clone, Copy)]
enum Step<'e> {
    Key(&'e Expr),
    Name(Symbol),
}

/// A root, and the steps from it to what changes.
struct Path<'e> {
    root: Root,
    start: &'e Expr,
    steps: Vec<Step<'e>>,
    /// What each step is taken from, to name a culprit.
    wholes: Vec<Span>,
}

impl Compiler<'_> {
    /// Only a frame has slots other than `x`, `y` and `z`, so the path need not start before the last such.
    fn path_to<'e>(&mut self, target: &'e Expr) -> Path<'e> {
        let (mut start, mut steps, mut at_frame) = (target, Vec::new(), false);
        let mut wholes = Vec::new();
        while !at_frame {
            match &start.kind {
                ExprKind::Index(inner, key) => {
                    steps.push(Step::Key(key));
                    start = inner;
                }
                ExprKind::Slot(inner, name) if self.as_global(start, false).is_none() => {
                    let name = self.symbol(name);
                    steps.push(Step::Name(name));
                    (start, at_frame) = (inner, name.axis().is_none());
                }
                _ => break,
            }
            wholes.push(start.span);
        }
        steps.reverse();
        wholes.reverse();
        let variable = (!at_frame).then(|| self.variable(start)).flatten();
        Path { root: variable.unwrap_or_else(|| Root::Constant(self.operand(start))), start, steps, wholes }
    }

    /// The variable that `expr` names, if this code may assign to it.
    fn variable(&mut self, expr: &Expr) -> Option<Root> {
        if let ExprKind::Name(name) = &expr.kind
            && let Some(&Local { register, mutability, .. }) = self.local(&name.text)
        {
            return (mutability != Mutability::Constant).then_some(Root::Variable(register));
        }
        let global = self.as_global(expr, false)??;
        let is_own =
            self.vm.global_name(global).0 == self.context.space || self.load.typed && !self.load.is_foreign;
        let global = self.present(global);
        (is_own && matches!(self.kind(global), Kind::Var)).then_some(Root::Global(global))
    }

    fn refuse_assignment(&mut self, target: &Expr) {
        let name = self.place(target.span).text().to_owned();
        let error = match (self.as_global(target, false), &target.kind) {
            // An unknown name has been reported.
            (Some(None), _) => return,
            (Some(Some(global)), _)
                if self.present(global) != global || self.load.typed && self.load.is_foreign =>
            {
                let why = if self.load.is_foreign && self.present(global) == global {
                    "another kingdom's variable"
                } else {
                    "no longer a variable"
                };
                let from = self.constant_to(format!("`{name}` is {why}").into(), None, target.span);
                self.emit(Op::Throw { from }, target.span);
                return;
            }
            (Some(Some(global)), _) if matches!(self.kind(global), Kind::Var) => {
                Error::new(format!("`{name}` is another kingdom's variable"))
            }
            (_, ExprKind::Name(it)) if self.local(&it.text).is_none() && self.is_local(&it.text) => {
                Error::new(format!("cannot assign to `{name}`, which this function has captured")).with_hint(
                    "a function copies what it captures: keep what changes in a slot or a top-level `var`",
                )
            }
            (Some(Some(global)), _) if !matches!(self.kind(global), Kind::Let) => {
                Error::new(format!("`{name}` names a declaration, and cannot be assigned to"))
                    .with_hint("keep what changes in a `var`")
            }
            (Some(_), _) | (_, ExprKind::Name(_)) => Error::new(format!("`{name}` is a constant"))
                .with_hint("`let` and `for` declare constants: keep what changes in a `var`"),
            _ => Error::new("cannot assign to this")
                .with_hint("only a variable, a slot, or a part of one can be assigned"),
        };
        self.fail(target.span, error);
    }

    pub(super) fn assign(&mut self, target: &Expr, op: Option<BinaryOp>, value: &Expr, span: Span) {
        let errors = self.errors.len();
        let Path { root, start, steps, wholes } = self.path_to(target);
        if let (ExprKind::Name(name), Some(unknown)) = (&target.kind, self.errors.get_mut(errors)) {
            unknown.0.hint.get_or_insert_with(|| format!("declare it first: `var {} = ...`", name.text));
        }
        let new_value = |this: &mut Self, keys: &[R]| match op {
            None => this.operand(value),
            Some(op) => {
                let mark = this.function.free;
                let current = this.read(root, &steps, &wholes, keys, target.span);
                this.combine(op, (current, target.span), value, mark, None, span)
            }
        };
        let site = about(target.span, start.span, wholes.last().copied().unwrap_or(start.span));
        let (slot, key) = (Cell::new(0), Cell::new(NO_KEY));
        let tail = op.is_none().then(|| appended(target, value)).flatten();
        match (root, steps.as_slice()) {
            (Root::Constant(_), steps) if steps.iter().all(|step| matches!(step, Step::Key(_))) => {
                self.refuse_assignment(start);
                // An old edition loads all the same, and must have all the functions that it had.
                steps.iter().for_each(|&step| _ = self.key(step, true, span));
                self.push(value);
            }
            (Root::Variable(to), []) if let Some(tail) = &tail => {
                let (a, (b, end)) = (self.operand_before(target, value), self.joined(tail, value.span));
                self.emit(Op::Join { to, a, b }, about(value.span, target.span, end));
            }
            (Root::Global(global), []) if let Some(tail) = &tail => {
                let (a, (b, end)) = (self.push(target), self.joined(tail, value.span));
                self.emit(Op::JoinGlobal { a, b, global }, about(value.span, target.span, end));
            }
            (Root::Variable(to), []) => self.assign_local(to, target, op, value, span),
            (Root::Global(global), []) => {
                let from = new_value(self, &[]);
                self.emit(Op::SetGlobal { from, global }, span);
            }
            (Root::Variable(frame) | Root::Constant(frame), &[Step::Name(name)]) => {
                let (value, takes, variable) =
                    (new_value(self, &[frame]), Cell::default(), matches!(root, Root::Variable(_)));
                self.emit(Op::SetSlot { slot, frame, value, takes, variable, key }, site.named(name));
            }
            (Root::Variable(variable), &[step @ Step::Key(_)]) => {
                let index = self.key(step, has_edit(value), span);
                let value = new_value(self, &[index]);
                self.emit(Op::SetIndex { variable, index, value }, site);
            }
            (Root::Global(global), &[step]) => {
                let index = self.key(step, has_edit(value), span);
                let value = new_value(self, &[index]);
                self.emit(Op::SetGlobalIndex { index, value, global }, site);
            }
            (Root::Constant(frame), &[Step::Name(name), step]) => {
                let index = self.key(step, has_edit(value), span);
                let value = new_value(self, &[frame, index]);
                self.emit(
                    Op::SetSlotIndex { slot, frame, index, value, takes: Cell::default(), key },
                    site.named(name),
                );
            }
            _ => {
                let (base, keys) = self.push_path(&steps, std::slice::from_ref(value), span);
                let (mark, from) = (self.function.free, new_value(self, &keys));
                if from != mark {
                    self.result(mark, None, span, |to| Op::Move { to, from });
                }
                self.emit(Op::Edit { verb: Verb::Set, steps: steps.len() as u8, base, root }, site);
            }
        }
    }

    /// The `a ++ b` of `x = x ++ a ++ b`. Joining it first lets `x` grow in place.
    fn joined(&mut self, parts: &[&Expr], span: Span) -> (R, Span) {
        let (mark, mut whole) = (self.function.free, parts[0].span);
        let mut joined = if parts.len() == 1 { self.operand(parts[0]) } else { self.push(parts[0]) };
        for part in &parts[1..] {
            joined = self.combine(BinaryOp::Join, (joined, whole), part, mark, None, span);
            whole.end = part.span.end;
        }
        (joined, whole)
    }

    fn assign_local(&mut self, to: R, target: &Expr, op: Option<BinaryOp>, value: &Expr, span: Span) {
        let mark = self.function.free;
        if let Some(op) = op {
            let current = self.operand_before(target, value);
            self.combine(op, (current, target.span), value, mark, Some(to), span);
            return;
        }
        // In `list = grown(list)` the old value is not needed again, unless a `catch` here could see it.
        if let (ExprKind::Name(name), ExprKind::Call(..) | ExprKind::Send { .. }, 0) =
            (&target.kind, &value.kind, self.function.tries)
        {
            self.function.last_uses =
                single_mentions(value).into_iter().filter(|it| it.0 == name.text).map(|it| it.1).collect();
        }
        self.expr(value, Some(to));
        self.function.last_uses.clear();
    }

    fn key(&mut self, step: Step<'_>, in_order: bool, span: Span) -> R {
        match step {
            Step::Key(key) if in_order => self.push(key),
            Step::Key(key) => self.operand(key),
            Step::Name(name) => self.constant_to(name.into(), None, span),
        }
    }

    /// Lays out what `Op::Edit` needs before its arguments.
    fn push_path(&mut self, steps: &[Step<'_>], args: &[Expr], span: Span) -> (R, Vec<R>) {
        let keys = steps.iter().filter_map(|step| if let Step::Key(key) = step { Some(*key) } else { None });
        let base = self.claim_base(keys.chain(args), span);
        (base, steps.iter().map(|&step| self.key(step, true, span)).collect())
    }

    /// The present value at a path whose keys have been worked out, in the next free register.
    fn read(&mut self, root: Root, steps: &[Step<'_>], wholes: &[Span], keys: &[R], span: Span) -> R {
        let mark = self.function.free;
        let mut from = match root {
            Root::Variable(register) | Root::Constant(register) => register,
            Root::Global(global) => self.result(mark, None, wholes.first().copied().unwrap_or(span), |to| {
                Op::GetGlobal { to, global }
            }),
        };
        for ((&step, &whole), &index) in steps.iter().zip(wholes).zip(keys) {
            let site = about(span, whole, if let Step::Key(key) = step { key.span } else { span });
            from = match step {
                Step::Key(_) => self.result(mark, None, site, |to| Op::GetIndex { to, from, index }),
                Step::Name(name) => self.result(mark, None, site.named(name), |to| get_slot(to, from, name)),
            };
        }
        from
    }

    /// `receiver <- push(item)` and the like.
    pub(super) fn edit(
        &mut self,
        receiver: &Expr,
        verb: Verb,
        args: &[Expr],
        to: Option<R>,
        span: Span,
    ) -> R {
        let mark = self.function.free;
        let Path { root, start, steps, .. } = self.path_to(receiver);
        let (base, _) = self.push_path(&steps, args, span);
        args.iter().for_each(|arg| _ = self.push(arg));
        let site = about(span, start.span, receiver.span).named(self.vm.symbol(verb.name()));
        self.emit(Op::Edit { verb, steps: steps.len() as u8, base, root }, site);
        if base == mark {
            return self.result_in(base, to, span);
        }
        self.result(mark, to, span, |to| Op::Take { to, from: base })
    }
}
