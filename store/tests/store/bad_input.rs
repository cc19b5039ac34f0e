//! Saves that are refused, and left as they were.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use orbi_proc::SAVE_FORMAT;
use orbi_store::Save;
use rusqlite::Connection;

use crate::{closed, crashed, folder_of, open, random_changes, scratch};

#[track_caller]
fn is_refused(file: &Path, word: &str) {
    let before = folder_of(file);
    let message = Save::open(file).err().expect("it opened").to_string();
    assert!([word, file.to_str().unwrap(), "--fresh"].iter().all(|it| message.contains(it)), "{message}");
    assert!(folder_of(file) == before, "something changed: {message}");

    let aside = Save::fresh(file).unwrap().1.unwrap();
    assert!(fs::read(aside).unwrap_or_default() == before[file]);
    assert!(open(file).1.is_empty());
}

#[test]
fn what_is_no_save_is_refused_even_beside_a_log() {
    for make in [closed, crashed] {
        for (bytes, word) in [(&b""[..], "empty"), (b"SQLite", "damaged"), (&[0x5a; 9000], "damaged")] {
            let (_folder, file) = scratch();
            make(&file);
            fs::write(&file, bytes).unwrap();
            is_refused(&file, word);
        }
    }
    let (_folder, file) = scratch();
    Connection::open(&file).unwrap().execute_batch("CREATE TABLE recipes (name)").unwrap();
    is_refused(&file, "damaged");
    fs::create_dir(&file).unwrap();
    is_refused(&file, "not a file");
}

#[test]
fn a_save_that_another_program_changed_is_refused() {
    for (statement, word) in [
        (format!("PRAGMA user_version = {}; DROP TABLE frame", SAVE_FORMAT + 1).as_str(), "newer"),
        ("PRAGMA user_version = 0", "damaged"),
        ("DROP TABLE grave", "damaged"),
        ("DELETE FROM checksums", "damaged"),
        ("DELETE FROM frame WHERE id = (SELECT min(id) FROM frame)", "missing"),
        ("UPDATE frame SET bytes = x'00'", "checksum"),
        ("UPDATE frame SET id = id + 1000", "checksum"),
        ("UPDATE frame SET bytes = 5", "damaged"),
    ] {
        let (_folder, file) = scratch();
        closed(&file);
        Connection::open(&file).unwrap().execute_batch(statement).unwrap();
        is_refused(&file, word);
    }
}

#[test]
fn a_copy_that_sqlite_made_is_a_save() {
    let (_folder, file) = scratch();
    let (records, copy) = (closed(&file), file.with_file_name("copy.db"));
    Connection::open(&file).unwrap().execute("VACUUM INTO ?", [copy.to_str()]).unwrap();
    open(&copy).0.write(&Default::default()).unwrap();
    assert!(open(&copy).1 == records);
}

#[test]
fn a_truncated_save_is_refused() {
    for make in [closed, crashed] {
        for kept in [|_| 80, |_| 4096, |size| size / 2 + 1] as [fn(usize) -> usize; 3] {
            let (_folder, file) = scratch();
            make(&file);
            let bytes = fs::read(&file).unwrap();
            fs::write(&file, &bytes[..kept(bytes.len())]).unwrap();
            is_refused(&file, "damaged");
        }
    }
}

#[test]
fn a_flipped_bit_is_found_or_harmless() {
    const PAGE: usize = 4096;
    let (_folder, file) = scratch();
    let records = closed(&file);
    let good = fs::read(&file).unwrap();
    let (mut rng, mut found) = (Rng::with_seed(3), 0);
    for round in 0..400 {
        // Headers are a small part of the file, and most of what can go wrong.
        let at = match round {
            ..100 => round,
            100..250 => rng.usize(..good.len() / PAGE) * PAGE + rng.usize(..16),
            _ => rng.usize(..good.len()),
        };
        let mut bad = good.clone();
        bad[at] ^= 1 << rng.u8(..8);
        fs::write(&file, &bad).unwrap();
        match Save::open(&file) {
            Ok((mut save, read)) => {
                assert!(read == records, "byte {at}");
                save.write(&random_changes(&mut rng, 20))
                    .unwrap_or_else(|error| panic!("byte {at}: {error}"));
            }
            Err(_) => {
                assert!(folder_of(&file) == [(file.clone(), bad)].into(), "byte {at}");
                found += 1;
            }
        }
    }
    assert!(found > 100, "{found}");
}

#[test]
fn a_read_only_save_is_refused() {
    let (_folder, file) = scratch();
    closed(&file);
    let mut permissions = fs::metadata(&file).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&file, permissions).unwrap();
    is_refused(&file, "read-only");
}

#[test]
fn a_locked_save_is_neither_opened_nor_set_aside() {
    for statement in ["BEGIN IMMEDIATE", "BEGIN; SELECT * FROM checksums"] {
        let (_folder, file) = scratch();
        let records = closed(&file);
        let before = fs::read(&file).unwrap();
        let other = Connection::open(&file).unwrap();
        other.execute_batch(statement).unwrap();
        for error in [Save::open(&file).err(), Save::fresh(&file).err()] {
            assert!(error.unwrap().to_string().contains("locked by another program"));
        }
        assert!(fs::read(&file).unwrap() == before);
        drop(other);
        assert!(open(&file).1 == records);
    }
}
