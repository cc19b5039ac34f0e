//! `orbi`: the command line, and the wiring between the kernel and its modules.

mod check;
mod cli;
mod export;
mod format;
mod guests;
mod kingdoms;
mod osc;
mod screens;
mod seat;
mod signals;
mod testing;
mod travel;
mod workspace;

use std::alloc::System;
use std::io::{self, Write};
use std::path::Path;
use std::process::{self, ExitCode};

use orbi_assets::Depot;
use orbi_gateway::{Dis, Gps};
use orbi_meter::Metered;
use orbi_peer::{Failure, Kingdom, Replay, join, spawn_kernel};
use orbi_record::Reel;
use orbi_term::Streams;

use crate::cli::{Cli, Command, Gateway};
use crate::seat::Role;

/// It tells the kernel how much memory each kingdom holds.
#[global_allocator]
static ALLOCATOR: Metered<System> = Metered(System);

fn main() -> ExitCode {
    ExitCode::from(status(dispatch(Cli::read(), orbi_term::wants_color())))
}

fn status(outcome: Result<(), Failure>) -> u8 {
    outcome.inspect_err(Failure::report).is_err().into()
}

fn dispatch(command: Command, color: bool) -> Result<(), Failure> {
    match command {
        Command::Run { paths, peers, flags } if paths.is_empty() => {
            seat::run(Role::Author(vec![kingdoms::demo()], peers), &flags, color)
        }
        Command::Run { paths, peers, flags } => {
            let load = move || paths.iter().map(|path| kingdoms::load(path, color)).collect();
            seat::run(Role::Author(join(spawn_kernel(load)?)?, peers), &flags, color)
        }
        Command::Join { flags } => seat::run(Role::Author(Vec::new(), 1), &flags, color),
        Command::Gateway { kind: Gateway::Dis { dis, flags } } => {
            seat::run(Role::Dis(Dis::open(&dis).map_err(Failure::new)?), &flags, color)
        }
        Command::Gateway { kind: Gateway::Nmea { gps, flags } } => {
            seat::run(Role::Gps(Gps::open(&gps).map_err(Failure::new)?), &flags, color)
        }
        Command::Replay { file, paused, flags } => {
            let (reel, speed) = (Reel::open(&file).map_err(Failure::new)?, if paused { 0.0 } else { 1.0 });
            seat::run(Role::Presenter(Replay { reel, seconds: 0.0, speed }), &flags, color)
        }
        Command::Export { source, out, time, table } => {
            export::run(&source, &out, time, table.as_deref(), color)
        }
        Command::Workspace { paths, peers, allow, flags } => {
            let load = move || paths.iter().map(|path| kingdoms::load(path, color)).collect();
            workspace::run(join(spawn_kernel(load)?)?, peers, &allow, &flags, color)
        }
        Command::Screen { layout, names, flags } => screens::run(&layout, &names, &flags),
        Command::Exec { path, ticks } => join(spawn_kernel(move || exec(&path, ticks, color))?),
        Command::New { path } => new(&path),
        Command::Check { paths, json } => join(spawn_kernel(move || check::run(&paths, json, color))?),
        Command::Fmt { paths, check } => join(spawn_kernel(move || format::run(&paths, check, color))?),
        Command::Test { paths, flags } => join(spawn_kernel(move || testing::run(&paths, &flags, color))?),
        Command::Key { file } => orbi_peer::make_world_key(&file),
        Command::Lsp { .. } => join(spawn_kernel(|| orbi_lsp::serve().map_err(Failure::new))?),
        Command::Completions { shell } => {
            io::stdout().write_all(&Cli::completions(shell)).or_else(Failure::of_output)
        }
    }
}

fn new(path: &Path) -> Result<(), Failure> {
    let shown = path.to_string_lossy();
    orbi_tools::create(path)
        .map_err(|why| Failure::new(format!("cannot make a kingdom in {shown}: {why}")))?;
    let shown = orbi_term::printable(&shown);
    let word = if shown.contains(char::is_whitespace) { format!("\"{shown}\"") } else { shown.to_string() };
    let next = format!(
        "made {shown}\n  orbi run {word}     opens it, and follows each save of its main.goal\n  orbi test {word}    runs its test"
    );
    writeln!(io::stdout(), "{next}").or_else(Failure::of_output)
}

fn exec(path: &Path, ticks: Option<u64>, color: bool) -> Result<(), Failure> {
    let stop = |error: io::Error| process::exit(status(Failure::of_output(error)).into());
    let Kingdom { source, site, .. } = kingdoms::load(path, color)?;
    let mut depot = Depot::new(site.into_iter().collect(), None);
    let succeeded = orbi_kernel::exec(
        source,
        orbi_kernel::Exec { ticks, color, sliver: None },
        &mut Streams::new(stop),
        &mut depot,
    );
    if succeeded { Ok(()) } else { Err(Failure::default()) }
}
