//! The reading thread's conversation with the kernel: one line at a time.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use orbi_proc::{Input, Outlet};

use crate::command::{self, Action};
use crate::screen::Screen;
use crate::streams::{Stream, printable};

/// Gives a line to the guest of that name, or says why not.
pub type Relay = Box<dyn Fn(&str, &str) -> Result<(), String> + Send>;

pub(crate) struct Link {
    pub(crate) outlet: Outlet,
    pub(crate) screen: Arc<Screen>,
    /// One message for each `Term::ready`. It disconnects when the kernel ends.
    pub(crate) ready: Receiver<()>,
    /// True while a line that a person typed is running.
    pub(crate) interruptible: Arc<AtomicBool>,
    pub(crate) interactive: bool,
    pub(crate) relay: Relay,
    pub(crate) is_guest: bool,
}

impl Link {
    /// Carries out a statement or a command, and waits for its end. Breaks when the peer is ending.
    pub(crate) fn enter(&self, text: String) -> ControlFlow<()> {
        match command::interpret(text) {
            Action::Run(text) => self.run(text, self.interactive || self.is_guest),
            Action::Ask(text) => self.run(text, false),
            Action::Say(text) => {
                self.say(&text);
                ControlFlow::Continue(())
            }
            Action::Relay(guest, line) => {
                (self.relay)(&guest, &line).unwrap_or_else(|why| self.say(&why));
                ControlFlow::Continue(())
            }
            Action::Quit => {
                self.quit();
                ControlFlow::Break(())
            }
        }
    }

    pub(crate) fn say(&self, text: &str) {
        let _ = self.screen.write_line(Stream::Err, &printable(text));
    }

    pub(crate) fn quit(&self) {
        self.outlet.send(Input::Quit);
    }

    fn run(&self, text: String, echo: bool) -> ControlFlow<()> {
        self.interruptible.store(self.interactive, Ordering::Release);
        self.outlet.send(Input::Line { text, echo });
        let ended = self.ready.recv();
        self.interruptible.store(false, Ordering::Release);
        if ended.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
