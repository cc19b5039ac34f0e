//! The protocol in seeded virtual time, and the driver on loopback.

mod bad_input;
mod cluster;
mod delivery;
mod membership;
mod sockets;
