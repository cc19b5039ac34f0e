use expect_test::expect;
use goal_syntax::ast::Span;
use goal_syntax::{Diagnostic, line_of, parse};

fn at(start: u32, end: u32) -> Diagnostic {
    Diagnostic::new("wrong", Span { start, end })
}

#[test]
fn an_error_shows_its_place_line_and_hint() {
    let text = "let a = 1\n\tif 速度 && a { }\n";
    expect![[r#"
        error: Goal has no `&&`
         --> main.goal:2:8
          |
        2 |     if 速度 && a { }
          |             ^^
          |
          = hint: write `and`"#]]
    .assert_eq(&parse(text).1[0].render("main.goal", text, false));
}

#[test]
fn any_span_is_shown() {
    let text = "é = 1\n\nlast\n";
    let spans = [(1, 1), (3, 11), (6, 6), (7, 7), (13, 13), (99, 200), (9, 2)];
    let mut shown = spans.map(|(start, end)| at(start, end).render("f", text, false)).join("\n");
    shown += &format!("\n{}", at(0, 0).render("f", "", false));
    expect![[r#"
        error: wrong
         --> f:1:1
          |
        1 | é = 1
          | ^
        error: wrong
         --> f:1:3
          |
        1 | é = 1
          |   ^^^
        error: wrong
         --> f:1:6
          |
        1 | é = 1
          |      ^
        error: wrong
         --> f:2:1
          |
        2 |
          | ^
        error: wrong
         --> f:3:5
          |
        3 | last
          |     ^
        error: wrong
         --> f:3:5
          |
        3 | last
          |     ^
        error: wrong
         --> f:3:2
          |
        3 | last
          |  ^
        error: wrong
         --> f:1:1
          |
        1 |
          | ^"#]]
    .assert_eq(&shown);
}

#[test]
fn a_long_line_is_cut_around_the_caret() {
    let text = format!("{}culprit{}", "a ".repeat(1_000_000), " b".repeat(1_000_000));
    let shown = at(2_000_000, 2_000_007).render("f", &text, false);
    assert!(shown.contains("f:1:2000001") && shown.len() < 600, "{shown}");
    assert!(at(2_000_000, 2_000_007).render("f", &text, true).contains("f:1:2000001"));
    let column = |needle| shown.lines().find_map(|line| line.find(needle)).unwrap();
    assert_eq!(column("culprit"), column("^^^^^^^"));
}

#[test]
fn a_strangers_text_cannot_steer_the_terminal() {
    let nasty = "a\x1b[2J\r\x07\u{9b}\u{202e}\nerror: forged";
    let error = Diagnostic::new(nasty.repeat(100_000), Span { start: 0, end: 4 }).with_hint(nasty);
    let shown = error.render(nasty, nasty, false);
    assert!(!shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{shown:?}");
    assert!(!shown.contains("\nerror: forged") && shown.len() < 6000, "{shown}");
}

#[test]
fn colour_is_a_choice() {
    assert!(at(0, 1).render("f", "a", true).contains('\x1b'));
    assert!(!at(0, 1).render("f", "a", false).contains('\x1b'));
}

#[test]
fn lines_count_from_one() {
    assert_eq!([0, 2, 3, 99].map(|offset| line_of("é\nb\n", offset)), [1, 1, 2, 3]);
}
