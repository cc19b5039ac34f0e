//! A save's files, as the system sees them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

/// The suffix of the write-ahead log, which holds the latest changes.
pub(crate) const LOG: &str = "-wal";

/// What SQLite may keep beside a database. It would take them for those of a new one by the same name.
const COMPANIONS: [&str; 3] = [LOG, "-shm", "-journal"];

/// Even at four bytes each, they leave room for the suffixes in a name of 255 bytes.
const NAME_CHARACTERS: usize = 48;

/// A world's own file name, also where the system ignores case. Any name but a plain one gets its hash added.
pub fn file_name(world: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if (1..=NAME_CHARACTERS).contains(&world.len()) && world.chars().all(is_plain) {
        return format!("{world}.db");
    }
    let readable = world.chars().map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' });
    let readable: String = readable.take(NAME_CHARACTERS).collect();
    let hash: String = Sha256::digest(world)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{readable}.{hash}.db")
}

pub(crate) fn beside(file: &Path, suffix: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Also true of a symbolic link that leads nowhere.
pub(crate) fn is_there(file: &Path) -> bool {
    fs::symlink_metadata(file).is_ok()
}

fn companions_of(file: &Path) -> impl Iterator<Item = &'static str> {
    COMPANIONS.into_iter().filter(|suffix| is_there(&beside(file, suffix)))
}

pub(crate) fn has_companions(file: &Path) -> bool {
    companions_of(file).next().is_some()
}

/// Gives `file` and its companions the first free name of the form `NAME.old-N.db`.
pub(crate) fn set_aside(file: &Path) -> io::Result<PathBuf> {
    let names = (1..=u32::MAX).map(|number| file.with_extension(format!("old-{number}.db")));
    let aside = { names }.find(|name| !is_there(name) && !has_companions(name));
    let aside = aside.ok_or(io::ErrorKind::AlreadyExists)?;
    // The log has both names while the database moves, so that no crash can part the two.
    for suffix in companions_of(file) {
        let (from, to) = (beside(file, suffix), beside(&aside, suffix));
        fs::hard_link(&from, &to).or_else(|_| fs::rename(&from, &to))?;
    }
    if is_there(file) {
        fs::rename(file, &aside)?;
    }
    companions_of(file).try_for_each(|suffix| fs::remove_file(beside(file, suffix)))?;
    sync_folder_of(file);
    Ok(aside)
}

/// Makes the name last through a power cut, on the file systems that can.
pub(crate) fn sync_folder_of(file: &Path) {
    if let Some(folder) = file.parent() {
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
    }
}

/// `file` as SQLite's URIs spell it. A bare path that began with `file:` would be taken for one.
pub(crate) fn uri(file: &Path) -> io::Result<String> {
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    let path: String = std::path::absolute(file)?.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    Ok(format!("file:{path}"))
}
