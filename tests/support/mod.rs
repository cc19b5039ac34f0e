//! Real `orbi` processes for the tests and the benchmark. Every wait has a deadline, and every child ends
//! with its owner.

mod peer;
mod process;
mod world;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub(crate) use peer::Peer;
pub(crate) use process::{Process, finish};
pub(crate) use world::World;

pub(crate) const ORBI: &str = env!("CARGO_BIN_EXE_orbi");

/// Long enough for an unoptimised build on a busy machine. Only a failing test waits it out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Polls `attempt` until it succeeds. At the deadline, its last complaint is the panic's message.
#[track_caller]
pub(crate) fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(complaint) => assert!(Instant::now() < deadline, "{complaint}"),
        }
        sleep(Duration::from_millis(10));
    }
}
