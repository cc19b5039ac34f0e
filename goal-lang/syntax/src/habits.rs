//! Characters and operators from other languages and from word processors, each with Goal's spelling.

use crate::Diagnostic;
use crate::ast::Span;
use crate::diagnostic::{is_unprintable, quoted};
use crate::token::{Kind, Token};

/// The token that stands in for another language's operator, and the hint.
pub(crate) fn operator(spelling: &str) -> (Kind, &'static str) {
    match spelling {
        "&&" => (Kind::And, "write `and`"),
        "||" => (Kind::Or, "write `or`"),
        "!" => (Kind::Not, "write `not`"),
        "~=" => (Kind::NotEqual, "write `!=`"),
        "<>" => (Kind::NotEqual, "write `!=`"),
        "!==" => (Kind::NotEqual, "write `!=`"),
        "===" => (Kind::Equal, "write `==`"),
        "..." => (Kind::Bad, "a range is `a..b`, and a function has a fixed list of parameters"),
        "..=" => (Kind::Range, "a range leaves out its end: write `a..b + 1`"),
        "**" => (Kind::Star, "write `pow(a, b)`"),
        "^" => (Kind::Star, "write `pow(a, b)`"),
        "%=" => (Kind::Assign, "write `a = a % b`"),
        "++=" => (Kind::Assign, "write `a = a ++ b`"),
        ":=" => (Kind::Assign, "declare with `let name = value` or `var name = value`"),
        "=>" => (Kind::Bad, "a function is written `fn(x) { return x }`"),
        _ => (Kind::Bad, "a send is written `frame <- method()`, and a function `fn(x) { }`"),
    }
}

pub(crate) fn unknown_character(c: char, span: Span) -> Diagnostic {
    const QUOTES: &str = "a string goes between straight double quotes: \"text\"";
    let (name, hint) = match c {
        '\'' => ("single quote", Some(QUOTES)),
        '`' => ("backquote", Some(QUOTES)),
        '“' | '”' | '„' | '‘' | '’' => ("curly quote", Some(QUOTES)),
        '−' | '–' | '—' | '‐' | '‑' => ("dash", Some("write a plain `-`")),
        '×' => ("character", Some("write `*`")),
        '÷' => ("character", Some("write `/`")),
        '≤' => ("character", Some("write `<=`")),
        '≥' => ("character", Some("write `>=`")),
        '≠' => ("character", Some("write `!=`")),
        '←' => ("character", Some("write `<-`")),
        '…' => ("character", Some("a range is written `a..b`")),
        '&' => ("character", Some("write `and`")),
        '|' => ("character", Some("write `or`")),
        '?' => ("character", Some("to choose a value, use `if`, or `condition and a or b`")),
        '\\' => ("character", Some("a statement goes on to the next line after an operator or inside `( )`")),
        '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{ad}' => ("invisible character", Some("delete it")),
        _ if is_unprintable(c) => ("invisible character", Some("delete it")),
        _ => ("character", None),
    };
    let code = format!("U+{:04X}", u32::from(c));
    let message = match name {
        "invisible character" => format!("unexpected {name} {code}"),
        "backquote" => format!("unexpected {name}"),
        _ if c.is_ascii() => format!("unexpected {name} `{c}`"),
        _ => format!("unexpected {name} `{c}` ({code})"),
    };
    Diagnostic { message, span, hint: hint.map(str::to_owned) }
}

pub(crate) fn braces_as_value(span: Span) -> Diagnostic {
    Diagnostic::new("`{ }` is not a value", span)
        .with_hint(r#"a map is written `["a": 1]` or `[:]`, a list `[1, 2]`, and a function `fn() { }`"#)
}

pub(crate) fn classed_hint(sign: &str) -> String {
    let form = format!("write `{sign} frame <- method()`");
    match sign {
        "." => format!("{form}; a line that starts with `.` never goes on with the line before"),
        _ => form,
    }
}

/// A whole statement like `x++` or `self.x--`, which would otherwise take the next line as its operand.
pub(crate) fn step(statement: &[Token], source: &str) -> Option<Diagnostic> {
    let (place, first, last, assign) = match statement {
        [place @ .., plus] if plus.kind == Kind::Join => (place, *plus, *plus, "+="),
        [place @ .., a, b] if is_double_dash(*a, *b) => (place, *a, *b, "-="),
        _ => return None,
    };
    let is_part = |token: &Token| {
        use Kind::*;
        matches!(token.kind, Name | This | Dot | OpenBracket | CloseBracket | Number | Text)
    };
    let (start, end) = (*place.first()?, *place.last()?);
    if !matches!(start.kind, Kind::Name | Kind::This)
        || !end.touches(first)
        || !place.iter().rev().all(is_part)
    {
        return None;
    }
    let place = Token { span: start.through(end), ..start }.text(source);
    let message = if assign == "+=" { "`++` joins two strings or lists" } else { "Goal has no `--`" };
    let hint = format!("to count, write {}", quoted(&format!("{place} {assign} 1")));
    Some(Diagnostic::new(message, first.through(last)).with_hint(hint))
}

pub(crate) fn is_double_dash(a: Token, b: Token) -> bool {
    a.kind == Kind::Minus && b.kind == Kind::Minus && a.touches(b)
}
