//! Builds the tree for the grammar, and keeps it shallow.
//!
//! The limit is applied as each node is made, so a tree too deep to walk or to drop never exists, not
//! even on the stack of a parse that then fails.

use crate::ast::*;
use crate::diagnostic::Report;
use crate::token::Token;
use crate::{Diagnostic, MAX_NESTING, literal, names};

/// The grammar moves its symbols at every step, so the large ones are boxed.
pub(crate) type Node = Box<Expr>;

/// A word such as `transient`, and what stands in brackets after it.
pub(crate) type Prefix = (Token, Option<Node>);

/// What one run of the grammar gives.
pub(crate) enum Piece {
    Statement(Box<StmtKind>),
    Member(Box<MemberKind>),
}

impl From<StmtKind> for Piece {
    fn from(kind: StmtKind) -> Piece {
        Piece::Statement(Box::new(kind))
    }
}

impl From<MemberKind> for Piece {
    fn from(kind: MemberKind) -> Piece {
        Piece::Member(Box::new(kind))
    }
}

/// The contents of a `{ }`, or of the file.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) statements: Vec<Stmt>,
    members: Vec<Member>,
    height: usize,
}

pub(crate) struct Builder<'a> {
    source: &'a str,
    pub(crate) report: &'a mut Report,
    /// The `{ }`s that wait for their statement, by where they start, in order.
    bodies: Vec<(u32, Body)>,
    /// The start and height of each node that has no parent yet, leaves aside. Nodes are made from the
    /// bottom up and from left to right, so a new node's children are the last entries.
    heights: Vec<(u32, usize)>,
    /// One error is enough for a top-level statement, however often it passes the limit.
    reported_depth: bool,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(source: &'a str, report: &'a mut Report) -> Self {
        Builder { source, report, bodies: Vec::new(), heights: Vec::new(), reported_depth: false }
    }

    pub(crate) fn start_piece(&mut self) {
        self.heights.clear();
    }

    pub(crate) fn add_to(&mut self, body: &mut Body, piece: Piece, span: Span) {
        body.height = body.height.max(self.take_height_from(0));
        match piece {
            Piece::Statement(kind) => push_sparingly(&mut body.statements, Stmt { kind: *kind, span }),
            Piece::Member(kind) => push_sparingly(&mut body.members, Member { kind: *kind, span }),
        }
    }

    pub(crate) fn keep_body(&mut self, body: Body, span: Span) {
        if body.height < MAX_NESTING {
            self.bodies.push((span.start, body));
        } else {
            self.too_deep(Span { start: span.start, end: span.start + 1 });
        }
    }

    pub(crate) fn forget_from(&mut self, start: u32) {
        while self.bodies.pop_if(|(at, _)| *at >= start).is_some() {}
    }

    pub(crate) fn end_top_level_statement(&mut self) {
        self.reported_depth = false;
    }

    pub(crate) fn too_deep(&mut self, span: Span) {
        if !std::mem::replace(&mut self.reported_depth, true) {
            let message = format!("this is nested too deeply: the limit is {MAX_NESTING} levels");
            let hint = "each bracket, block and operator in a chain is a level; \
                        give a part a name with `let`, or a function of its own";
            self.report.add(Diagnostic::new(message, span).with_hint(hint));
        }
    }

    fn take_height_from(&mut self, start: u32) -> usize {
        let mut tallest = 0;
        while let Some((_, height)) = self.heights.pop_if(|(at, _)| *at >= start) {
            tallest = tallest.max(height);
        }
        tallest
    }

    /// An expression that holds others.
    pub(crate) fn node(&mut self, start: u32, kind: ExprKind, end: u32) -> Node {
        let span = Span { start, end };
        let height = self.take_height_from(start) + 1;
        if height > MAX_NESTING {
            self.too_deep(span);
            return leaf(ExprKind::Error, span);
        }
        self.heights.push((start, height));
        Box::new(Expr { kind, span })
    }

    fn take_body(&mut self, token: Token) -> Body {
        let found = self.bodies.binary_search_by_key(&token.span.start, |(at, _)| *at);
        let body = found.map_or_else(|_| Body::default(), |index| std::mem::take(&mut self.bodies[index].1));
        self.heights.push((token.span.start, body.height + 1));
        body
    }

    pub(crate) fn block(&mut self, token: Token) -> Block {
        let mut body = self.take_body(token).statements;
        // Most blocks hold one statement, and a vector starts with room for four.
        body.shrink_to_fit();
        Block { body, span: token.span }
    }

    pub(crate) fn members(&mut self, token: Token) -> Vec<Member> {
        self.take_body(token).members
    }

    pub(crate) fn name(&self, token: Token) -> Name {
        Name { text: names::composed(token.text(self.source)), span: token.span }
    }

    pub(crate) fn number(&mut self, token: Token) -> Node {
        let value = literal::number(token.text(self.source), token.span, self.report);
        leaf(value.map_or(ExprKind::Error, ExprKind::Number), token.span)
    }

    /// The value of a string, or of a piece of one.
    pub(crate) fn text(&mut self, token: Token) -> String {
        let written = token.text(self.source);
        literal::text(&written[1..written.len() - 1], token.span.start + 1, self.report)
    }

    /// Adds a piece of an interpolated string, unless it is empty.
    pub(crate) fn add_text(&mut self, mut pieces: Vec<Expr>, token: Token) -> Vec<Expr> {
        let text = self.text(token);
        if !text.is_empty() {
            let span = Span { start: token.span.start + 1, end: token.span.end - 1 };
            pieces.push(Expr { kind: ExprKind::Text(text), span });
        }
        pieces
    }

    pub(crate) fn classed(&mut self, reach: Reach, mark: Token, send: Expr) -> StmtKind {
        let sign = mark.text(self.source);
        let (message, hint) = match send.kind {
            ExprKind::Send { target, method, args } => {
                return StmtKind::Classed { reach, target: *target, method, args };
            }
            ExprKind::Error => return StmtKind::Error,
            ExprKind::Super { .. } => (
                format!("a send to `super` cannot take a `{sign}`"),
                format!("it runs wherever this method does: leave out the `{sign}`"),
            ),
            _ => (
                format!("a leading `{sign}` needs a send, and this statement is not one"),
                crate::habits::classed_hint(sign),
            ),
        };
        self.report.add(Diagnostic::new(message, Span { end: send.span.end, ..mark.span }).with_hint(hint));
        StmtKind::Error
    }

    /// The prefixes that stand before `keyword`, which is `slot` or `method`, and the precision.
    pub(crate) fn prefixes(&mut self, words: &[Prefix], keyword: Token) -> (Prefixes, Option<f64>) {
        let keyword = keyword.text(self.source);
        let (mut prefixes, mut precision) = (Prefixes::default(), None);
        for (token, argument) in words {
            let word = token.text(self.source);
            let flag = match (word, keyword) {
                ("private", _) => &mut prefixes.private,
                ("secret", _) => &mut prefixes.secret,
                ("transient", "slot") => &mut prefixes.transient,
                ("optional", "slot") => &mut prefixes.optional,
                ("local", "slot") => &mut prefixes.local,
                ("author", "method") => &mut prefixes.author,
                _ => {
                    let hint = match keyword {
                        "slot" => "a slot can be `transient`, `optional`, `local`, `private` or `secret`",
                        _ => "a method can be `private`, `author` or `secret`",
                    };
                    let message = format!("a {keyword} cannot be `{word}`");
                    self.report.add(Diagnostic::new(message, token.span).with_hint(hint));
                    continue;
                }
            };
            if std::mem::replace(flag, true) {
                self.report.add(Diagnostic::new(format!("`{word}` is written twice"), token.span));
            } else if let Some(argument) = argument {
                precision = self.precision(word, argument);
            }
        }
        (prefixes, precision)
    }

    fn precision(&mut self, word: &str, argument: &Expr) -> Option<f64> {
        let message = match argument.kind {
            ExprKind::Error => return None,
            _ if word != "transient" => format!("`{word}` takes nothing in brackets"),
            ExprKind::Number(precision) if precision > 0.0 => return Some(precision),
            _ => "a precision is a number above 0, written out".into(),
        };
        let hint = "`transient(0.01) slot pos` travels in hundredths while it changes";
        self.report.add(Diagnostic::new(message, argument.span).with_hint(hint));
        None
    }
}

pub(crate) fn leaf(kind: ExprKind, span: Span) -> Node {
    Box::new(Expr { kind, span })
}

pub(crate) fn pushed<T>(mut list: Vec<T>, item: T) -> Vec<T> {
    list.push(item);
    list
}

/// Most blocks hold one statement, and a `Vec` would make room for four.
fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    if list.is_empty() {
        list.reserve_exact(1);
    }
    list.push(item);
}
