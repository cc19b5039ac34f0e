//! What is kept of a statement that did not parse: the name it declares and its block. An editor can
//! then still work inside the block, and uses of the name raise no errors of their own.

use crate::token::{Kind, Token};

/// The tokens of a simpler statement with the same outline, in which `Bad` stands for what was dropped.
pub(crate) fn outline(statement: &[Token]) -> Option<Vec<Token>> {
    let has_prefix = statement.first()?.kind == Kind::Prefix;
    let keyword = statement.iter().position(|token| match token.kind {
        Kind::OpenParen | Kind::Number | Kind::CloseParen => !has_prefix,
        kind => !matches!(kind, Kind::Prefix | Kind::At),
    })?;
    let end = statement.last()?.span.end;
    let body = statement.iter().position(|token| matches!(token.kind, Kind::Block | Kind::Members));
    let header = &statement[..body.unwrap_or(statement.len())];
    let header_end = header.last()?.span.end;
    let body = |kind| body.map_or(Token::missing(kind, end), |at| statement[at]);
    let put_in = |kind| Token::missing(kind, header_end);

    let (kept, added) = match statement[keyword].kind {
        Kind::Let | Kind::Var | Kind::Slot => {
            (keyword + 2, [Kind::Assign, Kind::Bad].map(|kind| Token::missing(kind, end)).to_vec())
        }
        Kind::If | Kind::While | Kind::Every => (keyword + 1, vec![put_in(Kind::Bad), body(Kind::Block)]),
        Kind::For => {
            let over = header.iter().position(|token| token.kind == Kind::In)?;
            (over + 1, vec![put_in(Kind::Bad), body(Kind::Block)])
        }
        Kind::Try => (
            keyword + 1,
            vec![body(Kind::Block), Token::missing(Kind::Catch, end), Token::missing(Kind::Block, end)],
        ),
        Kind::Class | Kind::Object | Kind::Aspect => (keyword + 2, vec![body(Kind::Members)]),
        Kind::Daemon => (keyword + 2, vec![body(Kind::Block)]),
        Kind::Fn | Kind::Method | Kind::On => {
            let mut added = vec![put_in(Kind::OpenParen)];
            for pair in header.windows(2) {
                if matches!(pair[0].kind, Kind::OpenParen | Kind::Comma) && pair[1].kind == Kind::Name {
                    added.extend([pair[1], put_in(Kind::Comma)]);
                }
            }
            added.extend([put_in(Kind::CloseParen), body(Kind::Block)]);
            (keyword + 2, added)
        }
        _ => return None,
    };
    Some([header.get(..kept)?, &added].concat())
}
