//! Walls and CAVEs. A [`Conductor`] mirrors one peer's display to screens, each of which [`show`]s its own part of
//! that view. They meet in a group of the wall's name, apart from any world, so the screens outlast it.

mod conductor;
mod layout;
mod line;
mod scene;
mod screen;

pub use conductor::Conductor;
pub use layout::{Layout, Screen};
pub use screen::show;
