//! Classes, objects and aspects.

use goal_syntax::ast::{self, Block, Expr, MemberKind, Name, Path, Prefixes, Span, StmtKind};

use super::emit::about;
use super::{Compiler, Context};
use crate::FastMap;
use crate::class::{Decl, Initial, Layout, Member, Method, On, Role, Type};
use crate::code::Op;
use crate::error::{Error, Place};
use crate::limits::{MAX_ANCESTORS, SHORTEST_PERIOD};
use crate::names::Kind;
use crate::value::{Class, Code, Symbol};

type Members = Vec<(Member, Option<Place>)>;

impl Compiler<'_> {
    /// A class keeps its identity when it is declared again.
    pub(super) fn reserve_class(&mut self, name: &Name) -> Class {
        let known = self
            .class_names
            .get(&name.text)
            .copied()
            .or_else(|| self.vm.class_named(self.load.space, &name.text));
        let class = known.unwrap_or_else(|| {
            let newest = self.classes.keys().rev().find(|class| class.0 as usize >= self.vm.classes.len());
            Class(newest.map_or(self.vm.classes.len() as u32, |class| class.0 + 1))
        });
        self.class_names.insert(name.text.clone(), class);
        self.classes.insert(class, None);
        class
    }

    fn class_at(&mut self, path: &Path) -> Option<Class> {
        let global = self.path(path)?;
        if let Kind::Class(class) = self.kind(global) {
            return Some(self.present_class(global).unwrap_or(*class));
        }
        let error = Error::new(format!("`{}` is not a class", path.name.text));
        let error = match self.kind(global) {
            Kind::Object => {
                error.with_hint("an object is one frame: put what others share with it in a class")
            }
            Kind::Aspect(_) => error.with_hint(format!("write `implements {}[...]`", path.name.text)),
            _ => error,
        };
        self.fail(path.name.span, error);
        None
    }

    pub(super) fn class(&mut self, class: &ast::Class, role: Role) -> Class {
        let id = self.class_names[&class.name.text];
        let parent = class.parent.as_ref().map(|path| self.class_at(path));
        self.context.class = Some(id);
        let mut members = Members::new();
        for (path, slots) in &class.aspects {
            self.implement(path, slots, &mut members);
        }
        self.members(&class.members, &mut members);
        self.context.class = None;
        // Without its parent, every inherited slot would be one more error.
        if parent != Some(None) {
            let decl = Decl {
                name: class.name.text.as_str().into(),
                space: self.rights(),
                role,
                parent: parent.flatten(),
                members,
            };
            self.classes.insert(id, Some((decl, self.place(class.name.span))));
        }
        id
    }

    fn implement(&mut self, path: &Path, slots: &[Name], members: &mut Members) {
        let Some(global) = self.path(path) else { return };
        let Kind::Aspect(aspect) = self.kind(global).clone() else {
            return self.fail(path.name.span, Error::new(format!("`{}` is not an aspect", path.name.text)));
        };
        if aspect.params.len() != slots.len() {
            let params: Vec<_> = aspect.params.iter().map(|param| param.text.as_str()).collect();
            let error = Error::new(format!(
                "`{}` takes {} slot names, not {}",
                path.name.text,
                params.len(),
                slots.len()
            ));
            return self.fail(
                path.name.span,
                error.with_hint(format!("write `{}[{}]`", path.name.text, params.join(", "))),
            );
        }
        let (place, first) = (self.place(path.name.span), members.len());
        let renames = aspect
            .params
            .iter()
            .zip(slots)
            .map(|(param, slot)| (param.text.clone(), slot.text.clone()))
            .collect();
        let inner = Context {
            source: aspect.source.clone(),
            space: aspect.space,
            renames,
            class: self.context.class,
        };
        let outer = std::mem::replace(&mut self.context, inner);
        self.members(&aspect.members, members);
        self.context = outer;
        // A slot that the class lacks is the fault of its `implements`.
        members[first..].iter_mut().for_each(|member| member.1 = Some(place.clone()));
    }

    /// Compiles an aspect once for its errors alone, since no class may implement it yet.
    pub(super) fn check_aspect(&mut self, aspect: &StmtKind) {
        let StmtKind::Aspect { params, members, .. } = aspect else { return };
        self.context.renames = params.iter().map(|param| (param.text.clone(), param.text.clone())).collect();
        self.members(members, &mut Members::new());
        self.context.renames.clear();
    }

    fn members(&mut self, members: &[ast::Member], into: &mut Members) {
        let mut declared = crate::OrderedSet::default();
        for member in members {
            let Some((compiled, span)) = self.member(member, into) else { continue };
            let unique = match compiled {
                Member::Slot { name, .. } | Member::Default(name, _) => Some(("slot", name)),
                Member::Method(name, _) => Some(("method", name)),
                _ => None,
            };
            if let Some((what, name)) = unique.filter(|&key| !declared.insert(key)) {
                self.fail(span, Error::new(format!("{what} `{}` is given twice", self.vm.symbol_name(name))));
            }
            into.push((compiled, Some(self.place(span))));
        }
    }

    fn member(&mut self, member: &ast::Member, into: &mut Members) -> Option<(Member, Span)> {
        Some(match &member.kind {
            MemberKind::Slot { prefixes, precision, name, kind, default } => {
                let (symbol, kind) = (self.symbol(name), kind.as_ref().and_then(|path| self.slot_type(path)));
                let initial = default.as_ref().map(|value| self.initial(symbol, value));
                let (prefixes, precision) =
                    (Prefixes { private: prefixes.private || prefixes.secret, ..*prefixes }, *precision);
                (Member::Slot { name: symbol, prefixes, precision, kind, initial, added: false }, name.span)
            }
            MemberKind::Default { name, value } => {
                let symbol = self.symbol(name);
                (Member::Default(symbol, self.initial(symbol, value)), name.span)
            }
            MemberKind::Method { prefixes, name, function } => {
                let symbol = self.symbol(name);
                if symbol == Symbol::INIT && !function.params.is_empty() {
                    let error = Error::new("`init` takes no parameters");
                    self.fail(
                        name.span,
                        error.with_hint("give the slots their values instead: `new Class(slot = value)`"),
                    );
                }
                let code = self.declared_function(
                    format!("method {}", name.text),
                    Some("self"),
                    &function.params,
                    name.span,
                    |this| {
                        if prefixes.author {
                            this.check_sender("_author-only", name);
                        } else if prefixes.secret {
                            this.check_sender("_first-hand-only", name);
                        }
                        this.block(&function.body);
                    },
                );
                (
                    Member::Method(
                        symbol,
                        Method {
                            code,
                            private: prefixes.private.then_some(self.rights()),
                            is_secret: prefixes.secret,
                        },
                    ),
                    name.span,
                )
            }
            MemberKind::Daemon { slot, old, body } => {
                let code = self.body(format!("daemon {}", slot.text), old.as_slice(), body);
                (Member::Daemon(self.symbol(slot), code), slot.span)
            }
            MemberKind::On { private, event, function } => {
                let code = self.body(format!("on {}", event.text), &function.params, &function.body);
                (Member::On(self.symbol(event), On { code, private: *private }), event.span)
            }
            MemberKind::Every { period, body } => (self.behaviour(period, body, into), period.span),
            MemberKind::Error => return None,
        })
    }

    fn body(&mut self, name: String, params: &[Name], body: &Block) -> Code {
        self.declared_function(name, Some("self"), params, body.span, |this| this.block(body))
    }

    fn check_sender(&mut self, check: &'static str, method: &Name) {
        self.function.free = self.host_call(check, None, method.span, |this| {
            this.this_to(None, method.span);
            this.constant_to(method.text.as_str().into(), None, method.span);
        });
    }

    fn slot_type(&mut self, path: &Path) -> Option<Type> {
        let name = &path.name;
        if let Some(kind) = Type::named(&name.text).filter(|_| path.kingdom.is_none()) {
            return Some(kind);
        }
        if path.kingdom.is_none()
            && self.find_global(name, false).is_none_or(|global| !matches!(self.kind(global), Kind::Class(_)))
        {
            let hint = format!("a type is a class, or one of: {}", Type::NAMED.map(|it| it.0).join(", "));
            self.fail(name.span, Error::new(format!("unknown type `{}`", name.text)).with_hint(hint));
            return None;
        }
        self.class_at(path).map(Type::Instance)
    }

    fn initial(&mut self, slot: Symbol, expr: &Expr) -> Initial {
        if let Some(value) = self.constant(expr) {
            return Initial::Constant(value);
        }
        let name = format!("slot {}", self.vm.symbol_name(slot));
        Initial::Computed(self.declared_function(name, Some("self"), &[], expr.span, |this| {
            let value = this.operand(expr);
            this.emit(Op::InitSlot { value }, about(expr.span, expr.span, expr.span).named(slot));
        }))
    }

    /// A period that is not a constant is worked out for each frame, into a hidden slot that travels with it.
    fn behaviour(&mut self, period: &Expr, body: &Block, into: &mut Members) -> Member {
        let code = self.body("every".into(), &[Name { text: "dt".into(), span: period.span }], body);
        if let Some(seconds) = self.constant(period) {
            if !seconds.as_number().is_some_and(|seconds| seconds >= SHORTEST_PERIOD && seconds.is_finite()) {
                let error = Error::new(format!("a period is a number of seconds, from {SHORTEST_PERIOD} up"));
                self.fail(period.span, error.with_hint("`every tick` runs 60 times a second"));
            }
            return Member::Every(code, seconds);
        }
        let class =
            self.class_names.iter().find(|it| Some(*it.1) == self.context.class).map_or("", |it| it.0);
        let name = self.vm.symbol(&format!("~period {class} {}", into.len()));
        let initial = Some(self.initial(name, period));
        let slot = Member::Slot {
            name,
            prefixes: Prefixes::default(),
            precision: None,
            kind: Some(Type::Number),
            initial,
            added: false,
        };
        into.push((slot, Some(self.place(period.span))));
        Member::Every(code, name.into())
    }

    /// Lays out this load's classes, each after its parent, without yet changing any class in use.
    pub(super) fn lay_out_classes(&mut self) -> FastMap<Class, Layout> {
        let mut layouts = FastMap::default();
        for (&class, (decl, place)) in
            self.classes.iter().filter_map(|(class, decl)| Some((class, decl.as_ref()?)))
        {
            let decl_of = |class: Class| match self.classes.get(&class) {
                Some(fresh) => fresh.as_ref().map(|(decl, _)| decl),
                None => Some(self.vm.decl(class)),
            };
            let lineage = std::iter::successors(Some(class), |&class| decl_of(class)?.parent);
            let lineage: Vec<_> = lineage.take(MAX_ANCESTORS + 2).collect();
            if lineage[1..].contains(&class) {
                self.errors.push(Error::new(format!("{} inherits from itself", decl.name)).at(place.clone()));
                continue;
            } else if lineage.len() > MAX_ANCESTORS + 1 {
                self.errors.push(
                    Error::new(format!("{} has more than {MAX_ANCESTORS} ancestors", decl.name))
                        .at(place.clone()),
                );
                break;
            }
            let missing = lineage.iter().take_while(|class| !layouts.contains_key(*class));
            let Some(decls) =
                missing.map(|&class| Some((class, decl_of(class)?.clone()))).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            for (class, decl) in decls.into_iter().rev() {
                let mut errors = Vec::new();
                let layout =
                    self.vm.lay_out(&decl, decl.parent.and_then(|parent| layouts.get(&parent)), &mut errors);
                layouts.insert(class, layout);
                // In an old edition, a member that no longer suits the present parent lies dormant.
                if self.classes.contains_key(&class) && self.load.heir_of.is_none() {
                    self.errors.extend(errors);
                }
            }
        }
        layouts
    }
}
