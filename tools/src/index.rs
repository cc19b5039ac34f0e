//! Every name in a kingdom's files, and what it means. The text may be unfinished.
//!
//! Goal does not know a value's class until it runs, so all slots of one name count as one, and so do messages.

use std::collections::HashMap;

use goal_syntax::ast::{self, Block, Expr, ExprKind, Member, MemberKind, Module, Name, Span, Stmt, StmtKind};
use goal_syntax::visit::{Visit, walk_expr, walk_member, walk_stmt};
use orbi_kernel::SourceFile;

pub struct File {
    pub path: String,
    pub text: String,
    pub module: Module,
}

impl File {
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or_default()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// The position of the mention that declares it.
    Local(usize),
    /// The kingdom's if that declares it, and else the prelude's.
    Global(String),
    /// `prelude.name`.
    Prelude(String),
    Slot(String),
    /// A method or an event.
    Message(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Constant,
    Variable,
    Parameter,
    Function,
    Class,
    Object,
    Aspect,
    Slot,
    LocalSlot,
    Method,
    Handler,
}

pub struct Mention {
    pub file: usize,
    pub span: Span,
    pub meaning: Meaning,
    /// For a slot or a message: the class, object or aspect that it is known to be of.
    pub of: Option<String>,
    pub declares: Option<Declaration>,
}

pub struct Declaration {
    pub kind: Kind,
    pub whole: Span,
    /// Where a local can be used.
    pub scope: Span,
    /// What a class or an object takes members from, or the class that a name's first value is made of.
    pub bases: Vec<String>,
    /// That first value is a `spawn`, or this is an object.
    pub is_shared: bool,
}

pub struct Index {
    pub files: Vec<File>,
    pub mentions: Vec<Mention>,
    globals: HashMap<String, usize>,
    by_place: HashMap<(usize, u32), usize>,
}

impl Index {
    pub fn new(sources: &[SourceFile]) -> Self {
        let parse = |SourceFile { path, text }| File { module: goal_syntax::parse(&text).0, path, text };
        let files: Vec<_> = sources.iter().cloned().map(parse).collect();
        let mut walk = Walk::default();
        for (at, file) in files.iter().enumerate() {
            walk.file = at;
            file.module.body.iter().for_each(|stmt| walk.stmt(stmt));
        }
        let mentions = walk.mentions;
        let globals = mentions.iter().enumerate().rev().filter_map(|(at, it)| match &it.meaning {
            Meaning::Global(name) if it.declares.is_some() => Some((name.clone(), at)),
            _ => None,
        });
        let by_place = mentions.iter().enumerate().map(|(at, it)| ((it.file, it.span.start), at)).collect();
        Self { globals: globals.collect(), by_place, files, mentions }
    }

    /// The name that holds the byte at `offset`, or ends there.
    pub fn at(&self, file: usize, offset: u32) -> Option<&Mention> {
        self.mentions.iter().find(|it| it.file == file && (it.span.start..=it.span.end).contains(&offset))
    }

    pub fn of_name(&self, file: usize, name: &Name) -> Option<&Mention> {
        self.by_place.get(&(file, name.span.start)).map(|&at| &self.mentions[at])
    }

    pub fn global(&self, name: &str) -> Option<&Mention> {
        self.globals.get(name).map(|&at| &self.mentions[at])
    }

    /// Of a local or a top-level name.
    pub fn declaration_of(&self, mention: &Mention) -> Option<&Declaration> {
        match &mention.meaning {
            Meaning::Local(at) => self.mentions[*at].declares.as_ref(),
            Meaning::Global(name) => self.global(name)?.declares.as_ref(),
            _ => None,
        }
    }

    /// Where a name is declared. Of a member's declarations, the nearest in its class if that is known.
    pub fn declarations(&self, mention: &Mention) -> Vec<&Mention> {
        let all = self.mentions.iter().filter(|it| it.meaning == mention.meaning && it.declares.is_some());
        let lineage = mention.of.as_deref().map(|class| self.lineage(class)).unwrap_or_default();
        let nearest =
            lineage.iter().find_map(|&class| all.clone().find(|it| it.of.as_deref() == Some(class)));
        nearest.map_or_else(|| all.collect(), |it| vec![it])
    }

