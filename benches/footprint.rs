//! What a headless peer costs to start and to keep. CPU time and memory are read from Linux's `/proc`.

use std::fs;
use std::thread;
use std::time::{Duration, Instant};

use crate::samples::Samples;
use crate::support::{Peer, World};
use crate::table::Table;

const PEERS: [(&str, &str); 2] = [("`join` alone", "join"), ("the meadow", "run")];
const STARTS: usize = 21;
const SETTLING: Duration = Duration::from_secs(1);
const IDLING: Duration = Duration::from_secs(5);

/// Each start is a first one, which also makes and saves an identity.
pub(crate) fn measure_start(table: &Table) {
    for (label, command) in PEERS {
        let mut starts = Samples::default();
        for _ in 0..STARTS {
            let world = World::new();
            let start = Instant::now();
            let peer = Peer::start(&mut world.headless("ann", command));
            peer.enter("print(\"up\")");
            starts.push(peer.prints(0, "up") - start);
        }
        table.row(&format!("{label}: to the first answer, median"), starts.median_ms(), "ms", Some(100.0));
    }
}

pub(crate) fn measure_idle(table: &Table) {
    for (label, command) in PEERS {
        let world = World::new();
        let peer = Peer::start(&mut world.headless("ann", command));
        peer.until("true", "true");
        thread::sleep(SETTLING);
        let pid = peer.process.0.id();
        let (before, start) = (cpu_time(pid), Instant::now());
        thread::sleep(IDLING);
        let share = (cpu_time(pid) - before).div_duration_f64(start.elapsed());
        table.row(&format!("{label}: share of a core"), share * 100.0, "%", Some(2.0));
        table.row(&format!("{label}: resident memory"), resident_bytes(pid) / 1e6, "MB", Some(30.0));
    }
}

/// From the scheduler's own count: the ticks of `stat` miss short bursts.
fn cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let counts = threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap());
    counts.map(|count| Duration::from_nanos(first_number(&count))).sum()
}

fn resident_bytes(pid: u32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    (first_number(status.split_once("VmRSS:").unwrap().1) * 1024) as f64
}

fn first_number(text: &str) -> u64 {
    text.split_whitespace().next().unwrap().parse().unwrap()
}
