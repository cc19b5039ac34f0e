//! A peer's save. A batch lands whole after a moment, or never if the process crashes first.

use std::collections::VecDeque;
use std::time::Duration;

use orbi_proc::{Closure, Key, Records, Store};

use crate::trace::Trace;

/// About one `fsync`.
const LATENCY: Duration = Duration::from_millis(10);

pub(crate) struct Disk {
    pub(crate) records: Records,
    /// The store's mailbox, with the time at which each post is done.
    posts: VecDeque<(Duration, Closure<dyn Store>)>,
    trace: Trace,
}

impl Disk {
    pub(crate) fn new(records: Records, trace: Trace) -> Self {
        Self { records, posts: VecDeque::new(), trace }
    }

    pub(crate) fn post(&mut self, now: Duration, closure: Closure<dyn Store>) {
        self.posts.push_back((now + LATENCY, closure));
    }

    pub(crate) fn wake(&self) -> Option<Duration> {
        self.posts.front().map(|post| post.0)
    }

    /// Applies the posts that are done by `now`, and gives how many.
    pub(crate) fn advance(&mut self, now: Duration) -> usize {
        let before = self.posts.len();
        while let Some((_, closure)) = self.posts.pop_front_if(|post| post.0 <= now) {
            closure(self);
        }
        before - self.posts.len()
    }
}

impl Store for Disk {
    fn write(&mut self, changes: Vec<(Key, Option<Vec<u8>>)>) {
        self.trace.note_traffic("disk", format_args!("{} records written", changes.len()));
        for (key, bytes) in changes {
            match bytes {
                Some(bytes) => self.records.insert(key, bytes),
                None => self.records.remove(&key),
            };
        }
    }
}
