//! Goal's text: from a file's bytes to a syntax tree, and errors shown against their source.
//!
//! `lexer` makes tokens, `brackets` makes their brackets match, and `reader` cuts them into statements,
//! asking `words` which words are keywords. `grammar` parses each statement, and `tree` builds its nodes.
//! When the grammar refuses one, `explain` and `hints` say why, and `salvage` keeps its outline.
//! None of them recurses, and each takes time in proportion to the text.

pub mod ast;
mod brackets;
mod diagnostic;
mod explain;
mod format;
mod habits;
mod hints;
mod lexer;
mod literal;
mod names;
mod reader;
mod salvage;
mod source;
mod strings;
mod token;
mod tree;
pub mod visit;
mod words;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unreachable_pub, unused_imports)]
    grammar
);

pub use diagnostic::{Diagnostic, line_of};
pub use format::format;
pub use names::{KEYWORDS, is_name, is_name_char, suggest};
pub use source::{DecodeError, decode};
pub use strings::{Spelling, spellings};

use ast::{Module, Span, StmtKind};
use diagnostic::Report;
use token::{Kind, Token};

/// How deep a tree can be, counting each block and each expression that holds another. Whatever walks
/// the tree may recurse.
pub const MAX_NESTING: usize = 200;

/// The size of one source text in bytes. It bounds the memory of a parse, and lets a span be two `u32`s.
pub const MAX_SOURCE: usize = 16 << 20;

/// How many errors are listed for one text, before a last one that says there are more. Text with so
/// many is hardly Goal, and is not parsed to its end.
pub const MAX_ERRORS: usize = 1000;

/// The tree of `text`, and its errors in source order. If there are any, the tree is what could be made
/// out, with `Error` nodes for the rest: good for an editor, but not to be run.
pub fn parse(text: &str) -> (Module, Vec<Diagnostic>) {
    if text.len() > MAX_SOURCE {
        let message = DecodeError::TooLarge { bytes: text.len() }.to_string();
        return (Module::default(), vec![Diagnostic::new(message, Span::default())]);
    }
    let mut report = Report::default();
    let lexed = lexer::lex(text, &mut report);
    let errors = report.count();
    let tokens = brackets::balance(text, lexed.tokens, &mut report);
    if lexed.lost_brackets {
        report.truncate(errors);
    }
    let body = reader::read(text, &tokens, &mut report).body;
    (Module { body, comments: lexed.comments }, report.in_source_order())
}

/// Whether a prompt should take `text` as it is. It is false only where further lines could finish the
/// text, so one with a definite error is complete.
pub fn is_complete(text: &str) -> bool {
    if text.len() > MAX_SOURCE {
        return true;
    }
    let mut report = Report::default();
    let mut tokens = lexer::lex(text, &mut report).tokens;
    let Some(closers) = brackets::awaited(&tokens) else { return true };
    let end = tokens.len() - 1;
    tokens.splice(end..end, closers.iter().map(|&kind| Token::missing(kind, text.len() as u32)));
    let outcome = reader::read(text, &tokens, &mut report);
    let wrong = outcome.wrong || report.count() > outcome.mendable;
    wrong || (closers.is_empty() && outcome.mendable == 0)
}

/// Whether `text` is whole, but an `else` on the next line would belong to it.
pub fn may_continue(text: &str) -> bool {
    let (module, errors) = parse(text);
    let Some(last) = module.body.last() else { return false };
    let after = lexer::lex(&text[last.span.end as usize..], &mut Report::default()).tokens;
    errors.is_empty()
        && matches!(last.kind, StmtKind::If { otherwise: None, .. })
        && after.iter().all(|token| token.kind != Kind::Semicolon)
}
