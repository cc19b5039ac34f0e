//! A drawn picture, and the file that it goes to.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::Path;

use crate::Error;

#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// sRGB, row by row from the top left.
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Writes it as a PNG.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let written = self.encode().map_err(io::Error::other).and_then(|png| fs::write(path, png));
        written.map_err(|cause| Error::Write { path: path.into(), cause })
    }

    fn encode(&self) -> Result<Vec<u8>, png::EncodingError> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        Ok(bytes)
    }
}

/// Refuses at the start a path that the screenshot could not be written to at the end. It leaves no
/// new file behind, and an old one as it was.
pub fn check_screenshot_path(path: &Path) -> Result<(), Error> {
    let checked = match OpenOptions::new().write(true).create_new(true).open(path).map(drop) {
        Ok(()) => fs::remove_file(path),
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            OpenOptions::new().append(true).open(path).map(drop)
        }
        Err(cause) => Err(cause),
    };
    checked.map_err(|cause| Error::Write { path: path.into(), cause })
}
