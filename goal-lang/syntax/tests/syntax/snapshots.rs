//! In a snapshot, blank lines part the cases. A case is its source, then lines that start with `>>`:
//! its tree, and each error with its place, the text it points at, and its hint.
//! To add a case, write its source and update the snapshots.

use crate::outline;
use expect_test::expect_file;
use goal_syntax::{line_of, parse};
use std::fmt::Write;

pub(crate) const RULES: &str = include_str!("rules.txt");
pub(crate) const MESSAGES: &str = include_str!("messages.txt");
pub(crate) const RECOVERY: &str = include_str!("recovery.txt");

pub(crate) fn sources(snapshot: &str) -> Vec<String> {
    let source =
        |case: &str| case.lines().filter(|line| !line.starts_with(">>")).collect::<Vec<_>>().join("\n");
    snapshot.split("\n\n").map(source).collect()
}

fn results(snapshot: &str, should_fail: bool) -> String {
    let show = |source: &String| {
        let (module, errors) = parse(source);
        let mut shown = format!("{source}\n>> {}\n", outline::statements(&module.body));
        for error in &errors {
            let culprit = &source[error.span.start as usize..error.span.end as usize];
            writeln!(
                shown,
                ">> line {} at <{culprit}>: {}",
                line_of(source, error.span.start),
                error.message
            )
            .unwrap();
            if let Some(hint) = &error.hint {
                writeln!(shown, ">>   {hint}").unwrap();
            }
        }
        assert_eq!(!errors.is_empty(), should_fail, "{shown}");
        shown
    };
    sources(snapshot).iter().map(show).collect::<Vec<_>>().join("\n")
}

#[test]
fn rules() {
    expect_file!["rules.txt"].assert_eq(&results(RULES, false));
}

#[test]
fn messages() {
    expect_file!["messages.txt"].assert_eq(&results(MESSAGES, true));
}

#[test]
fn recovery() {
    expect_file!["recovery.txt"].assert_eq(&results(RECOVERY, true));
}

#[test]
fn one_slip_is_one_error() {
    for source in sources(MESSAGES) {
        let errors = parse(&source).1;
        assert_eq!(errors.len(), 1, "{source}\n{errors:#?}");
    }
}
