//! The terminal: Goal in, text out.
//!
//! One thread serves the kernel's mailbox and writes. Another reads: with a line editor where standard
//! input is a terminal, and plainly where it is not. Neither does anything to the world that a line of
//! Goal could not.

pub mod command;
mod console;
mod editor;
mod link;
mod plain;
mod screen;
mod statements;
mod streams;
mod tty;

pub use console::{Console, Remote};
pub use link::Relay;
pub use streams::{Streams, printable, wants_color};
