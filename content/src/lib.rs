//! Models, images and sounds, from the files that people's tools save.
//!
//! An author's peer and a visitor's run the same readers: one on a folder, and the other on the bundle
//! of what the first one read.

mod bundle;
mod clip;
mod folder;
mod format;
mod gltf;
mod limits;
mod measure;
mod model;
mod obj;
mod picture;
mod reading;
mod sound;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use folder::entry;
pub use format::is_content;
pub use limits::MAX_BYTES;
pub use measure::Measure;
pub use model::{Alpha, Image, Material, Mesh, Model, Piece, Playing};
pub use sound::Sound;

use crate::bundle::Bundle;
use crate::folder::Folder;
use crate::format::Format;
use crate::reading::Reading;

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
    /// What was missing but could be done without. Each names the file.
    pub warnings: Vec<String>,
    /// What it was read from.
    pub files: Vec<PathBuf>,
}

/// Reads `path` and the files that it names, none of which may lie outside `folder`.
///
/// # Errors
/// A line for the user, which names the file and the cause.
pub fn gather(folder: &Path, path: &str) -> Result<Gathered, String> {
    gather_as(folder, path, path)
}

/// A file's bytes, if it lies within `folder`.
///
/// # Errors
/// The cause, for the user.
pub fn read_within(folder: &Path, path: &str) -> Result<Vec<u8>, String> {
    Folder::open(folder, path).map(|(_, bytes)| bytes)
}

/// Reads a file that the user has chosen from anywhere. It may name files one folder up, since `models` and
/// `textures` often lie side by side.
///
/// # Errors
/// A line for the user, which names the file and the cause.
pub fn gather_chosen(path: &Path, name: &str) -> Result<Gathered, String> {
    let file = path.canonicalize().unwrap_or_else(|_| Path::new(".").join(path));
    let folder = file.ancestors().skip(1).take(2).filter(|it| it.is_dir()).last().unwrap_or(&file);
    gather_as(folder, &file.strip_prefix(folder).unwrap_or(&file).to_string_lossy(), name)
}

/// Like [`gather`], where the user knows the file by another `name`.
///
/// # Errors
/// A line for the user, which names the file and the cause.
pub fn gather_as(folder: &Path, path: &str, name: &str) -> Result<Gathered, String> {
    let gathered = guarded(|| {
        let (mut folder, main) = Folder::open(folder, path)?;
        let format = Format::of(path)?;
        let mut reading = Reading::new(&mut folder);
        let content = read(format, &main, &mut reading)?;
        let warnings = reading.warnings.iter().map(|warning| format!("{name}: {warning}")).collect();
        let bundle = Bundle { format, main: &main, named: folder.named().collect() }.pack();
        Ok(Gathered { bundle, content, warnings, files: folder.files })
    });
    gathered.map_err(|cause| format!("cannot load {name}: {cause}"))
}

/// # Errors
/// The cause, for the user. The bytes may be a stranger's.
pub fn decode(bundle: &[u8]) -> Result<Content, String> {
    let mut bundle = Bundle::unpack(bundle)?;
    guarded(|| read(bundle.format, bundle.main, &mut Reading::new(&mut bundle)))
}

/// An image's brightness from 0 to 1, at `side` by `side` places from corner to corner, top row first.
/// An [`Image`] would have lost the lower half of 16 bits.
///
/// # Errors
/// The cause, for the user.
pub fn heights(bundle: &[u8], side: usize) -> Result<Vec<f32>, String> {
    let bundle = Bundle::unpack(bundle)?;
    if bundle.format != Format::Image {
        return Err("it is not an image".into());
    }
    guarded(|| picture::heights(bundle.main, side))
}

fn read(format: Format, bytes: &[u8], reading: &mut Reading<'_, '_>) -> Result<Content, String> {
    if bytes.is_empty() {
        return Err("it is empty".into());
    }
    if bytes.starts_with(b"version https://git-lfs") {
        return Err("it is only a pointer of Git LFS; `git lfs pull` fetches the file".into());
    }
    Ok(match format {
        Format::Gltf => Content::Model(gltf::read(bytes, reading)?.into()),
        Format::Obj => Content::Model(obj::read(bytes, reading)?.into()),
        Format::Image => Content::Image(picture::read(bytes, &mut reading.pixels)?.into()),
        Format::Sound => Content::Sound(sound::read(bytes, reading)?.into()),
    })
}

/// A fault in a codec that is not ours must cost a placeholder, not the peer.
fn guarded<T>(read: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err("its reader broke down".into()))
}
