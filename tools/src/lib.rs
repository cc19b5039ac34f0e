//! An author's tools, apart from how they are asked for and shown.
//!
//! [`Index`] knows what each name in a kingdom means, [`check`] finds its errors and traps, [`testing`] runs its
//! tests, and [`create`] makes a new one.

mod findings;
mod index;
mod scaffold;
pub mod testing;
mod traps;

pub use findings::{Finding, check, check_assets};
pub use index::{Declaration, File, Index, Kind, Meaning, Mention};
pub use scaffold::create;
