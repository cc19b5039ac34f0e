//! A peer's terminal: its threads, and its side of the kernel's mailbox.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;

use orbi_proc::{Input, Mailbox, Outlet, Term};

use crate::editor::{Completions, Editor};
use crate::link::{Link, Relay};
use crate::screen::Screen;
use crate::streams::{Stream, printable};
use crate::{plain, tty};

/// How long the last output may take, should nobody be reading it.
const LAST_OUTPUT: Duration = Duration::from_millis(400);

/// Room for a wanted answer beside late ones.
const COMPLETION_ANSWERS: usize = 8;

/// Dropping it gives the terminal back as it was found.
pub struct Console {
    remote: Remote,
    outcome: Receiver<io::Result<()>>,
}

impl Console {
    /// Nothing is read before the kernel is ready. A guest is typed at through a pipe, and ends when that does.
    pub fn start(
        mailbox: Mailbox<dyn Term>,
        history: PathBuf,
        relay: Relay,
        is_guest: bool,
    ) -> io::Result<Self> {
        let screen = Arc::new(Screen::new());
        let remote = Remote {
            outlet: mailbox.outlet(),
            screen,
            interruptible: Arc::default(),
            mid_row: Arc::default(),
        };
        let (ready, readiness) = sync_channel(1);
        let (answer, answers) = sync_channel(COMPLETION_ANSWERS);
        let (report, outcome) = sync_channel(1);

        let Remote { outlet, screen, interruptible, .. } = remote.clone();
        let interactive = io::stdin().is_terminal();
        let link = Link { outlet, screen, interruptible, ready: readiness, interactive, relay, is_guest };
        thread::Builder::new().name("term-input".into()).spawn(move || read(&link, answers, &history))?;

        let mut writer = Writer { remote: remote.clone(), ready, answer, outcome: Ok(()) };
        thread::Builder::new().name("term".into()).spawn(move || {
            while mailbox.serve(&mut writer) {}
            writer.remote.screen.close();
            report.send(writer.outcome)
        })?;
        Ok(Self { remote, outcome })
    }

    pub fn remote(&self) -> Remote {
        self.remote.clone()
    }

    /// Once the kernel has ended, waits a bounded time for its last output. The error is standard output's.
    pub fn finish(self) -> io::Result<()> {
        self.outcome.recv_timeout(LAST_OUTPUT).unwrap_or(Ok(()))
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.remote.restore_terminal();
    }
}

/// What other threads may do to the terminal.
#[derive(Clone)]
pub struct Remote {
    outlet: Outlet,
    screen: Arc<Screen>,
    interruptible: Arc<AtomicBool>,
    /// The terminal has echoed `^C`, and the next output needs a row of its own.
    mid_row: Arc<AtomicBool>,
}

impl Remote {
    /// Stops the line that a person is waiting for. False if there is none.
    pub fn interrupt(&self) -> bool {
        let running = self.interruptible.load(Ordering::Acquire);
        if running {
            self.mid_row.store(true, Ordering::Release);
            self.outlet.send(Input::Interrupt);
        }
        running
    }

    pub fn quit(&self) {
        self.outlet.send(Input::Quit);
    }

    /// Writes a line of another process's, clear of the prompt. It waits while the terminal does.
    pub fn echo(&self, line: &str, is_output: bool) {
        let _ = self.screen.write_line(if is_output { Stream::Out } else { Stream::Err }, &printable(line));
    }

    /// For a process that is about to end, whatever its threads are blocked in.
    pub fn restore_terminal(&self) {
        self.screen.reclaim();
    }
}

fn read(link: &Link, answers: Receiver<Completions>, history: &Path) {
    if link.ready.recv().is_err() {
        return;
    }
    if link.interactive {
        tty::wait_for_foreground();
        if let Ok(editor) = Editor::open(link, answers) {
            return editor.run(link, history);
        }
    }
    if let Err(error) = plain::run(link) {
        link.say(&format!("error: cannot read standard input: {error}"));
    }
    if link.is_guest {
        link.quit();
    }
}

struct Writer {
    remote: Remote,
    ready: SyncSender<()>,
    answer: SyncSender<Completions>,
    outcome: io::Result<()>,
}

impl Writer {
    fn finish_row(&self) {
        if self.remote.mid_row.swap(false, Ordering::Acquire) {
            let _ = self.remote.screen.write_line(Stream::Err, "");
        }
    }

    fn write(&mut self, stream: Stream, text: &str) {
        self.finish_row();
        if let Err(error) = self.remote.screen.write_line(stream, text)
            && self.outcome.is_ok()
        {
            self.outcome = Err(error);
            self.remote.quit();
        }
    }
}

impl Term for Writer {
    fn print(&mut self, line: &str) {
        self.write(Stream::Out, &printable(line));
    }

    fn value(&mut self, text: &str) {
        self.notice(text);
    }

    fn notice(&mut self, text: &str) {
        self.write(Stream::Err, &printable(text));
    }

    fn error(&mut self, rendered: &str) {
        self.write(Stream::Err, rendered.trim_end_matches('\n'));
    }

    fn ready(&mut self) {
        self.finish_row();
        // Refused only when the input has ended.
        let _ = self.ready.try_send(());
    }

    fn completions(&mut self, ticket: u64, start: usize, words: Vec<String>) {
        let _ = self.answer.try_send(Completions { ticket, start, words });
    }
}
