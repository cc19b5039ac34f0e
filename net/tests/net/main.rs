//! The protocol in seeded virtual time, and the driver on loopback.

mod bad_input;
mod chaos;
mod cluster;
mod cost;
mod delivery;
mod groups;
mod guard;
mod membership;
mod sockets;
