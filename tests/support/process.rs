//! A child process that cannot outlive its test.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};

use super::eventually;

pub(crate) struct Process(pub(crate) Child);

impl Process {
    #[track_caller]
    pub(crate) fn spawn(command: &mut Command) -> Self {
        match command.spawn() {
            Ok(child) => Self(child),
            Err(error) => panic!("cannot start {command:?}: {error}; scripts/test installs what is needed"),
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// The exit status, or `None` after death by a signal.
    #[track_caller]
    pub(crate) fn wait(&mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap().ok_or("the process did not end".into())).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Ended {
    #[track_caller]
    pub(crate) fn succeeded(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    /// Checks for this status, and for one message that holds all of `words`.
    #[track_caller]
    pub(crate) fn refused(&self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.out.as_str()), (Some(status), ""), "{self:#?}");
        assert_eq!(self.err.lines().filter(|line| line.starts_with("error")).count(), 1, "{}", self.err);
        assert!(words.iter().all(|word| self.err.contains(word)), "expected {words:?} in: {}", self.err);
    }
}

/// Runs `command` to its end, with no input.
#[track_caller]
pub(crate) fn finish(command: &mut Command) -> Ended {
    let mut process =
        Process::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let collect = |stream: Box<dyn Read + Send>| thread::spawn(|| io::read_to_string(stream).unwrap());
    let out = collect(Box::new(process.0.stdout.take().unwrap()));
    let err = collect(Box::new(process.0.stderr.take().unwrap()));
    Ended { status: process.wait(), out: out.join().unwrap(), err: err.join().unwrap() }
}
