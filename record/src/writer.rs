//! Makes a recording.

use std::path::{Path, PathBuf};

use goal_low::Datum;
use orbi_proc::{Entry, Input, Logged, Mailbox, Order, Recorded, Recorder};
use rusqlite::types::Value;
use rusqlite::{Connection, params};

use crate::Result;
use crate::file::{APPLICATION, FORMAT, SCHEMA, micros};
use crate::stage::Stage;

/// Seconds between commits. With the kernel's own pulse, a crash loses under a second.
const COMMIT: f64 = 0.2;

/// A still of the whole stage follows when the samples since the last one have so many times its bytes, or at least
/// so many. That bounds both the work of a seek and the room that stills take.
const STILL_AFTER: usize = 8;
const LEAST_BETWEEN_STILLS: usize = 1 << 19;

pub struct Writer {
    file: Connection,
    path: PathBuf,
    stage: Stage,
    last: i64,
    committed: f64,
    /// Bytes of samples until the next still.
    until_still: usize,
    failure: Option<String>,
}

impl Writer {
    /// It never replaces a file.
    pub fn create(path: &Path, world: &str) -> std::result::Result<Self, String> {
        let create = || -> Result<Connection> {
            std::fs::File::create_new(path)?;
            let file = Connection::open(std::path::absolute(path)?)?;
            file.execute_batch(&format!(
                "PRAGMA page_size = 16384; PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {FORMAT}; {SCHEMA}
                 PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
            ))?;
            file.execute("INSERT INTO recording VALUES (?, strftime('%Y-%m-%dT%H:%M:%fZ'))", [world])?;
            Ok(file)
        };
        let file = create().map_err(|cause| format!("cannot record to {}: {cause}", path.display()))?;
        let (stage, until_still) = (Stage::default(), LEAST_BETWEEN_STILLS);
        Ok(Self { file, path: path.into(), stage, last: -1, committed: 0.0, until_still, failure: None })
    }

    /// For a peer that has failed to start.
    pub fn discard(self) {
        drop(self.file);
        let _ = std::fs::remove_file(self.path);
    }

    /// Until the kernel has ended. After a failure the world goes on, unrecorded.
    pub fn serve(mut self, mailbox: &Mailbox<dyn Recorder>) -> std::result::Result<(), String> {
        let mut has_told = false;
        while mailbox.serve(&mut self) {
            if let Some(failure) = self.failure.clone().filter(|_| !has_told) {
                has_told = mailbox.outlet().try_send(Input::Notice(failure)).is_ok();
            }
        }
        self.finish()
    }

    /// It leaves one file.
    pub fn finish(mut self) -> std::result::Result<(), String> {
        self.attempt(|it| {
            it.commit()?;
            // Not while somebody else reads it.
            let _ = it.file.execute_batch("PRAGMA journal_mode = DELETE");
            Ok(())
        });
        self.failure.map_or(Ok(()), Err)
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) {
        if let Some(Err(cause)) = self.failure.is_none().then(|| work(self)) {
            let (path, seconds) = (self.path.display(), self.committed);
            self.failure = Some(format!("the recording {path} ends at {seconds:.1} s: {cause}"));
        }
    }

    fn commit(&self) -> rusqlite::Result<()> {
        if self.file.is_autocommit() { Ok(()) } else { self.file.execute_batch("COMMIT") }
    }

    fn write(&mut self, seconds: f64, entries: Vec<Entry>, others: Vec<(f64, Recorded)>) -> Result<()> {
        if self.file.is_autocommit() {
            self.file.execute_batch("BEGIN")?;
        }
        others.into_iter().try_for_each(|(seconds, it)| add(&self.file, seconds, it))?;
        self.last = micros(seconds).max(self.last + 1);
        let bytes = postcard::to_stdvec(&entries)?;
        self.file.prepare_cached("INSERT INTO samples VALUES (?, ?)")?.execute(params![self.last, bytes])?;
        entries.into_iter().for_each(|it| self.stage.apply(it));
        // An empty row costs a seek about as much as this many bytes.
        self.until_still = self.until_still.saturating_sub(bytes.len() + 64);
        if self.until_still == 0 {
            let bytes = postcard::to_stdvec(&Stage::default().way_to(&self.stage))?;
            self.file.execute("INSERT INTO stills VALUES (?, ?)", params![self.last, bytes])?;
            self.until_still = LEAST_BETWEEN_STILLS.max(STILL_AFTER * bytes.len());
        }
        if self.committed + COMMIT <= seconds {
            self.commit()?;
            if self.committed.floor() < seconds.floor() {
                // So that a copy which lacks the log lacks little.
                self.file.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
            }
            self.committed = seconds;
        }
        Ok(())
    }
}

