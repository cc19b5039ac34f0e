//! Reads kingdoms from files, since the kernel touches none.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use orbi_assets::{Cache, Depot};
use orbi_kernel::{NamedFile, Source, SourceFile};

use crate::failure::Failure;

pub(crate) const MAIN: &str = "main.goal";

/// Far beyond any source, so that a wrong path such as a disk image fails quickly.
const MAX_FILE_BYTES: u64 = 16 << 20;

pub(crate) fn demo() -> Source {
    let file = SourceFile { path: "meadow.goal".into(), text: include_str!("../worlds/meadow.goal").into() };
    Source { name: "meadow".into(), files: vec![file] }
}

pub(crate) fn load(path: &Path, color: bool) -> Result<Source, Failure> {
    let main = if path.is_dir() { path.join(MAIN) } else { path.into() };
    let unreadable = |error| Failure::new(cannot_read(&main, &error));
    let bytes = read(&main).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if main != path => {
            Failure::new(format!("the folder {} is not a kingdom: it has no {MAIN}", path.display()))
        }
        _ => unreadable(error),
    })?;

    let folder = folder_of(path).canonicalize().map_err(unreadable)?;
    let file_name = main.file_name().unwrap_or_default().to_string_lossy();
    let name = folder.file_name().filter(|_| file_name == MAIN).or(main.file_stem()).unwrap_or_default();

    let read = |wanted: &str| if wanted == file_name { Ok(bytes.clone()) } else { import(&folder, wanted) };
    Source::gather(&name.to_string_lossy(), &file_name, read, color).map_err(|message| Failure(vec![message]))
}

/// Of the kingdom at `path`: where its imports and its assets lie.
fn folder_of(path: &Path) -> &Path {
    let parent = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    if path.is_dir() { path } else { parent.unwrap_or(Path::new(".")) }
}

/// Each kingdom comes with the path that it was read from, which for the demo is empty.
pub(crate) fn depot<'a>(
    kingdoms: impl IntoIterator<Item = (&'a Source, &'a Path)>,
    cache: Option<Cache>,
) -> Depot {
    let on_disk = kingdoms.into_iter().filter(|(_, path)| !path.as_os_str().is_empty());
    Depot::new(on_disk.map(|(source, path)| (source.name.clone(), folder_of(path).into())).collect(), cache)
}

/// Compiles a kingdom, and reads the assets that its source gives outright.
pub(crate) fn check(path: &Path, color: bool) -> Result<(), Failure> {
    let source = load(path, color)?;
    orbi_kernel::check(&source, color).map_err(Failure)?;
    let mut seen = BTreeSet::new();
    let named = orbi_kernel::named_files(&source).into_iter().filter(|it| seen.insert(it.name.clone()));
    Failure::of_all(named.map(|NamedFile { name, place }| {
        let gathered = orbi_content::gather(folder_of(path), &name);
        gathered.map(drop).map_err(|why| Failure::new(format!("{place}: {why}")))
    }))
}

/// What a kingdom imports is sent to every visitor, so it must lie in the kingdom's own `folder`.
fn import(folder: &Path, wanted: &str) -> Result<Vec<u8>, String> {
    let unreadable = |error| cannot_read(Path::new(wanted), &error);
    let file = folder.join(wanted).canonicalize().map_err(unreadable)?;
    if !file.starts_with(folder) {
        return Err(format!("cannot import {wanted}: it leads outside the kingdom's folder"));
    }
    if !file.is_file() {
        return Err(format!("cannot import {wanted}: it is not a file"));
    }
    read(&file).map_err(unreadable)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}