    /// The name itself, and then all that it takes members from, the prelude's classes too.
    pub fn lineage<'i>(&'i self, name: &'i str) -> Vec<&'i str> {
        let (mut lineage, mut next) = (vec![name], 0);
        while let Some(&name) = lineage.get(next) {
            let declaration = self.global(name).and_then(|it| it.declares.as_ref());
            for base in declaration.iter().flat_map(|it| &it.bases) {
                lineage.extend(Some(base.as_str()).filter(|base| !lineage.contains(base)));
            }
            next += 1;
        }
        lineage
    }

    pub fn name<'i>(&'i self, mention: &'i Mention) -> &'i str {
        match &mention.meaning {
            Meaning::Local(_) => self.files[mention.file].slice(mention.span),
            Meaning::Global(name) | Meaning::Prelude(name) | Meaning::Slot(name) | Meaning::Message(name) => {
                name
            }
        }
    }
}

#[derive(Default)]
struct Walk<'t> {
    file: usize,
    mentions: Vec<Mention>,
    /// The locals in reach, and the position of each one's declaration.
    locals: Vec<(&'t str, usize)>,
    /// `None` at the top level.
    scope: Option<Span>,
    class: Option<&'t str>,
}

impl<'t> Walk<'t> {
    fn note(&mut self, name: &Name, meaning: fn(String) -> Meaning, of: Option<String>) -> &mut Mention {
        let meaning = meaning(name.text.to_string());
        self.mentions.push_mut(Mention { file: self.file, span: name.span, meaning, of, declares: None })
    }

    fn declare(&mut self, name: &'t Name, kind: Kind, whole: Span) -> &mut Declaration {
        let (at, scope) = (self.mentions.len(), self.scope);
        self.locals.extend(scope.map(|_| (name.text.as_str(), at)));
        let mention = self.note(name, Meaning::Global, None);
        if scope.is_some() {
            mention.meaning = Meaning::Local(at);
        }
        let scope = Span { start: whole.end, end: scope.map_or(0, |scope| scope.end) };
        mention.declares.insert(Declaration { kind, whole, scope, bases: Vec::new(), is_shared: false })
    }

    fn declare_member(&mut self, name: &Name, meaning: fn(String) -> Meaning, kind: Kind, whole: Span) {
        let declaration = Declaration { kind, whole, scope: whole, bases: Vec::new(), is_shared: false };
        self.note(name, meaning, self.class.map(String::from)).declares = Some(declaration);
    }

    fn within(&mut self, params: impl IntoIterator<Item = &'t Name>, body: &'t Block) {
        let (outer, count) = (self.scope.replace(body.span), self.locals.len());
        params.into_iter().for_each(|name| _ = self.declare(name, Kind::Parameter, name.span));
        body.body.iter().for_each(|stmt| self.stmt(stmt));
        self.scope = outer;
        self.locals.truncate(count);
    }

    fn local(&self, name: &Name) -> Option<usize> {
        self.locals.iter().rev().find(|it| it.0 == name.text).map(|it| it.1)
    }

    /// Gives the name, unless it is another kingdom's.
    fn path(&mut self, path: &ast::Path) -> Option<String> {
        let meaning = match &path.kingdom {
            None => Meaning::Global,
            Some(kingdom) if kingdom.text == "prelude" => Meaning::Prelude,
            Some(_) => return None,
        };
        let local = self.local(&path.name).filter(|_| path.kingdom.is_none());
        let mention = self.note(&path.name, meaning, None);
        local.into_iter().for_each(|at| mention.meaning = Meaning::Local(at));
        Some(path.name.text.to_string())
    }

    fn class_of(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            ExprKind::This => self.class.map(String::from),
            ExprKind::Name(name) => match self.local(name) {
                Some(at) => self.mentions[at].declares.as_ref()?.bases.first().cloned(),
                None => Some(name.text.to_string()),
            },
            ExprKind::Make { class, .. } => Some(class.name.text.to_string()),
            _ => None,
        }
    }

    fn bind(&mut self, name: &'t Name, kind: Kind, value: Option<&'t Expr>, whole: Span) {
        value.into_iter().for_each(|value| self.expr(value));
        let bases = value.and_then(|value| self.class_of(value)).into_iter().collect();
        let is_shared = value.is_some_and(|it| matches!(it.kind, ExprKind::Make { shared: true, .. }));
        let declaration = self.declare(name, kind, whole);
        (declaration.bases, declaration.is_shared) = (bases, is_shared);
    }

    fn members(&mut self, name: &'t Name, members: &'t [Member]) {
        let outer = self.class.replace(&name.text);
        members.iter().for_each(|member| self.member(member));
        self.class = outer;
    }
}

