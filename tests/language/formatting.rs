//! The formatter's properties, over every Goal file in the project, as it is and with its spacing spoiled.

use std::fs;

use goal_syntax::{format, parse};
use walkdir::WalkDir;

/// The tree without its places, and the comments.
fn meaning(text: &str) -> (String, Vec<String>) {
    let module = parse(text).0;
    let tree = format!("{:?}", module.body);
    let pieces = tree.split("Span { start: ").map(|piece| piece.split_once(" }").map_or(piece, |it| it.1));
    let comments =
        module.comments.iter().map(|it| text[it.start as usize..it.end as usize].trim_end().into());
    (pieces.collect(), comments.collect())
}

/// Other indents, line ends and widths of space. Lines with a string or a comment keep their middles.
fn spoil(text: &str, chance: &mut fastrand::Rng) -> String {
    let mut spoiled = String::new();
    for line in text.lines().map(str::trim) {
        let mut gap = || ["", " ", "\t", "     "][chance.usize(..4)];
        let middle =
            if line.contains(['"', '#']) { line.into() } else { line.replace(' ', &format!(" {}", gap())) };
        spoiled += &format!("{}{middle}{}\r\n", gap(), gap());
    }
    spoiled
}

#[test]
fn formatting_keeps_the_meaning_and_the_comments_and_is_stable() {
    let entries = WalkDir::new(env!("CARGO_MANIFEST_DIR")).into_iter();
    let files =
        entries.filter_entry(|it| !["target", ".git", ".venv"].iter().any(|name| it.file_name() == *name));
    let (mut chance, mut count) = (fastrand::Rng::with_seed(1), 0);
    for file in
        files.map(|it| it.unwrap().into_path()).filter(|it| it.extension().is_some_and(|it| it == "goal"))
    {
        let Ok(text) = goal_syntax::decode(&fs::read(&file).unwrap()) else { continue };
        let Ok(once) = format(&text) else {
            assert!(!parse(&text).1.is_empty(), "{} parses, but is refused", file.display());
            continue;
        };
        assert!(meaning(&once) == meaning(&text), "{} means something else as:\n{once}", file.display());
        assert_eq!(format(&once).unwrap(), once, "{} is not stable", file.display());
        let spoiled = spoil(&text, &mut chance);
        if parse(&spoiled).1.is_empty() && meaning(&spoiled) == meaning(&text) {
            assert_eq!(format(&spoiled).unwrap(), once, "{} has two styles", file.display());
            count += 1;
        }
    }
    assert!(count > 200, "only {count} files were tried");
}
