//! The format: a table for each shelf, a checksum for each record, and the sum of them all.
//!
//! SQLite checks neither what a row holds nor that every row is there. The checksums show the first, and
//! their sum the second.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;

use orbi_proc::{Key, Records, SAVE_FORMAT, Shelf};
use rusqlite::{Connection, params};

use crate::error::Fault;

/// `None` deletes.
pub type Changes = BTreeMap<Key, Option<Vec<u8>>>;

const APPLICATION_ID: [u8; 4] = *b"orbi";

const SHELVES: [(Shelf, &str); 6] = [
    (Shelf::World, "world"),
    (Shelf::Kingdom, "kingdom"),
    (Shelf::Code, "code"),
    (Shelf::Value, "value"),
    (Shelf::Frame, "frame"),
    (Shelf::Grave, "grave"),
];

/// The checksum of each record in the file.
#[derive(Default)]
pub(crate) struct Ledger {
    checksums: HashMap<Key, u32>,
    sum: i64,
}

impl Ledger {
    pub(crate) fn holds(&self, key: &Key) -> bool {
        self.checksums.contains_key(key)
    }

    pub(crate) fn agrees_with(&self, db: &Connection) -> Result<bool, Fault> {
        Ok(self.sum == db.query_one("SELECT sum FROM checksums", [], |row| row.get::<_, i64>(0))?)
    }
}

fn checksum((shelf, id): Key, bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&[shelf as u8]);
    hasher.update(&id.to_le_bytes());
    hasher.update(bytes);
    hasher.finalize()
}

fn schema() -> Vec<String> {
    let columns = "(id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, bytes BLOB NOT NULL)";
    let shelves = SHELVES.iter().map(|(_, table)| format!("CREATE TABLE {table} {columns}"));
    shelves.chain(["CREATE TABLE checksums (sum INTEGER NOT NULL)".into()]).collect()
}

pub(crate) fn create(db: &Connection) -> rusqlite::Result<()> {
    let (id, schema) = (i32::from_be_bytes(APPLICATION_ID), schema().join(";"));
    db.execute_batch(&format!(
        "BEGIN; {schema}; INSERT INTO checksums VALUES (0);
         PRAGMA application_id = {id}; PRAGMA user_version = {SAVE_FORMAT}; COMMIT"
    ))
}

/// Comes before SQLite sees the file: it would delete an empty one's log, and roll a stranger's journal back.
pub(crate) fn check_header(file: impl Read) -> Result<(), Fault> {
    const MAGIC: &[u8] = b"SQLite format 3\0";
    const VERSIONS_AT: usize = 18;
    const APPLICATION_ID_AT: usize = 68;
    let mut header = Vec::new();
    file.take((APPLICATION_ID_AT + APPLICATION_ID.len()) as u64).read_to_end(&mut header)?;
    // With any other version of its own format, SQLite would take the file for a read-only one.
    let is_sqlite =
        |header: &[u8]| header.starts_with(MAGIC) && matches!(header[VERSIONS_AT..], [1, 1, ..] | [2, 2, ..]);
    match header.get(APPLICATION_ID_AT..) {
        _ if header.is_empty() => Err(Fault::Empty),
        Some(id) if id == APPLICATION_ID && is_sqlite(&header) => Ok(()),
        _ => Err(Fault::damaged("it does not begin as a save of orbi's does")),
    }
}

pub(crate) fn read(db: &Connection) -> Result<(Records, Ledger), Fault> {
    check_structure(db)?;
    let (mut records, mut ledger) = (Vec::new(), Ledger::default());
    for (shelf, table) in SHELVES {
        let mut select = db.prepare(&format!("SELECT id, checksum, bytes FROM {table}"))?;
        let mut rows = select.query([])?;
        while let Some(row) = rows.next()? {
            let (id, written, bytes): (i64, u32, Vec<u8>) = row.try_into()?;
            let key = (shelf, id.cast_unsigned());
            if checksum(key, &bytes) != written {
                return Err(Fault::Damaged(format!("a record in the table `{table}` fails its checksum")));
            }
            ledger.checksums.insert(key, written);
            ledger.sum = ledger.sum.wrapping_add(written.into());
            records.push((key, bytes));
        }
    }
    match ledger.agrees_with(db)? {
        true => Ok((records.into_iter().collect(), ledger)),
        false => Err(Fault::damaged("records are missing or out of date")),
    }
}

fn check_structure(db: &Connection) -> Result<(), Fault> {
    let format: i64 = db.query_one("PRAGMA user_version", [], |row| row.get(0))?;
    match u32::try_from(format) {
        Ok(SAVE_FORMAT) => {}
        Ok(newer) if newer > SAVE_FORMAT => return Err(Fault::Newer(newer)),
        _ => return Err(Fault::Damaged(format!("there is no format {format}"))),
    }
    let mut select = db.prepare("SELECT sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'")?;
    let found = select.query_map([], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?;
    if found != schema() {
        return Err(Fault::damaged("its tables are not those of a save"));
    }
    // Damage to the trees or the free pages may spare every record, and then spoil a later write.
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" { Ok(()) } else { Err(Fault::damaged("its pages do not fit together")) }
}

/// All or nothing, in the file and in `ledger` alike.
pub(crate) fn write(db: &mut Connection, ledger: &mut Ledger, changes: &Changes) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    let mut sum = ledger.sum;
    let mut entries = Vec::with_capacity(changes.len());
    for (shelf, table) in SHELVES {
        let mut put = transaction.prepare_cached(&format!("REPLACE INTO {table} VALUES (?, ?, ?)"))?;
        let mut delete = transaction.prepare_cached(&format!("DELETE FROM {table} WHERE id = ?"))?;
        for (&key, bytes) in changes.range((shelf, 0)..=(shelf, u64::MAX)) {
            let (id, new) = (key.1.cast_signed(), bytes.as_ref().map(|bytes| checksum(key, bytes)));
            match bytes {
                Some(bytes) => put.execute(params![id, new, bytes])?,
                None => delete.execute([id])?,
            };
            let old = ledger.checksums.get(&key).copied();
            sum = sum.wrapping_add(i64::from(new.unwrap_or(0)) - i64::from(old.unwrap_or(0)));
            entries.push((key, new));
        }
    }
    assert_eq!(entries.len(), changes.len(), "every shelf has a table");
    transaction.prepare_cached("UPDATE checksums SET sum = ?")?.execute([sum])?;
    transaction.commit()?;

    ledger.sum = sum;
    for (key, new) in entries {
        match new {
            Some(new) => ledger.checksums.insert(key, new),
            None => ledger.checksums.remove(&key),
        };
    }
    Ok(())
}
