//! The strings that a text spells out, in whole or in part.

use crate::diagnostic::Report;
use crate::token::Kind;
use crate::{lexer, literal};

/// A literal, an interpolation, or a chain of `++` with a literal in it.
#[derive(Debug, PartialEq, Eq)]
pub struct Spelling {
    /// The byte at which its first literal begins.
    pub start: usize,
    /// What is written. Something is worked out between each two.
    pub pieces: Vec<String>,
}

impl Spelling {
    fn leave_gap(&mut self) {
        if self.pieces.len() == 1 || self.pieces.last().is_some_and(|last| !last.is_empty()) {
            self.pieces.push(String::new());
        }
    }
}

/// In the order of their ends.
pub fn spellings(text: &str) -> Vec<Spelling> {
    use Kind::*;
    let report = &mut Report::default();
    // The chain that is open here, and those outside each open bracket.
    let (mut open, mut outer, mut found) = (None::<Spelling>, Vec::new(), Vec::new());
    let mut is_joined = false;
    for token in lexer::lex(text, report).tokens {
        if token.kind == Newline && is_joined {
            continue;
        }
        let follows_join = std::mem::replace(&mut is_joined, token.kind == Join);
        match token.kind {
            Text | TextStart if follows_join => {}
            Name | Number | This | Dot | Send | Join | Plus | Minus | Star | Slash | Percent | OpenParen
            | OpenBracket => open.iter_mut().filter(|_| follows_join).for_each(Spelling::leave_gap),
            _ => found.extend(open.take()),
        }
        if matches!(token.kind, CloseParen | CloseBracket | TextMiddle | TextEnd) {
            open = outer.pop().flatten();
        }
        if matches!(token.kind, Text | TextStart | TextMiddle | TextEnd) {
            let pieces = vec![String::new(); 1 + usize::from(follows_join)];
            let chain = open.get_or_insert(Spelling { start: token.span.start as usize, pieces });
            let written = token.text(text);
            let piece = literal::text(written.get(1..written.len() - 1).unwrap_or_default(), 0, report);
            chain.pieces.last_mut().into_iter().for_each(|last| last.push_str(&piece));
        }
        if matches!(token.kind, TextStart | TextMiddle) {
            open.iter_mut().for_each(Spelling::leave_gap);
        }
        if matches!(token.kind, OpenParen | OpenBracket | TextStart | TextMiddle) {
            outer.push(open.take());
        }
    }
    found.extend(open);
    found
}
