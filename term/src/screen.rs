//! Output that steps around the line being typed.
//!
//! While the editor has the terminal, text for it gathers here, and a painter thread hands it to the
//! editor in batches. The editor takes text only while it waits for a key, so the thread that serves the
//! kernel must never call it: that thread would then hang behind the line that it is meant to answer.

use std::io::{self, IsTerminal, Write};
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rustyline::ExternalPrinter;

use crate::streams::Stream;
use crate::tty::{LEAVE_PROMPT, Mode};

/// How long text gathers before the typed line is redrawn under it.
const BATCH_TIME: Duration = Duration::from_millis(10);

/// Gathered bytes at which writers wait, which in turn slows the scripts that print.
const BATCH_BYTES: usize = 16 << 10;

#[derive(Default)]
struct State {
    /// The terminal's own mode, for as long as the editor has changed it.
    editing: Option<Mode>,
    gathered: String,
    unbounded: bool,
    closed: bool,
}

/// The lock is never held over a write, so that the terminal can be restored while one is blocked.
pub(crate) struct Screen {
    state: Mutex<State>,
    changed: Condvar,
    /// Keeps direct writes in order.
    pen: Mutex<()>,
    out_is_terminal: bool,
    err_is_terminal: bool,
}

impl Screen {
    pub(crate) fn new() -> Self {
        Self {
            state: Mutex::default(),
            changed: Condvar::new(),
            pen: Mutex::default(),
            out_is_terminal: io::stdout().is_terminal(),
            err_is_terminal: io::stderr().is_terminal(),
        }
    }

    pub(crate) fn write_line(&self, stream: Stream, text: &str) -> io::Result<()> {
        let is_terminal = if stream == Stream::Out { self.out_is_terminal } else { self.err_is_terminal };
        if !is_terminal {
            return stream.write_line(text);
        }
        drop(self.wait_while(|state| state.gathered.len() >= BATCH_BYTES && !state.unbounded));
        let _pen = lock(&self.pen);
        let mut state = lock(&self.state);
        if state.editing.is_none() {
            drop(state);
            return stream.write_line(text);
        }
        state.gathered.extend([text, "\n"]);
        self.changed.notify_all();
        Ok(())
    }

    /// Gives the terminal to `edit`. `None` once the screen is closed.
    pub(crate) fn lend<T>(&self, edit: impl FnOnce() -> T) -> Option<T> {
        {
            let _pen = lock(&self.pen);
            let mut state = lock(&self.state);
            if state.closed {
                return None;
            }
            state.editing = Mode::current();
        }
        let edited = edit();
        let _pen = lock(&self.pen);
        lock(&self.state).editing = None;
        self.write_gathered("");
        Some(edited)
    }

    /// Lets output gather without limit during `ask`, in which the editor waits a bounded time for an answer
    /// that is queued behind that output.
    pub(crate) fn unbounded<T>(&self, ask: impl FnOnce() -> T) -> T {
        lock(&self.state).unbounded = true;
        self.changed.notify_all();
        let answer = ask();
        lock(&self.state).unbounded = false;
        answer
    }

    /// The painter thread's whole job.
    pub(crate) fn paint(&self, mut printer: impl ExternalPrinter) {
        loop {
            drop(self.wait_while(|state| state.gathered.is_empty()));
            thread::sleep(BATCH_TIME);
            let mut state = lock(&self.state);
            if state.closed {
                return;
            }
            if state.editing.is_some() && !state.gathered.is_empty() {
                let batch = mem::take(&mut state.gathered);
                drop(state);
                self.changed.notify_all();
                // A terminal that has gone ends the editor too, and that ends the peer.
                let _ = printer.print(batch);
            }
        }
    }

    /// Restores the terminal's mode for good, without writing. True if the editor had the terminal.
    pub(crate) fn reclaim(&self) -> bool {
        let mut state = lock(&self.state);
        state.closed = true;
        state.editing.take().inspect(Mode::restore).is_some()
    }

    /// Restores the terminal and writes what has gathered.
    pub(crate) fn close(&self) {
        let _pen = lock(&self.pen);
        let had_prompt = self.reclaim();
        self.write_gathered(if had_prompt { LEAVE_PROMPT } else { "" });
    }

    fn write_gathered(&self, prefix: &str) {
        let gathered = mem::take(&mut lock(&self.state).gathered);
        self.changed.notify_all();
        let text = [prefix, &gathered].concat();
        if self.err_is_terminal {
            let _ = io::stderr().write_all(text.as_bytes());
        } else if self.out_is_terminal {
            let _ = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
        }
    }

    fn wait_while(&self, holds: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        self.changed.wait_while(lock(&self.state), holds).unwrap_or_else(PoisonError::into_inner)
    }
}

/// The terminal must be restored after a panic too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
