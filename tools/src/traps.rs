//! Code that works for one peer and surprises two.
//!
//! It warns only of frames that the text shows to be shared, so it misses some traps and invents few.

use std::collections::{HashMap, HashSet};

use goal_syntax::Diagnostic;
use goal_syntax::ast::{Block, Expr, ExprKind, Member, MemberKind, Name, Reach, Span, Stmt, StmtKind};
use goal_syntax::visit::{Visit, walk_expr, walk_member, walk_stmt};

use crate::findings::Finding;
use crate::index::{File, Index, Kind, Meaning};

const DROPPED_WRITE: &str = "dropped-write";
const REPLICATED_VAR: &str = "replicated-var";
const READ_MODIFY_WRITE: &str = "read-modify-write";
const REPEATED_WRITE: &str = "repeated-write";
const DOTTED_SEND: &str = "dotted-send";

/// A prediction ends at a call of one of these.
const WAITS: [&str; 5] = ["wait", "ask", "ask-all", "claim", "tween"];

/// Where a piece of code runs.
#[derive(Clone, Copy, Default, PartialEq)]
enum Venue {
    /// At the author, as it starts.
    #[default]
    TopLevel,
    /// At the frame's owner alone: `init`, a task, a distributed behaviour, or what follows a `wait`.
    Owner,
    /// A function, wherever it is called.
    Anywhere,
    Private,
    Predicted,
    Echoed,
    Replicated,
}

pub(crate) fn find(index: &Index) -> Vec<Finding> {
    let mut survey = Survey::default();
    each_file(index, &mut survey, |survey, file| survey.file = file);
    let declared = |kind| {
        let mentions =
            index.mentions.iter().filter(|it| it.declares.as_ref().is_some_and(|it| it.kind == kind));
        mentions.map(|it| index.name(it)).collect::<HashSet<_>>()
    };
    let local_slots = declared(Kind::LocalSlot);
    let only_methods = &declared(Kind::Method) - &(&declared(Kind::Slot) | &local_slots);
    let (class, venue, found) = Default::default();
    let mut search =
        Search { index, survey: &survey, local_slots, only_methods, file: 0, class, venue, found };
    each_file(index, &mut search, |search, file| search.file = file);
    let mut found = search.found;
    found.extend(replicated_vars(index, &survey));
    found.retain(|it| !it.file.is_some_and(|file| is_allowed(&index.files[file], it)));
    found
}

fn each_file<'t, V: Visit<'t>>(index: &'t Index, visitor: &mut V, begin: fn(&mut V, usize)) {
    for (at, file) in index.files.iter().enumerate() {
        begin(visitor, at);
        file.module.body.iter().for_each(|stmt| visitor.stmt(stmt));
    }
}

/// By a comment at the end of its line, or alone on the line above.
fn is_allowed(file: &File, finding: &Finding) -> bool {
    let (before, after) = file.text.split_at(finding.diagnostic.span.start as usize);
    let above = before.rsplit('\n').nth(1).filter(|line| line.trim_start().starts_with('#'));
    let words = format!("allow({})", finding.trap.unwrap_or_default());
    above.into_iter().chain(after.lines().next()).any(|line| line.contains(&words))
}

fn warning(file: usize, span: Span, trap: &'static str, message: String, hint: &str) -> Finding {
    let hint = format!("{hint}; `# allow({trap})` on this line says that it is meant");
    Finding { file: Some(file), diagnostic: Diagnostic::new(message, span).with_hint(hint), trap: Some(trap) }
}

/// What must be known of the whole kingdom first.
#[derive(Default)]
struct Survey<'t> {
    file: usize,
    class: Option<&'t str>,
    /// Whether the text makes a class replicated, or else distributed.
    modes: HashMap<&'t str, bool>,
    /// The code of each function and each class: the class, the name if it has one, the file, and whether copies run it.
    bodies: Vec<Body<'t>>,
}

struct Body<'t> {
    class: Option<&'t str>,
    name: Option<&'t str>,
    file: usize,
    block: &'t Block,
    is_run_by_copies: bool,
}

impl<'t> Survey<'t> {
    fn note_mode(&mut self, class: Option<&'t str>, slot: &Name, value: &Expr) {
        if let (Some(class), "mode", ExprKind::Text(mode)) = (class, slot.text.as_str(), &value.kind) {
            *self.modes.entry(class).or_default() |= mode == "replicated";
        }
    }

