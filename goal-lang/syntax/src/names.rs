//! What a name is, and which words are taken.

use crate::token::Kind;
use compact_str::CompactString;
use unicode_ident::{is_xid_continue, is_xid_start};
use unicode_normalization::UnicodeNormalization;

/// Every word of the grammar, for completion and highlighting. Those for which [`is_name`] holds are
/// keywords only where no name could stand.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "after", "and", "aspect", "author", "break", "catch", "class", "continue", "daemon", "else", "emit",
    "every", "false", "fn", "for", "if", "implements", "import", "in", "let", "local", "method", "new", "nil",
    "not", "object", "on", "optional", "or", "private", "return", "secret", "self", "slot", "spawn", "super", "task",
    "throw", "transient", "true", "try", "var", "while",
];

/// A reserved word's kind, or else `Name`.
pub(crate) fn kind_of(word: &str) -> Kind {
    match word {
        "and" => Kind::And,
        "break" => Kind::Break,
        "catch" => Kind::Catch,
        "class" => Kind::Class,
        "continue" => Kind::Continue,
        "else" => Kind::Else,
        "false" => Kind::False,
        "fn" => Kind::Fn,
        "for" => Kind::For,
        "if" => Kind::If,
        "in" => Kind::In,
        "let" => Kind::Let,
        "nil" => Kind::Nil,
        "not" => Kind::Not,
        "or" => Kind::Or,
        "return" => Kind::Return,
        "self" => Kind::This,
        "super" => Kind::Super,
        "throw" => Kind::Throw,
        "true" => Kind::True,
        "try" => Kind::Try,
        "var" => Kind::Var,
        "while" => Kind::While,
        _ => Kind::Name,
    }
}

/// The length in bytes of the word that `text` starts with; 0 if there is none.
pub(crate) fn word_length(text: &str) -> usize {
    if !text.starts_with(|c| c == '_' || is_xid_start(c)) {
        return 0;
    }
    let ends_word = |&(at, c): &(usize, char)| match c {
        '-' => !text[at + 1..].starts_with(is_xid_start),
        _ => !is_xid_continue(c),
    };
    text.char_indices().find(ends_word).map_or(text.len(), |(at, _)| at)
}

/// Editors differ in how they store an accent, and the name must be the same.
pub(crate) fn composed(word: &str) -> CompactString {
    if word.is_ascii() { word.into() } else { word.nfc().collect() }
}

/// Whether `text` can name a variable: it is one word, and not a reserved one.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && word_length(text) == text.len() && kind_of(text) == Kind::Name
}

/// Whether `c` can be part of a name. That includes digits and `-`, which cannot start one.
pub fn is_name_char(c: char) -> bool {
    c == '-' || is_xid_continue(c)
}

/// The known name that `wrong` most likely misspells, whatever the order of `known`.
///
/// Case, and `_` for `-`, cost nothing; beyond that a name may be one edit off for each three letters.
pub fn suggest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and both names may come from a stranger.
    const LONGEST: usize = 256;
    if wrong.len() > LONGEST {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace('_', "-");
    let folded = fold(wrong);
    let length = folded.chars().count();
    let allowed = length / 3;
    known
        .into_iter()
        .filter(|&name| name != wrong && name.len() <= LONGEST)
        .filter(|name| name.chars().count().abs_diff(length) <= allowed)
        .map(|name| (strsim::osa_distance(&folded, &fold(name)), name))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, name)| name)
}
