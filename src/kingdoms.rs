//! Finds kingdoms and other files of Goal by the paths that the user gives.

use std::path::{Path, PathBuf};

use orbi_assets::Site;
use orbi_kernel::{Source, SourceFile};
use orbi_tools::testing::SUFFIX;
use walkdir::WalkDir;

use orbi_peer::{Failure, Kingdom};

pub(crate) fn demo() -> Kingdom {
    let file = SourceFile { path: "meadow.goal".into(), text: include_str!("../worlds/meadow.goal").into() };
    Kingdom { source: Source { name: "meadow".into(), files: vec![file] }, path: PathBuf::new(), site: None }
}

pub(crate) fn load(path: &Path, color: bool) -> Result<Kingdom, Failure> {
    let site = Site::find(path, color).map_err(Failure::new)?;
    match site.gather(|_| None) {
        (source, errors) if errors.is_empty() => Ok(Kingdom { source, path: path.into(), site: Some(site) }),
        (_, errors) => Err(Failure(errors.iter().map(|error| error.render(color)).collect())),
    }
}

/// The files in and below `folder` whose names end in `suffix`, in order. Links and hidden folders are not followed.
pub(crate) fn search(folder: &Path, suffix: &str, depth: usize) -> Result<Vec<PathBuf>, Failure> {
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(|it| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b"."));
    let is_wanted = |it: &walkdir::DirEntry| {
        it.file_type().is_file() && it.file_name().to_string_lossy().ends_with(suffix)
    };
    let found = entries.filter(|entry| entry.as_ref().map_or(true, is_wanted));
    found.map(|entry| entry.map(walkdir::DirEntry::into_path).map_err(Failure::new)).collect()
}

/// The tests of the kingdom at `path`: all in its folder, or for `name.goal`, `name.test.goal`.
pub(crate) fn tests_beside(path: &Path) -> Vec<PathBuf> {
    match path.is_dir() {
        true => search(path, SUFFIX, 1).unwrap_or_default(),
        false => Some(path.with_extension(&SUFFIX[1..])).filter(|test| test.is_file()).into_iter().collect(),
    }
}
