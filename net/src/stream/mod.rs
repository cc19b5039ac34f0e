//! A reliable stream: messages laid end to end, each behind its length, and addressed by byte offset.
//!
//! The sender has one [`Outbound`], and a [`Follower`] for each receiver. Each receiver has an
//! [`Inbound`]. A stream to one member and a stream to a group differ only in how many follow it.

mod follower;
mod inbound;
mod outbound;

pub(crate) use follower::{Follower, RoundTrip};
pub(crate) use inbound::{Inbound, Oversized};
pub(crate) use outbound::Outbound;

/// A message's length, as a little-endian `u32`.
const PREFIX: usize = 4;

/// How much of a stream a message takes.
fn span_of(message: &[u8]) -> u64 {
    (PREFIX + message.len()) as u64
}
