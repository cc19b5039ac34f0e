//! The command line's grammar.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand};

/// Longer names would not fit a label or a line of `:peers`.
pub(crate) const MAX_NAME_BYTES: usize = 64;

/// A shared 3D world that people program while they stand in it. With no command, runs the demo.
#[derive(Parser)]
#[command(name = "orbi", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: PeerFlags,
}

impl Cli {
    /// Ends the process if the arguments are wrong, or ask for help.
    pub(crate) fn read() -> Command {
        let cli = Self::try_parse().unwrap_or_else(|error| Self::suggest_run(&error).unwrap_or(error).exit());
        cli.command.unwrap_or(Command::Run { paths: Vec::new(), flags: cli.flags })
    }

    /// A better error, if a kingdom stands where a command should.
    fn suggest_run(error: &clap::Error) -> Option<clap::Error> {
        let word =
            error.get(ContextKind::InvalidSubcommand).or(error.get(ContextKind::InvalidArg))?.to_string();
        let is_unexpected = matches!(
            error.kind(),
            ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict
        );
        let is_kingdom = word.ends_with(".goal") || Path::new(&word).join(crate::kingdoms::MAIN).is_file();
        let has_command =
            std::env::args_os().nth(1).is_some_and(|first| Self::command().find_subcommand(first).is_some());
        (is_unexpected && is_kingdom && !has_command).then(|| {
            let word = orbi_term::printable(&word);
            let message = format!("{word} is not a command; did you mean `orbi run {word}`?");
            Self::command().error(ErrorKind::InvalidSubcommand, message)
        })
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Publish kingdoms and join the world
    Run {
        /// A .goal file, or a folder with a main.goal [default: the demo]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        flags: PeerFlags,
    },
    /// Join the world with an empty kingdom
    Join {
        #[command(flatten)]
        flags: PeerFlags,
    },
    /// Run one kingdom alone, in virtual time, with no network or window
    Exec {
        /// A .goal file, or a folder with a main.goal
        #[arg(value_name = "FILE")]
        path: PathBuf,
        /// End after N ticks of 1/60 s [default: when no task is left]
        #[arg(long, value_name = "N", value_parser = ticks, allow_negative_numbers = true)]
        ticks: Option<u64>,
    },
    /// Report the errors in kingdoms without running them, or describe models, images and sounds
    Check {
        /// A .goal file, a folder with a main.goal, or a model, image or sound
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct PeerFlags {
    /// The world to join; worlds of different names do not mix
    #[arg(long, value_name = "NAME", default_value = "orbi", value_parser = name)]
    pub(crate) world: String,
    /// What others call you [default: your login name]
    #[arg(long, value_name = "PEER", value_parser = name)]
    pub(crate) name: Option<String>,
    /// Where your identity, saves and history are kept [default: the platform's data folder]
    #[arg(long, value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
    /// Set this world's save aside, and start without it
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Open the save with scripts off and no network, to repair it
    #[arg(long)]
    pub(crate) safe: bool,
    /// Where your kingdom lies, in metres [default: the nearest free plot]
    #[arg(long, value_name = "X,Z", value_parser = place, allow_hyphen_values = true)]
    pub(crate) at: Option<[f64; 2]>,
    /// Open no window
    #[arg(long)]
    pub(crate) headless: bool,
    /// Make no sound
    #[arg(long)]
    pub(crate) mute: bool,
    /// Leave after this long
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub(crate) lifetime: Option<Duration>,
    /// Write your view to this file on leaving, with or without a window
    #[arg(long, value_name = "FILE.png", value_parser = PathBufValueParser::new().try_map(png))]
    pub(crate) screenshot: Option<PathBuf>,
    /// Draw at this quality, whatever the frame rate: coarse, plain, brisk, fair, rich or fine
    #[arg(long, value_name = "NAME")]
    pub(crate) quality: Option<orbi_display::Quality>,
    /// Meet peers on the local network, not only on this machine
    #[arg(long)]
    pub(crate) lan: bool,
    /// Like --lan, but through one adapter, given by its name or address
    #[arg(long, value_name = "ADAPTER")]
    pub(crate) interface: Option<String>,
}

pub(crate) fn name(text: &str) -> Result<String, String> {
    if text.trim().is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(format!("expected 1 to {MAX_NAME_BYTES} bytes of text on one line"));
    }
    Ok(text.into())
}

fn place(text: &str) -> Result<[f64; 2], &'static str> {
    let metres = |part: &str| part.trim().parse().ok().filter(|number: &f64| number.is_finite());
    let place = text.split_once(',').and_then(|(x, z)| Some([metres(x)?, metres(z)?]));
    place.ok_or("expected two numbers, as in -5,3")
}

fn png(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    is_png.then_some(path).ok_or("a screenshot is a PNG, so its name must end in .png")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("expected a number of seconds, 0 or more")
}

fn ticks(text: &str) -> Result<u64, &'static str> {
    text.parse().or(Err("expected a whole number, 0 or more"))
}
