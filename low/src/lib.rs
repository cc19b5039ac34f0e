//! Low Goal: the plain, thread-safe form of values and instructions that modules and peers exchange.

mod datum;
mod ids;
mod instruction;

pub use datum::{CodeRef, Datum};
pub use ids::{FrameId, PeerId, UnitId};
pub use instruction::{Instruction, Reach};
