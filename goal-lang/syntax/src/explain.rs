//! Says in an author's words why the grammar refused a statement.

use crate::ast::Span;
use crate::diagnostic::quoted;
use crate::token::{Kind, Token};
use crate::{Diagnostic, hints};

pub(crate) struct Failure {
    /// The index of the token that was refused; the statement's length if it ended too soon.
    pub(crate) at: usize,
    /// The terminals that could have stood there, each in double quotes.
    pub(crate) expected: Vec<String>,
}

impl Failure {
    pub(crate) fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|name| name.trim_matches('"') == terminal)
    }
}

/// A refused statement, cut at the token that was refused.
pub(crate) struct Refusal<'a> {
    pub(crate) source: &'a str,
    pub(crate) statement: &'a [Token],
    pub(crate) in_member: bool,
    pub(crate) failure: &'a Failure,
    pub(crate) before: &'a [Token],
    /// Of kind `End` if the statement ended too soon.
    pub(crate) found: Token,
}

impl Refusal<'_> {
    /// The kind of the token `back` places before the refused one.
    pub(crate) fn behind(&self, back: usize) -> Kind {
        self.before.len().checked_sub(back).map_or(Kind::End, |at| self.before[at].kind)
    }
}

pub(crate) fn explain(
    source: &str,
    statement: &[Token],
    in_member: bool,
    failure: &Failure,
    terminator: Token,
) -> Diagnostic {
    let before = &statement[..failure.at];
    let end = before.last().map_or(0, |last| last.span.end);
    let found = statement.get(failure.at).copied().unwrap_or(Token::missing(Kind::End, end));
    let refusal = Refusal { source, statement, in_member, failure, before, found };
    if let Some(diagnostic) = hints::foreign_statement(&refusal) {
        return diagnostic;
    }
    let (what, span) = match found.kind {
        Kind::End => match terminator.kind {
            Kind::Newline | Kind::End => ("the end of the line".to_owned(), found.span),
            _ => (quoted(terminator.text(source)), terminator.span),
        },
        Kind::Text | Kind::TextStart => ("a string".to_owned(), found.span),
        Kind::Block | Kind::Members => ("`{`".to_owned(), first_byte(found)),
        Kind::TextMiddle | Kind::TextEnd => ("`}`".to_owned(), first_byte(found)),
        _ => (quoted(found.text(source)), found.span),
    };
    let message = format!("expected {}, found {what}", expectation(&refusal));
    Diagnostic { message, span, hint: hints::hint(&refusal) }
}

fn first_byte(token: Token) -> Span {
    Span { start: token.span.start, end: token.span.start + 1 }
}

fn expectation(refusal: &Refusal) -> String {
    let expects = |terminal| refusal.failure.expects(terminal);
    let Some(last) = refusal.before.last() else {
        return if refusal.in_member { "a member" } else { "a statement" }.to_owned();
    };
    let after = quoted(last.text(refusal.source));
    if expects("number") {
        return match last.kind {
            Kind::TextStart | Kind::TextMiddle => "a value after `{`".to_owned(),
            _ => format!("a value after {after}"),
        };
    }
    match last.kind {
        Kind::Dot => return "a slot's name after `.`".to_owned(),
        Kind::Send => return "a method's name after `<-`".to_owned(),
        Kind::Import => return "a file's name in plain quotes after `import`".to_owned(),
        _ => {}
    }
    // Whatever could go on with a whole value is left out: there is always much, and it is seldom meant.
    let whole_value = expects("and");
    let may_assign = expects("+=");
    let wanted: Vec<&str> = [
        ("name", "a name", true),
        ("=", "`=`", !whole_value && !may_assign),
        ("(", "`(`", !whole_value && last.kind != Kind::Prefix),
        (",", "`,`", true),
        (":", "`:`", !(whole_value && expects(","))),
        (")", "`)`", true),
        ("]", "`]`", true),
        ("text end", "`}`", true),
        ("<-", "`<-`", !whole_value),
        ("block", "`{`", true),
        ("members", "`{`", true),
        ("if", "`if`", true),
        ("in", "`in`", true),
        ("catch", "`catch`", true),
        ("slot", "`slot`", true),
        ("method", "`method`", true),
        ("on", "`on`", true),
        ("end", "the end of the line", true),
    ]
    .into_iter()
    .filter_map(|(terminal, words, shown)| (shown && expects(terminal)).then_some(words))
    .collect();
    match wanted.split_last() {
        None => "something else".to_owned(),
        Some((only, [])) => (*only).to_owned(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}
