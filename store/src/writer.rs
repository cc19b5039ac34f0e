//! Serves the kernel's mailbox, and keeps what could not be written until it can be.

use std::thread;
use std::time::{Duration, Instant};

use orbi_proc::{Input, Key, Mailbox, Outlet, Store};

use crate::error::{Doing, Error};
use crate::{Changes, Save};

/// Soon enough to keep the promise of a second again, and seldom enough to leave a failing disk in peace.
const RETRY: Duration = Duration::from_secs(1);

/// Serves `mailbox` on this thread until the kernel has ended and its last changes are written.
///
/// # Errors
/// If they could not be. Any earlier failure is a notice.
pub fn serve(save: Save, mailbox: Mailbox<dyn Store>) -> Result<(), Error> {
    let this = thread::current();
    mailbox.on_post(move || this.unpark());
    let mut writer = Writer { save, unsaved: Changes::new(), retry_at: None, outlet: mailbox.outlet() };
    loop {
        while mailbox.try_serve(&mut writer) {}
        if mailbox.is_finished() {
            return writer.finish();
        }
        match writer.retry_at.map(|at| at.saturating_duration_since(Instant::now())) {
            None => thread::park(),
            Some(Duration::ZERO) => writer.flush(),
            Some(wait) => thread::park_timeout(wait),
        }
    }
}

struct Writer {
    save: Save,
    /// At most one change for each record that is in the file or in the world.
    unsaved: Changes,
    /// Set from a failure until the next success.
    retry_at: Option<Instant>,
    outlet: Outlet,
}

impl Store for Writer {
    fn write(&mut self, changes: Vec<(Key, Option<Vec<u8>>)>) {
        for (key, bytes) in changes {
            match bytes {
                None if !self.save.holds(&key) => self.unsaved.remove(&key),
                _ => self.unsaved.insert(key, bytes),
            };
        }
        if self.retry_at.is_none_or(|at| at <= Instant::now()) && !self.unsaved.is_empty() {
            self.flush();
        }
    }
}

impl Writer {
    fn flush(&mut self) {
        let had_failed = self.retry_at.take().is_some();
        match self.save.write(&self.unsaved) {
            Ok(()) => {
                self.unsaved.clear();
                if had_failed {
                    self.say(format!(
                        "saving to {} works again; nothing is missing",
                        self.save.file().display()
                    ));
                }
            }
            Err(error) => {
                self.retry_at = Some(Instant::now() + RETRY);
                if !had_failed {
                    self.say(format!("{error}. The world goes on, and is saved as soon as it can be."));
                }
            }
        }
    }

    fn say(&self, notice: String) {
        self.outlet.send(Input::Notice(notice));
    }

    fn finish(mut self) -> Result<(), Error> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        self.save.write(&self.unsaved).map_err(|error| Error { doing: Doing::Finish, ..error })
    }
}
