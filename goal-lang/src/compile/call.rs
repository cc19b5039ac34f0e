//! Calls, sends, `new` and `spawn`.

use std::cell::Cell;

use goal_syntax::ast::{Expr, ExprKind, Name, Path, Span};

use super::Compiler;
use super::emit::about;
use super::walk::{has_call, verb};
use crate::code::{MakeSite, Making, NO_KEY, Op, R};
use crate::error::{Error, wrong_count};
use crate::limits::MAX_ARGUMENTS;
use crate::names::{Kind, Space};
use crate::value::{Code, Symbol, Value};

impl Compiler<'_> {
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

    pub(super) fn call(&mut self, callee: &Expr, args: &[Expr], to: Option<R>, span: Span) -> R {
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
                // An old edition may call a neighbour's function that has changed since.
                if params != args.len() && self.load.heir_of.is_none() {
                    let mut error = wrong_count(self.vm.global_name(global).1, params, params, args.len());
                    if let Some((place, _)) = self.declared.get(&global) {
                        error = error.with_hint(format!("it is declared at {place}"));
                    }
                    self.fail(span, error);
                }
                self.claim_base(args.iter(), span);
                let count = self.arguments(args);
                let global = self.present(global);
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

    pub(super) fn send(
        &mut self,
        receiver: &Expr,
        method: &Name,
        args: &[Expr],
        to: Option<R>,
        span: Span,
    ) -> R {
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

    pub(super) fn send_up(&mut self, method: &Name, args: &[Expr], to: Option<R>, span: Span) -> R {
        let base = self.this_to(None, span);
        let (count, name) = (self.arguments(args), self.symbol(method));
        if let Some(class) = self.context.class {
            self.emit(Op::Super { count, base, class }, about(span, span, span).named(name));
        }
        self.result_in(base, to, span)
    }

    pub(super) fn make(
        &mut self,
        shared: bool,
        class: &Path,
        slots: &[(Name, Expr)],
        to: Option<R>,
        span: Span,
    ) -> R {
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
        self.function.makes.push(MakeSite { making, holder: None, names, slots, key: Cell::new(NO_KEY) });
        self.emit(Op::Make { base, site: self.function.makes.len() as u32 - 1 }, about(span, class, span));
    }
}