    fn is_replicated(&self, index: &Index, class: &str) -> bool {
        index.lineage(class).iter().find_map(|class| self.modes.get(class)).is_some_and(|&it| it)
    }
}

impl<'t> Visit<'t> for Survey<'t> {
    fn stmt(&mut self, stmt: &'t Stmt) {
        let outer = self.class;
        match &stmt.kind {
            StmtKind::Class(_) | StmtKind::Object(_) | StmtKind::Aspect { .. } => {
                self.class = stmt.declared_name().map(|name| name.text.as_str());
            }
            StmtKind::Fn { name, function } => {
                let (name, block) = (Some(name.text.as_str()), &function.body);
                self.bodies.push(Body { class: None, name, file: self.file, block, is_run_by_copies: false });
            }
            StmtKind::Assign { target: Expr { kind: ExprKind::Slot(owner, slot), .. }, value, .. } => {
                match &owner.kind {
                    ExprKind::This => self.note_mode(self.class, slot, value),
                    ExprKind::Name(object) => self.note_mode(Some(&object.text), slot, value),
                    _ => {}
                }
            }
            _ => {}
        }
        walk_stmt(self, stmt);
        self.class = outer;
    }

    fn member(&mut self, member: &'t Member) {
        let code = match &member.kind {
            MemberKind::Default { name, value } => return self.note_mode(self.class, name, value),
            MemberKind::Method { name, function, .. } => Some((Some(name.text.as_str()), &function.body)),
            MemberKind::Every { body, .. } => Some((None, body)),
            MemberKind::On { function, .. } => Some((None, &function.body)),
            _ => None,
        };
        let is_run_by_copies = matches!(venue_of(member, true), Venue::Predicted | Venue::Replicated);
        let (class, file) = (self.class, self.file);
        self.bodies.extend(code.map(|(name, block)| Body { class, name, file, block, is_run_by_copies }));
        walk_member(self, member);
    }

    fn expr(&mut self, expr: &'t Expr) {
        if let ExprKind::Make { class, slots, .. } = &expr.kind {
            let replicating =
                slots.iter().filter(|it| matches!(&it.1.kind, ExprKind::Text(mode) if mode == "replicated"));
            replicating.for_each(|(slot, value)| self.note_mode(Some(&class.name.text), slot, value));
        }
        walk_expr(self, expr);
    }
}

fn venue_of(member: &Member, is_replicated: bool) -> Venue {
    match &member.kind {
        MemberKind::Method { name, .. } if name.text == "init" => Venue::Owner,
        MemberKind::On { private, event, .. } if *private || event.text == "appear" => Venue::Private,
        MemberKind::Method { .. } | MemberKind::On { .. } => Venue::Predicted,
        MemberKind::Daemon { .. } => Venue::Echoed,
        MemberKind::Every { .. } if is_replicated => Venue::Replicated,
        _ => Venue::Owner,
    }
}

/// The names that a piece of code uses, its tasks left out.
#[derive(Default)]
struct Names<'t>(Vec<&'t Name>);

impl<'t> Visit<'t> for Names<'t> {
    fn expr(&mut self, expr: &'t Expr) {
        match &expr.kind {
            ExprKind::Name(name) => self.0.push(name),
            ExprKind::Task(_) => {}
            _ => walk_expr(self, expr),
        }
    }
}

/// In the code of replicated frames, and in the functions that it calls.
fn replicated_vars(index: &Index, survey: &Survey<'_>) -> Vec<Finding> {
    let replicated = survey.modes.keys().filter(|class| survey.is_replicated(index, class));
    let bases: HashSet<_> = replicated.flat_map(|class| index.lineage(class)).collect();
    let is_replicated = |class| bases.contains(class) || survey.is_replicated(index, class);
    let functions = survey.bodies.iter().filter(|body| body.class.is_none());
    let mut functions: HashMap<_, _> = functions.map(|body| (body.name, body)).collect();
    let mut bodies: Vec<_> = survey
        .bodies
        .iter()
        .filter(|it| it.is_run_by_copies && it.class.is_some_and(is_replicated))
        .collect();
    let mut found = Vec::new();
    while let Some(body) = bodies.pop() {
        let (mut names, mut told) = (Names::default(), HashSet::new());
        names.block(body.block);
        for mention in names.0.into_iter().filter_map(|name| index.of_name(body.file, name)) {
            let Meaning::Global(name) = &mention.meaning else { continue };
            bodies.extend(functions.remove(&Some(name.as_str())));
            if index.declaration_of(mention).is_some_and(|it| it.kind == Kind::Variable) && told.insert(name)
            {
                let message =
                    format!("each peer has its own `{name}`, so the copies of a replicated frame will stray");
                let hint = "keep it in a slot, or declare it with `let`";
                found.push(warning(body.file, mention.span, REPLICATED_VAR, message, hint));
            }
        }
    }
    found
}

