//! A new kingdom.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

const FILES: [(&str, &str); 2] = [
    ("main.goal", include_str!("../template/main.goal")),
    ("main.test.goal", include_str!("../template/main.test.goal")),
];

/// Makes `folder`, or fills it if it has none of the files yet. Nothing is ever overwritten.
pub fn create(folder: &Path) -> io::Result<()> {
    if let Some((name, _)) = FILES.iter().find(|(name, _)| folder.join(name).symlink_metadata().is_ok()) {
        return Err(io::Error::other(format!("it has a {name} already")));
    }
    fs::create_dir_all(folder)?;
    FILES.iter().try_for_each(|(name, text)| File::create_new(folder.join(name))?.write_all(text.as_bytes()))
}
