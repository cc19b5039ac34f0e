//! The store: keeps a kernel's records in one SQLite file for each world.
//!
//! [`Save::open`] reads and checks the whole file, and changes nothing in one that it refuses.
//! [`serve`] then writes the kernel's changes, on a thread of its own.

mod error;
mod files;
mod save;
mod tables;
mod writer;

pub use error::Error;
pub use files::file_name;
pub use save::Save;
pub use tables::Changes;
pub use writer::serve;
