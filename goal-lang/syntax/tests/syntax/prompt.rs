use goal_syntax::{is_complete, may_continue};

#[test]
fn text_that_more_lines_could_finish_is_incomplete() {
    #[rustfmt::skip]
    let unfinished = [
        "f(", "f(1,", "[1,\n2", "[\"a\":", "if a {", "if a {\nprint(1)\n", "class A {\n  slot a =", "f(fn() {",
        "1 +", "a and # why", "a ++", "let a =", "a +=\n", "a <-", "for k,", "if a { } else", "if a { }\nelse\n",
        "try { }", "try { }\n", "fn f() {\n  try { }", "class A implements b,", "(a.", "f(fn(x)", "after (1 +",
    ];
    for text in unfinished {
        assert!(!is_complete(text), "{text:?}");
    }
}

#[test]
fn whole_text_and_text_with_a_definite_error_are_complete() {
    #[rustfmt::skip]
    let complete = [
        "", "# (", "1", "\"(\"", "if a { }", "a.and", "try { } catch { }", "object a : Thing",
        "let", "let a", "if a", "a.", "not", ")", "(]", "\"abc", "f(\"{", "1 + * (", "f(1 2", "x++", "x--", "1 +;",
        "if a {\n  let = 1", "if a {\n  let\n", "if a { 1 + }", "try { };", "try { }\na", "a && (", "let = ", "1,",
    ];
    for text in complete {
        assert!(is_complete(text), "{text:?}");
    }
}

#[test]
fn an_if_with_no_else_may_continue() {
    for text in ["if a { }", "b; if a { } else if c { } # note;\n"] {
        assert!(may_continue(text), "{text:?}");
    }
    for text in
        ["", "a", "if a {", "if a { } else { }", "if a { };", "if a { }; b", "if a = 1 { }", "while a { }"]
    {
        assert!(!may_continue(text), "{text:?}");
    }
}
