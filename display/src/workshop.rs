//! A thread for work that would make a frame long. It starts with its first job.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};

/// Jobs that may wait for the thread. Whoever finds no room asks again later.
const WAITING_JOBS: usize = 256;

type Work = Box<dyn FnOnce() + Send>;

/// A result to come, or a line for the user. Dropping it calls off work that has not begun.
pub(crate) struct Job<T>(Arc<OnceLock<Result<T, String>>>);

impl<T> Job<T> {
    pub(crate) fn result(&self) -> Option<&Result<T, String>> {
        self.0.get()
    }
}

#[derive(Default)]
pub(crate) struct Workshop {
    queue: Option<SyncSender<Work>>,
}

impl Workshop {
    /// `None` if there is no room now.
    pub(crate) fn start<T: Send + Sync + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T, String> + Send + 'static,
    ) -> Option<Job<T>> {
        if self.queue.is_none() {
            let (queue, jobs) = sync_channel::<Work>(WAITING_JOBS);
            let thread = std::thread::Builder::new().name("workshop".into());
            if let Err(cause) = thread.spawn(move || jobs.into_iter().for_each(|job| job())) {
                return Some(Job(Arc::new(Err(format!("no thread to prepare it: {cause}")).into())));
            }
            self.queue = Some(queue);
        }
        let job = Job(Arc::default());
        let answer = Arc::downgrade(&job.0);
        let run = move || {
            let Some(answer) = answer.upgrade() else { return };
            // A stranger's file must not stop the thread, whatever a decoder makes of it.
            let result = catch_unwind(AssertUnwindSafe(work));
            let _ = answer.set(result.unwrap_or_else(|_| Err("it is damaged".into())));
        };
        self.queue.as_ref()?.try_send(Box::new(run)).ok().map(|()| job)
    }
}
