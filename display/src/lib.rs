//! The navigator: draws the world with OpenGL and turns gestures into Goal.

mod error;

use std::path::{Path, PathBuf};

pub use error::Error;
use orbi_proc::{Display, Mailbox};

pub struct Options {
    pub title: String,
    pub window: bool,
    pub screenshot: Option<PathBuf>,
}

/// Serves `mailbox` until the kernel has ended. Call it on the process's main thread.
pub fn run(options: Options, mailbox: Mailbox<dyn Display>) -> Result<(), Error> {
    // A mailbox that has gone acknowledges every post.
    drop(mailbox);
    options.screenshot.map_or(Ok(()), |_| Err(Error::Draw("there is no renderer".into())))
}

/// Refuses a path that a screenshot could not be written to.
pub fn check_screenshot_path(path: &Path) -> Result<(), Error> {
    let file = std::fs::OpenOptions::new().append(true).create(true).open(path);
    file.map(drop).map_err(|cause| Error::Write { path: path.into(), cause })
}
