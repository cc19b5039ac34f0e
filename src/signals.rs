//! Turns signals into an orderly end.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use orbi_term::Remote;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

/// An orderly end takes under 2 s. Long after that, something such as a graphics driver has hung.
const PATIENCE: Duration = Duration::from_secs(10);

/// A write past `ulimit -f` then fails as on a full disk, where it would have ended the process.
pub(crate) fn survive_file_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

/// Call it before the terminal's mode changes: from here on, signals wait for [`obey`].
pub(crate) fn catch() -> io::Result<Signals> {
    // Without a terminal, hanging up is left to `nohup` and its like.
    let hang_up = io::stdin().is_terminal().then_some(SIGHUP);
    Signals::new([SIGINT, SIGTERM].into_iter().chain(hang_up))
}

pub(crate) fn obey(mut signals: Signals, terminal: Remote) -> io::Result<()> {
    thread::Builder::new().name("signals".into()).spawn(move || {
        signals.forever().find(|&signal| signal != SIGINT || !terminal.interrupt());
        terminal.quit();
        thread::sleep(PATIENCE);
        terminal.restore_terminal();
        process::exit(1)
    })?;
    Ok(())
}
