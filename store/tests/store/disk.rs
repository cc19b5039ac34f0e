//! Full disks and crashes. A test that needs a process of its own runs itself again, as a child.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;
use orbi_proc::{Records, Shelf};
use orbi_store::Changes;

use crate::kernel::Served;
use crate::{apply, closed, crashed, open, random_changes, scratch};

/// Tells a child where its save is.
const CHILD: &str = "ORBI_STORE_TEST_FILE";

fn as_child<'a>(command: &'a mut Command, file: &Path) -> &'a mut Command {
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture", "--quiet"]).env(CHILD, file)
}

/// Runs `test` with a save on a disk of 1 MiB and 16 files, which is mounted in a namespace of its own.
fn on_a_small_disk(test: impl FnOnce(&Path)) {
    if let Some(file) = env::var_os(CHILD) {
        return test(file.as_ref());
    }
    let (folder, file) = scratch();
    let mut unshare = Command::new("unshare");
    let script = r#"mount -t tmpfs -o size=1m,nr_inodes=16 small "$0" && exec "$@""#;
    unshare.args(["--user", "--map-root-user", "--mount", "sh", "-c", script]);
    let output =
        as_child(unshare.arg(folder.path()).arg(env::current_exe().unwrap()), &file).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(said.contains("ok. 1 passed"), "{said}");
}

/// Takes all the room, and all the files. Removing the folder that it gives frees them.
fn fill(file: &Path) -> PathBuf {
    let folder = file.with_file_name("filler");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("large"), vec![0; 2 << 20]).unwrap_err();
    assert!((0..16).any(|n| fs::write(folder.join(n.to_string()), "").is_err()));
    folder
}

/// Writes until the store has complained, and a while longer.
fn write_in_vain(store: &Served, file: &Path, model: &mut Records) {
    let mut rng = Rng::with_seed(5);
    let large = Changes::from([((Shelf::Code, 100), Some(vec![1; 200_000]))]);
    for changes in [large].into_iter().chain((0..20).map(|_| random_changes(&mut rng, 30))) {
        store.write(changes.clone());
        apply(model, changes);
    }
    store.says(&["cannot save", file.to_str().unwrap(), "the disk is full"]);
}

#[test]
fn a_full_disk_is_reported_once_and_nothing_is_lost() {
    on_a_small_disk(|file| {
        let mut model = closed(file);
        let store = Served::start(file);
        let filler = fill(file);
        write_in_vain(&store, file, &mut model);
        fs::remove_dir_all(filler).unwrap();
        store.says(&["works again"]);
        store.quit(Changes::new()).unwrap();
        assert!(open(file).1 == model);
    });
}

#[test]
fn a_disk_that_is_full_from_the_start_keeps_nobody_out() {
    on_a_small_disk(|file| {
        for make in [|_: &_| Records::new(), closed, crashed] {
            let mut model = make(file);
            let filler = fill(file);
            assert!(open(file).1 == model);
            let store = Served::start(file);
            write_in_vain(&store, file, &mut model);
            fs::remove_dir_all(filler).unwrap();
            store.says(&["works again"]);
            store.quit(Changes::new()).unwrap();
            assert!(open(file).1 == model);
            fs::remove_file(file).unwrap();
        }
    });
}

#[test]
fn changes_that_never_fit_are_an_error_at_the_end_and_the_last_good_save_stays() {
    on_a_small_disk(|file| {
        let good = closed(file);
        let store = Served::start(file);
        fill(file);
        write_in_vain(&store, file, &mut Records::new());
        let message = store.quit(Changes::new()).unwrap_err().to_string();
        assert!(message.contains("not saved") && message.contains(file.to_str().unwrap()), "{message}");
        assert!(open(file).1 == good);
    });
}

#[test]
fn the_log_alone_never_fills_a_disk() {
    on_a_small_disk(|file| {
        let store = Served::start(file);
        (0..50).for_each(|n| store.write([((Shelf::Frame, 0), Some(vec![n; 100_000]))].into()));
        store.quit([((Shelf::Frame, 0), Some(vec![7]))].into()).unwrap();
        assert_eq!(open(file).1, [((Shelf::Frame, 0), vec![7])].into());
    });
}

#[test]
fn a_save_that_is_taken_away_is_missed() {
    let (_folder, file) = scratch();
    let (mut model, away) = (closed(&file), file.with_file_name("away"));
    let store = Served::start(&file);
    fs::rename(&file, &away).unwrap();
    let changes = random_changes(&mut Rng::with_seed(6), 10);
    store.write(changes.clone());
    store.says(&["moved or deleted"]);
    fs::rename(&away, &file).unwrap();
    store.says(&["works again"]);
    store.quit(Changes::new()).unwrap();
    apply(&mut model, changes);
    assert!(open(&file).1 == model);
}

const FRAMES: u64 = 300;

/// The number that all the records hold.
#[track_caller]
fn round_of(records: &Records) -> u8 {
    let Some(first) = records.values().next() else { return 0 };
    assert!(records.len() as u64 == FRAMES && records.values().all(|bytes| bytes == first));
    first[0]
}

#[test]
fn a_kill_at_any_moment_leaves_the_last_batch_whole() {
    if let Some(file) = env::var_os(CHILD) {
        let (mut save, records) = open(file.as_ref());
        for round in round_of(&records)..u8::MAX {
            println!("round {round}");
            let changes = (0..FRAMES).map(|id| ((Shelf::Frame, id), Some(vec![round + 1; 1000])));
            save.write(&changes.collect()).unwrap();
        }
        return;
    }
    let mut rng = Rng::with_seed(9);
    for _ in 0..25 {
        let (_folder, file) = scratch();
        // The first kill falls about the making of the file.
        for longest in [8_000, 60_000] {
            let mut command = Command::new(env::current_exe().unwrap());
            let mut child = as_child(&mut command, &file).stdout(Stdio::piped()).spawn().unwrap();
            let lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let mut rounds = lines.filter_map(|line| line.ok()?.split_once("round ")?.1.parse::<u8>().ok());
            let first = rounds.next().unwrap();
            thread::sleep(Duration::from_micros(rng.u64(..longest)));
            child.kill().unwrap();
            child.wait().unwrap();
            let written = rounds.last().unwrap_or(first);
            assert!((written..=written + 1).contains(&round_of(&open(&file).1)));
        }
    }
}
