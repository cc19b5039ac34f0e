//! `orbi`: the command line, and the wiring between the kernel and its modules.

mod check;
mod cli;
mod failure;
mod identity;
mod kingdoms;
mod offline;
mod peer;
mod profile;
mod register;
mod signals;
mod threads;
mod travel;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

use orbi_term::Streams;

use crate::cli::{Cli, Command};
use crate::failure::Failure;
use crate::threads::{join, spawn_kernel};

fn main() -> ExitCode {
    ExitCode::from(status(dispatch(Cli::read(), orbi_term::wants_color())))
}

fn status(outcome: Result<(), Failure>) -> u8 {
    outcome.inspect_err(Failure::report).is_err().into()
}

fn dispatch(command: Command, color: bool) -> Result<(), Failure> {
    match command {
        Command::Run { paths, flags } if paths.is_empty() => {
            peer::run(vec![(kingdoms::demo(), PathBuf::new())], &flags, color)
        }
        Command::Run { paths, flags } => {
            let load =
                move || paths.into_iter().map(|path| Ok((kingdoms::load(&path, color)?, path))).collect();
            peer::run(join(spawn_kernel(load)?)?, &flags, color)
        }
        Command::Join { flags } => peer::run(Vec::new(), &flags, color),
        Command::Exec { path, ticks } => join(spawn_kernel(move || exec(&path, ticks, color))?),
        Command::Check { paths } => join(spawn_kernel(move || check::run(&paths, color))?),
    }
}

fn exec(path: &Path, ticks: Option<u64>, color: bool) -> Result<(), Failure> {
    let stop = |error: io::Error| process::exit(status(Failure::of_output(error)).into());
    let source = kingdoms::load(path, color)?;
    let mut depot = kingdoms::depot([(&source, path)], None);
    let succeeded = orbi_kernel::exec(
        source,
        orbi_kernel::Exec { ticks, color, sliver: None },
        &mut Streams::new(stop),
        &mut depot,
    );
    if succeeded { Ok(()) } else { Err(Failure::default()) }
}
