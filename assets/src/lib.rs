//! Kingdoms' files by content hash: reading them, and the cache.
//!
//! [`Depot`] does the kernel's jobs, and [`serve`] runs it on a thread of its own.

mod cache;
mod depot;

pub use cache::Cache;
pub use depot::Depot;
use orbi_proc::{Assets, Input, Mailbox};

/// Serves `mailbox` on this thread until the kernel has ended.
pub fn serve(mut depot: Depot, mailbox: Mailbox<dyn Assets>) {
    let outlet = mailbox.outlet();
    while mailbox.serve(&mut depot) {
        std::iter::from_fn(|| depot.poll_event()).for_each(|event| outlet.send(Input::Assets(event)));
        depot.is_closing = mailbox.is_closed();
    }
}
