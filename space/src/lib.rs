//! Bodies in space: what overlaps, and where a move ends.
//!
//! It is pure, and gives the same bits on every platform. It knows nothing of frames or peers: its host
//! numbers the things, stamps their changes, and says whose moves are decided here.

mod body;
mod bulk;
mod dynamics;
mod give_way;
mod ledger;
mod pose;
mod ray;
mod reach;
mod replay;
mod surface;
mod survey;
mod track;
mod walk;

pub use body::Shape;
pub use dynamics::{Contact, Drive, Dynamics, Lone, Matter, Motion, Moved, step_alone};
pub use ledger::Ledger;
pub use pose::{Form, Pose, Role, vector};
pub use ray::Hit;
pub use replay::Outcome;
pub use surface::{MAX_HEIGHTS, MAX_TRIANGLES, Surface};
pub use track::{Change, Kind, Stamp, Step};
pub use walk::{Footing, Gait, Hull, MeshIndex, Obstacle, Wish, clear_way};

/// The host's number for a thing. Tables are as long as the largest.
pub type Key = u32;
