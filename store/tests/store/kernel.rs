//! The store on its thread, under a kernel that posts what a test tells it to.

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use orbi_proc::{Core, Input, Outlet, Post, Switchboard};
use orbi_store::{Changes, Error};

use crate::open;

/// Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(30);

struct Relay {
    batches: Receiver<Changes>,
    acknowledged: Sender<()>,
    notices: Sender<String>,
    has_quit: bool,
}

impl Core for Relay {
    fn handle(&mut self, _: Duration, input: Input) {
        match input {
            Input::Ack(..) => self.acknowledged.send(()).unwrap(),
            Input::Notice(notice) => self.notices.send(notice).unwrap(),
            Input::Quit => self.has_quit = true,
            _ => {}
        }
    }

    fn step(&mut self, _: Duration) -> Option<Duration> {
        None
    }

    fn poll_post(&mut self) -> Option<Post> {
        let changes = Vec::from_iter(self.batches.try_recv().ok()?);
        Some(Post::Store(Box::new(|store| store.write(changes))))
    }

    fn wants_net_input(&self) -> bool {
        true
    }

    fn has_ended(&self) -> bool {
        self.has_quit
    }
}

pub(crate) struct Served {
    batches: Sender<Changes>,
    acknowledged: Receiver<()>,
    notices: Receiver<String>,
    outlet: Outlet,
    store: JoinHandle<Result<(), Error>>,
}

impl Served {
    pub(crate) fn start(file: &Path) -> Self {
        let (switchboard, mailboxes) = Switchboard::new();
        let (batches, acknowledged, notices) = (channel(), channel(), channel());
        let mut relay =
            Relay { batches: batches.1, acknowledged: acknowledged.0, notices: notices.0, has_quit: false };
        thread::spawn(move || switchboard.run(&mut relay, None));
        let (save, outlet) = (open(file).0, mailboxes.term.outlet());
        let store = thread::spawn(|| orbi_store::serve(save, mailboxes.store));
        Self { batches: batches.0, acknowledged: acknowledged.1, notices: notices.1, outlet, store }
    }

    pub(crate) fn write(&self, changes: Changes) {
        self.batches.send(changes).unwrap();
        // Any input wakes the kernel.
        self.outlet.send(Input::Interrupt);
        self.acknowledged.recv_timeout(PATIENCE).unwrap();
    }

    #[track_caller]
    pub(crate) fn says(&self, words: &[&str]) {
        let notice = self.notices.recv_timeout(PATIENCE).unwrap();
        assert!(words.iter().all(|word| notice.contains(word)), "{notice}");
    }

    /// Ends the kernel right after it has posted `last`. No notice may be left unread.
    #[track_caller]
    pub(crate) fn quit(self, last: Changes) -> Result<(), Error> {
        self.batches.send(last).unwrap();
        self.outlet.send(Input::Quit);
        let outcome = self.store.join().unwrap();
        assert_eq!(self.notices.try_recv().ok(), None);
        outcome
    }
}
