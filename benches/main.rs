//! `cargo bench` measures the real binary, and prints each figure beside its target.
//! `cargo bench -- NAME...` measures only the subjects whose names hold a NAME.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

mod broadcast;
mod footprint;
mod frames;
mod samples;
mod table;
mod terminal;

use std::env;
use std::process::ExitCode;

use crate::table::Table;

type Subject = (&'static str, fn(&Table));

const SUBJECTS: [Subject; 5] = [
    ("broadcast", broadcast::measure),
    ("terminal", terminal::measure),
    ("frames", frames::measure),
    ("start", footprint::measure_start),
    ("idle", footprint::measure_idle),
];

fn main() -> ExitCode {
    // Cargo passes flags of its own.
    let filters: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let subjects: Vec<_> = SUBJECTS.into_iter().filter(|(name, _)| is_wanted(name)).collect();
    if subjects.is_empty() {
        eprintln!("no such subject; there are: {}", SUBJECTS.map(|(name, _)| name).join(", "));
        return ExitCode::FAILURE;
    }
    table::print_head();
    for (subject, measure) in subjects {
        measure(&Table { subject });
    }
    ExitCode::SUCCESS
}
