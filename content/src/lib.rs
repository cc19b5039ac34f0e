//! Models, images and sounds, from the files that people's tools save.

mod model;

use std::path::Path;
use std::sync::Arc;

pub use model::{Alpha, Image, Material, Mesh, Model, Piece, Playing};

/// One channel of samples from -1 to 1.
#[derive(Debug, Default)]
pub struct Sound {
    /// Samples a second.
    pub rate: u32,
    pub samples: Vec<f32>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Model(Arc<Model>),
    Image(Arc<Image>),
    Sound(Arc<Sound>),
}

/// A file and those that it names, as one run of bytes that [`decode`] has taken.
pub struct Gathered {
    pub bundle: Vec<u8>,
    pub content: Content,
    /// What was missing but could be done without.
    pub warnings: Vec<String>,
}

/// Reads `path` and the files that it names, none of which may lie outside `folder`.
///
/// # Errors
/// A line for the user, which names the file and the cause.
pub fn gather(_folder: &Path, path: &str) -> Result<Gathered, String> {
    Err(format!("cannot read {path}"))
}

/// # Errors
/// A line for the user. The bytes may be a stranger's.
pub fn decode(_bundle: &[u8]) -> Result<Content, String> {
    Err("unsupported".into())
}
