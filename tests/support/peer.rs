//! A running peer, spoken to through pipes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Instant;

use super::{PATIENCE, Process, eventually};

#[derive(Default)]
struct Heard {
    lines: Vec<(Instant, String)>,
    ended: bool,
}

/// All that a stream has said so far, and when.
#[derive(Clone, Default)]
pub(crate) struct Transcript(Arc<(Mutex<Heard>, Condvar)>);

impl Transcript {
    fn of(stream: impl Read + Send + 'static) -> Self {
        let transcript = Self::default();
        let shared = transcript.0.clone();
        thread::spawn(move || {
            let (heard, changed) = &*shared;
            for line in BufReader::new(stream).lines().map_while(Result::ok) {
                let now = Instant::now();
                heard.lock().unwrap().lines.push((now, line));
                changed.notify_all();
            }
            heard.lock().unwrap().ended = true;
            changed.notify_all();
        });
        transcript
    }

    pub(crate) fn len(&self) -> usize {
        self.0.0.lock().unwrap().lines.len()
    }

    pub(crate) fn since(&self, start: usize) -> Vec<String> {
        self.0.0.lock().unwrap().lines[start..].iter().map(|(_, line)| line.clone()).collect()
    }

    #[allow(dead_code, reason = "the benchmark uses it")]
    pub(crate) fn timed(&self) -> Vec<(Instant, String)> {
        self.0.0.lock().unwrap().lines.clone()
    }

    pub(crate) fn before(&self, when: Instant) -> Vec<String> {
        let heard = self.0.0.lock().unwrap();
        heard.lines.iter().take_while(|(at, _)| *at < when).map(|(_, line)| line.clone()).collect()
    }

    pub(crate) fn count(&self, wanted: &str) -> usize {
        self.since(0).iter().filter(|line| *line == wanted).count()
    }

    /// Waits for a wanted line from number `start` on, and says when it came.
    fn find(&self, start: usize, wanted: impl Fn(&str) -> bool) -> Option<Instant> {
        let find = |heard: &Heard| Some(heard.lines[start..].iter().find(|(_, line)| wanted(line))?.0);
        let (heard, changed) = &*self.0;
        let lacking = |heard: &mut Heard| !heard.ended && find(heard).is_none();
        find(&changed.wait_timeout_while(heard.lock().unwrap(), PATIENCE, lacking).unwrap().0)
    }
}

pub(crate) struct Peer {
    pub(crate) process: Process,
    pub(crate) out: Transcript,
    pub(crate) err: Transcript,
}

impl Peer {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut process =
            Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
        let out = Transcript::of(process.0.stdout.take().unwrap());
        let err = Transcript::of(process.0.stderr.take().unwrap());
        Self { process, out, err }
    }

    #[track_caller]
    pub(crate) fn feed(&self, bytes: &[u8]) {
        let written = self.process.0.stdin.as_ref().unwrap().write_all(bytes);
        assert!(written.is_ok(), "the peer has ended: {}", self.complaints());
    }

    #[track_caller]
    pub(crate) fn enter(&self, line: &str) {
        self.feed(format!("{line}\n").as_bytes());
    }

    pub(crate) fn end_input(&mut self) {
        self.process.0.stdin = None;
    }

    /// Waits for `wanted` as a line of standard output from number `start` on, and says when it came.
    #[track_caller]
    pub(crate) fn prints(&self, start: usize, wanted: &str) -> Instant {
        let Some(when) = self.out.find(start, |line| line == wanted) else {
            panic!("no {wanted:?} in {:?}: {}", self.out.since(start), self.complaints())
        };
        when
    }

    /// Waits for `words` anywhere on standard error.
    #[track_caller]
    pub(crate) fn says(&self, words: &str) {
        self.says_from(0, words);
    }

    /// The same, from line number `start` on.
    #[track_caller]
    pub(crate) fn says_from(&self, start: usize, words: &str) {
        let found = self.err.find(start, |line| line.contains(words));
        assert!(found.is_some(), "no {words:?} in: {}", self.complaints());
    }

    /// What `line` prints, with whatever else was printed meanwhile.
    #[track_caller]
    pub(crate) fn output_of(&self, line: &str) -> Vec<String> {
        let start = self.out.len();
        let end = format!("end-{start}");
        self.enter(&format!("{line}\nprint(\"{end}\")"));
        self.prints(start, &end);
        self.out.since(start).into_iter().take_while(|line| *line != end).collect()
    }

    /// The expression as `print` shows it, or "an error".
    #[track_caller]
    pub(crate) fn ask(&self, expression: &str) -> String {
        let lines = self.output_of(&format!("print(\"answer:\", {expression})"));
        lines.iter().find_map(|line| line.strip_prefix("answer: ")).unwrap_or("an error").into()
    }

    #[track_caller]
    pub(crate) fn until(&self, expression: &str, wanted: &str) {
        eventually(|| match self.ask(expression) {
            answer if answer == wanted => Ok(()),
            answer => Err(format!("{expression} is {answer}, not {wanted}: {}", self.complaints())),
        });
    }

    #[track_caller]
    pub(crate) fn until_it_holds(&self, frame: &str) {
        self.until(&format!("find(\"{frame}\") != nil"), "true");
    }

    #[track_caller]
    pub(crate) fn quit(&mut self) {
        self.enter(":quit");
        assert_eq!(self.process.wait(), Some(0), "{}", self.complaints());
    }

    /// `kill -9`. Gives when, once all that the peer had printed has been read.
    pub(crate) fn kill(&mut self) -> Instant {
        let when = Instant::now();
        self.process.0.kill().unwrap();
        assert_eq!(self.process.wait(), None, "it had ended already: {}", self.complaints());
        self.out.find(0, |_| false);
        when
    }

    /// The end of standard error.
    pub(crate) fn complaints(&self) -> String {
        self.err.since(self.err.len().saturating_sub(30)).join("\n")
    }
}
