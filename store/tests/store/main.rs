//! The store on real files.

mod bad_input;
mod disk;
mod kernel;
mod records;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use orbi_proc::{Records, Shelf};
use orbi_store::{Changes, Save};
use tempfile::TempDir;

const SHELVES: [Shelf; 6] =
    [Shelf::World, Shelf::Kingdom, Shelf::Code, Shelf::Value, Shelf::Frame, Shelf::Grave];

/// A folder, and the path of a save in it.
fn scratch() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("w.db");
    (folder, file)
}

fn log_of(file: &Path) -> PathBuf {
    file.with_extension("db-wal")
}

#[track_caller]
fn open(file: &Path) -> (Save, Records) {
    Save::open(file).unwrap_or_else(|error| panic!("{error}"))
}

/// Writes and deletions among a few keys, from both ends of their range. Some records overflow a page.
fn random_changes(rng: &mut Rng, count: usize) -> Changes {
    let change = |_| {
        let key = (SHELVES[rng.usize(..SHELVES.len())], rng.i64(-20..20).cast_unsigned());
        let size = if rng.u8(..20) == 0 { rng.usize(..10_000) } else { rng.usize(..200) };
        (key, (rng.u8(..4) > 0).then(|| (0..size).map(|_| rng.u8(..)).collect()))
    };
    (0..count).map(change).collect()
}

fn apply(records: &mut Records, changes: Changes) {
    for (key, bytes) in changes {
        match bytes {
            Some(bytes) => records.insert(key, bytes),
            None => records.remove(&key),
        };
    }
}

/// Every file beside `file`, with its bytes.
fn folder_of(file: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(file.parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap_or_default())).collect()
}

/// Makes a save as a quit leaves it.
fn closed(file: &Path) -> Records {
    let (mut save, mut records) = open(file);
    let changes = random_changes(&mut Rng::with_seed(1), 200);
    save.write(&changes).unwrap();
    apply(&mut records, changes);
    records
}

/// Makes a save as a crash leaves it, with its latest changes in the log.
fn crashed(file: &Path) -> Records {
    let (_folder, live) = scratch();
    closed(&live);
    let (mut save, mut records) = open(&live);
    let changes = Changes::from([(*records.keys().next().unwrap(), Some(vec![2]))]);
    save.write(&changes).unwrap();
    apply(&mut records, changes);
    fs::copy(&live, file).unwrap();
    assert!(fs::copy(log_of(&live), log_of(file)).unwrap() > 0);
    records
}
