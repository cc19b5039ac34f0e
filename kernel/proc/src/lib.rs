//! `proc`: how the kernel and its modules talk, and the only part of the kernel that knows of threads.
//!
//! The kernel posts closures to a module's bounded [`Mailbox`] and never waits for them. The module
//! applies them to itself on its own thread, which acknowledges them. In the other direction a module
//! hands the kernel [`Input`] through its [`Outlet`].

mod assets;
mod mailbox;
mod mirror;
mod modules;
mod recorder;
mod store;
mod switchboard;

pub use assets::{AssetEvent, Assets, Hash, Measure, Offer, Reading};
pub use mailbox::{MAILBOX_SIZE, Mailbox, Outlet};
pub use mirror::Mirror;
pub use modules::{
    Asset, Audience, Closure, Core, Display, Input, MAX_MESSAGE, MAX_UNRELIABLE, Module, Net, NetEvent, Post,
    Priority, Quality, Request, Route, Term,
};
pub use recorder::{
    Arrival, Entry, Kept, Listing, Logged, Order, Playback, Recorded, RecordedFile, Recorder,
};
pub use store::{Key, Records, SAVE_FORMAT, Shelf, Store};
pub use switchboard::{Mailboxes, Switchboard};
