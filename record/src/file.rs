//! A recording's tables, and reading them.

use std::io::Read;
use std::path::{Path, PathBuf};

use goal_low::KingdomId;
use orbi_proc::{Entry, Playback, RecordedFile};
use rusqlite::{Connection, OpenFlags, OptionalExtension};

use crate::Result;
use crate::stage::Stage;

/// "orbr", and the format: of the tables, and of the bytes in them.
pub(crate) const APPLICATION: i32 = 0x6f72_6272;
pub(crate) const FORMAT: i32 = 1;

pub(crate) const SCHEMA: &str = "
CREATE TABLE recording (world TEXT NOT NULL, started TEXT NOT NULL);
CREATE TABLE attendance (seconds REAL NOT NULL, peer TEXT NOT NULL, id TEXT NOT NULL, event TEXT NOT NULL);
CREATE TABLE slots (seconds REAL NOT NULL, frame TEXT, id TEXT, slot TEXT NOT NULL, value);
CREATE TABLE events (seconds REAL NOT NULL, frame TEXT, id TEXT, event TEXT NOT NULL, value, sender TEXT);
CREATE TABLE bookmarks (seconds REAL NOT NULL, name TEXT PRIMARY KEY);
CREATE TABLE names (number INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE kingdoms (id INTEGER PRIMARY KEY, name TEXT NOT NULL, listing BLOB NOT NULL);
CREATE TABLE files (kingdom INTEGER, name TEXT, kind INTEGER, hash BLOB, bundle BLOB, PRIMARY KEY (kingdom, name));
CREATE TABLE samples (micros INTEGER PRIMARY KEY, entries BLOB NOT NULL);
CREATE TABLE stills (micros INTEGER PRIMARY KEY, entries BLOB NOT NULL);
";

pub(crate) fn micros(seconds: f64) -> i64 {
    (seconds * 1e6).round() as i64
}

/// Whether it is an SQLite file at all. Whose, [`Reel::open`] finds out.
pub fn is_recording(path: &Path) -> bool {
    let mut start = [0; 16];
    std::fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && &start == b"SQLite format 3\0"
}

/// A recording that is open for reading.
pub struct Reel {
    pub(crate) file: Connection,
    pub(crate) path: PathBuf,
    /// The times of its first sample and its last.
    pub(crate) span: [i64; 2],
}

impl Reel {
    pub fn open(path: &Path) -> std::result::Result<Self, String> {
        Self::try_open(path).map_err(|cause| format!("cannot read the recording {}: {cause}", path.display()))
    }

    fn try_open(path: &Path) -> Result<Self> {
        std::fs::File::open(path)?;
        if !is_recording(path) {
            return Err("it is no recording".into());
        }
        // SQLite falls back on reading, and a recording that was cut off is mended as it opens.
        let file =
            Connection::open_with_flags(std::path::absolute(path)?, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        file.pragma_update(None, "trusted_schema", false)?;
        let read = |name| file.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        if read("application_id")? != APPLICATION {
            return Err("it is no recording".into());
        } else if read("user_version")? > FORMAT {
            return Err("it is from a newer orbi; upgrade".into());
        }
        let end = |which| {
            file.query_row(&format!("SELECT coalesce({which}(micros), 0) FROM samples"), [], |row| row.get(0))
        };
        Ok(Self { span: [end("min")?, end("max")?], file, path: path.into() })
    }

    pub fn seconds(&self) -> f64 {
        self.span[1] as f64 / 1e6
    }

    pub(crate) fn beginning(&self) -> Result<Playback> {
        let mut query = self.file.prepare("SELECT name FROM names ORDER BY number")?;
        let names = query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
        let mut query = self.file.prepare("SELECT listing FROM kingdoms")?;
        let kingdoms = query.query_and_then([], |row| Ok(postcard::from_bytes(row.get_ref(0)?.as_blob()?)?));
        let kingdoms = kingdoms?.collect::<Result<_>>()?;
        let mut query = self.file.prepare("SELECT name, seconds FROM bookmarks ORDER BY seconds")?;
        let bookmarks = query.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
        Ok(Playback::Begin { names, kingdoms, seconds: self.seconds(), bookmarks })
    }

    pub(crate) fn files(&self, mut give: impl FnMut(RecordedFile)) -> Result<()> {
        let mut query = self.file.prepare("SELECT kingdom, name, kind, hash, bundle FROM files")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let (kingdom, bundle) =
                (KingdomId(row.get::<_, i64>(0)? as u64), row.get_ref(4)?.as_blob()?.into());
            give(RecordedFile { kingdom, name: row.get(1)?, kind: row.get(2)?, hash: row.get(3)?, bundle });
        }
        Ok(())
    }

    /// The entries after one time, up to another.
    pub(crate) fn play(&self, [after, until]: [i64; 2], mut give: impl FnMut(Entry)) -> Result<()> {
        let mut query =
            self.file.prepare_cached("SELECT entries FROM samples WHERE micros > ? AND micros <= ?")?;
        let mut rows = query.query([after, until])?;
        while let Some(row) = rows.next()? {
            postcard::from_bytes::<Vec<Entry>>(row.get_ref(0)?.as_blob()?)?.into_iter().for_each(&mut give);
        }
        Ok(())
    }

    pub(crate) fn stage_at(&self, micros: i64) -> Result<Stage> {
        let query = "SELECT micros, entries FROM stills WHERE micros <= ? ORDER BY micros DESC LIMIT 1";
        let still: Option<(i64, Vec<u8>)> =
            self.file.query_row(query, [micros], |row| row.try_into()).optional()?;
        let mut stage = Stage::default();
        if let Some((_, bytes)) = &still {
            postcard::from_bytes::<Vec<Entry>>(bytes)?.into_iter().for_each(|it| stage.apply(it));
        }
        self.play([still.map_or(-1, |it| it.0), micros], |it| stage.apply(it))?;
        Ok(stage)
    }
}
