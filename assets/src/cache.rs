//! Bundles on disk, each in a file named by its hash. One process uses a cache at a time.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use orbi_proc::Hash;
use tempfile::NamedTempFile;

/// Covers the layout and the bundles. Another version's folder is left alone.
const VERSION: &str = "1";

/// Room for two of the largest kingdoms, beside what saves need.
const CAPACITY: u64 = 2 << 30;

/// Beyond any bundle, so that a stray file is not read whole.
const LARGEST: u64 = 512 << 20;

pub struct Cache {
    bundles: PathBuf,
    /// A file for each save, with the hashes that it needs, one a line.
    lists: PathBuf,
    own_list: PathBuf,
    capacity: u64,
    /// Bytes that may be added before the folder must be looked over.
    room: u64,
}

pub(crate) fn hash_of(bundle: &[u8]) -> Hash {
    blake3::hash(bundle).into()
}

fn name_of(hash: Hash) -> String {
    blake3::Hash::from(hash).to_string()
}

/// All or nothing, even if the power fails.
fn write_whole(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().sync_data()?;
    draft.persist(file).map(drop).map_err(|error| error.error)
}

impl Cache {
    /// Touches no file yet. `save` is the name of this world's save.
    pub fn new(folder: &Path, save: &str) -> Self {
        let [bundles, lists] = ["bundles", "kept"].map(|name| folder.join(VERSION).join(name));
        Self { own_list: lists.join(save).with_extension("txt"), bundles, lists, capacity: CAPACITY, room: 0 }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.bundles
    }

    fn file_of(&self, hash: Hash) -> PathBuf {
        self.bundles.join(name_of(hash))
    }

    /// Counts as a use.
    pub(crate) fn has(&self, hash: Hash) -> bool {
        let file = File::open(self.file_of(hash));
        file.inspect(|file| _ = file.set_modified(SystemTime::now())).is_ok()
    }

    /// A damaged one is removed.
    pub(crate) fn read(&self, hash: Hash) -> Option<Vec<u8>> {
        let (file, mut bundle) = (self.file_of(hash), Vec::new());
        File::open(&file).ok()?.take(LARGEST).read_to_end(&mut bundle).ok()?;
        if hash_of(&bundle) != hash {
            let _ = fs::remove_file(file);
            return None;
        }
        Some(bundle)
    }

    pub(crate) fn write(&mut self, hash: Hash, bundle: &[u8]) -> io::Result<()> {
        if self.has(hash) && self.read(hash).is_some() {
            return Ok(());
        }
        let size = bundle.len() as u64;
        if self.room < size {
            self.make_room(size);
        }
        self.room = self.room.saturating_sub(size);
        write_whole(&self.file_of(hash), bundle)
    }

    pub(crate) fn keep(&mut self, hashes: &[Hash]) -> io::Result<()> {
        let names: BTreeSet<_> = hashes.iter().map(|&hash| name_of(hash) + "\n").collect();
        let list = String::from_iter(names);
        if fs::read_to_string(&self.own_list).unwrap_or_default() == list {
            return Ok(());
        }
        self.room = 0;
        write_whole(&self.own_list, list.as_bytes())
    }

    /// Removes the longest unused of those that no save needs, and what a crash left half written.
    fn make_room(&mut self, size: u64) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let lists: io::Result<Vec<_>> = entries(&self.lists).map(|list| fs::read(list.path())).collect();
        // With a list that cannot be read, any file may be needed.
        let Ok(lists) = lists else { return };
        let kept: BTreeSet<_> = lists.iter().flat_map(|list| list.split(|&byte| byte == b'\n')).collect();
        let mut loose = Vec::new();
        for entry in entries(&self.bundles) {
            let name = entry.file_name().into_encoded_bytes();
            if name.starts_with(b".tmp") {
                let _ = fs::remove_file(entry.path());
            } else if let Some(about) = entry.metadata().ok().filter(|_| !kept.contains(&name[..])) {
                loose.push((about.modified().ok(), about.len(), entry.path()));
            }
        }
        loose.sort();
        let mut used: u64 = loose.iter().map(|it| it.1).sum();
        for (_, length, file) in loose {
            if used + size > self.capacity && fs::remove_file(file).is_ok() {
                used -= length;
            }
        }
        self.room = self.capacity.saturating_sub(used);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_longest_unused_go_and_what_any_save_needs_stays() {
        let folder = tempfile::tempdir().unwrap();
        let bundles = [0, 1, 2, 3, 4].map(|byte| [byte; 100]);
        let hashes = bundles.map(|it| hash_of(&it));
        Cache::new(folder.path(), "other.db").keep(&hashes[..1]).unwrap();
        let mut cache = Cache { capacity: 300, ..Cache::new(folder.path(), "world.db") };
        for at in 0..4 {
            cache.write(hashes[at], &bundles[at]).unwrap();
            let then = SystemTime::UNIX_EPOCH + Duration::from_secs(1000 * at as u64);
            File::open(cache.file_of(hashes[at])).unwrap().set_modified(then).unwrap();
        }
        assert!(cache.has(hashes[1]));
        cache.write(hashes[4], &bundles[4]).unwrap();
        assert_eq!(hashes.map(|it| cache.has(it)), [true, true, false, true, true]);
    }

    #[test]
    fn a_damaged_bundle_is_never_given_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (mut cache, hash) = (Cache::new(folder.path(), "world.db"), hash_of(b"chair"));
        for is_read_first in [false, true] {
            cache.write(hash, b"chair").unwrap();
            fs::write(cache.file_of(hash), b"chain").unwrap();
            if is_read_first {
                assert_eq!((cache.read(hash), cache.has(hash)), (None, false));
            }
            cache.write(hash, b"chair").unwrap();
            assert_eq!(cache.read(hash).unwrap(), b"chair");
        }
    }
}
