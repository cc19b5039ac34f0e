//! The receiving side: all that comes from one member, and what is owed to it in return.

mod assembly;
mod feedback;
mod inbound;
mod inbox;
mod meter;

pub(crate) use inbox::{Arrival, Inbox};
pub(crate) use meter::{Hearing, Meter};

/// The member has sent what no sound sender would. Nothing after that can be trusted to be in order.
pub(crate) struct Violation;
