//! Bytes, names and spans.

use crate::outline;
use goal_syntax::ast::{ExprKind, Span, StmtKind};
use goal_syntax::{DecodeError, KEYWORDS, decode, is_name, is_name_char, parse, suggest};

fn tree(text: &str) -> String {
    let (module, errors) = parse(text);
    assert_eq!(errors, []);
    outline::statements(&module.body)
}

#[test]
fn a_script_is_the_same_however_it_was_saved() {
    let clean = "print(\"é😀\")\nb\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let saved: [Vec<u8>; 5] = [
        clean.into(),
        clean.replace('\n', "\r").into(),
        windows.clone().into(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for bytes in saved {
        assert_eq!(decode(&bytes).as_deref(), Ok(clean));
    }
    assert_eq!(decode(b"").as_deref(), Ok(""));
}

#[test]
fn bytes_that_are_not_text_are_refused_with_their_place() {
    assert_eq!(
        decode(b"a\r\ncaf\xe9").unwrap_err().to_string(),
        "line 2, column 4: the byte 0xE9 is not UTF-8 (in Latin-1 it is `é`); save the file as UTF-8"
    );
    assert_eq!(decode(b"\x7fELF\0\xff"), Err(DecodeError::NotText { line: 1, column: 5 }));
    assert_eq!(decode(b"a\0b\0"), Err(DecodeError::NotText { line: 1, column: 2 }));
    assert_eq!(decode(b"\xff\xfea\0b"), Err(DecodeError::BrokenUtf16 { line: 1, column: 2 }));
    assert_eq!(decode(b"\xff\xfe\x00\xd8a\0"), Err(DecodeError::BrokenUtf16 { line: 1, column: 1 }));
}

#[test]
fn odd_spaces_are_spaces() {
    assert_eq!(tree("\u{feff}let\u{a0}a\t=\u{202f}1\r\n\r\nb # note\r\n"), "LET a = 1; b");
}

#[test]
fn an_invisible_character_is_named() {
    assert_eq!(parse("a\u{200b} = 1").1[0].message, "unexpected invisible character U+200B");
}

#[test]
fn names_and_strings_are_composed_and_escapes_are_not() {
    assert_eq!(tree("cafe\u{301}"), "caf\u{e9}");
    let StmtKind::Expr(string) = parse("\"e\u{301} e\\u{301}\"").0.body.remove(0).kind else { panic!() };
    assert_eq!(string.kind, ExprKind::Text("\u{e9} e\u{301}".to_owned()));
}

#[test]
fn spans_and_comments_point_at_their_text() {
    let text = "# one\nlet é = (a + b) * f(\"#\") # two\r\n";
    let at = |span: Span| &text[span.start as usize..span.end as usize];
    let module = parse(text).0;
    assert_eq!(module.comments.iter().copied().map(at).collect::<Vec<_>>(), ["# one", "# two"]);
    assert_eq!(at(module.body[0].span), "let é = (a + b) * f(\"#\")");
    let StmtKind::Let { name, value } = &module.body[0].kind else { panic!() };
    let ExprKind::Binary(_, left, right) = &value.kind else { panic!() };
    assert_eq!(
        [name.span, value.span, left.span, right.span].map(at),
        ["é", "(a + b) * f(\"#\")", "a + b", "f(\"#\")"]
    );
}

#[test]
fn is_name_agrees_with_the_parser() {
    let others = ["a", "_", "set-position", "速度", "n-1", "a-", "-a", "1a", "", "a b", "a.b"];
    for word in KEYWORDS.iter().chain(&others) {
        assert_eq!(is_name(word), parse(&format!("let {word} = 1; print({word})")).1.is_empty(), "{word}");
    }
    assert!("a_-9é\u{301}".chars().all(is_name_char) && !" .(\"<".chars().any(is_name_char));
}

#[test]
fn suggestions_are_near_and_do_not_depend_on_order() {
    assert_eq!(suggest("brightnes", ["bright", "brightness"]), Some("brightness"));
    assert_eq!(suggest("pirnt", ["print", "pi"]), Some("print"));
    assert_eq!(suggest("Set_Position", ["set-position"]), Some("set-position"));
    assert_eq!(suggest("cat", ["cut", "car"]), suggest("cat", ["car", "cut"]));
    assert_eq!(suggest("x", ["y", "x"]), None);
    assert_eq!(suggest("anvil", ["feather"]), None);
}
