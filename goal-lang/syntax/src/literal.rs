//! The values of numbers and strings.

use unicode_normalization::UnicodeNormalization;

use crate::Diagnostic;
use crate::ast::Span;
use crate::diagnostic::{Report, quoted};

pub(crate) fn number(written: &str, span: Span, report: &mut Report) -> Option<f64> {
    let value =
        if written.contains('_') { number_value(&written.replace('_', "")) } else { number_value(written) };
    let (problem, hint) = match value {
        Some(value) if value.is_finite() => return Some(value),
        Some(_) => ("is too large", "the largest number is about 1.8e308"),
        None => (
            "is not a number",
            "numbers look like `12`, `0.5`, `1e-3`, `0xff` or `1_000`, and a name cannot start with a digit",
        ),
    };
    report.add(Diagnostic::new(format!("{} {problem}", quoted(written)), span).with_hint(hint));
    None
}

fn number_value(digits: &str) -> Option<f64> {
    match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hex) => u128::from_str_radix(hex, 16).ok().map(|whole| whole as f64),
        None => digits.parse().ok(),
    }
}

/// Works out the escapes of `written`, which starts at byte `offset` of the source.
pub(crate) fn text(written: &str, offset: u32, report: &mut Report) -> String {
    let mut value = String::with_capacity(written.len());
    let mut rest = written;
    while let Some((plain, after)) = rest.split_once('\\') {
        push_composed(&mut value, plain);
        let length = escape_length(after);
        let (escape, tail) = after.split_at(length);
        match unescape(escape) {
            Some(c) => value.push(c),
            None => {
                let end = offset + (written.len() - tail.len()) as u32;
                report.add(bad_escape(escape, Span { start: end - length as u32 - 1, end }));
            }
        }
        rest = tail;
    }
    push_composed(&mut value, rest);
    value
}

/// As names are, so that `find("café")` works however the file spells its accents.
fn push_composed(value: &mut String, written: &str) {
    if written.is_ascii() { value.push_str(written) } else { value.extend(written.nfc()) }
}

/// How many bytes of `after` belong to the backslash before it.
pub(crate) fn escape_length(after: &str) -> usize {
    if let Some(code) = after.strip_prefix("u{") {
        let digits = code.bytes().take_while(u8::is_ascii_alphanumeric).count();
        return 2 + digits + usize::from(code[digits..].starts_with('}'));
    }
    after.chars().next().filter(|&c| c != '\n').map_or(0, char::len_utf8)
}

fn unescape(escape: &str) -> Option<char> {
    match escape {
        "n" => Some('\n'),
        "t" => Some('\t'),
        "r" => Some('\r'),
        "{" | "}" | "\"" | "\\" => escape.chars().next(),
        _ => {
            let code = escape.strip_prefix("u{")?.strip_suffix('}')?;
            char::from_u32(u32::from_str_radix(code, 16).ok()?)
        }
    }
}

fn bad_escape(escape: &str, span: Span) -> Diagnostic {
    let hint = if escape.starts_with('u') {
        r"write a character's Unicode number in hexadecimal, like `\u{e9}`"
    } else {
        r#"write `\\` for a backslash; the other escapes are \n \t \r \" \{ \} and \u{e9}"#
    };
    Diagnostic::new(format!("{} is not an escape", quoted(&format!("\\{escape}"))), span).with_hint(hint)
}
