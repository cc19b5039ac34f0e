//! The examples in the README and `docs/`. A block marked `goal` is a whole program, held to its comments
//! as any script is; one marked `goal,fragment` need only parse. `tests/program/manual.rs` has `goal,file`.

use std::fs;
use std::path::Path;

use crate::{Script, assert_all_hold};

/// The blocks with this mark. Blank lines stand for what is above each, so that errors give the page's lines.
fn blocks(mark: &str) -> Vec<Script> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<_> = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).collect();
    pages.push(root.join("README.md"));
    pages.sort();

    let mut blocks = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let mut lines = text.lines().map(str::trim).zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(found) = line.strip_prefix("```") else { continue };
            let body: Vec<_> = lines.by_ref().map(|it| it.0).take_while(|&line| line != "```").collect();
            let is_known =
                !found.starts_with("goal") || ["goal", "goal,file", "goal,fragment"].contains(&found);
            assert!(is_known, "{}:{number}: no test reads a block marked {found}", page.display());
            if found == mark {
                let path = page.with_extension(format!("{number}.goal"));
                blocks.push(Script { path, text: "\n".repeat(number) + &body.join("\n") });
            }
        }
    }
    assert!(!blocks.is_empty(), "no block is marked {mark}");
    blocks
}

#[test]
fn programs_run() {
    assert_all_hold(&blocks("goal"));
}

#[test]
fn fragments_parse() {
    for block in blocks("goal,fragment") {
        let errors = goal_syntax::parse(&block.text).1;
        let shown: Vec<_> =
            errors.iter().map(|error| error.render(block.name(), &block.text, false)).collect();
        assert!(shown.is_empty(), "\n{}", shown.join("\n"));
    }
}
