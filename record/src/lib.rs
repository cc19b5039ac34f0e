//! Recordings. `docs/recording.md` has their tables.

mod file;
mod player;
mod stage;
mod tables;
mod writer;

pub use file::{Reel, is_recording};
pub use player::Player;
pub use tables::{TABLES, write_csv};
pub use writer::Writer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
