//! What a program costs, by the operating system's count. A live peer's is read from Linux's `/proc`.

use std::fs;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use wait4::Wait4;

use crate::support::{ORBI, Peer, World};

#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_mib: f64,
}

/// Runs `command` to its end. A run that does not print `expected` has measured nothing, and panics.
pub(crate) fn of(command: &mut Command, expected: &str) -> Usage {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child =
        child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}; scripts/bench installs it"));
    let printed = io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let ended = child.wait4().unwrap();
    assert!(
        ended.status.success() && printed.trim() == expected,
        "{command:?} printed {printed:?}, not {expected:?}"
    );
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Usage { cpu_seconds, peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20) }
}

pub(crate) fn exec(path: &Path) -> Command {
    let mut command = Command::new(ORBI);
    command.arg("exec").arg(path);
    command
}

/// The least of a few runs of `orbi exec` on `source`.
pub(crate) fn of_source(source: &str, expected: &str) -> Usage {
    const RUNS: usize = 4;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("subject.goal");
    fs::write(&path, source).unwrap();
    let runs = (0..RUNS).map(|_| of(&mut exec(&path), expected));
    runs.min_by(|a, b| a.cpu_seconds.total_cmp(&b.cpu_seconds)).unwrap()
}

/// From the scheduler's own count: the ticks of `stat` miss short bursts.
pub(crate) fn cpu_time(peer: &Peer) -> Duration {
    threads_time(peer, "")
}

pub(crate) fn kernel_time(peer: &Peer) -> Duration {
    threads_time(peer, "kernel")
}

/// Of the threads whose names begin so.
fn threads_time(peer: &Peer, name: &str) -> Duration {
    let threads =
        fs::read_dir(format!("/proc/{}/task", peer.process.0.id())).unwrap().map(|it| it.unwrap().path());
    let read = |thread: &Path, file| fs::read_to_string(thread.join(file)).unwrap();
    let named = threads.filter(|it| read(it, "comm").starts_with(name));
    named.map(|it| Duration::from_nanos(first_number(&read(&it, "schedstat")))).sum()
}

pub(crate) fn resident_mb(peer: &Peer) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", peer.process.0.id())).unwrap();
    (first_number(status.split_once("VmRSS:").unwrap().1) * 1024) as f64 / 1e6
}

/// The save of the peer `name`, without the log of its last few seconds.
pub(crate) fn save_mb(world: &World, name: &str) -> f64 {
    fs::metadata(world.save_of(name)).unwrap().len() as f64 / 1e6
}

pub(crate) fn first_number(text: &str) -> u64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