struct Search<'t> {
    index: &'t Index,
    survey: &'t Survey<'t>,
    local_slots: HashSet<&'t str>,
    only_methods: HashSet<&'t str>,
    file: usize,
    class: Option<&'t str>,
    venue: Venue,
    found: Vec<Finding>,
}

impl<'t> Search<'t> {
    fn text(&self, expr: &Expr) -> &'t str {
        self.index.files[self.file].slice(expr.span)
    }

    /// Whether it names a shared frame other than `self`: by a top-level name, or as another kingdom's.
    fn is_other(&self, expr: &Expr) -> bool {
        let global =
            |name| self.index.of_name(self.file, name).filter(|it| matches!(it.meaning, Meaning::Global(_)));
        match &expr.kind {
            ExprKind::Name(name) if Some(name.text.as_str()) != self.class => {
                global(name).and_then(|it| self.index.declaration_of(it)).is_some_and(|it| it.is_shared)
            }
            ExprKind::Slot(owner, name) if let ExprKind::Name(root) = &owner.kind => {
                let is_foreign = global(root).is_some_and(|it| self.index.declaration_of(it).is_none());
                is_foreign && (name.text == "avatar" || !["me", "sender"].contains(&root.text.as_str()))
            }
            _ => false,
        }
    }

    /// The `frame.slot` that a write to `place` changes, if that is a shared slot of another frame.
    fn others_slot(&self, place: &'t Expr) -> Option<(&'t Expr, &'t Expr)> {
        match &place.kind {
            ExprKind::Slot(frame, slot) if self.is_other(frame) => {
                (!self.local_slots.contains(slot.text.as_str())).then_some((&**frame, place))
            }
            ExprKind::Slot(whole, _) | ExprKind::Index(whole, _) => self.others_slot(whole),
            _ => None,
        }
    }

    /// The first slot of `frame` that `values` read, of those that `is_meant`.
    fn read_of(
        &self,
        frame: &Expr,
        values: &'t [Expr],
        is_meant: impl Fn(&Expr) -> bool,
    ) -> Option<&'t Expr> {
        struct Reads<'t>(Vec<(&'t Expr, &'t Expr)>);
        impl<'t> Visit<'t> for Reads<'t> {
            fn expr(&mut self, expr: &'t Expr) {
                if let ExprKind::Slot(owner, _) = &expr.kind {
                    self.0.push((owner, expr));
                }
                walk_expr(self, expr);
            }
        }
        let mut reads = Reads(Vec::new());
        values.iter().for_each(|value| reads.expr(value));
        reads.0.into_iter().find(|it| self.text(it.0) == self.text(frame) && is_meant(it.1)).map(|it| it.1)
    }

    fn write(&mut self, place: &'t Expr, is_update: bool, values: &'t [Expr]) {
        let Some((frame, slot)) = self.others_slot(place) else { return };
        let (name, written) = (self.text(frame), self.text(slot));
        let is_update = is_update || self.read_of(frame, values, |read| self.text(read) == written).is_some();
        let is_foreign = !matches!(frame.kind, ExprKind::Name(_));
        let dropper = match self.venue {
            Venue::Predicted => Some("a sender's prediction"),
            Venue::Echoed => Some("the daemon's echo on every other peer"),
            Venue::Replicated => Some("every copy of this replicated frame"),
            Venue::TopLevel if is_update && !is_foreign => return self.repeated_write(slot),
            Venue::TopLevel | Venue::Owner if !is_foreign => return,
            _ => None,
        };
        let hint =
            format!("give `{name}` a method that makes the change, and send it: `. {name} <- change()`");
        if let Some(dropper) = dropper {
            let message = format!("{dropper} drops this write to `{written}`, which is another frame's slot");
            self.found.push(warning(self.file, slot.span, DROPPED_WRITE, message, &hint));
        }
        if is_update && self.venue != Venue::Private {
            self.read_modify_write(slot, &hint);
        }
    }

    fn repeated_write(&mut self, slot: &Expr) {
        let message =
            format!("`{}` is kept at each reload and restart, and this changes it again", self.text(slot));
        let hint = "give it its whole value, or make the change in `init`";
        self.found.push(warning(self.file, slot.span, REPEATED_WRITE, message, hint));
    }

    /// `door.open()`, where the kingdom declares `open` as a method and never as a slot.
    fn dotted_send(&mut self, callee: &Expr) {
        let ExprKind::Slot(frame, name) = &callee.kind else { return };
        let is_frame = matches!(frame.kind, ExprKind::This) || self.is_other(frame);
        if is_frame && self.only_methods.contains(name.text.as_str()) {
            let hint = format!("send it: `{} <- {}()`", self.text(frame), name.text);
            let message = format!("`{}` is a method, and `.` reads a slot", name.text);
            self.found.push(warning(self.file, callee.span, DOTTED_SEND, message, &hint));
        }
    }

    fn read_modify_write(&mut self, slot: &Expr, hint: &str) {
        let message = format!(
            "`{}` is read here and written at its owner, so of two changes at once one is lost",
            self.text(slot)
        );
        self.found.push(warning(self.file, slot.span, READ_MODIFY_WRITE, message, hint));
    }

    fn at(&mut self, venue: Venue, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.venue, venue);
        walk(self);
        self.venue = outer;
    }
}

