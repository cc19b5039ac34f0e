//! The command line's grammar.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, Subcommand};
use orbi_peer::{PeerFlags, seconds};

/// Each is a process, and has a window.
const MAX_PEERS: i64 = 32;

/// A shared 3D world that people program while they stand in it. With no command, runs the demo.
#[derive(Parser)]
#[command(name = "orbi", version, args_conflicts_with_subcommands = true)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: SeatFlags,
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
        flags: SeatFlags,
    },
    /// Join the world with an empty kingdom
    Join {
        #[command(flatten)]
        flags: SeatFlags,
    },
    /// Hold many peers in one process, for others to control
    Workspace {
        /// A kingdom for each of the first peers
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// How many peers, which are called NAME-1, NAME-2 and so on [default: one for each kingdom]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
        peers: Option<u8>,
        /// Who may control them: a peer's id, or anybody
        #[arg(long, value_name = "ID", value_parser = controller)]
        allow: Vec<String>,
        #[command(flatten)]
        flags: PeerFlags,
    },
    /// Join the world, and bring live outside data into it
    Gateway {
        #[command(subcommand)]
        kind: Gateway,
    },
    /// Present a recording, with a timeline; others can join it
    Replay {
        /// What --record has written
        file: PathBuf,
        /// Wait at its start
        #[arg(long)]
        paused: bool,
        #[command(flatten)]
        flags: SeatFlags,
    },
    /// Write terrain and geometry as glTF or OBJ, or a recording's tables as CSV
    Export {
        /// A kingdom or a recording
        source: PathBuf,
        /// A .glb, .gltf, .obj or .csv file
        #[arg(value_name = "FILE")]
        out: PathBuf,
        /// The moment to write [default: a kingdom's first second, or a recording's end]
        #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
        time: Option<Duration>,
        /// The table to write as CSV [default: attendance]
        #[arg(long, value_name = "NAME", value_parser = orbi_record::TABLES, conflicts_with = "time")]
        table: Option<String>,
    },
    /// Be screens of a wall or a CAVE, and show what a peer with --wall sees
    Screen {
        /// The wall's layout
        layout: PathBuf,
        /// Those of its screens that are on this machine [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        #[command(flatten)]
        flags: ScreenFlags,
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

#[derive(Subcommand)]
pub(crate) enum Gateway {
    /// Other simulations, by IEEE 1278.1 versions 6 and 7
    Dis {
        #[command(flatten)]
        dis: orbi_gateway::DisFlags,
        #[command(flatten)]
        flags: SeatFlags,
    },
    /// A GPS receiver, by NMEA 0183
    Nmea {
        #[command(flatten)]
        gps: orbi_gateway::GpsFlags,
        #[command(flatten)]
        flags: SeatFlags,
    },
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

/// Of a peer with a person at it.
#[derive(Args)]
pub(crate) struct SeatFlags {
    #[command(flatten)]
    pub(crate) peer: PeerFlags,
    /// Open no window
    #[arg(long)]
    pub(crate) headless: bool,
    /// Make no sound
    #[arg(long)]
    pub(crate) mute: bool,
    /// Write your view to this file on leaving, with or without a window
    #[arg(long, value_name = "FILE.png", value_parser = PathBufValueParser::new().try_map(png))]
    pub(crate) screenshot: Option<PathBuf>,
    /// Draw at this quality, whatever the frame rate: coarse, plain, brisk, fair, rich or fine
    #[arg(long, value_name = "NAME")]
    pub(crate) quality: Option<orbi_display::Quality>,
    /// Show each line's value, and leave when standard input ends
    #[arg(long, hide = true)]
    pub(crate) guest: bool,
    /// Show your view on the screens of this layout too, until you leave
    #[arg(long, value_name = "LAYOUT")]
    pub(crate) wall: Vec<PathBuf>,
    /// Take Open Sound Control over UDP at this address, such as 127.0.0.1:9000
    #[arg(long, value_name = "IP:PORT")]
    pub(crate) osc: Option<SocketAddr>,
}

impl SeatFlags {
    /// The flags that another process needs to be on this one's network, and to draw as it does.
    pub(crate) fn network_and_picture(&self) -> impl Iterator<Item = String> {
        self.peer.network().chain(self.quality.map(|quality| format!("--quality={quality}")))
    }
}

#[derive(Args)]
pub(crate) struct ScreenFlags {
    /// Be found by synchronizing peers on the local network, not only on this machine
    #[arg(long)]
    pub(crate) lan: bool,
    /// Like --lan, but through one adapter
    #[arg(long, value_name = "ADAPTER")]
    pub(crate) interface: Option<String>,
    /// Follow only peers that have this key
    #[arg(long, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// End after this long
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    pub(crate) lifetime: Option<Duration>,
    /// End when standard input does
    #[arg(long, hide = true)]
    pub(crate) guest: bool,
}

fn controller(text: &str) -> Result<String, &'static str> {
    let is_id = text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    (is_id || text == "anybody")
        .then(|| text.to_lowercase())
        .ok_or("expected `anybody`, or the 64 digits that `me.id` gives")
}

fn png(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_png = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"));
    is_png.then_some(path).ok_or("a screenshot is a PNG, so its name must end in .png")
}

fn ticks(text: &str) -> Result<u64, &'static str> {
    text.parse().or(Err("expected a whole number, 0 or more"))
}
