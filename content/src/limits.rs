//! What one asset may cost each visitor. Every limit is checked before the memory is spent.

/// A file with those that it names. Every visitor fetches them, and holds them in memory.
pub const MAX_BYTES: usize = 64 << 20;

/// Files that one model names. Each is looked for in several places.
pub(crate) const MAX_FILES: usize = 256;

/// Longer than any path that a system opens.
pub(crate) const MAX_PATH_BYTES: usize = 1024;

/// Counted each time that a mesh is placed. More would stop a computer that has no graphics card.
pub(crate) const MAX_TRIANGLES: usize = 1_000_000;

/// Enough for triangles that share none.
pub(crate) const MAX_POINTS: usize = 3 * MAX_TRIANGLES;

/// The corners of one face, which takes their square in time to cut into triangles.
pub(crate) const MAX_CORNERS: usize = 4096;

/// Meshes placed in a model, each of which is a call to draw.
pub(crate) const MAX_PIECES: usize = 4096;

/// Nodes in a model, each of which is placed anew for each frame of a clip.
pub(crate) const MAX_NODES: usize = 16_384;

/// The joints of all a model's skins, each of which is sent to the graphics card for each frame.
pub(crate) const MAX_JOINTS: usize = 4096;

/// The numbers in a glTF file's accessors, which may overlap or be sparse, so that bytes do not bound them.
pub(crate) const MAX_NUMBERS: usize = 32_000_000;

/// The objects in a glTF file's JSON, which take far more room once they are parsed.
pub(crate) const MAX_OBJECTS: usize = 250_000;

/// The other values there.
pub(crate) const MAX_VALUES: usize = 2_000_000;

/// An image's width or height: what every graphics card takes.
pub(crate) const MAX_SIDE: u32 = 8192;

/// An image, or all those of a model: 256 MiB once they are decoded.
pub(crate) const MAX_PIXELS: usize = 64 << 20;

/// A sound is held decoded, at 11 MB a minute.
pub(crate) const MAX_SECONDS: usize = 300;

/// So a sound of more than 48 kHz must be shorter.
pub(crate) const MAX_SAMPLES: usize = MAX_SECONDS * 48_000;

/// More would bury the first.
pub(crate) const MAX_WARNINGS: usize = 20;

/// # Errors
/// If there are more of `what` than `limit`.
pub(crate) fn within(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count > limit { Err(format!("it has more than {limit} {what}, which is the limit")) } else { Ok(()) }
}
