//! The command line's grammar.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand};
use orbi_kernel::KINGDOM_MEMORY;
use orbi_wan::Address;

/// Longer names would not fit a label or a line of `:peers`.
pub(crate) const MAX_NAME_BYTES: usize = 64;

/// Each is a process, and has a window.
const MAX_PEERS: i64 = 32;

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
        cli.command.unwrap_or(Command::Run { paths: Vec::new(), peers: 1, flags: cli.flags })
    }

    pub(crate) fn completions(shell: clap_complete::Shell) -> Vec<u8> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::command(), "orbi", &mut script);
        script
    }

    /// A better error, if a kingdom stands where a command should.
    fn suggest_run(error: &clap::Error) -> Option<clap::Error> {
        let word =
            error.get(ContextKind::InvalidSubcommand).or(error.get(ContextKind::InvalidArg))?.to_string();
        let is_unexpected = matches!(
            error.kind(),
            ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict
        );
        let is_kingdom = word.ends_with(".goal") || Path::new(&word).join(orbi_assets::MAIN).is_file();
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
        /// Try it with N peers in all: yours, and guests that end with it
        #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u8).range(1..=MAX_PEERS))]
        #[arg(conflicts_with = "safe")]
        peers: u8,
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
    /// Make a small kingdom with a test
    New {
        /// Its folder, whose name it takes
        #[arg(value_name = "NAME")]
        path: PathBuf,
    },
    /// Report the errors and sharing traps in kingdoms, or describe models, images and sounds
    Check {
        /// A .goal file, a folder with a main.goal, or a model, image or sound
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        /// Write one JSON object to standard output, and nothing else
        #[arg(long)]
        json: bool,
    },
    /// Rewrite Goal files in the one style
    Fmt {
        /// A file, a folder to search for .goal files, or - for standard input
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        /// Change nothing; list the files that would change, and fail if there are any
        #[arg(long)]
        check: bool,
    },
    /// Run a kingdom's tests, with simulated peers and time
    Test {
        /// A .test.goal file, a kingdom, or a folder to search
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        flags: TestFlags,
    },
    /// Make the key of a private world, for --key
    Key {
        /// A file that does not exist yet
        file: PathBuf,
    },
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Lsp {
        /// Changes nothing; some editors give it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print a shell's completions for orbi
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct TestFlags {
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    /// Decides all chance, and which packets are lost
    #[arg(long, value_name = "N", default_value = "1")]
    pub(crate) seed: u64,
    /// Fail a test that takes longer than this in simulated time
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds, allow_negative_numbers = true)]
    pub(crate) timeout: Duration,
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
    /// Make the world private: meet only those who have this key, and encrypt everything
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// Take links from other sites here, over TCP or, after tls/, TLS; with --lan, for your whole network
    #[arg(long, value_name = "HOST:PORT")]
    pub(crate) listen: Vec<Address>,
    /// Keep a link to a peer that listens there, or to a Zenoh router
    #[arg(long, value_name = "HOST:PORT")]
    pub(crate) connect: Vec<Address>,
    /// The most memory that another's kingdom may take here, in MiB
    #[arg(long, value_name = "MIB", default_value_t = (KINGDOM_MEMORY >> 20) as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(8..=1 << 20))]
    pub(crate) memory: u32,
    /// Delay each packet that this peer and its guests send, as in 200ms or 0.2s
    #[arg(long, value_name = "TIME", value_parser = lag, allow_hyphen_values = true)]
    pub(crate) lag: Option<Duration>,
    /// Lose this share of those packets, as in 10%
    #[arg(long, value_name = "SHARE", value_parser = share, allow_hyphen_values = true)]
    pub(crate) loss: Option<f64>,
    /// Show each line's value, and leave when standard input ends
    #[arg(long, hide = true)]
    pub(crate) guest: bool,
}

impl PeerFlags {
    pub(crate) fn has_links(&self) -> bool {
        !self.listen.is_empty() || !self.connect.is_empty()
    }

    /// What another process on this machine dials to reach the same sites. On a LAN this peer is its bridge.
    pub(crate) fn ways_out(&self) -> impl Iterator<Item = Address> {
        let own = self.listen.first().map(Address::from_here);
        let ways = own.map_or_else(|| self.connect.clone(), |own| vec![own]);
        ways.into_iter().filter(|_| !self.lan && self.interface.is_none())
    }

    /// The flags that another process needs to be on this one's network, and to draw as it does.
    pub(crate) fn network_and_picture(&self) -> impl Iterator<Item = String> {
        let flags = [
            self.lan.then(|| "--lan".into()),
            self.interface.as_ref().map(|interface| format!("--interface={interface}")),
            Some(format!("--memory={}", self.memory)),
            self.lag.map(|lag| format!("--lag={}s", lag.as_secs_f64())),
            self.loss.map(|loss| format!("--loss={loss}")),
            self.quality.map(|quality| format!("--quality={quality:?}").to_lowercase()),
        ];
        flags.into_iter().flatten()
    }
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

fn lag(text: &str) -> Result<Duration, &'static str> {
    let (number, unit) =
        text.strip_suffix("ms").map(|it| (it, 1000)).or(text.strip_suffix('s').map(|it| (it, 1))).unzip();
    let lag = number.and_then(|it| seconds(it.trim()).ok()).zip(unit).map(|(lag, unit)| lag / unit);
    let lag = lag.or((text == "0").then_some(Duration::ZERO)).filter(|&lag| lag <= Duration::from_secs(10));
    lag.ok_or("expected a time of up to 10 s with its unit, as in 200ms or 0.2s")
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |it| (it, 100.0));
    let share =
        number.trim().parse().ok().map(|number: f64| number / whole).filter(|it| (0.0..=1.0).contains(it));
    share.ok_or("expected a share, as in 10% or 0.1")
}

fn ticks(text: &str) -> Result<u64, &'static str> {
    text.parse().or(Err("expected a whole number, 0 or more"))
}
