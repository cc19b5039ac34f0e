//! `secret` slots and methods. Their values stay at the owner, who is always the author: out of the states that it
//! sends, and out of the source that it publishes. Their arguments go to the owner alone.

use goal_lang::{Error, Result, Space, Symbol, Vm};
use goal_syntax::ast::{Expr, ExprKind, Member, MemberKind, Span, StmtKind};
use goal_syntax::visit::{Visit, walk_expr};

use crate::frames::Standing;
use crate::source::SourceFile;
use crate::world::World;

/// Finds functions, whose places in the source every peer must count alike.
struct HasFunction(bool);

impl Visit<'_> for HasFunction {
    fn expr(&mut self, expr: &Expr) {
        self.0 |= matches!(expr.kind, ExprKind::Function(_) | ExprKind::Task(_));
        walk_expr(self, expr);
    }
}

/// What must be cut from a member's text, if it gives a secret slot its default.
fn secret_part(member: &Member, is_secret: impl Fn(&str) -> bool) -> Option<Span> {
    let (start, value) = match &member.kind {
        MemberKind::Slot { prefixes, name, kind, default, .. }
            if prefixes.secret || is_secret(&name.text) =>
        {
            (kind.as_ref().map_or(name.span.end, |kind| kind.name.span.end), default.as_ref()?)
        }
        MemberKind::Default { name, value } if is_secret(&name.text) => (member.span.start, value),
        _ => return None,
    };
    let mut finder = HasFunction(false);
    finder.expr(value);
    (!finder.0).then_some(Span { start, end: member.span.end })
}

/// A file that has just been compiled into `space`, as others may have it. Its lines keep their numbers.
pub(crate) fn redact(vm: &Vm, space: Space, file: &SourceFile) -> Option<SourceFile> {
    if !file.text.contains("secret")
        && !vm.secrets().iter().any(|&name| file.text.contains(vm.symbol_name(name)))
    {
        return None;
    }
    let mut cuts = Vec::new();
    for stmt in goal_syntax::parse(&file.text).0.body {
        let (class, members) = match &stmt.kind {
            StmtKind::Class(it) | StmtKind::Object(it) => (vm.class_named(space, &it.name.text), &it.members),
            StmtKind::Aspect { members, .. } => (None, members),
            _ => continue,
        };
        let is_secret = |name: &str| {
            let (layout, name) = class.map(|class| vm.layout(class)).zip(vm.known_symbol(name))?;
            Some(layout.slots[layout.slot(name)?].prefixes.secret)
        };
        cuts.extend(
            members.iter().filter_map(|member| secret_part(member, |name| is_secret(name) == Some(true))),
        );
    }
    let mut text = file.text.clone();
    for Span { start, end } in cuts.iter().rev() {
        let cut = *start as usize..*end as usize;
        text.replace_range(cut.clone(), &"\n".repeat(file.text[cut].matches('\n').count()));
    }
    (!cuts.is_empty()).then(|| SourceFile { path: file.path.clone(), text })
}

impl World {
    /// Whether a send must go to the frame's owner alone. It is an error if that cannot be known, or be done.
    #[inline]
    pub(crate) fn is_secret_send(&self, vm: &Vm, tag: u32, method: Symbol) -> Result<bool> {
        let shared = &self.frames[tag];
        if !vm.secrets().contains(&method) {
            return Ok(false);
        }
        let layout = vm.frame_layout(shared.frame);
        let why = match layout.method(method).map(|it| it.is_secret) {
            Some(false) => return Ok(false),
            None if shared.standing == Standing::Held => return Ok(false),
            _ if shared.standing != Standing::Held => "is out of view",
            _ if vm.inherits(vm.declared_class(shared.frame), self.prelude.group) => "is a group",
            _ if self.may_own(vm, shared.owner, tag) => return Ok(true),
            _ => "is not with its author yet",
        };
        let (method, name) = (vm.symbol_name(method), vm.describe(shared.frame));
        Err(Error::new(format!("`{method}` is secret, and cannot be sent to {name}, which {why}")))
    }
}
