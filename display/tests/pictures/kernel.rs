//! A kernel that posts a fixed list of closures.

use std::collections::VecDeque;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use orbi_proc::{Closure, Core, Display, Input, MAILBOX_SIZE, Mailbox, Post, Switchboard};

struct Scripted {
    posts: VecDeque<Closure<dyn Display>>,
    unacknowledged: usize,
    notices: Vec<String>,
    stall: Option<Receiver<()>>,
}

/// Starts a kernel that ends once all `posts` are applied, and gives the notices that it got. With
/// `stall`, it hangs after its first posts until that channel closes.
pub(crate) fn start(
    posts: Vec<Closure<dyn Display>>,
    stall: Option<Receiver<()>>,
) -> (Mailbox<dyn Display>, JoinHandle<Vec<String>>) {
    let (switchboard, mailboxes) = Switchboard::new();
    let kernel = thread::spawn(move || {
        let mut core = Scripted { posts: posts.into(), unacknowledged: 0, notices: Vec::new(), stall };
        switchboard.run(&mut core, None);
        core.notices
    });
    (mailboxes.display, kernel)
}

impl Core for Scripted {
    fn handle(&mut self, _: Duration, input: Input) {
        match input {
            Input::Ack(_, count) => self.unacknowledged -= count,
            Input::Notice(notice) => self.notices.push(notice),
            other => panic!("nobody made a gesture, yet the display sent {other:?}"),
        }
    }

    fn step(&mut self, _: Duration) -> Option<Duration> {
        if let Some(stall) = self.stall.take_if(|_| self.unacknowledged > 0) {
            let _ = stall.recv();
        }
        None
    }

    fn poll_post(&mut self) -> Option<Post> {
        let post = self.posts.pop_front_if(|_| self.unacknowledged < MAILBOX_SIZE)?;
        self.unacknowledged += 1;
        Some(Post::Display(post))
    }

    fn wants_net_input(&self) -> bool {
        true
    }

    fn has_ended(&self) -> bool {
        self.posts.is_empty() && self.unacknowledged == 0
    }
}
