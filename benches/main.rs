//! `cargo bench` measures the real binary, and prints each figure beside its target.
//! `cargo bench -- NAME...` measures only the subjects whose names hold a NAME. `soak` runs only when it is named.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/program/hosts.rs"]
mod hosts;

mod arrival;
mod bodies;
mod boxes;
mod broadcast;
mod crowd;
mod editing;
mod failover;
mod fanout;
mod footprint;
mod frames;
mod join;
mod kingdoms;
mod links;
mod lua;
mod meter;
mod olive;
mod replication;
mod rules;
mod samples;
mod saving;
mod scale;
mod sends;
mod soak;
mod table;
mod terminal;
mod usage;
mod view;

use std::env;
use std::process::ExitCode;

use crate::table::Table;

type Subject = (&'static str, fn(&Table));

/// Those that read a child's peak memory come first: Linux counts its parent's into it.
const SUBJECTS: &[Subject] = &[
    ("tasks", scale::measure_tasks),
    ("behaviours", scale::measure_behaviours),
    ("compiler", scale::measure_compiler),
    ("broadcast", broadcast::measure),
    ("terminal", terminal::measure),
    ("frames", frames::measure),
    ("boxes", boxes::measure),
    ("arrival", arrival::measure),
    ("bodies", bodies::measure),
    ("editing", editing::measure),
    ("start", footprint::measure_start),
    ("idle", footprint::measure_idle),
    ("lua", lua::measure),
    ("collector", scale::measure_collector),
    ("rules", rules::measure),
    ("sends", sends::measure),
    ("key", links::measure_key),
    ("links", links::measure_rate),
    ("sites", links::measure_traffic),
    ("crowd", crowd::measure),
    ("remote", crowd::measure_edits),
    ("checksums", olive::measure_checksums),
    ("hosts", olive::measure_hosts),
    ("pdus", olive::measure_pdus),
    ("recording", olive::measure_recording),
    ("seek", olive::measure_seek),
    ("fanout", fanout::measure),
    ("replication", replication::measure),
    ("join", join::measure),
    ("failover", failover::measure),
    ("view", view::measure),
    ("saving", saving::measure),
    ("soak", soak::measure),
];

fn main() -> ExitCode {
    // Cargo passes flags of its own.
    let filters: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| match name {
        "soak" => filters.iter().any(|filter| filter == name),
        _ => filters.is_empty() || filters.iter().any(|filter| name.contains(filter)),
    };
    let subjects: Vec<_> = SUBJECTS.iter().copied().filter(|(name, _)| is_wanted(name)).collect();
    if subjects.is_empty() {
        eprintln!(
            "no such subject; there are: {}",
            SUBJECTS.iter().map(|it| it.0).collect::<Vec<_>>().join(", ")
        );
        return ExitCode::FAILURE;
    }
    table::print_head();
    for (subject, measure) in subjects {
        measure(&Table { subject });
    }
    ExitCode::SUCCESS
}
