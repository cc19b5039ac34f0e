//! A world's network: who is there, and messages to all of them, to some or to one. Payloads are opaque.
//!
//! [`Protocol`] is a pure state machine: time and packets go in, packets and events come out.
//! [`Driver`] runs it over UDP multicast for a kernel. `docs/protocol.md` has the wire format.

mod agenda;
mod beacons;
mod channel;
mod driver;
mod events;
mod limits;
mod link;
mod protocol;
mod receive;
mod replay;
mod send;
mod wire;
mod world;

pub use driver::{BindError, Driver, Hindrance, Scope};
pub use limits::{MAX_GROUPS, MAX_MEMBERS, MAX_MESSAGE, MAX_PACKET, MAX_UNRELIABLE};
pub use protocol::{Config, Destination, Protocol, Transmit};
pub use world::{group_of, port_of};
