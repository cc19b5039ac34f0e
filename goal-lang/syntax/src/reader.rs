//! Cuts the tokens into statements and members by the newline rules, and hands each to the grammar.
//!
//! A `{ }` is parsed before the statement that holds it, which sees it as one token. So nothing here
//! recurses, and an error never reaches past its own statement.

use crate::ast::{MemberKind, Stmt, StmtKind};
use crate::diagnostic::Report;
use crate::explain::{Failure, explain};
use crate::grammar::PieceParser;
use crate::token::{Kind, Token};
use crate::tree::{Body, Builder, Piece};
use crate::{Diagnostic, MAX_ERRORS, MAX_NESTING, habits, salvage, words};
use lalrpop_util::ParseError;

pub(crate) struct Outcome {
    pub(crate) body: Vec<Stmt>,
    /// How many of the reported errors further lines could mend.
    pub(crate) mendable: usize,
    /// Some statement is wrong whatever follows.
    pub(crate) wrong: bool,
}

/// The top level, or an open `{ }`.
#[derive(Default)]
struct Level {
    body: Body,
    holds_members: bool,
    /// Where its current statement starts in `Reader::pending`.
    start: usize,
    /// How many `(`, `[` and strings that statement has open.
    brackets: usize,
    /// How many errors there were before that statement.
    errors: usize,
}

struct Reader<'a> {
    source: &'a str,
    /// What is left to read. It is balanced, and ends with `End`.
    rest: &'a [Token],
    builder: Builder<'a>,
    /// The tokens so far of the current statement of each level, the outermost first.
    pending: Vec<Token>,
    level: Level,
    outer: Vec<Level>,
    /// Open brackets of every kind, in all levels.
    depth: usize,
    /// The grammar stacks a run of `-` and `not` before it builds a node, so the run has its own limit.
    prefix_run: usize,
    failures: usize,
    mendable: usize,
    wrong: bool,
}

pub(crate) fn read<'a>(source: &'a str, tokens: &'a [Token], report: &'a mut Report) -> Outcome {
    let mut reader = Reader {
        source,
        rest: tokens,
        level: Level { errors: report.count(), ..Level::default() },
        builder: Builder::new(source, report),
        pending: Vec::new(),
        outer: Vec::new(),
        depth: 0,
        prefix_run: 0,
        failures: 0,
        mendable: 0,
        wrong: false,
    };
    while let Some(token) = reader.next() {
        reader.token(token);
    }
    Outcome { body: reader.level.body.statements, mendable: reader.mendable, wrong: reader.wrong }
}

