//! What a name means: a local, a capture, the space's own, a neighbour's, or the library's.

use compact_str::CompactString;
use goal_syntax::ast::{Expr, ExprKind, Name, Path, Span};

use super::{Ask, Compiler, MAX_ERRORS};
use crate::code::{Op, R};
use crate::error::Error;
use crate::names::{Global, Kind, Space};
use crate::value::Symbol;

pub(super) struct Local {
    pub(super) name: CompactString,
    pub(super) register: R,
    pub(super) mutability: Mutability,
    /// How many arguments it takes, if a `fn` statement declares it.
    pub(super) params: Option<usize>,
    /// For a `let` or `var`: the first instruction that is known not to need it.
    pub(super) needed_until: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mutability {
    Constant,
    Variable,
    /// Can be assigned, and captured too.
    Parameter,
}

impl Compiler<'_> {
    pub(super) fn add_local(&mut self, name: &Name, register: R, mutability: Mutability) {
        // Far enough back to catch a slip, and not so far that a huge block takes quadratic time.
        let mut block = self.function.locals[self.function.block_start..].iter().rev().take(256);
        if name.text != "_" && block.any(|local| local.name == name.text) {
            let error = Error::new(format!("`{}` is declared twice in this block", name.text));
            self.fail(
                name.span,
                error.with_hint("to change it, declare it once with `var` and then assign to it"),
            );
        }
        self.function.locals.push(Local {
            name: name.text.clone(),
            register,
            mutability,
            params: None,
            needed_until: None,
        });
    }

    /// A variable of the function being compiled.
    pub(super) fn local(&self, name: &str) -> Option<&Local> {
        let at = self.function.locals.iter().rposition(|local| local.name == name)?;
        self.function.mentioned.borrow_mut().push(at);
        Some(&self.function.locals[at])
    }

    /// All that has been mentioned has been read by now.
    pub(super) fn settle_mentions(&mut self) {
        let here = self.here();
        for at in self.function.mentioned.get_mut().drain(..) {
            if let Some(until) =
                self.function.locals.get_mut(at).and_then(|local| local.needed_until.as_mut())
            {
                *until = here;
            }
        }
    }

    /// A variable of a function around it.
    pub(super) fn outer_local(&self, name: &str) -> Option<&Local> {
        self.outer
            .iter()
            .rev()
            .flat_map(|function| function.locals.iter().rev())
            .find(|local| local.name == name)
    }

    pub(super) fn is_local(&self, name: &str) -> bool {
        self.local(name).or_else(|| self.outer_local(name)).is_some()
    }

    /// Loads a local or a captured variable.
    pub(super) fn local_to(&mut self, name: &str, to: Option<R>, span: Span) -> R {
        let mark = self.function.free;
        if let Some(&Local { register: from, .. }) = self.local(name) {
            let last = from != 0 && self.function.last_uses.contains(&span);
            return self.result(mark, to, span, |to| {
                if last { Op::Take { to, from } } else { Op::Move { to, from } }
            });
        }
        // At a function's body it is only passed on: the mention within has been checked.
        let is_mention = !self.place(span).text().starts_with('{');
        let index = self.function.captures.iter().position(|captured| captured == name).unwrap_or_else(|| {
            if self.outer_local(name).is_some_and(|local| local.mutability == Mutability::Variable) && is_mention {
                let hint = format!("a function copies what it captures: write `let now = {name}` and use that, or keep it in a slot");
                self.fail(span, Error::new(format!("cannot capture the variable `{name}`")).with_hint(hint));
            }
            self.function.captures.push(name.into());
            self.function.captures.len() - 1
        });
        self.result(mark, to, span, |to| Op::GetCapture { to, index: index as u16 })
    }

    /// The symbol of a slot, method or event. In an aspect, a parameter stands for its slot.
    pub(super) fn symbol(&mut self, name: &Name) -> Symbol {
        let renamed = self.context.renames.iter().find(|(param, _)| *param == name.text);
        self.vm.symbol(renamed.map_or(&name.text, |(_, slot)| slot))
    }

    pub(super) fn kind(&self, global: Global) -> &Kind {
        &self.vm.bindings[global.0 as usize].kind
    }

    fn ask(&mut self, ask: Ask<'_>, span: Span) -> Option<Space> {
        self.neighbours.answer(self.vm, ask).unwrap_or_else(|error| {
            self.fail(span, error);
            None
        })
    }

    fn in_space(&self, space: Space, name: &str) -> Option<Global> {
        let hidden = space == Space::LIBRARY && self.context.space != space && name.starts_with('_');
        // An old edition that names its own kingdom means itself.
        let old = (self.load.heir_of == Some(space)).then(|| self.vm.global(self.load.space, name)).flatten();
        old.or_else(|| self.vm.global(space, name).filter(|_| !hidden))
    }

    /// A top-level name, with no error if it is unknown.
    pub(super) fn find_global(&mut self, name: &Name, called: bool) -> Option<Global> {
        self.in_space(self.context.space, &name.text).or_else(|| {
            let foreign = self.context.space != Space::LIBRARY && name.text != "prelude";
            let space =
                foreign.then(|| self.ask(Ask::Name { name: &name.text, called }, name.span)).flatten();
            self.in_space(space.unwrap_or(Space::LIBRARY), &name.text)
        })
    }

