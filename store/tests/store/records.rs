//! What is written is what is read.

use std::collections::HashSet;
use std::fs;

use fastrand::Rng;
use orbi_proc::{Records, Shelf};
use orbi_store::{Changes, Save, file_name};

use crate::{apply, closed, crashed, folder_of, log_of, open, random_changes, scratch};

#[test]
fn a_save_agrees_with_a_map_through_restarts() {
    let (folder, _) = scratch();
    let file = folder.path().join("file:odd ?#% é/worlds/w.db");
    let (mut rng, mut model) = (Rng::with_seed(4), Records::new());
    for _ in 0..10 {
        let (mut save, records) = open(&file);
        assert!(records == model);
        for _ in 0..5 {
            let changes = random_changes(&mut rng, 50);
            save.write(&changes).unwrap();
            apply(&mut model, changes);
        }
    }
    assert_eq!(Vec::from_iter(folder_of(&file).into_keys()), [file], "a closed save is one file");
}

#[test]
fn opening_makes_and_changes_nothing() {
    for make in [|_: &_| Records::new(), closed, crashed] {
        let (_folder, file) = scratch();
        let records = make(&file);
        let before = folder_of(&file);
        assert!(open(&file).1 == records);
        assert!(folder_of(&file) == before);
    }
}

#[test]
fn endless_churn_takes_bounded_room() {
    let (_folder, file) = scratch();
    let (mut save, _) = open(&file);
    let size = |file| fs::metadata(file).unwrap().len();
    let generation = |n: u64, bytes: Option<Vec<u8>>| -> Changes {
        let ids = (n * 500..(n + 1) * 500).map(|id| id.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        ids.map(|id| ((Shelf::Frame, id), bytes.clone())).collect()
    };
    save.write(&[((Shelf::Value, 0), Some(vec![1; 16 << 20]))].into()).unwrap();
    save.write(&[((Shelf::Value, 0), None)].into()).unwrap();
    for n in 1..=60 {
        let mut changes = generation(n, Some(vec![n as u8; 500]));
        changes.extend(generation(n - 1, None));
        save.write(&changes).unwrap();
        assert!(size(log_of(&file)) < 6 << 20);
    }
    assert!(size(file.clone()) < 1 << 20);
}

#[test]
fn every_world_has_a_safe_file_name_of_its_own() {
    assert_eq!(file_name("my-world_2"), "my-world_2.db");
    assert!(file_name("Café de l'été").starts_with("Café_de_l_été."));
    let long = ["x".repeat(64), "x".repeat(63), "𝒳".repeat(64), file_name("A").replace(".db", "")];
    let worlds = ["a", "A", "a b", "a_b", "a/b", "a\\b", "../a", ".", "..", "a.db", "a.old-1", "", "\0"];
    let mut seen = HashSet::new();
    for name in worlds.into_iter().chain(long.iter().map(String::as_str)).map(file_name) {
        assert!(name.len() < 230 && !name.contains(['/', '\\', '\0']) && !name.contains(".old-"), "{name}");
        assert!(seen.insert(name.to_lowercase()), "{name}");
    }
}

#[test]
fn a_fresh_start_keeps_every_old_save_with_its_log() {
    let (_folder, file) = scratch();
    assert_eq!(Save::fresh(&file).unwrap().1, None);
    let mut kept = Vec::new();
    for make in [crashed, closed, crashed] {
        let records = make(&file);
        kept.push((Save::fresh(&file).unwrap().1.unwrap(), records));
        assert!(!file.exists() && !log_of(&file).exists());
    }
    for (number, (aside, records)) in (1..).zip(kept) {
        assert_eq!(aside, file.with_file_name(format!("w.old-{number}.db")));
        assert!(open(&aside).1 == records);
    }
}

#[test]
fn a_new_save_takes_nothing_from_a_stray_log_or_draft() {
    let (_folder, file) = scratch();
    crashed(&file);
    fs::rename(&file, file.with_extension("db.new")).unwrap();
    let log = fs::read(log_of(&file)).unwrap();
    open(&file).0.write(&[((Shelf::World, 0), Some(vec![7]))].into()).unwrap();
    assert_eq!(open(&file).1, [((Shelf::World, 0), vec![7])].into());
    assert!(fs::read(file.with_extension("old-1.db-wal")).unwrap() == log);
}