impl<'t> Visit<'t> for Walk<'t> {
    fn block(&mut self, block: &'t Block) {
        self.within([], block);
    }

    fn stmt(&mut self, stmt: &'t Stmt) {
        match &stmt.kind {
            StmtKind::Let { name, value } => return self.bind(name, Kind::Constant, Some(value), stmt.span),
            StmtKind::Var { name, value } => {
                return self.bind(name, Kind::Variable, value.as_ref(), stmt.span);
            }
            StmtKind::Fn { name, function } => {
                self.declare(name, Kind::Function, stmt.span).scope.start = stmt.span.start;
                return self.within(&function.params, &function.body);
            }
            StmtKind::For { first, second, over, body } => {
                self.expr(over);
                return self.within([first].into_iter().chain(second), body);
            }
            StmtKind::Try { body, error, handler } => {
                self.block(body);
                return self.within(error, handler);
            }
            StmtKind::Class(class) | StmtKind::Object(class) => {
                let paths = class.aspects.iter().map(|it| &it.0).chain(&class.parent);
                let bases = paths.filter_map(|path| self.path(path)).collect();
                for slot in class.aspects.iter().flat_map(|it| &it.1) {
                    self.note(slot, Meaning::Slot, Some(class.name.text.to_string()));
                }
                let is_shared = matches!(stmt.kind, StmtKind::Object(_));
                let declaration =
                    self.declare(&class.name, if is_shared { Kind::Object } else { Kind::Class }, stmt.span);
                (declaration.bases, declaration.is_shared) = (bases, is_shared);
                return self.members(&class.name, &class.members);
            }
            StmtKind::Aspect { name, params, members } => {
                self.declare(name, Kind::Aspect, stmt.span);
                let outer = self.class.replace(&name.text);
                params
                    .iter()
                    .for_each(|slot| self.declare_member(slot, Meaning::Slot, Kind::Slot, slot.span));
                self.class = outer;
                return self.members(name, members);
            }
            StmtKind::Classed { target, method, .. } => {
                _ = self.note(method, Meaning::Message, self.class_of(target))
            }
            StmtKind::After { method, .. } => {
                _ = self.note(method, Meaning::Message, self.class.map(String::from))
            }
            StmtKind::Emit { event, .. } => _ = self.note(event, Meaning::Message, None),
            _ => {}
        }
        walk_stmt(self, stmt);
    }

    fn member(&mut self, member: &'t Member) {
        let class = self.class.map(String::from);
        match &member.kind {
            MemberKind::Slot { prefixes, name, kind, .. } => {
                kind.iter().for_each(|path| _ = self.path(path));
                let kind = if prefixes.local { Kind::LocalSlot } else { Kind::Slot };
                self.declare_member(name, Meaning::Slot, kind, member.span);
            }
            MemberKind::Default { name, .. } => _ = self.note(name, Meaning::Slot, class),
            MemberKind::Method { name, function, .. } | MemberKind::On { event: name, function, .. } => {
                let kind =
                    if matches!(member.kind, MemberKind::On { .. }) { Kind::Handler } else { Kind::Method };
                self.declare_member(name, Meaning::Message, kind, member.span);
                return self.within(&function.params, &function.body);
            }
            MemberKind::Daemon { slot, old, body } => {
                self.note(slot, Meaning::Slot, class);
                return self.within(old, body);
            }
            MemberKind::Every { .. } | MemberKind::Error => {}
        }
        walk_member(self, member);
    }

    fn expr(&mut self, expr: &'t Expr) {
        match &expr.kind {
            ExprKind::Name(name) => _ = self.path(&ast::Path { kingdom: None, name: name.clone() }),
            ExprKind::Function(function) => return self.within(&function.params, &function.body),
            ExprKind::Slot(owner, name) if matches!(&owner.kind, ExprKind::Name(it) if it.text == "prelude") =>
            {
                self.note(name, Meaning::Prelude, None);
                return;
            }
            ExprKind::Slot(owner, name) => _ = self.note(name, Meaning::Slot, self.class_of(owner)),
            ExprKind::Send { target, method, .. } => {
                _ = self.note(method, Meaning::Message, self.class_of(target))
            }
            ExprKind::Super { method, .. } => _ = self.note(method, Meaning::Message, None),
            ExprKind::Make { class, slots, .. } => {
                let class = self.path(class);
                slots.iter().for_each(|(name, _)| _ = self.note(name, Meaning::Slot, class.clone()));
            }
            _ => {}
        }
        walk_expr(self, expr);
    }
}
