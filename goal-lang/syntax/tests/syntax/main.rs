//! `UPDATE_EXPECT=1 cargo test -p goal-syntax` rewrites the snapshots, which are the `.txt` files here.

mod limits;
mod outline;
mod prompt;
mod properties;
mod rendering;
mod snapshots;
mod text;
