//! One live peer's share of the data folder.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::cli::{self, MAX_NAME_BYTES};
use crate::failure::Failure;

pub(crate) struct Profile {
    folder: PathBuf,
    /// 1 for the data folder itself.
    number: u32,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Profile {
    /// Takes the first profile that no live peer holds.
    pub(crate) fn open(data: Option<&Path>) -> Result<Self, Failure> {
        let data = data.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("orbi")));
        let data = data.ok_or_else(|| Failure::new("there is no home folder; name a folder with --data"))?;
        let mut number = 1;
        loop {
            let folder = if number == 1 { data.clone() } else { data.join(format!("profile-{number}")) };
            match lock(&folder) {
                Ok(lock) => return Ok(Self { folder, number, _lock: lock }),
                Err(TryLockError::WouldBlock) => number += 1,
                Err(TryLockError::Error(error)) => {
                    let folder = folder.display();
                    let reason = format!("cannot keep data in {folder}: {error}; name another with --data");
                    return Err(Failure::new(reason));
                }
            }
        }
    }

    pub(crate) fn identity_file(&self) -> PathBuf {
        self.folder.join("identity")
    }

    pub(crate) fn history_file(&self) -> PathBuf {
        self.folder.join("history")
    }

    pub(crate) fn default_name(&self) -> String {
        let from_home = || Some(env::home_dir()?.file_name()?.to_str()?.to_owned());
        let logins = ["USER", "LOGNAME", "USERNAME"].into_iter().filter_map(|key| env::var(key).ok());
        let login = logins.chain(from_home()).find_map(|login| cli::name(&login).ok());
        let login = login.unwrap_or_else(|| "visitor".into());
        let suffix = if self.number == 1 { String::new() } else { format!("-{}", self.number) };
        [&login[..login.floor_char_boundary(MAX_NAME_BYTES - suffix.len())], &suffix].concat()
    }
}

fn lock(folder: &Path) -> Result<File, TryLockError> {
    let file = fs::create_dir_all(folder).and_then(|()| File::create(folder.join("lock")));
    let file = file.map_err(TryLockError::Error)?;
    file.try_lock().map(|()| file)
}
