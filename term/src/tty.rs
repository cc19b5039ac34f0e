//! The terminal device's mode: this crate's only platform code.

use std::io;
use std::thread::sleep;
use std::time::Duration;

use rustix::process::getpgrp;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};

/// Ends bracketed paste and wipes the prompt.
pub(crate) const LEAVE_PROMPT: &str = "\x1b[?2004l\r\x1b[J";

/// Standard input's mode from before the editor changed it.
pub(crate) struct Mode(Termios);

impl Mode {
    pub(crate) fn current() -> Option<Self> {
        tcgetattr(io::stdin()).ok().map(Self)
    }

    /// Takes the terminal back from an editor that is blocked reading it. Never waits for output to drain.
    pub(crate) fn restore(&self) {
        // An editor that is just starting would undo the work, so it gets a moment to finish starting.
        for _ in 0..20 {
            if Self::current().is_none_or(|now| !now.0.local_modes.contains(LocalModes::ICANON)) {
                break;
            }
            sleep(Duration::from_millis(5));
        }
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}

/// A background job that touched its terminal would be stopped, and its share of the world with it.
pub(crate) fn wait_for_foreground() {
    while tcgetpgrp(io::stdin()).is_ok_and(|group| group != getpgrp()) {
        sleep(Duration::from_millis(200));
    }
}
