//! Conditions, as jumps.

use goal_syntax::ast::{BinaryOp, Expr, ExprKind, Span};

use super::Compiler;
use super::emit::about;
use crate::code::{Op, R};

impl Compiler<'_> {
    /// Jumps if the truth of `expr` is `when`, and otherwise goes on. Gives the jumps, to be landed.
    pub(super) fn branch(&mut self, expr: &Expr, when: bool) -> Vec<usize> {
        let mark = self.function.free;
        let jumps = match &expr.kind {
            ExprKind::Bool(truth) if *truth == when => vec![self.emit(Op::Jump { by: 0 }, expr.span)],
            ExprKind::Bool(_) => Vec::new(),
            ExprKind::Not(inner) => self.branch(inner, !when),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let decisive = *op == BinaryOp::Or;
                let mut early = self.branch(left, decisive);
                let jumps = self.branch(right, when);
                if decisive != when {
                    self.land(early.drain(..));
                }
                early.extend(jumps);
                early
            }
            ExprKind::Binary(op @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right) => {
                vec![self.equality(left, right, when == (*op == BinaryOp::Equal), expr.span)]
            }
            ExprKind::Binary(
                op @ (BinaryOp::Less | BinaryOp::LessOrEqual | BinaryOp::Greater | BinaryOp::GreaterOrEqual),
                left,
                right,
            ) => {
                vec![self.ordering(*op, left, right, when, expr.span)]
            }
            _ => {
                let a = self.operand(expr);
                vec![self.emit(Op::Test { when, a, by: 0 }, expr.span)]
            }
        };
        self.function.free = mark;
        jumps
    }

    fn equality(&mut self, left: &Expr, right: &Expr, when: bool, span: Span) -> usize {
        let a = self.operand_before(left, right);
        let op = match (self.number(right), &right.kind) {
            (Some(k), _) => Op::EqualK { when, a, by: 0, k },
            (_, ExprKind::Nil | ExprKind::Bool(_)) => {
                Op::Is { when, a, by: 0, value: self.constant(right).unwrap_or_default() }
            }
            _ => Op::Equal { when, a, b: self.operand(right), by: 0 },
        };
        self.emit(op, span)
    }

    fn ordering(&mut self, op: BinaryOp, left: &Expr, right: &Expr, when: bool, span: Span) -> usize {
        let (a, by) = (self.operand_before(left, right), 0);
        if let Some(k) = self.number(right) {
            let op = match op {
                BinaryOp::Less => Op::LessK { when, a, by, k },
                BinaryOp::LessOrEqual => Op::LessOrEqualK { when, a, by, k },
                BinaryOp::Greater => Op::GreaterK { when, a, by, k },
                _ => Op::GreaterOrEqualK { when, a, by, k },
            };
            return self.emit(op, about(span, left.span, right.span));
        }
        let mut sides = [(a, left.span), (self.operand(right), right.span)];
        if matches!(op, BinaryOp::Greater | BinaryOp::GreaterOrEqual) {
            sides.reverse();
        }
        let [(a, first), (b, second)] = sides;
        let strict = matches!(op, BinaryOp::Less | BinaryOp::Greater);
        self.emit(
            if strict { Op::Less { when, a, b, by } } else { Op::LessOrEqual { when, a, b, by } },
            about(span, first, second),
        )
    }

    /// A comparison or a `not` as a value.
    pub(super) fn truth(&mut self, expr: &Expr, to: Option<R>) -> R {
        let mark = self.function.free;
        let untrue = self.branch(expr, false);
        self.constant_to(true.into(), to, expr.span);
        let done = self.emit(Op::Jump { by: 0 }, expr.span);
        self.land(untrue);
        self.function.free = mark;
        let result = self.constant_to(false.into(), to, expr.span);
        self.land([done]);
        result
    }
}
