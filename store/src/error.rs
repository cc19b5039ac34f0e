//! What can be wrong with a save, and the way out of each.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use orbi_proc::SAVE_FORMAT;
use rusqlite::ErrorCode;

#[derive(Debug)]
pub(crate) enum Fault {
    Empty,
    Damaged(String),
    Newer(u32),
    Locked,
    ReadOnly,
    Full,
    Gone,
    /// In the words of the system, or of SQLite.
    Other(String),
}

impl Fault {
    pub(crate) fn damaged(how: &str) -> Self {
        Self::Damaged(how.into())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DiskFull) => Self::Full,
            // The statements are fixed, so only the file can make one wrong, or give a row of other types.
            None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
                Self::damaged("its tables cannot be read")
            }
            Some(_) => Self::Other(error.to_string()),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "it is empty"),
            Self::Damaged(how) => write!(f, "it is damaged ({how})"),
            Self::Newer(format) => {
                write!(f, "it is from a newer orbi (format {format}; this one reads {SAVE_FORMAT})")
            }
            Self::Locked => write!(f, "it is locked by another program"),
            Self::ReadOnly => write!(f, "it is read-only"),
            Self::Full => write!(f, "the disk is full"),
            Self::Gone => write!(f, "it has been moved or deleted"),
            Self::Other(cause) => write!(f, "{cause}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Doing {
    Open,
    SetAside,
    Write,
    Finish,
}

/// Its text names the file, the cause and the way out.
#[derive(Debug)]
pub struct Error {
    pub(crate) doing: Doing,
    pub(crate) file: PathBuf,
    pub(crate) fault: Fault,
}

impl Error {
    pub(crate) fn new(doing: Doing, file: &Path, fault: Fault) -> Self {
        Self { doing, file: file.into(), fault }
    }

    /// For a record that is whole, but that the kernel cannot read.
    pub fn damaged(file: &Path, how: &str) -> Self {
        Self::new(Doing::Open, file, Fault::damaged(how))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { doing, file, fault } = self;
        let file = file.display();
        let remedy = match fault {
            Fault::Empty | Fault::Damaged(_) => "restore it from a backup",
            Fault::Newer(_) => "upgrade",
            Fault::Locked => "close that program",
            Fault::ReadOnly => "make it writable",
            Fault::Full => "free some space",
            Fault::Gone => "put it back",
            Fault::Other(_) => "check the disk, and your rights to the file and its folder",
        };
        match (doing, fault) {
            (Doing::Open, Fault::Locked) => write!(f, "cannot open the save {file}: {fault}; {remedy}"),
            (Doing::Open, _) => {
                write!(f, "cannot open the save {file}: {fault}; {remedy}, or set it aside with --fresh")
            }
            (Doing::SetAside, _) => write!(f, "cannot set the save {file} aside: {fault}; {remedy}"),
            (Doing::Write, _) => write!(f, "cannot save to {file}: {fault}; {remedy}"),
            (Doing::Finish, _) => write!(f, "the latest changes were not saved to {file}: {fault}"),
        }
    }
}

impl std::error::Error for Error {}
