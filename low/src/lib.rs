//! Low Goal: the plain, thread-safe form of values and instructions that modules and peers exchange.

mod coarse;
mod codec;
mod datum;
mod edit;
mod ids;
mod instruction;
mod text;

pub use coarse::Coarse;
pub use codec::{MAX_DEPTH, Malformed};
pub use datum::{CodeRef, Datum};
pub use edit::{Edit, Splice};
pub use ids::{FrameId, KingdomId, PeerId, UnitId};
pub use instruction::{Instruction, Reach};
