//! Statements.

use goal_syntax::ast::{BinaryOp, Block, Expr, ExprKind, Name, Reach, Span, Stmt, StmtKind};

use super::Compiler;
use super::emit::{Loop, about};
use super::scope::Mutability;
use super::walk::single_mentions;
use crate::class::Role;
use crate::code::{Handler, Making, Op, R};
use crate::error::Error;
use crate::value::Value;

impl Compiler<'_> {
    /// A statement of a file itself, where declarations are the whole space's.
    pub(super) fn top_statement(&mut self, stmt: &Stmt) {
        let (mark, span) = (self.function.free, stmt.span);
        let global = |this: &Self, name: &Name| {
            this.vm.global(this.load.space, &name.text).expect("it has been declared")
        };
        match &stmt.kind {
            StmtKind::Let { name, value } | StmtKind::Var { name, value: Some(value) } => {
                self.keep_old_constant(global(self, name), value);
                let (from, holder) = (self.push(value), self.symbol(name));
                if let (ExprKind::Make { .. }, Some(site)) = (&value.kind, self.function.makes.last_mut()) {
                    site.holder = Some(holder);
                }
                self.emit(Op::Define { from, global: global(self, name) }, span);
            }
            StmtKind::Var { name, value: None } => {
                self.keep_old_constant(global(self, name), &Expr { kind: ExprKind::Nil, span });
                let from = self.constant_to(Value::NIL, None, span);
                self.emit(Op::Define { from, global: global(self, name) }, span);
            }
            StmtKind::Fn { name, function } => {
                let title = format!("fn {}", name.text);
                let code = self.declared_function(title, None, &function.params, name.span, |this| {
                    this.block(&function.body)
                });
                self.values.push((global(self, name), Value::function(code, Box::default())));
            }
            StmtKind::Class(class) => {
                let id = self.class(class, Role::Class);
                self.values.push((global(self, &class.name), id.into()));
            }
            StmtKind::Object(object) => {
                let (class, global) = (self.class(object, Role::Object), global(self, &object.name));
                self.objects.push((global, class));
                let base = self.result(mark, None, span, |to| Op::GetGlobal { to, global });
                self.emit_make(base, Making::Object, Vec::new(), object.name.span, object.name.span);
            }
            StmtKind::Aspect { .. } => self.check_aspect(&stmt.kind),
            StmtKind::Import { .. } => {
                if let Some(&(_, code)) = self.imports.iter().find(|import| import.0 == span) {
                    let base = self.constant_to(Value::function(code, Box::default()), None, span);
                    self.emit(Op::Call { count: 0, base }, span);
                }
            }
            _ => self.statement(stmt),
        }
        self.function.free = mark;
    }

    pub(super) fn block(&mut self, block: &Block) {
        self.scoped(|this| {
            for stmt in &block.body {
                this.statement(stmt);
                this.settle_mentions();
            }
        });
    }

    /// The variables and registers that `body` takes end with it.
    fn scoped(&mut self, body: impl FnOnce(&mut Self)) {
        let (locals, free) = (self.function.locals.len(), self.function.free);
        let outer = std::mem::replace(&mut self.function.block_start, locals);
        body(self);
        let end = self.here() as u32;
        let ended = self
            .function
            .locals
            .drain(locals..)
            .filter_map(|it| Some((it.register, it.needed_until? as u32..end)));
        self.function.spent.extend(ended.filter(|(_, unneeded)| !unneeded.is_empty()));
        (self.function.block_start, self.function.free) = (outer, free);
    }

    fn statement(&mut self, stmt: &Stmt) {
        let (mark, span) = (self.function.free, stmt.span);
        let (name, mutability) = match &stmt.kind {
            StmtKind::Let { name, value } => {
                self.push(value);
                (name, Mutability::Constant)
            }
            StmtKind::Var { name, value } => {
                match value {
                    Some(value) => self.push(value),
                    None => self.constant_to(Value::NIL, None, span),
                };
                (name, Mutability::Variable)
            }
            StmtKind::Fn { name, function } => {
                self.has_functions = true;
                self.closure(Some(&name.text), &function.params, &function.body, None);
                (name, Mutability::Constant)
            }
            _ => {
                self.action(stmt);
                self.function.free = mark;
                return;
            }
        };
        self.add_local(name, mark, mutability);
        let here = self.here();
        self.function.locals.last_mut().into_iter().for_each(|local| local.needed_until = Some(here));
        if let (StmtKind::Fn { function, .. }, Some(local)) = (&stmt.kind, self.function.locals.last_mut()) {
            local.params = Some(function.params.len());
        }
    }

    /// A statement that declares no variable.
    fn action(&mut self, stmt: &Stmt) {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Assign { target, op, value } => self.assign(target, *op, value, span),
            StmtKind::Expr(expr) => _ = self.push(expr),
            StmtKind::Classed { reach, target, method, args } => {
                let hook = if *reach == Reach::Broadcast { "_broadcast" } else { "_send-local" };
                self.message(hook, method, args, span, |this| _ = this.push(target));
            }
            StmtKind::Emit { event, args } => self.message("_emit", event, args, span, |_| {}),
            StmtKind::After { delay, method, args } => self.message("_after", method, args, span, |this| {
                this.this_to(None, span);
                this.push(delay);
            }),
            StmtKind::If { branches, otherwise } => self.choice(branches, otherwise.as_ref()),
            StmtKind::While { condition, body } => {
                let start = self.here();
                let exits = self.branch(condition, false);
                self.looping(start, body, exits, |this| {
                    let (by, cost) = this.back_to(start);
                    this.emit(Op::Loop { by, cost }, condition.span);
                });
            }
            StmtKind::For { first, second, over, body } => self.scoped(|this| match (&over.kind, second) {
                (ExprKind::Binary(BinaryOp::Range, from, to), None) => {
                    this.count(first, [from, to], body, over.span)
                }
                _ => this.each(first, second.as_ref(), over, body),
            }),
            StmtKind::Break | StmtKind::Continue => {
                let jump = self.emit(Op::Jump { by: 0 }, span);
                match (self.function.loops.last_mut(), &stmt.kind) {
                    (Some(open), StmtKind::Break) => open.breaks.push(jump),
                    (Some(open), _) => open.continues.push(jump),
                    (None, _) => self
                        .fail(span, Error::new(format!("`{}` is outside a loop", self.place(span).text()))),
                }
            }
            StmtKind::Return(None) => _ = self.emit(Op::ReturnNil, span),
            StmtKind::Return(Some(value)) => {
                if self.function.tries == 0
                    && matches!(value.kind, ExprKind::Call(..) | ExprKind::Send { .. })
                {
                    self.function.last_uses =
                        single_mentions(value).into_iter().map(|(_, span)| span).collect();
                }
                let from = self.operand(value);
                self.function.last_uses.clear();
                self.emit(Op::Return { from }, span);
            }
            StmtKind::Throw(value) => {
                let from = self.operand(value);
                self.emit(Op::Throw { from }, span);
            }
            StmtKind::Try { body, error, handler } => self.attempt(body, error.as_ref(), handler),
            StmtKind::Import { .. } | StmtKind::Class(_) | StmtKind::Object(_) | StmtKind::Aspect { .. } => {
                let error = Error::new("this belongs at the top level of a file");
                self.fail(span, error.with_hint("inside a block, `spawn` and `new` make frames"));
            }
            StmtKind::Let { .. } | StmtKind::Var { .. } | StmtKind::Fn { .. } | StmtKind::Error => {}
        }
    }

    /// Hands a message to the host: what `before` pushes, then its name and the list of its arguments.
    fn message(
        &mut self,
        hook: &str,
        name: &Name,
        args: &[Expr],
        span: Span,
        before: impl FnOnce(&mut Self),
    ) {
        self.host_call(hook, None, span, |this| {
            before(this);
            let name = this.symbol(name);
            this.constant_to(this.vm.symbol_name(name).into(), None, span);
            this.list(args, None, span);
        });
    }

    fn choice(&mut self, branches: &[(Expr, Block)], otherwise: Option<&Block>) {
        let mut done = Vec::new();
        for (at, (condition, body)) in branches.iter().enumerate() {
            let untrue = self.branch(condition, false);
            self.settle_mentions();
            self.block(body);
            if at + 1 < branches.len() || otherwise.is_some() {
                done.push(self.emit(Op::Jump { by: 0 }, body.span));
            }
            self.land(untrue);
        }
        otherwise.into_iter().for_each(|body| self.block(body));
        self.land(done);
    }

    /// The body of a loop that begins at `start`, then `again`, which jumps back. `exits` lead past both.
    fn looping(&mut self, start: usize, body: &Block, exits: Vec<usize>, again: impl FnOnce(&mut Self)) {
        self.settle_mentions();
        self.function.loops.push(Loop { breaks: exits, continues: Vec::new() });
        self.block(body);
        let Loop { breaks, continues } = self.function.loops.pop().unwrap_or_default();
        self.land(continues);
        again(self);
        self.land(breaks);
        // What one round needs, the next needs again.
        let end = self.here();
        let needed = self.function.locals.iter_mut().filter_map(|local| local.needed_until.as_mut());
        needed.filter(|until| **until > start).for_each(|until| *until = end);
    }

    fn count(&mut self, name: &Name, ends: [&Expr; 2], body: &Block, span: Span) {
        let [at, _] = ends.map(|end| self.push(end));
        let empty = self.emit(Op::RangeStart { at, by: 0 }, about(span, ends[0].span, ends[1].span));
        self.add_local(name, at, Mutability::Constant);
        self.looping(empty + 1, body, vec![empty], |this| {
            let (by, cost) = this.back_to(empty + 1);
            this.emit(Op::RangeNext { at, by, cost }, span);
        });
    }

    fn each(&mut self, first: &Name, second: Option<&Name>, over: &Expr, body: &Block) {
        let at: R = self.push(over);
        self.constant_to(0.0.into(), None, over.span);
        for name in [Some(first), second].into_iter().flatten() {
            let register = self.constant_to(Value::NIL, None, name.span);
            self.add_local(name, register, Mutability::Constant);
        }
        let begin = self.emit(Op::Jump { by: 0 }, over.span);
        self.looping(begin + 1, body, Vec::new(), |this| {
            this.land([begin]);
            let (by, cost) = this.back_to(begin + 1);
            this.emit(Op::Each { pair: second.is_some(), at, by, cost }, over.span);
        });
    }

    fn attempt(&mut self, body: &Block, name: Option<&Name>, handler: &Block) {
        let start = self.here();
        self.function.tries += 1;
        self.block(body);
        self.function.tries -= 1;
        let end = self.emit(Op::Jump { by: 0 }, body.span);
        self.scoped(|this| {
            let error = this.claim();
            this.function.handlers.push(Handler { start, end, catch: end + 1, error });
            name.into_iter().for_each(|name| this.add_local(name, error, Mutability::Constant));
            this.block(handler);
        });
        self.land([end]);
    }
}
