//! The prompt: editing, history, completion and multi-line input.

use std::cell::Cell;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::thread;
use std::time::{Duration, Instant};

use orbi_proc::{Input, Outlet};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Helper};

use crate::link::Link;
use crate::screen::Screen;
use crate::{command, tty};

pub(crate) const PROMPT: &str = "goal> ";

const HISTORY_ENTRIES: usize = 1000;

/// Keys are not read while the kernel is asked, so this is the longest that Tab can hold up typing.
const COMPLETION_WAIT: Duration = Duration::from_millis(500);

pub(crate) struct Completions {
    pub(crate) ticket: u64,
    pub(crate) start: usize,
    pub(crate) words: Vec<String>,
}

pub(crate) struct Editor(rustyline::Editor<Assistant, FileHistory>);

impl Editor {
    /// Fails on a terminal that cannot redraw a line.
    pub(crate) fn open(link: &Link, answers: Receiver<Completions>) -> rustyline::Result<Self> {
        // Redirected output is for `print` alone, so the prompt then goes to the terminal itself.
        let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder()
            .behavior(behavior)
            .max_history_size(HISTORY_ENTRIES)?
            .completion_type(CompletionType::List)
            // Waiting for a second Tab would hold back all output meanwhile.
            .completion_show_all_if_ambiguous(true)
            .build();
        let mut editor = rustyline::Editor::with_config(config)?;
        let (outlet, screen) = (link.outlet.clone(), link.screen.clone());
        editor.set_helper(Some(Assistant { outlet, screen, answers, ticket: Cell::new(0) }));
        let (printer, screen) = (editor.create_external_printer()?, link.screen.clone());
        thread::Builder::new().name("term-painter".into()).spawn(move || screen.paint(printer))?;
        Ok(Self(editor))
    }

    pub(crate) fn run(mut self, link: &Link, history: &Path) {
        let mut history = self.load(link, history).then_some(history);
        link.say("Type Goal here. :help shows the way, and Ctrl-D leaves.");
        loop {
            tty::wait_for_foreground();
            let Some(read) = link.screen.lend(|| self.0.readline(PROMPT)) else { return };
            match read {
                Ok(text) if text.trim().is_empty() => {}
                Ok(text) => {
                    let _ = self.0.add_history_entry(&text);
                    history = history.filter(|file| self.save(link, file));
                    if link.enter(text).is_break() {
                        return;
                    }
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    link.say("error: the terminal sent bytes that are not UTF-8, so the line was dropped");
                }
                Err(ReadlineError::Eof) => return link.quit(),
                Err(error) => {
                    link.say(&format!("error: cannot read the terminal: {error}"));
                    return link.quit();
                }
            }
        }
    }

    /// False if the file is there but unusable: it is then left alone.
    fn load(&mut self, link: &Link, file: &Path) -> bool {
        let loaded = if file.exists() { self.0.load_history(file) } else { Ok(()) };
        loaded.inspect_err(|error| warn(link, file, error)).is_ok()
    }

    /// Saves before the line runs, since the peer may end at any time after.
    fn save(&mut self, link: &Link, file: &Path) -> bool {
        self.0.append_history(file).inspect_err(|error| warn(link, file, error)).is_ok()
    }
}

fn warn(link: &Link, file: &Path, error: &ReadlineError) {
    link.say(&format!("warning: history will not be kept in {}: {error}", file.display()));
}

struct Assistant {
    outlet: Outlet,
    screen: Arc<Screen>,
    answers: Receiver<Completions>,
    ticket: Cell<u64>,
}

impl Assistant {
    fn ask(&self, text: &str) -> Option<Completions> {
        // Answers that came too late must not crowd out this one.
        self.answers.try_iter().for_each(drop);
        let ticket = self.ticket.get() + 1;
        self.ticket.set(ticket);
        self.outlet.try_send(Input::Complete { ticket, text: text.into() }).ok()?;
        let deadline = Instant::now() + COMPLETION_WAIT;
        loop {
            let answer =
                self.answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?;
            if answer.ticket == ticket {
                return Some(answer).filter(|answer| text.is_char_boundary(answer.start));
            }
        }
    }
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, line: &str, pos: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let goal = match command::completing(&line[..pos]) {
            Ok(goal) => goal,
            Err((typed, commands)) => return Ok((pos - typed, commands)),
        };
        let Some(mut answer) = self.screen.unbounded(|| self.ask(goal)) else { return Ok((pos, Vec::new())) };
        // A stranger's code can name a slot with any string.
        answer.words.retain(|word| !word.contains(char::is_control));
        Ok((pos - goal.len() + answer.start, answer.words))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let whole = command::is_whole(context.input());
        Ok(if whole { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Highlighter for Assistant {}

impl Helper for Assistant {}