impl Reader<'_> {
    fn next(&mut self) -> Option<Token> {
        self.rest.split_off_first().copied()
    }

    fn peek(&self, ahead: usize) -> Kind {
        self.rest.get(ahead).map_or(Kind::End, |token| token.kind)
    }

    fn statement(&self) -> &[Token] {
        &self.pending[self.level.start..]
    }

    /// The kind of the statement's first token; `End` if it has none yet.
    fn head(&self) -> Kind {
        self.statement().first().map_or(Kind::End, |token| token.kind)
    }

    fn last(&self) -> Kind {
        self.statement().last().map_or(Kind::End, |token| token.kind)
    }

    fn token(&mut self, token: Token) {
        let bracketed = self.level.brackets > 0;
        match token.kind {
            Kind::Newline if bracketed => return,
            Kind::Newline => return self.newline(token),
            Kind::Minus | Kind::Not if self.prefix_run > MAX_NESTING => {
                return self.builder.too_deep(token.span);
            }
            Kind::Semicolon | Kind::End if !bracketed => self.finish(token),
            Kind::Comma if !bracketed && self.level.holds_members => self.finish(token),
            Kind::OpenParen | Kind::OpenBracket | Kind::TextStart | Kind::OpenBrace
                if self.depth == MAX_NESTING =>
            {
                self.builder.too_deep(token.span);
                self.skip_brackets(token);
            }
            Kind::OpenParen | Kind::OpenBracket | Kind::TextStart => {
                self.level.brackets += 1;
                self.depth += 1;
                self.pending.push(token);
            }
            Kind::CloseParen | Kind::CloseBracket | Kind::TextEnd => {
                self.level.brackets -= 1;
                self.depth -= 1;
                self.pending.push(token);
            }
            Kind::OpenBrace => self.open_block(token),
            Kind::CloseBrace => self.close_block(token),
            kind if kind.is_word() => self.word(token),
            _ => self.pending.push(token),
        }
        self.prefix_run = if matches!(token.kind, Kind::Minus | Kind::Not) { self.prefix_run + 1 } else { 0 };
    }

    fn word(&mut self, word: Token) {
        let place = words::Place {
            before: self.statement(),
            next: self.peek(0),
            in_member: self.level.holds_members,
            bracketed: self.level.brackets > 0,
        };
        let kind = words::classify(word, self.source, &place);
        self.pending.push(Token { kind, ..word });
    }

    fn newline(&mut self, newline: Token) {
        let last = self.last();
        if self.rest.first().is_some_and(|next| next.is_missing()) {
            // The text ends here, and the statement with it.
            return;
        }
        if last == Kind::Block && self.block_is_continued() {
            return;
        }
        if self.peek(0) == Kind::OpenBrace && self.awaits_block() {
            return self.builder.report.add(
                Diagnostic::new("this `{` is a line too late", self.rest[0].span)
                    .with_hint("a newline ends a statement, so put the `{` at the end of the line before"),
            );
        }
        let continues = (last.wants_more() || last == Kind::Else)
            && habits::step(self.statement(), self.source).is_none()
            && !self.next_line_stands_alone(last);
        if !continues {
            self.finish(newline);
        }
    }

    /// Whether the statement needs a `{ }` and has none.
    fn awaits_block(&self) -> bool {
        use Kind::*;
        // In tokens. Without a bound, a long statement would be searched again at each of its lines.
        const LONGEST_HEADER: usize = 64;
        let head = self.head();
        (self.last().ends_value() || matches!(self.last(), Try | Catch))
            && (head.has_header()
                || head.declares_members()
                || matches!(head, Try | Method | Daemon | On | Prefix)
                || (head == At && self.level.holds_members)
                || self.statement().iter().rev().take(LONGEST_HEADER).any(|token| token.kind == Fn))
    }

    /// Whether the next line can only be a statement or member of its own. A half-written line must not
    /// take it down too.
    fn next_line_stands_alone(&self, last: Kind) -> bool {
        use Kind::*;
        match self.peek(0) {
            Dot | At => true,
            _ if last == Send && self.peek(1) == OpenParen => false,
            If => last != Else,
            Let | Var | While | For | Try | Class | Return | Throw | Break | Continue => true,
            Fn => self.peek(1) == Name,
            Name if self.peek(1) == Name => {
                // Two names in a row also stand in `new Class` and in `after a + b method()`.
                !self.next_is(&["new", "spawn"]) && self.statement()[0].text(self.source) != "after"
            }
            Name => self.peek(1) == Assign,
            _ => false,
        }
    }

    fn next_is(&self, words: &[&str]) -> bool {
        self.rest.first().is_some_and(|next| words.contains(&next.text(self.source)))
    }

    /// Whether the next token carries on the statement after its `}`. An `elif` is taken as `else if`.
    fn block_is_continued(&mut self) -> bool {
        if self.level.holds_members {
            return false;
        }
        let is_elif = self.head() == Kind::If
            && self.next_is(&["elif", "elseif", "elsif", "else-if"])
            && (1..)
                .map(|ahead| self.peek(ahead))
                .take_while(|kind| !matches!(kind, Kind::Newline | Kind::Semicolon | Kind::End))
                .any(|kind| kind == Kind::OpenBrace);
        if is_elif && let Some(word) = self.next() {
            let message = format!("Goal has no `{}`", word.text(self.source));
            self.builder.report.add(Diagnostic::new(message, word.span).with_hint("write `else if`"));
            self.pending.extend([Kind::Else, Kind::If].map(|kind| Token { kind, ..word }));
        }
        is_elif || matches!(self.peek(0), Kind::Else | Kind::Catch)
    }

    fn open_block(&mut self, brace: Token) {
        let (head, last, bracketed) = (self.head(), self.last(), self.level.brackets > 0);
        let declares = head.declares_members() && !bracketed;
        let value_is_due = last.wants_more()
            || matches!(last, Kind::OpenParen | Kind::OpenBracket | Kind::Colon | Kind::Return | Kind::Throw)
            || matches!(last, Kind::TextStart | Kind::TextMiddle);
        let block_is_due = declares || (head.has_header() && !bracketed);
        let first = usize::from(self.peek(0) == Kind::Newline);
        let is_bare_map = last == Kind::End && self.peek(first + 1) == Kind::Colon;
        if (value_is_due && !block_is_due) || is_bare_map {
            self.builder.report.add(habits::braces_as_value(brace.span));
            return self.skip_brackets(brace);
        }
        self.pending.push(brace);
        self.depth += 1;
        let (start, errors) = (self.pending.len(), self.builder.report.count());
        let inner = Level { holds_members: declares, start, errors, ..Level::default() };
        self.outer.push(std::mem::replace(&mut self.level, inner));
    }

    fn close_block(&mut self, brace: Token) {
        self.finish(brace);
        let (Some(outer), Some(open)) = (self.outer.pop(), self.pending.pop()) else { return };
        let inner = std::mem::replace(&mut self.level, outer);
        self.depth -= 1;
        let span = open.through(brace);
        self.builder.keep_body(inner.body, span);
        self.pending
            .push(Token { kind: if inner.holds_members { Kind::Members } else { Kind::Block }, span });
        if self.level.brackets == 0 && !self.block_is_continued() && self.another_follows_block() {
            self.finish(Token { kind: Kind::Semicolon, ..brace });
        }
    }

    /// Whether a new statement or member starts right after a `}`, on the same line.
    fn another_follows_block(&self) -> bool {
        match self.peek(0) {
            Kind::And | Kind::Or => false,
            Kind::At | Kind::Bad => true,
            Kind::Dot => {
                self.head().has_header() || self.head().declares_members() || self.head() == Kind::Try
            }
            next => next.is_word(),
        }
    }

    /// Replaces all from `open` to its closer by a `Bad` token.
    fn skip_brackets(&mut self, open: Token) {
        let (mut depth, mut last) = (1, open);
        while depth > 0
            && let Some(token) = self.next()
        {
            match token.kind {
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace | Kind::TextStart => depth += 1,
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace | Kind::TextEnd => depth -= 1,
                _ => {}
            }
            last = token;
        }
        self.pending.push(Token { kind: Kind::Bad, span: open.through(last) });
    }

    /// Parses the current statement or member, which `terminator` ends.
    fn finish(&mut self, terminator: Token) {
        let Level { start, holds_members, .. } = self.level;
        let (Some(&first), Some(&last)) = (self.pending.get(start), self.pending.last()) else { return };
        let span = first.through(last);
        if !holds_members {
            words::mark_after(&mut self.pending[start..], self.source);
        }
        // A failure costs far more than a success, and beyond the limit nobody would read of it.
        if self.failures <= MAX_ERRORS {
            let piece = parse(&mut self.builder, &self.pending[start..], holds_members)
                .unwrap_or_else(|failure| self.recover(&failure, terminator));
            self.builder.add_to(&mut self.level.body, piece, span);
        }
        self.builder.forget_from(span.start);
        self.pending.truncate(start);
        self.level.errors = self.builder.report.count();
        if self.outer.is_empty() {
            self.builder.end_top_level_statement();
        }
    }

    fn recover(&mut self, failure: &Failure, terminator: Token) -> Piece {
        self.failures += 1;
        let statement = &self.pending[self.level.start..];
        let in_member = self.level.holds_members;
        let mendable = self.more_lines_could_mend(failure, terminator);
        self.wrong |= !mendable;
        let already_reported = statement.iter().any(|token| token.kind == Kind::Bad || token.is_missing())
            || (failure.at == statement.len()
                && terminator.kind == Kind::CloseBrace
                && terminator.is_missing());
        if !already_reported {
            // What its blocks should hold is unknown, so the errors found in them may be none.
            let unknown =
                matches!(self.head(), Kind::Name | Kind::Block) || (in_member && self.head() == Kind::Class);
            if unknown && !mendable {
                self.builder.report.truncate(self.level.errors);
            }
            self.mendable += usize::from(mendable);
            self.builder.report.add(explain(self.source, statement, in_member, failure, terminator));
        }
        salvage::outline(statement)
            .and_then(|tokens| parse(&mut self.builder, &tokens, in_member).ok())
            .unwrap_or_else(|| if in_member { MemberKind::Error.into() } else { StmtKind::Error.into() })
    }

    fn more_lines_could_mend(&self, failure: &Failure, terminator: Token) -> bool {
        match self.statement().get(failure.at) {
            Some(found) => found.is_missing(),
            None if !terminator.is_missing() => false,
            None => {
                let last = self.last();
                (last.wants_more() || last == Kind::Else || failure.expects("catch"))
                    && habits::step(self.statement(), self.source).is_none()
            }
        }
    }
}

fn parse(builder: &mut Builder, tokens: &[Token], in_member: bool) -> Result<Piece, Failure> {
    let start = tokens.first().map_or(0, |first| first.span.start);
    let end = tokens.last().map_or(0, |last| last.span.end);
    let mut taken = 0_usize;
    let input = (in_member.then(|| Token::missing(Kind::MemberStart, start)).into_iter())
        .chain(tokens.iter().copied().chain([Token::missing(Kind::End, end)]).inspect(|_| taken += 1))
        .map(|token| (token.span.start, token, token.span.end));
    builder.start_piece();
    PieceParser::new().parse(builder, input).map_err(|error| Failure {
        at: taken.saturating_sub(1),
        expected: match error {
            ParseError::UnrecognizedToken { expected, .. } => expected,
            _ => Vec::new(),
        },
    })
}
