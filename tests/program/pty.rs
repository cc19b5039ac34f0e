//! A peer on a real pseudo-terminal, and the screen that a person would see.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use pty_process::Size;
use pty_process::blocking::{self, Pty};
use rustix::termios::{LocalModes, tcgetattr};

use crate::support::{Process, eventually};

const ROWS: u16 = 40;
const COLUMNS: u16 = 100;

pub(crate) struct Terminal {
    pub(crate) process: Process,
    pty: Arc<Pty>,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    pub(crate) fn start(command: &Command) -> Self {
        Self::start_with(command, None)
    }

    /// With `out`, standard output goes there and not to the terminal.
    pub(crate) fn start_with(command: &Command, out: Option<Stdio>) -> Self {
        let (pty, pts) = blocking::open().unwrap();
        pty.resize(Size::new(ROWS, COLUMNS)).unwrap();
        let mut child = blocking::Command::new(command.get_program()).args(command.get_args());
        child = child.current_dir(command.get_current_dir().unwrap()).env("TERM", "xterm");
        for (key, value) in command.get_envs() {
            child = match value {
                Some(value) => child.env(key, value),
                None => child.env_remove(key),
            };
        }
        if let Some(out) = out {
            child = child.stdout(out);
        }
        let process = Process(child.spawn(pts).unwrap());

        let emulator = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
        let (pty, emulator) = (Arc::new(pty), Arc::new(Mutex::new(emulator)));
        let (source, sink) = (pty.clone(), emulator.clone());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = (&*source).read(&mut buffer) {
                sink.lock().unwrap().process(&buffer[..length]);
            }
        });
        Self { process, pty, emulator }
    }

    pub(crate) fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Types at an empty prompt, once there is one.
    #[track_caller]
    pub(crate) fn begin(&self, keys: &str) {
        self.edits("");
        self.press(keys);
    }

    /// Waits to see the line before it presses Enter, so that the next empty prompt is a new one.
    #[track_caller]
    pub(crate) fn enter(&self, line: &str) {
        self.begin(line);
        self.edits(line);
        self.press("\r");
    }

    /// Waits until the cursor's row is the prompt with exactly this text.
    #[track_caller]
    pub(crate) fn edits(&self, text: &str) {
        let wanted = format!("goal> {text}");
        self.until(&format!("the cursor at {wanted:?}"), |screen| {
            let row = screen.rows(0, COLUMNS).nth(screen.cursor_position().0.into());
            row.is_some_and(|row| row.trim_end() == wanted.trim_end())
        });
    }

    /// Waits for a row that holds this and nothing else.
    #[track_caller]
    pub(crate) fn shows(&self, wanted: &str) {
        self.until(&format!("a row {wanted:?}"), |screen| {
            screen.rows(0, COLUMNS).any(|row| row.trim_end() == wanted)
        });
    }

    #[track_caller]
    pub(crate) fn mentions(&self, words: &str) {
        self.until(words, |screen| screen.contents().contains(words));
    }

    #[track_caller]
    pub(crate) fn until(&self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) {
        eventually(|| {
            let screen = self.screen();
            holds(&screen).then_some(()).ok_or_else(|| format!("expected {what} on:\n{}", screen.contents()))
        });
    }

    pub(crate) fn screen(&self) -> vt100::Screen {
        self.emulator.lock().unwrap().screen().clone()
    }

    /// Whether the terminal is in the mode that a shell hands it over in.
    pub(crate) fn is_cooked(&self) -> bool {
        let modes = tcgetattr(&*self.pty).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
    }
}
