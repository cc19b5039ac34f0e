//! Seeded, so a failure prints text that fails again. `GOAL_SYNTAX_CASES` asks for a longer run.

use crate::outline;
use crate::snapshots::{MESSAGES, RECOVERY, RULES, sources};
use fastrand::Rng;
use goal_syntax::{KEYWORDS, decode, is_complete, may_continue, parse};

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "(", ")", "[", "]", "{", "}", "\"", "\"{", "}\"", "\\", "\\u{", "\n", "\n  ", "\r", "\t", " ", " ", ";", ",", ":", ".",
    "..", "@", "<-", "=", "+=", "==", "<", "-", "--", "+", "++", "*", "#", "//", "/*", "'", "“", "!", "&&", "a", "b-c",
    "é", "速", "\u{301}", "\u{a0}", "\x1b", "\0", "😀", "1", "0.5", "1e", "0x", "elif", "function", "{ }", "()",
];

fn for_each_seed(case: impl Fn(&mut Rng) -> String) {
    let cases = std::env::var("GOAL_SYNTAX_CASES").map_or(4000, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let text = case(&mut Rng::with_seed(seed));
        assert!(std::panic::catch_unwind(|| check(&text)).is_ok(), "seed {seed}: {text:?}");
    }
}

fn check(text: &str) {
    let (module, errors) = parse(text);
    let tree = outline::statements(&module.body);
    assert!(!errors.is_empty() || !tree.contains("ERROR"), "an Error node with no diagnostic");
    let complete = is_complete(text);
    assert!(complete || !errors.is_empty(), "text that parses is complete");
    assert!(complete || !may_continue(text));
    for error in errors.iter().take(5) {
        assert!(text.get(error.span.start as usize..error.span.end as usize).is_some(), "{error:?}");
        assert!(!error.message.contains("something else"), "{error:?}");
        let shown = error.render("f.goal", text, false);
        assert!(shown.contains("f.goal:") && shown.contains('^') && !shown.ends_with('\n'), "{shown}");
        assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    }
}

fn piece(rng: &mut Rng) -> String {
    if rng.u8(..4) == 0 {
        format!(" {} ", KEYWORDS[rng.usize(..KEYWORDS.len())])
    } else {
        PIECES[rng.usize(..PIECES.len())].to_owned()
    }
}

#[test]
fn arbitrary_tokens() {
    for_each_seed(|rng| (0..rng.usize(..30)).map(|_| piece(rng)).collect());
}

#[test]
fn arbitrary_bytes() {
    for_each_seed(|rng| {
        let mut bytes = if rng.bool() { vec![0xff, 0xfe] } else { vec![] };
        bytes.extend((0..rng.usize(..40)).map(|_| rng.u8(..)));
        decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned())
    });
}

#[test]
fn mutated_programs() {
    let programs = [RULES, RULES, RULES, MESSAGES, RECOVERY].map(sources).concat();
    for_each_seed(|rng| {
        let mut text = programs[rng.usize(..programs.len())].clone();
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..4));
            let new = match rng.u8(..4) {
                0 => String::new(),
                1 => programs[rng.usize(..programs.len())].clone(),
                _ => piece(rng),
            };
            text.replace_range(start..end, &new);
        }
        text
    });
}

#[test]
fn a_program_typed_line_by_line_is_never_cut_short_with_an_error() {
    for program in sources(RULES) {
        for (end, _) in program.match_indices('\n') {
            let typed = &program[..end];
            assert_eq!(is_complete(typed), parse(typed).1.is_empty(), "{typed}");
        }
    }
}