    fn find_space(&mut self, name: &Name) -> Option<Space> {
        if name.text == "prelude" {
            Some(Space::LIBRARY)
        } else {
            self.ask(Ask::Space(&name.text), name.span)
        }
    }

    fn member_of(&mut self, space: Space, kingdom: &Name, name: &Name) -> Option<Global> {
        let global = self.in_space(space, &name.text);
        if global.is_none() {
            let error = Error::new(format!("{} has no `{}`", kingdom.text, name.text));
            self.fail(name.span, error.suggesting(&name.text, self.vm.names(space)));
        }
        global
    }

    /// For an expression that is a top-level name or `kingdom.name`: that name, or `None` after an error.
    pub(super) fn as_global(&mut self, expr: &Expr, called: bool) -> Option<Option<Global>> {
        let is_free = |this: &Self, name: &Name| {
            !this.is_local(&name.text) && this.context.renames.iter().all(|it| it.0 != name.text)
        };
        match &expr.kind {
            ExprKind::Name(name) if is_free(self, name) => Some(self.global(name, called)),
            ExprKind::Slot(inner, name) => {
                let ExprKind::Name(kingdom) = &inner.kind else { return None };
                if !is_free(self, kingdom) {
                    return None;
                }
                // A function has no slots, so a kingdom of its name can only be meant.
                let known = self.find_global(kingdom, false);
                if known.is_some_and(|global| {
                    !matches!(self.kind(global), Kind::Builtin(_) | Kind::Function { .. })
                }) {
                    return None;
                }
                let errors = self.errors.len();
                let Some(space) = self.find_space(kingdom) else {
                    return (self.errors.len() > errors).then_some(None);
                };
                Some(self.member_of(space, kingdom, name))
            }
            _ => None,
        }
    }

    /// `None` after an error.
    pub(super) fn path(&mut self, path: &Path) -> Option<Global> {
        let Some(kingdom) = &path.kingdom else { return self.global(&path.name, false) };
        let Some(space) = self.find_space(kingdom) else {
            self.fail(kingdom.span, Error::new(format!("unknown kingdom `{}`", kingdom.text)));
            return None;
        };
        self.member_of(space, kingdom, &path.name)
    }

    fn global(&mut self, name: &Name, called: bool) -> Option<Global> {
        let errors = self.errors.len();
        let global = self.find_global(name, called);
        if global.is_none() && self.errors.len() == errors && errors < MAX_ERRORS {
            self.fail(name.span, self.unknown(&name.text));
        }
        global
    }

    fn unknown(&self, name: &str) -> Error {
        let error = Error::new(format!("unknown name `{name}`"));
        let hint = match name {
            "dt" => "`dt` is known only inside `every`: pass it on as an argument",
            "null" | "None" | "undefined" => "write `nil`",
            "True" | "False" => "write `true` or `false`",
            "this" => "write `self`",
            "pairs" | "ipairs" => "a loop takes the list or map itself: `for key, item in items`",
            "push" | "append" | "pop" | "insert" | "remove" => {
                "a list is changed by a message: `list <- push(item)`"
            }
            "tostring" => "write `str(value)`",
            "tonumber" => "write `number(text)`",
            "type" | "typeof" => "write `type-of(value)`",
            "pcall" | "xpcall" => "write `try { } catch e { }`",
            "require" | "dofile" => "write `import \"other.goal\"` at the top level",
            "setmetatable" => "declare a `class`, and make its frames with `new` or `spawn`",
            "coroutine" => "`task { }` starts a task, and `wait(seconds)` pauses it",
            "end" => "a block stands between `{` and `}`",
            "math" | "Math" | "string" | "table" => "the library's functions stand alone, such as `sqrt(2)`",
            _ if self.function.locals.first().is_some_and(|it| it.name == "self")
                && self.class_mentions(name) =>
            {
                return error
                    .with_hint(format!("`self` is always written: `self.{name}`, or `self <- {name}()`"));
            }
            _ => {
                let functions = self.outer.iter().chain([&self.function]);
                let locals = functions.flat_map(|function| &function.locals).map(|local| local.name.as_str());
                let spaces = [vec![self.context.space, Space::LIBRARY], self.neighbours.spaces()].concat();
                let known: Vec<_> =
                    locals.chain(spaces.iter().flat_map(|&space| self.vm.names(space))).collect();
                return error.suggesting(name, known.into_iter());
            }
        };
        error.with_hint(hint)
    }

    /// Whether `name` looks like a member: the file declares it as one, or a class that is loaded has it.
    fn class_mentions(&self, name: &str) -> bool {
        let text = &self.context.source.text;
        let declares = |word| {
            let start = format!("{word} {name}");
            text.match_indices(&start)
                .any(|(at, _)| !text[at + start.len()..].starts_with(goal_syntax::is_name_char))
        };
        let has = |symbol| {
            self.vm
                .classes
                .iter()
                .any(|class| class.layout.slot(symbol).is_some() || class.layout.has_method(symbol))
        };
        declares("slot") || declares("method") || self.vm.known_symbol(name).is_some_and(has)
    }
}
