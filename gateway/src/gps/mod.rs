//! A GPS receiver's NMEA 0183, from a log, a serial device or TCP.

mod sentences;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use clap::Args;
use orbi_proc::Outlet;

use self::sentences::Sentences;
use crate::OriginFlag;
use crate::earth::Fix;
use crate::feed::{Feed, Sighting};

/// A sentence has 82 bytes at most. A longer line is cut, and so skipped.
const LONGEST_LINE: u64 = 1024;

/// Seconds. A log's longer pauses are shortened to this.
const LONGEST_PAUSE: f64 = 1.0;

const RETRY: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Args, Clone)]
pub struct GpsFlags {
    /// A log, or a serial device such as /dev/ttyUSB0
    #[arg(required_unless_present = "tcp", conflicts_with = "tcp")]
    file: Option<PathBuf>,
    /// Read from this server instead, and dial it again whenever it goes
    #[arg(long, value_name = "HOST:PORT")]
    tcp: Option<String>,
    /// The serial device's speed [default: as it is set]
    #[arg(long, value_name = "N")]
    baud: Option<u32>,
    /// Play a log this many times as fast as it was made; `inf` reads it at once
    #[arg(long, value_name = "X", default_value = "1", value_parser = speed)]
    speed: f64,
    /// What the proxy is called [default: the file's name, or gps]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    origin: OriginFlag,
}

fn speed(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&it| it >= 0.01).ok_or("expected a number from 0.01 up, or inf")
}

pub struct Gps {
    flags: GpsFlags,
    /// With whether it is a log, which is played at its own pace.
    file: Option<(File, bool)>,
}

struct Track {
    feed: Feed,
    label: String,
    /// Of a log.
    speed: Option<f64>,
    last: Option<f64>,
}

impl Gps {
    pub fn open(flags: &GpsFlags) -> Result<Self, String> {
        let open = |path: &PathBuf| {
            open(path, flags.baud).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
        };
        if let Some(address) = &flags.tcp {
            address.to_socket_addrs().map_err(|cause| format!("cannot dial {address}: {cause}"))?;
        }
        Ok(Self { file: flags.file.as_ref().map(open).transpose()?, flags: flags.clone() })
    }

    /// Until its file ends, or the process.
    pub fn serve(self, kernel: Outlet) {
        let Self { flags, file } = self;
        let stem =
            flags.file.as_deref().and_then(Path::file_stem).map(|it| it.to_string_lossy().into_owned());
        let mut track = Track {
            feed: Feed::new(kernel, flags.origin.origin),
            label: flags.label.or(stem).unwrap_or("gps".into()),
            speed: file.as_ref().is_some_and(|it| it.1).then_some(flags.speed),
            last: None,
        };
        if let Some((file, _)) = file {
            let end = track
                .follow(file)
                .map_or_else(|cause| format!("has failed ({cause})"), |()| "has ended".into());
            let rest = if track.last.is_some() { "its proxy stays" } else { "it gave no fix" };
            track.feed.notice(format!("{} {end}; {rest}", flags.file.unwrap_or_default().display()));
        } else if let Some(address) = flags.tcp {
            track.dial(&address);
        }
    }
}

#[cfg(unix)]
fn open(path: &Path, baud: Option<u32>) -> io::Result<(File, bool)> {
    use rustix::fs::{Mode, OFlags};
    use rustix::termios::{ControlModes, OptionalActions, tcgetattr, tcsetattr};
    // A serial line may wait for a carrier, and a pipe for a writer.
    let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
    let is_device = std::os::unix::fs::FileTypeExt::is_char_device(&path.metadata()?.file_type());
    let file = File::from(rustix::fs::open(
        path,
        if is_device { flags | OFlags::NONBLOCK } else { flags },
        Mode::empty(),
    )?);
    if let Ok(mut line) = tcgetattr(&file) {
        line.make_raw();
        line.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
        baud.map(|baud| line.set_speed(baud)).transpose()?;
        tcsetattr(&file, OptionalActions::Now, &line)?;
    }
    rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    described(file)
}

#[cfg(not(unix))]
fn open(path: &Path, baud: Option<u32>) -> io::Result<(File, bool)> {
    baud.map_or(Ok(()), |_| Err(io::Error::other("set its speed with `mode`, and not with --baud")))?;
    described(File::open(path)?)
}

fn described(file: File) -> io::Result<(File, bool)> {
    match file.metadata() {
        Ok(it) if it.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        about => Ok((file, about.is_ok_and(|it| it.is_file()))),
    }
}

impl Track {
    fn dial(&mut self, address: &str) {
        let mut has_complained = false;
        loop {
            let outcome = TcpStream::connect(address).and_then(|stream| {
                has_complained = false;
                stream.set_read_timeout(Some(SILENCE))?;
                self.follow(stream)
            });
            if !std::mem::replace(&mut has_complained, true) {
                let why = outcome.map_or_else(|cause| cause.to_string(), |()| "it has hung up".into());
                self.feed.notice(format!("no GPS from {address}: {why}; dialling again"));
            }
            thread::sleep(RETRY);
        }
    }

    fn follow(&mut self, source: impl Read) -> io::Result<()> {
        let (mut source, mut sentences, mut line) =
            (BufReader::new(source), Sentences::default(), Vec::new());
        while source.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            match sentences.read(&std::mem::take(&mut line)) {
                Ok(fixes) => fixes.into_iter().for_each(|it| self.sight(it)),
                Err(why) => self.feed.skip(why),
            }
            self.feed.post_counts(false);
        }
        sentences.end().into_iter().for_each(|it| self.sight(it));
        self.feed.post_counts(true);
        Ok(())
    }

    fn sight(&mut self, (fix, seconds): (Fix, f64)) {
        let pause = self.last.replace(seconds).map_or(0.0, |last| (seconds - last).clamp(0.0, LONGEST_PAUSE));
        let glide = pause / self.speed.unwrap_or(1.0);
        self.speed.inspect(|_| thread::sleep(Duration::from_secs_f64(glide)));
        self.feed.count("fixes");
        let (id, label) = (self.label.clone(), &self.label);
        let sighting =
            self.feed.sighting(Sighting { id, label, fix, seconds, glide, motion: None, kind: None });
        self.feed.call("_sight", vec![sighting]);
    }
}
