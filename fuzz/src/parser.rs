//! Any bytes, through all that a file or a typed line meets before the compiler.

#![no_main]

use goal_syntax::{Diagnostic, MAX_ERRORS, decode, is_complete, may_continue, parse};

/// Rendering costs far more than parsing, and the errors of one text are much alike.
const RENDERED: usize = 4;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let decoded = decode(bytes);
    match &decoded {
        Ok(text) => {
            assert!(!text.contains(['\0', '\r']));
            check(text);
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
    // A typed line and a peer's source reach the parser without `decode`.
    let raw = String::from_utf8_lossy(bytes);
    if decoded.as_deref() != Ok(&raw) {
        check(&raw);
    }
});

fn check(text: &str) {
    let (_, errors) = parse(text);
    assert!(errors.len() <= MAX_ERRORS + 1);
    assert!(errors.is_sorted_by_key(|error| error.span.start));
    for error in &errors {
        assert!(text.get(error.span.start as usize..error.span.end as usize).is_some(), "{error:?}");
    }
    errors.iter().take(RENDERED).for_each(|error| render(error, text));

    assert!(is_complete(text) || !errors.is_empty(), "text that parses is complete");
    if may_continue(text) {
        assert_eq!(parse(&format!("{text}\nelse {{ }}")).1, [], "an `else` may follow");
    }
}

fn render(error: &Diagnostic, text: &str) {
    let shown = error.render("f.goal", text, false);
    assert!(shown.contains("f.goal:") && shown.contains('^') && !shown.ends_with('\n'), "{shown}");
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    if error.span.start.is_multiple_of(8) {
        assert!(error.render("f.goal", text, true).contains("\x1b["));
    }
}
