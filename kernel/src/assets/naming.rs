//! Which files an author's own words name. No other is ever read, whatever a visitor gets into a slot.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use goal_lang::Place;
use goal_syntax::ast::Span;
use goal_syntax::spellings;

use crate::limits::{MAX_FILE_NAME, MAX_FILE_PATTERNS};
use crate::source::{Source, SourceFile};

const EXTENSIONS: [&str; 14] =
    ["glb", "gltf", "obj", "png", "jpg", "jpeg", "webp", "bmp", "tga", "ogg", "oga", "wav", "mp3", "flac"];

/// What stands before a literal that is surely meant as a file.
const LEADS: [&str; 5] = ["model", "texture", "sound", "height", "play"];

#[derive(Default)]
pub(super) struct Naming {
    /// Literals with any extension, so that one of a wrong kind is told so.
    literals: BTreeSet<String>,
    /// Literals that end in `/`, which may stand before a literal or a pattern.
    folders: BTreeSet<String>,
    /// What is written of names that are worked out.
    patterns: BTreeSet<Vec<String>>,
}

fn extension(name: &str) -> Option<&str> {
    let is_plain = |it: &&str| (1..=8).contains(&it.len()) && it.bytes().all(|c| c.is_ascii_alphanumeric());
    name.rsplit_once('.').map(|it| it.1).filter(is_plain)
}

fn is_asset(name: &str) -> bool {
    extension(name).is_some_and(|it| EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(it)))
}

/// Each gap stands for any text within one part of a path, so the leftmost place for a piece is the best.
fn fits(pieces: &[String], name: &str) -> bool {
    let is_gap = |text: &str| !text.contains(['/', '\\']);
    let [first, middle @ .., last] = pieces else { return false };
    let inner = name.strip_prefix(first.as_str()).and_then(|rest| rest.strip_suffix(last.as_str()));
    let rest = middle.iter().fold(inner, |rest, piece| {
        rest?.split_once(piece.as_str()).filter(|(gap, _)| is_gap(gap)).map(|(_, rest)| rest)
    });
    rest.is_some_and(is_gap) && !name.split(['/', '\\']).any(|part| ["", ".", ".."].contains(&part))
}

impl Naming {
    /// Gives the literals that look like assets.
    pub(super) fn learn(&mut self, files: &[SourceFile]) -> Vec<String> {
        let mut assets = Vec::new();
        for pieces in files.iter().flat_map(|file| spellings(&file.text)).map(|it| it.pieces) {
            let has_room = self.patterns.len() + self.folders.len() < MAX_FILE_PATTERNS;
            match &pieces[..] {
                _ if pieces.iter().map(String::len).sum::<usize>() > MAX_FILE_NAME => {}
                [folder] if folder.ends_with('/') && has_room => _ = self.folders.insert(folder.clone()),
                [name] if extension(name).is_some() => {
                    assets.extend(is_asset(name).then(|| name.clone()));
                    self.literals.insert(name.clone());
                }
                // Without a folder or an extension of its own, any "{n}" would name every file.
                [first, .., last] if has_room && (first.contains('/') || is_asset(last)) => {
                    self.patterns.insert(pieces);
                }
                _ => {}
            }
        }
        assets
    }

    pub(super) fn allows(&self, name: &str) -> bool {
        let within = self.folders.iter().filter_map(|folder| name.strip_prefix(folder.as_str()));
        within
            .chain([name])
            .any(|name| self.literals.contains(name) || self.patterns.iter().any(|pieces| fits(pieces, name)))
    }
}

/// A file that a kingdom's source gives outright to a slot such as `model`.
pub struct NamedFile {
    pub name: String,
    pub place: Place,
}

pub fn named_files(source: &Source) -> Vec<NamedFile> {
    let mut named = Vec::new();
    for file in &source.files {
        let text = LazyCell::new(|| file.to_goal());
        for mut spelling in spellings(&file.text) {
            let before = &file.text[..spelling.start];
            let lead = before.trim_end().strip_suffix(['=', '(']).unwrap_or_default().trim_end();
            let lead = &lead[lead.trim_end_matches(goal_syntax::is_name_char).len()..];
            if let ([name], true) = (&mut spelling.pieces[..], LEADS.contains(&lead))
                && extension(name).is_some()
            {
                let span = Span { start: before.len() as u32, end: (before.len() + name.len() + 2) as u32 };
                let place = Place { source: text.clone(), span };
                named.push(NamedFile { name: std::mem::take(name), place });
            }
        }
    }
    named
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed<'a>(text: &str, names: &'a str) -> Vec<&'a str> {
        let mut naming = Naming::default();
        naming.learn(&[SourceFile { path: "main.goal".into(), text: text.into() }]);
        names.split(' ').filter(|name| naming.allows(name)).collect()
    }

    #[test]
    fn a_gap_stays_within_one_part_of_a_path() {
        let names = "cards/7.png cards/7.jpg cards/old/7.png cards/..\\7.png 7.png";
        for text in [r#"f("cards/{g("x")}.png")"#, "a = \"cards/\" ++ b[n + 1].c ++\n \".png\"; d ++ e"] {
            assert_eq!(allowed(text, names), ["cards/7.png"], "{text}");
        }
        assert_eq!(allowed(r#""cards/{file}""#, names), ["cards/7.png", "cards/7.jpg"]);
        let climbing = "cards/../7.png cards//7.png cards/./7.png cards/old/7.png";
        assert_eq!(allowed(r#""cards/{suit}/{n}.png""#, climbing), ["cards/old/7.png"]);
        assert_eq!(allowed(r#""{suit}/{n}.jpg""#, names), ["cards/7.jpg"]);
        assert_eq!(allowed(r#"let dir = "cards/old/"; dir ++ "7.png""#, names), ["cards/old/7.png", "7.png"]);
    }

    #[test]
    fn other_strings_and_comments_name_nothing() {
        let text = r#"print("{a}", "{a}/{b}", "{a}.{b}", a ++ "", "a.png" ++ "!") # "a.png""#;
        assert_eq!(allowed(text, "a.png b/a.png"), [""; 0]);
    }
}
