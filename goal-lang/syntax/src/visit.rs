//! A walk over the tree. Each method goes on into the node's parts, unless it is overridden.

use crate::ast::{Block, Expr, ExprKind, Member, MemberKind, Stmt, StmtKind};

pub trait Visit<'t>: Sized {
    fn block(&mut self, block: &'t Block) {
        block.body.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &'t Stmt) {
        walk_stmt(self, stmt);
    }

    fn member(&mut self, member: &'t Member) {
        walk_member(self, member);
    }

    fn expr(&mut self, expr: &'t Expr) {
        walk_expr(self, expr);
    }
}

pub fn walk_stmt<'t>(visitor: &mut impl Visit<'t>, stmt: &'t Stmt) {
    match &stmt.kind {
        StmtKind::Let { value, .. } | StmtKind::Expr(value) | StmtKind::Throw(value) => visitor.expr(value),
        StmtKind::Var { value, .. } | StmtKind::Return(value) => value.iter().for_each(|it| visitor.expr(it)),
        StmtKind::Assign { target, value, .. } => [target, value].into_iter().for_each(|it| visitor.expr(it)),
        StmtKind::Classed { target: first, args, .. } | StmtKind::After { delay: first, args, .. } => {
            [first].into_iter().chain(args).for_each(|it| visitor.expr(it));
        }
        StmtKind::Emit { args, .. } => args.iter().for_each(|it| visitor.expr(it)),
        StmtKind::If { branches, otherwise } => {
            for (condition, body) in branches {
                visitor.expr(condition);
                visitor.block(body);
            }
            otherwise.iter().for_each(|it| visitor.block(it));
        }
        StmtKind::While { condition: head, body } | StmtKind::For { over: head, body, .. } => {
            visitor.expr(head);
            visitor.block(body);
        }
        StmtKind::Try { body, handler, .. } => [body, handler].into_iter().for_each(|it| visitor.block(it)),
        StmtKind::Fn { function, .. } => visitor.block(&function.body),
        StmtKind::Class(class) | StmtKind::Object(class) => {
            class.members.iter().for_each(|it| visitor.member(it));
        }
        StmtKind::Aspect { members, .. } => members.iter().for_each(|it| visitor.member(it)),
        StmtKind::Break | StmtKind::Continue | StmtKind::Import { .. } | StmtKind::Error => {}
    }
}

pub fn walk_member<'t>(visitor: &mut impl Visit<'t>, member: &'t Member) {
    match &member.kind {
        MemberKind::Slot { default, .. } => default.iter().for_each(|it| visitor.expr(it)),
        MemberKind::Default { value, .. } => visitor.expr(value),
        MemberKind::Method { function, .. } | MemberKind::On { function, .. } => {
            visitor.block(&function.body)
        }
        MemberKind::Daemon { body, .. } => visitor.block(body),
        MemberKind::Every { period, body } => {
            visitor.expr(period);
            visitor.block(body);
        }
        MemberKind::Error => {}
    }
}

pub fn walk_expr<'t>(visitor: &mut impl Visit<'t>, expr: &'t Expr) {
    match &expr.kind {
        ExprKind::Interpolation(parts) | ExprKind::List(parts) | ExprKind::Super { args: parts, .. } => {
            parts.iter().for_each(|it| visitor.expr(it));
        }
        ExprKind::Map(entries) => {
            entries.iter().flat_map(|it| [&it.0, &it.1]).for_each(|it| visitor.expr(it))
        }
        ExprKind::Function(function) => visitor.block(&function.body),
        ExprKind::Task(body) => visitor.block(body),
        ExprKind::Negate(inner) | ExprKind::Not(inner) | ExprKind::Slot(inner, _) => visitor.expr(inner),
        ExprKind::Binary(_, a, b) | ExprKind::Index(a, b) => {
            [a, b].into_iter().for_each(|it| visitor.expr(it))
        }
        ExprKind::Call(target, args) | ExprKind::Send { target, args, .. } => {
            [&**target].into_iter().chain(args).for_each(|it| visitor.expr(it));
        }
        ExprKind::Make { slots, .. } => slots.iter().for_each(|it| visitor.expr(&it.1)),
        ExprKind::Nil
        | ExprKind::Bool(_)
        | ExprKind::Number(_)
        | ExprKind::Text(_)
        | ExprKind::Name(_)
        | ExprKind::This
        | ExprKind::Error => {}
    }
}
