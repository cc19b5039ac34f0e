//! Goal's one layout. The author breaks the lines; spaces, indents and blank lines are decided here.
//!
//! It copies tokens and comments, so it cannot lose one. The tree only tells what a token is doing.

use std::collections::BTreeSet;

use crate::ast::{Expr, ExprKind, Member, MemberKind, Span, Stmt, StmtKind};
use crate::diagnostic::Report;
use crate::token::{Kind, Token};
use crate::visit::{Visit, walk_expr, walk_member, walk_stmt};
use crate::{Diagnostic, lexer};

const INDENT: usize = 2;

/// Between the longest of some neighbouring lines and their comments.
const COMMENT_GAP: usize = 4;

/// # Errors
/// The text's syntax errors.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let (module, errors) = crate::parse(text);
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut roles = Roles::default();
    module.body.iter().for_each(|stmt| roles.stmt(stmt));
    let mut tokens = lexer::lex(text, &mut Report::default()).tokens;
    tokens.retain(|token| !matches!(token.kind, Kind::Newline | Kind::End));
    roles.find_tall_blocks(text, &tokens);

    let mut page = Page { text, roles, lines: Vec::new(), open: vec![Level::TOP], last: None, end: 0 };
    let mut comments = module.comments.iter().peekable();
    for (at, &token) in tokens.iter().enumerate() {
        while let Some(&comment) = comments.next_if(|comment| comment.start < token.span.start) {
            page.comment(comment);
        }
        if token.kind != Kind::Semicolon || page.parts_statements(token, tokens.get(at + 1)) {
            page.token(token);
        } else if !page.gap(token.span).contains('\n') {
            page.end = token.span.end;
        }
    }
    comments.for_each(|&comment| page.comment(comment));
    Ok(page.finish())
}

/// Tokens that do not do what their kind suggests, each by its first byte.
#[derive(Default)]
struct Roles {
    /// The first of a statement or a member.
    starts: BTreeSet<u32>,
    negations: BTreeSet<u32>,
    /// Names that may be reserved words, and keywords that are not.
    names: BTreeSet<u32>,
    keywords: BTreeSet<u32>,
    /// The name before the `:` of a parent.
    heirs: BTreeSet<u32>,
    /// The `{` of a block that is a value; both braces of one that spans lines.
    values: BTreeSet<u32>,
    tall: BTreeSet<u32>,
}

impl Roles {
    fn find_tall_blocks(&mut self, text: &str, tokens: &[Token]) {
        let (mut open, mut line, mut end) = (Vec::new(), 0, 0);
        for token in tokens {
            line += usize::from(text[end..token.span.start as usize].contains('\n'));
            end = token.span.end as usize;
            if token.kind == Kind::OpenBrace {
                open.push((token.span.start, line));
            } else if token.kind == Kind::CloseBrace
                && let Some((start, _)) = open.pop().filter(|it| it.1 != line)
            {
                self.tall.extend([start, token.span.start]);
            }
        }
    }
}

impl Visit<'_> for Roles {
    fn stmt(&mut self, stmt: &Stmt) {
        self.starts.insert(stmt.span.start);
        match &stmt.kind {
            StmtKind::Classed { method, .. } | StmtKind::After { method, .. } => {
                self.keywords.insert(stmt.span.start);
                self.names.insert(method.span.start);
            }
            StmtKind::Emit { event, .. } => _ = self.names.insert(event.span.start),
            StmtKind::Class(class) | StmtKind::Object(class) => _ = self.heirs.insert(class.name.span.start),
            _ => {}
        }
        walk_stmt(self, stmt);
    }

    fn member(&mut self, member: &Member) {
        self.starts.insert(member.span.start);
        match &member.kind {
            MemberKind::Method { name, .. }
            | MemberKind::Daemon { slot: name, .. }
            | MemberKind::On { event: name, .. } => _ = self.names.insert(name.span.start),
            MemberKind::Every { .. } => _ = self.keywords.insert(member.span.start),
            _ => {}
        }
        walk_member(self, member);
    }

    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Negate(_) => _ = self.negations.insert(expr.span.start),
            ExprKind::Slot(_, name)
            | ExprKind::Send { method: name, .. }
            | ExprKind::Super { method: name, .. } => {
                self.names.insert(name.span.start);
            }
            ExprKind::Function(function) => _ = self.values.insert(function.body.span.start),
            ExprKind::Task(body) => _ = self.values.insert(body.span.start),
            _ => {}
        }
        walk_expr(self, expr);
    }
}

#[derive(Default)]
struct Line<'a> {
    indent: usize,
    code: String,
    comment: &'a str,
}

/// The top level, or an open bracket.
#[derive(Clone, Copy)]
struct Level {
    holds_statements: bool,
    /// The indents of what it holds, and of the line on which its present statement or item began.
    inner: usize,
    item: usize,
}

impl Level {
    const TOP: Self = Self { holds_statements: true, inner: 0, item: 0 };
}

struct Page<'a> {
    text: &'a str,
    roles: Roles,
    lines: Vec<Line<'a>>,
    open: Vec<Level>,
    /// The last token, unless a comment has followed; and the end of whichever came last.
    last: Option<Token>,
    end: u32,
}

fn opens(kind: Kind) -> bool {
    matches!(kind, Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace)
}

