//! One live peer's share of the data folder.

use std::env;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::flags::{self, MAX_NAME_BYTES};
use crate::register::{Register, Use};

pub(crate) struct Profile {
    folder: PathBuf,
    /// 1 for the data folder itself.
    number: u32,
    is_displaced: bool,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Profile {
    /// Takes a profile that no live peer holds: one that these `uses` have had, or else the first open one.
    pub(crate) fn open(data: Option<&Path>, uses: Vec<Use>) -> Result<Self, Failure> {
        let data = data.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("orbi")));
        let data = data.ok_or_else(|| Failure::new("there is no home folder; name a folder with --data"))?;
        let folder_of =
            |number| if number == 1 { data.clone() } else { data.join(format!("profile-{number}")) };
        let register = Register::read(&data, uses);
        let remembered = register.remembered().into_iter().filter(|&number| folder_of(number).is_dir());
        let mut is_displaced = false;
        for number in remembered.chain((1..).filter(|&number| register.is_open(number))) {
            let folder = folder_of(number);
            match lock(&folder) {
                Ok(lock) => {
                    register.record(number);
                    return Ok(Self { folder, number, is_displaced, _lock: lock });
                }
                Err(TryLockError::WouldBlock) => is_displaced |= register.keeps_a_kingdom(number),
                Err(TryLockError::Error(error)) => {
                    let folder = folder.display();
                    let reason = format!("cannot keep data in {folder}: {error}; name another with --data");
                    return Err(Failure::new(reason));
                }
            }
        }
        unreachable!("the numbers outlast the peers")
    }

    /// For a peer that will not find its kingdom as it left it.
    pub(crate) fn notice(&self) -> Option<String> {
        self.is_displaced.then(|| {
            format!(
                "another peer is using the profile that keeps this kingdom, so this one is another person, \
                 with its own save in {}",
                self.folder.display()
            )
        })
    }

    pub(crate) fn save_file(&self, world: &str) -> PathBuf {
        self.folder.join("worlds").join(orbi_store::file_name(world))
    }

    pub(crate) fn assets_folder(&self) -> PathBuf {
        self.folder.join("assets")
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
        let login = logins.chain(from_home()).find_map(|login| flags::name(&login).ok());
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
