//! One world's save, from opening it to closing it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use orbi_proc::{Key, Records};
use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::error::{Doing, Error, Fault};
use crate::files::{self, LOG, beside, is_there};
use crate::tables::{self, Changes, Ledger};

/// Enough for a peer that has just been killed to let go.
const LOCK_PATIENCE: Duration = Duration::from_millis(200);

/// SQLite folds the log into the database at about this size. After a larger batch, it is cut back to this.
const LOG_BYTES: u64 = 4 << 20;

/// A save is read once, so SQLite needs little more of it in memory than the upper levels of its trees.
const CACHE_KIB: u32 = 256;

/// A damaged log looks like one that a crash cut short, and is dropped in silence. This bounds what it holds.
const LOG_AGE: Duration = Duration::from_secs(5);

pub struct Save {
    file: PathBuf,
    /// Holds the lock. There is none until the first write if the save is new, or the disk was full.
    db: Option<Connection>,
    ledger: Ledger,
    /// When the log was last folded in. Before the first write there is no such time.
    folded: Option<Instant>,
}

impl Save {
    /// Reads and checks the whole of `file`, which need not exist. Nothing is made or changed before the
    /// first write, so a save that is dropped stays as it was.
    pub fn open(file: &Path) -> Result<(Self, Records), Error> {
        Self::read(file).map_err(|fault| Error::new(Doing::Open, file, fault))
    }

    /// Sets aside whatever `file` holds, and says where, if there was anything.
    pub fn fresh(file: &Path) -> Result<(Self, Option<PathBuf>), Error> {
        let refuse = |fault| Error::new(Doing::SetAside, file, fault);
        // Whoever has it open would go on writing to a log that is no longer beside it.
        if let Err(Fault::Locked) = check_file(file).and_then(|()| lock(file)) {
            return Err(refuse(Fault::Locked));
        }
        let aside = is_there(file).then(|| files::set_aside(file)).transpose();
        Ok((Self::empty(file), aside.map_err(|error| refuse(error.into()))?))
    }

    fn empty(file: &Path) -> Self {
        Self { file: file.into(), db: None, ledger: Ledger::default(), folded: None }
    }

    fn read(file: &Path) -> Result<(Self, Records), Fault> {
        match fs::symlink_metadata(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok((Self::empty(file), Records::new()));
            }
            _ => check_file(file)?,
        }
        let (db, (records, ledger)) = match lock(file) {
            Ok(db) => tables::read(&db).map(|contents| (Some(db), contents))?,
            Err(Fault::Full) if !is_there(&log_of(file)?) => {
                (None, tables::read(&connect(file, "mode=ro&immutable=1")?)?)
            }
            Err(fault) => return Err(fault),
        };
        Ok((Self { db, ledger, ..Self::empty(file) }, records))
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub(crate) fn holds(&self, key: &Key) -> bool {
        self.ledger.holds(key)
    }

    /// All or nothing. On success the changes are on the disk.
    pub fn write(&mut self, changes: &Changes) -> Result<(), Error> {
        // Folding frees the log's room, which may be all that a nearly full disk lacks.
        let mut attempt = || self.commit(changes).inspect_err(|_| self.fold("TRUNCATE"));
        attempt().or_else(|_| attempt()).map_err(|fault| Error::new(Doing::Write, &self.file, fault))?;
        if self.folded.is_some_and(|folded| folded.elapsed() > LOG_AGE)
            || self.has_outgrown_its_file() == Some(true)
        {
            self.fold("PASSIVE");
        }
        Ok(())
    }

    fn commit(&mut self, changes: &Changes) -> Result<(), Fault> {
        let db = match &mut self.db {
            // The system would go on taking writes that nobody could ever read.
            Some(_) if !is_there(&self.file) => return Err(Fault::Gone),
            Some(db) => db,
            none => none.insert(make_and_lock(&self.file, &self.ledger)?),
        };
        if self.folded.is_none() {
            db.execute_batch(&format!(
                "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = {LOG_BYTES};
                 PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -{CACHE_KIB}"
            ))?;
            db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            self.folded = Some(Instant::now());
        }
        Ok(tables::write(db, &mut self.ledger, changes)?)
    }

    /// The database must claim its room early: a log that had taken the disk's last could never be folded in.
    fn has_outgrown_its_file(&self) -> Option<bool> {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let size: i64 = self.db.as_ref()?.query_one(size, [], |row| row.get(0)).ok()?;
        Some(size.cast_unsigned() > fs::metadata(&self.file).ok()?.len())
    }

    /// A failure loses nothing: what was not folded in stays in the log.
    fn fold(&mut self, mode: &str) {
        if let (Some(db), Some(folded)) = (&self.db, &mut self.folded) {
            let _ = db.execute_batch(&format!("PRAGMA wal_checkpoint({mode})"));
            *folded = Instant::now();
        }
    }
}

/// Never call it while holding the lock, which ends when this process closes any handle on the file.
fn check_file(file: &Path) -> Result<(), Fault> {
    let metadata = fs::metadata(file)?;
    if !metadata.is_file() {
        return Err(Fault::damaged("it is not a file"));
    }
    tables::check_header(File::open(file)?)?;
    if metadata.permissions().readonly() {
        return Err(Fault::ReadOnly);
    }
    // SQLite would settle for reading, and fail only later.
    Ok(File::options().write(true).open(file).map(drop)?)
}

fn connect(file: &Path, options: &str) -> Result<Connection, Fault> {
    let uri = format!("{}?{options}", files::uri(file)?);
    Ok(Connection::open_with_flags(uri, OpenFlags::default())?)
}

/// Keeps every other program out, readers too: one that stayed would make the log grow without end.
fn lock(file: &Path) -> Result<Connection, Fault> {
    let db = connect(file, "mode=rw")?;
    // Closing folds a log in, which a save that is refused must be spared.
    let log = log_of(file)?;
    let has_log = is_there(&log);
    db.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
    db.busy_timeout(LOCK_PATIENCE)?;
    match db.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK") {
        // Even to read, SQLite makes a log. It does not say why it could not, so the system is asked.
        Err(error) if !has_log && error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) => {
            if !is_there(&log) {
                File::create_new(&log).and_then(|_| fs::remove_file(&log))?;
            }
            Err(error.into())
        }
        outcome => Ok(outcome.map(|()| db)?),
    }
}

/// SQLite follows symbolic links.
fn log_of(file: &Path) -> io::Result<PathBuf> {
    Ok(beside(&fs::canonicalize(file)?, LOG))
}

fn make_and_lock(file: &Path, ledger: &Ledger) -> Result<Connection, Fault> {
    if !is_there(file) {
        make(file)?;
    }
    check_file(file)?;
    let db = lock(file)?;
    if ledger.agrees_with(&db)? { Ok(db) } else { Err(Fault::Gone) }
}

/// A save takes its name only once it is whole, so no crash leaves one that is empty.
fn make(file: &Path) -> Result<(), Fault> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
        files::sync_folder_of(folder);
    }
    if files::has_companions(file) {
        files::set_aside(file)?;
    }
    let draft = beside(file, ".new");
    let handle = File::create(&draft)?;
    let db = connect(&draft, "mode=rw")?;
    db.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
         PRAGMA auto_vacuum = FULL",
    )?;
    tables::create(&db)?;
    db.execute_batch("PRAGMA journal_mode = WAL")?;
    db.close().map_err(|(_, error)| error)?;
    handle.sync_all()?;
    fs::rename(&draft, file)?;
    files::sync_folder_of(file);
    Ok(())
}
