//! Why there is no picture.

use std::path::PathBuf;
use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// OpenGL could not be started, for this reason.
    NoGl(String),
    /// OpenGL started, and then refused to draw.
    Draw(String),
    /// The screenshot cannot be written there.
    Write { path: PathBuf, cause: io::Error },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoGl(cause) => write!(
                f,
                "OpenGL 3.3 is not available ({cause}); on Debian, install libegl1 and libgl1-mesa-dri"
            ),
            Self::Draw(cause) => write!(f, "OpenGL failed to draw: {cause}"),
            Self::Write { path, cause } => {
                write!(f, "cannot write the screenshot {}: {cause}", path.display())
            }
        }
    }
}

impl std::error::Error for Error {}
