//! Low Goal: the plain, thread-safe form of values and instructions that modules and peers exchange.

mod codec;
mod datum;
mod ids;
mod instruction;
mod text;

pub use codec::{MAX_DEPTH, Malformed};
pub use datum::{CodeRef, Datum};
pub use ids::{FrameId, KingdomId, PeerId, UnitId};
pub use instruction::{Instruction, Reach};
