//! What a module asks of the kernel in a user's name.

use crate::{Datum, FrameId};

/// The class of a send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// `.`: every member of the group.
    Broadcast,
    /// `@`: this peer only.
    Local,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Instruction {
    /// `. target <- method(args)` or `@ target <- method(args)`.
    Send { reach: Reach, target: FrameId, method: String, args: Vec<Datum> },
    /// A gesture such as `click`. It goes to the nearest of `target` and its parents that handles it.
    Event { target: FrameId, name: String, args: Vec<Datum> },
}
