//! Decides from where a word stands whether it is a keyword or a name, so that the grammar need not.

use crate::token::{Kind, Token};

/// Where a word stands.
pub(crate) struct Place<'a> {
    /// The tokens of its statement or member so far.
    pub(crate) before: &'a [Token],
    pub(crate) next: Kind,
    pub(crate) in_member: bool,
    /// Inside `( )`, `[ ]` or a string that this statement opened.
    pub(crate) bracketed: bool,
}

pub(crate) fn classify(word: Token, source: &str, place: &Place) -> Kind {
    if names_a_slot_or_method(place) {
        return Kind::Name;
    }
    if word.kind != Kind::Name {
        return word.kind;
    }
    let text = word.text(source);
    let Place { before, next, in_member, bracketed } = *place;
    let head = before.first().map_or(Kind::End, |head| head.kind);
    let is_prefix = |last: &Token| match last.kind {
        // As in `transient(0.01)`. No name may follow any other `)`.
        Kind::CloseParen => head == Kind::Prefix,
        kind => matches!(kind, Kind::Prefix | Kind::At),
    };
    if in_member
        && before.last().is_none_or(is_prefix)
        && let Some(kind) = member_word(text)
    {
        return kind;
    }
    let starts_statement = before.is_empty() && !in_member;
    match (text, next) {
        ("new", Kind::Name) => Kind::New,
        ("spawn", Kind::Name) => Kind::Spawn,
        // In `if task { }` the block is the `if`'s.
        ("task", Kind::OpenBrace) if bracketed || !takes_block(head, before) => Kind::Task,
        ("object", Kind::Name) if starts_statement => Kind::Object,
        ("aspect", Kind::Name) if starts_statement => Kind::Aspect,
        ("emit", _) if starts_statement && next.is_word() => Kind::Emit,
        ("import", Kind::Text | Kind::TextStart | Kind::Name) if starts_statement => Kind::Import,
        ("implements", _) if head.declares_members() && !bracketed && before.len() > 1 => Kind::Implements,
        _ => Kind::Name,
    }
}

fn takes_block(head: Kind, before: &[Token]) -> bool {
    head.has_header() || head.declares_members() || before.last().is_some_and(|last| last.kind == Kind::Catch)
}

pub(crate) fn member_word(text: &str) -> Option<Kind> {
    match text {
        "slot" => Some(Kind::Slot),
        "method" => Some(Kind::Method),
        "daemon" => Some(Kind::Daemon),
        "every" => Some(Kind::Every),
        "on" => Some(Kind::On),
        "transient" | "optional" | "local" | "private" | "author" | "secret" => Some(Kind::Prefix),
        _ => None,
    }
}

/// Whether any word at all is a name here.
fn names_a_slot_or_method(place: &Place) -> bool {
    let Some(last) = place.before.last() else { return place.in_member && place.next == Kind::Assign };
    match last.kind {
        Kind::Send | Kind::Slot | Kind::Method | Kind::Daemon | Kind::On | Kind::Emit => true,
        // A dot that leads the statement is a broadcast, as in `. self <- m()`.
        Kind::Dot => place.before.len() > 1,
        // A slot's type.
        Kind::Colon => place.in_member && !place.bracketed,
        // An aspect's slots, or `spawn C(slot = value)`.
        Kind::OpenBracket | Kind::OpenParen | Kind::Comma => {
            place.bracketed && (place.next == Kind::Assign || place.before[0].kind.declares_members())
        }
        _ => false,
    }
}

/// Marks `after delay method(args)`, which only its end tells from `after(x)` or `after - 1`.
pub(crate) fn mark_after(statement: &mut [Token], source: &str) {
    let [first, second, ..] = *statement else { return };
    if first.kind != Kind::Name || first.text(source) != "after" {
        return;
    }
    let method = last_arguments(statement).and_then(|open| open.checked_sub(1)).filter(|&method| {
        method > 1 && statement[method].kind.is_word() && statement[method - 1].kind.ends_value()
    });
    let starts_delay = matches!(second.kind, Kind::Name | Kind::Number | Kind::Text | Kind::This);
    let may_start_delay = matches!(second.kind, Kind::OpenParen | Kind::OpenBracket | Kind::Minus);
    if starts_delay || (may_start_delay && method.is_some()) {
        statement[0].kind = Kind::After;
        if let Some(method) = method {
            statement[method].kind = Kind::Name;
        }
    }
}

/// Where the `( )` that ends the statement opens.
fn last_arguments(statement: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let start = statement.iter().rposition(|token| {
        depth += i32::from(token.kind == Kind::CloseParen) - i32::from(token.kind == Kind::OpenParen);
        depth == 0
    })?;
    (statement[start].kind == Kind::OpenParen).then_some(start)
}
