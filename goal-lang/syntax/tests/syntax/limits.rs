use crate::outline;
use goal_syntax::{DecodeError, MAX_ERRORS, MAX_NESTING, MAX_SOURCE, decode, is_complete, parse};
use std::time::{Duration, Instant};

/// What goes before and after `a` to nest it once more, and how many levels that adds.
const NESTINGS: &[(&str, &str, usize)] = &[
    ("(", ")", 1),
    ("[", "]", 1),
    ("[1: ", "]", 1),
    ("f(", ")", 1),
    ("new A(a = ", ")", 1),
    ("\"{", "}\"", 1),
    ("- ", "", 1),
    ("not ", "", 1),
    ("", " + a", 1),
    ("", " or a", 1),
    ("", ".b", 1),
    ("", "()", 1),
    ("", "[0]", 1),
    ("", " <- m()", 1),
    ("if a { ", " }", 1),
    ("if a { } else { ", " }", 1),
    ("task { ", " }", 2),
    ("fn() { return ", " }", 2),
    ("class A { method m() { ", " } }", 2),
    ("(", " + a + a + a + a)", 4),
];

fn nested(before: &str, after: &str, times: usize) -> String {
    format!("{}a{}", before.repeat(times), after.repeat(times))
}

#[test]
fn nesting_is_allowed_up_to_the_limit_and_no_further() {
    for &(before, after, levels) in NESTINGS {
        let most = MAX_NESTING / levels;
        assert_eq!(parse(&nested(before, after, most)).1, [], "{before}a{after}");
        for times in [most + 1, 20_000] {
            let (module, errors) = parse(&nested(before, after, times));
            assert_eq!(errors.len(), 1, "{before}a{after} {times}");
            assert!(errors[0].message.contains("the limit is 200"), "{errors:?}");
            assert!(outline::statements(&module.body).len() < 100 * MAX_NESTING);
        }
    }
}

#[test]
fn deep_text_that_is_also_wrong_is_dropped_safely() {
    for &(before, after, _) in NESTINGS {
        assert!(!parse(&(nested(before, after, 20_000) + " a a")).1.is_empty());
        assert!(before.is_empty() || !parse(&before.repeat(20_000)).1.is_empty());
    }
}

#[test]
fn flat_things_have_no_limit() {
    let flat = [
        format!("if a {{ }}{}", " else if -a { b() }".repeat(20_000)),
        format!("[{}]", "[-1], ".repeat(20_000)),
        format!("\"{}\"", "{a.b} ".repeat(20_000)),
        format!("class A {{ {} }}", "method m() { } ".repeat(20_000)),
    ];
    for text in flat {
        assert_eq!(parse(&text).1, []);
    }
}

#[test]
fn source_size_is_limited() {
    let mut text = " ".repeat(MAX_SOURCE);
    assert!(decode(text.as_bytes()).is_ok());
    text.push(' ');
    assert_eq!(decode(text.as_bytes()), Err(DecodeError::TooLarge { bytes: MAX_SOURCE + 1 }));
    assert!(parse(&text).1[0].message.contains("16 MiB"));
    assert!(is_complete(&text));
}

#[test]
fn errors_are_limited() {
    for line in ["a b\n", "$\n", ")\n", "a && b\n"] {
        let errors = parse(&line.repeat(5 * MAX_ERRORS)).1;
        assert_eq!(errors.len(), MAX_ERRORS + 1, "{line}");
        assert!(errors[MAX_ERRORS].message.starts_with("too many errors"));
    }
}

/// Quadratic work on any of these would take minutes.
#[test]
#[allow(clippy::disallowed_methods, reason = "the time taken is what is tested")]
fn repetition_takes_time_in_proportion() {
    #[rustfmt::skip]
    let pieces = [
        "(", ")", "(]", "{\n", "“", "'", "\"{", "\\u{", "/*", "-", "a-", "1.", "a +\n", "a.b\n{}", "else\n{}", "{} elif ",
        "{} elif {}", "private ", "a[0]", "a++\n", "a <- b\n", "f(fn() {}) ",
    ];
    for piece in pieces {
        for start in ["", "if a {}", "class A {"] {
            let began = Instant::now();
            parse(&format!("{start}{}", piece.repeat(50_000)));
            assert!(began.elapsed() < Duration::from_secs(10), "{start}{piece}");
        }
    }
}