pub(crate) fn add(file: &Connection, seconds: f64, it: Recorded) -> Result<()> {
    let run = |query: &str, values: &[&dyn rusqlite::ToSql]| file.prepare_cached(query)?.execute(values);
    let seconds = micros(seconds) as f64 / 1e6;
    let cells = |it: Logged| {
        let value = match it.value {
            Datum::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                Value::Integer(number as i64)
            }
            Datum::Number(number) => Value::Real(number),
            Datum::Text(text) => Value::Text(text),
            _ => Value::Null,
        };
        (it.frame.map(|(shown, id)| (shown, id.to_string())).unzip(), it.name, value, it.sender)
    };
    match it {
        Recorded::Name(number, name) => run("INSERT INTO names VALUES (?, ?)", params![number, name]),
        Recorded::Kingdom(it) => run(
            "REPLACE INTO kingdoms VALUES (?, ?, ?)",
            params![it.id.0 as i64, it.name, postcard::to_stdvec(&it)?],
        ),
        Recorded::File(it) => run(
            "REPLACE INTO files VALUES (?, ?, ?, ?, ?)",
            params![it.kingdom.0 as i64, it.name, it.kind, it.hash, &it.bundle[..]],
        ),
        Recorded::Attendance { name, id, is_here } => run(
            "INSERT INTO attendance VALUES (?, ?, ?, ?)",
            params![seconds, name, id, if is_here { "came" } else { "left" }],
        ),
        Recorded::Slot(it) => {
            let ((frame, id), slot, value, _) = cells(it);
            run("INSERT INTO slots VALUES (?, ?, ?, ?, ?)", params![seconds, frame, id, slot, value])
        }
        Recorded::Event(it) => {
            let ((frame, id), event, value, sender) = cells(it);
            run(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
                params![seconds, frame, id, event, value, sender],
            )
        }
        Recorded::Bookmark(name) => run("REPLACE INTO bookmarks VALUES (?, ?)", params![seconds, name]),
    }?;
    Ok(())
}

impl Recorder for Writer {
    fn record(&mut self, seconds: f64, entries: Vec<Entry>, others: Vec<(f64, Recorded)>) {
        self.attempt(|it| it.write(seconds, entries, others));
    }

    fn obey(&mut self, _: Order) {}
}

#[cfg(test)]
mod tests {
    use goal_low::{FrameId, KingdomId};
    use orbi_proc::{Arrival, Kept};

    use super::*;
    use crate::Reel;

    #[test]
    fn a_seek_by_stills_finds_what_playing_from_the_start_does_and_the_way_there_is_whole() {
        let (folder, mut chance) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let path = folder.path().join("tape");
        let mut writer = Writer::create(&path, "w").unwrap();
        let arrival = Arrival {
            kingdom: KingdomId(1),
            class: (KingdomId(1), "Bird".into()),
            rank: 1,
            slots: Vec::new(),
        };
        for second in 0..300 {
            let entry = |_| match (FrameId(chance.u64(..50)), chance.u32(..100)) {
                (frame, 0) => Entry::Went(frame),
                (frame, 1) => Entry::Came(frame, arrival.clone().into()),
                (frame, slot) => Entry::Set(frame, slot % 4, Kept::Vector([chance.f64(); 3])),
            };
            writer.record(second.into(), (0..500).map(entry).collect(), Vec::new());
        }
        writer.finish().unwrap();
        let (reel, mut shown) = (Reel::open(&path).unwrap(), Stage::default());
        assert!(
            reel.file.query_row("SELECT count(*) FROM stills", [], |row| row.get::<_, u32>(0)).unwrap() > 2
        );
        for _ in 0..10 {
            let (time, mut played) = (chance.i64(0..300_000_000), Stage::default());
            reel.play([-1, time], |it| played.apply(it)).unwrap();
            assert_eq!(reel.stage_at(time).unwrap(), played);
            shown.way_to(&played).into_iter().for_each(|it| shown.apply(it));
            assert!(shown.way_to(&played).is_empty() && played.way_to(&shown).is_empty());
        }
    }
}
