//! Finds files by the names that people and their tools give them, and only inside one folder.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::bundle::OVERHEAD;
use crate::limits::{MAX_BYTES, MAX_FILES, MAX_PATH_BYTES};
use crate::reading::Files;

const OUTSIDE: &str = "it lies outside the kingdom's folder";
const MISSING: &str = "there is no such file";

pub(crate) struct Folder {
    /// Canonical, as is every path here.
    root: PathBuf,
    /// Where the main file lies.
    home: PathBuf,
    named: BTreeMap<String, Vec<u8>>,
    pub(crate) files: Vec<PathBuf>,
    /// The size of the bundle so far.
    bytes: usize,
    sought: usize,
}

impl Folder {
    /// Also reads the main file.
    pub(crate) fn open(folder: &Path, path: &str) -> Result<(Self, Vec<u8>), String> {
        let root = Path::new(".").join(folder).canonicalize().map_err(|error| error.to_string())?;
        let mut folder =
            Self { home: root.clone(), root, named: BTreeMap::new(), files: Vec::new(), bytes: 0, sought: 0 };
        let file = folder.find(path)?;
        let main = folder.load(&file, OVERHEAD)?;
        folder.home = file.parent().unwrap_or(&folder.root).into();
        Ok((folder, main))
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        self.named.iter().map(|(name, bytes)| (name.as_bytes(), bytes.as_slice()))
    }

    /// Nothing outside is looked at, so an error does not tell what lies there.
    fn find(&self, path: &str) -> Result<PathBuf, String> {
        if path.len() > MAX_PATH_BYTES {
            return Err(format!("its path is longer than {MAX_PATH_BYTES} bytes"));
        }
        let path = path.replace('\\', "/");
        if matches!(path.as_bytes(), [_, b':', b'/', ..]) {
            return Err(OUTSIDE.into());
        }
        let mut file = self.home.clone();
        for part in Path::new(&path).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if file != self.root => drop(file.pop()),
                Component::Normal(name) => {
                    let entry = entry(&file, &name.to_string_lossy()).ok_or(MISSING)?;
                    file = entry.canonicalize().map_err(|error| error.to_string())?;
                }
                _ => return Err(OUTSIDE.into()),
            }
            if !file.starts_with(&self.root) {
                return Err(OUTSIDE.into());
            }
        }
        Ok(file)
    }

    /// A path on the modeller's own disk ends as the file's path beside the model does.
    fn find_named(&self, path: &str) -> Result<PathBuf, String> {
        let file = self.find(path).or_else(|error| {
            let tails = path.match_indices(['/', '\\']).map(|(at, _)| &path[at + 1..]);
            let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
            let usual = [format!("textures/{name}"), format!("../textures/{name}")];
            let mut places = tails.take(MAX_PATH_BYTES).chain(usual.iter().map(String::as_str));
            places.find_map(|place| self.find(place).ok()).ok_or(error)
        })?;
        // A downloaded model must not send its user's keys to every visitor.
        let shared = file.components().zip(self.home.components()).take_while(|(a, b)| a == b).count();
        if file.iter().skip(shared).any(|part| part.as_encoded_bytes().starts_with(b".")) {
            return Err("it is a hidden file".into());
        }
        Ok(file)
    }

    fn load(&mut self, file: &Path, overhead: usize) -> Result<Vec<u8>, String> {
        // Opening a pipe would wait for its writer.
        let metadata = fs::metadata(file).map_err(|error| error.to_string())?;
        if !metadata.is_file() {
            return Err("it is not a file".into());
        }
        if metadata.len().saturating_add((self.bytes + overhead) as u64) > MAX_BYTES as u64 {
            let subject = if self.bytes == 0 { "it is" } else { "with it the model is" };
            return Err(format!("{subject} larger than {} MiB, which is the limit", MAX_BYTES >> 20));
        }
        self.files.push(file.into());
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        let read = File::open(file).and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes));
        self.bytes += read.map_err(|error| error.to_string())? + overhead;
        Ok(bytes)
    }
}

/// Windows and macOS find a name in either case, and macOS with its accents composed or not.
pub fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return Some(exact);
    }
    let plain = |name: &str| name.nfc().flat_map(char::to_lowercase).collect::<String>();
    let wanted = plain(name);
    let entries = fs::read_dir(folder).ok()?.flatten();
    entries.filter(|it| plain(&it.file_name().to_string_lossy()) == wanted).map(|it| it.path()).min()
}

impl Files<'static> for Folder {
    fn read(&mut self, name: &str) -> Result<Cow<'static, [u8]>, String> {
        if let Some(bytes) = self.named.get(name) {
            return Ok(bytes.clone().into());
        }
        self.sought += 1;
        if self.sought > MAX_FILES {
            return Err(format!("the model names more than {MAX_FILES} files, which is the limit"));
        }
        let bytes = self.load(&self.find_named(name)?, OVERHEAD + name.len())?;
        self.named.insert(name.into(), bytes.clone());
        Ok(bytes.into())
    }

    fn forget(&mut self, name: &str) {
        self.named.remove(name);
    }
}
