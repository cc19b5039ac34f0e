//! Where a kingdom lies on the disk, and its source as it lies there.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use goal_lang::Error;
use orbi_kernel::Source;
use orbi_proc::Offer;

pub const MAIN: &str = "main.goal";

/// Far beyond any source, so that a wrong path such as a disk image fails quickly.
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub struct Site {
    pub name: String,
    /// Canonical. Imports and assets lie within it.
    pub folder: PathBuf,
    /// The name of the file that the kingdom begins at.
    pub main: String,
    /// That file, as the user named it.
    given: PathBuf,
    /// Whether errors are to have colour.
    pub color: bool,
}

pub struct Edition {
    pub offer: Offer,
    /// All that it was read from, or was missing.
    pub files: Vec<PathBuf>,
}

impl Site {
    /// `path` is a file, or a folder with a `main.goal`. The error names it and the cause.
    pub fn find(path: &Path, color: bool) -> Result<Self, String> {
        let main = if path.is_dir() { path.join(MAIN) } else { path.into() };
        main.metadata().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if main != path => {
                format!("the folder {} is not a kingdom: it has no {MAIN}", path.display())
            }
            _ => cannot_read(&main, &error),
        })?;
        let folder = Path::new(".").join(main.parent().unwrap_or(path)).canonicalize();
        let folder = folder.map_err(|error| cannot_read(&main, &error))?;
        let site = Self::new(folder, main.file_name().unwrap_or_default().to_string_lossy().into(), color);
        Ok(Self { given: main, ..site })
    }

    pub fn new(folder: PathBuf, main: String, color: bool) -> Self {
        let name = folder.file_name().filter(|_| main == MAIN).or(Path::new(&main).file_stem());
        Self {
            name: name.unwrap_or_default().to_string_lossy().into(),
            folder,
            given: main.clone().into(),
            main,
            color,
        }
    }

    /// What could be read, and why the rest could not. `unsaved` gives the text of a file that an editor holds.
    pub fn gather(&self, mut unsaved: impl FnMut(&Path) -> Option<String>) -> (Source, Vec<Error>) {
        Source::gather(&self.name, &self.main, |wanted| match unsaved(&self.locate(wanted)) {
            Some(text) => Ok(text.into_bytes()),
            None => self.bytes_of(wanted),
        })
    }

    pub fn read(&self) -> Edition {
        let mut files = Vec::new();
        let (Source { name, files: read }, errors) = self.gather(|file| {
            // A link's target may lie in another folder.
            files.extend(file.canonicalize().into_iter().chain([file.into()]));
            None
        });
        let read = match errors.is_empty() {
            true => Ok(read.into_iter().map(|file| (file.path, file.text)).collect()),
            false => Err(errors.iter().map(|error| error.render(self.color)).collect()),
        };
        Edition { offer: Offer { kingdom: name, files: read }, files }
    }

    fn locate(&self, wanted: &str) -> PathBuf {
        let step =
            |folder: PathBuf, name| orbi_content::entry(&folder, name).unwrap_or_else(|| folder.join(name));
        wanted.split('/').fold(self.folder.clone(), step)
    }

    /// What a kingdom imports is sent to every visitor, so it must lie in the kingdom's own folder.
    fn bytes_of(&self, wanted: &str) -> Result<Vec<u8>, String> {
        let mut file = self.locate(wanted);
        let shown = if wanted == self.main { &self.given } else { Path::new(wanted) };
        let unreadable = |error| cannot_read(shown, &error);
        if wanted != self.main {
            file = file.canonicalize().map_err(unreadable)?;
            if !file.starts_with(&self.folder) {
                return Err(format!("cannot import {wanted}: it leads outside the kingdom's folder"));
            } else if !file.is_file() {
                return Err(format!("cannot import {wanted}: it is not a file"));
            }
        }
        read_file(&file).map_err(unreadable)
    }
}

/// A file of Goal, which may be as large as those can be.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", path.display())
}
