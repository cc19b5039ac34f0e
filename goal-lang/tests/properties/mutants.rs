//! The language suite's scripts with words swapped: none may panic, or notice where it is preempted.
//! `GOAL_MUTANTS` sets how many are tried.
#![allow(clippy::disallowed_methods, reason = "the test reads scripts; the language reads nothing")]

use std::path::Path;
use std::{env, fs, panic};

use fastrand::Rng;
use goal_lang::{Value, Vm};

const FUEL: i64 = 20_000;

const ODDITIES: &[&str] =
    &["nil", "[]", "[:]", "\"é\"", "(0 / 0)", "1e99", "-1", "0.5", "self", "len", "fn() { }", "[[1]]"];

fn scripts() -> Vec<String> {
    let entries =
        |folder: &Path| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let topics = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/language"));
    let mut paths: Vec<_> = topics.flat_map(|topic| entries(&topic)).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "goal"));
    paths.sort();
    let code = |line: &str| format!("{}\n", line.split('#').next().unwrap_or_default());
    paths.iter().map(|path| fs::read_to_string(path).unwrap().lines().map(code).collect()).collect()
}

/// Runs of letters and digits, and each other character alone.
fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let end = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8());
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}

fn mutant(rng: &mut Rng, scripts: &[String]) -> String {
    let mut own = words(&scripts[rng.usize(..scripts.len())]);
    let other = words(&scripts[rng.usize(..scripts.len())]);
    let is_name = |word: &str| word.starts_with(char::is_alphanumeric);
    for _ in 0..rng.u8(1..3) {
        // Like for like, mostly, so that many still compile.
        let mut names = || rng.choice((0..own.len()).filter(|&at| is_name(own[at])).collect::<Vec<_>>());
        let (Some(at), Some(from)) = (names(), names()) else { break };
        match rng.u8(..8) {
            0..3 => own[at] = own[from],
            3..6 => own[at] = ODDITIES[rng.usize(..ODDITIES.len())],
            6 => drop(own.splice(at..at, other[rng.usize(..other.len())..].iter().copied().take(12))),
            _ => drop(own.remove(rng.usize(..own.len()))),
        }
    }
    own.concat()
}

#[test]
fn no_program_panics_or_notices_preemption() {
    let (scripts, mut vm, mut compiled) = (scripts(), Vm::new(), 0);
    vm.define("", "print(...)", "", |_| Ok(Value::NIL));
    let count = env::var("GOAL_MUTANTS").map_or(4_000, |count| count.parse().unwrap());
    for seed in 0..count {
        let program = mutant(&mut Rng::with_seed(seed), &scripts);
        let ends = panic::catch_unwind(panic::AssertUnwindSafe(|| {
            [FUEL, 1].map(|slice| {
                let outcome = crate::run(&mut vm, &program, slice, FUEL);
                (outcome.result.map_err(|error| error.render(false)), outcome.fuel)
            })
        }));
        let [whole, sliced] = ends.unwrap_or_else(|_| panic!("seed {seed}:\n{program}"));
        compiled += u64::from(whole.1 > 0);
        if whole.1.max(sliced.1) < FUEL {
            assert_eq!(whole.0, sliced.0, "seed {seed}:\n{program}");
        }
    }
    assert!(compiled > count / 20, "only {compiled} mutants compiled");
}
