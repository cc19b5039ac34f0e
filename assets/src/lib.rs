//! Kingdoms' files: reading their source and assets, watching them, and the cache by content hash.
//!
//! [`Depot`] does the kernel's jobs, and [`serve`] runs it on a thread of its own.

mod cache;
mod depot;
mod site;
mod watcher;

pub use cache::Cache;
pub use depot::Depot;
use orbi_proc::{Assets, Input, Mailbox};
pub use site::{Edition, MAIN, Site, read_file};

use crate::watcher::Watcher;

/// Serves `mailbox` on this thread until the kernel has ended.
pub fn serve(mut depot: Depot, mailbox: Mailbox<dyn Assets>) {
    let outlet = mailbox.outlet();
    depot.watcher = Watcher::start(depot.sites.clone(), outlet.clone());
    while mailbox.serve(&mut depot) {
        std::iter::from_fn(|| depot.poll_event()).for_each(|event| outlet.send(Input::Assets(event)));
        depot.is_closing = mailbox.is_closed();
    }
}
