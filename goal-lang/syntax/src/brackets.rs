//! Makes the brackets match, so that one that is missing or extra costs one error and not the rest of
//! the file.
//!
//! Counting tells which shapes are left open or closed too often, and indentation tells where.

use crate::Diagnostic;
use crate::diagnostic::{Report, line_of};
use crate::token::{Kind, Token};

const OPENERS: [char; 3] = ['(', '[', '{'];
const CLOSERS: [char; 3] = [')', ']', '}'];
const CLOSER_KINDS: [Kind; 3] = [Kind::CloseParen, Kind::CloseBracket, Kind::CloseBrace];
const BRACE: usize = 2;

/// A bracket, with its shape as an index into the tables above.
enum Bracket {
    Open(usize),
    Close(usize),
}

fn bracket(kind: Kind) -> Option<Bracket> {
    match kind {
        Kind::OpenParen => Some(Bracket::Open(0)),
        Kind::OpenBracket => Some(Bracket::Open(1)),
        Kind::OpenBrace => Some(Bracket::Open(BRACE)),
        Kind::CloseParen => Some(Bracket::Close(0)),
        Kind::CloseBracket => Some(Bracket::Close(1)),
        Kind::CloseBrace => Some(Bracket::Close(BRACE)),
        _ => None,
    }
}

/// The closers that the text still needs, the innermost first; `None` if it has a wrong one.
pub(crate) fn awaited(tokens: &[Token]) -> Option<Vec<Kind>> {
    let mut awaited = Vec::new();
    for token in tokens {
        match bracket(token.kind) {
            Some(Bracket::Open(shape)) => awaited.push(CLOSER_KINDS[shape]),
            Some(Bracket::Close(_)) if awaited.pop() != Some(token.kind) => return None,
            _ => {}
        }
    }
    awaited.reverse();
    Some(awaited)
}

/// The same tokens with missing closers put in and extra ones made `Bad`.
pub(crate) fn balance(source: &str, tokens: Vec<Token>, report: &mut Report) -> Vec<Token> {
    if awaited(&tokens).is_some_and(|closers| closers.is_empty()) {
        return tokens;
    }
    let mut surplus = [0; 3];
    for token in &tokens {
        match bracket(token.kind) {
            Some(Bracket::Open(shape)) => surplus[shape] += 1,
            Some(Bracket::Close(shape)) => surplus[shape] -= 1,
            None => {}
        }
    }
    let out = Vec::with_capacity(tokens.len() + 1);
    let mut repair = Repair { source, report, out, open: vec![], open_count: [0; 3], surplus, indent: 0 };
    for token in tokens {
        repair.token(token);
    }
    repair.out
}

#[derive(Clone, Copy)]
struct Open {
    token: Token,
    shape: usize,
    /// Of the line that it is on.
    indent: usize,
}

struct Repair<'a> {
    source: &'a str,
    report: &'a mut Report,
    out: Vec<Token>,
    open: Vec<Open>,
    open_count: [usize; 3],
    /// For each shape, openers less closers in the whole text, less those already put right.
    surplus: [isize; 3],
    indent: usize,
}

impl Repair<'_> {
    fn token(&mut self, token: Token) {
        let starts_line = self.out.last().is_none_or(|last| last.kind == Kind::Newline);
        if token.kind == Kind::End {
            self.close_while(|_, _| true);
        } else if starts_line {
            self.start_line(token);
        }
        match bracket(token.kind) {
            Some(Bracket::Open(shape)) => {
                self.open.push(Open { token, shape, indent: self.indent });
                self.open_count[shape] += 1;
                self.out.push(token);
            }
            Some(Bracket::Close(shape)) => self.closer(token, shape, starts_line),
            None => self.out.push(token),
        }
    }

    /// A line that is not indented further than an opener's lies outside it.
    fn start_line(&mut self, first: Token) {
        let before = &self.source[..first.span.start as usize];
        let indent = before.chars().rev().take_while(|&c| c != '\n').count();
        self.indent = indent;
        let closes = matches!(bracket(first.kind), Some(Bracket::Close(_)));
        self.close_while(|repair, open| {
            repair.surplus[open.shape] > 0 && (indent < open.indent || (indent == open.indent && !closes))
        });
    }

    fn closer(&mut self, token: Token, shape: usize, starts_line: bool) {
        let Some(&top) = self.open.last() else { return self.stray(token, shape) };
        let extra = self.surplus[shape] < 0;
        if top.shape == shape {
            if extra && shape == BRACE && starts_line && self.indent > top.indent {
                return self.stray(token, shape);
            }
        } else if extra && self.surplus[top.shape] > 0 {
            return self.wrong_shape(token, shape, top);
        } else if extra || self.open_count[shape] == 0 {
            return self.stray(token, shape);
        }
        self.close_while(|_, open| open.shape != shape);
        self.pop();
        self.out.push(token);
    }

    fn pop(&mut self) {
        if let Some(open) = self.open.pop() {
            self.open_count[open.shape] -= 1;
            // After a `( )` of several lines, a `{` belongs to the first of them.
            self.indent = self.indent.min(open.indent);
        }
    }

    /// Closes openers, the innermost first, at the end of the last line. Only that one is reported:
    /// the closers of the others were most likely to come with its own.
    fn close_while(&mut self, unclosed: impl Fn(&Self, Open) -> bool) {
        let newline = self.out.pop_if(|last| last.kind == Kind::Newline);
        let at = self.out.last().map_or(0, |last| last.span.end);
        let mut reported = false;
        while let Some(&open) = self.open.last().filter(|&&open| unclosed(self, open)) {
            if !std::mem::replace(&mut reported, true) {
                let (opener, closer) = (OPENERS[open.shape], CLOSERS[open.shape]);
                self.report.add(
                    Diagnostic::new(format!("this `{opener}` is never closed"), open.token.span)
                        .with_hint(format!("add the `{closer}` that ends it")),
                );
            }
            self.pop();
            self.surplus[open.shape] -= 1;
            self.out.push(Token::missing(CLOSER_KINDS[open.shape], at));
        }
        self.out.extend(newline);
    }

    fn stray(&mut self, token: Token, shape: usize) {
        let (opener, closer) = (OPENERS[shape], CLOSERS[shape]);
        self.report.add(
            Diagnostic::new(format!("this `{closer}` closes nothing"), token.span)
                .with_hint(format!("remove it, or add the `{opener}` that it should close")),
        );
        self.surplus[shape] += 1;
        self.out.push(Token { kind: Kind::Bad, ..token });
    }

    fn wrong_shape(&mut self, token: Token, shape: usize, open: Open) {
        // Finding the line takes a pass over the text, which only a bounded number of errors may do.
        if !self.report.is_full() {
            let message = format!("expected `{}`, found `{}`", CLOSERS[open.shape], CLOSERS[shape]);
            let line = line_of(self.source, open.token.span.start);
            let hint = format!("the `{}` on line {line} is still open", OPENERS[open.shape]);
            self.report.add(Diagnostic::new(message, token.span).with_hint(hint));
        }
        self.pop();
        self.surplus[shape] += 1;
        self.surplus[open.shape] -= 1;
        self.out.push(Token::missing(CLOSER_KINDS[open.shape], token.span.end));
    }
}
