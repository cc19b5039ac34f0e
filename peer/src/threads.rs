//! Threads whose outcome is the command's.

use std::thread::{self, JoinHandle};

use crate::failure::Failure;

/// The compiler recurses over nested source, and needs the same room on every platform.
const KERNEL_STACK_BYTES: usize = 16 << 20;

pub(crate) type Thread<T> = JoinHandle<Result<T, Failure>>;

/// For all work that parses, compiles or runs Goal.
pub fn spawn_kernel<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<Thread<T>, Failure> {
    let thread = thread::Builder::new().name("kernel".into()).stack_size(KERNEL_STACK_BYTES);
    thread.spawn(work).map_err(Failure::to_start)
}

pub fn spawn_module(
    name: &str,
    serve: impl FnOnce() -> Result<(), Failure> + Send + 'static,
) -> Result<Thread<()>, Failure> {
    thread::Builder::new().name(name.into()).spawn(serve).map_err(Failure::to_start)
}

/// A thread that panicked has said so already.
pub fn join<T>(thread: Thread<T>) -> Result<T, Failure> {
    thread.join().unwrap_or_else(|_| Err(Failure::default()))
}