impl<'t> Visit<'t> for Search<'t> {
    fn stmt(&mut self, stmt: &'t Stmt) {
        let outer = self.class;
        match &stmt.kind {
            StmtKind::Class(_) | StmtKind::Object(_) | StmtKind::Aspect { .. } => {
                self.class = stmt.declared_name().map(|name| name.text.as_str());
            }
            StmtKind::Fn { function, .. } => return self.at(Venue::Anywhere, |it| it.block(&function.body)),
            StmtKind::Assign { target, op, value } => {
                self.write(target, op.is_some(), std::slice::from_ref(value))
            }
            StmtKind::Classed { reach: Reach::Broadcast, target, method, args }
                if method.text.starts_with("set")
                    && (!matches!(target.kind, ExprKind::This) || self.venue == Venue::Private)
                    && self.text(target) != "me.avatar" =>
            {
                // `set-position` sets `pos`, and a bare `set` may set anything.
                let set = method.text["set".len()..].trim_start_matches('-');
                let is_set = |read: &Expr| matches!(&read.kind, ExprKind::Slot(_, slot) if set.is_empty() || set.starts_with(slot.text.as_str()));
                if let Some(slot) = self.read_of(target, args, is_set) {
                    self.read_modify_write(
                        slot,
                        "send the change and not its result, to a method that reads the slot itself",
                    );
                }
            }
            _ => {}
        }
        walk_stmt(self, stmt);
        self.class = outer;
    }

    fn member(&mut self, member: &'t Member) {
        let is_behaviour = matches!(member.kind, MemberKind::Every { .. });
        let is_replicated =
            is_behaviour && self.class.is_some_and(|it| self.survey.is_replicated(self.index, it));
        self.at(venue_of(member, is_replicated), |it| walk_member(it, member));
    }

    fn expr(&mut self, expr: &'t Expr) {
        let is_shared = matches!(self.venue, Venue::Predicted | Venue::Replicated);
        match &expr.kind {
            ExprKind::Task(body) if is_shared => return self.at(Venue::Owner, |it| it.block(body)),
            ExprKind::Function(function) if self.venue != Venue::Private => {
                return self.at(Venue::Anywhere, |it| it.block(&function.body));
            }
            ExprKind::Call(callee, _) if is_shared && WAITS.contains(&self.text(callee)) => {
                self.venue = Venue::Owner
            }
            ExprKind::Call(callee, _) => self.dotted_send(callee),
            ExprKind::Send { target, method, .. }
                if ["push", "pop", "insert", "remove"].contains(&method.text.as_str()) =>
            {
                self.write(target, self.venue == Venue::TopLevel && method.text != "remove", &[]);
            }
            _ => {}
        }
        walk_expr(self, expr);
    }
}