fn closes(kind: Kind) -> bool {
    matches!(kind, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
}

impl<'a> Page<'a> {
    fn gap(&self, next: Span) -> &'a str {
        &self.text[self.end as usize..next.start as usize]
    }

    fn level(&mut self) -> &mut Level {
        self.open.last_mut().expect("the brackets match, so the top level stays")
    }

    fn parts_statements(&self, semicolon: Token, next: Option<&Token>) -> bool {
        let follows = self.last.is_some_and(|last| !matches!(last.kind, Kind::OpenBrace | Kind::Semicolon));
        let precedes = next.is_some_and(|next| {
            !matches!(next.kind, Kind::CloseBrace | Kind::Semicolon)
                && !self.text[semicolon.span.end as usize..next.span.start as usize].contains('\n')
        });
        follows && precedes && !self.gap(semicolon.span).contains('\n')
    }

    fn new_line(&mut self, indent: usize, may_skip_one: bool, next: Span) {
        let is_first = self.lines.last().is_none_or(|line| line.code.ends_with(['(', '[', '{']));
        if may_skip_one && !is_first && self.gap(next).matches('\n').count() > 1 {
            self.lines.push(Line::default());
        }
        self.lines.push(Line { indent, ..Line::default() });
    }

    fn comment(&mut self, span: Span) {
        if self.lines.is_empty() || self.gap(span).contains('\n') {
            let indent = self.level().inner;
            self.new_line(indent, true, span);
        }
        let comment = self.text[span.start as usize..span.end as usize].trim_end();
        self.lines.last_mut().into_iter().for_each(|line| line.comment = comment);
        (self.last, self.end) = (None, span.end);
    }

    fn token(&mut self, token: Token) {
        let (start, level) = (token.span.start, *self.level());
        let is_sequel = matches!(token.kind, Kind::Else | Kind::Catch) && !self.roles.names.contains(&start);
        let is_tall = |token: Token, kind| token.kind == kind && self.roles.tall.contains(&token.span.start);
        let stays = self.last.filter(|&last| match self.gap(token.span).contains('\n') {
            true => {
                is_sequel && is_tall(last, Kind::CloseBrace)
                    || last.kind == Kind::Else && self.is_keyword(last)
            }
            false => !is_tall(last, Kind::OpenBrace) && !is_tall(token, Kind::CloseBrace),
        });
        let begins_item = !level.holds_statements || self.roles.starts.contains(&start);
        let space = stays.is_some_and(|last| self.are_apart(last, token));
        if stays.is_none() {
            let indent = match () {
                () if closes(token.kind) => level.inner.saturating_sub(1),
                () if begins_item || is_sequel => level.inner,
                () => level.inner + 1,
            };
            self.new_line(indent, !closes(token.kind), token.span);
        }
        let line = self.lines.last_mut().expect("a token either stays on a line or begins one");
        line.code.extend(space.then_some(' '));
        line.code.push_str(token.text(self.text));
        let indent = line.indent;
        if closes(token.kind) {
            self.open.pop();
        } else if begins_item && (level.holds_statements || stays.is_none()) {
            self.level().item = indent;
        }
        if opens(token.kind) {
            let holds_statements = token.kind == Kind::OpenBrace;
            let is_body = holds_statements && !self.roles.values.contains(&start);
            let outer = if is_body { self.level().item } else { indent };
            self.open.push(Level { holds_statements, inner: outer + 1, item: outer });
        }
        (self.last, self.end) = (Some(token), token.span.end);
    }

    fn is_keyword(&self, token: Token) -> bool {
        let start = token.span.start;
        let is_reserved = token.kind.is_reserved() && !token.kind.ends_value() && token.kind != Kind::Fn;
        self.roles.keywords.contains(&start) || is_reserved && !self.roles.names.contains(&start)
    }

    fn are_apart(&self, last: Token, next: Token) -> bool {
        use Kind::*;
        match (last.kind, next.kind) {
            (OpenParen | OpenBracket | TextStart | TextMiddle | Range, _) => false,
            (_, CloseParen | CloseBracket | TextMiddle | TextEnd | Comma | Semicolon | Range) => false,
            (_, Colon) => self.roles.heirs.contains(&last.span.start),
            _ if self.roles.starts.contains(&next.span.start) => true,
            (Dot, _) => self.is_keyword(last),
            (Minus, Minus) => true,
            (Minus, _) => !self.roles.negations.contains(&last.span.start),
            (_, Dot) => false,
            (_, OpenParen | OpenBracket) => {
                self.is_keyword(last)
                    || !(last.kind.is_word() || last.kind.ends_value() || last.kind == CloseBrace)
            }
            _ => true,
        }
    }

    fn finish(self) -> String {
        let is_annotated = |line: &Line| !line.code.is_empty() && !line.comment.is_empty();
        let width = |line: &Line| line.indent * INDENT + line.code.chars().count();
        let mut page = String::with_capacity(self.text.len());
        for run in self.lines.chunk_by(|a, b| is_annotated(a) && is_annotated(b)) {
            let column = run.iter().map(width).max().unwrap_or(0) + COMMENT_GAP;
            for line in run {
                let gap = if is_annotated(line) { column - width(line) } else { 0 };
                page.extend([
                    &" ".repeat(line.indent * INDENT),
                    &line.code,
                    &" ".repeat(gap),
                    line.comment,
                    "\n",
                ]);
            }
        }
        page
    }
}
