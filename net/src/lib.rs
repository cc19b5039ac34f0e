//! A world's network: who is there, and messages to all of them, to some or to one. Payloads are opaque.
//!
//! [`Protocol`] is a pure state machine: time and packets go in, packets and events come out.
//! A [`Guard`] signs and encrypts them. [`Driver`] runs both for a kernel, over UDP multicast and a [`Wan`].
//! `docs/protocol.md` has the wire format.

mod agenda;
mod beacons;
mod channel;
mod driver;
mod events;
mod guard;
mod limits;
mod link;
mod protocol;
mod receive;
mod replay;
mod send;
mod wire;
mod world;

pub use driver::{BindError, Driver, Hindrance, Scope, Wan};
pub use guard::{Guard, MAX_SEALED, Refusal, WorldKey};
pub use limits::{MAX_GROUPS, MAX_MEMBERS, MAX_MESSAGE, MAX_PACKET, MAX_UNRELIABLE};
pub use protocol::{Config, Destination, Protocol, Transmit};
pub use wire::Topic;
pub use world::{group_of, hash_of, port_of};
