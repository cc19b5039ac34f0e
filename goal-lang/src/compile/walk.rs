//! Questions about an expression as a whole. The parser bounds its depth.

use compact_str::CompactString;
use goal_syntax::ast::{BinaryOp, Expr, ExprKind, Span};

use crate::code::Verb;

/// Whether `test` holds for `expr` or any part of it. The bodies of functions are not entered.
fn any(expr: &Expr, test: &mut impl FnMut(&Expr) -> bool) -> bool {
    test(expr)
        || match &expr.kind {
            ExprKind::Interpolation(parts) | ExprKind::List(parts) | ExprKind::Super { args: parts, .. } => {
                parts.iter().any(|part| any(part, test))
            }
            ExprKind::Map(entries) => entries.iter().any(|(key, value)| any(key, test) || any(value, test)),
            ExprKind::Negate(a) | ExprKind::Not(a) | ExprKind::Slot(a, _) => any(a, test),
            ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) => any(b, test) || any(a, test),
            ExprKind::Call(target, args) | ExprKind::Send { target, args, .. } => {
                any(target, test) || args.iter().any(|arg| any(arg, test))
            }
            ExprKind::Make { slots, .. } => slots.iter().any(|(_, value)| any(value, test)),
            _ => false,
        }
}

/// Whether other code may run while `expr` is worked out.
pub(super) fn has_call(expr: &Expr) -> bool {
    any(expr, &mut |it| {
        matches!(
            it.kind,
            ExprKind::Call(..) | ExprKind::Send { .. } | ExprKind::Super { .. } | ExprKind::Make { .. }
        )
    })
}

/// Whether `expr` may change a local variable, as `list <- pop()` does.
pub(super) fn has_edit(expr: &Expr) -> bool {
    any(
        expr,
        &mut |it| matches!(&it.kind, ExprKind::Send { method, args, .. } if verb(&method.text, args.len()).is_some()),
    )
}

/// The `a` and `b` of `x = x ++ a ++ b`: one part or more.
pub(super) fn appended<'e>(target: &Expr, mut value: &'e Expr) -> Option<Vec<&'e Expr>> {
    let mut tail = Vec::new();
    while let ExprKind::Binary(BinaryOp::Join, left, right) = &value.kind {
        tail.push(&**right);
        value = left;
    }
    tail.reverse();
    let (ExprKind::Name(target), ExprKind::Name(head)) = (&target.kind, &value.kind) else { return None };
    (target.text == head.text && !tail.is_empty()).then_some(tail)
}

pub(super) fn verb(method: &str, count: usize) -> Option<Verb> {
    Verb::MESSAGES.into_iter().find(|verb| verb.name() == method && verb.arguments() == count)
}

/// The names that `expr` mentions only once, each with that mention. None if it could capture any, and
/// none if it is so large that looking would cost more than a copy saves.
pub(super) fn single_mentions(expr: &Expr) -> Vec<(CompactString, Span)> {
    const MOST: usize = 32;
    let mut names: Vec<(CompactString, Span)> = Vec::new();
    let opaque = any(expr, &mut |it| match &it.kind {
        ExprKind::Name(name) => {
            names.push((name.text.clone(), name.span));
            names.len() > MOST
        }
        ExprKind::Make { class, .. } => {
            names.push((class.name.text.clone(), class.name.span));
            false
        }
        kind => matches!(kind, ExprKind::Function(_) | ExprKind::Task(_)),
    });
    let once = |name: &str| names.iter().filter(|other| other.0 == name).count() == 1;
    names.iter().filter(|it| !opaque && once(&it.0)).cloned().collect()
}
